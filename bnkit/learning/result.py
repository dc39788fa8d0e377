"""The result of a fit: the model, and how far to trust it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bnkit import stats
from bnkit.discretize.report import cuts_grid
from bnkit.learning import accuracy
from bnkit.learning.class_order import meanings
from bnkit.learning.identifiability import Identifiability
from bnkit.learning.optimum import Optimum
from bnkit.network.model import Summary
from bnkit.network.network import Network
from bnkit.tables.display import Grid, Result, Section


class Summarised(Result):
    """A result that offers its `summary`'s figures as its own."""

    summary: Summary

    @property
    def log_likelihood(self) -> float:
        return self.summary.log_likelihood

    @property
    def n_parameters(self) -> int:
        return self.summary.n_parameters

    @property
    def bic(self) -> float:
        return self.summary.bic

    @property
    def converged(self) -> bool:
        return self.summary.converged

    @property
    def rows(self) -> float:
        """How many cases had any finding."""
        return self.summary.rows


@dataclass(frozen=True, repr=False)
class Fit(Summarised):
    """`network` is the fitted model. `traces` holds each start's objective, best start first."""

    network: Network
    summary: Summary
    identifiability: Identifiability | None  # None if the model is too large to check
    starts_at_best: int
    traces: tuple[tuple[float, ...], ...]
    notes: tuple[str, ...]  # what became of the cases, and doubts about the model
    optimum: Optimum

    @property
    def max_log_likelihood(self) -> float:
        """The log-likelihood at its maximum, which the prior keeps the model a little short of."""
        return self.optimum.log_likelihood

    @property
    def bic(self) -> float:
        """At the maximum of the likelihood, as other tools give it.

        Sampling weights swell every gain in likelihood, so the log-likelihood and the number of
        cases are divided by their design effect, as `classes` does.
        """
        effect = self.optimum.design_effect
        return stats.bic(self.max_log_likelihood / effect, self.n_parameters, self.rows / effect)

    @property
    def aic(self) -> float:
        """At the maximum of the likelihood, which is divided by any design effect as for `bic`."""
        return stats.aic(self.max_log_likelihood / self.optimum.design_effect, self.n_parameters)

    def parameters(self, level: float = 0.9) -> pd.DataFrame:
        """The estimates, with sandwich standard errors and intervals that no seed changes.

        They are without the `shrink` and `pool` that temper the model's diagnoses.

        Args:
            level: The intervals' coverage.

        Returns:
            The columns `node, parameter, given, estimate, se, low, high`. A chance has its
            state's name as `parameter`. Under a latent node with two named classes,
            `prevalence`, `sensitivity` and `specificity` come first.

        Example:
            >>> import bnkit, pandas as pd
            >>> cases = pd.DataFrame({"cough": ["no"] * 70 + ["yes"] * 30})
            >>> fit = bnkit.fit(bnkit.Network([bnkit.Node("cough", ["no", "yes"])]), cases, prior=0)
            >>> fit.parameters(level=0.95).round(3)
                node parameter given  estimate     se    low   high
            0  cough        no             0.7  0.046  0.604  0.781
            1  cough       yes             0.3  0.046  0.219  0.396
        """
        return self.optimum.parameters(level)

    @property
    def identified(self) -> bool | None:
        return self.identifiability.identified if self.identifiability else None

    @property
    def meanings(self) -> dict[str, dict[str, str]]:
        """What each named class came to mean, by node and name."""
        return meanings(self.network)

    def sections(self, level: float = 0.9) -> Iterable[Section]:
        yield from self.network.heading()
        ending = "converged" if self.converged else "did not converge"
        identified = {True: "yes", False: "no", None: "too large to check"}[self.identified]
        effect = f"{self.optimum.design_effect:.2f}"
        weighted = f", for a design effect of {effect}" * (effect != "1.00")
        facts = [
            ("Cases", f"{self.rows:,.10g}"),
            ("Log-likelihood", f"{self.log_likelihood:,.2f}"),
            ("Without the prior", f"{self.max_log_likelihood:,.2f}"),
            ("Parameters", f"{self.n_parameters:,}"),
            ("BIC", f"{self.bic:,.2f}, without the prior{weighted}"),
            (
                "EM",
                f"{ending}; {self.starts_at_best} of {len(self.traces)} starts reached this fit",
            ),
            ("Identified", identified),
            ("Replicates", f"{self.network.n_replicates:,}"),
        ]
        yield Grid(("", ""), facts, "Fit")
        if self.network.scales:
            yield cuts_grid(self.network.scales)
        for name, classes in self.meanings.items():
            yield Grid(("", ""), list(classes.items()), f"Classes of {name}")
        if any(map(_is_headline, self.optimum.names)):
            frame = self.parameters(level)
            yield parameters_grid(frame[frame["parameter"].map(_is_headline)], level)
        yield from self.notes

    def to_frame(self) -> pd.DataFrame:
        """Every table entry, with its 90% interval if there are replicates."""
        return self.network.entries()

    def to_dict(self, level: float = 0.9) -> dict[str, Any]:
        keys = "log_likelihood max_log_likelihood n_parameters aic bic converged rows identified"
        keys += " starts_at_best notes meanings"
        return {key: getattr(self, key) for key in keys.split()} | {
            "restarts": len(self.traces),
            "replicates": self.network.n_replicates,
            "level": level,
            "parameters": self.parameters(level).to_dict("records"),
        }


def parameters_grid(frame: pd.DataFrame, level: float) -> Grid:
    return Grid.of(frame, f"Estimates, standard errors and {100 * level:g}% intervals")


def _is_headline(name: str) -> bool:
    """Whether a parameter is printed with a fit."""
    return name in accuracy.NAMES or name.startswith("odds ratio for ")
