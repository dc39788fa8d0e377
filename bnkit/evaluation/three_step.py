"""Relate latent classes to other columns, without letting those columns change the classes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bnkit.discretize.codes import likely_codes
from bnkit.discretize.privacy import LEAST_PATIENTS
from bnkit.errors import DataError, LimitError, listing, suggest
from bnkit.evaluation.assignment import Assignment
from bnkit.evaluation.bias_adjustment import Estimates, class_log_odds, class_means
from bnkit.evaluation.classification import BLURRED
from bnkit.evaluation.sheets import write_tables
from bnkit.families.node import repeated
from bnkit.families.regression import MAX_COEFFICIENTS
from bnkit.files import PathLike
from bnkit.inference.flags import doubts_of
from bnkit.learning.labels import rated, read_labels
from bnkit.learning.patients import read_cases
from bnkit.network.evidence.records import columns_of
from bnkit.network.loading import as_network
from bnkit.network.network import Network
from bnkit.stats import normal_interval, require_level, wilson_interval
from bnkit.tables.cells import cell_name, cell_names
from bnkit.tables.display import Grid, Result, Section
from bnkit.tables.reading import Cases, read_table
from bnkit.tables.table import Table
from bnkit.tables.weights import Weights

MAX_CATEGORIES = 30
_COLUMNS = ["variable", "class", "estimate", "se", "low", "high", "measure", "p_value"]


def relate(
    model: Network | PathLike,
    cases: Cases,
    node: str | None = None,
    outcomes: Sequence[str] | str = (),
    predictors: Sequence[str] | str = (),
    *,
    against: str | None = None,
    missing: Sequence[str | float] | str | float = (),
    level: float = 0.9,
    weights: Weights = None,
    sampling_weights: Weights = None,
    patient: str | None = None,
) -> Relations:
    """The bias-adjusted three-step method: BCH for outcomes, maximum likelihood for predictors.

    Args:
        model: A fitted network, or its file. It is left as it is.
        cases: A table with the model's findings and the other columns.
        node: The latent node. It may be left out if there is only one.
        outcomes: Columns to compare across the classes, each by itself.
        predictors: Columns that together predict the class. Numbers have a slope; text has an
            effect for each value against the first.
        against: The class that odds are taken against; by default the first.
        missing: Codes for "not measured" in those columns.
        level: The intervals' coverage.
        weights: Frequencies, as a column's name or one number for each row.
        sampling_weights: A survey's weights, given likewise.
        patient: The column that says who is who, if the table does not show it.

    Returns:
        Each outcome's mean or shares in each class, and each predictor's odds ratios.

    Example:
        >>> import bnkit, numpy as np, pandas as pd
        >>> rng = np.random.default_rng(0)
        >>> ill = rng.random(2000) < 0.4
        >>> cases = pd.DataFrame({item: rng.random(2000) < 0.2 + 0.6 * ill for item in "abcd"})
        >>> model = bnkit.classes(cases, most=2, bootstrap=0).network(2)
        >>> cases["days"] = rng.normal(10 + 5 * ill)
        >>> bnkit.relate(model, cases, outcomes=["days"]).to_frame()["estimate"].round().tolist()
        [10.0, 15.0]
    """
    require_level(level)
    model = as_network(model)
    name, table = _latent(model, node), read_table(cases, expect=columns_of(model))
    states, codes = model.states(name), [*model.missing, *cell_names(missing)]
    if against is not None and against not in states:
        raise DataError(f"{name} has no class '{against}'. {suggest(against, states)}")
    after, before = (_columns(model, table, names, codes) for names in (outcomes, predictors))
    if not after and not before:
        raise DataError("There is nothing to relate the classes to. Name outcomes or predictors.")
    records = read_cases(model, table, weights, sampling_weights, patient)
    assignment = Assignment.of(model, records, model.number(name))
    found = [_outcome(assignment, states, column, level) for column in after]
    if before:
        found.append(_predictors(assignment, states, before, against or states[0], level))
    rows, tests, pairs, notes = ([*chain(*parts)] for parts in zip(*found, strict=True))
    return Relations(
        name,
        level,
        pd.DataFrame(rows, columns=_COLUMNS),
        pd.DataFrame(tests, columns=["variable", "role", "cases", "wald", "df", "p_value"]),
        pd.DataFrame(pairs, columns=[*_COLUMNS[:2], "against", *_COLUMNS[2:6], "p_value"]),
        (*notes, *_cautions(assignment), *doubts_of(model)),
    )


@dataclass(frozen=True, repr=False)
class Relations(Result):
    """`tests` asks whether each column bears on the classes; `differences` compares outcomes."""

    node: str
    level: float
    estimates: pd.DataFrame
    tests: pd.DataFrame
    differences: pd.DataFrame
    notes: tuple[str, ...]

    def sections(self) -> Iterable[Section]:
        frame, ending = self.estimates, f"with {100 * self.level:g}% intervals"
        ratios = frame["p_value"].notna()
        if not ratios.all():
            title = f"Outcomes by {self.node} (BCH), {ending}"
            yield Grid.of(frame[~ratios].drop(columns="p_value"), title)
            yield Grid.of(self.differences, "Differences, each tested by itself")
        if ratios.any():
            yield Grid.of(frame[ratios], f"Predictors of {self.node}, all in one model, {ending}")
        yield Grid.of(self.tests, "Wald tests of no relation")
        yield from self.notes

    def to_frame(self) -> pd.DataFrame:
        """`measure` says whether an estimate is a mean, a share or an odds ratio."""
        return self.estimates.copy()

    def to_dict(self) -> dict[str, Any]:
        tables = {name: frame.to_dict("records") for name, frame in self.tables().items()}
        return {"node": self.node, "level": self.level, **tables, "notes": list(self.notes)}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"estimates": self.estimates, "tests": self.tests, "differences": self.differences}

    def save_tables(self, path: PathLike, *, force: bool = False) -> None:
        """Write `tables` as the sheets of an .xlsx file, or as CSV files named after `path`."""
        write_tables(self.tables(), path, force=force, kind="table of relations")


class _Column(NamedTuple):
    name: str
    labels: list[str]  # none for numbers
    values: np.ndarray  # (rows, 1 or labels), NaN in a gap
    codes: Sequence[float] = ()  # that were taken for gaps, though nobody declared them

    def terms(self, first: int) -> list[tuple[str, str, np.ndarray]]:
        """A name, label and values for each state from the `first`. One term has the plain name."""
        if not self.labels:
            return [(self.name, "", self.values[:, 0])]
        if len(self.labels) == 2:
            return [(self.name, self.labels[1], self.values[:, 1])]
        pairs = list(zip(self.labels, self.values.T, strict=True))[first:]
        return [(f"{self.name}={label}", label, values) for label, values in pairs]


class _Found(NamedTuple):
    rows: list[tuple[object, ...]]
    tests: list[tuple[object, ...]]
    pairs: list[tuple[object, ...]]
    notes: list[str]


def _latent(model: Network, node: str | None) -> str:
    latent = [each.name for each in model.nodes if each.has_classes and len(each.states) > 1]
    if not latent:
        raise DataError("The model has no latent node with two classes or more, to relate.")
    if node is None and len(latent) == 1:
        return latent[0]
    if node not in latent:
        raise DataError(f"Name a latent node to relate. {suggest(node or '', latent)}")
    return node


def _columns(
    model: Network, table: Table, names: Sequence[str] | str, missing: list[str]
) -> list[_Column]:
    found, modelled = [table.require(n) for n in cell_names(names)], columns_of(model)
    if twice := repeated(found):
        raise DataError(f"The column {twice} is named twice. Keep one.")
    for name in (name for name in found if name in map(table.find, modelled)):
        raise DataError(
            f"{name} helped to define the classes, so relating it to them would be circular. "
            "Fit the classes without it, or read its effect in the model's parameters."
        )
    return [_column(table, name, missing) for name in found]


def _column(table: Table, name: str, missing: list[str]) -> _Column:
    _, numbers, words = table.values(name, missing)
    if not table.is_category(name) and np.isfinite(numbers).sum() > len(words) / 2:
        scores = table.numbers(name, missing)
        found = [code for code in likely_codes(scores) if code]  # a cost or a stay may well be 0
        return _Column(name, [], np.where(np.isin(scores, found), np.nan, scores)[:, None], found)
    codes, labels = read_labels(table, name, missing)
    if len(labels) > MAX_CATEGORIES:
        raise DataError(
            f"{name} has {len(labels):,} values. Pool them into {MAX_CATEGORIES} or fewer."
        )
    ordered = rated(table, name, labels)
    places = np.eye(len(labels))[[ordered.index(label) for label in labels]]
    values = np.vstack([places, np.full(len(labels), np.nan)])[codes]
    return _Column(name, ordered, values if labels else np.full((len(table), 1), np.nan))


def _usable(assignment: Assignment, columns: list[_Column]) -> tuple[np.ndarray, list[str]]:
    """The rows that have all of some columns, and a note on the others."""
    weights = assignment.classification.weights
    gaps = {c.name: np.isnan(c.values[:, 0]) & (weights > 0) for c in columns}
    used = (weights > 0) & ~np.any(list(gaps.values()), axis=0)
    for name, labels, values, _ in columns:
        if not used.any() or not np.ptp(values[used], axis=0).any():
            raise DataError(f"{name} does not vary among the cases that can be used. Leave it out.")
        if labels and (rare := weights[used] @ values[used] < LEAST_PATIENTS).any():
            raise DataError(
                f"{name} has values that fewer than five usable cases share ({rare.sum()} of "
                f"{len(labels)}). Pool them with others, or give them as missing."
            )
    gapped = [name for name, rows in gaps.items() if rows.any()]
    lost = (weights > 0).sum() - used.sum()
    analysis = "the predictors' model" if len(columns) > 1 else "its estimates"
    note = f"{listing(gapped, 'or')} is blank in {lost:,} of the rows, which are left out of"
    coded = [
        f"In {name}, {listing([*map(cell_name, codes)])} {'is' if len(codes) == 1 else 'are'} "
        "taken to mean not measured."
        for name, *_, codes in columns
        if codes
    ]
    return used, coded + [f"{note} {analysis}."] * bool(lost)


def _outcome(
    assignment: Assignment, states: Sequence[str], column: _Column, level: float
) -> _Found:
    used, notes = _usable(assignment, [column])
    weights, assigned = assignment.classification.weights[used], assignment.assigned[used]
    parts_in = np.linalg.inv(assignment.errors)[assigned]  # BCH's weight in each class
    if (weights @ parts_in <= 0).any():
        raise DataError(f"Too few cases of some class have {column.name}. Use fewer classes.")
    found, size, parts = _Found([], [], [], notes), len(states), []
    cases = np.square(weights @ parts_in) / (assignment.variances[used] @ np.square(parts_in))
    for name, label, values in column.terms(0):
        parts.append(means := class_means(values[used], assigned, weights, assignment.errors))
        covariance = assignment.covariance(means, used)
        errors = np.sqrt(np.diag(covariance))
        figures = np.array([means.values, *normal_interval(means.values, errors, level)])
        if label or np.isin(values[used], (0, 1)).all():  # BCH's weights can be negative
            figures = _share_interval(means.values.clip(0, 1), errors, cases, level)
            covariance = covariance + np.diag(_lost_at_ends(figures[0], cases))
        measure = f"share of {label}" if label else "mean"
        for state, error, (mean, low, high) in zip(states, errors, figures.T, strict=True):
            found.rows.append((name, state, mean, error, low, high, measure, np.nan))
        for a, b in combinations(range(size), 2):
            contrast = np.eye(size)[b] - np.eye(size)[a]
            gap, error = contrast @ figures[0], np.sqrt(contrast @ covariance @ contrast)
            ends, p = normal_interval(gap, error, level), chdtrc(1, (gap / error) ** 2)
            found.pairs.append((name, states[b], states[a], gap, error, *ends, p))
    parts = parts[1:] or parts  # shares sum to one, so the first adds nothing
    joined = Estimates(*map(np.hstack, zip(*parts, strict=True)))
    contrasts = np.kron(np.eye(len(parts)), np.diff(np.eye(size), axis=0))
    covariance = contrasts @ assignment.covariance(joined, used) @ contrasts.T
    test = _wald(contrasts @ joined.values, covariance)
    found.tests.append((column.name, "outcome", round(weights.sum()), *test))
    return found


def _share_interval(
    shares: np.ndarray, errors: np.ndarray, cases: np.ndarray, level: float
) -> np.ndarray:
    """Shares and Wilson's ends, widened by what their errors hold beyond a binomial's."""
    beyond = np.sqrt(np.maximum(errors**2 - shares * (1 - shares) / cases, 0))
    reach = np.hypot(
        wilson_interval(shares, cases, level) - shares, normal_interval(0 * shares, beyond, level)
    )
    return np.clip([shares, shares - reach[0], shares + reach[1]], 0, 1)


def _lost_at_ends(shares: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """The variance that one more case of each kind would add (Agresti and Caffo, 2000)."""
    eased = (shares * cases + 1) / (cases + 2)
    return (eased * (1 - eased) - shares * (1 - shares)) / cases


def _predictors(
    assignment: Assignment, states: Sequence[str], columns: list[_Column], base: str, level: float
) -> _Found:
    used, notes = _usable(assignment, columns)
    weights, size = assignment.classification.weights[used], len(states)
    terms = [(column, *term) for column in columns for term in column.terms(1)]
    if (count := len(terms) * (size - 1)) > MAX_COEFFICIENTS:
        raise LimitError(
            f"These predictors have {count:,} odds ratios, past the limit of "
            f"{MAX_COEFFICIENTS:,}. Name fewer, or pool their values."
        )
    raw = np.transpose([values[used] for *_, values in terms])
    design = np.pad((raw - raw.mean(axis=0)) / raw.std(axis=0), [(0, 0), (1, 0)], constant_values=1)
    for place in np.flatnonzero(np.abs(np.diag(np.linalg.qr(design, "r"))) < 1e-6)[:1]:
        raise DataError(f"{terms[place - 1][1]} follows from the other predictors. Leave one out.")
    fitted = class_log_odds(design, assignment.assigned[used], weights, assignment.errors)
    if fitted is None:
        raise DataError(
            f"Some value of {listing([c.name for c in columns], 'or')} rules a class out, so an "
            "odds ratio is infinite. Pool rare values, use fewer classes, or make it an outcome."
        )
    others = [k for k in range(size) if states[k] != base]
    rebased = (np.eye(size)[others] - np.eye(size)[states.index(base)])[:, 1:]
    change = np.kron(np.eye(design.shape[1])[1:] / raw.std(axis=0)[:, None], rebased)
    slopes, covariance = (
        change @ fitted.values,
        change @ assignment.covariance(fitted, used) @ change.T,
    )
    errors, found = np.sqrt(np.diag(covariance)), _Found([], [], [], notes)
    owners = [(term, k) for term in terms for k in others]
    for ((column, name, label, _), k), slope, error in zip(owners, slopes, errors, strict=True):
        step = f"{label} against {column.labels[0]}" if label else "per unit"
        ratio, *ends = np.exp(np.clip([slope, *normal_interval(slope, error, level)], -300, 300))
        measure, p = f"odds ratio against {base}, {step}", chdtrc(1, (slope / error) ** 2)
        found.rows.append((name, states[k], ratio, ratio * error, *ends, measure, p))
    for column in columns:
        own = [term[0] is column for term, _ in owners]
        test = _wald(slopes[own], covariance[np.ix_(own, own)])
        found.tests.append((column.name, "predictor", round(weights.sum()), *test))
    return found


def _wald(values: np.ndarray, covariance: np.ndarray) -> tuple[float, int, float]:
    statistic = float(values @ np.linalg.pinv(covariance) @ values)
    return statistic, len(values), float(chdtrc(len(values), statistic))


def _cautions(assignment: Assignment) -> Iterator[str]:
    if (entropy := assignment.classification.entropy) < BLURRED:
        yield f"With an entropy of {entropy:.2f}, some bias may remain unless the cases are many."
    if not assignment.through_model:
        yield (
            "The errors take the model as exact, since it is very large or was not fitted to just "
            "these cases. They are then a little too small."
        )
