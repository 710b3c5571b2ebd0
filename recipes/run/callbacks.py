"""A user's own code inside a training run."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, SupportsFloat

from bonspiel.agents import Agent
from bonspiel.envs.core import Game, InputError
from bonspiel.recipes.run.settings import RunSettings

if TYPE_CHECKING:
    from torch import Tensor, nn

_OUR_METRICS = ("score/", "wins/")


class _Learner(Protocol):
    """What callbacks are shown of a `Trainer`."""

    game: Game
    settings: RunSettings
    network: "nn.Module | None"

    def player(self) -> Agent: ...


@dataclass
class Run:
    """A run at its start or at its end, as a callback sees it."""

    folder: Path
    game: Game
    recipe: str
    settings: RunSettings
    config: dict[str, Any]
    """What `run.json` holds, as plain values for a tracker."""
    rows: Sequence[Mapping[str, float]]
    """The metrics of every iteration so far. A resumed run has some at its start."""
    report: Path | None = None
    """It is there at the end, unless an error ended the run."""
    error: BaseException | None = None


class Iteration:
    """An iteration that has just ended, as a callback sees it."""

    def __init__(self, trainer: _Learner, folder: Path, metrics: Mapping[str, float]) -> None:
        self.number = int(metrics["iteration"])
        """From 1. It counts on when a run is resumed."""
        self.metrics = dict(metrics)
        """Its row so far. Scores are there only if it ended with an evaluation."""
        self.folder = folder
        self.game = trainer.game
        self.settings = trainer.settings
        self.network = trainer.network
        """The `torch.nn.Module` that is being trained, if the recipe has one."""
        self.logged: dict[str, float] = {}
        self.stopped = False
        self._trainer = trainer

    def agent(self) -> Agent:
        """A copy of the agent so far, as evaluations play it."""
        return self._trainer.player()

    def log(self, name: str, value: SupportsFloat) -> None:
        """Add a number to the row, and so to TensorBoard, the report and `compare`."""
        taken = self.metrics.keys() - self.logged.keys()
        if not isinstance(name, str) or name.startswith(_OUR_METRICS) or name in taken:
            raise InputError(f"cannot log {name!r:.80}: a metric needs a name that the run does not use itself")
        try:
            number = float(value)
        except (TypeError, ValueError, RuntimeError):
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"cannot log {name}: {value!r:.80} is not a finite number")
        self.metrics[name] = number
        self.logged[name] = number

    def stop(self) -> None:
        """End the run here, with a last evaluation and its report. It can be resumed."""
        self.stopped = True


class Minibatch(NamedTuple):
    """The positions of one gradient step, as tensors with a row for each. The outputs carry gradients."""

    network: "nn.Module"
    inputs: "Tensor"
    """As the network was given them, after any symmetry."""
    masks: "Tensor | None"
    """True for each legal action. It is None where actions are continuous."""
    logits: "Tensor"
    values: "Tensor"
    targets: "Mapping[str, Tensor]"
    """From self-play, `policy` and `value`. From PPO, `actions`."""


class Callback:
    """Override any of the methods. A plain function in place of a callback is its `on_iteration`."""

    def on_start(self, run: Run) -> None:
        """Called before the first iteration, in a resumed run too."""

    def on_end(self, run: Run) -> None:
        """Called after the report is written, or when an error or Ctrl-C ends the run."""

    def on_iteration(self, iteration: Iteration) -> None:
        """Called after each iteration, and after its evaluation if it has one."""

    def loss(self, batch: Minibatch) -> "Tensor | Mapping[str, Tensor] | None":
        """A scalar tensor to add to the loss of a gradient step, a dict of them by name, or None."""
        return None


AnyCallback = Callback | Callable[[Iteration], object]


class _Function(Callback):
    def __init__(self, function: Callable[[Iteration], object]) -> None:
        self.function = function

    def on_iteration(self, iteration: Iteration) -> None:
        self.function(iteration)


def _as_callback(given: object) -> Callback:
    if isinstance(given, type) and issubclass(given, Callback):
        return given()
    if isinstance(given, Callback):
        return given
    if callable(given):
        return _Function(given)
    raise InputError(f"a callback is a Callback or a function of an iteration, not {given!r:.80}")


class Callbacks:
    def __init__(self, given: Iterable[AnyCallback] = ()) -> None:
        self._all = list(map(_as_callback, given))
        self.with_losses = [each for each in self._all if type(each).loss is not Callback.loss]

    def loss_names(self) -> list[str]:
        """What a run stores of the callbacks that add a loss."""
        return [type(callback).__name__ for callback in self.with_losses]

    @contextlib.contextmanager
    def around(self, run: Run) -> Iterator[None]:
        """Each callback that has been told of the start is told of the end."""
        with contextlib.ExitStack() as ends:
            try:
                for callback in self._all:
                    callback.on_start(run)
                    ends.callback(callback.on_end, run)
                yield
            except BaseException as error:
                run.error = error
                raise

    def observe(self, iteration: Iteration) -> None:
        for callback in self._all:
            callback.on_iteration(iteration)

    def losses(self, batch: Minibatch, own: "Mapping[str, Tensor]") -> "dict[str, Tensor]":
        """A recipe's own terms of the loss, with those that the callbacks add."""
        from torch import Tensor

        losses = dict(own)
        for callback in self.with_losses:
            title = type(callback).__name__
            found = callback.loss(batch)
            if found is None:
                continue
            terms = found if isinstance(found, Mapping) else {title: found}
            for name, loss in terms.items():
                if not isinstance(loss, Tensor) or loss.ndim != 0:
                    raise InputError(f"the loss {name} from {title} must be a scalar tensor, not {loss!r:.80}")
                if name in own:
                    raise InputError(f"the recipe has its own loss named {name}; give that of {title} another name")
                losses[name] = losses.get(name, 0) + loss
        return losses
