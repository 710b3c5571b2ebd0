"""Every setting of every recipe is a flag, which reaches the run."""

import json
import shlex
from operator import attrgetter
from unittest.mock import Mock

import pytest

from bonspiel import train_command
from bonspiel.arena import match
from bonspiel.cli import main

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*has no effect"),
    pytest.mark.usefixtures("with_reports"),
]

EVERY_RUN = """--minutes 9.0 --iterations 1 --seed 1 --yardsticks random --evaluation-games 1 --evaluation-seconds 9.0
    --evaluation-iterations 1 --checkpoint-seconds 9.0 --stop-at 0.9 --history 0"""
SELF_PLAY = """--games 1 --value-lambda 0.5 --warm-start games.jsonl --supervised-iterations 1 --buffer 99
    --window-share 0.5 --batch-size 8 --reuse 1.0 --learning-rate 0.001 --final-learning-rate 0.001 --weight-decay 0.1
    --sims 1 --evaluation-sims 0 --workers 1 --device cpu --ray ''"""
BOARD_NETWORK = "--network.width 8 --network.depth 1 --network.planes ones --network.no-threats"
TRAINING = [
    "tictactoe monte-carlo --games 9 --discount 0.5 --block-bonus 1.0 --no-improve --memory 0.5",
    "tictactoe monte-carlo --improve",
    f"""tictactoe ppo --opponent ladder --ladder random --promote-at 0.5 --pool-size 2 --pool-every 1 --no-grid
    --network.kind mlp {BOARD_NETWORK} --network.canonical --network.bounded-value --network.no-ownership --envs 4
    --steps 2 --batch-size 8 --epochs 1 --learning-rate 0.001 --gamma 0.5 --gae-lambda 0.5 --entropy 0.1
    --final-entropy 0.1 --move-cost 0.1 --exploring-starts 0.5 --exploring-plies 1 --exploring-undecided 1
    --exploring-moves 1 --sims 1 --workers 1 --device cpu""",
    "curling:ends=1 ppo --grid --opponent self",
    f"""tictactoe alphazero {SELF_PLAY} --network.kind symmetric {BOARD_NETWORK} --network.no-canonical
    --network.no-bounded-value --network.ownership --search.simulations 2 --search.root puct --search.exploration 1.0
    --search.considered 2 --search.q-scale 1.0 --search.noise 0.1 --search.temperature 0.5 --search.leaves-per-step 2
    --tactics --cache 9 --parallel-games 2 --opening-plies 1 --kl-target 0.1""",
    "gomoku:size=5 alphazero --network.kind convnet --network.threats --search.root gumbel --no-tactics",
    "tictactoe alphazero --network.kind resnet --network.width 4",
    "tictactoe alphazero --network.kind study --network.width 4",
    f"""curling:ends=1 kr-dl-uct {SELF_PLAY} --network.kind planes --network.width 2 --network.depth 1
    --search.simulations 2 --search.candidates 2 --search.replies 2 --search.temperature 1.0 --search.exploration 1.0
    --search.caution 1.0 --search.widening 1.0 --search.depth 2 --search.no-kernel --search.leaves-per-step 1
    --teacher-sims 1 --study-update""",
    "curling:ends=1 kr-dl-uct --network.kind stones --search.kernel --no-study-update",
]


def settings_named_by(flags):
    """Each flag's setting, as `group.name` if it is nested, with the value that the flag gives it as text."""
    for flag, following in zip(flags, [*flags[1:], "--"], strict=True):
        if flag.startswith("--"):
            name = flag.removeprefix("--")
            value = str("no-" not in name) if following.startswith("--") else following
            yield name.replace("no-", "").replace("-", "_"), value


@pytest.mark.parametrize("line", TRAINING, ids=lambda line: "-".join(line.split()[:2]))
def test_flags_reach_a_run_that_trains(line, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    training = Mock(wraps=train_command.run_training)
    monkeypatch.setattr(train_command, "run_training", training)
    game, recipe, *flags = shlex.split(f"{line} {EVERY_RUN}")
    match(game, "random", "random", games=1, record="games.jsonl")
    main(["train", game, recipe, *flags, "--preset", "smoke", "--out", "run", "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert printed["iteration"] == 1
    assert (tmp_path / printed["report"]).is_file()
    settings = training.call_args.args[0].settings
    for name, given in settings_named_by(flags):
        value = attrgetter(name)(settings)
        assert str(value[0] if isinstance(value, tuple) else value) == given, name
