"""Classification tree analysis: a tree of optimal cuts for two classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnkit.discretize.privacy import LEAST_PATIENTS
from bnkit.errors import DataError, LimitError, listing, require_count
from bnkit.files import PathLike
from bnkit.screening.oda import columns
from bnkit.screening.oda.accuracy import UNCLASSIFIED, Accuracy, confusion_grid, counts, strength
from bnkit.screening.oda.classifier import Classifier
from bnkit.screening.oda.columns import Attribute
from bnkit.screening.oda.exact import p_text
from bnkit.screening.oda.nodes import Node
from bnkit.screening.oda.tree_growth import Grower
from bnkit.screening.options import (
    as_cases,
    read_weights,
    refuse_counts,
    require_folds,
    settle_seed,
)
from bnkit.stats import deal_folds
from bnkit.tables.cells import cell_names
from bnkit.tables.display import Grid, Section, cell_text
from bnkit.tables.identifiers import is_identifier
from bnkit.tables.patients import patients_of
from bnkit.tables.reading import Cases, read_table
from bnkit.tables.table import Table

MAX_ENUMERATED_ATTRIBUTES = 20
MAX_ENUMERATED_WORK = 100_000  # cases × attributes²
MAX_FAMILY_CASES = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class Tree(Classifier):
    """A tree, which has no splits if none passed.

    `p` tests the first split, allowing for the search over cuts and, by Bonferroni's bound, over
    attributes; it is 1 if there is no split. `held_out` repeats the whole search in each of `folds`
    folds, which keep a patient's rows together. `family` holds the descendant family, if one was
    grown. `unused` columns were taken for identifiers. If the tree did no better on held-out cases
    than its first split alone, that split is kept, and `deeper` is the held-out accuracy of the
    whole.
    """

    p: float
    held_out: Accuracy | None
    deeper: Accuracy | None
    folds: int
    patients: str | None  # the column whose rows stay together in a fold
    family: tuple[Node, ...]
    left_out: int
    smaller_class: int
    unused: tuple[str, ...]

    @property
    def ess(self) -> float:
        return self.root.ess if self.root.split else 0.0

    @property
    def d(self) -> float:
        return self.root.d

    @property
    def confusion(self) -> np.ndarray:
        """Actual classes (rows) by predicted class, for the cases that get one."""
        return sum((branch.confusion for branch in self.root.branches), np.zeros((2, 2)))

    @property
    def p_unadjusted(self) -> float:
        return self.root.split.p if self.root.split else np.nan

    @property
    def held_out_ess(self) -> float:
        return self.held_out.ess if self.held_out else np.nan

    @property
    def n_splits(self) -> int:
        return len(self.root.leaves) - 1

    @property
    def unclassified(self) -> int:
        """How many cases lack the value that the first split needs."""
        return self.root.stopped.size

    def save(self, path: PathLike, *, force: bool = False) -> None:
        if self.smaller_class < LEAST_PATIENTS:
            raise DataError(
                f"A class of {self.target} has under {LEAST_PATIENTS} cases, whom a saved tree "
                "might identify. Grow it on more cases."
            )
        super().save(path, force=force)

    def to_frame(self) -> pd.DataFrame:
        """One row for each leaf."""
        rows = [
            [" and ".join(path), self.classes[node.given], node.size, node.pac]
            for path, node in self.paths(self.root)
            if path and not node.split
        ]
        return pd.DataFrame(rows, columns=["if", "predict", "cases", "% correct"])

    def sections(self) -> Iterator[Section]:
        title = f"{self.target} ({columns.case_count(self.root.size, self.left_out)})"
        if self.unused:
            yield f"Not tried, as identifiers or free text: {listing(self.unused)}."
        if not self.root.split:
            yield f"{title}: no split passed, so there is no tree."
            return
        header = ["", "cases", "predict", "% correct", "split's ESS", "unadjusted p"]
        yield Grid(header, [self._row(*entry) for entry in self.paths(self.root)], title)
        yield confusion_grid(self.classes, self.confusion, self.held_out)
        if self.family:
            rows = [list(_member(root).values()) for root in self.family]
            yield Grid(["smallest leaf", "leaves", "ESS", "D"], rows, "Descendant family")
        yield "\n".join(self._summary())

    def to_dict(self) -> dict[str, Any]:
        names = "target", "classes", "ess", "d", "p", "p_unadjusted", "held_out_ess", "folds"
        others = "n_splits", "unclassified", "left_out", "unused", "patients"
        return {
            **{name: getattr(self, name) for name in (*names, *others)},
            "deeper_held_out_ess": self.deeper.ess if self.deeper else None,
            "confusion": counts(self.confusion),
            "root": self._nested("all cases", self.root),
            "family": [_member(root) for root in self.family],
        }

    def _summary(self) -> Iterator[str]:
        yield f"ESS {self.ess:.2f} ({strength(self.ess)}); D {self.d:.2f}"
        if self.held_out:
            yield f"Held-out ESS {self.held_out_ess:.2f}, with the search repeated in each fold"
        if self.deeper:
            yield f"Further splits were dropped: with them, held-out ESS is {self.deeper.ess:.2f}"
        yield (
            f"{p_text(self.p)} for the first split, allowing for the whole search "
            f"(unadjusted: {cell_text(self.p_unadjusted)})"
        )
        if self.patients:
            yield (
                f"Rows with the same {self.patients} stay in one fold. They count as separate "
                "cases in p, which may then be too small."
            )
        if self.unclassified:
            yield (
                f"{self.unclassified:,} cases lack the first split's value and get no class. "
                "ESS counts each as a coin toss."
            )

    def _row(self, path: Sequence[str], node: Node) -> list[object]:
        start = ["│ " * (len(path) - 1) + path[-1] if path else "all cases", node.size]
        if node.split:
            return [*start, None, None, node.split.ess, node.split.p]
        return [*start, self.classes[node.given], node.pac, None, None]

    def _nested(self, words: str, node: Node) -> dict[str, Any]:
        entry = {"if": words, "cases": node.size, "weights": counts(node.weights)}
        if not (split := node.split):
            return {**entry, "predict": (*self.classes, None)[node.given]}
        return {
            **entry,
            "attribute": self.attributes[split.attribute].name,
            "cuts": list(split.rule.cuts),
            "ess": split.ess,
            "loo_ess": split.loo_ess,
            "p_unadjusted": split.p,
            "branches": [self._nested(*branch) for branch in self.branches(node)],
        }


def tree(
    cases: Cases,
    *,
    target: str,
    attributes: Sequence[str] | None = None,
    nominal: Sequence[str] = (),
    weights: str | None = None,
    min_denominator: int = 1,
    stable: bool = False,
    prune: bool = True,
    enumerated: bool = False,
    family: bool = False,
    folds: int = 5,
    missing: Sequence[object] = (),
    seed: int | None = 0,
) -> Tree:
    """Grow a tree of optimal cuts that separates two classes.

    Args:
        cases: A DataFrame, or the path of a table.
        target: The column of classes.
        attributes: The columns to try. By default, all but the target, weights and identifiers.
        nominal: Columns whose numbers are unordered levels. A column of words always is.
        weights: A column of case weights. Each row is still one case for p and leave-one-out, so p
            assumes that weights do not depend on the class. But whole numbers in a column named
            `count`, `counts`, `freq` or `frequency` say how many cases each row stands for.
        min_denominator: The fewest cases in a leaf.
        stable: Allow only splits whose leave-one-out ESS equals their ESS, as many published trees
            do. It can pass over a strong continuous score.
        prune: Remove splits that fail step-down Šidák or that lower the tree's ESS. Unless
            `stable`, `enumerated` or `family` is set, also keep the first split alone if it does as
            well on held-out cases.
        enumerated: Try every combination of splits for the top three nodes. Time grows with the
            cube of the attributes, so screen them first.
        family: Grow trees with ever larger leaves, and keep the one with the smallest D. Each has
            a `min_denominator` one above the smallest leaf of the last.
        folds: Cross-validate the whole search in this many folds; 0 for none.
        missing: Codes that mean "not measured", such as 999.
        seed: For the shuffles and folds; None for fresh randomness.

    Returns:
        A `Tree`, with its `ess`, `held_out_ess` and `p`. It can `predict` new cases, and `save`
        itself.

    Example:
        >>> import pandas as pd
        >>> from bnkit.screening import oda
        >>> cases = pd.DataFrame({"a": [0, 0, 1, 1] * 20, "b": [0, 1, 0, 1] * 20})
        >>> result = oda.tree(cases.assign(ill=cases.a & cases.b), target="ill")
        >>> result.to_frame()["if"].tolist()
        ['a ≤ 0.5', 'a > 0.5 and b ≤ 0.5', 'a > 0.5 and b > 0.5']
    """
    require_count("min_denominator", min_denominator, 1, 10**9)
    folds, entropy = require_folds(folds), settle_seed(seed)
    table, codes = read_table(cases, expect=[target]), cell_names(missing)
    names, unused = _attribute_names(table, target, attributes, weights)
    given, (table, weights) = table, as_cases(table, weights)
    findings = [*names, *map(table.require, cell_names(weights))]
    patients = patients_of(table, table.require(target), findings) if table is given else None
    tried, sparse = _attributes(table, names, cell_names(nominal), codes)
    weight = read_weights(table, weights)
    rows, classes, labels = columns.read_classes(table, target, weight > 0, codes)
    _check_size(target, labels, len(rows), len(tried) * enumerated, family)
    values = np.array([attribute.read(table, codes)[rows] for attribute in tried])
    kinds = tuple(bool(attribute.labels) for attribute in tried)
    options = min_denominator, stable, prune, enumerated, family, entropy
    grower, everyone = Grower(values, kinds, classes, weight[rows], *options), np.arange(len(rows))
    chosen, root, members = grower.choose(everyone)
    held_out = deeper = None
    if folds and root.split:
        held_out, of_first = _cross_validate(
            grower, folds, patients.codes[rows] if patients else None
        )
        plain = prune and not (stable or enumerated or family)  # those choose as published
        if plain and len(root.leaves) > 2 and of_first.ess >= held_out.ess:
            root, held_out, deeper = root.first_split(), of_first, held_out
    return Tree(
        target=table.require(target),
        classes=labels,
        attributes=tried,
        root=chosen.with_leave_one_out(root, everyone),
        p=grower.root_p(everyone, root.split) if root.split else 1.0,
        missing=tuple(codes),
        held_out=held_out,
        deeper=deeper,
        folds=folds,
        patients=patients.column if patients else None,
        family=members,
        left_out=len(table) - len(rows),
        smaller_class=int(np.bincount(classes).min()),
        unused=(*unused, *sparse),
    )


def _attribute_names(
    table: Table, target: str, attributes: Sequence[str] | None, weights: str | None
) -> tuple[list[str], tuple[str, ...]]:
    """The columns to try, and those passed over as identifiers."""
    unused: tuple[str, ...] = ()
    if attributes is None:
        taken = [table.require(name) for name in (target, weights) if name]
        others = [name for name in table.columns if name not in taken]
        if weights is None:
            refuse_counts(table, others, "name it as the weights. If not, name the attributes.")
        unused = tuple(name for name in others if is_identifier(table, name))
        attributes = [name for name in others if name not in unused]
    names = list(dict.fromkeys(map(table.require, cell_names(attributes))))
    if not names:
        raise DataError(
            f"There is no column to predict {target} from, other than identifiers. "
            "Name the attributes to try."
        )
    columns.refuse_target_as_attribute(table, target, names)
    return names, unused


def _attributes(
    table: Table, names: Sequence[str], nominal: Sequence[str], missing: Sequence[str]
) -> tuple[tuple[Attribute, ...], list[str]]:
    """The attributes, and the nominal columns that are left out as all their levels are rare."""
    unordered = [table.require(name) for name in nominal]
    tried, sparse = [], []
    for name in names:
        whole = Attribute.of(table, name, name in unordered, missing)
        if (kept := whole.without_rare_levels(table, missing)).labels or not whole.labels:
            tried.append(kept)
        else:
            sparse.append(name)
    if not tried:
        raise DataError(
            f"No level of {listing(sparse)} has {LEAST_PATIENTS} cases. Merge some, or give more "
            "cases."
        )
    return tuple(tried), sparse


def _check_size(target: str, labels: Sequence[str], n: int, enumerated: int, family: bool) -> None:
    if len(labels) > 2:
        raise DataError(
            f"A tree separates two classes, and {target} has {listing(labels)}. "
            "Merge them into two, or cut one attribute at a time."
        )
    if enumerated > MAX_ENUMERATED_ATTRIBUTES or n * enumerated**2 > MAX_ENUMERATED_WORK:
        raise LimitError(
            f"Enumerating {enumerated:,} attributes in {n:,} cases is past the limit of "
            f"{MAX_ENUMERATED_ATTRIBUTES} attributes, or of {MAX_ENUMERATED_WORK:,} for cases × "
            "attributes². Name fewer attributes."
        )
    if family and n > MAX_FAMILY_CASES:
        raise LimitError(
            f"A family on {n:,} cases is past the limit of {MAX_FAMILY_CASES:,}. "
            "Grow single trees at a few values of min_denominator."
        )


def _cross_validate(grower: Grower, folds: int, patients: np.ndarray | None) -> list[Accuracy]:
    """Of the tree, and of its first split alone. A case with no class counts as a coin toss."""
    dealt = deal_folds(grower.classes, folds, np.random.default_rng(grower.seed), patients)
    given = np.empty((2, len(dealt)), int)
    for fold in np.unique(dealt):
        held = dealt == fold
        _, root, _ = grower.choose(np.flatnonzero(~held))
        given[:, held] = [r.classify(grower.values[:, held]) for r in (root, root.first_split())]
    hits = np.where(given == UNCLASSIFIED, 0.5, given == grower.classes)
    return [Accuracy.of(each, grower.classes, grower.weights) for each in hits]


def _member(root: Node) -> dict[str, float]:
    sizes = [leaf.size for leaf in root.leaves]
    return {"smallest_leaf": min(sizes), "leaves": len(sizes), "ess": root.ess, "d": root.d}
