"""Numba's cache of compiled kernels, in which a damaged or unwritable file costs only time.

Whatever is not found here is about to be compiled, so this is where the wait is explained.
"""

import logging
import pickle
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys


def cache_for(function: Any, sources: Iterable[str], allocates: bool) -> Any:
    """A kernel's cache, which is out of date once any of these source files has changed."""
    try:
        stamp = sorted(crc32(Path(file).read_bytes()) for file in sources)
        return _KernelCache(function, stamp, allocates)
    except (RuntimeError, OSError):
        return _NoCache()


@cache
def _announce(when: str) -> None:
    logging.getLogger("bnkit").warning("Compiling bnkit's fast loops: a few seconds, %s.", when)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce("in every run until NUMBA_CACHE_DIR names a writable folder")


class _KernelCache(FunctionCache):
    def __init__(self, function: Any, stamp: list[int], allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, which takes longer than most commands'
        # work. Plain loops that are already compiled need at most its memory manager.
        if self._allocates:
            rtsys.initialize(target_context)
        if (compiled := self._load_overload(sig, target_context)) is None:
            _announce("only on first use")
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _CheckedFiles(IndexDataCacheFile):
    """Code is stored with its checksum and origin.

    Damaged code would crash the process. And after a save that failed half way, the index points
    at code that was compiled for other arguments, or from an older source.
    """

    def save(self, key: Any, data: Any) -> None:
        code = self._dump(data)
        super().save(key, (self._seal(key, code), code))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # a damaged pickle can raise anything
            seal, code = super().load(key)
            if seal == self._seal(key, code):
                return pickle.loads(code)
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}

    def _seal(self, key: Any, code: bytes) -> tuple[Any, ...]:
        return key, self._version, self._source_stamp, crc32(code)
