"""Compile kernels with Numba, but only once a job needs it.

Loading Numba takes longer than a whole diagnosis, so nothing here imports it up front.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from functools import update_wrapper
from types import FunctionType
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused so that they vectorise. Infinities and NaN keep their meaning.
_OPTIONS: Any = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_LOAD_SECONDS = 0.4
_PLAIN_CALLS = 16

_loops: dict[Callable[..., Any], Callable[..., Any]] = {}  # what each inner function compiles as
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def inner(function: Function) -> Function:
    """Mark a plain function that kernels may call."""
    return compiled_as(function)(function)


def compiled_as(loops: Callable[..., Any]) -> Callable[[Function], Function]:
    """Mark a NumPy function that kernels may call, and for which they compile `loops`.

    The loops keep their order of operations, so that both forms can agree to the last bit.
    """

    def mark(function: Function) -> Function:
        _loops[function] = loops
        _unregistered.append(function)
        return function

    return mark


class Kernel:
    """Decorates a function that is compiled on its first call and releases the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.plain = function
        self._compiled: Callable[..., Any] | None = None
        self._plain_seconds = 0.0

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self._compile())(*arguments)

    def __reduce__(self) -> str:
        return self.plain.__qualname__

    def for_job(self, plain_seconds: float) -> Callable[..., Any]:
        """The plain function for the first few small jobs, and the compiled one thereafter."""
        if self._compiled:
            return self._compiled
        self._plain_seconds += max(plain_seconds, _LOAD_SECONDS / _PLAIN_CALLS)
        return self.plain if self._plain_seconds < _LOAD_SECONDS else self._compile()

    def _compile(self) -> Callable[..., Any]:
        if sys.platform == "emscripten":  # a browser has no Numba
            return self.plain
        import numba

        from bnkit.engine.cache import cache_for

        with _lock:
            while _unregistered:
                _register(_unregistered.pop())
            if self._compiled is None:
                compiled = numba.njit(nogil=True, **_OPTIONS)(self.plain)
                compiled._cache = cache_for(self.plain, {__file__, *_sources(self.plain)})
                self._compiled = compiled
            return self._compiled


def _sources(function: Callable[..., Any]) -> Iterator[str]:
    """The files of a function and of all the inner functions that it reaches."""
    yield function.__code__.co_filename
    for name in function.__code__.co_names:
        if isinstance(called := function.__globals__.get(name), FunctionType) and called in _loops:
            yield from _sources(_loops[called])


def _register(function: Callable[..., Any]) -> None:
    from numba.extending import overload

    loops = _loops[function]
    options: Any = _OPTIONS if loops is function else {"fastmath": False}
    overload(function, jit_options=options, strict=False)(lambda *arguments: loops)
