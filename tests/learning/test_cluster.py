"""A real Dask cluster of two worker processes, with everything bound to loopback."""

import os
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnkit
from bnkit.learning import partitions, preparation
from bnkit.learning.blocks import Blocks
from tests.builders import parse, scored, two_populations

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


def test_counts_are_summed_over_partitions_even_if_a_worker_dies(client, monkeypatch):
    cases = two_populations(5000).sample(frac=1, random_state=0, ignore_index=True)
    cases = cases.assign(age=np.arange(5000) % 7).mask(np.arange(15_000).reshape(-1, 3) % 17 == 0)
    monkeypatch.setattr(partitions, "GATHERED_ROWS", 1000)
    monkeypatch.setattr(preparation, "PILOT_ROWS", 1000)
    network, counts, passes = scored("{adjust: [age]}"), Blocks.expect, []

    def count_and_kill(self, tables, weights):
        passes.append(tables)
        if len(passes) == 3:
            holder = client.who_has(self.laid_out[:1])[self.laid_out[0].key][0]
            os.kill(client.run(os.getpid)[holder], signal.SIGKILL)
        return counts(self, tables, weights)

    monkeypatch.setattr(partitions._Partitions, "expect", count_and_kill)
    fit = bnkit.fit(network, dataframe.from_pandas(cases, 4), cluster=client)
    alone = bnkit.fit(network, cases)
    assert len(passes) > 3
    assert (fit.log_likelihood, fit.rows) == (approx(alone.log_likelihood, abs=1e-4), alone.rows)
    assert_allclose(fit.network.table_sets, alone.network.table_sets, atol=1e-4)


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
