"""Forward-backward and Viterbi over many subjects' sequences."""

import math

import numpy as np

from bnkit.engine.jit import Kernel


@Kernel
def forward_backward(
    starts: np.ndarray,
    codes: np.ndarray,
    arms: np.ndarray,
    weights: np.ndarray,
    initial: np.ndarray,
    moves: np.ndarray,
    emissions: np.ndarray,
    filtered: np.ndarray,
    smoothed: np.ndarray,
    first: np.ndarray,
    jumps: np.ndarray,
    shares: np.ndarray,
    log_likelihoods: np.ndarray,
    ratios: np.ndarray,  # scratch: (states,)
    earlier: np.ndarray,  # likewise
) -> None:
    """Add up the expected counts for each set of parameters.

    codes: each step's pattern of findings. arms, weights: (sets or 1, subjects).
    initial, first: (sets, states). moves, jumps: (sets, arms, states, states).
    emissions, shares: (sets, patterns, states).
    filtered, smoothed: (steps, states) to keep every step's beliefs, or else as long as the
    longest sequence. `smoothed` first holds the beliefs before each step's findings.

    Sequences are short, so a call or a view for each would cost as much as the sums. Unsigned
    indices spare the checks for negative ones.
    """
    n, keep = initial.shape[1], len(filtered) == len(codes)
    for run in range(len(initial)):
        for subject in range(len(starts) - 1):
            start, stop = starts[subject], starts[subject + 1]
            arm = np.uint64(arms[run % len(arms), subject])
            weight, shift = weights[run % len(weights), subject], 0 if keep else start
            logged, product, now = 0.0, 1.0, np.uint64(0)
            for t in range(start, stop):
                before, now, code = now, np.uint64(t - shift), np.uint64(codes[t])
                total = 0.0
                for j in range(n):
                    chance = 0.0 if t > start else initial[run, j]
                    for i in range(n if t > start else 0):
                        chance += filtered[before, i] * moves[run, arm, i, j]
                    smoothed[now, j], filtered[now, j] = chance, chance * emissions[run, code, j]
                    total += filtered[now, j]
                scale = 1 / total if total > 1e-300 else math.nan
                for j in range(n):
                    filtered[now, j] *= scale
                if not total > 1e-300:
                    logged = -math.inf
                    break
                if total < 1e-100 or product < 1e-100:
                    logged, product = logged + math.log(product), 1.0
                product *= total
            log_likelihoods[run] += weight * (logged + math.log(product))
            if logged == -math.inf:
                continue
            for t in range(stop - 1, start - 1, -1):
                now, code = np.uint64(t - shift), np.uint64(codes[t])
                for i in range(n):
                    belief = 0.0 if t < stop - 1 else filtered[now, i]
                    for j in range(n if t < stop - 1 else 0):
                        both = filtered[now, i] * moves[run, arm, i, j] * ratios[j]
                        jumps[run, arm, i, j] += weight * both
                        belief += both
                    shares[run, code, i] += weight * belief
                    earlier[i], smoothed[now, i] = belief / (smoothed[now, i] + 1e-305), belief
                for i in range(n):
                    ratios[i] = earlier[i]
            for i in range(n):
                first[run, i] += weight * smoothed[now, i]


@Kernel
def viterbi(
    starts: np.ndarray,
    codes: np.ndarray,
    arms: np.ndarray,
    initial: np.ndarray,
    moves: np.ndarray,
    emissions: np.ndarray,
    best: np.ndarray,
    path: np.ndarray,
) -> None:
    """Each subject's likeliest path, from logarithms. best: (steps, states), the log joint of
    the likeliest path that ends in each state."""
    n = len(initial)
    for subject in range(len(starts) - 1):
        start, stop, own = starts[subject], starts[subject + 1], moves[arms[subject]]
        for t in range(start, stop):
            for j in range(n):
                top = initial[j] if t == start else -math.inf
                for i in range(n if t > start else 0):
                    top = max(top, best[t - 1, i] + own[i, j])
                best[t, j] = top + emissions[codes[t], j]
        for t in range(stop - 1, start - 1, -1):
            top = -math.inf
            for i in range(n):
                value = best[t, i] + (own[i, path[t + 1]] if t + 1 < stop else 0.0)
                if value > top:
                    top, path[t] = value, i
