"""Lets a recipe's file run as a script."""

from bonspiel.envs.registry import resolve


def run_as_script(recipe: str) -> None:
    """Hand the process over to the command line. That is a layer above, so it is named as an entry point would be."""
    resolve("bonspiel.train_command:script_main")(recipe)
