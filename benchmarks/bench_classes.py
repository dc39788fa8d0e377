"""The table over class counts and a covariate model, beside poLCA and StepMix."""

import warnings

import pandas as pd
from stepmix.stepmix import StepMix

import bnkit
from benchmarks.timing import r_seconds, reference, row, seconds


def main():
    warnings.simplefilter("ignore")
    class_counts("carcinoma", 7, 10)
    class_counts("election", 12, 5)
    covariate()


def _polca(name, n_items, predictors, fit, rows="TRUE"):
    script = f"""d <- read.csv("{reference(f"data/files/lca/{name}.csv")}", na.strings = "")
        items <- names(d)[1:{n_items}]; d <- d[{rows}, ]; set.seed(1)
        d[items] <- lapply(d[items], function(x) as.integer(factor(x)))
        f <- as.formula(paste0("cbind(", paste(items, collapse = ","), ") ~ {predictors}"))
        cat(system.time({fit})[3])"""
    return r_seconds("poLCA", script)


def _codes(items):
    return items.apply(lambda column: column.rank(method="dense") - 1)


def class_counts(name, n_items, starts):
    """bnkit also reads the columns, and checks that each count is identified."""
    items = pd.read_csv(reference(f"data/files/lca/{name}.csv")).iloc[:, :n_items]
    work, codes = f"{name.title()}, 1 to 6 classes, {starts} starts each", _codes(items)
    ours = seconds(lambda: bnkit.classes(items, restarts=starts, bootstrap=0))
    fit = f"poLCA(f, d, k, nrep = {starts}, na.rm = FALSE, verbose = FALSE, calc.se = FALSE)"
    row(work, ours, "poLCA", _polca(name, n_items, "1", f"for (k in 1:6) {fit}"))

    def peer():
        for k in range(1, 7):
            options = {"n_init": starts, "random_state": 0, "progress_bar": 0}
            StepMix(k, measurement="categorical_nan", **options).fit(codes)

    row(work, ours, "StepMix", seconds(peer, 0.01, warm=False))


def covariate():
    table = pd.read_csv(reference("data/files/lca/election.csv"))
    cases = table[[*table.columns[:12], "PARTY"]].dropna()
    items = cases.drop(columns="PARTY")
    options = {"family": "logistic", "options": {"covariates": ("PARTY",)}}
    nodes = [bnkit.Node("kind", ("a", "b", "c"), latent=True, **options)]
    nodes += [bnkit.Node(name, sorted(items[name].unique()), ["kind"]) for name in items]
    network, work = bnkit.Network(nodes), "Election, 3 classes on PARTY, 10 starts"

    def fitted():
        return bnkit.fit(network, cases, prior=0, restarts=10, replicates=0)

    ours, rows = seconds(fitted), 'complete.cases(d[c(items, "PARTY")])'
    fit = "poLCA(f, d, 3, nrep = 10, verbose = FALSE, calc.se = {})"
    row(work, ours, "poLCA", _polca("election", 12, "PARTY", fit.format("FALSE"), rows))
    newton = {"method": "newton-raphson", "lr": 1, "max_iter": 1}
    models = {"measurement": "categorical", "structural": "covariate", "structural_params": newton}
    peer = StepMix(3, n_init=10, random_state=0, progress_bar=0, **models)
    theirs = seconds(lambda: peer.fit(_codes(items), cases[["PARTY"]]), 0.01, warm=False)
    row(work, ours, "StepMix", theirs)
    ours = seconds(lambda: fitted().parameters())
    theirs = _polca("election", 12, "PARTY", fit.format("TRUE"), rows)
    row(f"{work}, with standard errors", ours, "poLCA", theirs)
