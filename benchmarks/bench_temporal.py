"""Hidden Markov fits beside hmmlearn, rates beside R's msm, and growth with the visits."""

import logging
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

from benchmarks.processes import command, python_times, r_times, rows
from benchmarks.timing import EXAMPLES, HEADER, r_seconds, reference, row, seconds
from bnkit import temporal

ITEMS = ["low_mood", "insomnia", "fatigue", "guilt", "anxiety"]
STARTS = 3
CAV_TRANSITIONS = ["1-2", "1-4", "2-1", "2-3", "2-4", "3-2", "3-4"]
MSM_SCRIPT = """
q <- rbind(c(0, .25, 0, .25), c(.166, 0, .166, .166), c(0, .25, 0, .25), 0)
visits <- read.csv("{path}")
print(msm(state ~ years, subject = PTNUM, data = visits, qmatrix = q, deathexact = 4))
"""
MSM = """
q <- rbind(c(0, .25, 0, .25), c(.166, 0, .166, .166), c(0, .25, 0, .25), 0)
fit <- function() msm(state ~ years, subject = PTNUM, data = cav, qmatrix = q, deathexact = 4)
cat(median(replicate(3, system.time(fit())[["elapsed"]])))
"""


def trial(n: int, steps: int) -> pd.DataFrame:
    return temporal.simulate(EXAMPLES / "depression_trial.yaml", n, duration=steps - 1)


def plain_fit(visits: pd.DataFrame, items: list[str]) -> float:
    options = {"states": 3, "structure": "none", "prior": 0, "restarts": STARTS, "replicates": 0}
    fit = temporal.fit_states(visits, subject="patient", time="week", items=items, **options)
    return fit.log_likelihood


def hmmlearn_fit(visits: pd.DataFrame) -> float:
    """Its scaling implementation, the faster one, stopped at a gain of 0.01 as by default."""
    from hmmlearn.hmm import CategoricalHMM

    symbols = pd.factorize(visits["symbol"])[0][:, None]
    lengths = visits.groupby("patient").size().to_numpy()
    models = (
        CategoricalHMM(3, n_iter=1000, implementation="scaling", random_state=seed)
        for seed in range(STARTS)
    )
    return max(model.fit(symbols, lengths).score(symbols, lengths) for model in models)


def hidden_states(n: int, steps: int) -> None:
    """hmmlearn takes one item, so both fit the 12 combinations of three."""
    visits = trial(n, steps)
    visits["symbol"] = visits["low_mood"] + visits["insomnia"] + visits["fatigue"]
    ours, found, theirs = seconds(partial(plain_fit, visits, ["symbol"])), [], None
    if find_spec("hmmlearn"):
        logging.getLogger("hmmlearn").setLevel(logging.ERROR)
        hmmlearn_fit(visits[:20])
        theirs = seconds(lambda: found.append(hmmlearn_fit(visits)), warm=False)
    gain = f", log-likelihood {plain_fit(visits, ['symbol']) - found[0]:+.2f}" if found else ""
    work = f"Plain hidden Markov fit, {n:,} × {steps:,} visits, {STARTS} starts{gain}"
    row(work, ours, "hmmlearn", theirs)


def cav() -> None:
    visits = pd.read_csv(reference("methods/data/cav.csv"))
    options = {"subject": "PTNUM", "time": "years", "state": "state", "exact": [4], "pieces": 1}
    ours = seconds(lambda: temporal.fit_rates(visits, transitions=CAV_TRANSITIONS, **options))
    row("Rates on cav, with standard errors", ours, "R msm", r_seconds("msm", MSM))


def whole_processes() -> None:
    """The default also looks for changes with time, and draws replicates for forecasts."""
    path = reference("methods/data/cav.csv")
    theirs = r_times("msm", MSM_SCRIPT.format(path=path))
    columns = "--subject", "PTNUM", "--time", "years", "--state", "state", "--exact", 4
    words = "temporal", "rates", path, *columns, "--transitions", *CAV_TRANSITIONS
    same = python_times(command(*words, "--pieces", 1, "--replicates", 0))
    rows("`temporal rates` on cav, the same work", same, "R msm", theirs)
    rows("`temporal rates` on cav, by default", python_times(command(*words)), "R msm", theirs)


def growth(n: int) -> None:
    visits = trial(n // 10, 10)
    ours = seconds(partial(plain_fit, visits, ITEMS), warm=False)
    row(f"Plain hidden Markov fit, {n:,} visits", ours)
    visits["day"] = np.random.default_rng(0).integers(5, 400, n).cumsum()
    options = {"subject": "patient", "time": "day", "state": "low_mood", "pieces": 1}
    ours = seconds(lambda: temporal.fit_rates(visits, **options), warm=False)
    row(f"Rates from {n:,} irregular visits", ours)


def main() -> None:
    hidden_states(300, 9)
    hidden_states(5, 4000)
    cav()
    whole_processes()
    for n in (10_000, 100_000, 1_000_000):
        growth(n)


if __name__ == "__main__":
    print(HEADER)
    main()
