"""The E-step and the M-step of normal scores, as kernels.

`values` are the exact positions, shaped (scores, rows), with NaN for the rest. The distinct
intervals are `ends`, of which score j has those from `firsts[j]`; a row's code counts from 1 there.
`points` hold, from `start`, each score's means and then the logs of its spreads.
"""

import math

import numpy as np

from bnkit.discretize import student
from bnkit.engine.jit import Kernel, inner
from bnkit.families.scores import LEAST_LOG

index = np.uint64  # unsigned, so that loops vectorise
_AT_ONCE = 8  # scores whose densities take one logarithm between them
_FURTHEST = 1e30  # a squared distance; so many of them multiply without overflow
_SERIES = tuple(1 / math.factorial(k) for k in range(15, -1, -1))


@Kernel
def row_chances(
    points: np.ndarray,
    start: int,
    tails: float,
    spline: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    ends: np.ndarray,
    firsts: np.ndarray,
    scratch: np.ndarray,  # (rows + 1,)
    chances: np.ndarray,  # out, from zeros: (sets, combinations, rows), at most 1
    tops: np.ndarray,  # out: (sets, rows), the logs of their divisors
) -> None:
    size, n_rows, peak = chances.shape[1], index(chances.shape[2]), student.log_peak(tails, 1)
    for s in range(len(points)):
        for c in range(size):
            for j in range(len(values)):
                at = start + 2 * j * size + c
                mean, log_sd = points[s, at], points[s, at + size]
                scale, heavy, kept = math.exp(-log_sd), 1 / tails, j % _AT_ONCE > 0
                for r in range(n_rows):
                    z = (values[j, r] - mean) * scale
                    square = min(z * z, _FURTHEST) if z == z else 0.0
                    chances[s, c, r] += peak - log_sd if z == z else 0.0
                    so_far = scratch[r] if kept else 0.0
                    scratch[r] = so_far + square + so_far * square * heavy  # so the falls add up
                if j % _AT_ONCE == _AT_ONCE - 1 or j == len(values) - 1:
                    for r in range(n_rows):
                        chances[s, c, r] -= student.log_fall(scratch[r], tails, 1)
            for j in range(len(values)):
                at, first = start + 2 * j * size + c, firsts[j]
                mean, scale, scratch[0] = points[s, at], math.exp(-points[s, at + size]), 0.0
                for e in range(first, firsts[j + 1]):
                    low, high = (ends[0, e] - mean) * scale, (ends[1, e] - mean) * scale
                    scratch[1 + e - first] = student.log_between(low, high, tails, spline)
                if firsts[j + 1] > first:
                    for r in range(n_rows):
                        chances[s, c, r] += scratch[codes[j, r]]
            for r in range(n_rows):
                tops[s, r] = max(tops[s, r], chances[s, c, r]) if c else chances[s, c, r]
        for c in range(size):
            for r in range(n_rows):
                chances[s, c, r] = _exp(max(chances[s, c, r] - tops[s, r], LEAST_LOG))


@inner
def _exp(log: float) -> float:
    """Right to 1e-12 from LEAST_LOG to 0. Unlike the library's, it vectorises."""
    small, value = log / 1024, 0.0
    for term in _SERIES:
        value = value * small + term
    for _ in range(10):
        value *= value
    return value


@Kernel
def row_sums(
    points: np.ndarray,
    start: int,
    tails: float,
    spline: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    ends: np.ndarray,
    firsts: np.ndarray,
    scratch: np.ndarray,  # (rows + 1,)
    counts: np.ndarray,  # (sets, combinations, rows)
    sums: np.ndarray,  # out: (sets, combinations, 4, scores), of 1, u, ux and ux²
) -> None:
    size, n_rows = counts.shape[1], index(counts.shape[2])
    for s in range(len(points)):
        for c in range(size):
            for j in range(len(values)):
                at, first = start + 2 * j * size + c, firsts[j]
                mean, sd = points[s, at], math.exp(points[s, at + size])
                cases = trust = pull = spread = 0.0  # the last two are in spreads from the mean
                scale = 1 / sd
                for r in range(n_rows):
                    z, count = (values[j, r] - mean) * scale, counts[s, c, r]
                    z, count = (z, count) if z == z else (0.0, 0.0)
                    trusted = count * student.trust(z * z, tails, 1)
                    cases += count
                    trust += trusted
                    pull += trusted * z
                    spread += trusted * z * z
                if firsts[j + 1] > first:
                    for e in range(1 + firsts[j + 1] - first):
                        scratch[e] = 0.0
                    for r in range(n_rows):
                        scratch[codes[j, r]] += counts[s, c, r]
                for e in range(first, firsts[j + 1]):
                    low, high = (ends[0, e] - mean) * scale, (ends[1, e] - mean) * scale
                    count, (_, u, uz, uzz) = (
                        scratch[1 + e - first],
                        student.moments(low, high, tails, spline),
                    )
                    cases += count
                    trust += count * u
                    pull += count * uz
                    spread += count * uzz
                sums[s, c, 0, j], sums[s, c, 1, j] = cases, trust
                sums[s, c, 2, j] = mean * trust + sd * pull
                sums[s, c, 3, j] = mean * (mean * trust + 2 * sd * pull) + sd * sd * spread


@Kernel
def new_moments(
    points: np.ndarray,
    start: int,
    sums: np.ndarray,  # from `row_sums`
    centres: np.ndarray,  # (sets, combinations, scores)
    pull: float,  # cases that hold each mean to its centre
    shrink: float,  # and to 0
    pool: float,  # and each spread to the common one
    shared: bool,  # whether all combinations have one spread
    least: np.ndarray,  # the log of each score's narrowest spread
    updated: np.ndarray,  # out: like `points`
    log_priors: np.ndarray,  # out: for each set, before the step
) -> None:
    size = sums.shape[1]
    for s in range(len(points)):
        loss = 0.0
        for j in range(sums.shape[3]):
            at, precisions, all_squares, all_cases = start + 2 * j * size, 0.0, 0.0, 0.0
            for c in range(size):
                cases, trust, first = sums[s, c, 0, j], sums[s, c, 1, j], sums[s, c, 2, j]
                before, precision = points[s, at + c], math.exp(-2 * points[s, at + size + c])
                off, weight = before - centres[s, c, j], precision * trust + pull + shrink
                updated[s, at + c] = mean = (precision * first + pull * centres[s, c, j]) / weight
                squares = max(sums[s, c, 3, j] - mean * (2 * first - mean * trust), 0.0)
                updated[s, at + size + c] = squares
                precisions += precision
                all_squares += squares
                all_cases += cases
                loss += shrink * before * before + pull * off * off
            common = size / precisions
            loss -= pool * size * math.log(common)
            for c in range(size):
                loss += 2 * pool * points[s, at + size + c]
                squares = all_squares if shared else updated[s, at + size + c]
                cases = all_cases if shared else sums[s, c, 0, j]
                variance = (squares + (pool + 1e-12) * common) / (cases + pool + 1e-12)
                updated[s, at + size + c] = max(math.log(variance) / 2, least[j])
        log_priors[s] = -loss / 2
