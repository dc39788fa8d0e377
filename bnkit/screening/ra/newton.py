"""The compiled loops: Newton's method for a maximum-entropy fit, and one level of a search.

With several outcome columns the fit is a multinomial logit, and with one it is a Poisson
log-linear model. Either has the fixed point of iterative proportional fitting, and reaches it
in a few steps, also where empty cells make proportional fitting crawl.
"""

import numpy as np

from bnkit.engine.jit import Kernel, inner

TIE = 1e-6  # log-likelihoods this close are equal
MARGIN = 10 * TIE  # a candidate this near the leaders is kept, lest rounding drop a tie
MAX_STEPS = 200  # a fit that heads for a boundary takes a few dozen
_CLOSE_COUNT = 1e-8  # margins match if they are this close, or as close as rounding allows
_ROUNDING = 1e-12  # of a sum, relative to its size
_RIDGE = 1e-13  # for each case: just above the rounding in the Hessian
_LONGEST_STEP = 8.0  # in a logit; the quadratic model is no guide further out
_LOGIT_RANGE = 30.0  # no fit moves a logit further to any purpose


# Filled in as groups of rows are split: each cell's counts, a row of each, and each label's latest.
Cut = tuple[np.ndarray, np.ndarray, np.ndarray]


def room_to_cut(counts: np.ndarray, most_labels: int) -> Cut:
    """The kernels allocate nothing, and so compile in half the time."""
    return (
        np.empty(counts.shape),
        np.empty(len(counts), np.int64),
        np.empty(most_labels + 1, np.int64),
    )


def room_to_extend(
    counts: np.ndarray, most_active: int, most_parameters: int
) -> tuple[np.ndarray, ...]:
    return (
        np.empty(len(counts), np.int32),
        np.empty(most_parameters, np.int64),
        np.empty((len(counts), most_active), np.int64),
        *np.empty((3, *counts.shape)),
        np.empty(most_parameters),
        np.empty((most_parameters, most_parameters)),
    )


@inner
def _expect(
    observed: np.ndarray, logits: np.ndarray, moves: np.ndarray, shift: float, expected: np.ndarray
) -> float:
    """Move the logits, fill in the expected counts, and return the log-likelihood.

    All the arrays are (cells, outcomes).
    """
    cells, outcomes = observed.shape
    total = 0.0
    for cell in range(cells):
        top, n, mass = -np.inf, 0.0, 0.0
        for z in range(outcomes):
            logits[cell, z] += shift * moves[cell, z] if shift else 0.0
            top = max(top, logits[cell, z])
        if outcomes == 1:
            expected[cell, 0] = np.exp(logits[cell, 0])
            total += observed[cell, 0] * logits[cell, 0] - expected[cell, 0]
            continue
        for z in range(outcomes):
            gap = logits[cell, z] - top
            expected[cell, z] = np.exp(gap) if gap else 1.0
            mass += expected[cell, z]
            n += observed[cell, z]
            total += observed[cell, z] * gap
        for z in range(outcomes):
            expected[cell, z] *= n / mass
        total -= n * np.log(mass)
    return total


@inner
def _derivatives(
    active: np.ndarray,
    outcome: np.ndarray,
    observed: np.ndarray,
    expected: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> float:
    """Fill in the gradient and the Hessian's lower triangle. Returns the margins' largest error."""
    for first in range(len(outcome)):
        gradient[first] = 0.0
        for second in range(first + 1):
            hessian[first, second] = 0.0
    for cell in range(len(active)):
        share = _share(expected, cell)
        for j in range(active.shape[1]):
            first = active[cell, j]
            if first < 0:
                break
            count = expected[cell, outcome[first]]
            gradient[first] += observed[cell, outcome[first]] - count
            for k in range(j, active.shape[1]):
                second = active[cell, k]
                if second < 0:
                    break
                same = outcome[first] == outcome[second]
                hessian[first, second] += count * (same - share * expected[cell, outcome[second]])
    error = 0.0
    for first in range(len(outcome)):
        error = max(error, abs(gradient[first]))
    return error


@inner
def _share(expected: np.ndarray, cell: int) -> float:
    """One over a cell's count where the fit is conditional on that count, and otherwise 0."""
    n = 0.0
    for z in range(expected.shape[1]):
        n += expected[cell, z]
    return 1 / n if n > 0 and expected.shape[1] > 1 else 0.0


@inner
def _solve(matrix: np.ndarray, vector: np.ndarray, ridge: float) -> float:
    """Overwrite `vector` with the Newton step, by Cholesky, and return the squared decrement.

    The ridge keeps still those parameters that the cases do not determine.
    """
    size, decrement = len(vector), 0.0
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = rest * matrix[j, j] if j < i else 1 / np.sqrt(max(rest, 0.0) + ridge)
        for k in range(i):
            vector[i] -= matrix[i, k] * vector[k]
        vector[i] *= matrix[i, i]
        decrement += vector[i] * vector[i]
    for i in range(size - 1, -1, -1):
        vector[i] *= matrix[i, i]
        for k in range(i):
            vector[k] -= matrix[i, k] * vector[i]
    return decrement


@inner
def _moves(
    active: np.ndarray,
    outcome: np.ndarray,
    step: np.ndarray,
    expected: np.ndarray,
    moves: np.ndarray,
) -> tuple[float, float]:
    """Fill in the step in the logits. Returns its longest move, and the count that it overdraws."""
    longest, overdrawn = 0.0, 0.0
    for cell in range(len(active)):
        for z in range(expected.shape[1]):
            moves[cell, z] = 0.0
        mean = 0.0
        for j in range(active.shape[1]):
            parameter = active[cell, j]
            if parameter < 0:
                break
            moves[cell, outcome[parameter]] += step[parameter]
            mean += step[parameter] * expected[cell, outcome[parameter]]
        mean *= _share(expected, cell)
        for z in range(expected.shape[1]):
            if expected[cell, z] > 0:
                longest = max(longest, moves[cell, z] - mean)
                overdrawn -= expected[cell, z] * min(1 + moves[cell, z] - mean, 0.0)
    return longest, overdrawn


@inner
def _label(codes: np.ndarray, sizes: np.ndarray, effect: np.ndarray, labels: np.ndarray) -> int:
    """Number each row's parameter of an effect from 1, with 0 for none; return how many exist.

    effect: (most, 2), rows of variable and state, padded with the variable -1.
    """
    count = 1
    for row in range(len(labels)):
        labels[row] = 1
    for item in range(len(effect)):
        variable, state = effect[item, 0], effect[item, 1]
        if variable < 0:
            break
        column, free = codes[variable], sizes[variable] - 1
        if state >= 0:
            for row in range(len(labels)):
                labels[row] *= column[row] == state
        else:
            for row in range(len(labels)):
                label = (labels[row] - 1) * free + column[row]
                labels[row] = label if labels[row] > 0 and column[row] > 0 else 0
            count *= free
    return count


@inner
def _split(group: np.ndarray, labels: np.ndarray, count: int, counts: np.ndarray, cut: Cut) -> int:
    """Split sorted groups of rows by label, and return how many cells that makes."""
    observed, rows, latest = cut
    for label in range(count + 1):
        latest[label] = 0
    cells = start = 0
    for row in range(len(group)):
        if row and group[row] != group[row - 1]:
            start = cells
        if latest[labels[row]] <= start:
            rows[cells] = row
            for z in range(counts.shape[1]):
                observed[cells, z] = 0.0
            cells += 1
            latest[labels[row]] = cells
        for z in range(counts.shape[1]):
            observed[latest[labels[row]] - 1, z] += counts[row, z]
    return cells


@inner
def _enter(leaders: np.ndarray, score: float) -> None:
    """Put a score among the best distinct scores, which are in rising order."""
    for leader in leaders:
        if abs(leader - score) < TIE:
            return
    for place in range(len(leaders)):
        if leaders[place] < score:
            if place:
                leaders[place - 1] = leaders[place]
            leaders[place] = score


@Kernel
def label_rows(
    codes: np.ndarray, sizes: np.ndarray, effects: np.ndarray, labels: np.ndarray
) -> None:
    """Fill in (effects, rows): each row's parameter of each effect, from 1, with 0 for none."""
    for index in range(len(effects)):
        _label(codes, sizes, effects[index], labels[index])


@Kernel
def refine(
    codes: np.ndarray,
    sizes: np.ndarray,
    counts: np.ndarray,
    group: np.ndarray,
    cut: Cut,
    heights: np.ndarray,
) -> None:
    """Add the log-likelihood of the outcome given the sorted groups and each predictor in turn."""
    observed = cut[0]
    for variable in range(len(codes)):
        for cell in range(_split(group, codes[variable], sizes[variable], counts, cut)):
            share = _share(observed, cell)
            for z in range(counts.shape[1]):
                if observed[cell, z] > 0:
                    heights[variable] += observed[cell, z] * np.log(observed[cell, z] * share)


@Kernel
def extend(
    rows: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    parent: tuple[np.ndarray, np.ndarray, np.ndarray, float],
    effects: np.ndarray,
    outcomes: np.ndarray,
    costs: np.ndarray,
    leaders: np.ndarray,
    n: float,
    cut: Cut,
    scratch: tuple[np.ndarray, ...],
    heights: np.ndarray,
) -> bool:
    """Fill in the log-likelihood of a model with each effect added in turn.

    rows: codes, sizes, counts and the parent's group of each row, sorted by group.
    parent: each group's parameters in falling order and then -1, the outcome column that each
    parameter acts on, the logits and the log-likelihood.
    outcomes: (effects, 2), the range of outcome columns that each effect acts on.
    An effect's score is its log-likelihood less its cost. One that cannot join the `leaders`
    gets -inf; the others update them. An effect on no outcome column fits the parent itself, in
    place: a kernel of its own would compile Newton's method twice. Returns whether the last fit's
    margins match.
    """
    codes, sizes, counts, group = rows
    old_active, old_outcome, old_logits, old_height = parent
    labels, all_outcomes, all_active, all_logits, expected, moves, steps, hessian = scratch
    known, converged = len(old_outcome), True
    for index in range(len(effects)):
        low, span = outcomes[index, 0], outcomes[index, 1] - outcomes[index, 0]
        count = _label(codes, sizes, effects[index], labels)
        cells = _split(group, labels, count, counts, cut)
        outcome, step = all_outcomes[: known + count * span], steps[: known + count * span]
        for parameter in range(len(outcome)):
            added = parameter - known
            outcome[parameter] = old_outcome[parameter] if added < 0 else low + added % span
        seen, active, logits = (
            cut[0][:cells],
            all_active[:cells],
            all_logits if span else old_logits,
        )
        for cell in range(cells):
            label, old = labels[cut[1][cell]], group[cut[1][cell]]
            new = span if label else 0
            for j in range(old_active.shape[1], active.shape[1]):
                active[cell, j] = -1
            for j in range(new):
                active[cell, j] = known + label * span - 1 - j
            for j in range(old_active.shape[1]):
                active[cell, new + j] = old_active[old, j]
            for z in range(counts.shape[1]):
                logits[cell, z] = old_logits[old, z]
        wanted = leaders[0] + costs[index] - MARGIN
        taken, shift, length, lowest, converged = 0, 0.0, 0.0, -np.inf, False
        # Newton's method. As a function, or with two calls of `_expect`, it compiles far slower.
        while True:
            heights[index] = height = _expect(seen, logits, moves, shift, expected)
            if height < lowest and length > _ROUNDING:
                length /= 2
                shift = -length
                continue
            error = _derivatives(active, outcome, seen, expected, step, hessian)
            converged = error < max(_CLOSE_COUNT, _ROUNDING * n)
            if converged or (taken := taken + 1) > MAX_STEPS:
                break
            # The linearised step matches the margins exactly, so by duality its χ² distance, the
            # decrement, bounds what is left to gain.
            decrement = _solve(hessian, step, _RIDGE * n)
            longest, overdrawn = _moves(active, outcome, step, expected, moves)
            if height + decrement + _LOGIT_RANGE * overdrawn < wanted:
                heights[index] = -np.inf
                break
            shift = length = min(1.0, _LONGEST_STEP / longest)
            lowest = height - _ROUNDING * (n + abs(height))
        if heights[index] > old_height + TIE:  # an effect that gains nothing may be no new model
            _enter(leaders, heights[index] - costs[index])
    return converged
