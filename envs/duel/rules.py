"""Duel of Wits: move a gun or a mirror, and then your laser fires."""

import itertools
import re
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from gymnasium import spaces

from bonspiel.envs.core import CELL_NAMES_IN_WORDS, BoardGame, InputError, Permutations, Range, end_turn
from bonspiel.envs.core.header import ENDING, HEADER, LAST_MOVE, MOVER, Ending, finish, new_state, sign_of
from bonspiel.envs.core.symmetry import turn_grid
from bonspiel.envs.kernels import Array, count_bits, i64, jit, kernel, lowest_bit, random_below, u64, without_lowest
from bonspiel.envs.kernels.bits import has_bit, leading_zeros, nth_bit

if TYPE_CHECKING:
    from PIL.Image import Image

# The entries of a state. Cell `4 * row + column` is that bit of a set of cells.
GUNS = HEADER  # the cell of player 0's gun, then of player 1's
AIMS = HEADER + 2  # their directions
MIRRORS = HEADER + 4  # the set of cells that hold a mirror
SLASHES = HEADER + 5  # the set of those whose mirror is a /
PLIES_LEFT = HEADER + 6

COMPASS = "nesw"
STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))
"""For each direction, the step down and the step right."""
OFF_BOARD = 16
"""The number of the cell beyond any edge."""
START = r"...s./\..\/.N..."

# An action is `cell * KINDS + kind`. A slide and a pointing add their direction to the kind.
SLIDE = 0
POINT = 4
FLIP = 8
KINDS = 9
_MOVE = re.compile(r"(?P<cell>\w+)(?:-(?P<target>\w+)|:(?P<turn>[neswf]))")
_TURNS = COMPASS + "f"
"""The letter after the colon of a move, for each kind from POINT up."""
_RULES_IN_WORDS = (
    "The game is Duel of Wits. Each player has a laser gun, drawn as the direction in which it points: N, E, S or W "
    "for Orange, and n, e, s or w for Blue. North is up. The mirrors / and \\ reflect on both sides, and belong to "
    "nobody. In a turn you slide your gun or any mirror to the next empty cell (written a4-a3), or point your gun in a "
    "new direction (a4:e), or flip any mirror (b2:f). Then your laser fires. The beam turns at each mirror, and stops "
    "at the first gun that it meets or leaves the board. Hitting the other gun wins, and hitting your own loses. The "
    f"game is drawn when no plies are left. {CELL_NAMES_IN_WORDS}"
)

_MIRROR_COUNT = 4
_PIECES = _MIRROR_COUNT + 1
"""A player may move any mirror, and its own gun."""
_ALL_CELLS = 0xFFFF
_NOT_EAST_EDGE = 0x7777
_NOT_WEST_EDGE = 0xEEEE
_SLIDE_BITS = 1 << 48 | 1 << 32 | 1 << 16 | 1
"""The bit of cell 0 in each of the four sets of `_sliders`."""
_GATHER_SLIDES = u64(1 << 60 | 1 << 45 | 1 << 30 | 1 << 15)
"""Multiplying by this gathers those four bits into the top four."""

# The planes of an observation. A gun has one for each direction.
_OWN_GUN_PLANE = 0
_OTHER_GUN_PLANE = 4
SLASH_PLANE = 8
_BACKSLASH_PLANE = 9
_PLIES_PLANE = 10  # the share of the plies that is left
_PLANES = 11
_ONLY_PLIES_PLANE = np.tile(np.arange(_PLANES) == _PLIES_PLANE, 16).astype(np.float32)
"""A flat observation with 1 in that plane, and 0 in the others."""


def _ahead(cell: int, direction: int) -> list[int]:
    """The cells from a cell to the edge, nearest first."""
    down, right = STEPS[direction]
    cells = []
    for distance in (1, 2, 3):
        row = cell // 4 + down * distance
        column = cell % 4 + right * distance
        if _is_on_board(row, column):
            cells.append(4 * row + column)
    return cells


def _is_on_board(row: int, column: int) -> bool:
    return 0 <= row < 4 and 0 <= column < 4


def _neighbour(cell: int, direction: int) -> int:
    ahead = _ahead(cell, direction)
    return ahead[0] if ahead else OFF_BOARD


def _set_of(cells: list[int]) -> int:
    return sum(1 << cell for cell in cells)


_NEXT = np.array([[_neighbour(cell, direction) for direction in range(4)] for cell in range(16)])
"""[cell, direction] -> the next cell."""
_RAYS = np.array([[_set_of(_ahead(cell, direction)) for direction in range(4)] for cell in range(16)])
"""[cell, direction] -> the set of all the cells that way."""
_MASK_OF_KINDS = np.array([[(kinds >> kind) & 1 for kind in range(KINDS)] for kinds in range(1 << KINDS)], np.int8)
"""[a bit for each legal kind of move] -> a cell's entries of the mask."""


@jit
def _cell_and_kind(action: int) -> tuple[int, int]:
    return i64(u64(action) // u64(KINDS)), i64(u64(action) % u64(KINDS))


@jit
def _occupied(state: Array) -> int:
    return state[MIRRORS] | (1 << state[GUNS]) | (1 << state[GUNS + 1])


@jit
def _fly(state: Array, cell: int, direction: int) -> tuple[int, int]:
    """The next piece that a beam meets, or OFF_BOARD, and the beam's direction if that is a mirror."""
    in_the_way = _RAYS[u64(cell), u64(direction)] & _occupied(state)
    if not in_the_way:
        return OFF_BOARD, direction
    towards_higher_cells = (direction + 1) & 2  # east or south
    cell = lowest_bit(in_the_way) if towards_higher_cells else 63 - leading_zeros(in_the_way)
    # A / swaps north with east and south with west, which is XOR 1. A \ swaps the other pairs, which is XOR 3.
    is_slash = (state[SLASHES] >> cell) & 1
    return cell, direction ^ (3 - 2 * is_slash)


@jit
def fire(state: Array, player: int) -> int:
    """+1 if the player's laser hits the other gun, -1 if it hits its own, and 0 if it leaves the board."""
    cell, direction = _fly(state, state[u64(GUNS + player)], state[u64(AIMS + player)])
    while state[MIRRORS] >> cell & 1:
        cell, direction = _fly(state, cell, direction)
    hits_other = cell == state[u64(GUNS + 1 - player)]
    hits_own = cell == state[u64(GUNS + player)]
    return int(hits_other) - int(hits_own)


@jit
def move_piece(state: Array, action: int) -> None:
    """The first half of a turn. Each such move has another that undoes it."""
    cell, kind = _cell_and_kind(action)
    mover = state[MOVER]
    gun = state[u64(GUNS + mover)]
    aim = state[u64(AIMS + mover)]
    is_slide = kind < POINT
    is_pointing = kind >> 2 == 1
    is_flip = kind == FLIP
    is_gun = cell == gun
    is_mirror = cell != gun
    is_slash = (state[SLASHES] >> cell) & 1
    # Each choice is a product, because with random moves the processor would mostly mispredict a branch.
    target = cell + is_slide * (_NEXT[u64(cell), u64(kind & 3)] - cell)
    changed_cells = (1 << cell) ^ (1 << target)  # empty unless the piece slides
    state[u64(GUNS + mover)] = gun + is_gun * (target - cell)
    state[u64(AIMS + mover)] = aim + is_pointing * (kind - POINT - aim)
    state[MIRRORS] ^= changed_cells * is_mirror
    state[SLASHES] ^= (changed_cells * is_slash) | (is_flip << cell)


@jit
def _sliders(state: Array) -> int:
    """For each direction, a set of 16 bits: the cells whose neighbour that way is free."""
    free = ~_occupied(state) & _ALL_CELLS
    north = (free << 4) & _ALL_CELLS
    east = (free >> 1) & _NOT_EAST_EDGE
    south = free >> 4
    west = (free << 1) & _NOT_WEST_EDGE
    return north | (east << 16) | (south << 32) | (west << 48)


@jit
def _move_set(state: Array) -> tuple[int, int]:
    """The legal moves, packed into two numbers.

    Both list the mover's five pieces in order of cell. The first has four bits for each, which hold its cell. The
    second has KINDS bits for each, one for each kind of move that it may make.
    """
    mover = state[MOVER]
    mirrors = state[MIRRORS]
    sliders = _sliders(state)
    other_directions = 0b1111 ^ (1 << state[u64(AIMS + mover)])
    pointings = other_directions << POINT
    pieces = u64(mirrors | (1 << state[u64(GUNS + mover)]))
    cells = 0
    kinds = 0
    for piece in range(_PIECES):
        cell = lowest_bit(pieces)
        pieces = without_lowest(pieces)
        spread_slides = u64((sliders >> cell) & _SLIDE_BITS)
        slides = i64((spread_slides * _GATHER_SLIDES) >> u64(60))
        turns = 1 << FLIP if (mirrors >> cell) & 1 else pointings
        cells |= cell << (4 * piece)
        kinds |= (slides | turns) << (KINDS * piece)
    return cells, kinds


@jit
def _first_action(cells: int, piece: int) -> int:
    """The lowest action of a piece, given the `cells` of a move set."""
    cell = (cells >> (4 * piece)) & 0b1111
    return cell * KINDS


@jit
def _kinds_of(kinds: int, piece: int) -> int:
    """A piece's own bits, given the `kinds` of a move set."""
    return (kinds >> (KINDS * piece)) & ((1 << KINDS) - 1)


class Options(NamedTuple):
    max_plies: Annotated[int, Range(1, 100_000)] = 200


class Hit(IntEnum):
    HIT = 5
    OWN_HIT = 6


class Duel(BoardGame, Options):
    """Pick your gun or any mirror. Slide it to the next cell, turn the gun or flip the mirror, and then your laser
    fires. Hit the other gun to win. If you hit your own, you lose."""

    allocates = False
    needs_compiling = True
    own_endings = Hit
    side_names = ("Orange", "Blue")
    has_ownership = False
    piece_symbols = COMPASS + "/\\"

    def board_shape(self) -> tuple[int, int]:
        return 4, 4

    def action_count(self) -> int:
        return 16 * KINDS

    def is_legal(self, state: Array, action: int) -> bool:
        cell, kind = _cell_and_kind(action)
        mover = state[MOVER]
        is_mirror = has_bit(state[MIRRORS], cell)
        is_gun = cell == state[u64(GUNS + mover)]
        free = ~_occupied(state) & _ALL_CELLS
        # These use & and |, since `and` and `or` would branch.
        can_slide = (is_mirror | is_gun) & has_bit(free, _NEXT[u64(cell), u64(kind & 3)])
        can_point = is_gun & (kind != FLIP) & (kind - POINT != state[u64(AIMS + mover)])
        can_flip = is_mirror & (kind == FLIP)
        return can_slide if kind < POINT else can_point | can_flip

    def legal_moves(self, state: Array, moves: Array) -> int:
        cells, kinds = _move_set(state)
        count = 0
        for piece in range(_PIECES):
            for kind in range(KINDS):
                # Every action is written, and the next overwrites it if it is illegal. That saves a branch.
                moves[u64(count)] = _first_action(cells, piece) + kind
                count += (_kinds_of(kinds, piece) >> kind) & 1
        return count

    def legal_mask(self, state: Array, mask: Array) -> None:
        cells, kinds = _move_set(state)
        for action in range(16 * KINDS):
            mask[action] = 0
        for piece in range(_PIECES):
            first = _first_action(cells, piece)
            own_kinds = u64(_kinds_of(kinds, piece))
            for kind in range(KINDS):
                mask[u64(first + kind)] = _MASK_OF_KINDS[own_kinds, kind]

    def random_move(self, state: Array, stream: Array, actions: Array, index: int) -> None:
        cells, kinds = _move_set(state)
        chosen_bit = nth_bit(kinds, random_below(stream, count_bits(kinds)))
        piece, kind = _cell_and_kind(chosen_bit)  # the bits are numbered as actions are, with pieces for cells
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
        for side, first_plane in ((player, _OWN_GUN_PLANE), (1 - player, _OTHER_GUN_PLANE)):
            gun = state[u64(GUNS + side)]
            aim = state[u64(AIMS + side)]
            planes[u64(gun * _PLANES + first_plane + aim)] = 1
        mirrors = u64(state[MIRRORS])
        for _ in range(_MIRROR_COUNT):
            cell = lowest_bit(mirrors)
            is_slash = (state[SLASHES] >> cell) & 1
            plane = _BACKSLASH_PLANE - is_slash  # SLASH_PLANE is the one before it
            planes[u64(cell * _PLANES + plane)] = 1
            mirrors = without_lowest(mirrors)

    def start(self) -> Array:
        return self.state_from(START, 0)

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (4, 4, _PLANES), np.float32)

    def symmetries(self) -> Permutations:
        cells, channels, actions = zip(*(_symmetry(which) for which in range(8)), strict=True)
        return Permutations(np.array(cells), np.array(channels), np.array(actions))

    def cells(self, state: Array) -> str:
        cells = ["."] * 16
        for cell in range(16):
            if state[MIRRORS] >> cell & 1:
                cells[cell] = "/" if state[SLASHES] >> cell & 1 else "\\"
        cells[state[GUNS]] = COMPASS[state[AIMS]].upper()
        cells[state[GUNS + 1]] = COMPASS[state[AIMS + 1]]
        return "".join(cells)

    def state_from(self, cells: str, mover: int) -> Array:
        def holding(symbols: str) -> list[int]:
            return [cell for cell in range(16) if cells[cell] in symbols]

        first_guns = holding(COMPASS.upper())
        second_guns = holding(COMPASS)
        mirrors = holding("/\\")
        empty = holding(".-")
        if (len(first_guns), len(second_guns), len(mirrors), len(empty)) != (1, 1, _MIRROR_COUNT, 10):
            raise InputError(
                f"a duel has one gun of NESW, one of nesw, four mirrors (/ or \\) and ten dots, unlike {cells}"
            )
        state = new_state(7, np.int32)
        state[MOVER] = mover
        for player, cell in enumerate(first_guns + second_guns):
            state[GUNS + player] = cell
            state[AIMS + player] = COMPASS.index(cells[cell].lower())
        state[MIRRORS] = _set_of(mirrors)
        state[SLASHES] = _set_of(holding("/"))
        state[PLIES_LEFT] = self.max_plies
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
            return f"{self.cell_name(cell)}:{_TURNS[kind - POINT]}"
        target = self.cell_of(int(action))
        return f"{self.cell_name(cell)}-{'off' if target is None else self.cell_name(target)}"

    def parse_move(self, move: str) -> int:
        found = _MOVE.fullmatch(move.lower())
        if found:
            cell = self.parse_cell(found["cell"])
            if found["turn"]:
                return cell * KINDS + POINT + _TURNS.index(found["turn"])
            neighbours = _NEXT[cell].tolist()
            target = self.parse_cell(found["target"])
            if target in neighbours:
                return cell * KINDS + SLIDE + neighbours.index(target)
        raise InputError("a move is a slide to the next cell (a4-a3), a new direction (a4:e) or a flip (b2:f)")

    def last_beam(self, state: Array) -> list[tuple[int, int]]:
        """The rows and columns that the last shot passed, from its gun to a gun or just off the board."""
        if state[LAST_MOVE] < 0:
            return []
        player = 1 - state[MOVER]
        cell = int(state[GUNS + player])
        direction = int(state[AIMS + player])
        row, column = divmod(cell, 4)
        path = [(row, column)]
        while True:
            down, right = STEPS[direction]
            cell, direction = _next_piece(self, state, cell, direction)
            while _is_on_board(row, column) and 4 * row + column != cell:
                row += down
                column += right
                path.append((row, column))
            if not state[MIRRORS] >> cell & 1:
                return path

    def status(self, state: Array) -> str:
        status = super().status(state)
        return status if state[ENDING] else f"{status}, {state[PLIES_LEFT]} plies left"

    def describe(self, state: Array) -> str:
        cells = list(self.cells(state))
        for (row, column), (next_row, _) in itertools.pairwise(self.last_beam(state)):
            cell = 4 * row + column
            if cells[cell] in ".-|":
                mark = "-" if row == next_row else "|"
                crosses_itself = cells[cell] not in (".", mark)
                cells[cell] = "+" if crosses_itself else mark
        return self.describe_grid("".join(cells), self.status(state))

    def longest_game(self) -> int:
        return self.max_plies

    def describe_rules(self) -> str:
        return _RULES_IN_WORDS

    def describe_position(self, state: Array) -> str:
        """It leaves out the last beam, which a reader could take for pieces."""
        return self.describe_grid(self.cells(state), self.status(state))

    def draw(self, state: Array) -> "Image":
        from bonspiel.envs.duel.drawing import draw

        has_hit = state[ENDING] in (Hit.HIT, Hit.OWN_HIT)
        shooter = 1 - state[MOVER]
        return draw(self.cells(state), self.status(state), self.last_beam(state), shooter, has_hit)


def _symmetry(which: int) -> tuple[Array, Array, Array]:
    """Where each cell, each plane and each action of one of the board's eight images comes from."""
    cells = turn_grid(np.arange(16).reshape(4, 4), which).ravel()
    compass_rose = np.array([[-1, 0, -1], [3, -1, 1], [-1, 2, -1]])
    turned_rose = turn_grid(compass_rose, which)
    directions = np.array([turned_rose[1 + down, 1 + right] for down, right in STEPS])
    # Each quarter turn changes a / into a \, and so does the reflection.
    swaps_mirrors = (which + which // 4) % 2
    mirrors = [_BACKSLASH_PLANE, SLASH_PLANE] if swaps_mirrors else [SLASH_PLANE, _BACKSLASH_PLANE]
    planes = np.concatenate([_OWN_GUN_PLANE + directions, _OTHER_GUN_PLANE + directions, mirrors, [_PLIES_PLANE]])
    kinds = np.concatenate([SLIDE + directions, POINT + directions, [FLIP]])
    actions = cells[:, None] * KINDS + kinds
    return cells, planes, actions.ravel()


@kernel
def _next_piece(game: Duel, state: Array, cell: int, direction: int) -> tuple[int, int]:
    return _fly(state, cell, direction)
