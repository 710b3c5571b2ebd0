"""What compiled code is written with. It knows nothing of games."""

from bonspiel.envs.kernels.bits import GOLDEN_RATIO, count_bits, i64, lowest_bit, u64, without_lowest
from bonspiel.envs.kernels.clock import now
from bonspiel.envs.kernels.compiling import (
    Array,
    Record,
    cached,
    jit,
    kernel,
    recursive,
    search_kernel,
    without_allocating,
)
from bonspiel.envs.kernels.interrupts import check_interrupt
from bonspiel.envs.kernels.matrices import matrix_at, stack_matrix
from bonspiel.envs.kernels.streams import (
    Purpose,
    Seed,
    draw_below,
    new_streams,
    random_below,
    random_uniform,
    reseed,
    seeds_for,
)
from bonspiel.envs.kernels.threads import NO_THREADS, Threads
