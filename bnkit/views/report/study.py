"""All that a report tells, and the tables that describe its cases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bnkit.discretize.privacy import LEAST_PATIENTS
from bnkit.errors import listing
from bnkit.evaluation.examination import Examination
from bnkit.evaluation.performance import Performance, count
from bnkit.evaluation.result import Evaluation
from bnkit.evaluation.validation import Validation
from bnkit.inference.flags import doubts_of
from bnkit.network.evidence.readers import Reader
from bnkit.network.evidence.records import Records
from bnkit.network.network import Network
from bnkit.tables.cells import column_key
from bnkit.tables.display import Grid
from bnkit.views.report.pictures import Portrait


@dataclass(frozen=True)
class Study:
    model: Network
    records: Records
    own: bool  # whether the model was fitted on these cases
    level: float
    results: Mapping[str, Evaluation | Validation]  # by target
    examination: Examination | None
    parameters: pd.DataFrame | None
    portrait: Portrait
    curves: Mapping[str, str]  # as HTML, by target

    @property
    def title(self) -> str:
        targets = listing(map(self.label, self.model.targets))
        name = self.model.name or (f"a model for {targets}" if targets else "a Bayesian network")
        if self.own:
            return (
                f"Development and cross-validation of {name}"
                if self.results
                else f"Development of {name}"
            )
        return f"Validation of {name}" if self.results else f"Description of {name}, not validated"

    @cached_property
    def performances(self) -> dict[str, Performance]:
        """The model's own, by target."""
        return {name: next(iter(found.compared().values())) for name, found in self.results.items()}

    @cached_property
    def readers(self) -> list[Reader]:
        """Of the columns that the model reads."""
        return [reader for reader in self.model.readers if not reader.node.latent]

    @cached_property
    def cases(self) -> np.ndarray:
        """How many cases each row is."""
        weights = self.records.weights
        return (
            (weights > 0).astype(float)
            if self.records.sampled or self.records.shares is not None
            else weights
        )

    @property
    def doubts(self) -> list[str]:
        """Each thing to bear in mind, once."""
        fitted = doubts_of(self.model)
        found = [*fitted]
        for name, result in self.results.items():
            notes = [*result.notes, *self.performances[name].cautions()]
            found += [note for note in notes if not note.endswith(fitted)]
        return list(
            dict.fromkeys([*found, *(self.examination.suggestions if self.examination else ())])
        )

    def label(self, name: str) -> str:
        return self.model.readers[name].node.label or name

    def predictors(self) -> Grid:
        rows = []
        for reader in (reader for reader in self.readers if reader.name not in self.model.targets):
            node = reader.node
            form = listing(reader.states, "or", 8)
            if node.score:
                form = f"a number{f', in {node.score.unit}' * bool(node.score.unit)}"
            adjusted = f", adjusted for {listing(node.covariates)}" * bool(node.covariates)
            rows.append((node.heading, node.label, form + adjusted, ", ".join(node.parents)))
        return Grid(("column", "label", "recorded as", "depends on"), rows)

    def characteristics(self) -> Grid:
        rows = [row for reader in self.readers for row in self._described(reader)]
        rule = f"; findings under {LEAST_PATIENTS} cases are hidden, with any that reveal them"
        title = "The cases" + rule * any("hidden" in row[2] for row in rows)
        return Grid(("", "", "cases (share), or mean (SD)", "not recorded"), rows, title)

    def _described(self, reader: Reader) -> Iterator[tuple[str, ...]]:
        records, name, label = self.records, reader.name, self.label(reader.name)
        seen = records.seen(name) if name in records else np.zeros(len(records), bool)
        blank = self._share(~seen, np.ones(len(seen), bool))
        if name in records.states and seen.any():
            members = [records.states[name] == place for place in range(len(reader.states))]
            counts = np.array([self.cases @ rows for rows in members])
            # Every measure of accuracy gives away the counts of a target that is scored.
            hidden = _hidden(counts) & (name not in self.results)
            if hidden.any() and not seen.all() and self._is_subgroup(reader):
                blank = "hidden"  # the subgroups may pool the blanks with a hidden state
            for place, state in enumerate(reader.states):
                share = "hidden" if hidden[place] else self._share(members[place], seen)
                yield "" if place else label, state, share, "" if place else blank
            return
        scores, text = records.numbers(name) if name in records.scores else np.nan * seen, ""
        if self.cases @ (known := np.isfinite(scores)) >= 2 * LEAST_PATIENTS:
            mean = np.average(scores[known], weights=records.weights[known])
            sd = np.sqrt(np.average((scores[known] - mean) ** 2, weights=records.weights[known]))
            decimals = max(1 - int(np.floor(np.log10(sd or 1))), 0)
            text = f"{mean:z,.{decimals}f} ({sd:,.{decimals}f})"
        yield label, reader.node.score.unit if reader.node.score else "", text, blank

    def _is_subgroup(self, reader: Reader) -> bool:
        found = (own.subgroups for own in self.performances.values())
        return column_key(reader.node.heading) in {column_key(s.column) for s in found if s}

    def _share(self, rows: np.ndarray, among: np.ndarray) -> str:
        cases, weights = count(self.cases @ rows), self.records.weights
        return f"{cases:,} ({weights @ rows / (weights @ among):.0%})" if cases else "0"


def _hidden(counts: np.ndarray) -> np.ndarray:
    """The small counts, and the next smallest until their total tells nothing of them."""
    hidden = (counts > 0) & (counts < LEAST_PATIENTS)
    for place in np.lexsort((counts, counts == 0)):
        if hidden.any() and (hidden.sum() < 2 or counts @ hidden < LEAST_PATIENTS):
            hidden[place] = True
    return hidden
