"""Fit one model and report it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from bnkit.errors import DataError
from bnkit.screening.ra.accuracy import Accuracy, accuracy_dicts, accuracy_rows
from bnkit.screening.ra.cases import load_study
from bnkit.screening.ra.conditional_table import ConditionalTable, chi2_tail
from bnkit.screening.ra.contingency import Sample, Variable
from bnkit.screening.ra.decision_tree import MAX_TREE_ROWS, Tree, smallest_tree, tree_grid
from bnkit.screening.ra.directed import confusion, log_ratio
from bnkit.screening.ra.lattice import Node, likelihood_ratio
from bnkit.screening.ra.loglinear import LogLinear
from bnkit.screening.ra.neutral import Neutral, laid_out
from bnkit.screening.ra.newton import TIE
from bnkit.screening.ra.notation import parse_model, write_model
from bnkit.screening.ra.relations import delta_df, effects, variables_of
from bnkit.screening.ra.study import Study
from bnkit.tables.display import Grid, Result, Section

if TYPE_CHECKING:
    import pandas as pd

    from bnkit.network.network import Network
    from bnkit.tables.reading import Cases

PRINTED_ROWS = 40

# Attribute and heading of each statistic. Those of the outcome are None in a neutral model.
STATISTICS = {
    "delta_df": "Δdf",
    "delta_lr": "ΔLR",
    "delta_aic": "ΔAIC",
    "delta_bic": "ΔBIC",
    "alpha": "alpha",
    "percent_information": "%information",
    "percent_delta_h": "%ΔH",
    "percent_correct": "%correct",
}
UNSPLIT = "The counts are not whole numbers, so the cases cannot be shuffled or dealt into folds."


def fit(
    cases: Cases,
    model: str,
    *,
    target: str | None = None,
    variables: Sequence[str] | None = None,
    weights: str | None = None,
    missing: Sequence[str] = (),
    bins: int | None = None,
    test: Cases | None = None,
    positive: str | None = None,
    folds: int = 5,
    seed: int | None = 0,
) -> Fit:
    """Fit one model, such as `IV:ApZ:EdZ` or `IV:apoe,Z:age=old,sex=f,Z`.

    Args:
        cases: A DataFrame, or the path of a table or an OCCAM file.
        model: Its relations, between colons. Z stands for the outcome.
        target: The outcome. With none, here or in the OCCAM file, models are neutral.
        variables: The others to analyse; by default all but identifiers and constants.
        weights: The column that counts each row's cases.
        missing: Codes that mean "not measured", such as 999.
        bins: Cut every score into this many bins of equal frequency.
        test: A second table, used only to measure accuracy.
        positive: The outcome state that odds and sensitivity refer to; by default the last.
        folds: For cross-validated accuracy; 0 for none.
        seed: For the folds; None for fresh randomness.

    Returns:
        A `Fit`, with the model's statistics, accuracy, conditional table and tree.

    Example:
        >>> import pandas as pd
        >>> from bnkit.screening import ra
        >>> cases = pd.DataFrame({"A": [0, 0, 1, 1], "Z": [0, 1, 0, 1], "n": [40, 10, 20, 30]})
        >>> fit = ra.fit(cases, "IV:AZ", target="Z", weights="n")
        >>> fit.delta_df, round(fit.delta_lr, 2), fit.percent_correct
        (1, 17.26, 70.0)
    """
    study = load_study(
        cases, target, variables, weights, missing, bins, test, positive, folds, seed
    )
    sample = study.sample
    try:
        parsed = parse_model(model, sample)
    except DataError as error:  # the model may name a column that was left out
        left_out = (note for note in study.notes if note.startswith("Left out"))
        raise DataError(" ".join([str(error), *left_out])) from None
    return Fit(study, Node(parsed, delta_df(parsed, sample), likelihood_ratio(parsed, sample)))


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """One model's fit, against independence.

    `delta_df` counts its degrees of freedom above independence, empty cells included, and
    `delta_lr` is the likelihood-ratio statistic. `delta_aic` is ΔLR − 2 Δdf and `delta_bic` is
    ΔLR − Δdf ln N, so higher is better. `in_sample`, `cross_validated` and `test` are each an
    `Accuracy`. No figure but `test` allows for a search that chose the model.
    """

    study: Study
    node: Node

    @cached_property
    def model(self) -> str:
        return write_model(self.node.model, self.study.sample)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables that the model relates, but for the outcome."""
        used = variables_of(self.node.model)
        return tuple(
            self.study.sample.variables[v] for v in used if v < len(self.study.sample.codes)
        )

    @property
    def delta_df(self) -> int:
        return self.node.df

    @property
    def delta_lr(self) -> float:
        return self.node.lr

    @property
    def delta_aic(self) -> float:
        return self.node.delta_aic

    @property
    def delta_bic(self) -> float:
        return self.node.delta_bic(self.study.sample.n)

    @property
    def alpha(self) -> float:
        """The χ² p-value, which holds only for a model chosen before seeing the cases."""
        return float(chi2_tail(self.node.lr, self.node.df))

    @property
    def percent_information(self) -> float:
        """The share of the saturated model's ΔLR."""
        return 100 * self.node.lr / max(self.study.saturated_lr, self.node.lr, TIE)

    @property
    def percent_delta_h(self) -> float | None:
        """The share of the outcome's entropy that the model removes."""
        if not self.study.sample.directed:
            return None
        totals = self.study.sample.counts.sum(axis=0)
        return 100 * self.node.lr / (-2 * log_ratio(totals, totals, self.study.sample.n))

    @property
    def percent_correct(self) -> float | None:
        return self.in_sample.percent_correct if self.in_sample else None

    @cached_property
    def converged(self) -> bool:
        if self.study.sample.directed:
            return self._table.converged
        fits = Neutral(self.study.sample)
        fits.lr(self.node.model)
        return fits.converged

    @cached_property
    def in_sample(self) -> Accuracy | None:
        return self._accuracy(self.study.sample)

    @cached_property
    def test(self) -> Accuracy | None:
        """Accuracy on the test cases, if there are any."""
        return self._accuracy(self.study.test)

    @cached_property
    def test_as_occam(self) -> Accuracy | None:
        """Test accuracy by OCCAM's rule, which gives any new combination the commonest state."""
        return self._accuracy(self.study.test, extrapolate=False)

    @cached_property
    def cross_validated(self) -> Accuracy | None:
        """Accuracy with this model refitted in each fold. It allows for no search."""
        tables = [confusion(self.node.model, *split) for split in self.study.splits()]
        return Accuracy(np.sum(tables, axis=0), self.study.positive) if tables else None

    @cached_property
    def tree(self) -> Tree:
        """The smallest tree whose leaves each have one fitted distribution (greedy, if huge)."""
        return smallest_tree(self._table)

    def to_network(self) -> Network:
        """The predictors and the outcome as a network, ready for `diagnose`."""
        from bnkit.screening.ra.bayesian_network import as_network

        self._require_outcome()
        return as_network(self.node.model, self.study.sample, self.model)

    def statistics(self) -> dict[str, Any]:
        return {"model": self.model, **{name: getattr(self, name) for name in STATISTICS}}

    def accuracies(self, cross_validated: Accuracy | None) -> dict[str, Accuracy | None]:
        """Every measure of accuracy. The cross-validated one depends on how the model was found."""
        return {
            "in_sample": self.in_sample,
            "cross_validated": cross_validated,
            "test": self.test,
            "test_as_occam": self.test_as_occam,
        }

    def to_frame(self) -> pd.DataFrame:
        """The conditional table, or for a neutral model each cell's observed and fitted count."""
        import pandas as pd

        states = self.study.sample.variables[-1].states
        grid = self._table.grid(states) if self.study.sample.directed else self._cells()
        return pd.DataFrame(grid.rows, columns=grid.header)

    def to_dict(self) -> dict[str, Any]:
        found = {**self.statistics(), "converged": self.converged, **self.study.to_dict()}
        if not self.study.sample.directed:
            return found
        return {
            **found,
            **accuracy_dicts(self.accuracies(self.cross_validated)),
            "table": self._table.rows(),
            "tree": self.tree.to_dict() if len(self._table.n) <= MAX_TREE_ROWS else None,
        }

    def sections(self) -> Iterator[Section]:
        yield f"{self.model}\n{self.study.describe()}"
        shown = {STATISTICS[n]: x for n in STATISTICS if (x := getattr(self, n)) is not None}
        yield Grid(list(shown), [list(shown.values())])
        if self.study.sample.directed:
            yield from self._directed_sections()
        elif self.variables and prod(len(v.states) for v in self.variables) <= PRINTED_ROWS:
            yield self._cells()
        notes = [
            *self.study.legend(self.variables),
            "If a search of these cases chose the model, every figure here flatters it, except "
            "on test cases.",
            *self.study.notes,
            *([] if self.study.sample.whole else [UNSPLIT]),
            *([] if self.converged else ["The fit did not converge, so ΔLR may be too low."]),
        ]
        yield "\n".join(notes)

    def _directed_sections(self) -> Iterator[Section]:
        state, rows = self.study.positive_state, len(self._table.n)
        yield self.study.accuracy_grid([""], accuracy_rows(self.accuracies(self.cross_validated)))
        if rows <= PRINTED_ROWS:
            yield self._table.grid((state,))
        else:
            yield f"The conditional table has {rows:,} rows: see to_frame() or --json."
        if rows <= MAX_TREE_ROWS and 1 < len(self.tree.leaves) <= PRINTED_ROWS:
            yield tree_grid(self.tree, state)

    def _require_outcome(self) -> None:
        if not self.study.sample.directed:
            raise DataError(
                f"{self.model} is neutral, so it has no tree or network. Name a target."
            )

    @cached_property
    def _table(self) -> ConditionalTable:
        self._require_outcome()
        return ConditionalTable(self.node.model, self.study.sample, self.study.positive)

    def _accuracy(self, held: Sample | None, extrapolate: bool = True) -> Accuracy | None:
        if not (held and held.directed):
            return None
        table = confusion(self.node.model, self.study.sample, held, extrapolate)
        return Accuracy(table, self.study.positive)

    def _cells(self) -> Grid:
        used = variables_of(self.node.model)
        table = laid_out(self.study.sample, used)
        fitted = LogLinear(effects(self.node.model, table), table).probabilities() * table.n
        states = [np.take(table.variables[v].states, table.codes[v]).tolist() for v in used]
        counts = np.hstack([table.counts, fitted.round(6)]).T.tolist()
        rows = zip(*states, *counts, strict=True)
        return Grid([*(v.name for v in self.variables), "observed", "fitted"], list(rows), "Counts")
