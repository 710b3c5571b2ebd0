"""The game contract, and all that works on any game through it."""

from bonspiel.envs.core.aec import GameEnv
from bonspiel.envs.core.batch import Batch, Start, Trail, children_of, replayed
from bonspiel.envs.core.board import (
    CELL_NAMES_IN_WORDS,
    EMPTY,
    SIDES,
    BoardGame,
    end_turn,
    parse_stones,
    reads_last_move,
)
from bonspiel.envs.core.checking import Amount, Checked, Choice, Count, CountOrZero, Option, Range, Share, check_memory
from bonspiel.envs.core.contract import Game, check_chance_is_declared, checked_actions, has_rules_of, mask_size
from bonspiel.envs.core.header import *
from bonspiel.envs.core.machine import usable_cores
from bonspiel.envs.core.parallel import ParallelGameEnv
from bonspiel.envs.core.profile import Profile
from bonspiel.envs.core.specs import GameSpec, NoOptions, game_name, game_names, game_spec, make_game, parse_json
from bonspiel.envs.core.starts import parse_start
from bonspiel.envs.core.state import State, initial_state
from bonspiel.envs.core.symmetry import Permutations, mirror_symmetries, square_symmetries
from bonspiel.envs.core.words import prompt_for, read_move
from bonspiel.envs.errors import InputError, NotFiniteError, WrongGameError, located, unknown
from bonspiel.envs.kernels import Array
from bonspiel.envs.registry import AGENTS, GAMES, NETWORKS, RECIPES
