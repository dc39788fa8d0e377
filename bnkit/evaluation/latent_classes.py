"""Latent class and profile analysis of a table, without a network to write."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnkit.errors import listing, require_count, require_seed
from bnkit.evaluation.absolute_fit import p_text
from bnkit.evaluation.class_counts import CLEAR_BIC, Count, counts_grid, counts_up_to
from bnkit.evaluation.classification import BLURRED
from bnkit.evaluation.profiles import Profile, profile
from bnkit.evaluation.residuals import bivariate_residuals
from bnkit.evaluation.sheets import write_tables
from bnkit.evaluation.slices import Unsliced, unsliced
from bnkit.evaluation.study import MAX_BOOTSTRAP, SIGNIFICANT, Study
from bnkit.families.node import class_names
from bnkit.files import PathLike
from bnkit.learning.draft.indicators import indicators, latent_class_model
from bnkit.learning.fit import MAX_RESTARTS, Settings, learn
from bnkit.learning.patients import read_cases
from bnkit.learning.preparation import prepared_on, scaled
from bnkit.learning.result import Fit
from bnkit.learning.withholding import WITHHELD
from bnkit.network.evidence.records import Records
from bnkit.network.io.model_file import definition
from bnkit.network.network import Network
from bnkit.tables.display import Result, Section
from bnkit.tables.progress import progress_bar
from bnkit.tables.reading import Cases, read_table
from bnkit.tables.weights import Weights

MAX_CLASSES = 30
DEFAULT_BOOTSTRAP = 99
DEFAULT_RESTARTS = 30
_UNEQUAL = 1.005  # a design effect that shows in two decimals
_SMALL_SHARE, _SMALL_CASES = 0.05, 25  # the usual warnings for a class that may not replicate


def classes(
    cases: Cases,
    columns: Sequence[str] | str | None = None,
    most: int = 6,
    *,
    ignore: Sequence[str] | str = (),
    missing: Sequence[str | float] | str | float = (),
    spreads: str = "own",
    correlated: bool = False,
    restarts: int = DEFAULT_RESTARTS,
    bootstrap: int = DEFAULT_BOOTSTRAP,
    weights: Weights = None,
    sampling_weights: Weights = None,
    patient: str | None = None,
    seed: int | None = 0,
) -> Classes:
    """Fit 1 to `most` latent classes by maximum likelihood, and say how many to keep.

    Args:
        cases: A table or a file's path. Every row with a finding counts, whatever its gaps.
        columns: The items and scores. By default all but identifiers, constants and free text.
        most: The largest count of classes.
        ignore: Columns to leave out, such as covariates and outcomes.
        missing: Codes for "not measured", in every column.
        spreads: Of the scores: "own" for each class, or "equal" in all.
        correlated: Whether the scores may correlate within a class.
        restarts: Starts for each count. Some split the classes of the last; the rest are random.
        bootstrap: The most samples for each likelihood-ratio test; 0 for none. They have the real
            cases' gaps and covariates, and a test stops early once its verdict is clear.
        weights: Frequencies, as a column's name or one number for each row.
        sampling_weights: A survey's weights, given likewise.
        patient: The column that says who is who, if the table does not show it.
        seed: For the starts and the samples.

    Returns:
        The table over the counts, a recommendation, and each fitted model.

    Example:
        >>> import bnkit, numpy as np, pandas as pd
        >>> rng = np.random.default_rng(0)
        >>> chances = rng.choice([0.1, 0.8], size=(300, 1))
        >>> answers = pd.DataFrame(rng.random((300, 5)) < chances, columns=list("abcde"))
        >>> found = bnkit.classes(answers, most=3, bootstrap=19)
        >>> found.recommended, found.network(2).states("class")
        (2, ('class 1', 'class 2'))
    """
    rng = np.random.default_rng(require_seed(seed))
    require_count("most", most, 1, MAX_CLASSES)
    require_count("restarts", restarts, 1, MAX_RESTARTS)
    require_count("bootstrap", bootstrap, 0, MAX_BOOTSTRAP)
    table = read_table(cases)
    flat, notes = indicators(table, columns, ignore, missing, weights, sampling_weights)
    network = latent_class_model(flat, spreads, correlated)
    records = read_cases(network, table, weights, sampling_weights, patient)
    layout = scaled(network, records)
    study = Study.of(layout, records, bootstrap)
    with progress_bar("Class counts", most) as progress:
        counts = counts_up_to(study, layout, most, restarts, rng, progress)
    remarks = (
        f"In {n:,} of the rows, {text}."
        for text, rows in records.remarks.items()
        if (n := rows.sum())
    )
    notes = " ".join([notes, *remarks]).strip()
    return Classes(network, records, study, counts, int(rng.integers(2**32)), notes)


@dataclass(frozen=True, repr=False)
class Classes(Result):
    """What `classes` found. Wherever a count of classes is left out, it is the recommended one."""

    template: Network  # with one class
    records: Records
    study: Study
    counts: Sequence[Count]
    seed: int  # for the rivals that are fitted when a recommendation is first asked for
    notes: str  # what was set aside or assumed, in reading the columns
    _fits: dict[int, Fit] = field(default_factory=dict)

    @property
    def recommended(self) -> int:
        """The count that BIC chooses, unless its classes are only slices of fewer."""
        return (self._unsliced or self._by_bic).classes

    @property
    def recommendation(self) -> str:
        """The choice in words, with all that speaks against it."""
        return " ".join(self._advice())

    def fit(self, classes: int | None = None) -> Fit:
        """The fit behind one row of the table, with its `parameters`."""
        count = self._count(classes)
        if count.classes not in self._fits:
            latent, *rest = self.template.nodes
            latent = replace(latent, states=class_names(count.classes))
            network = replace(self.template, nodes=(latent, *rest))
            comments = {"": [_HEADER, *filter(None, [self.notes])]}
            network = network.with_text(definition(network, comments))
            ends = np.array([run.point for run in count.fit.solution.runs])
            prepared = prepared_on(count.fit.layout, self.records, 0)
            settings = Settings(prior=0, replicates=0)
            self._fits[count.classes] = learn(network, prepared, settings, starts=ends)
        return self._fits[count.classes]

    def network(self, classes: int | None = None) -> Network:
        """The fitted model, to save, edit, `predict` with or `relate`. Its target is `class`."""
        return self.fit(classes).network

    def profile(self, classes: int | None = None) -> Profile:
        """Each class's size and answers, and the `classification` table."""
        return profile(self.network(classes), 0, self.study.evidence)

    def tables(self, classes: int | None = None, level: float = 0.9) -> dict[str, pd.DataFrame]:
        """A paper's tables: counts, profiles, parameters, classification and residuals."""
        found = self.profile(classes)
        return {
            "counts": self._full_frame(),
            "profiles": found.to_frame(),
            "parameters": self.fit(classes).parameters(level),
            "classification": found.classification,
            "residuals": bivariate_residuals(self.network(classes), self.records),
        }

    def save_tables(
        self, path: PathLike, classes: int | None = None, level: float = 0.9, *, force: bool = False
    ) -> None:
        """Write `tables` as the sheets of an .xlsx file, or as CSV files named after `path`."""
        write_tables(self.tables(classes, level), path, force=force, kind="table of classes")

    def sections(self, classes: int | None = None) -> Iterable[Section]:
        names = [node.name for node in self.template.nodes if not node.latent]
        yield f"{self.study.cases:,.0f} cases of {listing(names, most=30)}. {self.notes}".strip()
        yield counts_grid(self.to_frame())
        yield "\n".join(self._advice())
        if self._count(classes).classes > 1:
            yield from self.profile(classes).grids()
            yield from (note for note in self.fit(classes).notes if note.startswith(WITHHELD))

    def to_frame(self) -> pd.DataFrame:
        """A row for each count. `p_value` is the bootstrap test against one class fewer."""
        return pd.DataFrame([count.row() for count in self.counts])

    def to_dict(self, classes: int | None = None) -> dict[str, Any]:
        return {
            "cases": self.study.cases,
            "columns": [node.name for node in self.template.nodes if not node.latent],
            "counts": self._full_frame().to_dict("records"),
            "recommended": self.recommended,
            "recommendation": self.recommendation,
            "chosen": self.profile(classes).to_dict(),
            "notes": self.notes,
        }

    def _full_frame(self) -> pd.DataFrame:
        return self.to_frame().assign(
            g2_df=[count.absolute.df for count in self.counts],
            g2_p=[count.absolute.p for count in self.counts],
            identified=[count.fit.identified for count in self.counts],
            starts_at_best=[count.fit.solution.reached for count in self.counts],
        )

    def _count(self, classes: int | None) -> Count:
        chosen = self.recommended if classes is None else classes
        return self.counts[require_count("classes", chosen, 1, len(self.counts)) - 1]

    @property
    def _sound(self) -> list[Count]:
        return [count for count in self.counts if count.fit.identified and not count.is_spurious]

    @property
    def _by_bic(self) -> Count:
        """The sound count with the lowest BIC, or a smaller one within 2 of it."""
        lowest = self._lowest("bic").bic
        return next(count for count in self._sound if count.bic <= lowest + CLEAR_BIC)

    @cached_property
    def _unsliced(self) -> Unsliced | None:
        return unsliced(self._by_bic, self.records, 0, self.seed)

    def _lowest(self, criterion: str) -> Count:
        return min(self._sound, key=lambda count: count.figures[criterion])

    def _advice(self) -> Iterator[str]:
        chosen, lowest = self._count(None), self._lowest("bic")
        choice = f"Keep {_in_words(chosen.classes)}"
        rivals = [count for count in self._sound if count is not chosen]
        if self._unsliced:
            yield (
                f"{choice}: among normal classes BIC is lowest with {lowest.classes}, but "
                f"{self._unsliced}."
            )
        elif gain := chosen.bic - lowest.bic:
            yield f"{choice}: BIC falls by only {gain:.1f} with {lowest.classes}."
        elif rivals:
            rival = min(rivals, key=lambda count: count.bic)
            yield f"{choice}: BIC is lowest, by {rival.bic - chosen.bic:.1f} over {rival.classes}."
        else:
            yield f"{choice}: no other count could be compared."
        if self.study.design_effect > _UNEQUAL:
            yield (
                f"The weights are unequal, so the criteria count {self.study.effective:,.0f} "
                f"cases (a design effect of {self.study.design_effect:.2f})."
            )
        by_aic, by_sabic = (self._lowest(key).classes for key in ("aic", "sabic"))
        if {by_aic, by_sabic} != {chosen.classes}:
            yield f"AIC is lowest with {by_aic}, and the adjusted BIC with {by_sabic}."
        yield from self._on_bootstrap(chosen)
        if chosen is self.counts[-1]:
            yield "No more classes were tried. Raise 'most' to see whether BIC goes on falling."
        if not math.isnan(chosen.absolute.g2) or not self.study.evidence.scores:
            which = f"The model with {_in_words(chosen.classes)}"
            verdict = str(chosen.absolute).replace("The model", which)
            yield verdict + " Examine it to see where." * chosen.absolute.fails
        yield from self._cautions(chosen)

    def _on_bootstrap(self, chosen: Count) -> Iterator[str]:
        if len(self._sound) < 2:
            return
        if reason := self.study.untested:
            yield f"There is no bootstrap test, as {reason}."
        elif SIGNIFICANT * (self.study.bootstrap + 1) < 1:
            yield "The bootstrap test has too few samples to reach p = 0.05. Give it 19 or more."
        elif stop := next((c for c in self._sound[1:] if c.p_value > SIGNIFICANT), None):
            verb = "agrees" if stop.classes == chosen.classes + 1 else f"chooses {stop.classes - 1}"
            gain = f"{stop.classes} gain no more than chance would ({p_text(stop.p_value)})"
            yield f"The bootstrap test {verb}: {gain}."
        else:
            yield f"The bootstrap test accepts each further class, up to {self._sound[-1].classes}."
        if self._unsliced and not self.study.untested:
            yield "That test, like the table, takes every class to be normal."

    def _cautions(self, chosen: Count) -> Iterator[str]:
        share, entropy = chosen.figures["smallest"], chosen.figures["entropy"]
        if chosen.classes > 1 and (share < _SMALL_SHARE or share * self.study.cases < _SMALL_CASES):
            size = f"{share:.1%} of the cases, or about {share * self.study.cases:,.0f}"
            yield f"The smallest class has {size}, and may not recur in another sample."
        if entropy < BLURRED:
            yield f"With an entropy of {entropy:.2f}, many a case's class is in doubt."
        if loose := [count.classes for count in self.counts if not count.fit.identified]:
            yield (
                f"With {listing(loose, 'or')} classes the model is not identified: these columns "
                "are too few to tell so many apart. Such rows are neither tested nor recommended."
            )
        if spurious := [c.classes for c in self.counts if c.is_spurious and c.fit.identified]:
            yield (
                f"With {listing(spurious, 'or')} classes, one closes in on a few cases. Such rows "
                "are not recommended, since a few cases can always be fitted closely."
            )
        if lucky := [c.classes for c in self._sound[1:] if c.fit.solution.reached == 1]:
            yield (
                f"With {listing(lucky, 'or')} classes only one start reached the best fit, so a "
                "better one may exist. Try more restarts."
            )


_HEADER = (
    "Latent classes at the maximum of the likelihood. To name them, list the names under "
    "'latent' and add an anchor. After an edit, refit with 'bnkit fit --prior 0'. To diagnose "
    "new patients, refit without that option, so that no chance is 0 or 1."
)


def _in_words(count: int) -> str:
    return "one class" if count == 1 else f"{count} classes"
