"""From a changed field to the laid-out answer, served and published, in headless Chromium."""

import statistics
import tempfile
from pathlib import Path

import bnkit
from benchmarks.browser import Page, browsing, lacking, serving
from benchmarks.timing import EXAMPLES, reference, row

_SCORES = {
    "age": "10",
    "trail_b_time": "102",
    "trail_a_errors": "2",
    "trail_b_errors": "3",
    "word_memory_1": "8",
    "word_memory_3": "13",
}
_DEMO = _SCORES, "trail_a_time", [str(n) for n in range(20, 60)]
_HEPAR2 = {"sex": "male"}, "jaundice", ["present", "absent"] * 10
# Calls back with the seconds since the page began to load, once its answer is laid out.
_ANSWERED = """
const form = document.querySelector(".bnkit-form");
const answered = (done) => new MutationObserver((_, observer) => {
    if (form.getAttribute("aria-busy") === "true") return;
    observer.disconnect();
    form.getBoundingClientRect();  // forces the layout
    done(performance.now() / 1000);
}).observe(form, {attributes: true});
"""
_FIRST_ANSWER = """
if (form.getAttribute("aria-busy") === "true") answered(arguments[0]);
else arguments[0](performance.now() / 1000);
"""
_ONE_ENTRY = """
const [field, value, done] = arguments, start = performance.now() / 1000;
answered((end) => done(end - start));
field.value = value;
field.dispatchEvent(new Event("input"));
"""


def main() -> None:
    if reason := lacking("chromium"):
        raise SystemExit(f"This group needs Chromium, and {reason}.")
    hepar2 = reference("data/files/networks/hepar2.bif.gz")
    with tempfile.TemporaryDirectory() as folder, browsing("chromium") as page:
        model, file = Path(folder, "model.yaml"), Path(folder, "form.html")
        bnkit.fit(EXAMPLES / "ld_adhd.yaml", EXAMPLES / "ld_adhd_cases.csv").network.save(model)
        with serving(model) as (address, _):
            time = _update(page.open(address), *_DEMO)
        row("A finding updates the form: LD/ADHD, 100 replicates", time)
        with serving(hepar2, "--target", "Cirrhosis") as (address, _):
            time = _update(page.open(address), *_HEPAR2)
        row("A finding updates the form: hepar2, 70 nodes", time)

        size = bnkit.publish(model, file).stat().st_size
        print(f"| The published LD/ADHD form: size | {size / 1e6:.1f} MB | | | |")
        time = statistics.median(_start(page, file) for _ in range(3))
        row("The published LD/ADHD form: first answer", time)
        row("The published LD/ADHD form: a keystroke", _update(page, *_DEMO))
        _start(page, bnkit.publish(hepar2, file))
        row("The published hepar2 form, all its diseases: a finding", _update(page, *_HEPAR2))


def _start(page: Page, file: Path) -> float:
    page.driver.get(file.as_uri())
    page.wait(".bnkit-form")
    return page.driver.execute_async_script(_ANSWERED + _FIRST_ANSWER)


def _update(page: Page, others: dict[str, str], name: str, values: list[str]) -> float:
    """The median time to enter each value in one field, once the others are filled."""
    page.enter(others)
    field, run = page.field(name), page.driver.execute_async_script
    time = statistics.median(run(_ANSWERED + _ONE_ENTRY, field, value) for value in values)
    assert page.all(".probability"), "the form shows no diagnosis"
    return time
