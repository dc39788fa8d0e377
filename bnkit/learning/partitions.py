"""Fit to a Dask DataFrame whose rows stay on the cluster.

Only small things come back: each score's distinct values, hashes of identifiers, samples of rows,
and expected counts. Dask rebuilds whatever a lost worker held.
"""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from bnkit.discretize.scale import Scale
from bnkit.engine.parallel import cluster
from bnkit.errors import DataError
from bnkit.families.node import Node
from bnkit.learning.blocks import Blocks, is_divisible
from bnkit.learning.doubts import doubts_on_findings
from bnkit.learning.patients import own_columns
from bnkit.learning.preparation import (
    Prepared,
    Tally,
    lay_out_block,
    prepare,
    remark_counts,
    require_meant_order,
    scale_of,
    worded,
)
from bnkit.learning.shaping import sample_marks, shaped
from bnkit.learning.withholding import hiding_lone, lone_scores, recorded_counts
from bnkit.network.evidence.records import Records, joined, read_part, refuse_strays
from bnkit.network.layout import Layout, Scaling
from bnkit.network.specification import target_of
from bnkit.tables.patients import are_repeated, fingerprints
from bnkit.tables.reading import read_table
from bnkit.tables.weights import Weights

GATHERED_ROWS = 100_000  # a table this small, or one for a regression, is brought here


def is_spread_out(cases: object) -> bool:
    return cluster() is not None and hasattr(cases, "npartitions")


def read_partitions(network: Layout, frame: Any, weights: Weights) -> list[Any] | None:
    """Each partition's records, which stay on the cluster; None if patients have several rows."""
    if not isinstance(weights, str | None):
        raise DataError("For a Dask DataFrame, give the weights as a column's name.")
    blocks = cluster().compute(frame.to_delayed())
    if _patients_recur(network, blocks, weights):
        return None
    return cluster().map(partial(read_part, network, weights=weights), blocks, pure=False)


def _patients_recur(network: Layout, blocks: list[Any], weights: str | None) -> bool:
    [names] = on_partitions(blocks[:1], lambda top: own_columns(network, weights, read_table(top)))
    return names is None or any(
        are_repeated(np.concatenate(on_partitions(blocks, partial(_fingerprints, name))))
        for name in names
    )


def _fingerprints(name: str, frame: pd.DataFrame) -> np.ndarray:
    return fingerprints(read_table(frame), name)


def on_partitions(parts: list[Any], function: Callable[[Any], Any]) -> list[Any]:
    return cluster().gather(cluster().map(function, parts, pure=False))


def prepare_partitions(network: Layout, parts: list[Any], prior: float) -> Prepared:
    require_meant_order(network)
    client = cluster()
    each = partial(client.map, pure=False)
    n_rows = sum(client.gather(each(len, parts)))
    if n_rows <= GATHERED_ROWS or not is_divisible(network):
        records = joined(client.gather(parts))
        refuse_strays(network, records)
        return prepare(network, records, prior)
    scales: dict[str, Scale] = {}
    for node in (node for node in network.nodes if node.score):
        raw, whole = zip(
            *client.gather(each(partial(_distinct, network, node), parts)), strict=True
        )
        refuse_strays(network, joined(list(raw)))
        scales[node.name] = scale_of(network, node, joined(list(whole)))
    ends = np.cumsum([0, *client.gather(each(lambda part: part.weights.sum(), parts))])

    def draw(marks: np.ndarray) -> Records:
        shares = np.split(marks, marks.searchsorted(ends[1:-1]))
        own = [share - start for share, start in zip(shares, ends, strict=False)]
        return joined(client.gather(each(Records.cases_at, parts, own)))

    scaling = Scaling(scales, units=client.submit(getattr, parts[0], "units").result())
    network = shaped(network.laid_out(scaling), draw(sample_marks(ends[-1])))
    lone, doubts = lone_scores(network, on_partitions(parts, partial(recorded_counts, network)))
    kept, before = each(partial(hiding_lone, lone), parts), network.prior(prior)
    laid_out = each(partial(lay_out_block, network, before), kept)
    tally = Tally.total(client.gather(each(itemgetter(1), laid_out)))
    blocks = Blocks(partial(on_partitions, each(itemgetter(0), laid_out)), n_rows)
    remarks = worded(sum(on_partitions(parts, remark_counts), Counter()))
    step = math.ceil(n_rows / GATHERED_ROWS)
    some = joined(on_partitions(kept, lambda part: part.take(np.arange(0, len(part), step))))
    doubts += doubts_on_findings(network, some)

    def over(function: Callable[..., Any], *lists: list[Any]) -> list[Any]:
        return client.gather(each(function, kept, *lists))

    objective = blocks.objective(network, before)
    return Prepared(network, objective, tally, draw, remarks, doubts.copy, over)


def _distinct(network: Layout, node: Node, records: Records) -> tuple[Records, Records]:
    """The distinct rows of what a score's scale is fitted on: without its bounds, and with them."""
    assert node.score
    scores = {n: records.scores[n] for n in (node.name, *node.score.adjust) if n in records}
    classes = records.target_states(network) if node.score.optimal else None
    states = {} if classes is None else {target_of(network): classes}
    numbers = scores | {name: records.numbers(name) for name in scores.keys() & {node.name}}
    return _summed(records.weights, {}, scores), _summed(records.weights, states, numbers)


def _summed(
    weights: np.ndarray, states: dict[str, np.ndarray], scores: dict[str, np.ndarray]
) -> Records:
    if not (columns := states | scores):
        return Records(np.empty(0), {}, {}, {})
    sums = pd.Series(weights).groupby(list(columns.values()), dropna=False).sum()
    values = {name: sums.index.get_level_values(i).to_numpy() for i, name in enumerate(columns)}
    kept = {name: values.pop(name) for name in states}
    return Records(sums.to_numpy(), kept, values, {name: {} for name in values})
