"""A real scheduler and real worker processes, on the loopback interface."""

import gc
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import joblib
import pytest
from distributed import Client, LocalCluster, Status
from pandas.testing import assert_frame_equal

import pcs_drug as pcs
from pcs_drug.engine.arrays import OmicsArray
from pcs_drug.engine.jobs import run_jobs
from pcs_drug.engine.store import Store
from tests.engine.test_jobs import JOBS, SHARED, assert_right, product
from tests.engine.test_user_code import follow_edits, installed, scores_of, workplace  # noqa: F401
from tests.engine.toys import (
    JointToy,
    Stalling,
    Toy,
    Trouble,
    assert_same_answers,
    compound_answers,
    jitter,
    n_logged,
    n_stored,
    toy_discovery,
    toy_study,
    wait_until,
)

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}


def local_cluster(**options):
    return LocalCluster(**LOOPBACK, scheduler_kwargs={"dashboard": False}, **options)


@pytest.fixture(scope="module")
def client():
    cluster = local_cluster(n_workers=2, threads_per_worker=1)
    with Client(cluster) as client:
        yield client
    with suppress(TimeoutError):  # Dask allows a worker that is restarting only a few seconds to end
        cluster.close()


def on_dask(client, ask):
    """A study waits for ever for a worker, but a test must not."""
    (watchdog := threading.Timer(180, client.close)).start()
    try:
        with joblib.parallel_config(backend="dask", client=client):
            return ask()
    finally:
        watchdog.cancel()


def held(dask_worker):
    return [name for name in dask_worker.plugins if name.startswith("pcs_drug")]


def test_results_are_identical_and_the_data_is_sent_once(client, tmp_path, monkeypatch):
    log, data = tmp_path / "log", pcs.datasets.simulate(120, 1, 30, 20)
    models = {"lasso": pcs.models.LassoCV(), "toy": Toy(log=str(log))}
    local, remote = (pcs.Study(data, views="protein", models=models, perturbations=pcs.bootstrap(5)) for _ in range(2))
    questions = [pcs.Study.scores, pcs.Study.stability, pcs.Study.signature]
    expected = [ask(local) for ask in questions]
    log.unlink()

    pickled = []
    monkeypatch.setattr(OmicsArray, "__getstate__", lambda self: pickled.append(1) or vars(self), raising=False)
    found = on_dask(client, lambda: [ask(remote) for ask in questions])
    assert len(pickled) == len(data.omics)
    assert len(expected[-1])
    for table, answer in zip(found, expected, strict=True):
        assert_frame_equal(table, answer, check_exact=True)
    assert {int(pid) for pid in log.read_text().split()} == set(client.run(os.getpid).values())

    assert [len(names) for names in client.run(held).values()] == [1 + len(data.omics)] * 2
    remote = None
    gc.collect()
    wait_until(lambda: not any(client.run(held).values()))


def test_findings_are_identical_and_none_is_worked_out_here(client, monkeypatch):
    expected = toy_discovery().findings()
    monkeypatch.delattr("pcs_drug.engine.worker.perform")
    assert len(expected)
    assert_frame_equal(on_dask(client, toy_discovery().findings), expected, check_exact=True)


def test_a_compound_with_a_reference_gets_identical_answers(client, tmp_path, monkeypatch):
    monkeypatch.setenv("PCS_DRUG_CACHE", str(tmp_path / "here"))
    expected = compound_answers()
    monkeypatch.setenv("PCS_DRUG_CACHE", str(tmp_path / "there"))
    monkeypatch.delattr("pcs_drug.engine.worker.perform")
    assert_same_answers(on_dask(client, compound_answers), expected)


def test_other_jobs_give_identical_results(client):
    assert_right(on_dask(client, lambda: run_jobs(product, SHARED, JOBS, Store(None), n_jobs=None, progress=False)))


@pytest.mark.usefixtures("workplace")
def test_workers_hold_nothing_of_an_earlier_study(client, installed):  # noqa: F811
    client.run(lambda: sys.path.append(str(installed)))
    follow_edits(lambda module: on_dask(client, lambda: scores_of(module)), installed)


def test_workers_with_other_libraries_are_refused(client, monkeypatch):
    monkeypatch.setattr("pcs_drug.engine.shipping.library_versions", lambda: {"numpy": "1.0"})
    with pytest.raises(pcs.InputError, match="same environment"):
        on_dask(client, toy_study().scores)


def test_a_study_outlasts_the_death_of_every_worker(client, tmp_path):
    log = tmp_path / "log"
    study = toy_study(tmp_path / "study.pcs", {"toy": Stalling(log=str(log)), "joint": JointToy()}, bootstraps=40)
    workers = client.run(os.getpid).values()

    def kill_part_way():
        wait_until(lambda: n_logged(log) >= 30)
        for pid in workers:
            os.kill(pid, signal.SIGKILL)
        (tmp_path / "go").touch()

    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_part_way)
        found = on_dask(client, study.stability)
        killing.result()
    assert int(log.read_text().split()[-1]) not in workers
    assert study.failures().empty
    expected = toy_study(None, {"toy": Toy(), "joint": JointToy()}, bootstraps=40).stability()
    assert_frame_equal(found, expected, check_exact=True)


def test_a_task_that_kills_its_worker_fails_alone(client, monkeypatch):
    wait_until(lambda: any(nanny.process.status == Status.running for nanny in client.cluster.workers.values()))
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)  # or each verdict would take four restarts
    study = toy_study(models={"exit": Trouble("exit"), "toy": Toy()})
    with pytest.warns(UserWarning, match="1 of 6 tasks failed.*worker process died"):
        assert len(on_dask(client, study.scores)) == 5
    assert study.failures()[["drug", "model"]].to_numpy().tolist() == [["C", "exit"]]


def test_threads_of_one_process_do_not_disturb_each_other():
    options = {"models": {"toy": Toy(0.01), "other": Toy(0.01)}, "preprocessing": jitter}
    with (
        local_cluster(n_workers=2, threads_per_worker=2, processes=False) as cluster,
        Client(cluster, set_as_default=False) as client,
        pytest.warns(UserWarning, match="one task at a time"),
    ):
        found = on_dask(client, toy_study(**options).stability)
    assert_frame_equal(found, toy_study(**options).stability(), check_exact=True)


def test_closing_the_client_stops_a_study_and_keeps_its_results(tmp_path):
    store, log = tmp_path / "study.pcs", tmp_path / "log"
    study = toy_study(store, {"toy": Stalling(log=str(log))}, bootstraps=40)

    def close_part_way():
        wait_until(lambda: n_logged(log) >= 30)
        client.close()

    with local_cluster(n_workers=1, threads_per_worker=1, processes=False) as cluster, ThreadPoolExecutor(1) as thread:
        client = Client(cluster, set_as_default=False)
        thread.submit(close_part_way)
        try:
            with pytest.raises(pcs.errors.PcsError, match="closed or restarted"):
                on_dask(client, study.stability)
        finally:
            (tmp_path / "go").touch()
    assert 0 < n_stored(store) <= 30
    assert_frame_equal(study.stability(), toy_study(bootstraps=40).stability(), check_exact=True)
