"""Real processes, real signals. They are forked from a server that has done the slow imports once."""

import multiprocessing
import os
import resource
import signal
import sys
import time
from contextlib import contextmanager, suppress
from itertools import count

import numpy as np
import psutil
import pytest
from pandas.testing import assert_frame_equal

import pcs_drug as pcs
from pcs_drug.engine import worker
from pcs_drug.engine.store import Store
from tests.engine.toys import JointToy, Toy, Trouble, n_logged, n_stored, toy_discovery, toy_study, wait_until

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["pcs_drug.study"])
INTERRUPTED, REFUSED = 130, 70


def answer(question, options, largest_file):
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as in a terminal, even if pytest runs in the background
    if largest_file:
        # Under this limit, Python would leave truncated .pyc files behind.
        sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    try:
        getattr(toy_study(**options), question)()
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
    except pcs.errors.PcsError as error:
        raise SystemExit(REFUSED if "Is the disk full?" in str(error) else str(error)) from None


@contextmanager
def running(question, options, largest_file=None):
    process = FORKS.Process(target=answer, args=(question, options, largest_file))
    process.start()
    try:
        yield process
    finally:
        if process.is_alive():
            os.killpg(process.pid, signal.SIGKILL)
        process.join()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def stop(process, how):
    """A terminal sends Ctrl-C to the whole group, Jupyter too; ``kill -9`` reaches the parent alone."""
    children = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
    wait_until(lambda: not process.is_alive() and not any(map(is_alive, children)))
    assert process.exitcode == (INTERRUPTED if how == signal.SIGINT else -how)
    return children


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=lambda how: how.name)
@pytest.mark.parametrize(("n_jobs", "rounds"), [(1, 3), (2, 1)])
def test_a_study_stopped_at_random_resumes_to_the_same_answer(tmp_path, monkeypatch, how, n_jobs, rounds):
    store, log = tmp_path / "study.pcs", tmp_path / "log"
    options = {"store": store, "models": {"toy": Toy(0.02, str(log)), "joint": JointToy(0.02)}, "bootstraps": 200}
    for pause in np.random.default_rng(how).uniform(0, 0.6, rounds):
        before = n_stored(store)
        with running("stability", options | {"n_jobs": n_jobs}) as process:
            wait_until(lambda: n_stored(store) > before + 10)  # noqa: B023
            time.sleep(pause)
            assert len(stop(process, how)) >= 2 * (n_jobs - 1)
        assert n_stored(store) > before + 10
        assert (pcs.read_store(store).tasks(model="joint").groupby("task").size() == 3).all()

    stored, fitted = len(pcs.read_store(store).tasks(model="toy")), n_logged(log)
    if (how, n_jobs) == (signal.SIGINT, 1):
        assert stored >= fitted - 3 * rounds
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    resumed = toy_study(**options).stability()
    assert n_logged(log) - fitted == 3 * 200 - stored > 0
    assert_frame_equal(resumed, toy_study(**options | {"store": None}).stability(), check_exact=True)


def n_items(store):
    return len(list(Store(store).rows("arrays"))) + len({task for task, *_ in Store(store).rows("results")})


def discover_until_killed(store, last):
    perform, numbers = worker.perform, count()

    def performing(*arguments):
        if next(numbers) == last:
            wait_until(lambda: n_items(store) == last)
            os.kill(os.getpid(), signal.SIGKILL)
        return perform(*arguments)

    worker.perform = performing
    toy_discovery(store).findings()


def test_findings_resume_after_a_kill_in_the_search_and_one_in_the_fits(tmp_path, monkeypatch):
    perform, performed = worker.perform, []
    monkeypatch.setattr(worker, "perform", lambda *arguments: performed.append(1) or perform(*arguments))
    expected, total = toy_discovery().findings(), len(performed)
    for last in (1, total - 2):
        (process := FORKS.Process(target=discover_until_killed, args=(store := tmp_path / f"{last}.pcs", last))).start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        performed.clear()
        assert_frame_equal(toy_discovery(store).findings(), expected, check_exact=True)
        assert len(performed) == total - last


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_long_task_holds_back_no_finished_work_but_shuts_out_a_second_writer(tmp_path, n_jobs):
    store = tmp_path / "study.pcs"
    quick = {f"quick {n}": Toy() for n in range(10)}
    with running("scores", {"store": store, "models": quick | {"slow": Trouble("hang")}, "n_jobs": n_jobs}) as process:
        wait_until(lambda: n_stored(store) == 3 * 11 - 1)
        assert_frame_equal(toy_study(store, quick).scores(), toy_study(None, quick).scores())
        for ask in (toy_study(store).scores, toy_study(store, quick).test):
            with pytest.raises(pcs.StoreError, match="Another study is writing"):
                ask()
        stop(process, signal.SIGKILL)
    assert len(toy_study(store).scores()) == 3
    assert n_stored(store) == 3 * 12 - 1


def test_a_crash_fails_only_its_own_task(monkeypatch):
    monkeypatch.setenv("PYTHONFAULTHANDLER", "")
    models = {"toy": Toy(0.01), "segfault": Trouble("segfault"), "last": Toy(0.01)}
    study = toy_study(models=models, n_jobs=2)
    with pytest.warns(UserWarning, match="1 of 9 tasks failed.*worker process died"):
        scores = study.scores()
    assert study.failures()[["drug", "model"]].to_numpy().tolist() == [["C", "segfault"]]
    sound = toy_study(models=dict.fromkeys(models, Toy())).scores().query("drug != 'C' or model != 'segfault'")
    assert_frame_equal(scores, sound.reset_index(drop=True), check_exact=True)


@pytest.mark.parametrize(("n_jobs", "n_features"), [(1, 4), (2, 1000)], ids=["the store", "the workers' data"])
def test_a_full_disk_keeps_what_was_stored(tmp_path, n_jobs, n_features):
    store = tmp_path / "study.pcs"
    options = {"store": store, "bootstraps": 100, "n_features": n_features}
    toy_study(**options).scores()
    before = pcs.read_store(store).predictions()
    with running("stability", options | {"n_jobs": n_jobs}, largest_file=store.stat().st_size + 20_000) as process:
        wait_until(lambda: not process.is_alive())
    assert process.exitcode == REFUSED
    assert_frame_equal(pcs.read_store(store).predictions(purpose="validation"), before)
    assert_frame_equal(toy_study(**options).stability(), toy_study(**options | {"store": None}).stability())
