"""Files with a position or an opening on each line, as people save and type them."""

import re
import warnings
from pathlib import Path

from bonspiel.envs.board import BoardGame
from bonspiel.envs.contract import Game
from bonspiel.envs.errors import InputError
from bonspiel.envs.games import Start, parse_start

MAX_BYTES = 256 * 2**20
_SEPARATORS = r"""[\s,;|"']"""


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, numbered from 1."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 2**20} MB")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    return [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1) if line.strip()]


def read_starts(game: Game, path: str | Path) -> list[Start]:
    """Each line is a position, with anything after it ignored as in `.obf` files, or a list of moves."""
    if not isinstance(game, BoardGame):
        raise InputError("files of positions are for board games")
    rows, columns = game.board_shape()
    position = re.compile(rf"([-./\\xonesw]{{{rows * columns}}}) ([xo])(?: |$)", re.IGNORECASE)
    starts: list[Start] = []
    for number, line in numbered_lines(Path(path)):
        text = re.sub(f"{_SEPARATORS}+", " ", line).strip()
        if not text or text[0] in "#%":
            continue
        try:
            if found := position.match(text):
                starts.append(parse_start(game, {"position": found[0]}))
            elif re.match(r"[a-z][0-9]|pass\b", text, re.IGNORECASE):
                starts.append(parse_start(game, {"moves": text}))
            elif starts or re.search(r"[-./\\xo]{5}|\b[a-z][0-9]{1,2}[a-z :-]", text, re.IGNORECASE):
                raise InputError(f"{text!r:.80} is neither {rows * columns} cells and X or O, nor a list of moves")
            else:
                warnings.warn(f"{path}, line {number}: skipped as a title", stacklevel=2)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not starts:
        raise InputError(f"{path} holds no position and no list of moves")
    return starts
