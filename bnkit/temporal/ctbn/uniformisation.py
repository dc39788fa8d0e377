"""Forward-backward in continuous time, with the gradient, by uniformisation.

With a pace p at least every exit rate, exp(Qt) is the sum over n of Poisson(n; pt) (I + Q/p)^n.
All terms are non-negative, Q stays sparse, and nothing is diagonalised.

An event is a drift for its span, then an action, then the findings of a visit. Action a is the
sparse matrix with entries `bounds[a]` to `bounds[a + 1]`. Action 0 does nothing: its entries
hold Q/p off the diagonal, and `stays` holds the diagonal of I + Q/p. Each event has a regime,
which is its row of `values` and `stays`: one piece of time, and one pattern of covariates.
"""

import math

import numpy as np

from bnkit.engine.jit import Kernel, inner

LONGEST_SPAN = 60.0  # in units of 1/p; a longer drift is split
MOST_TERMS = 150  # of the sum for that span


@Kernel
def sweep_events(
    starts: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    actions: np.ndarray,
    codes: np.ndarray,
    regimes: np.ndarray,
    likelihoods: np.ndarray,
    places: np.ndarray,
    initial: np.ndarray,
    bounds: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    all_values: np.ndarray,
    all_stays: np.ndarray,
    fewest: int,
    backward: bool,
    filtered: np.ndarray,
    smoothed: np.ndarray,
    dwell: np.ndarray,
    chances: np.ndarray,
    gradients: np.ndarray,
    stay_gradients: np.ndarray,
    poisson: np.ndarray,  # scratch: (MOST_TERMS + fewest,)
    powers: np.ndarray,  # scratch: (MOST_TERMS + fewest, joint states)
    vectors: np.ndarray,  # scratch: (5, joint states)
) -> None:
    """Each event's chance given those before, and the gradients of the weighted log chances.

    likelihoods: (codes, all nodes' states). places: (nodes, joint states), into those states.
    initial: (chains or 1, joint states). fewest: terms enough to reach every state.
    filtered: (events, joint states), or as long as the longest chain if `smoothed` is empty.
    dwell: empty, or for each event the time in each state during its drift, in units of 1/p.
    """
    size = initial.shape[1]
    drifted, seen, back, acted, spare = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    for chain in range(len(starts) - 1):
        first, last, n, total = starts[chain], starts[chain + 1] - 1, 0, 1.0
        shift = 0 if len(smoothed) else first
        for event in range(first, last + 1):
            before, now = filtered[event - shift - 1], filtered[event - shift]
            values, stays = all_values[regimes[event]], all_stays[regimes[event]]
            n = _poisson(spans[event], fewest, poisson)
            begin = before if event > first else initial[chain % len(initial)]
            _drift(begin, poisson, n, bounds[1], sources, targets, values, stays, powers, drifted)
            tail = 0.0
            for m in range(n - 1 if len(dwell) else -1, -1, -1):
                tail += poisson[m + 1]
                for s in range(size):
                    dwell[event, s] += tail * powers[m, s]
            _act(actions[event], bounds, sources, targets, values, drifted, now)
            _weigh(likelihoods[codes[event]], places, now, now)
            total = chances[event] = _total(now)
            if not total > 1e-290:
                total = chances[event] = 0.0
                break
            for s in range(size):
                now[s] /= total
        for s in range(size):
            back[s] = 1.0
        for event in range(last, first - 1 if total and backward else last, -1):
            if len(smoothed):
                for s in range(size):
                    smoothed[event, s] = filtered[event, s] * back[s]
            if event == first:
                break
            before, action, regime = filtered[event - shift - 1], actions[event], regimes[event]
            values, stays = all_values[regime], all_stays[regime]
            if event < last:
                n = _poisson(spans[event], fewest, poisson)
                _drift(
                    before, poisson, n, bounds[1], sources, targets, values, stays, powers, drifted
                )
            _weigh(likelihoods[codes[event]], places, back, seen)
            weight = weights[chain] / chances[event]
            for e in range(bounds[action], bounds[action + 1] if action else 0):
                gradients[regime, e] += weight * drifted[sources[e]] * seen[targets[e]]
            _act(action, bounds, targets, sources, values, seen, acted)
            for s in range(size):
                back[s] = poisson[n] * acted[s]
            for m in range(n - 1, -1, -1):
                for s in range(size):
                    spare[s] = back[s]
                    stay_gradients[regime, s] += weight * powers[m, s] * spare[s]
                    back[s] = poisson[m] * acted[s] + stays[s] * spare[s]
                for e in range(bounds[1]):
                    gradients[regime, e] += weight * powers[m, sources[e]] * spare[targets[e]]
                    back[sources[e]] += values[e] * spare[targets[e]]
            for s in range(size):
                back[s] = back[s] / chances[event] if before[s] > 1e-280 else 0.0


@inner
def _poisson(span: float, fewest: int, poisson: np.ndarray) -> int:
    """Fill in the Poisson weights that matter, and return the last one's number."""
    n, poisson[0] = 0, math.exp(-span)
    while span > 0 and (n < span or n < fewest or poisson[n] > 1e-14):
        n += 1
        poisson[n] = poisson[n - 1] * (span / n)
    return n


@inner
def _drift(
    start: np.ndarray,
    poisson: np.ndarray,
    n: int,
    n_entries: int,
    sources: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
    stays: np.ndarray,
    powers: np.ndarray,
    out: np.ndarray,
) -> None:
    for s in range(len(out)):
        powers[0, s], out[s] = start[s], 0.0
    for m in range(n):
        for s in range(len(out)):
            out[s] += poisson[m] * powers[m, s]
            powers[m + 1, s] = powers[m, s] * stays[s]
        for e in range(n_entries):
            powers[m + 1, targets[e]] += powers[m, sources[e]] * values[e]
    for s in range(len(out)):
        out[s] += poisson[n] * powers[n, s]


@inner
def _act(
    action: int,
    bounds: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
    vector: np.ndarray,
    out: np.ndarray,
) -> None:
    for s in range(len(out)):
        out[s] = 0.0 if action else vector[s]
    for e in range(bounds[action], bounds[action + 1] if action else 0):
        out[targets[e]] += vector[sources[e]] * values[e]


@inner
def _weigh(
    likelihoods: np.ndarray, places: np.ndarray, vector: np.ndarray, out: np.ndarray
) -> None:
    for s in range(len(out)):
        value = vector[s]
        for node in range(len(places)):
            value *= likelihoods[places[node, s]]
        out[s] = value


@inner
def _total(vector: np.ndarray) -> float:
    total = 0.0
    for value in vector:
        total += value
    return total
