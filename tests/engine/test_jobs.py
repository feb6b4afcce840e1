import time

import numpy as np
import pytest

from pcs_drug import versioned
from pcs_drug.engine import dispatch
from pcs_drug.engine.jobs import run_jobs
from pcs_drug.engine.store import Store
from pcs_drug.errors import FitError
from tests.engine.test_faults import FORKS
from tests.engine.toys import wait_until

SHARED = {"x": (np.random.default_rng(0).normal(size=(200, 300)).T,)}
JOBS = {bytes([n]): (n,) for n in range(6)}


def product(shared, number):
    (x,) = shared["x"]
    return {"product": x.T @ x[:, number], "number": number, "name": f"job {number}"}


def logged(shared, number):
    print(number)
    return {"number": None if number == 13 else number}


def assert_right(results):
    assert list(results) == list(JOBS)
    alone = run_jobs(product, SHARED, JOBS, Store(None), n_jobs=1, progress=False)
    for number, (key, found) in enumerate(results.items()):
        np.testing.assert_allclose(found["product"], product(SHARED, number)["product"])
        np.testing.assert_equal(found, alone[key])
        assert (found["number"], found["name"]) == (number, f"job {number}")


def test_workers_give_the_same_arrays(monkeypatch):
    monkeypatch.setattr(dispatch, "_SMALL_BYTES", 1000)
    monkeypatch.setattr(dispatch, "_done_without_workers", [0.0])
    assert_right(run_jobs(product, SHARED, JOBS, Store(None), n_jobs=2, progress=False))
    assert dispatch._done_without_workers == [0]


def slow(shared, number):
    time.sleep(0.01)
    return product(shared, number)


def run_slowly(path, function=slow):
    jobs = {bytes([n]): (n,) for n in range(200)}
    return run_jobs(versioned(function, 1), SHARED, jobs, Store(path), n_jobs=1, progress=False)


def test_a_killed_run_resumes(tmp_path, monkeypatch):
    def n_stored():
        return len(list(Store(tmp_path / "s.pcs").rows("arrays")))

    (process := FORKS.Process(target=run_slowly, args=(tmp_path / "s.pcs",))).start()
    wait_until(n_stored)
    process.kill()
    process.join()
    stored, pauses = n_stored(), []
    monkeypatch.setattr(time, "sleep", pauses.append)
    resumed = run_slowly(tmp_path / "s.pcs")
    assert 0 < len(pauses) == 200 - stored
    np.testing.assert_equal(dict(resumed), dict(run_slowly(None, product)))


def test_a_failed_run_resumes_and_other_arguments_are_new_jobs(tmp_path, capsys):
    def run(*numbers):
        jobs = {bytes([position]): (number,) for position, number in enumerate(numbers)}
        return run_jobs(versioned(logged, 1), None, jobs, Store(tmp_path / "s.pcs"), n_jobs=1, progress=False)

    with pytest.raises(FitError, match="holds no pickles"):
        run(1, 2, 13, 4)
    assert [each["number"] for each in run(1, 7, 3, 4).values()] == [1, 7, 3, 4]
    run(1, 7, 3, 4)
    assert capsys.readouterr().out.split() == ["1", "2", "13", "7", "3", "4"]
