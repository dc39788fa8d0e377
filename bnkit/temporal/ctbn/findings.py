"""The network of findings under hidden stages: read from a file, described and simulated."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from bnkit.document import Item
from bnkit.families.node import Node
from bnkit.network.io.definition import located, read_node, with_families
from bnkit.network.model import Fitted
from bnkit.network.network import Network
from bnkit.network.simulation import simulate
from bnkit.stats import interval
from bnkit.temporal.ctbn.hidden import MAX_STAGES
from bnkit.temporal.ctbn.process import Process

_COLUMNS = ["finding", "parameter", "given", "estimate", "low", "high"]


def read_findings(item: Item, items: Network, process: Process) -> Network:
    """An ordinary network. Its root is the node that changes, without its dated states."""
    stages = tuple(np.array(process.states, object)[~process.dated])
    if not 2 <= len(stages) <= MAX_STAGES:
        raise item.error(
            f"findings need 2 to {MAX_STAGES} states of {process.name} that are not exact."
        )
    root = Node(
        process.name, stages, table=np.full(len(stages), 1 / len(stages)), latent=True, fixed=True
    )
    entries = item.mapping()
    with located(Item({"nodes": item}, item.source, item.line)):
        nodes = (root, *(read_node(*entry) for entry in entries.items()))
        if not any(root.name in node.parents for node in nodes):
            raise item.error(f"no finding tells of {root.name}. Give one 'parents: [{root.name}]'.")
        return with_families(
            Network(nodes, missing=items.missing, hard_cuts=items.hard_cuts), entries
        )


def findings_frame(findings: Network | None, level: float) -> pd.DataFrame:
    """What each finding's family reports of it, with intervals over the replicates."""
    rows = []
    for v, node in list(enumerate(findings.nodes))[1:] if findings else ():
        assert findings
        for each in findings.family_of[v].parameters(v, findings.points):
            main, rest = each.values[0], each.values[1:]
            low, high = interval(rest, level) if len(rest) else (np.nan, np.nan)
            if node.table is None or 0 < main < 1:
                rows.append(
                    (
                        node.name,
                        each.name,
                        each.given,
                        main,
                        np.minimum(low, main),
                        np.maximum(high, main),
                    )
                )
    return pd.DataFrame(rows, columns=_COLUMNS)


def with_findings(
    frame: pd.DataFrame,
    findings: Network,
    node: Node,
    states: np.ndarray,
    sure: np.ndarray,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Simulated rows, with findings in place of the stages that are not `sure`."""
    root, fitted, parts = findings.nodes[0], findings.fitted or Fitted(), []
    for stage, table in zip(root.states, np.eye(len(root.states)), strict=True):
        if len(rows := np.flatnonzero(states == node.states.index(stage))):
            given = findings.with_fit(replace(fitted, tables={**fitted.tables, root.name: table}))
            parts.append(simulate(given, len(rows), seed=int(rng.integers(2**31))).set_axis(rows))
    drawn, own = pd.concat(parts).reindex(frame.index), frame.pop(node.heading)
    shown = ~own.isin(root.states) | sure
    if shown.any():
        codes = own.replace({state: code for code, state in [*node.codes.items()][::-1]})
        drawn[node.heading] = codes.astype(object).where(shown, drawn.get(node.heading))
    return frame.join(drawn)
