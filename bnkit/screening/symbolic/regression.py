"""The symbolic regression, always beside the ordinary regression on the cells' means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnkit.errors import DataError, listing, require_count
from bnkit.screening.options import settle_seed
from bnkit.screening.symbolic import resampling
from bnkit.screening.symbolic.moments import Moments, Terms, regress
from bnkit.screening.symbolic.variables import Levels, Variables, terms
from bnkit.screening.symbolic.variance import Description
from bnkit.tables.display import Grid, Result, Section
from bnkit.tables.reading import Cases

MAX_REPLICATES = 100_000
INTERCEPT = "intercept"
FEW_SUBJECTS = 30  # with fewer, percentile intervals cover less than they say

CAUTION = (
    "Spread within subjects biases the symbolic slopes, usually towards zero. Their resampling SD\n"
    "shows how steady they are, not how near the true effect. Take effects from the centre fit."
)


@dataclass(frozen=True, eq=False)
class Line:
    """One regression. Its numbers are NaN where it is singular.

    `replicates` is (terms, bootstrap samples) without the `singular` ones. `cv_error` is the root
    mean square error in the target's mean among held-out subjects: one at a time in a small
    sample, and otherwise in ten folds.
    """

    coefficients: dict[str, float]
    r_squared: float
    cv_error: float
    replicates: np.ndarray
    singular: int

    @property
    def standard_errors(self) -> dict[str, float]:
        """The standard deviations of the bootstrap replicates."""
        if self.replicates.shape[1] < 2:
            return dict.fromkeys(self.coefficients, np.nan)
        deviations = self.replicates.std(axis=1, ddof=1).tolist()
        return dict(zip(self.coefficients, deviations, strict=True))

    @property
    def percentiles(self) -> dict[str, list[float]]:
        """The middle 95% of the replicates. Only the centre fit's are confidence intervals."""
        if self.replicates.shape[1] < 2:
            return {term: [np.nan, np.nan] for term in self.coefficients}
        limits = np.percentile(self.replicates, [2.5, 97.5], axis=1).T.tolist()
        return dict(zip(self.coefficients, limits, strict=True))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The predictions for `values` (subjects, predictors)."""
        intercept, *slopes = self.coefficients.values()
        return intercept + values @ slopes

    def to_dict(self) -> dict[str, Any]:
        names = "coefficients", "standard_errors", "r_squared", "cv_error", "singular"
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Result):
    """Both fits. `baseline_error` is the held-out error of predicting the mean for everyone.

    `levels` holds those of each predictor that is a category. The first is the reference.
    """

    target: str
    predictors: tuple[str, ...]
    levels: Levels
    missing: tuple[str, ...]
    symbolic: Line
    centre: Line
    baseline_error: float
    description: Description
    unused: tuple[str, ...]

    @property
    def n_subjects(self) -> int:
        return len(self.description.moments.mean)

    @property
    def terms(self) -> tuple[str, ...]:
        """What has a slope: each measure, and each level of a category but its first."""
        return self.description.names[:-1]

    @property
    def shrinkage(self) -> dict[str, float]:
        """The share of each centre slope that the symbolic fit loses; negative if it gains."""
        symbolic, centre = self.symbolic.coefficients, self.centre.coefficients
        return {x: 1 - symbolic[x] / centre[x] if centre[x] else np.nan for x in self.terms}

    def predict(self, cases: Cases) -> pd.DataFrame:
        """Both fits' predictions; blank where a predictor is.

        `low` and `high` carry the cells' outer limits through the symbolic fit. They are the
        subject's own spread, not a confidence interval.
        """
        variables = Variables(cases, self.predictors, self.missing, keep_empty=True)
        cells = variables.read(self.predictors, self.levels)
        rising = np.array([self.symbolic.coefficients[name] > 0 for name in self.terms])
        predictions = pd.DataFrame(index=variables.table.index)
        predictions["symbolic"] = self.symbolic.apply(cells.mean)
        predictions["low"] = self.symbolic.apply(np.where(rising, cells.low, cells.high))
        predictions["high"] = self.symbolic.apply(np.where(rising, cells.high, cells.low))
        predictions["centre"] = self.centre.apply(cells.mean)
        return predictions.mask(predictions["symbolic"].isna())

    def to_frame(self) -> pd.DataFrame:
        limits = self.centre.percentiles
        columns = {
            "centre": self.centre.coefficients,
            "centre_se": self.centre.standard_errors,
            "centre_low": {term: low for term, (low, _) in limits.items()},
            "centre_high": {term: high for term, (_, high) in limits.items()},
            "symbolic": self.symbolic.coefficients,
            "symbolic_sd": self.symbolic.standard_errors,
            "shrinkage": self.shrinkage,
        }
        return pd.DataFrame(columns).rename_axis("term")

    def sections(self) -> Iterator[Section]:
        header = ["", "centre", "SE", "95% from", "to", "symbolic", "resampling SD", "shrinkage"]
        title = f"{self.target} on {listing(self.predictors)} ({self.description.form} form)"
        yield Grid(header, list(self.to_frame().itertuples(name=None)), title)
        lines = {"centre": self.centre, "symbolic": self.symbolic}
        rows = [[name, line.r_squared, line.cv_error] for name, line in lines.items()]
        yield Grid(
            ["fit", "R²", "held-out error"],
            [*rows, ["no predictors", 0.0, self.baseline_error]],
            f"Root mean square error in {resampling.count_folds(self.n_subjects)} folds",
        )
        yield self.description.variance_grid()
        yield "\n".join(self.notes())

    def notes(self) -> Iterator[str]:
        """What a reader must know before quoting these figures."""
        if self.description.pooled.within[:-1].any():
            yield CAUTION
        else:
            yield "The predictors are single numbers, so both fits have the same slopes."
        if np.isnan(self.centre.coefficients[INTERCEPT]):
            yield "There is no centre fit: the subjects' means cannot tell the predictors apart."
        elif self.n_subjects < FEW_SUBJECTS and self.centre.replicates.size:
            yield f"With under {FEW_SUBJECTS} subjects, the 95% intervals may be too narrow."
        if self.centre.singular:
            yield (
                f"Singular bootstrap samples were skipped: {self.centre.singular:,} for the "
                f"centre fit, {self.symbolic.singular:,} for the symbolic fit."
            )
        if self.levels:
            references = (f"{name}={own[0]}" for name, own in self.levels.items())
            yield f"Levels are compared with {listing(references)}."
        if left_out := self.description.left_out:
            yield f"Subjects left out for a blank: {left_out:,} of {left_out + self.n_subjects:,}."
        if self.unused:
            yield f"Not used: {listing(self.unused)}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "symbolic": {**self.symbolic.to_dict(), "shrinkage": self.shrinkage},
            "centre": {**self.centre.to_dict(), "intervals": self.centre.percentiles},
            "baseline_error": self.baseline_error,
            **self.description.to_dict(),
            "notes": [note.replace("\n", " ") for note in self.notes()],
        }


def fit(
    cases: Cases,
    *,
    target: str,
    predictors: Sequence[str] | None = None,
    form: str = "billard",
    replicates: int = 1000,
    missing: Sequence[object] = (),
    seed: int | None = 0,
) -> Regression:
    """Regress one variable on others, where any cell is a number, an interval or a histogram.

    Args:
        cases: A DataFrame, or the path of a table, with a row for each subject. In a Polars or
            Arrow table, a list of two numbers is an interval.
        target: The variable to predict.
        predictors: By default, all other variables but identifiers, those that most subjects lack,
            and categories that have many levels or a rare one, or follow from the other predictors.
            A category gets a slope for each level but its first.
        form: How variables covary within a subject: rising together ("billard", after Billard 2008)
            or not at all ("independent").
        replicates: Bootstrap samples of whole subjects; 0 for none.
        missing: Codes that mean "not measured", such as 999. A subject with a blank is left out.
        seed: For the bootstrap and folds; None for fresh randomness.

    Returns:
        A `Regression`, with the `symbolic` and `centre` fits. It can `predict` new subjects.

    Example:
        >>> import pandas as pd
        >>> from bnkit.screening import symbolic
        >>> cases = pd.DataFrame({"x": ["[0, 2]", "[2, 4]", "[4, 6]"], "y": [2, 6, 10]})
        >>> result = symbolic.fit(cases, target="y")
        >>> [round(line.coefficients["x"], 2) for line in (result.centre, result.symbolic)]
        [2.0, 1.78]
    """
    require_count("replicates", replicates, 0, MAX_REPLICATES)
    entropy = settle_seed(seed)
    variables = Variables(cases, [target], missing)
    target = variables.require(target)
    names = variables.choose(predictors, target)
    variables.keep_complete([*names, target])
    _check(variables, target, names)
    levels = variables.levels(names)
    description = Description.of(variables, [*names, target], form, levels)
    if predictors is None and (repeats := _redundant_categories(description, names, levels)):
        names = [name for name in names if name not in repeats]
        levels = variables.levels(names)
        description = Description.of(variables, [*names, target], form, levels)
    for name in (name for name, own in levels.items() if len(own) < 2):
        raise DataError(f"{name} has one level only. Name the predictors without it.")
    draws = resampling.bootstrap(description.terms, replicates, entropy)
    errors = resampling.held_out_errors(description.moments, description.terms, entropy).tolist()
    unused = (name for name in variables.columns if name not in (*names, target))
    return Regression(
        target=target,
        predictors=tuple(names),
        levels=levels,
        missing=tuple(variables.missing),
        symbolic=_line(description, True, draws[0], errors[0]),
        centre=_line(description, False, draws[1], errors[1]),
        baseline_error=errors[2],
        description=description,
        unused=tuple(unused) if predictors is None else (),
    )


def _check(variables: Variables, target: str, predictors: Sequence[str]) -> None:
    if target in predictors:
        raise DataError(f"{target} is the target, so it cannot be a predictor too.")
    if variables.is_category(target) and not variables.table.is_numeric(target):
        raise DataError(f"{target} holds words. The target needs numbers, intervals or histograms.")
    if INTERCEPT in predictors:
        raise DataError(f"The fit adds its own {INTERCEPT}. Remove or rename that column.")
    if len(variables.table) < 2:
        raise DataError(f"{variables.table.name} has fewer than two subjects. Give a row for each.")


def _redundant_categories(found: Description, names: Sequence[str], levels: Levels) -> set[str]:
    """Those with a level that follows from the measures and the categories before them."""
    if not levels:
        return set()
    owners = list(terms(names, levels).values())
    order = [*np.argsort([name in levels for name in owners], kind="stable"), len(owners)]
    moments = Moments._make(field[:, order] for field in found.moments)
    pooled = Terms.of(moments, found.form).covariances(np.ones((len(moments.mean), 1)))
    redundant = {owners[order[j]] for j in np.flatnonzero(regress(pooled, True)[1])}
    return (redundant | (set(names) - set(owners))) & set(levels)


def _line(description: Description, symbolic: bool, draws: np.ndarray, error: float) -> Line:
    pooled, predictors = description.pooled, description.names[:-1]
    coefficients, redundant = regress(pooled, symbolic)
    if symbolic and redundant.any():
        raise DataError(
            f"{predictors[int(redundant.argmax())]} is constant, or follows from the predictors "
            f"before it in these {len(description.moments.mean):,} subjects. "
            "Name the predictors without it, or add subjects."
        )
    *shared, variance = (pooled.between + symbolic * pooled.within)[-1, :, 0]
    varies = variance > pooled.rounding[-1, 0]
    usable = ~np.isnan(draws[0])
    return Line(
        coefficients=dict(zip((INTERCEPT, *predictors), coefficients[:, 0].tolist(), strict=True)),
        r_squared=float(coefficients[1:, 0] @ shared / variance) if varies else np.nan,
        cv_error=error,
        replicates=draws[:, usable],
        singular=int(np.count_nonzero(~usable)),
    )
