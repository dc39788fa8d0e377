"""Choose the order in which variables are summed out."""

import heapq
import math
import random
from collections.abc import Sequence
from typing import NamedTuple

Scope = tuple[int, ...]

_HUB = 48  # more neighbours than any clique that fits in memory
_CELLS_PER_TRY = 600  # a retry must be able to save this many cells for each variable
_MOST_TRIES = 40


class Order(NamedTuple):
    variables: list[int]
    cells: int  # in all its cliques


def elimination_order(
    sizes: Sequence[int],
    scopes: Sequence[Scope],
    keep: Scope,
    limit: int,
    cells_per_try: float = _CELLS_PER_TRY,
) -> Order | None:
    """The cheapest of a few greedy orders, or None if each needs over `limit` cells.

    The search is seeded, and tries more orders the more there is to save.
    """
    graph: dict[int, set[int]] = {variable: set() for scope in scopes for variable in scope}
    for scope in (*scopes, keep):
        for variable in scope:
            graph[variable].update(other for other in scope if other != variable)
    best, cheapest = None, limit
    for attempt in range(_MOST_TRIES):
        if attempt and (
            attempt * len(graph) > 10_000 or attempt * len(graph) * cells_per_try > cheapest
        ):
            break
        if found := _greedy(sizes, graph, keep, cheapest, attempt):
            best, cheapest = found, found.cells
    return best


def _greedy(
    sizes: Sequence[int], moral: dict[int, set[int]], keep: Scope, limit: int, attempt: int
) -> Order | None:
    """Always remove the variable that adds the least fill; retries weigh it differently."""
    graph = {variable: set(neighbours) for variable, neighbours in moral.items()}
    noise = random.Random(attempt)
    weights = sizes if attempt % 2 == 0 else [1] * len(sizes)
    jitter = {variable: 1 + noise.random() * (attempt > 1) for variable in graph}

    def clique(variable: int) -> int:
        return sizes[variable] * math.prod([sizes[other] for other in graph[variable]])

    def score(variable: int) -> tuple[float, int, int]:
        around = graph[variable]
        if len(around) > _HUB:
            return math.inf, len(around), variable
        fill = sum([weights[a] * weights[b] for a in around for b in around - graph[a] if a < b])
        return fill * jitter[variable], clique(variable), variable

    scores = {variable: score(variable) for variable in graph if variable not in keep}
    heap = sorted(scores.values())
    order, cost = [], 0
    while heap:
        entry = heapq.heappop(heap)
        if scores.get(variable := entry[2]) != entry:
            continue
        cost += clique(variable)
        if cost > limit:
            return None
        order.append(variable)
        del scores[variable]
        for other in _remove(graph, variable) & scores.keys():
            scores[other] = score(other)
            heapq.heappush(heap, scores[other])
    return Order(order, cost)


def _remove(graph: dict[int, set[int]], variable: int) -> set[int]:
    """Join a variable's neighbours, drop it, and return the variables whose fill changed."""
    around = graph.pop(variable)
    changed = set(around)
    for a in around:
        graph[a].discard(variable)
        for b in around - graph[a] - {a}:
            changed |= graph[a] & graph[b]
            graph[a].add(b)
            graph[b].add(a)
    return changed - {variable}
