"""The settings of a correlated domain under the target, chosen by leave-one-out prediction.

Leaving a case out changes each covariance by one outer product, so one fit scores every case.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from bnkit.learning.draft.held_out import log_loss, plausibility

WEIGHTS = np.array([0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1, 1.3, 1.7, 2.3, 3.2, 4.5, 6.5])
WEIGHT_COSTS = np.log(WEIGHTS) ** 2  # in log loss: a prior that a few rare cases cannot overrule
_RAW_COST = 1.0  # likewise, since a power describes the scores better
_SHRINKS = np.array([0.001, 0.004, 0.015, 0.065, 0.25, 1, 6])  # in cases, for each real one
_POOLS = (0.03, 0.3, 3.0, 30.0)  # in cases, for each one of a typical class
_ALL = 8.0  # a pool from which the classes simply share one covariance
_TAILS = (math.inf, 10.0)
_PLAIN_CASES, _HEAVY = 1000, 3.4  # such cases tell a normal's kurtosis of 3 from that t's 4
_SLACK = 2.0  # of log loss, over which a setting's plausibility falls by e
_MOST_SHIFTS, _MOST_COMBINATIONS = 3, 32
_WORTH_A_PARENT = 1.0  # in log loss


class Setting(NamedTuple):
    axis: str = "power"
    shifts: tuple[str, ...] = ()  # the categories that are parents too
    tails: float = math.inf
    shrink: float = 0.065
    pool: float = _POOLS[-1]


INDEPENDENT = Setting(shrink=1e3, pool=0.05)  # near to what plain normal scores do


class Discriminant:
    """Scores on each kind of axis, in domains, with a spread of 1 and with blanks at 0."""

    def __init__(
        self,
        domains: Mapping[str, Sequence[np.ndarray]],
        categories: Mapping[str, np.ndarray],
        truth: np.ndarray,
        size: int,
    ) -> None:
        self.domains, self.truth, self.size = domains, truth, size
        # A blank counts as the commonest state, which is close enough to choose settings by.
        self.indicators = {
            name: np.eye(states.max() + 1)[
                np.where(states < 0, np.bincount(states[states >= 0]).argmax(), states)
            ]
            for name, states in categories.items()
            if states.max() > 0
        }

    def logs(self, setting: Setting) -> np.ndarray:
        """Each case's log-likelihood for each of the target's states, fitted without it."""
        return self._logs(setting, [setting.pool], np.array([setting.shrink]), [setting.tails])[
            0, 0, 0
        ]

    def best(self, others: np.ndarray) -> Setting:
        """The setting that adds most to the log odds that the other findings give."""
        shifts, found = self._shifts(others), {}
        for axis, own in product(self.domains, {(): 0, shifts: 0}):
            pools = _POOLS[-1:] if own else _POOLS
            kinds = _TAILS[: 1 if self._is_plainly_normal(axis) else None]
            logs = self._logs(Setting(axis, own), pools, _SHRINKS, kinds)
            for tails, each in zip(kinds, logs, strict=True):
                losses = [log_loss(others + weight * each, self.truth) for weight in WEIGHTS[::2]]
                found[Setting(axis, own, tails)] = (
                    np.array(losses) + WEIGHT_COSTS[::2, None, None] + _RAW_COST * (axis == "raw")
                )
        least = min(losses.min() for losses in found.values())
        kind = max(found, key=lambda key: np.exp((least - found[key]) / _SLACK).mean())
        shares = plausibility(found[kind], _SLACK).sum(axis=0)
        pool = math.exp(shares.sum(axis=1) @ np.log(_POOLS[-len(shares) :]))
        return kind._replace(shrink=math.exp(shares.sum(axis=0) @ np.log(_SHRINKS)), pool=pool)

    def options(self, setting: Setting, weight: float) -> dict[str, Any]:
        """A setting as it is written under `correlated:`."""
        n = len(self.truth)
        options = {
            "axis": setting.axis == "raw" and "raw",
            "pool": not setting.shifts
            and ("all" if setting.pool > _ALL else two_digits(setting.pool * n / self.size)),
            "shrink": two_digits(setting.shrink * n),
            "tails": "normal" if setting.tails == math.inf else round(setting.tails),
            "weight": weight != 1 and two_digits(weight),
        }
        return {key: value for key, value in options.items() if value}

    def _is_plainly_normal(self, axis: str) -> bool:
        """Whether many cases show no heavy tails, of which log loss is a poor judge."""
        scores = np.hstack(self.domains[axis])
        if len(scores) < _PLAIN_CASES:
            return False
        squares = np.square(_residuals(scores, np.eye(self.size)[self.truth])) * (scores != 0)
        kurtoses = (
            np.square(squares).sum(axis=0)
            * (scores != 0).sum(axis=0)
            / (np.square(squares.sum(axis=0)) + 1e-300)
        )
        return bool(kurtoses.mean() < _HEAVY)

    def _shifts(self, others: np.ndarray) -> tuple[str, ...]:
        """Of the categories that move the scores most, those that help to predict."""

        def loss(shifts: tuple[str, ...]) -> float:
            logs = WEIGHTS[:, None, None] * self.logs(Setting(shifts=shifts))
            return float(log_loss(others + logs, self.truth).min())

        def effect(name: str) -> float:
            """Pillai's statistic, less twice what chance gives."""
            own = np.linalg.svd(_residuals(self.indicators[name], classes), full_matrices=False)
            axes = own.U[:, own.S > 1e-6]
            return (
                len(axes) * np.square(whitened.T @ axes).sum()
                - 2 * whitened.shape[1] * axes.shape[1]
            )

        if not self.indicators:
            return ()
        classes = np.eye(self.size)[self.truth]
        scores = np.linalg.svd(_residuals(self.domains["power"][0], classes), full_matrices=False)
        whitened = scores.U * scores.S / np.sqrt(scores.S**2 + Setting().shrink * len(classes))
        effects = {name: effect(name) for name in self.indicators}
        chosen, least = tuple[str, ...](), loss(())
        for name in sorted(effects, key=lambda name: -effects[name])[:_MOST_SHIFTS]:
            count = self.size * math.prod(self.indicators[n].shape[1] for n in (*chosen, name))
            worth_trying = effects[name] > 0 and count <= _MOST_COMBINATIONS
            if worth_trying and (own := loss((*chosen, name))) < least - _WORTH_A_PARENT:
                chosen, least = (*chosen, name), own
        return chosen

    def _logs(
        self, kind: Setting, pools: Sequence[float], shrinks: np.ndarray, tails: Sequence[float]
    ) -> np.ndarray:
        """Shaped (tails, pools, shrinks, the target's states, cases)."""
        n, size = len(self.truth), self.size
        own = self.truth == np.arange(size)[:, None]
        design = np.hstack([own.T, *(self.indicators[name][:, 1:] for name in kind.shifts)]) * 1.0
        inverse = np.linalg.inv(design.T @ design + 0.1 * np.eye(design.shape[1]))
        rows = design.copy()[None].repeat(size, axis=0)  # as they would be in each state
        rows[:, :, :size] = np.eye(size)[:, None]
        left = 1 - (design @ inverse * design).sum(axis=1)
        leverages = (rows @ inverse * design).sum(axis=2) / left
        found = np.zeros((len(tails), len(pools), len(shrinks), size, n))
        for scores in self.domains[kind.axis]:
            means, width = inverse @ design.T @ scores, scores.shape[1]
            residuals = scores - design @ means
            apart = scores - rows @ means + leverages[..., None] * residuals
            squares = (residuals.T * own[:, None]) @ residuals
            for (p, pool), (s, shrink) in product(enumerate(pools), enumerate(n * shrinks)):
                # As in the family's M-step. `part` is one case's share of each covariance.
                covariances = (squares.sum(axis=0)[None] + shrink * np.eye(width)) / (n + shrink)
                part = np.full((1, 1), 1 / (n + shrink))
                if pool <= _ALL:
                    cases = own.sum(axis=1, keepdims=True) + (shrink + pool * n) / size
                    covariances = squares + (shrink * np.eye(width) + pool * n * covariances) / size
                    covariances, part = (
                        covariances / cases[..., None],
                        (own + pool * n / size * part) / cases,
                    )
                precisions = np.linalg.inv(covariances)
                pulls, part = residuals @ precisions, part / left
                kept = np.maximum(1 - part * _dots(pulls, residuals), 1e-3)
                distances = (
                    _dots(apart @ precisions, apart) + part * _dots(apart, pulls) ** 2 / kept
                )
                volumes = np.linalg.slogdet(covariances)[1][:, None] + np.log(kept)
                # Shrinkage shortens the distances, and a fitted t widens its scale to match.
                slack = max(width - float(distances[own].clip(max=2 * width).mean()), 0) - 2
                for t, nu in enumerate(tails):
                    far = distances
                    if nu < math.inf:
                        far = (nu + width) * np.log1p(distances / (nu + slack))
                    found[t, p, s] -= (volumes + far) / 2
        return found


def two_digits(number: float) -> float:
    rounded = float(f"{number:.2g}")
    return int(rounded) if rounded.is_integer() else rounded


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...j,...j->...", a, b)


def _residuals(columns: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return columns - classes @ (classes.T @ columns / classes.sum(axis=0).clip(1)[:, None])
