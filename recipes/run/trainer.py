"""What a recipe is, and how its presets are put together."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, ClassVar, Generic, SupportsFloat, TypeVar

import numpy as np

from bonspiel.agents import Agent, Weights
from bonspiel.agents.loading import agent_from
from bonspiel.agents.networks import tuples
from bonspiel.envs.core import RECIPES, BoardGame, Game, InputError, Profile, game_spec, unknown
from bonspiel.recipes.run.callbacks import Callbacks
from bonspiel.recipes.run.settings import RunSettings
from bonspiel.storage.checkpoint import Tree

if TYPE_CHECKING:
    from torch import nn

DEFAULT_PRESET = "quick"

Metrics = dict[str, float]
Measures = Mapping[str, SupportsFloat]
"""The metrics of one gradient step. Tensors among them are read only once the iteration is over."""
Changes = Mapping[str, object]
"""New values for some settings. A nested group takes a dict of changes, or a whole group."""
GameT = TypeVar("GameT", bound=Game)
SettingsT = TypeVar("SettingsT", bound=RunSettings)


class RecipeProfile(Profile):
    """What a game may supply to the recipes."""

    layer = "recipes"
    presets: Mapping[str, Mapping[str, Changes]] = {}
    """Changes to the settings, by recipe and then by preset. A new name adds a preset. They are not inherited."""
    minor_options: tuple[str, ...] = ()
    """The options in which the games of a warm start may differ from the run's."""
    policy_task: type | None = None
    """For PPO on a game that is not a board game: a subclass of `PolicyTask`."""

    def tuple_shapes(self) -> Sequence[Sequence[int]]:
        """For `td`: lists of cells, each of which stands for its images too. Without any, it takes lines and blocks."""
        return ()


class Trainer(Generic[GameT, SettingsT]):
    """A recipe: one method of training, advanced an iteration at a time.

    For a type checker, subclass it with the classes of your game and settings, as in `Trainer[BoardGame, Settings]`.
    """

    defaults: ClassVar[RunSettings] = RunSettings()
    """The preset `quick`. Each of its fields is a flag of `train`."""
    presets: ClassVar[Mapping[str, Changes | RunSettings]] = {}
    """The others: a dict of changes to `quick`, or settings that stand alone."""
    plots: ClassVar[tuple[str, ...]] = ()
    """The metrics that the report draws, beside the scores."""
    game_class: ClassVar[type] = BoardGame
    takes_losses: ClassVar[bool] = False
    """Whether its gradient steps add `self.callbacks.losses(...)`."""
    file_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that list files to learn from. A run resumes only with files of the same content."""
    network: "nn.Module | None" = None
    """The module that is being trained, if there is one. Callbacks see it, and `init` can load one of ours."""
    callbacks = Callbacks()

    def __init__(self, game: GameT, settings: SettingsT) -> None:
        self.game = game
        self.settings = settings

    @classmethod
    def trains(cls, game: Game) -> bool:
        return isinstance(game, cls.game_class)

    @classmethod
    def suited_to(cls, game: GameT) -> Changes:
        """Changes to `defaults` for a game that has no preset `quick` of its own."""
        return {}

    @classmethod
    def check_new_run(cls, game: GameT, settings: SettingsT) -> None:
        """Refuse settings that cannot work. A run that exists is not asked, so that it always resumes."""

    @classmethod
    def settings_to_start_from(cls, settings: SettingsT, weights: Weights) -> SettingsT:
        """For `init`: the preset, with its group `network` changed to describe the weights."""
        network = settings.groups().get("network")
        if network is None:
            return settings
        if weights.kind == tuples.KIND:
            raise InputError("it is an n-tuple evaluator, which only td can start from")
        names_in_group = {field.name for field in fields(network)}
        inside = {name: value for name, value in weights.model.items() if name in names_in_group}
        outside = {name: value for name, value in weights.model.items() if name not in names_in_group}
        return settings.changed(network=inside, **outside)

    def start_from(self, weights: Weights) -> None:
        """For `init`: take over the weights, before the first iteration of a new run."""
        from bonspiel.agents.networks.stored import StoredNetwork  # which imports torch

        if not isinstance(self.network, StoredNetwork):
            raise InputError("this recipe has no network to start from")
        self.network.take_weights(weights)

    def iterate(self, progress: float) -> Metrics:
        """Learn a little. `progress` is the share of the budget that is spent."""
        raise NotImplementedError

    def weights(self) -> Weights:
        """The agent so far."""
        raise NotImplementedError

    def player(self) -> Agent:
        """The agent that evaluations measure."""
        return agent_from(self.weights())

    def player_on_device(self) -> Agent:
        """The same, for a recipe that can put its network's passes on a GPU."""
        return self.player()

    def measure(self, seed: int) -> Metrics:
        """Anything that the recipe adds to an evaluation."""
        return {}

    def state(self) -> Tree:
        """Everything that the next iteration depends on, as dicts, lists, numbers, arrays and tensors."""
        raise NotImplementedError

    def restore(self, state: Tree) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


def mean_of(steps: Sequence[Measures]) -> Metrics:
    """Each metric, over the steps that have it."""
    names = dict.fromkeys(name for step in steps for name in step)
    return {name: float(np.mean([float(step[name]) for step in steps if name in step])) for name in names}


def trainer_class(recipe: str) -> type[Trainer]:
    return RECIPES[recipe]


def _game_presets(recipe: str, game: Game) -> Mapping[str, Changes]:
    return RecipeProfile.own(game).presets.get(recipe, {})


def preset_names(recipe: str, game: Game) -> list[str]:
    names = [DEFAULT_PRESET, *trainer_class(recipe).presets, *_game_presets(recipe, game)]
    return list(dict.fromkeys(names))


def preset_for(recipe: str, name: str, game: Game) -> RunSettings:
    """The recipe's defaults, changed in turn by the game's `quick`, the recipe's preset, and the game's preset."""
    trainer = trainer_class(recipe)
    if not trainer.trains(game):
        raise InputError(f"{recipe} does not train {game_spec(game)}; `bonspiel list` shows what does")
    if name not in preset_names(recipe, game):
        raise unknown("preset", name, preset_names(recipe, game))
    of_game = _game_presets(recipe, game)
    of_recipe = trainer.presets.get(name, {})
    if isinstance(of_recipe, RunSettings):
        settings = of_recipe
    else:
        quick = of_game[DEFAULT_PRESET] if DEFAULT_PRESET in of_game else trainer.suited_to(game)
        settings = trainer.defaults.changed(**quick)
        settings = settings.changed(**of_recipe)
    return settings.changed(**of_game.get(name, {}))
