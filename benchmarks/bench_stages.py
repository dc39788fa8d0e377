"""Hidden stages in continuous time beside R's msm, and how often forecast intervals hold."""

import numpy as np
import pandas as pd

from benchmarks.timing import EXAMPLES, HEADER, line, r_seconds, reference, row, seconds
from bnkit import temporal

# From msm's manual, with its likelihood rescaled so that the search reaches the maximum.
MISREAD = """
q <- rbind(c(0, .148, 0, .0171), c(0, 0, .202, .081), c(0, 0, 0, .126), 0)
e <- rbind(c(0, .1, 0, 0), c(.1, 0, .1, 0), c(0, .1, 0, 0), 0)
took <- system.time(fit <- msm(state ~ years, subject = PTNUM, data = cav, qmatrix = q,
  ematrix = e, deathexact = 4, obstrue = firstobs, control = list(fnscale = 4000, maxit = 500)))
stopifnot(fit$minus2loglik < 3933.84); cat(took[["elapsed"]])
"""
SCORES = """
q <- rbind(c(0, exp(-6), exp(-9)), c(0, 0, exp(-6)), 0)
took <- system.time(fit <- msm(fev ~ days, subject = ptnum, data = fev, qmatrix = q,
  deathexact = 3, hmodel = list(hmmNorm(100, 16), hmmNorm(54, 18), hmmIdent(999))))
stopifnot(fit$minus2loglik < 51815.92); cat(took[["elapsed"]])
"""
SAMPLES = 100


def misread() -> None:
    visits = pd.read_csv(reference("methods/data/cav.csv"))
    options = {"subject": "PTNUM", "time": "years", "state": "state", "exact": [4], "pieces": 1}
    options |= {"transitions": ["1-2", "1-4", "2-3", "2-4", "3-4"], "confirmed": "first"}
    ours = seconds(lambda: temporal.fit_rates(visits, misread=True, **options))
    row("Misread stages on cav, with intervals", ours, "R msm", r_seconds("msm", MISREAD))


def scores() -> None:
    visits = pd.read_csv(reference("data/faults/companions/fev.csv"))
    options = {"subject": "ptnum", "time": "days", "items": ["fev"], "death": {"fev": 999}}
    options |= {"transitions": ["1-2"], "start": [1], "normal": True, "prior": 0, "pieces": 1}
    ours = seconds(lambda: temporal.fit_stages(visits, stages=2, restarts=1, **options))
    work = "Two normal stages on fev, one start, with intervals"
    row(work, ours, "R msm", r_seconds("msm", SCORES))


def coverage(n: int) -> None:
    truth, patient = (
        temporal.load(EXAMPLES / "illness_death.yaml"),
        {"stage": "ill", "smoker": "no"},
    )
    chances, inside = temporal.forecast(truth, patient, horizon=5)["stage"].loc[5], []
    for seed in range(SAMPLES):
        model = temporal.fit(truth, temporal.simulate(truth, n, seed=seed)).model
        course = temporal.forecast(model, patient, horizon=5)
        inside.append(chances.between(course.low["stage"].loc[5], course.high["stage"].loc[5]))
    work = f"90% forecast intervals that hold the truth, {SAMPLES} simulated clinics of {n}"
    line(work, f"{np.mean(inside):.0%}", "", "", "")


def main() -> None:
    misread()
    scores()
    coverage(100)


if __name__ == "__main__":
    print(HEADER)
    main()
