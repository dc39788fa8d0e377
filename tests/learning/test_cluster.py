"""A real Dask cluster of two worker processes, with everything bound to loopback."""

import os
import signal
from itertools import count

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnkit
from bnkit.engine.parallel import using
from bnkit.learning import partitions, preparation
from tests.builders import EVERY_FAMILY, every_family, parse, scored, two_populations

distributed = pytest.importorskip("distributed", reason="needs the extra 'cluster'")
pytest.importorskip("pyarrow", reason="needs the extra 'cluster'")
dataframe = pytest.importorskip("dask.dataframe", reason="needs the extra 'cluster'")


@pytest.fixture(scope="module")
def client():
    addresses = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", **addresses
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_starts_replicates_and_folds_give_the_single_machine_result(client, ld_adhd, examples, cli):
    paths = examples / "ld_adhd.yaml", examples / "ld_adhd_cases.csv"
    with distributed.get_task_stream(client) as stream:
        assert (
            bnkit.fit(*paths, cluster=client).network.table_sets == ld_adhd.network.table_sets
        ).all()
    assert len({task["worker"] for task in stream.data}) == 2
    command = "evaluate", *paths, "--replicates", 4, "--restarts", 4, "--json"
    assert cli(*command, "--cluster", client.scheduler.address).out == cli(*command).out


def test_a_small_dask_frame_is_fitted_as_a_whole(client):
    cases = two_populations()
    expected = bnkit.fit(scored(), cases).network.table_sets
    for cluster in (client, None):
        fit = bnkit.fit(scored(), dataframe.from_pandas(cases, 3), cluster=cluster)
        assert (fit.network.table_sets == expected).all()


def test_partitions_are_cut_as_the_whole_table_is(client, monkeypatch):
    cases = two_populations(2000).round()
    cases["time"] = cases["time"].astype(str).where(np.arange(2000) % 400 > 0, ">900")
    network = parse("""
        target: group
        nodes:
          group: {score: {cuts: [0], levels: [fast, slow]}}
          time: {score: {cuts: optimal}, parents: [group]}
    """)
    monkeypatch.setattr(partitions, "GATHERED_ROWS", 1000)
    spread = bnkit.fit(network, dataframe.from_pandas(cases, 3), replicates=0, cluster=client)
    cuts = bnkit.fit(network, cases, replicates=0).network.scales["time"].cuts
    assert spread.network.scales["time"].cuts == cuts != ()


def test_a_logistic_node_without_covariates_is_fitted_to_a_large_dask_frame(client, monkeypatch):
    cases = two_populations(2000).assign(late=lambda cases: cases["time"] > 45)
    network = parse("""
        nodes:
          group: {states: [fast, slow]}
          late: {states: [no, yes], parents: [group], logistic: {}}
    """)
    monkeypatch.setattr(partitions, "GATHERED_ROWS", 1000)
    spread = bnkit.fit(network, dataframe.from_pandas(cases, 3), replicates=0, cluster=client)
    assert_allclose(spread.network.points, bnkit.fit(network, cases, replicates=0).network.points)


def killing(client, monkeypatch, method, calls):
    """Kill the busiest worker just after each of these calls of a method. Gives those killed."""
    original, made, killed = getattr(client, method), count(1), []

    def call_and_kill(*arguments, **options):
        futures = original(*arguments, **options)
        if next(made) in calls:
            client.wait_for_workers(2)
            held = client.has_what()
            killed.append(client.run(os.getpid)[max(held, key=lambda worker: len(held[worker]))])
            os.kill(killed[-1], signal.SIGKILL)
        return futures

    monkeypatch.setattr(client, method, call_and_kill)
    return killed


def test_every_family_is_fitted_on_partitions_as_here_while_workers_die(client, monkeypatch):
    network, cases = parse(EVERY_FAMILY), every_family(4000)
    monkeypatch.setattr(partitions, "GATHERED_ROWS", 1000)
    monkeypatch.setattr(preparation, "PILOT_ROWS", 1500)
    options = {"restarts": 2, "replicates": 10}
    alone = bnkit.fit(network, cases, **options)
    killed = killing(client, monkeypatch, "map", (6, 24))  # while scales are found, and in EM
    fit = bnkit.fit(network, dataframe.from_pandas(cases, 3), cluster=client, **options)
    assert len(set(killed)) == 2
    assert {scale.tails for scale in fit.network.continuous.values()} >= {4, np.inf}
    assert_allclose(fit.network.points, alone.network.points, atol=1e-6)
    assert fit.max_log_likelihood == approx(alone.max_log_likelihood, abs=1e-4)
    assert fit.notes == alone.notes
    assert fit.network.fitted.origin.checksums == alone.network.fitted.origin.checksums


def test_regressions_on_covariates_are_unchanged_by_a_dead_worker(client, monkeypatch):
    text = EVERY_FAMILY.replace("logistic: {}", "logistic: {covariates: [age]}")
    network = parse(text.replace("ordinal: {}", "ordinal: {covariates: [age]}"))
    cases, options = every_family(600), {"restarts": 4, "replicates": 4}
    killed = killing(client, monkeypatch, "submit", (2,))
    fit = bnkit.fit(network, dataframe.from_pandas(cases, 3), cluster=client, **options)
    assert killed
    assert (fit.network.points == bnkit.fit(network, cases, **options).network.points).all()


@pytest.mark.parametrize("group", ["states: [usual, rare]", "latent: 2"])
def test_partitions_withhold_the_scores_of_two_patients(client, monkeypatch, group):
    times = np.r_[900, np.random.default_rng(0).normal(50, 5, 1998).round(1), 905]
    cases = pd.DataFrame({"time": times, "group": np.where(times > 500, "rare", "usual")})
    score = "score: {range: [0, 1000]}, normal: {axis: raw, tails: normal}, parents: [group]"
    network = parse(f"nodes:\n  group: {{{group}}}\n  time: {{{score}}}")
    monkeypatch.setattr(partitions, "GATHERED_ROWS", 1000)
    fit = bnkit.fit(network, dataframe.from_pandas(cases, 2), replicates=0, cluster=client)
    assert any("Fewer than three cases" in note for note in fit.notes)
    assert fit.parameters().query("parameter == 'mean'")["estimate"].max() < 100


def test_a_patient_in_two_partitions_counts_once(client, monkeypatch):
    cases = two_populations(1500).assign(mrn=[f"P{n}" for n in range(1500)])
    monkeypatch.setattr(partitions, "GATHERED_ROWS", 1000)
    for copies, kept_apart in (0, True), (500, False):
        table = dataframe.from_pandas(pd.concat([cases, cases[:copies]], ignore_index=True), 4)
        with using(client):
            assert bool(partitions.read_partitions(scored(), table, None)) == kept_apart
        assert bnkit.fit(scored(), table, replicates=0, cluster=client).rows == 1500
