"""Mixtures and EM, beside scikit-learn, pyAgrum, StepMix and poLCA."""

import warnings

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture
from stepmix.stepmix import StepMix

import bnkit
from benchmarks.peers import CASES, NETWORK, agrum_em_iteration, banded
from benchmarks.timing import r_seconds, reference, row, seconds


def main():
    warnings.simplefilter("ignore")
    hierarchy()
    latent_classes()
    mixtures()


def hierarchy():
    cases, network = pd.read_csv(CASES), bnkit.load(NETWORK)
    theirs = agrum_em_iteration(*banded(cases))
    ours = seconds(lambda: bnkit.fit(network, cases, restarts=20, replicates=0))
    row("LD/ADHD, cuts and 20 starts to convergence", ours, "one pyAgrum EM iteration", theirs)
    ours = seconds(lambda: bnkit.fit(network, cases))
    row("LD/ADHD, 40 starts and 100 replicates", ours, "two pyAgrum EM iterations", 2 * theirs)


def latent_classes():
    path = reference("data/files/lca/election.csv")
    cases = pd.read_csv(path).iloc[:, :12]
    items = [bnkit.Node(name, sorted(cases[name].dropna().unique()), ["kind"]) for name in cases]
    network = bnkit.Network((bnkit.Node("kind", ("a", "b", "c"), latent=True), *items))
    ours = seconds(lambda: bnkit.fit(network, cases, prior=0, restarts=10, replicates=0))
    codes = cases.apply(lambda column: column.str[0].astype(float) - 1)
    peer = StepMix(3, measurement="categorical_nan", n_init=10, random_state=0, progress_bar=0)
    work = "Election, 3 classes, 10 starts"
    row(work, ours, "StepMix", seconds(lambda: peer.fit(codes), 0.01, warm=False))
    script = f"""d <- read.csv("{path}", na.strings = "")[1:12]
        d[] <- lapply(d, function(x) as.integer(factor(x))); set.seed(1)
        f <- as.formula(paste0("cbind(", paste(names(d), collapse = ","), ") ~ 1"))
        cat(system.time(
            poLCA(f, d, 3, nrep = 10, na.rm = FALSE, verbose = FALSE, calc.se = FALSE))[3])"""
    row(work, ours, "poLCA", r_seconds("poLCA", script))


def mixtures():
    """bnkit fits 14 mixtures (two kinds of spread, two scales); the peer only the 4 named."""
    small = pd.read_csv(reference("data/files/cognitive/tmt_parkinson.csv"))[["marker"]]
    rng = np.random.default_rng(0)
    large = pd.DataFrame({"score": np.append(rng.normal(32, 8, 6000), rng.normal(60, 22, 4000))})
    for table, tolerances in ((small, (1e-6, 1e-3)), (large.round(1), (1e-6, 1e-3))):
        ours = seconds(lambda table=table: bnkit.cut(table))
        for tolerance in tolerances:

            def peer(table=table, tolerance=tolerance):
                for k in range(1, 5):
                    GaussianMixture(k, tol=tolerance, max_iter=1000, n_init=10, random_state=0).fit(
                        table
                    )

            label = "converged" if tolerance < 1e-3 else "its default early stop"
            work = f"Mixtures of 1 to 4 components, 10 starts, {len(table):,} scores"
            theirs = seconds(peer, 0.01, warm=False)
            row(work, ours, f"scikit-learn, {label}", theirs)
