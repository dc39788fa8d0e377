"""Compile kernels with Numba, but only once a job needs it.

Loading Numba takes longer than a whole diagnosis, so nothing here imports it up front.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from functools import update_wrapper
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused so that they vectorise. Infinities and NaN keep their meaning.
_OPTIONS: Any = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
# A kernel that calls none of these is compiled without Numba's memory manager, in 60% of the time.
# If it makes an array in some other way, Numba refuses it: "NRT required but not enabled".
_ALLOCATORS = {"empty", "zeros", "ones", "full", "empty_like", "zeros_like", "arange", "copy"}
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
        with _lock:
            while _unregistered:
                _register(_unregistered.pop())
            self._compiled = self._compiled or _dispatcher(self.plain)
            return self._compiled


def _dispatcher(function: Callable[..., Any]) -> Callable[..., Any]:
    import numba

    from bnkit.engine.cache import cache_for
    from bnkit.engine.pipeline import KernelCompiler

    codes = list(_reached(function))
    allocates = any(_ALLOCATORS.intersection(code.co_names) for code in codes)
    options = _OPTIONS | {"_nrt": allocates, "no_cfunc_wrapper": True}
    compiled = numba.njit(nogil=True, pipeline_class=KernelCompiler, **options)(function)
    compiled._cache = cache_for(
        function, {__file__, *(code.co_filename for code in codes)}, allocates
    )
    compiled._compilation_chain_init_hook = lambda: None  # a search of all packages for plug-ins
    return compiled


def _reached(function: Callable[..., Any]) -> Iterator[CodeType]:
    """The code of a function and of all the inner functions that it calls."""
    names, spaces = function.__code__.co_names, [function.__globals__]
    spaces += [vars(each) for each in map(spaces[0].get, names) if isinstance(each, ModuleType)]
    yield function.__code__
    for called in (space.get(name) for space in spaces for name in names):
        if isinstance(called, FunctionType) and called in _loops:
            yield from _reached(_loops[called])


def _register(function: Callable[..., Any]) -> None:
    from numba.extending import overload

    from bnkit.engine.pipeline import InnerCompiler

    loops = _loops[function]
    options: Any = _OPTIONS if loops is function else {"fastmath": False}
    options = options | {"pipeline_class": InnerCompiler, "no_cfunc_wrapper": True}
    overload(function, jit_options=options, strict=False)(lambda *arguments: loops)
