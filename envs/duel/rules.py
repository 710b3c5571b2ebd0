"""Duel of Wits: move a gun or a mirror, and then your laser fires."""

import itertools
import re
from enum import IntEnum
from typing import Annotated, Any, NamedTuple

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core import BoardGame, InputError, Permutations, Range, end_turn
from bonspiel.envs.core.header import ENDING, HEADER, LAST_MOVE, MOVER, Ending, finish, new_state, sign_of
from bonspiel.envs.core.symmetry import turn_grid
from bonspiel.envs.kernels import Array, below, count_bits, i64, jit, kernel, lowest_bit, u64, without_lowest
from bonspiel.envs.kernels.bits import has_bit, leading_zeros, nth_bit

GUNS = HEADER  # the cell of player 0's gun, then of player 1's
AIMS = HEADER + 2  # their directions
MIRRORS = HEADER + 4  # a bit for each cell that holds a mirror
SLASHES = HEADER + 5  # and for each that holds a /
PLIES_LEFT = HEADER + 6

COMPASS = "nesw"
STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))
SLIDE, POINT, FLIP, KINDS = 0, 4, 8, 9  # an action is cell * KINDS + one of these (+ a direction)
OFF_BOARD = 16
_PIECES = 5  # that a player may move
_GATHER_SLIDES = u64(1 << 60 | 1 << 45 | 1 << 30 | 1 << 15)  # multiplies bits 0, 16, 32 and 48 into the top four
START = r"...s./\..\/.N..."

# Planes: own gun by direction, the other gun by direction, /, \, and the share of the plies that is left.
_OTHER_GUN_PLANE, SLASH_PLANE, _BACKSLASH_PLANE, _PLIES_PLANE, _PLANES = 4, 8, 9, 10, 11
_ONLY_PLIES_PLANE = np.tile(np.arange(_PLANES) == _PLIES_PLANE, 16).astype(np.float32)


def _ahead(cell: int, direction: int) -> list[int]:
    down, right = STEPS[direction]
    places = ((cell // 4 + down * step, cell % 4 + right * step) for step in (1, 2, 3))
    return [4 * row + column for row, column in places if 0 <= row < 4 and 0 <= column < 4]


_NEXT = np.array([[(*_ahead(cell, way), OFF_BOARD)[0] for way in range(4)] for cell in range(16)])
_RAYS = np.array([[sum(1 << ahead for ahead in _ahead(cell, way)) for way in range(4)] for cell in range(16)])
_BITS_OF = (np.arange(1 << KINDS)[:, None] >> np.arange(KINDS) & 1).astype(np.int8)


@jit
def _cell_and_kind(action: int) -> tuple[int, int]:
    return i64(u64(action) // u64(KINDS)), i64(u64(action) % u64(KINDS))


@jit
def _occupied(state: Array) -> int:
    return state[MIRRORS] | 1 << state[GUNS] | 1 << state[GUNS + 1]


@jit
def _fly(state: Array, cell: int, direction: int) -> tuple[int, int]:
    """The next piece that a beam meets, or OFF_BOARD, and the beam's direction if that is a mirror."""
    in_the_way = _RAYS[u64(cell), u64(direction)] & _occupied(state)
    if not in_the_way:
        return OFF_BOARD, direction
    towards_higher_cells = (direction + 1) & 2
    cell = lowest_bit(in_the_way) if towards_higher_cells else 63 - leading_zeros(in_the_way)
    return cell, direction ^ (3 - 2 * (state[SLASHES] >> cell & 1))


@jit
def fire(state: Array, player: int) -> int:
    """+1 if the player's laser hits the other gun, -1 if it hits its own, and 0 if it leaves the board."""
    cell, direction = _fly(state, state[u64(GUNS + player)], state[u64(AIMS + player)])
    while state[MIRRORS] >> cell & 1:
        cell, direction = _fly(state, cell, direction)
    return int(cell == state[u64(GUNS + 1 - player)]) - int(cell == state[u64(GUNS + player)])


@jit
def move_piece(state: Array, action: int) -> None:
    """The first half of a turn. Each such move has another that undoes it."""
    cell, kind = _cell_and_kind(action)
    mover = state[MOVER]
    gun, aim = state[u64(GUNS + mover)], state[u64(AIMS + mover)]
    # Arithmetic and not branches, which random moves would mostly mispredict.
    target = cell + (kind < POINT) * (_NEXT[u64(cell), u64(kind & 3)] - cell)
    both = 1 << cell ^ 1 << target
    state[u64(GUNS + mover)] = gun + (cell == gun) * (target - cell)
    state[u64(AIMS + mover)] = aim + (kind >> 2 == 1) * (kind - POINT - aim)
    state[MIRRORS] ^= both * (cell != gun)
    state[SLASHES] ^= both * (state[SLASHES] >> cell & 1) | (kind == FLIP) << cell


@jit
def _move_set(state: Array) -> tuple[int, int]:
    """For the mover's five pieces in order of cell: four bits each of cell, and a bit for each legal kind of move."""
    mover, mirrors, free = state[MOVER], state[MIRRORS], ~_occupied(state) & 0xFFFF
    # For each direction, 16 bits: the cells whose neighbour that way is free.
    can_slide = (free << 4 & 0xFFFF) | (free >> 1 & 0x7777) << 16 | (free >> 4) << 32 | (free << 1 & 0xEEEE) << 48
    pointings = (15 ^ 1 << state[u64(AIMS + mover)]) << POINT
    pieces, cells, kinds = u64(mirrors | 1 << state[u64(GUNS + mover)]), 0, 0
    for piece in range(_PIECES):
        cell, pieces = lowest_bit(pieces), without_lowest(pieces)
        slides = (u64(can_slide >> cell & 0x1000100010001) * _GATHER_SLIDES) >> u64(60)
        cells |= cell << 4 * piece
        kinds |= (i64(slides) | (1 << FLIP if mirrors >> cell & 1 else pointings)) << KINDS * piece
    return cells, kinds


@jit
def _first_action(cells: int, piece: int) -> int:
    return (cells >> 4 * piece & 15) * KINDS


class Options(NamedTuple):
    max_plies: Annotated[int, Range(1, 100_000)] = 200


class Hit(IntEnum):
    HIT = 5
    OWN_HIT = 6


class Duel(BoardGame, Options):
    """Pick your gun or any mirror. Slide it to the next cell, turn the gun or flip the mirror, and then your laser
    fires. Hit the other gun to win. If you hit your own, you lose."""

    allocates = False
    own_endings = Hit
    side_names = ("Orange", "Blue")
    has_ownership = False

    def board_shape(self) -> tuple[int, int]:
        return 4, 4

    def action_count(self) -> int:
        return 16 * KINDS

    def is_legal(self, state: Array, action: int) -> bool:
        cell, kind = _cell_and_kind(action)
        is_mirror, is_gun = has_bit(state[MIRRORS], cell), cell == state[u64(GUNS + state[MOVER])]
        can_slide = (is_mirror | is_gun) & has_bit(~_occupied(state) & 0xFFFF, _NEXT[u64(cell), u64(kind & 3)])
        can_point = is_gun & (kind != FLIP) & (kind - POINT != state[u64(AIMS + state[MOVER])])
        return can_slide if kind < POINT else can_point | (is_mirror & (kind == FLIP))

    def legal_moves(self, state: Array, moves: Array) -> int:
        (cells, kinds), count = _move_set(state), 0
        for piece in range(_PIECES):
            for kind in range(KINDS):
                moves[u64(count)] = _first_action(cells, piece) + kind
                count += kinds >> KINDS * piece + kind & 1
        return count

    def legal_mask(self, state: Array, mask: Array) -> None:
        cells, kinds = _move_set(state)
        for action in range(16 * KINDS):
            mask[action] = 0
        for piece in range(_PIECES):
            first, own_kinds = _first_action(cells, piece), u64(kinds >> KINDS * piece & (1 << KINDS) - 1)
            for kind in range(KINDS):
                mask[u64(first + kind)] = _BITS_OF[own_kinds, kind]

    def random_move(self, state: Array, stream: Array, actions: Array, index: int) -> None:
        cells, kinds = _move_set(state)
        piece, kind = _cell_and_kind(nth_bit(kinds, below(stream, count_bits(kinds))))
        actions[index] = _first_action(cells, piece) + kind

    def play(self, state: Array, action: int, chance: Array) -> None:
        move_piece(state, action)
        state[PLIES_LEFT] -= 1
        hit = fire(state, state[MOVER])
        if hit:
            finish(state, hit * sign_of(state[MOVER]), Hit.HIT if hit > 0 else Hit.OWN_HIT)
        elif state[PLIES_LEFT] == 0:
            finish(state, 0, Ending.PLY_LIMIT)
        end_turn(state, action)

    def observe(self, state: Array, player: int, observation: Array) -> None:
        planes = observation.flat
        share_left = np.float32(state[PLIES_LEFT] / self.max_plies)
        for entry in range(16 * _PLANES):
            planes[entry] = share_left * _ONLY_PLIES_PLANE[entry]
        for side, plane in ((player, 0), (1 - player, _OTHER_GUN_PLANE)):
            planes[u64(state[u64(GUNS + side)] * _PLANES + plane + state[u64(AIMS + side)])] = 1
        mirrors = u64(state[MIRRORS])
        for _ in range(4):
            cell = lowest_bit(mirrors)
            planes[u64(cell * _PLANES + _BACKSLASH_PLANE - (state[SLASHES] >> cell & 1))] = 1
            mirrors = without_lowest(mirrors)

    def start(self) -> Array:
        return self.state_from(START, 0)

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (4, 4, _PLANES), np.float32)

    def symmetries(self) -> Permutations:
        cells, channels, actions = [], [], []
        compass_rose = np.array([[-1, 0, -1], [3, -1, 1], [-1, 2, -1]])
        for which in range(8):
            rose = turn_grid(compass_rose, which)
            ways = np.array([rose[1 + down, 1 + right] for down, right in STEPS])
            mirrors_swap = (which + which // 4) % 2
            mirrors = [SLASH_PLANE + mirrors_swap, _BACKSLASH_PLANE - mirrors_swap]
            cells.append(turn_grid(np.arange(16).reshape(4, 4), which).ravel())
            channels.append([*ways, *(_OTHER_GUN_PLANE + ways), *mirrors, _PLIES_PLANE])
            actions.append((cells[-1][:, None] * KINDS + [*(SLIDE + ways), *(POINT + ways), FLIP]).ravel())
        return Permutations(np.array(cells), np.array(channels), np.array(actions))

    def cells(self, state: Array) -> str:
        cells = [".\\/"[(state[MIRRORS] >> cell & 1) + (state[SLASHES] >> cell & 1)] for cell in range(16)]
        cells[state[GUNS]] = COMPASS[state[AIMS]].upper()
        cells[state[GUNS + 1]] = COMPASS[state[AIMS + 1]]
        return "".join(cells)

    def state_from(self, cells: str, mover: int) -> Array:
        kinds = (COMPASS.upper(), COMPASS, "/\\", "/", ".-")
        first, second, mirrors, slashes, empty = ([i for i in range(16) if cells[i] in kind] for kind in kinds)
        if (len(first), len(second), len(mirrors), len(empty)) != (1, 1, 4, 10):
            raise InputError(
                f"a duel has one gun of NESW, one of nesw, four mirrors (/ or \\) and ten dots, unlike {cells}"
            )
        state = new_state(7, np.int32)
        state[MOVER], state[PLIES_LEFT] = mover, self.max_plies
        for player, cell in enumerate(first + second):
            state[GUNS + player], state[AIMS + player] = cell, COMPASS.index(cells[cell].lower())
        state[MIRRORS], state[SLASHES] = (sum(1 << cell for cell in kind) for kind in (mirrors, slashes))
        return state

    def cell_of(self, action: int) -> int | None:
        """Where the moved piece stands afterwards."""
        cell, kind = divmod(action, KINDS)
        if action >= 0 and kind < POINT:
            cell = int(_NEXT[cell, kind])
        return cell if 0 <= cell < 16 else None

    def format_move(self, action: int) -> str:
        cell, kind = divmod(int(action), KINDS)
        if kind >= POINT:
            return f"{self.cell_name(cell)}:{(COMPASS + 'f')[kind - POINT]}"
        target = self.cell_of(int(action))
        return f"{self.cell_name(cell)}-{'off' if target is None else self.cell_name(target)}"

    def parse_move(self, move: str) -> int:
        if found := re.fullmatch(r"(\w+)(?:-(\w+)|:([neswf]))", move.lower()):
            cell = self.parse_cell(found[1])
            if found[3]:
                return cell * KINDS + POINT + (COMPASS + "f").index(found[3])
            for direction in np.flatnonzero(_NEXT[cell] == self.parse_cell(found[2])):
                return cell * KINDS + SLIDE + int(direction)
        raise InputError("a move is a slide to the next cell (a4-a3), a new direction (a4:e) or a flip (b2:f)")

    def last_beam(self, state: Array) -> list[tuple[int, int]]:
        """The rows and columns that the last shot passed, from its gun to a gun or just off the board."""
        if state[LAST_MOVE] < 0:
            return []
        player = 1 - state[MOVER]
        cell, direction = int(state[GUNS + player]), int(state[AIMS + player])
        path = [divmod(cell, 4)]
        while True:
            down, right = STEPS[direction]
            cell, direction = _next_piece(self, state, cell, direction)
            while path[-1] != divmod(cell, 4) and all(0 <= place < 4 for place in path[-1]):
                path.append((path[-1][0] + down, path[-1][1] + right))
            if not state[MIRRORS] >> cell & 1:
                return path

    def status(self, state: Array) -> str:
        return super().status(state) + ("" if state[ENDING] else f", {state[PLIES_LEFT]} plies left")

    def describe(self, state: Array) -> str:
        cells = list(self.cells(state))
        for (row, column), (next_row, _) in itertools.pairwise(self.last_beam(state)):
            if cells[4 * row + column] in ".-|":
                mark = "-" if row == next_row else "|"
                cells[4 * row + column] = mark if cells[4 * row + column] in (".", mark) else "+"
        return self.describe_grid("".join(cells), self.status(state))

    def draw(self, state: Array) -> Any:
        from bonspiel.envs.duel.drawing import draw

        has_hit = state[ENDING] in (Hit.HIT, Hit.OWN_HIT)
        return draw(self.cells(state), self.status(state), self.last_beam(state), 1 - state[MOVER], has_hit)


@kernel
def _next_piece(game: Duel, state: Array, cell: int, direction: int) -> tuple[int, int]:
    return _fly(state, cell, direction)
