"""The best rule for one attribute, with its p and its leave-one-out accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnkit.discretize.supervised import Order
from bnkit.errors import DataError, listing, require_count
from bnkit.screening.oda import columns, exact, permutation
from bnkit.screening.oda.accuracy import Accuracy, confusion_grid, counts, d_statistic, strength
from bnkit.screening.oda.columns import Attribute
from bnkit.screening.oda.search import Rule, Search
from bnkit.screening.options import as_cases, read_weights, settle_seed
from bnkit.tables.cells import cell_key, cell_names
from bnkit.tables.display import Grid, Result, Section
from bnkit.tables.reading import Cases, read_table


@dataclass(frozen=True, repr=False, eq=False)
class Cut(Result):
    """An optimal rule. `p` allows for the search over cuts and class orders.

    `confusion` has actual classes as rows. `table` is the weight of each class at each of the
    attribute's distinct `values`. `permutations` is 0 if p is exact or was not asked for.

    In `loo_ess`, a case that is alone in its class or level counts as wrong. `loo_p` is Fisher's
    one-sided test of the two-class leave-one-out table. It is there for comparison with published
    results, and is too small too often to rely on.
    """

    target: str
    classes: tuple[str, ...]
    attribute: Attribute
    rule: Rule
    confusion: np.ndarray
    held_out: Accuracy
    p: float
    permutations: int
    loo_p: float
    values: np.ndarray
    table: np.ndarray
    n_cases: int
    left_out: int
    missing: tuple[str, ...]

    @property
    def cuts(self) -> tuple[float, ...]:
        """Rising cut points; none for a nominal attribute. A value on a cut goes below it."""
        return self.rule.cuts

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy.of_confusion(self.confusion)

    @property
    def ess(self) -> float:
        return self.accuracy.ess

    @property
    def loo_ess(self) -> float:
        return self.held_out.ess

    @property
    def stable(self) -> bool:
        return self.accuracy.matches(self.held_out)

    @property
    def d(self) -> float:
        return d_statistic(self.ess, len(self.classes))

    def predict(self, cases: Cases, *, missing: Sequence[object] = ()) -> pd.Series:
        """Each case's class; blank if its value is blank or an unknown level."""
        table = read_table(cases, expect=[self.attribute.name], keep_empty=True)
        codes = [*self.missing, *cell_names(missing)]
        given = self.rule.apply(self.attribute.read_new(table, codes))
        return columns.class_series(given, self.classes, table, self.target)

    def to_frame(self) -> pd.DataFrame:
        parts = [(words, self.classes[c]) for words, c in self.attribute.conditions(self.rule)]
        return pd.DataFrame(parts, columns=["if", "predict"])

    def sections(self) -> Iterator[Section]:
        cases = columns.case_count(self.n_cases, self.left_out)
        yield Grid.of(self.to_frame(), f"{self.target} by {self.attribute.name} ({cases})")
        yield confusion_grid(self.classes, self.confusion, self.held_out)
        test = f"{self.permutations:,} permutations" if self.permutations else "exact"
        yield (
            f"ESS {self.ess:.2f} ({strength(self.ess)}); leave-one-out ESS {self.loo_ess:.2f} "
            f"({'stable' if self.stable else 'not stable'})\n"
            + ("p not computed" if np.isnan(self.p) else f"{exact.p_text(self.p)} ({test})")
        )

    def to_dict(self) -> dict[str, Any]:
        names = "ess", "p", "permutations", "loo_ess", "loo_p", "stable", "d", "n_cases", "left_out"
        levels = zip(self.rule.levels, self.rule.classes, strict=False)
        return {
            "target": self.target,
            "attribute": self.attribute.name,
            "cuts": list(self.cuts),
            "order": [self.classes[c] for c in self.rule.classes if self.cuts],
            "levels": {self.attribute.labels[int(x)]: self.classes[c] for x, c in levels},
            **{name: getattr(self, name) for name in names},
            "classes": list(self.classes),
            "confusion": counts(self.confusion),
            **self.accuracy.to_dict(),
        }


def cut(
    cases: Cases,
    *,
    target: str,
    attribute: str,
    nominal: bool = False,
    direction: Sequence[object] | None = None,
    weights: str | None = None,
    priors: bool = True,
    permutations: int | None = None,
    missing: Sequence[object] = (),
    seed: int | None = 0,
) -> Cut:
    """Find the cuts of one attribute that best separate the target's classes.

    Args:
        cases: A DataFrame, or the path of a table.
        target: The column of classes.
        attribute: The column to cut.
        nominal: Treat numbers as unordered levels. A column of words always is.
        direction: The classes from low values to high, if that was predicted before seeing the
            data. It binds every shuffle and refit too.
        weights: A column of case weights. Each row is still one case for p and leave-one-out, so p
            assumes that weights do not depend on the class. But whole numbers in a column named
            `count`, `counts`, `freq` or `frequency` say how many cases each row stands for.
        priors: Count each class equally, which maximises ESS. Otherwise count each case equally,
            which maximises the per cent correct (PAC).
        permutations: How many shuffles give p; 0 for no p. By default p is exact for two classes
            without weights, and otherwise comes from up to 10,000 shuffles.
        missing: Codes that mean "not measured", such as 999.
        seed: For the shuffles; None for fresh randomness.

    Returns:
        A `Cut`, with its `cuts`, `ess`, `loo_ess` and `p`. It can `predict` new cases.

    Example:
        >>> import pandas as pd
        >>> from bnkit.screening import oda
        >>> cases = pd.DataFrame({"seconds": range(30, 40), "ill": [0] * 6 + [1] * 4})
        >>> result = oda.cut(cases, target="ill", attribute="seconds")
        >>> result.cuts, result.ess, round(result.p, 4)
        ((35.5,), 100.0, 0.0095)
    """
    if permutations is not None:
        require_count("permutations", permutations, 0, permutation.MAX_SHUFFLES)
    table, codes = read_table(cases, expect=[target, attribute]), cell_names(missing)
    columns.refuse_target_as_attribute(table, target, [attribute])
    table, weights = as_cases(table, weights)
    column = Attribute.of(table, attribute, nominal, codes)
    values, weight = column.read(table, codes), read_weights(table, weights)
    if len(values) and np.isnan(values).all():
        raise DataError(f"{column.name} is blank in every row. Name another column.")
    usable = ~np.isnan(values) & (weight > 0)
    rows, classes, labels = columns.read_classes(table, target, usable, codes)
    levels, places = np.unique(values[rows], return_inverse=True)
    columns.require_values(attribute, len(levels), 2 if column.labels else len(labels))
    order = None if direction is None else _order(direction, labels, column)
    search = Search(levels, places, classes, weight[rows], bool(column.labels), priors, order)
    p, shuffles = permutation.significance(search, permutations, settle_seed(seed))
    return Cut(
        target=table.require(target),
        classes=labels,
        attribute=column,
        rule=search.rule,
        confusion=search.confusion,
        held_out=search.held_out,
        p=p,
        permutations=shuffles,
        loo_p=exact.fisher_p(search.held_out) if len(labels) == 2 and not weights else np.nan,
        values=levels,
        table=search.table,
        n_cases=len(rows),
        left_out=len(table) - len(rows),
        missing=tuple(codes),
    )


def _order(direction: Sequence[object], labels: Sequence[str], attribute: Attribute) -> Order:
    if attribute.labels:
        raise DataError(
            f"{attribute.name} is nominal, so it has no direction. Code its levels as numbers."
        )
    given, known = ([str(cell_key(name)) for name in cell_names(x)] for x in (direction, labels))
    if sorted(given) != sorted(known):
        raise DataError(
            f"direction must name each class once, from low values to high: {listing(labels)}."
        )
    return tuple(known.index(name) for name in given)
