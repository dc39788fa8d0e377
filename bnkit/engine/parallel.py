"""The one way to spread independent work: over this machine's cores, or over a cluster."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from threading import Event
from typing import Any, TypeVar

from bnkit.errors import BnkitError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_cluster: ContextVar[Any] = ContextVar("cluster", default=None)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


def workers() -> int:
    """How many pieces of work can run at once from here. Work that is spread stays put."""
    if _abandoned.get() is not None or sys.platform == "emscripten":  # a browser has no threads
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    function: Callable[[Item], Answer], items: Iterable[Item], *, remote: bool = False
) -> Iterator[Answer]:
    """Yield `function(item)` for each item, in order.

    Give each item its own seed and size, and the answers do not depend on who computes them.
    Local workers are threads, so the function should spend its time in kernels or NumPy.
    `remote` work is long enough to be worth sending to a cluster, if one is in use.
    """
    items = list(items)
    if remote and (client := cluster()):
        futures = [client.submit(partial(function, item), pure=False) for item in items]
        yield from (future.result() for future in futures)
    elif len(items) < 2 or workers() == 1:
        for item in items:
            checkpoint()
            yield function(item)
    else:
        abandoned = Event()
        try:
            yield from _threads(os.getpid()).map(partial(_work, function, abandoned), items)
        finally:
            abandoned.set()


def checkpoint() -> None:
    """Call within long work: stops a worker whose caller has gone, as after Ctrl-C."""
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise KeyboardInterrupt


def cluster() -> Any:
    """The Dask client in use, or None."""
    return _cluster.get()


@contextmanager
def using(given: Any) -> Iterator[None]:
    """Within this block, send remote work to a Dask client, or to the scheduler at an address."""
    address = getattr(given, "scheduler_address", given)  # a Dask cluster object has one
    with _connect(address) if isinstance(address, str) else nullcontext(given) as client:
        token = _cluster.set(client)
        try:
            yield
        finally:
            _cluster.reset(token)


def _connect(address: str) -> Any:
    try:
        from distributed import Client

        client = Client(address, timeout=10, set_as_default=False)
    except ImportError:
        raise BnkitError("A cluster needs Dask. Install bnkit with its extra 'cluster'.") from None
    except (OSError, ValueError):
        raise BnkitError(f"No Dask scheduler answers at {address}. Check the address.") from None
    if not client.nthreads():
        client.close()
        raise BnkitError(f"The cluster at {address} has no workers. Start at least one.")
    return client


def _work(function: Callable[[Item], Answer], abandoned: Event, item: Item) -> Answer:
    _abandoned.set(abandoned)
    return function(item)


@cache
def _threads(process: int) -> Any:
    """One pool per process, since a forked child inherits no threads."""
    from concurrent.futures import ThreadPoolExecutor  # one diagnosis needs none

    return ThreadPoolExecutor(workers(), thread_name_prefix="bnkit")
