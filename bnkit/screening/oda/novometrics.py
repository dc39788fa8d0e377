"""The novometric search: every split of an ordered outcome against every cut of an attribute."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnkit.discretize.supervised import Order, cuts_at
from bnkit.engine.jit import Kernel
from bnkit.engine.parallel import checkpoint, spread
from bnkit.errors import DataError, LimitError, require_count, suggest
from bnkit.screening.oda import columns, exact, permutation
from bnkit.screening.oda.accuracy import ALPHA, d_statistic, strength
from bnkit.screening.oda.search import Search
from bnkit.screening.options import settle_seed
from bnkit.tables.cells import cell_names
from bnkit.tables.display import Grid, Result, Section, cell_text
from bnkit.tables.reading import Cases, read_table

MAX_SCAN_CELLS = 5_000_000  # cases × thresholds
DIRECTIONS: dict[str, Order] = {"rising": (0, 1), "falling": (1, 0)}

# The smaller class needs a tenth of the cases, within these limits. With few cases, a high ESS
# comes easily by chance; with fifty, a sensitivity's standard error is at most seven points.
_LEAST_SHARE, _LEAST_CLASS, _AMPLE_CLASS = 0.1, 10, 50

_SAME_P = 1 + 1e-9  # two p-values within this ratio differ by rounding alone
_ROWS_SHOWN = 10
_NONE_STABLE = (
    "No model passed, as none was stable. One case beside a cut is enough for that, even if the\n"
    "link is strong. Set stable=False (--no-stable) to keep such models."
)


@dataclass(frozen=True)
class Threshold:
    """One split of the outcome, and the attribute's best cut for it.

    `rising` means that high values predict the high outcome. The pairs are (low, high) outcomes.
    """

    threshold: float
    cut: float
    rising: bool
    sizes: tuple[int, ...]
    correct: tuple[int, ...]
    ess: float
    loo_ess: float
    stable: bool
    d: float
    p_unadjusted: float
    loo_p: float


@dataclass(frozen=True, repr=False)
class Novometric(Result):
    """The scan, and its `best` model if any passed.

    `p_any` is the smallest p in the scan, adjusted for the whole scan. `p` is the best model's,
    adjusted likewise, or `p_any` if there is no such model. Only thresholds that leave `min_class`
    cases on each side can be the best. A `p` too small for shuffles to show is Bonferroni's bound.
    """

    target: str
    attribute: str
    scan: tuple[Threshold, ...]
    best: Threshold | None
    p: float
    p_any: float
    min_class: int
    n_cases: int
    left_out: int

    @property
    def p_unadjusted(self) -> float:
        return self.best.p_unadjusted if self.best else np.nan

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([vars(model) for model in self.scan])

    def sections(self) -> Iterator[Section]:
        cases = columns.case_count(self.n_cases, self.left_out)
        yield f"{self.target} by {self.attribute} ({cases}), at {len(self.scan):,} thresholds"
        passed = sum(model.p_unadjusted < ALPHA for model in self.scan)
        if self.best:
            yield from self._best_sections(self.best)
        elif any(m.p_unadjusted < ALPHA and min(m.sizes) >= self.min_class for m in self.scan):
            yield _NONE_STABLE
        else:
            yield "No model passed."
        if small := sum(min(model.sizes) < self.min_class for model in self.scan):
            yield (
                f"Passed over: {small:,} of the thresholds, which leave under {self.min_class:,} "
                "cases in a class (min_class)."
            )
        smallest = sorted(self.scan, key=lambda model: model.p_unadjusted)[:_ROWS_SHOWN]
        rows = [
            [m.threshold, min(m.sizes), m.cut, m.ess, m.loo_ess, m.stable, m.d, m.p_unadjusted]
            for m in smallest
        ]
        yield Grid(
            ["threshold", "smaller", "cut", "ESS", "leave-one-out", "stable", "D", "unadjusted p"],
            rows,
            f"The smallest p-values ({passed:,} below {ALPHA}). Allowing for the whole search, "
            f"the first is {cell_text(self.p_any)}.",
        )

    def _best_sections(self, best: Threshold) -> Iterator[Section]:
        signs = "≤>" if best.rising else ">≤"
        conditions = [f"{self.attribute} {sign} {best.cut:.15g}" for sign in signs]
        outcomes = [f"{self.target} {sign} {best.threshold:.15g}" for sign in "≤>"]
        rows = zip(conditions, outcomes, best.correct, best.sizes, strict=True)
        yield Grid(["if", "predict", "correct", "of"], list(rows))
        yield (
            f"ESS {best.ess:.2f} ({strength(best.ess)}); leave-one-out ESS {best.loo_ess:.2f}; "
            f"D {best.d:.2f}\n{exact.p_text(self.p)} allowing for the whole search "
            f"(unadjusted: {cell_text(best.p_unadjusted)})"
        )

    def to_dict(self) -> dict[str, Any]:
        best = asdict(self.best) if self.best else dict.fromkeys(vars(self.scan[0]))
        names = "target", "attribute", "p", "p_any", "min_class", "n_cases", "left_out"
        summary = {name: getattr(self, name) for name in names}
        return {**summary, **best, "scan": [asdict(model) for model in self.scan]}


def novometric(
    cases: Cases,
    *,
    target: str,
    attribute: str,
    direction: str | None = None,
    stable: bool = True,
    min_class: int | None = None,
    permutations: int | None = None,
    missing: Sequence[object] = (),
    seed: int | None = 0,
) -> Novometric:
    """Find the split of an ordered outcome that one attribute predicts best.

    The model has the smallest D among those with an unadjusted p below 0.05, and enough cases
    in each class.

    Args:
        cases: A DataFrame, or the path of a table.
        target: The ordered outcome, as numbers.
        attribute: The score to cut.
        direction: "rising" or "falling", if the outcome's trend was predicted beforehand.
        stable: Keep only models whose leave-one-out ESS equals their ESS.
        min_class: The fewest cases on either side of the threshold. By default a tenth of them,
            from 10 to 50, or a quarter if that is fewer.
        permutations: How many shuffles of the whole scan give the adjusted p; by default up to
            10,000.
        missing: Codes that mean "not measured", such as 999.
        seed: For the shuffles; None for fresh randomness.

    Returns:
        A `Novometric`, with the `scan`, its `best` model or None, and a `p` that allows for the
        scan.

    Example:
        >>> import pandas as pd
        >>> from bnkit.screening import oda
        >>> cases = pd.DataFrame({"rating": [1, 2, 3] * 10, "errors": [0, 0, 4] * 10})
        >>> best = oda.novometric(cases, target="rating", attribute="errors").best
        >>> best.threshold, best.cut, best.ess
        (2.5, 2.0, 100.0)
    """
    if permutations is not None:
        require_count("permutations", permutations, 1, permutation.MAX_SHUFFLES)
    if min_class is not None:
        require_count("min_class", min_class, 1, 10**9)
    entropy = settle_seed(seed)
    if direction is not None and direction not in DIRECTIONS:
        raise DataError(f"There is no direction '{direction}'. {suggest(direction, DIRECTIONS)}")
    table = read_table(cases, expect=[target, attribute])
    outcomes, values = columns.read_pairs(table, target, attribute, cell_names(missing))
    scan = _Scan(outcomes, values, DIRECTIONS.get(direction or ""))
    scan.check(target, attribute)
    models = tuple(spread(scan.summarise, range(len(scan.thresholds))))
    least = min_class or _default_min_class(len(values))
    sound = (m for m in models if min(m.sizes) >= least and (m.stable or not stable))
    passed = [m for m in sound if m.p_unadjusted < ALPHA and m.ess > 0]
    best = min(passed, key=lambda model: model.d, default=None)
    smallest = min(model.p_unadjusted for model in models)
    wanted = {smallest, best.p_unadjusted} if best else {smallest}
    shuffles = permutations or permutation.default_shuffles(len(values), len(models))
    adjusted = {p: scan.adjust(p, shuffles, entropy) for p in wanted}
    return Novometric(
        target=table.require(target),
        attribute=table.require(attribute),
        scan=models,
        best=best,
        p=adjusted[best.p_unadjusted] if best else adjusted[smallest],
        p_any=adjusted[smallest],
        min_class=least,
        n_cases=len(values),
        left_out=len(table) - len(values),
    )


def _default_min_class(n_cases: int) -> int:
    share = max(math.ceil(_LEAST_SHARE * n_cases), _LEAST_CLASS)
    return min(share, _AMPLE_CLASS, math.ceil(n_cases / 4))


class _Scan:
    """Each case's rank on the outcome, and its place among the attribute's levels."""

    def __init__(self, outcomes: np.ndarray, values: np.ndarray, order: Order | None) -> None:
        distinct, self.ranks = np.unique(outcomes, return_inverse=True)
        self.levels, self.places = np.unique(values, return_inverse=True)
        self.thresholds, self.order = cuts_at(distinct, range(1, len(distinct))), order

    def check(self, target: str, attribute: str) -> None:
        columns.require_values(target, self.ranks.max(initial=-1) + 1, 2)
        columns.require_values(attribute, len(self.levels), 2)
        if len(self.ranks) * len(self.thresholds) > MAX_SCAN_CELLS:
            raise LimitError(
                f"{len(self.ranks):,} cases at {len(self.thresholds):,} thresholds are past the "
                f"limit of {MAX_SCAN_CELLS:,} for their product. Round {target} to fewer values."
            )

    def search(self, rank: int) -> Search:
        classes = (self.ranks > rank).astype(np.intp)
        return Search(self.levels, self.places, classes, np.ones(len(classes)), order=self.order)

    def summarise(self, rank: int) -> Threshold:
        search = self.search(rank)
        return Threshold(
            threshold=self.thresholds[rank],
            cut=search.rule.cuts[0],
            rising=search.rule.classes == DIRECTIONS["rising"],
            sizes=tuple(search.sizes.tolist()),
            correct=tuple(search.accuracy.correct.astype(int).tolist()),
            ess=search.accuracy.ess,
            loo_ess=search.held_out.ess,
            stable=search.stable,
            d=d_statistic(search.accuracy.ess, 2),
            p_unadjusted=exact.exact_p(search, search.predicted == search.classes),
            loo_p=exact.fisher_p(search.held_out),
        )

    def reach(self, p: float, rank: int) -> tuple[int, int, int]:
        search = self.search(rank)
        return search.sizes[0], *exact.critical_walks(search, p * _SAME_P)

    def adjust(self, p: float, shuffles: int, seed: int) -> float:
        """The chance that a shuffled scan holds a p as small, at any threshold.

        Bonferroni's bound stands in where it is below anything that the shuffles could show.
        """
        bound = p * len(self.thresholds)
        if bound < 1 / (shuffles + 1) or len(self.thresholds) == 1:
            return bound
        reaches = list(spread(partial(self.reach, p), range(len(self.thresholds))))
        ranks, ends = np.sort(self.ranks), self.search(0).ends
        bounds = np.array(reaches, dtype=float).T.copy()

        def count(rng: np.random.Generator, size: int) -> int:
            checkpoint()
            return _scans_reaching(rng.permuted(np.tile(ranks, (size, 1)), axis=1), ends, *bounds)

        return max(permutation.share_of_hits(count, shuffles, seed, len(ends), len(reaches)), p)


@Kernel
def _scans_reaching(
    shuffled: np.ndarray, ends: np.ndarray, n_low: np.ndarray, upper: np.ndarray, lower: np.ndarray
) -> int:
    """How many rows of outcome ranks take the walk of some threshold to one of its bounds."""
    hits, n_cases, walks = 0, float(len(ends)), np.empty(len(n_low))
    for ranks in shuffled:
        walks[:] = 0
        for case in range(len(ends)):
            rank, reached = ranks[case], 0
            for t in range(len(walks)):
                walks[t] += (n_cases if rank <= t else 0.0) - n_low[t]
                reached += (walks[t] >= upper[t]) | (walks[t] <= lower[t])
            if reached and ends[case]:
                hits += 1
                break
    return hits
