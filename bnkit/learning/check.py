"""Check a network, and a table against it, without fitting."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bnkit.engine.propagation import Propagator
from bnkit.errors import LimitError
from bnkit.files import PathLike
from bnkit.learning.class_order import require_meant_names
from bnkit.learning.identifiability import identifiability
from bnkit.network.diseases import absence_notes
from bnkit.network.layout import Layout
from bnkit.network.loading import as_network
from bnkit.network.network import Network
from bnkit.tables.display import Grid, Result, Section

if TYPE_CHECKING:
    import pandas as pd

    from bnkit.tables.reading import Cases


@dataclass(frozen=True, repr=False)
class Check(Result):
    """A network that passed. `recorded` is the number of rows with a value for each node."""

    network: Network
    notes: tuple[str, ...]
    rows: int | None = None
    recorded: Mapping[str, int] = field(default_factory=dict)

    def sections(self) -> Iterable[Section]:
        yield from self.network.heading()
        nodes = self.to_dict()["nodes"]
        yield Grid(list(nodes[0]), [list(node.values()) for node in nodes])
        yield from self.notes
        table = "" if self.rows is None else f", and so are the table's {self.rows:,} rows"
        yield f"The network is valid{table}."

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.to_dict()["nodes"])

    def to_dict(self) -> dict[str, Any]:
        data = self.network.to_dict()
        data.update(rows=self.rows, notes=list(self.notes))
        if self.rows is not None:
            data["nodes"] = [n | {"recorded": self.recorded.get(n["node"])} for n in data["nodes"]]
        return data


def check(network: Network | PathLike, cases: Cases | None = None) -> Check:
    """Raise the error that a fit would, or else describe the network and any doubts about it.

    Args:
        network: A network, or its file.
        cases: A table to read against it, as `fit` would.

    Returns:
        The nodes, how many rows record each, and `notes` with any doubts.

    Example:
        >>> import bnkit
        >>> lungs = bnkit.example("lung_cancer.yaml")
        >>> cases = bnkit.simulate(lungs, 1000)
        >>> bnkit.check(lungs, cases).recorded["xray"]
        1000
    """
    network = as_network(network)
    absences = absence_notes(network, network.targets)
    if cases is None:
        if network.fitted is None:
            require_meant_names(network)
        recorded = [v for v, node in enumerate(network.nodes) if not node.latent]
        shaped = all(network.levels(node.name) for node in network.nodes)
        return Check(network, (*absences, *(_doubts(network, recorded) if shaped else ())))
    from bnkit.learning.patients import read_cases
    from bnkit.learning.preparation import prepare

    records = read_cases(network, cases)
    prepared = prepare(network, records, 1, shapes=False)
    notes = (*prepared.notes(), *prepared.doubts(), *_doubts(prepared.layout, prepared.recorded))
    counts = {name: int(records.seen(name).sum()) for name in network.numbers if name in records}
    return Check(network, (*absences, *notes), len(records), counts)


def _doubts(network: Layout, recorded: list[int]) -> list[str]:
    try:
        Propagator(network.structure)  # plans exact inference
    except LimitError as error:
        return [str(error)]
    found = identifiability(network, recorded)
    return [] if found is None or found.identified else [found.note]
