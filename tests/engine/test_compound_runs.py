"""A compound with a reference gets the same answers from workers, and after a run that was killed."""

import os
import signal

import pytest

from pcs_drug.engine import dispatch, worker
from pcs_drug.engine.store import Store
from tests.engine.test_faults import FORKS
from tests.engine.toys import assert_same_answers, compound_answers, wait_until


def answers_in(folder, perform=worker.perform):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PCS_DRUG_CACHE", str(folder))
        patch.setattr("pcs_drug.markers.search.rounds._DRUGS_A_JOB", 16)
        patch.setattr(worker, "perform", perform)
        return compound_answers(store=folder / "study.pcs", n_jobs=1)


def answers_and_items(folder):
    """Also list the function of each job that had to be done, or None for a fit."""
    items, perform = [], worker.perform

    def noting(shared, run, item):
        items.append(getattr(getattr(shared[0], "function", None), "__name__", None))
        return perform(shared, run, item)

    return answers_in(folder, noting), items


def die_after(n_items, folder):
    """Start the run, and end by kill -9 once so many jobs are done and stored."""
    stored_before = []
    perform = worker.perform

    def n_stored():
        return sum(len(list(Store(path).rows("arrays"))) for path in folder.rglob("*.pcs"))

    def dying(shared, run, item):
        if len(stored_before) == n_items:
            wait_until(lambda: n_stored() > stored_before[-1])
            os.kill(os.getpid(), signal.SIGKILL)
        stored_before.append(n_stored())
        return perform(shared, run, item)

    answers_in(folder, dying)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return answers_and_items(tmp_path_factory.mktemp("whole"))


def test_workers_give_identical_answers(tmp_path, monkeypatch):
    monkeypatch.setenv("PCS_DRUG_CACHE", str(tmp_path / "here"))
    expected = compound_answers(n_jobs=1)
    assert all(len(table) for table in expected.values())
    monkeypatch.setenv("PCS_DRUG_CACHE", str(tmp_path / "there"))
    monkeypatch.setattr(dispatch, "_run_here", lambda batches, until: None)
    assert_same_answers(compound_answers(n_jobs=2), expected)


@pytest.mark.parametrize("stage", ["reference", "search"])
def test_a_killed_run_resumes(stage, uninterrupted, tmp_path):
    expected, items = uninterrupted
    n_items = 1 if stage == "reference" else items.index("shuffle_maxima") + 1
    process = FORKS.Process(target=die_after, args=(n_items, tmp_path))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert bool(list(tmp_path.glob("references/*.pcs"))) == (stage == "reference")

    resumed, remaining = answers_and_items(tmp_path)
    assert remaining == items[n_items:]
    assert_same_answers(resumed, expected)
    assert {file.suffix for file in (tmp_path / "references").iterdir()} == {".npz"}
