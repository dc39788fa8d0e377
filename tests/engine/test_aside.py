import os
import signal
import time
import warnings
from pathlib import Path

import pytest

from bnkit.engine import aside as module
from bnkit.engine.aside import aside

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")


@pytest.fixture(autouse=True)
def forking(monkeypatch):
    monkeypatch.setattr(module, "_can_fork", lambda: True)


def test_an_answer_and_its_warnings_come_from_another_process():
    def job():
        warnings.warn("mind this", stacklevel=1)
        return os.getpid(), bytes(10**6)

    with pytest.warns(UserWarning, match="mind this"), aside(job) as answer:
        process, payload = answer()
    assert process != os.getpid() and len(payload) == 10**6


def test_a_job_that_fails_or_is_killed_there_is_run_here():
    here = os.getpid()
    with aside(lambda: os.getpid() == here or os.kill(os.getpid(), signal.SIGKILL)) as answer:
        assert answer() is True
    with pytest.raises(ZeroDivisionError), aside(lambda: 1 / 0) as answer:
        answer()


def test_an_abandoned_job_leaves_no_process(tmp_path):
    def job():
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    with aside(job):
        while not (started := list(tmp_path.iterdir())):
            time.sleep(0.01)
    assert not Path("/proc", started[0].name).exists()
