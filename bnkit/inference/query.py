"""One patient's evidence on the engine: the runs that a diagnosis and its reasons need."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bnkit.engine.propagation import Pass
from bnkit.errors import EvidenceError, listing
from bnkit.families.node import ROUNDING
from bnkit.inference.densities import read_scores, with_tables
from bnkit.network.diseases import Target, chosen_targets
from bnkit.network.evidence.findings import Finding, log_factor, read_findings
from bnkit.network.network import Network
from bnkit.network.specification import target_of
from bnkit.tables.cells import cell_name, parse_number

BaseRates = Mapping[str, float]


class Query:
    """Findings against every set of tables: the main fit first, then its replicates."""

    def __init__(
        self,
        network: Network,
        evidence: Mapping[str, Any],
        base_rates: BaseRates | None,
        target: Target = None,
    ) -> None:
        self.network, self.target = network, target
        self.spans = network.structure.spans
        self.found = read_findings(network, evidence)
        self.findings, self.covariates = self.found.items, self.found.covariates
        self.reading = read_scores(network, self.findings, self.covariates)
        self.tables = with_tables(network, network.tables_at(self.covariates).T, self.reading)
        self.tilts = None if base_rates is None else tilts(network, base_rates, self.rated)

    @cached_property
    def targets(self) -> tuple[str, ...]:
        return chosen_targets(self.network, self.target)

    @cached_property
    def rated(self) -> str:
        """The node that base rates concern: the model's own target, or else the one chosen."""
        chosen = self.target and len(self.targets) == 1 and len(self.network.targets) != 1
        if len(self.network.targets) > 1 and not chosen:
            raise EvidenceError("Base rates concern one target. Choose it with --target.")
        return self.targets[0] if chosen else target_of(self.network)

    def likelihoods(self, findings: Sequence[Finding]) -> np.ndarray:
        """Shaped (levels, 1, 1), or (levels, 1, sets) where they differ from set to set."""
        spans, numbers = self.spans, self.network.numbers
        flat = np.ones(spans[-1].stop)
        read: dict[int, np.ndarray] = {}
        for finding in findings:
            if (v := numbers[finding.name]) in self.reading.likelihoods:
                read |= self.reading.likelihoods[v]
            else:
                flat[spans[v]] = finding.likelihoods
        likelihoods = flat[:, None, None]
        if self.tilts is not None or self.reading.without:
            likelihoods = likelihoods.repeat(self.tables.shape[1], axis=2)
        for v, own in read.items():
            likelihoods[spans[v], 0] = own
        if self.tilts is not None:
            likelihoods[self.span(self.rated), 0] *= self.tilts.T
        return likelihoods

    def span(self, name: str) -> slice:
        return self.network.spans[name]

    def run(self, findings: Sequence[Finding]) -> Pass:
        given = self.tables, self.likelihoods(findings)
        return self.network.narrower.run(*given) or self.network.propagator.run(*given)

    def run_all(self) -> Pass:
        """The run with every finding, which must be possible."""
        run = self.run(self.findings)
        if run.logarithmic and run.total[0, 0] == -math.inf:
            raise self._impossible()
        return run

    def beliefs(self, run: Pass) -> np.ndarray:
        """P(level | evidence) shaped (levels, n), under each set of tables that answers.

        Those are the replicates that find the evidence possible, or else the main fit.
        """
        beliefs = run.beliefs[:, 0]
        return (
            beliefs[:, self.possible(run)]
            if run.logarithmic
            else beliefs[:, self.network.answering]
        )

    def possible(self, run: Pass) -> np.ndarray:
        sets = np.flatnonzero(run.log_evidence[0] > -math.inf)
        return sets[1:] if len(sets) > 1 else sets

    @cached_property
    def before(self) -> Pass:
        """The run without findings, for a patient with these covariates."""
        return self.run(())

    @property
    def log_factor(self) -> float:
        """The logarithm of all that the main fit's likelihoods were divided by."""
        factors = (log_factor(self.network, each, self.covariates) for each in self.findings)
        return self.reading.log_factor + sum(factors)

    def log_evidence(self, run: Pass) -> float:
        start = 0 if self.tilts is None else self.before.log_evidence[0, 0]
        return float(run.log_evidence[0, 0] - start + self.log_factor)

    def _impossible(self) -> EvidenceError:
        def fails(findings: Sequence[Finding]) -> bool:
            return bool(self.run(findings).log_evidence[0, 0] == -math.inf)

        found = self.findings
        place = bisect_left(range(len(found)), True, key=lambda n: fails(found[: n + 1]))
        last = found[place]
        others = [f"{f.name}={f.text}" for f in found[:place]]
        context = "" if fails([last]) else f" together with {listing(others)}"
        return EvidenceError(
            f"{last.name}={last.text} is impossible{context}: the model gives it probability 0. "
            "Check the finding, or the zeros in the tables.",
            last.name,
        )


def tilts(network: Network, base_rates: BaseRates, target: str) -> np.ndarray:
    """The likelihood on the target, shaped (sets, states), that turns its rates into a clinic's."""
    reader = network.readers[target]
    rates = np.full(len(reader.states), np.nan)
    for state, rate in base_rates.items() if hasattr(base_rates, "items") else ():
        rates[reader.require_state(cell_name(state))] = parse_number(cell_name(rate))
    if not (rates.min() >= 0 and abs(rates.sum() - 1) <= ROUNDING):
        raise reader.error(
            f"needs a base rate for each of {listing(reader.states)}. "
            "Give them by name, as shares that sum to 1."
        )
    spans = network.structure.spans
    run = network.propagator.run(network.table_sets.T, np.ones((spans[-1].stop, 1, 1)))
    own = run.beliefs[network.spans[reader.name], 0].T
    if (never := (own[0] == 0) & (rates > 0)).any():
        raise reader.error(
            f"is never {reader.states[never.argmax()]} in this model. Give it rate 0."
        )
    ratios = rates / np.maximum(own, 1e-200)
    return ratios / ratios.max(axis=1, keepdims=True)
