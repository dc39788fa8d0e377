"""Compiling is announced, and a damaged, stale or unwritable cache costs only time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import bnkit

PROGRAM = """
import resource, sys
from bnkit.engine.jit import Kernel
from other import outer

@Kernel
def scaled(x):
    return {factor} * outer(x)

if sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
print(scaled(7), len(scaled._compiled.stats.cache_hits))
assert "numba.np.arraymath" not in sys.modules or not scaled._compiled.stats.cache_hits
"""
INNER = """
from bnkit.engine.jit import inner
{imports}

@inner
def {name}(x):
    return {answer}
"""


@pytest.fixture
def run(tmp_path):
    """Run the program; returns its answer, and whether its kernel came from the cache."""
    (tmp_path / "program.py").write_text(PROGRAM.format(factor=2))
    other = INNER.format(imports="import third", name="outer", answer="third.last(x)")
    (tmp_path / "other.py").write_text(other)
    (tmp_path / "third.py").write_text(INNER.format(imports="", name="last", answer="x"))
    root = Path(bnkit.__file__).parent.parent
    env = os.environ | {"PYTHONPATH": str(root), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def answer(*largest_file):
        command = [sys.executable, "-B", tmp_path / "program.py", *largest_file]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        value, cached = map(int, done.stdout.split())
        notice = "Compiling bnkit's fast loops: a few seconds, only on first use.\n"
        assert done.stderr == ("" if cached else notice)
        return value, cached

    return answer


def test_a_damaged_cache_is_compiled_again_and_mended(run, tmp_path):
    assert run() == (14, 0)
    for pattern, damage in [
        ("*.nbi", lambda data: b""),
        ("*.nbc", lambda data: data[: len(data) // 2]),
        ("*.nbc", lambda data: data[:1500] + bytes(500) + data[2000:]),
    ]:
        [file] = tmp_path.rglob(pattern)
        file.write_bytes(damage(file.read_bytes()))
        assert run() == (14, 0)
    assert run() == (14, 1)


def test_a_cache_without_room_is_passed_over_and_leaves_no_stale_code(run, tmp_path):
    assert run("0") == run() == (14, 0)
    (tmp_path / "program.py").write_text(PROGRAM.format(factor=30))
    assert run("4000") == (210, 0)  # the index fits, and the code does not
    assert run() == (210, 0)


def test_an_edit_of_an_inner_function_in_another_file_is_noticed(run, tmp_path):
    assert [run(), run()] == [(14, 0), (14, 1)]
    (tmp_path / "third.py").write_text(INNER.format(imports="", name="last", answer="x + 1"))
    assert run() == (16, 0)
