"""Draws the pictures in this folder."""

from pathlib import Path

from PIL import Image

from bonspiel.arena import match
from bonspiel.envs import make_game
from bonspiel.envs.core import replayed

SCENES = {
    "tictactoe": ("tictactoe", "perfect", "random", None),
    "reversi": ("reversi", "alphabeta", "mcts", 26),
    "gomoku": ("gomoku", "alphabeta:depth=2", "alphabeta:depth=2", 22),
    "duel": ("duel", "perfect", "alphabeta:depth=3", None),
    "curling": ("curling", "rules", "random", 47),
}


def main() -> None:
    folder, pictures = Path(__file__).parent, []
    for name, (spec, first, second, plies) in SCENES.items():
        game, record = make_game(spec), match(spec, first, second, games=1, seed=2).records[0]
        picture = game.draw(replayed(game, moves=record.moves[:plies], seed=record.seed).states[0])
        pictures.append(picture.resize((picture.width * 340 // picture.height, 340), Image.Resampling.LANCZOS))
        pictures[-1].save(folder / f"{name}.png", optimize=True)
    strip = Image.new("RGB", (sum(picture.width for picture in pictures), 340))
    for number, picture in enumerate(pictures):
        strip.paste(picture, (sum(before.width for before in pictures[:number]), 0))
    strip.save(folder / "games.png", optimize=True)


if __name__ == "__main__":
    main()
