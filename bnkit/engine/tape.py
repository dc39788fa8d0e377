"""Run a tape over a workspace of slots by lanes. A lane is one case or one replicate.

Tables and likelihoods never exceed 1, so neither does any derivative, and what underflow
loses is below 1e-300 in absolute terms. A run in plain numbers whose total exceeds
`SAFE_TOTAL` is therefore exact without rescaling; any other is repeated in logarithms.
"""

import math

import numpy as np

from bnkit.engine.jit import Kernel, compiled_as, inner

PLAIN, LOG_SUM, LOG_MAX = range(3)
SAFE_TOTAL = 1e-250


def _run_loops(
    tiles: np.ndarray, offsets: np.ndarray, work: np.ndarray, lanes: int, arithmetic: int
) -> None:
    # Unsigned indices spare Numba's test for negative ones, which would stop vectorisation.
    index = np.uint64
    for tile in range(len(tiles)):
        out, x, y = index(tiles[tile, 0]), index(tiles[tile, 1]), index(tiles[tile, 2])
        n_kept, n_summed, width = index(tiles[tile, 4]), index(tiles[tile, 5]), index(lanes)
        xi = index(tiles[tile, 3])
        yi = xi + n_kept
        xj = yi + n_kept
        yj = xj + n_summed
        if arithmetic == PLAIN and lanes == 1 and n_summed > n_kept:
            for i in range(n_kept):
                a, b = x + offsets[xi + i], y + offsets[yi + i]
                total = work[out + i] if tiles[tile, 6] else 0.0
                for j in range(n_summed):
                    total += work[a + offsets[xj + j]] * work[b + offsets[yj + j]]
                work[out + i] = total
        elif arithmetic == PLAIN and lanes == 1:
            for j in range(n_summed):
                a, b = x + offsets[xj + j], y + offsets[yj + j]
                adds = j > 0 or tiles[tile, 6] > 0
                for i in range(n_kept):
                    term = work[a + offsets[xi + i]] * work[b + offsets[yi + i]]
                    work[out + i] = work[out + i] + term if adds else term
        else:
            for i in range(n_kept):
                o = (out + i) * width
                for j in range(n_summed):
                    a = (x + offsets[xi + i] + offsets[xj + j]) * width
                    b = (y + offsets[yi + i] + offsets[yj + j]) * width
                    adds = j > 0 or tiles[tile, 6] > 0
                    if arithmetic != PLAIN and adds:
                        for k in range(width):
                            work[o + k] = log_add(
                                work[o + k], work[a + k] + work[b + k], arithmetic
                            )
                    elif arithmetic != PLAIN:
                        for k in range(width):
                            work[o + k] = work[a + k] + work[b + k]
                    elif adds:
                        for k in range(width):
                            work[o + k] += work[a + k] * work[b + k]
                    else:
                        for k in range(width):
                            work[o + k] = work[a + k] * work[b + k]


@compiled_as(_run_loops)
def run_tiles(
    tiles: np.ndarray, offsets: np.ndarray, work: np.ndarray, lanes: int, arithmetic: int
) -> None:
    """Carry out tiles (see `Plan`) on the flat workspace, in one of the three arithmetics."""
    times, plus = _OPERATIONS[arithmetic]
    slots = work.reshape(-1, lanes)
    for out, x, y, pattern, n_kept, n_summed, adds in tiles.tolist():
        kept = offsets[pattern:][: 2 * n_kept].reshape(2, 1, -1)
        summed = offsets[pattern + 2 * n_kept :][: 2 * n_summed].reshape(2, -1, 1)
        in_x, in_y = kept + summed
        terms, total = times(slots[x + in_x], slots[y + in_y]), slots[out : out + n_kept]
        if adds:
            terms[0] = plus(total, terms[0])
        total[:] = plus.accumulate(terms)[-1]  # strictly in order, as the compiled loops add


@Kernel
def run_tape(
    tiles: np.ndarray, offsets: np.ndarray, work: np.ndarray, lanes: int, arithmetic: int
) -> None:
    run_tiles(tiles, offsets, work, lanes, arithmetic)


_OPERATIONS: list[tuple[np.ufunc, np.ufunc]] = [
    (np.multiply, np.add),
    (np.add, np.logaddexp),
    (np.add, np.maximum),
]


@inner
def log_add(a: float, b: float, arithmetic: int) -> float:
    """The sum, or under LOG_MAX the larger, of two numbers held as logarithms."""
    high, low = (a, b) if a > b else (b, a)
    if arithmetic == LOG_MAX or not low > high - 40:
        return high
    return high + math.log1p(math.exp(low - high))
