"""A dynamic network, whose logistic nodes may have an effect for each practice."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from bnkit.errors import NetworkError, require_count
from bnkit.families.node import Node
from bnkit.network.io.fitted_block import fitted_data, packed
from bnkit.network.io.model_file import model_text
from bnkit.network.layout import Scaling
from bnkit.network.model import Fitted
from bnkit.network.network import Network
from bnkit.tables.display import Grid, Section
from bnkit.temporal.dbn.filtering import follow
from bnkit.temporal.dbn.multilevel import Logistic, Spreads
from bnkit.temporal.dbn.patient_tables import PatientTables, covariate
from bnkit.temporal.dbn.slices import MAX_SLICES, Slices
from bnkit.temporal.definition import clock_data, in_newest_format
from bnkit.temporal.follow_up import Record
from bnkit.temporal.model import (
    Conditions,
    Course,
    Model,
    Outlook,
    by_item,
    draw,
    impossible,
    likelihood_rows,
    read_items,
    steps_in,
    with_covariates,
)
from bnkit.temporal.visits import Visits, on_schedule


@dataclass(frozen=True, eq=False, repr=False)
class DynamicNetwork(Model):
    """`items` is the first visit's network; `slices` adds the links to the visit before."""

    slices: Slices
    text: str  # as its author wrote it
    logistic: Mapping[str, Logistic] = field(default_factory=dict)
    group: str = ""
    spreads: Spreads = field(default_factory=dict)  # of the covariates

    @property
    def covariates(self) -> list[str]:
        return list({name: 0 for own in self.logistic.values() for name in own.covariates})

    @property
    def extra_columns(self) -> list[str]:
        return [self.group] * bool(self.group) + self.covariates

    def unroll(self, n_slices: int) -> Network:
        """An ordinary network, with nodes such as "diabetes 0" and "diabetes 1".

        Its scores read raw values, and it keeps the fit's replicates for its intervals.
        """
        if self.logistic:
            raise NetworkError(
                "Logistic nodes differ from patient to patient, so cannot be unrolled."
            )
        structure = self.slices.unrolled(require_count("n_slices", n_slices, 1, MAX_SLICES))
        names = [f"{node.name} {t}" for t in range(n_slices) for node in self.items.nodes]
        originals, tables = self.items.nodes * n_slices, self.slices.table_sets
        renamed = {
            v: {
                n.name: names[v - v % len(self.items.nodes) + u]
                for u, n in enumerate(self.items.nodes)
            }
            for v in range(len(names))
        }
        nodes, scales = [], {}
        for v, (node, above) in enumerate(zip(originals, structure.parents, strict=True)):
            column = "" if not node.column else f"{node.column} {v // len(self.items.nodes)}"
            kept = {
                key: getattr(node, key)
                for key in ("latent", "score", "missing", "codes", "blank", "other")
            }
            if node.score and (scale := self.items.scales.get(node.name)):
                trends = tuple(
                    replace(t, name=renamed[v].get(t.name, t.name)) for t in scale.axis.trends
                )
                scales[names[v]] = replace(scale, axis=replace(scale.axis, trends=trends))
                kept["score"] = replace(
                    node.score, adjust=tuple(renamed[v].get(c, c) for c in node.score.adjust)
                )
            table = None if self.items.fitted else structure.table(tables[0], v)
            nodes.append(
                Node(
                    names[v],
                    node.states,
                    tuple(names[u] for u in above),
                    table,
                    column=column,
                    **kept,
                )
            )
        network = Network(
            tuple(nodes),
            self.items.name,
            missing=self.items.missing,
            hard_cuts=self.items.hard_cuts,
        )
        if not self.items.fitted:
            return network
        flat = np.hstack([tables[:, structure.cells(v)] for v in range(len(names))])
        return network.with_fit(Fitted.of(network.laid_out(Scaling(scales)), flat))

    def design(self, name: str, parents: np.ndarray) -> np.ndarray:
        """A logistic node's terms without its covariates, from states shaped (parents, rows)."""
        later, skipped = self.slices.later, int(self.slices.links[name].irreversible)
        sizes = later.structure.shape(later.number(name))
        columns = [
            parents[u] == k for u in range(skipped, len(parents)) for k in range(1, sizes[u])
        ]
        return np.column_stack([np.ones(parents.shape[1]), *columns])

    def chances(
        self,
        name: str,
        parents: np.ndarray,
        covariates: Mapping[str, Any],
        effects: np.ndarray,
        sets: Any = 0,
    ) -> np.ndarray:
        """A logistic node's distribution, on a last axis, for each column of parents' states."""
        own, design = self.logistic[name], self.design(name, parents)
        numbers = self.numbers(name)[sets]
        slopes = np.moveaxis(numbers[..., design.shape[1] : -1, None], -2, 0)
        logits = numbers[..., : design.shape[1]] @ design.T + effects
        chances = scipy.special.expit(
            logits + sum(covariates[c] * x for c, x in zip(own.covariates, slopes, strict=True))
        )
        if self.slices.links[name].irreversible:
            chances = np.where(parents[0] == 1, 1, chances)
        return np.stack([1 - chances, chances], axis=-1)

    def numbers(self, name: str) -> np.ndarray:
        """A logistic node's coefficients and sigma, in a row for each set of tables."""
        own = self.logistic[name]
        if own.coefficients is None:
            raise NetworkError(
                f"There are no coefficients yet for {name}. "
                "Fit the network to visits first (bnkit temporal fit), or write them."
            )
        rows = np.vstack(
            [
                np.append(own.coefficients, own.sigma),
                *(() if own.replicates is None else own.replicates),
            ]
        )
        return np.resize(rows, (len(self.slices.table_sets), rows.shape[1]))

    def answerable(self, visits: Visits) -> Visits:
        blank, missing = np.full(len(visits), np.nan), self.items.missing
        return with_covariates(
            visits,
            (
                covariate(visits, c, missing) if visits.table.find(c) else blank
                for c in self.covariates
            ),
        )

    def recorded(self, visits: Visits) -> dict[str, Record]:
        static = {name for name, link in self.slices.links.items() if link.is_static}
        return {name: own for name, own in super().recorded(visits).items() if name not in static}

    def course(self, visits: Visits, horizon: float | None, together: Conditions) -> Course:
        """A group's effects last, so the whole course is worked out for each, and then averaged."""
        schedule = on_schedule(visits)
        n_slices = len(schedule) + len(self.ahead(horizon)) - 1
        encoded, patients = read_items(self.items, visits), PatientTables.of(self, visits, schedule)
        structure, tables = patients.untied(n_slices, np.zeros(1, np.intp), np.zeros(1, np.intp))
        seen = likelihood_rows(map(schedule.column, encoded.columns.values()))
        found = follow(self.items, structure, tables, patients.weights, seen, together)
        if (wrong := found.log_evidence[schedule.slots] == -np.inf).any():
            raise impossible(visits.table.where(int(wrong.argmax())))
        note = f"This is for a new {self.group or 'group'}: the average over all that there may be."
        return Course(
            np.arange(n_slices) * self.clock.pace,
            len(schedule),
            by_item(self.items, found.filtered),
            by_item(self.items, found.smoothed),
            found.together,
            float(found.log_evidence[-1] + encoded.log_factors.sum()),
            (*schedule.notes, *[note] * (len(patients.weights) > 1 and not patients.groups[0])),
        )

    def outlook(self, visits: Visits, offsets: np.ndarray, replicated: bool = False) -> Outlook:
        """Subjects with as many steps share a plan, and those alike in all share their runs."""
        schedule, n_sets = on_schedule(visits), len(self.slices.table_sets) if replicated else 1
        seen = likelihood_rows(
            map(schedule.column, read_items(self.items, visits).columns.values())
        )
        patients, lengths = PatientTables.of(self, visits, schedule), np.diff(schedule.starts)
        ahead = round(offsets[-1] / self.clock.pace)
        beliefs = np.empty((n_sets, visits.n_subjects, ahead + 1, seen.shape[1]))
        for length in np.unique(lengths).tolist():
            subjects = np.flatnonzero(lengths == length)
            steps = schedule.starts[subjects, None] + np.arange(length)
            keys = [
                seen[steps].reshape(len(steps), -1),
                pd.factorize(patients.groups[subjects])[0][:, None],
            ]
            keys += [values[steps] for values in patients.covariates.values()]
            _, distinct, copies = np.unique(
                np.hstack(keys), axis=0, return_index=True, return_inverse=True
            )
            whole = np.pad(seen[steps[distinct]], [(0, 0), (0, ahead), (0, 0)], constant_values=1)
            found = patients.beliefs(whole, subjects[distinct], n_sets)
            beliefs[:, subjects] = found[:, copies.ravel(), length - 1 :]
        return Outlook.stepwise(by_item(self.items, beliefs), offsets, self.clock.pace)

    def simulated(self, n: int, duration: float, rng: np.random.Generator) -> pd.DataFrame:
        """Subjects come from the square root of as many new groups, with normal covariates."""
        n_slices, width = 1 + steps_in(duration, self.clock.pace), len(self.items.nodes)
        structure, tables = self.slices.unrolled(n_slices), self.slices.tables
        groups = np.arange(n) * math.isqrt(n) // n
        effects = {k: rng.normal(0, own.sigma, n)[groups] for k, own in self.logistic.items()}
        spreads = dict.fromkeys(self.covariates, (0.0, 1.0)) | dict(self.spreads)
        covariates = {c: rng.normal(mean, sd, n).round(3) for c, (mean, sd) in spreads.items()}
        levels = np.empty((n_slices * width, n), np.int16)
        for v in (t * width + v for t in range(n_slices) for v in self.items.order):
            name, parents = self.items.nodes[v % width].name, levels[list(structure.parents[v])]
            if v >= width and name in self.logistic:
                chances = self.chances(name, parents, covariates, effects[name])
            else:
                chances = structure.table(tables, v)[tuple(parents)]
            levels[v] = draw(np.broadcast_to(chances, (n, structure.sizes[v])), rng)
        owners, steps = np.divmod(np.arange(n * n_slices), n_slices)
        by_row = levels.reshape(n_slices, width, n).transpose(1, 2, 0).reshape(width, -1)
        frame = self.long_table(owners, steps * self.clock.pace, by_row, rng)
        extra = covariates | ({self.group: groups + 1} if self.group else {})
        return frame.assign(**{name: values[owners] for name, values in extra.items()})

    def to_frame(self) -> pd.DataFrame:
        """Every table entry. A linked node has one table for the first visit, and one for later."""
        first, later, links = self.items.entries(), self.slices.later.entries(), self.slices.links
        first.insert(1, "visit", np.where(first["node"].isin(list(links)), "first", "every"))
        later.insert(1, "visit", "later")
        later = later[later["node"].isin(list(links.keys() - self.logistic.keys()))]
        return pd.concat([first, later], ignore_index=True)

    def sections(self) -> Iterable[Section]:
        yield from self.items.heading()
        rows = [
            (n.name, ", ".join(n.parents), ", ".join(link.previous) if link else "")
            for n in self.items.nodes
            for link in [self.slices.links.get(n.name)]
        ]
        yield Grid(["node", "parents", "from the visit before"], rows)

    def to_yaml(self) -> str:
        if not self.items.fitted:
            return self.text
        fitted = clock_data(self.clock) | {
            "first": fitted_data(self.items),
            "logistic": {name: _logistic_data(own) for name, own in self.logistic.items()},
            "covariates": dict(self.spreads),
            "later": fitted_data(self.slices.later),
        }
        return model_text(
            in_newest_format(self.text, len(self.slices.table_sets) > 1),
            {key: part for key, part in fitted.items() if part},
        )

    def with_slices(self, slices: Slices) -> DynamicNetwork:
        return replace(self, items=slices.first, slices=slices)


def _logistic_data(own: Logistic) -> dict[str, Any]:
    assert own.coefficients is not None
    coefficients = dict(zip(own.terms, own.coefficients.tolist(), strict=True))
    data = {"coefficients": coefficients, "sigma": own.sigma, "effects": dict(own.effects)}
    return data | (
        {"replicates": packed(own.replicates)}
        if own.replicates is not None and own.replicates.size
        else {}
    )
