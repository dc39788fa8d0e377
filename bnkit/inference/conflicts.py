"""How badly each row's findings agree under the main fit: within each domain, and as a whole.

Every measure is the logarithm of how much rarer some findings are together than if unrelated.
The more findings a model has, the likelier one of them looks odd by chance. So each limit is
raised until few of the model's own simulated cases pass it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from bnkit.discretize.scale import Graded, rounded
from bnkit.engine.batch import Column
from bnkit.engine.parallel import spread
from bnkit.engine.propagation import Propagator, log
from bnkit.engine.sampling import sample
from bnkit.errors import LimitError
from bnkit.families.correlated import Correlated
from bnkit.inference.trunk import Trunk
from bnkit.network.network import Network

CONFLICTING = math.log(4)  # the least by which findings must be rarer together than if unrelated
OUT_OF_PLACE = math.log(20)  # the least by which all the others must make one finding rarer
# The shares of simulated cases that may be flagged. They leave room for chance below 5%.
DOMAINS_ALARM, WHOLE_ALARM = 0.03, 0.01
_SIMULATED = 4000  # cases; enough to share the alarms among a hundred domains
_FEWEST_SIMULATED = 200  # in one block; fewer cannot place a limit that 1% pass
_TRUNK_ROWS = 5000  # from which it pays to take the leaves off the network
_MOST_PAIRED = 32  # findings; a larger domain pairs only those most against each of its states
_BLOCK_CELLS = 2**20  # of workspace for a block of rows, as in one run of the engine
_DECIMALS = 9  # measures are rounded, so that ties fall the same way for one row and for many

Columns = Mapping[int, Column]
Positions = Mapping[str, np.ndarray]  # of the scores that are read by their densities


class _Rows(NamedTuple):
    weights: np.ndarray
    scores: Positions


class Conflict(NamedTuple):
    """`score` is log(Π P(finding) / P(all findings)); `finding` fits the others least."""

    score: float
    finding: str | None
    flagged: bool


class Verdict(NamedTuple):
    """For each row, the variable that fits least and its opponent, or -1 for all the others."""

    score: np.ndarray
    odd: np.ndarray
    opponent: np.ndarray
    flagged: np.ndarray


class _Domain(NamedTuple):
    shares: np.ndarray  # P(state)
    tables: dict[int, np.ndarray]  # for each member, P(level | state) shaped (states, levels)


@lru_cache(maxsize=8)
def judge_of(network: Network) -> Judge:
    return Judge(network)


class Judge:
    """A model's domains and limits. Cases are simulated only once some row looks odd."""

    def __init__(self, network: Network) -> None:
        self.network, self.spans = network, network.structure.spans
        self.tables = network.table_sets[:1].T
        self.n_levels = self.spans[-1].stop
        # A correlated domain is judged within itself, and counts as one finding among the rest.
        self.correlated = [f for f in network.families if isinstance(f, Correlated) and f.scores]
        inside = {v for family in self.correlated for v in family.scores}
        self.tests = [
            v
            for v, n in enumerate(network.nodes)
            if (n.is_correlated or not n.latent)
            and n.name not in network.targets
            and v not in inside
        ]

    def verdicts(self, columns: Columns, n_rows: int, scores: Positions) -> Iterator[Verdict]:
        """One for each domain with several findings, and last one for the findings as a whole."""
        if len(columns) < 2 or not self._propagator:
            return
        families = [f.for_rows(_Rows(np.ones(n_rows), scores)) for f in self.correlated]
        for number, family in enumerate(families):
            if len(family.scores.keys() & columns.keys()) > 1:
                misfits = self._misfits(family)
                score, odd = (
                    misfits.max(axis=1),
                    np.take(list(family.scores), misfits.argmax(axis=1)),
                )
                if (flagged := score > OUT_OF_PLACE).any():
                    flagged &= score > self._correlated_limits[number]
                yield Verdict(np.maximum(score, 0), odd, np.full(n_rows, -1), flagged)
        if len(columns := self._joined(columns, families, n_rows)) < 2:
            return
        for number, domain in enumerate(self._domains):
            if len(domain.tables.keys() & columns.keys()) > 1:
                score, odd, opponent = _worst_pairs(domain, columns, n_rows)
                if (flagged := score > CONFLICTING + 10**-_DECIMALS).any():
                    flagged &= score > self._domain_limits[number]
                yield Verdict(score, odd, opponent, flagged)
        score, odd, excess, n_findings = self._whole(columns, n_rows)
        if (flagged := excess > 0).any():
            # Too large a network to simulate gets Bonferroni's correction instead.
            flagged &= excess > (
                log(n_findings) if self._whole_limit is None else self._whole_limit
            )
        yield Verdict(score, odd, np.full(n_rows, -1), flagged)

    def _misfits(self, family: Correlated) -> np.ndarray:
        shares = self._shares[self.spans[family.head]]
        return family.misfits(self.network.points[0], shares).round(_DECIMALS)

    def _joined(self, columns: Columns, families: list[Correlated], n_rows: int) -> Columns:
        """The findings, with each correlated domain's likelihood in place of its scores."""
        for family in families:
            if family.low is not None and not np.isnan(family.low).all():
                chances = family.chances(self.network.points[:1], slice(0, n_rows))[0][0].T
                columns = {v: column for v, column in columns.items() if v not in family.scores}
                columns[family.head] = Column(np.arange(n_rows), chances)
        return columns

    def _whole(self, columns: Columns, n_rows: int) -> list[np.ndarray]:
        """The score, the odd variable, how far either passes its least limit, and the findings."""
        network, shares = self.network, self._shares
        trunk = Trunk(network.propagator, self.tables, {})
        if n_rows >= _TRUNK_ROWS:
            trunk = Trunk.of(network.structure, network.table_sets[0], shares, columns)
        propagator, leaves = trunk.propagator, trunk.leaves
        variables, spans = np.array(sorted(columns, reverse=True)), propagator.structure.spans
        kept = [v for v in variables.tolist() if v not in leaves]
        order = np.argsort([*kept, *leaves])[::-1]

        def block(rows: slice) -> tuple[np.ndarray, ...]:
            likelihoods = np.ones((spans[-1].stop, rows.stop - rows.start))
            for v in kept:
                likelihoods[spans[v]] = columns[v].vectors.take(columns[v].codes[rows], axis=0).T
            divisors, shape = trunk.absorb(likelihoods, rows), (len(kept), likelihoods.shape[1])
            run = propagator.run(trunk.tables, likelihoods[:, :, None])
            chances = [shares[self.spans[v]].dot(likelihoods[spans[v]]) for v in kept]
            alone = np.log(np.maximum(chances, 1e-320)).reshape(shape)
            add = np.logaddexp if run.logarithmic else np.add
            others = np.array([add.reduce(run.gradients[spans[v], :, 0]) for v in kept]).reshape(
                shape
            )
            together = run.log_evidence[:, 0]
            together = np.where(together > -np.inf, together, np.inf)  # impossible: no conflict
            misfits = alone + (others if run.logarithmic else log(others)) - together
            score = alone.sum(axis=0) - together - divisors
            if leaves:
                own = [leaf.alone.take(leaf.codes[rows]) for leaf in leaves.values()]
                alone = np.vstack([alone, *own])[order]
                misfits = np.vstack([misfits, trunk.misfits(run, rows)])[order]
            found = alone < -1e-12  # a blank is no finding
            misfits = np.where(found, misfits.round(_DECIMALS), -np.inf)
            excess = np.maximum(score - CONFLICTING, misfits.max(axis=0) - OUT_OF_PLACE)
            return score, variables[misfits.argmax(axis=0)], excess.round(_DECIMALS), found.sum(0)

        return _in_blocks(block, n_rows, propagator.plan.size + 8 * len(leaves))

    @cached_property
    def _propagator(self) -> Propagator | None:
        """None past the exact limit, where only full rows of a table, or sampling, get answers."""
        with suppress(LimitError):
            return self.network.propagator
        return None

    @cached_property
    def _shares(self) -> np.ndarray:
        """P(level) before any finding."""
        run = self.network.propagator.run(self.tables, np.ones((self.n_levels, 1, 1)))
        return run.beliefs[:, 0, 0]

    @cached_property
    def _domains(self) -> list[_Domain]:
        """The tests under each latent node and the target, less those that hang on each other."""
        network, structure, tests = self.network, self.network.structure, set(self.tests)
        members = {}
        for head in sorted(set(range(len(network.nodes))) - tests):
            children = tests.intersection(structure.children[head])
            free = [v for v in sorted(children) if children.isdisjoint(structure.parents[v])]
            if len(free) > 1:
                members[head] = free
        if not members:
            return []
        ends = np.cumsum([structure.sizes[head] for head in members])
        lanes = dict(zip(members, map(slice, [0, *ends], ends), strict=False))
        held = np.ones((self.n_levels, ends[-1], 1))
        for head, lane in lanes.items():
            held[self.spans[head], lane, 0] = np.eye(structure.sizes[head])
        given = network.propagator.run(self.tables, held).beliefs[:, :, 0]
        return [
            _Domain(
                self._shares[self.spans[head]],
                {v: given[self.spans[v], lane].T.copy() for v in members[head]},
            )
            for head, lane in lanes.items()
        ]

    @cached_property
    def _domain_limits(self) -> list[float]:
        """Cases with every test set them, since leaving a test out only removes pairs."""
        cases, _ = self._simulated(_SIMULATED, blanks=False)
        return [_limit(_worst_pairs(d, cases, _SIMULATED)[0], self._alarm) for d in self._domains]

    @cached_property
    def _correlated_limits(self) -> list[float]:
        _, families = self._simulated(_SIMULATED, blanks=False)
        return [_limit(self._misfits(family).max(axis=1), self._alarm) for family in families]

    @property
    def _alarm(self) -> float:
        return DOMAINS_ALARM / (len(self._domains) + len(self.correlated))

    @cached_property
    def _whole_limit(self) -> float | None:
        count = min(_BLOCK_CELLS // self.network.propagator.plan.size, _SIMULATED)
        if count < _FEWEST_SIMULATED or len(self.tests) < 2:
            return None
        return max(
            _limit(self._whole(self._simulated(count, blanks)[0], count)[2], WHOLE_ALARM)
            for blanks in (False, True)
        )

    def _simulated(self, count: int, blanks: bool) -> tuple[Columns, list[Correlated]]:
        """The model's own cases. With `blanks`, each keeps its own random share of the tests."""
        network, rng = self.network, np.random.default_rng(0)
        levels, _ = sample(network.structure, network.table_sets[0], network.order, count, rng)
        kept = rng.random(count) if blanks else 1
        columns, positions = {}, network.positions(network.points[0], levels, rng)
        for v in (v for v in self.tests if not network.nodes[v].is_correlated):
            reader, codes = network.readers[network.nodes[v].name], levels[v].astype(int)
            vectors = np.eye(network.structure.sizes[v])
            if scale := network.continuous.get(reader.name):
                scores = scale.axis.score(positions[reader.name])
                scores = rounded(scores, scale.step) if scale.rounded else scores
                codes = scale.knots.searchsorted(
                    scale.axis.position(scores.clip(scale.floor, scale.ceiling))
                )
            elif isinstance(graded := reader.scale, Graded):
                vectors = graded.likelihoods(graded.draw(codes, rng.random(count)))
                codes = np.arange(count)
            columns[v] = Column(
                (codes + 1) * (rng.random(count) < kept),
                np.vstack([np.ones(vectors.shape[1]), vectors]),
            )
        families = []
        for family in self.correlated:
            # With blanks a domain is whole or absent, which spares a pattern of gaps for each case.
            blank = np.where(rng.random(count) < kept, 0, np.nan)
            scores = {name: own + blank for name, own in positions.items()}
            families.append(family.for_rows(_Rows(np.ones(count), scores)))
        return self._joined(columns, families, count), families


def _worst_pairs(domain: _Domain, columns: Columns, n_rows: int) -> list[np.ndarray]:
    """Each row's highest score of two findings, or 0 if it is low; then the two, lonelier first.

    A pair's score depends on no other finding, so no amount of agreement can wash it out.
    """
    members, n_states = np.array([*reversed(domain.tables)]), len(domain.shares)
    width = len(members) if len(members) <= max(_MOST_PAIRED, n_states) else n_states
    lifts = {}  # for each place in `members`, P(finding | state) / P(finding) by state and code
    for place, (v, table) in enumerate(reversed(domain.tables.items())):
        if v in columns:
            chances = table.dot(columns[v].vectors.T)
            lifts[place] = chances / np.maximum(domain.shares.dot(chances), 1e-300)

    def block(rows: slice) -> tuple[np.ndarray, ...]:
        size = rows.stop - rows.start
        lift, paired = np.ones((len(members), n_states, size)), members[:, None].repeat(size, 1)
        for place, by_code in lifts.items():
            lift[place] = by_code.take(columns[members[place]].codes[rows], axis=1)
        if width < len(members):
            against = lift.round(_DECIMALS).argmin(axis=0)
            lift, paired = np.take_along_axis(lift, against[:, None], 0), members[against]
        pairs = np.einsum("asr,bsr->abr", lift * domain.shares[:, None], lift)
        score, named = np.zeros(size), np.zeros((2, size), int)
        if len(at := (pairs.min(axis=(0, 1)) < math.exp(-CONFLICTING)).nonzero()[0]):
            scores, each = -log(pairs[:, :, at]).round(_DECIMALS), np.arange(len(at))
            scores[np.diag_indices(width)] = 0
            a, b = np.divmod(scores.reshape(width**2, -1).argmax(axis=0), width)
            totals = scores.sum(axis=1)
            order = np.where(totals[b, each] > totals[a, each] + 10**-_DECIMALS, [b, a], [a, b])
            score[at], named[:, at] = scores[a, b, each], paired[order, at]
        return score, *named

    return _in_blocks(block, n_rows, len(members) * n_states + width**2)


def _limit(measures: np.ndarray, alarm: float) -> float:
    """The value that at most this share of the measures exceed."""
    return float(np.sort(measures)[-max(int(alarm * len(measures)), 1)]) + 10**-_DECIMALS


def _in_blocks(
    work: Callable[[slice], tuple[np.ndarray, ...]], n_rows: int, cells_a_row: int
) -> list[np.ndarray]:
    """The arrays that `work` gives for blocks of rows, joined."""
    step = max(_BLOCK_CELLS // cells_a_row, 1)
    if n_rows <= step:
        return list(work(slice(0, n_rows)))
    blocks = (slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step))
    return [np.concatenate(parts) for parts in zip(*spread(work, blocks), strict=True)]
