"""Give latent classes their names or a stable order, and notice those that are empty or alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations

import numpy as np

from bnkit.engine.batch import Batch
from bnkit.engine.structure import Structure
from bnkit.errors import NetworkError, listing
from bnkit.families.node import Node, class_names
from bnkit.network.layout import Layout
from bnkit.network.model import Model
from bnkit.tables.cells import fold
from bnkit.tables.words import truths

_DIRECTIONS = {"better": 1, "worse": -1}
_ALIKE = 0.1  # no indicator's distribution differs by more
_TELLING = 3  # indicators that describe a class
_FEW_CLASSES = 6  # trying their every order is quicker than loading SciPy's optimisers
_ILL = {
    "diseased",
    "disease",
    "ill",
    "sick",
    "infected",
    "affected",
    "case",
    "abnormal",
    "reactive",
    "detected",
}
_WELL = {"healthy", "well", "control", "normal"}
_NOT = re.compile(r"(no|not|non|un)[ _-]?")


def interchangeable(network: Layout) -> list[int]:
    """The latent nodes whose classes no written table tells apart, children before parents."""
    nodes = network.nodes
    latent = (v for v in reversed(network.order) if nodes[v].latent and not nodes[v].is_correlated)
    tied = {name for node in nodes if node.tied for name in (node.name, node.tied)}
    free = (v for v in latent if nodes[v].name not in tied)
    return [v for v in free if len(set(_written_kinds(network, nodes[v]))) == 1]


def _written_kinds(network: Layout, latent: Node) -> list[bytes]:
    """For each class, all that the written tables say about it."""
    parts = [np.zeros((len(latent.states), 1))]
    for node in network.nodes:
        family = (*node.parents, node.name)
        if node.table is not None and latent.name in family:
            table = np.moveaxis(node.table, family.index(latent.name), 0)
            parts.append(table.reshape(len(table), -1).round(9))
    return [row.tobytes() for row in np.hstack(parts)]


def require_meant_names(network: Layout) -> None:
    """Refuse a latent target whose named classes could change places without anyone noticing."""
    for node in map(network.__getitem__, network.targets):
        if node.latent and is_named(node):
            _require_anchors(network, node)


def _require_anchors(network: Layout, node: Node) -> None:
    kinds = dict(zip(node.states, _written_kinds(network, node), strict=True))
    free = [name for name in node.states if name not in node.anchor]
    loose = [name for k, name in enumerate(free) if kinds[name] in map(kinds.get, free[:k])]
    below = {node.name}
    below.update(
        network.nodes[v].name for v in network.order if below & {*network.nodes[v].parents}
    )
    signs = [_sign(each) for each in network.nodes if each.name in below and not each.latent]
    if loose and signs:
        pairs = (f"{name}: {{{signs[k % len(signs)]}}}" for k, name in enumerate(loose))
        raise NetworkError(
            f"Nothing says which class of {node.name} is {listing(loose)}, so the names could come "
            f"out swapped. Under {node.name}, name the finding that each has most of, as in:\n"
            f"  anchor: {{{', '.join(pairs)}}}\n"
            "For a score, write high or low. Or write a table that tells the classes apart."
        )


def _sign(node: Node) -> str:
    """The finding that is likeliest to mark illness, to show in an example."""
    if node.score:
        return f"{node.name}: {'low' if node.score.higher == 'better' else 'high'}"
    says = truths(node.states)
    return f"{node.name}: {node.states[says.index(True) if True in says else -1]}"


def is_named(node: Node) -> bool:
    return len(node.states) > 1 and node.states != class_names(len(node.states))


def positive_state(states: Sequence[str]) -> int | None:
    """Which of two states says yes or ill, if their names tell."""
    if len(states) != 2:
        return None
    if True in (says := truths(states)):
        return says.index(True)
    for place, (own, other) in enumerate(permutations(map(fold, states))):
        denied = other.endswith(own) and _NOT.fullmatch(other.removesuffix(own))
        if own in _ILL or other in _WELL or (denied and own not in _WELL):
            return place
    return None


def anchor_of(network: Layout, latent: int) -> Mapping[str, Mapping[str, str]]:
    """As written; or else, of two classes, that the ill one has most positive tests."""
    node = network.nodes[latent]
    if node.anchor or not node.latent or (ill := positive_state(node.states)) is None:
        return node.anchor
    tests = (network.nodes[v] for v in network.structure.children[latent])
    signs = {
        test.name: test.states[yes]
        for test in tests
        if not test.latent and (yes := positive_state(test.states)) is not None
    }
    return {node.states[ill]: signs} if signs and latent in interchangeable(network) else {}


def names_hold(network: Layout, tables: np.ndarray, latent: int) -> bool:
    """Whether a written table or an anchor, and not mere order, gave two classes their names."""
    if latent not in interchangeable(network):
        return True
    return bool(anchor_of(network, latent)) and not _anchored_order(network, tables, latent)[0]


def in_order(network: Layout, tables: np.ndarray) -> np.ndarray:
    """A point whose classes are where their anchors say.

    The others rise with their indicators, or from worst to best. Where some indicators say which
    way is `higher`, only those decide.
    """
    structure, tables = network.structure, tables.copy()
    movable = set(interchangeable(network))
    heights: dict[int, np.ndarray] = {}  # of each state, from 0 to 1
    directed: set[int] = set()
    for v in reversed(network.order):
        node, children = network.nodes[v], network.indicators(v)
        heights[v] = np.linspace(0, 1, structure.sizes[v])
        if node.score and node.score.higher:
            heights[v] = heights[v][:: _DIRECTIONS[node.score.higher]]
            directed.add(v)
        if v in movable and children:
            guides = [child for child in children if child in directed]
            directed.update([v] if guides else [])
            means = [_given(network, tables, c, v) @ heights[c] for c in guides or children]
            overall = np.mean(means, axis=0)
            order = np.lexsort(np.round([*means, overall], 4))
            tables = network.with_classes(tables, v, order)
            heights[v] = overall[order]
        if anchor_of(network, v):
            order = _anchored_order(network, tables, v)
            tables = network.with_classes(tables, v, order)
            heights[v] = heights[v][order]
    return tables


def _anchored_order(network: Layout, tables: np.ndarray, latent: int) -> np.ndarray:
    """The class for each name. Names without an anchor take the other classes in their order."""
    node = network.nodes[latent]
    chosen = _assignment(-_anchor_heights(network, tables, latent))
    classes = dict(zip(anchor_of(network, latent), chosen, strict=True))
    rest = (k for k in range(len(node.states)) if k not in chosen)
    return np.array([classes[name] if name in classes else next(rest) for name in node.states])


def _anchor_heights(network: Layout, tables: np.ndarray, latent: int) -> np.ndarray:
    """How much of each anchor's findings each class has, shaped (anchors, classes)."""

    def height(name: str, state: str) -> np.ndarray:
        chances = _conditional(network.structure, tables, network.number(name), latent)
        return chances @ np.asarray(network.readers[name].heights(state))

    anchors = anchor_of(network, latent).values()
    return np.array([np.mean([height(*pair) for pair in a.items()], axis=0) for a in anchors])


def require_anchors_hold(network: Layout, tables: np.ndarray) -> None:
    """Refuse a fit in which written tables pulled a class away from its anchor."""
    for v, node in enumerate(network.nodes):
        if node.anchor and v not in interchangeable(network):
            places = [node.states.index(name) for name in node.anchor]
            if (_anchored_order(network, tables, v)[places] != places).any():
                raise NetworkError(
                    f"The anchor of {node.name} and its written tables name the classes "
                    "differently. Mend one of them, or remove it."
                )


def meanings(network: Model) -> dict[str, dict[str, str]]:
    """For each named class, its size and the findings that set it apart most."""
    structure, tables, found = network.structure, network.table_sets[0], {}
    for v, node in enumerate(network.nodes):
        if not node.has_classes or not is_named(node):
            continue
        signs = {}
        for child in network.indicators(v):
            reader = network.readers[network.nodes[child].name]
            chances = _conditional(structure, tables, child, v) @ reader.certainties.T
            says, spreads = truths(reader.states), np.ptp(chances, axis=0).round(6)
            state = says.index(True) if True in says else len(spreads) - 1 - spreads[::-1].argmax()
            signs[f"{reader.name} {reader.states[state]}"] = chances[:, state]
        telling = sorted(signs, key=lambda sign: -np.ptp(signs[sign]))[:_TELLING]
        shares = _shares(structure, tables, v)
        found[node.name] = {
            name: f"{shares[k]:.0%} of cases; "
            + ", ".join(f"{sign} in {signs[sign][k]:.0%}" for sign in telling)
            for k, name in enumerate(node.states)
        }
    return found


def aligned(network: Layout, replicates: np.ndarray, main: np.ndarray) -> np.ndarray:
    """Replicates with each class under the name of the main fit's most similar class."""
    structure, replicates = network.structure, replicates.copy()
    for v in interchangeable(network):
        if not structure.children[v]:
            continue
        wanted = _profiles(network, main, v)
        for tables, own in zip(replicates, _profiles(network, replicates, v), strict=True):
            distances = (
                np.square(own).sum(axis=1) - 2 * wanted @ own.T
            )  # less a constant in each row
            if (distances.argmin(axis=1) != np.arange(len(own))).any():
                tables[:] = network.with_classes(tables, v, _assignment(distances))
    return replicates


def _assignment(costs: np.ndarray) -> np.ndarray:
    """A different column for each row, at the least total cost."""
    rows, columns = costs.shape
    if columns > _FEW_CLASSES:
        from scipy.optimize import linear_sum_assignment

        return linear_sum_assignment(costs)[1]
    orders = np.array(list(permutations(range(columns), rows)))
    return orders[costs[np.arange(rows), orders].sum(axis=1).argmin()]


def class_notes(network: Layout, tables: np.ndarray, rows: float) -> Iterator[str]:
    """A note on each latent node that has more classes than the cases show, or a weak anchor."""
    structure = network.structure
    for v, node in enumerate(network.nodes):
        if node.anchor:
            heights = zip(node.anchor, _anchor_heights(network, tables, v), strict=True)
            for name, own in heights:
                others = [k for k, state in enumerate(node.states) if state not in node.anchor]
                rival = own[others].max() if others else own.min()
                if own[node.states.index(name)] - rival < _ALIKE:
                    yield (
                        f"In {node.name}, the anchor hardly tells {name} from another class, so "
                        "the names may be swapped. Anchor it to a more telling finding."
                    )
        if (
            node.has_classes
            and positive_state(node.states) is not None
            and v in interchangeable(network)
            and not anchor_of(network, v)
        ):
            yield (
                f"Nothing says which class of {node.name} is {node.states[-1]}, so the names may "
                "be swapped. Give it an anchor."
            )
        if (
            not node.latent
            or node.is_correlated
            or node.table is not None
            or not structure.children[v]
        ):
            continue
        empty = _shares(structure, tables, v) * rows < min(max(2, 0.005 * rows), 0.05 * rows, 20)
        profiles = [
            _given(network, tables, child, v, every=True) for child in network.indicators(v)
        ]
        faults = [f"{node.states[k]} is nearly empty" for k in np.flatnonzero(empty)] + [
            f"{node.states[a]} and {node.states[b]} are alike"
            for a, b in combinations(np.flatnonzero(~empty), 2)
            if all(np.abs(each[a] - each[b]).sum(axis=-1).max() < 2 * _ALIKE for each in profiles)
        ]
        if faults:
            yield f"In {node.name}, {listing(faults, most=6)}. Try fewer classes."


def _shares(structure: Structure, tables: np.ndarray, *variables: int) -> np.ndarray:
    """The joint distribution of some variables, with an axis for each."""
    joint = Batch(structure, {}, 1, variables).posteriors(tables[None])[0]
    return joint.reshape([structure.sizes[v] for v in variables])


def _conditional(structure: Structure, tables: np.ndarray, variable: int, given: int) -> np.ndarray:
    joint = _shares(structure, tables, given, variable) + 1e-300
    return joint / joint.sum(axis=1, keepdims=True)


def _given(
    network: Layout, tables: np.ndarray, child: int, parent: int, every: bool = False
) -> np.ndarray:
    """A child's table by one parent's state: averaged over its others, or for `every` one."""
    structure, lead = network.structure, tables.ndim - 1
    above = structure.parents[child]
    above = above if parent in above else structure.parents[above[0]]  # through its domain
    table = structure.table(tables, child)
    table = table.reshape(*tables.shape[:-1], *(structure.sizes[v] for v in above), -1)
    table = np.moveaxis(table, lead + above.index(parent), lead)
    table = table.reshape(*table.shape[: lead + 1], -1, table.shape[-1])
    return table if every else table.mean(axis=-2)


def _profiles(network: Layout, tables: np.ndarray, latent: int) -> np.ndarray:
    parts = [_given(network, tables, child, latent) for child in network.indicators(latent)]
    return np.concatenate(parts, axis=-1)
