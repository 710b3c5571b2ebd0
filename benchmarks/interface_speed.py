"""What it costs to bring your own parts: states beside OpenSpiel's, an SB3 model in a match, and the public search."""

import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import pyspiel
import torch
from sb3_contrib import MaskablePPO
from timing import rates, show_machine, show_ratio

import bonspiel
from bonspiel.envs import Batch

GAMES, SIMS = 1000, 400


def clones(state: Any) -> Callable[[], int]:
    def run() -> int:
        for _ in range(200_000):
            state.clone()
        return 200_000

    return run


def random_games(new_state: Callable[[], Any]) -> Callable[[], int]:
    def run() -> int:
        for _ in range(300):
            state = new_state()
            while not state.is_terminal():
                state.apply_action(random.choice(state.legal_actions()))
        return 300

    return run


def states() -> None:
    ours, theirs = (lambda: bonspiel.envs.initial_state("reversi")), pyspiel.load_game("othello").new_initial_state
    midgames = ours(), theirs()
    for _ in range(20):
        action = midgames[0].legal_actions()[0]
        for state in midgames:
            state.apply_action(action)
    found = rates({"ours": clones(midgames[0]), "theirs": clones(midgames[1])})
    show_ratio("State.clone(), Reversi", found["ours"], "OpenSpiel", found["theirs"])
    found = rates({"ours": random_games(ours), "theirs": random_games(theirs)})
    show_ratio("Random Reversi games", found["ours"], "OpenSpiel", found["theirs"])


def sb3_match(file: Path) -> None:
    model = MaskablePPO("MlpPolicy", bonspiel.wrappers.sb3_vec_env("tictactoe", 16, seat="random"), n_steps=64, seed=0)
    model.learn(8192).save(file)
    env = gymnasium.make("bonspiel/TicTacToe-v0", seat="random")

    def by_spec() -> int:
        return bonspiel.arena.match("tictactoe", f"sb3:path={file}", "random", games=GAMES, workers=1).games

    def by_predict() -> int:
        for _ in range(GAMES):
            (observation, info), ended = env.reset(), False
            while not ended:
                action, _ = model.predict(observation, action_masks=info["action_mask"], deterministic=True)
                observation, _, ended, _, info = env.step(action)
        return GAMES

    found = rates({"spec": by_spec, "predict": by_predict}, rounds=3)
    show_ratio("SB3 tic-tac-toe games, with loading", found["spec"], "a loop over predict", found["predict"])


def search(game: str, count: int) -> None:
    """The same positions and simulations, by the agent and by `Search`."""
    games = Batch(bonspiel.envs.make_game(game), count)
    games.seed(0)
    games.play_randomly(games.rows * 0 + 12)
    positions = [bonspiel.envs.initial_state(game, position=games.game.format_position(each)) for each in games.states]
    agent, network = bonspiel.agents.make_agent(f"pretrained:sims={SIMS}", game), bonspiel.agents.evaluator(game)

    def searching(evaluate: Any) -> Callable[[], int]:
        public = bonspiel.agents.Search(game, evaluate, SIMS, tactics=True, skip_forced=True)
        assert (public.run(positions).actions == agent.act(games, games.rows)).all()
        return lambda: SIMS * len(public.run(positions).actions)

    contestants = {"evaluator": searching(network), "function": searching(lambda *seen: network(*seen))}
    found = rates(contestants | {"agent": lambda: SIMS * len(agent.act(games, games.rows))}, rounds=5 + 40 // count)
    for name in contestants:
        show_ratio(f"Search, {game}, {count}, {name}", found[name], "the agent", found["agent"])


def main() -> None:
    show_machine()
    torch.set_num_threads(1)
    states()
    with tempfile.TemporaryDirectory() as folder:
        sb3_match(Path(folder, "model.zip"))
    for game in ("reversi", "gomoku"):
        for count in (1, 32):
            search(game, count)


if __name__ == "__main__":
    main()
