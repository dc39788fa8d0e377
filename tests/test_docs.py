"""Run the manual's examples, page by page in a scratch folder, and hold it to their output.

- A `python` or `sh` block is run. A `console` block holds commands that cannot be, like a server.
- A block with `title="name"` is written to the file of that name, or as a `diff` edits it.
- A `text` block is the output of the block before it. `...` stands for anything left out.

`REFRESH_DOCS=1 pytest tests/test_docs.py -k PAGE` rewrites the output that a page shows.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby
from pathlib import Path

import matplotlib
import pytest

from docs.hooks import command_parsers, public_names

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r'^```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n(?P<code>.*?)^```\n', re.M | re.S
)
NUMBER = re.compile(r"[-+−]?\d+(?:,\d{3})*(?:\.(?P<decimals>\d+))?(?P<percent>%)?")
# Bars and rules are left out, since their lengths follow the numbers.
WORD = re.compile(rf"\.\.\.|{NUMBER.pattern}|\w+|[^\s·\u2500-\u259f]")
# Other versions and processors may move a rounded number by this many units of its last digit.
LAST_DIGIT = 2
FIRST_USE = re.compile(r"^(Compiling bnkit's|Matplotlib is) .*\n", re.M)
# Installing, testing and building are the job of .ci/run.
SHELL = f"""
pip() {{ :; }}; pytest() {{ :; }}; mkdocs() {{ :; }}
python() {{ "{sys.executable}" "$@"; }}
bnkit() {{ python -m bnkit "$@"; }}
"""


def name_of(page):
    return str(page.relative_to(ROOT))


def run(language, code, names):
    """Run one block, and return what a reader would see."""
    if language == "python":
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, "the manual", "exec"), names)
        return printed.getvalue()
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", SHELL + code],
        env=os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{code}\n{done.stdout}"
    return FIRST_USE.sub("", done.stdout)


def edit(path, diff):
    """Make the edits that a reader is shown, with a blank line between one and the next."""
    text = path.read_text()
    for hunk in diff.split("\n\n"):
        old, new = (
            "".join(f"\n{line[1:]}" for line in hunk.splitlines() if line[0] != sign)
            for sign in "+-"
        )
        assert text.count(old) == 1, hunk
        text = text.replace(old, new)
    path.write_text(text)


def same_word(shown, real):
    """Words and counts must be equal, and rounded numbers close."""
    number = NUMBER.fullmatch(shown)
    if not (number and NUMBER.fullmatch(real) and (number["decimals"] or number["percent"])):
        return shown == real
    a, b = (float(re.sub("[,%]", "", word).replace("−", "-")) for word in (shown, real))
    return round(abs(a - b) * 10 ** len(number["decimals"] or "")) <= LAST_DIGIT


def agrees(shown, real):
    words = [word[0] for word in WORD.finditer(real)]
    reached = {0}  # how many of the real words the shown ones may have used up
    for word in (word[0] for word in WORD.finditer(shown)):
        if word == "...":
            reached = set(range(min(reached), len(words) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(words) and same_word(word, words[i])}
        if not reached:
            return False
    return len(words) in reached


def likeness(one, other):
    """By the words first, since it is the numbers that change."""
    words = (NUMBER.sub("0", text).split() for text in (one, other))
    return SequenceMatcher(None, *words).ratio(), SequenceMatcher(None, one, other).ratio()


def refreshed(shown, real):
    """The real output; or, if lines were left out, the stretch most like each that is shown."""
    lines = [line.rstrip() for line in real.strip("\n").splitlines()]
    if "..." not in shown:
        return "".join(f"{line}\n" for line in lines)
    kept = []
    for has_gap, group in groupby(shown.splitlines(), lambda line: "..." in line):
        old = list(group)
        stretches = ["\n".join(lines[i : i + len(old)]) for i in range(len(lines))]
        kept += old if has_gap else [max(stretches, key=partial(likeness, "\n".join(old)))]
    return "".join(f"{line}\n" for line in kept)


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=name_of)
@pytest.mark.filterwarnings("ignore::bnkit.errors.BnkitWarning")
def test_each_example_runs_and_prints_what_is_shown(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    shutil.copytree(ROOT / "networks", tmp_path / "networks")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "88")
    text, names, outputs = page.read_text(), {}, []
    for block in BLOCK.finditer(text):
        if block["file"] and block["language"] == "diff":
            edit(Path(block["file"]), block["code"])
        elif block["file"]:
            Path(block["file"]).write_text(block["code"])
        elif block["language"] == "text":
            outputs[-1][0] = block
        elif block["language"] in ("python", "sh"):
            outputs.append([None, run(block["language"], block["code"], names)])
    wrong = []
    for block, real in reversed([pair for pair in outputs if pair[0]]):
        shown = block["code"]
        if os.environ.get("REFRESH_DOCS"):
            shown = refreshed(shown, real)
            text = text[: block.start("code")] + shown + text[block.end("code") :]
            page.write_text(text)
        if not agrees(shown, real):
            wrong.insert(0, f"The page shows:\n{shown}\nThe example prints:\n{real}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_text_block_follows_the_example_that_prints_it(page):
    text, before = page.read_text(), None
    for block in BLOCK.finditer(text):
        assert block["language"], f"Name the language of:\n{block[0]}"
        if block["language"] == "text":
            assert before and before["language"] in ("python", "sh"), block[0]
            assert "\n" not in text[before.end() : block.start()].strip(), block[0]
        before = block


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("220 cases\nflu 31% (0.25 to 0.38)\ndone", True),
        ("220 cases\nflu   32% (0.24 to 0.38) ██\ndone", True),
        ("...\nflu 31% ...", True),
        ("221 cases\n...", False),
        ("...\nflu 35% ...", False),
        ("...\nflu 31% (-0.25 ...", False),
        ("...\ncold 31% ...", False),
        ("220 cases", False),
        ("...\ndone\n...\n220 cases", False),
    ],
)
def test_shown_output_may_differ_only_by_rounding_and_marked_gaps(shown, expected):
    assert agrees(shown, "220 cases\nflu 31% (0.25 to 0.38) ███\ndone\n") == expected


def test_a_refresh_keeps_the_gaps_and_stays_in_its_table():
    real = "Title\nAll findings\n  flu 0.75\nHalf hidden\n  flu 0.31\n"
    shown = "...\nAll findings\n  flu 0.31\n...\n"
    assert refreshed(shown, real) == shown.replace("0.31", "0.75")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_link_leads_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text())):
        assert (page.parent / target).exists(), target


def test_the_site_and_its_first_page_list_every_page():
    site, index = ((ROOT / name).read_text() for name in ("mkdocs.yml", "docs/index.md"))
    for page in PAGES[1:]:
        name = page.relative_to(ROOT / "docs").as_posix()
        assert f" {name}\n" in site
        assert f"({name})" in index or name == "index.md"


def test_the_reference_lists_every_public_name_and_command():
    api, commands = (
        (ROOT / "docs/reference" / f"{name}.md").read_text() for name in ("api", "commands")
    )
    sections = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", api, re.M | re.S))
    for module, names in public_names().items():
        assert set(re.findall(r"`(\w+)`", sections[module])) == set(names), module
    for words in command_parsers():
        assert re.search(".*".join(f"`{word}`" for word in words), commands), words
