"""The Swap2 opening, whose phase is the last entry of a state.

Player 0 is always X. So where players would exchange their colours, here the stones exchange theirs.
"""

from bonspiel.envs.core import LAST_MOVE, MOVER
from bonspiel.envs.core.lines import CELLS, STONES
from bonspiel.envs.kernels import Array, jit

PHASE = -1
PLAYING = 0
OFFERING = 1  # player 0 puts down three stones
CHOOSING = 2  # the mover plays the side that is due, or takes the other
ADDING = 3  # player 1 puts down two more
PHASE_WORDS = ("", "offering", "choosing", "adding")
STONES_IN_PHASE = {OFFERING: (0, 1, 2), CHOOSING: (3, 5), ADDING: (3, 4)}

# These actions follow those of the cells.
SWAP = 0
CHOICE_WORDS = ("swap", "add")
OFFERED_STONES = 3
ALL_STONES = 5


@jit
def may_choose(state: Array, choice: int) -> bool:
    return state[PHASE] == CHOOSING and (choice == SWAP or state[STONES] == OFFERED_STONES)


@jit
def is_placing(state: Array) -> bool:
    """Whether the mover is putting down stones for both sides."""
    return state[PHASE] == OFFERING or state[PHASE] == ADDING


@jit
def choose(state: Array, choice: int) -> None:
    if choice == SWAP:
        _change_sides(state)
    state[PHASE] = PLAYING if choice == SWAP else ADDING


@jit
def place(state: Array, cell: int) -> None:
    """The stones are X and O in turn."""
    state[CELLS + cell] = 1 + state[STONES] % 2
    state[STONES] += 1
    state[LAST_MOVE] = cell
    if state[STONES] == OFFERED_STONES:
        state[MOVER] = 1
        state[PHASE] = CHOOSING
    elif state[STONES] == ALL_STONES:
        _change_sides(state)  # so that player 0 holds the side that is due
        state[PHASE] = CHOOSING


@jit
def _change_sides(state: Array) -> None:
    for entry in range(CELLS, len(state) + PHASE):
        if state[entry]:
            state[entry] = 3 - state[entry]
    state[MOVER] = 1 - state[MOVER]
