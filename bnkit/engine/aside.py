"""Run a job on another core, where it is mostly Python's own time and threads would take turns."""

import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from io import StringIO
from typing import BinaryIO, NoReturn, TypeVar

from bnkit.engine.parallel import workers

Answer = TypeVar("Answer")


@contextmanager
def aside(job: Callable[[], Answer]) -> Iterator[Callable[[], Answer]]:
    """Start `job` in a fork of this process, and yield a function that waits for its answer.

    Where there can be no fork, or if the job fails there, that function runs it here. So the job
    must change nothing, and its answer and its errors are the same either way.
    """
    if not _can_fork():
        yield job
        return
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb") as sink:
        if (child := _fork()) == 0:
            source.close()
            _serve(job, sink)
        sink.close()
        try:
            yield lambda: _received(source, job)
        finally:
            with suppress(ProcessLookupError, ChildProcessError):  # if children are not waited for
                if child and os.waitpid(child, os.WNOHANG)[0] == 0:
                    os.kill(child, signal.SIGKILL)
                    os.waitpid(child, 0)


def _can_fork() -> bool:
    """Only Linux forks safely, and only if no other thread may hold a lock. Ours are idle."""
    others = set(threading.enumerate()) - {threading.current_thread()}
    alone = all(thread.name.startswith("bnkit_") for thread in others)
    return sys.platform == "linux" and workers() > 1 and alone


def _fork() -> int | None:
    # Python warns of any thread, even those of Arrow and BLAS, which prepare for a fork.
    with suppress(OSError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return os.fork()
    return None


def _serve(job: Callable[[], object], sink: BinaryIO) -> NoReturn:
    try:
        with redirect_stderr(StringIO()), warnings.catch_warnings(record=True) as caught:
            pickle.dump((job(), [each.message for each in caught]), sink)
        sink.flush()
    finally:
        os._exit(0)


def _received(source: BinaryIO, job: Callable[[], Answer]) -> Answer:
    with suppress(EOFError, pickle.UnpicklingError):
        answer, messages = pickle.load(source)
        for message in messages:
            warnings.warn(message, stacklevel=2)
        return answer
    return job()
