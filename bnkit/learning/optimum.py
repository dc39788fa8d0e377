"""What takes both a fit and its cases: the maximum of the likelihood, and standard errors."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnkit.errors import DataError
from bnkit.families.base import Parameter
from bnkit.families.scores import Scores
from bnkit.files import PathLike
from bnkit.learning.accuracy import accuracy_of_tests
from bnkit.learning.driver import MAXIMISED, solve
from bnkit.learning.identifiability import identifiability
from bnkit.learning.newton import Newton
from bnkit.learning.objective import Objective
from bnkit.learning.patients import read_cases
from bnkit.learning.preparation import Prepared, prepared_on
from bnkit.learning.replicates import centre_of, refits
from bnkit.learning.sparse import backed_off
from bnkit.learning.standard_errors import is_affordable, standard_errors
from bnkit.learning.tempering import Estimate, untempered
from bnkit.learning.withholding import uninformed
from bnkit.network.loading import as_network
from bnkit.network.network import Network
from bnkit.stats import normal_interval, wilson_interval
from bnkit.tables.reading import Cases
from bnkit.tables.weights import Weights

_SAME_CASES = 1e-6  # relative difference in the log-likelihood
_REFITS = 50  # whose spread gives a standard error to within a tenth


def parameters(
    model: Network | PathLike,
    cases: Cases,
    *,
    level: float = 0.9,
    weights: Weights = None,
    sampling_weights: Weights = None,
    patient: str | None = None,
) -> pd.DataFrame:
    """A fitted model's estimates, with sandwich standard errors and intervals.

    They are without the `shrink` and `pool` that temper the model's diagnoses.

    Args:
        model: A fitted network, or its file.
        cases: The cases that it was fitted to.
        level: The intervals' coverage.
        weights: As given to `fit`.
        sampling_weights: As given to `fit`.
        patient: As given to `fit`.

    Returns:
        The table of `Fit.parameters`.

    Example:
        >>> import bnkit, pandas as pd
        >>> cases = pd.DataFrame({"cough": ["no"] * 70 + ["yes"] * 30})
        >>> model = bnkit.fit(bnkit.Network([bnkit.Node("cough", ["no", "yes"])]), cases).network
        >>> bnkit.parameters(model, cases).round(3).iloc[1].tolist()[:3]
        ['cough', 'yes', '']
    """
    model = as_network(model)
    if not (summary := model.fitted and model.fitted.summary):
        raise DataError("This network was not fitted, so it has no estimates. Fit it first.")
    records = read_cases(model, cases, weights, sampling_weights, patient)
    prepared, point = prepared_on(model, records, summary.prior), model.points[0]
    objective = prepared.objective
    if not was_fitted_to(model, objective, prepared.tally.log_factor):
        raise DataError(
            "Standard errors need the cases that the model was fitted to, with the same weights, "
            "and these differ. Give those, or fit the model to these."
        )
    counts = objective.batch.expect(point[None], objective.weights).counts
    objective = objective.under(backed_off(model, objective.prior, counts[0]))
    prepared = replace(prepared, objective=objective)
    return Optimum(model, prepared, prepared.miniature(0)).parameters(level)


def was_fitted_to(model: Network, objective: Objective, log_factor: float) -> bool:
    """Whether some cases have the log-likelihood that a model remembers."""
    summary = model.fitted.summary if model.fitted else None
    found = objective.log_likelihood(model.points[0]) + log_factor
    return summary is not None and math.isclose(
        found, summary.log_likelihood, rel_tol=_SAME_CASES, abs_tol=_SAME_CASES
    )


def _counts(objective: Objective, point: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sum of some weights of the rows, in each cell of the tables."""
    return objective.batch.expect(point[None], weights).counts[0, objective.positive]


def _design_effect(share: Parameter, counts: np.ndarray, squares: np.ndarray) -> float:
    """How much weight behind a share tells as much as one case, from each cell's weights.

    The rarer side decides, so oversampling a state narrows its interval. Each side is given half
    a case of the usual weight, since a few light rows do not rule out a heavy one.
    """
    total, square = counts[share.among].sum(), squares[share.among].sum()
    if not (total > 0 and square > 0):
        return 1
    usual = square / total
    if share.cell is None:
        return float(usual)
    sides = np.array([counts[share.cell], total - counts[share.cell]])
    spreads = np.array([squares[share.cell], square - squares[share.cell]])
    return float((spreads + usual**2 / 2) / (sides + usual / 2) @ sides[::-1] / total)


@dataclass(frozen=True, eq=False)
class Optimum:
    """Each result is worked out when first asked for. A pickle has the results, and no cases."""

    model: Network
    prepared: Prepared
    miniature: Objective
    rivals: tuple[np.ndarray, ...] = ()  # other optima, which may lead without the prior
    newton: Newton | None = None

    def __getstate__(self) -> dict[str, Any]:
        kept = "log_likelihood", "design_effect", "names", "_estimates"
        return {name: getattr(self, name) for name in kept}

    @cached_property
    def design_effect(self) -> float:
        """How many cases tell as much as one would with equal weights (Kish, 1965)."""
        return max(self.prepared.tally.squares / self.prepared.tally.weight, 1)

    @cached_property
    def names(self) -> set[str]:
        """Of the parameters."""
        return {each.name for _, each in self._named(self.model.points[:1])}

    @cached_property
    def log_likelihood(self) -> float:
        """At its maximum, where no prior pulls."""
        objective = self.prepared.objective.unsmoothed()
        if self.newton:
            best = self.newton.climb(objective, self.model.points[0])
        else:
            best = solve(objective, np.vstack([self.model.points[0], *self.rivals]), MAXIMISED).best
        found = objective.log_likelihood(objective.settled(best.point))
        return found + self.prepared.tally.log_factor

    def parameters(self, level: float) -> pd.DataFrame:
        frame = self._estimates.copy()
        scales, cases = frame.pop("scale").to_numpy(), frame.pop("cases").to_numpy()
        estimates, errors = frame["estimate"].to_numpy(), frame["se"].to_numpy()
        with np.errstate(all="ignore"):
            worth = np.minimum((estimates * (1 - estimates) + 1e-12) / errors**2, cases)
            frame["low"], frame["high"] = np.select(
                [scales == "share", scales == "ratio", scales == "correlation"],
                [
                    wilson_interval(estimates, worth, level),
                    np.exp(normal_interval(np.log(estimates), errors / estimates, level)),
                    np.tanh(
                        normal_interval(np.arctanh(estimates), errors / (1 - estimates**2), level)
                    ),
                ],
                normal_interval(estimates, errors, level),
            )
        return frame

    @cached_property
    def _fitted(self) -> Estimate:
        return Estimate(self.model.points[0], self.prepared.objective, self.miniature)

    @cached_property
    def _reported(self) -> Estimate:
        return untempered(self.model, self._fitted)

    @cached_property
    def _estimates(self) -> pd.DataFrame:
        """With each one's scale, and the most cases that a share can be worth, even at 0 or 1."""
        model, (point, objective, sample), rows = self.model, self._reported, []
        counts, loose = _counts(objective, point, objective.weights), self._loose()
        drawn = None
        if sample.variances is not None:
            drawn = _counts(sample, point, sample.weights), _counts(sample, point, sample.variances)
        unseen = uninformed(model, objective, point)
        named = list(self._named(point[None]))
        errors = np.broadcast_to(self._errors(), len(named))
        for (v, each), error in zip(named, errors, strict=True):
            node, estimate = model.nodes[v], float(each.values[0])
            estimate = round(estimate, 14) if each.scale == "share" else estimate  # 0, not 1e-46
            cases = counts[each.among].sum() / (_design_effect(each, *drawn) if drawn else 1)
            cases += objective.prior.counts[each.among].sum() if node.table is None else np.inf
            family = model.family_of[v]
            shared = each.name == "sd" and isinstance(family, Scores) and family.is_pooled
            given = "" if shared else each.given
            guessed = any(given in unseen.get(u, ()) for u in each.between or [v])
            if guessed or node.name in loose:
                error = np.nan
            name = "pooled " * shared + each.name
            rows.append((node.name, name, each.given, estimate, each.scale, cases, error))
        names = ["node", "parameter", "given", "estimate", "scale", "cases", "se"]
        return pd.DataFrame(rows, columns=names)

    def _spread(self) -> np.ndarray | float:
        points = self.model.points
        return self._values(points[1:]).std(axis=0, ddof=1) if len(points) > 2 else np.nan

    def _named(self, points: np.ndarray) -> Iterator[tuple[int, Parameter]]:
        model = self.model
        yield from accuracy_of_tests(model, model.points[0], points)
        for v, node in enumerate(model.nodes):
            if not node.fixed:
                yield from ((v, each) for each in model.family_of[v].parameters(v, points))

    def _values(self, points: np.ndarray) -> np.ndarray:
        return np.reshape([each.values for _, each in self._named(points)], (-1, len(points))).T

    def _errors(self) -> np.ndarray | float:
        """A large table's come from its miniature, and a large model's from its replicates."""
        point, objective, sample = self._reported
        affordable = is_affordable(sample, point)
        if not affordable and (self._reported is self._fitted or not self.model.n_replicates):
            return self._spread()
        centre = point if sample is objective else centre_of(sample, point)
        if affordable:
            return standard_errors(sample, centre, self._values)
        found = refits(sample, centre, _REFITS, np.random.default_rng(0), None)
        return self._values(found).std(axis=0, ddof=1)

    def _loose(self) -> list[str]:
        """The nodes whose parameters neither the cases nor a written table determine."""
        found = identifiability(self.model, self.prepared.recorded)
        faults = map(self.model.number, found.at_fault if found and not found.by_priors else ())
        below = (own for v in faults for own in (v, *self.model.indicators(v)))
        return [self.model.nodes[v].name for v in below]
