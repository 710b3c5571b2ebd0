"""What a recipe is, and how its presets are put together."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from bonspiel.agents import Agent, Weights
from bonspiel.agents.networks import tuples
from bonspiel.agents.trained import agent_from
from bonspiel.envs.core import RECIPES, BoardGame, Checked, Game, InputError, Profile, game_spec, unknown
from bonspiel.recipes.run.callbacks import Callbacks
from bonspiel.recipes.run.settings import RunSettings

Metrics = dict[str, float]


class RecipeProfile(Profile):
    """What a game may supply to the recipes."""

    layer = "recipes"
    presets: Mapping[str, Mapping[str, Mapping[str, Any]]] = {}
    """Changes to the settings, by recipe and then by preset. A new name adds a preset. They are not inherited."""
    minor_options: tuple[str, ...] = ()
    """The options in which the games of a warm start may differ from the run's."""
    policy_task: Any = None
    """For PPO on a game that is not a board game: a subclass of `PolicyTask`."""

    def tuple_shapes(self) -> Sequence[Sequence[int]]:
        """For `td`: lists of cells, each of which stands for its images too. Without any, it takes lines and blocks."""
        return ()


class Trainer:
    """A recipe: one method of training, advanced an iteration at a time."""

    defaults: ClassVar[RunSettings] = RunSettings()
    """The preset `quick`. Each of its fields is a flag of `train`."""
    presets: ClassVar[Mapping[str, Mapping[str, Any] | RunSettings]] = {}
    """The others: a dict of changes to `quick`, or settings that stand alone."""
    plots: ClassVar[tuple[str, ...]] = ()
    """The metrics that the report draws, beside the scores."""
    game_class: ClassVar[type] = BoardGame
    takes_losses: ClassVar[bool] = False
    """Whether its gradient steps add `self.callbacks.losses(...)`."""
    file_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that list files to learn from. A run resumes only with files of the same content."""
    callbacks = Callbacks()

    def __init__(self, game: Any, settings: Any) -> None:
        self.game, self.settings = game, settings

    @classmethod
    def trains(cls, game: Game) -> bool:
        return isinstance(game, cls.game_class)

    @classmethod
    def check_new_run(cls, game: Any, settings: Any) -> None:
        """Refuse settings that cannot work. A run that exists is not asked, so that it always resumes."""

    @classmethod
    def settings_to_start_from(cls, settings: Any, weights: Weights) -> Any:
        """For `init`: the preset, changed to have the network that the weights are of."""
        if not isinstance(network := getattr(settings, "network", None), Checked):
            return settings
        if weights.kind == tuples.KIND:
            raise InputError("it is an n-tuple evaluator, which only td can start from")
        own = {name: value for name, value in weights.model.items() if hasattr(network, name)}
        return settings.changed(
            network=own, **{name: value for name, value in weights.model.items() if name not in own}
        )

    def start_from(self, weights: Weights) -> None:
        """For `init`: take over the weights, before the first iteration of a new run."""
        if not hasattr(network := getattr(self, "network", None), "take_weights"):
            raise InputError("this recipe has no network to start from")
        network.take_weights(weights)  # type: ignore[union-attr]

    def iterate(self, progress: float) -> Metrics:
        """Learn a little. `progress` is the share of the budget that is spent."""
        raise NotImplementedError

    def weights(self) -> Weights:
        """The agent so far."""
        raise NotImplementedError

    def player(self) -> Agent:
        """The agent that evaluations measure."""
        return agent_from(self.weights())

    def measure(self, seed: int) -> Metrics:
        """Anything that the recipe adds to an evaluation."""
        return {}

    def state(self) -> Any:
        """Everything that the next iteration depends on, as dicts, lists, numbers, arrays and tensors."""
        raise NotImplementedError

    def restore(self, state: Any) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


def mean_of(steps: Sequence[Metrics]) -> Metrics:
    """Each metric, over the steps that have it."""
    names = dict.fromkeys(name for step in steps for name in step)
    return {name: float(np.mean([step[name] for step in steps if name in step])) for name in names}


def preset_names(recipe: str, game: Game) -> list[str]:
    return list({"quick": None, **RECIPES[recipe].presets, **RecipeProfile.own(game).presets.get(recipe, {})})


def preset_for(recipe: str, name: str, game: Game) -> Any:
    """The recipe's defaults, changed in turn by the game's `quick`, the recipe's preset, and the game's preset."""
    trainer, of_game = RECIPES[recipe], RecipeProfile.own(game).presets.get(recipe, {})
    if not trainer.trains(game):
        raise InputError(f"{recipe} does not train {game_spec(game)}; `bonspiel list` shows what does")
    if name not in preset_names(recipe, game):
        raise unknown("preset", name, preset_names(recipe, game))
    if not isinstance(settings := trainer.presets.get(name, {}), RunSettings):
        settings = trainer.defaults.changed(**of_game.get("quick", {})).changed(**settings)
    return settings.changed(**of_game.get(name, {}))
