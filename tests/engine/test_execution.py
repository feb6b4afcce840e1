import mmap
import os
import signal
import sys
import threading
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from itertools import count, islice

import joblib
import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from threadpoolctl import threadpool_info, threadpool_limits

import pcs_drug as pcs
from pcs_drug.engine import dispatch, pool, worker
from pcs_drug.engine.batches import Batches
from pcs_drug.engine.progress import Progress
from pcs_drug.engine.shipping import Manifest, Packer
from pcs_drug.engine.work import Done, Work
from pcs_drug.grid.planning import plan
from tests.engine.toys import DRUGS, JointToy, Toy, Trouble, jitter, n_logged, n_stored, toy_study, wait_until


class Data:
    def __init__(self, n_values=10):
        self.values = {"matrix": np.arange(float(n_values)), "none": np.empty(0)}


class Clock:
    """Only items take time, however busy the machine is."""

    now = 0.0
    monotonic = perf_counter = process_time = classmethod(lambda cls: cls.now)


def whereabouts(shared, memo, seconds):
    Clock.now += seconds
    base = shared[0].values["matrix"]
    while isinstance(base, np.ndarray | memoryview):
        base = base.base if isinstance(base, np.ndarray) else base.obj
    return os.getpid(), isinstance(base, mmap.mmap) and id(base)


def places(shared, seconds):
    found, work = [], Work(whereabouts, (shared,))
    dispatch.dispatch(work, seconds, lambda _, done: found.append(done.value), n_jobs=2, title="", progress=False)
    return found


def test_workers_start_only_when_they_pay_and_then_stay_with_the_data_mapped(monkeypatch):
    monkeypatch.setattr(dispatch, "_done_without_workers", [0.0])
    monkeypatch.setattr(dispatch, "_START_SECONDS", 0.5)
    for module in (dispatch, worker):
        monkeypatch.setattr(module, "time", Clock)
    pool.dismiss()
    data, here = Data(), (os.getpid(), False)
    assert places(data, [0] * 20) == [here] * 20
    first = places(data, [0.5] * 2 + [0.001] * 20)
    assert first[:2] == [here] * 2
    mappings = set(first[2:]).union(*(places(data, [0.001] * 8) for _ in range(3)))
    assert len(mappings) == len(dict(mappings)) <= 2
    assert all(mapping for _, mapping in mappings)

    folder = pool._folders[data]
    del data
    assert not os.path.exists(folder)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_workers_give_the_same_results(backend):
    options = {"models": {"toy": Toy(0.001), "other": Toy(), "joint": JointToy()}, "preprocessing": jitter}
    expected = toy_study(**options).stability()
    with joblib.parallel_config(backend, n_jobs=2):
        assert_frame_equal(toy_study(**options).stability(), expected, check_exact=True)


def test_the_time_left_leaves_out_what_compiles():
    with Progress(1000, "stability", shown=True) as bar:
        bar.finished("lasso", 20)
        assert "<?]" in str(bar)
        for kind, seconds in (("lasso", 0.01), ("forest", 9), ("forest", 0.01)):
            bar.finished(kind, seconds)
        assert "4/1000" in str(bar) and "<00:09]" in str(bar)


def test_a_model_that_cannot_be_pickled_is_named():
    lock = threading.Lock()

    class Locked(Toy):
        def fit(self, X, y):
            with lock:
                return super().fit(X, y)

    class Unloadable(Toy):
        def __reduce__(self):
            return int, ("not a model",)

    assert len(toy_study(models={"locked": Locked()}).scores()) == 3
    with joblib.parallel_config(n_jobs=2):
        with pytest.raises(pcs.InputError, match=r"Model 'locked' cannot be pickled.*n_jobs=1"):
            toy_study(models={"toy": Toy(), "locked": Locked()}).scores()
        with pytest.raises(pcs.InputError, match=r"A worker cannot load a model.*not a model"):
            toy_study(models={"unloadable": Unloadable()}).scores()


def test_a_failure_is_recorded_and_tried_again(tmp_path):
    (flag := tmp_path / "flag").touch()
    study = toy_study(tmp_path / "study.pcs", {"model": Trouble("raise", str(flag))})
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"1 of \d tasks failed.*'model' for 'C': ValueError: no luck"):
            assert study.scores()["drug"].tolist() == ["A", "B"]
        assert study.failures()["drug"].tolist() == ["C"]
    flag.unlink()
    assert study.scores()["drug"].tolist() == DRUGS
    assert study.failures().empty


def test_the_process_is_left_as_it_was():
    def state():
        return np.random.get_state()[1].tolist(), threadpool_info(), signal.getsignal(signal.SIGINT)  # noqa: NPY002

    study = toy_study()
    with threadpool_limits(2):
        before = state()
        study.scores()
        assert state() == before
    assert "pcs_drug writer" not in [thread.name for thread in threading.enumerate()]


@pytest.fixture
def interruptible():
    """A process that was started in the background ignores Ctrl-C."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize("swallowed", [True, False])
def test_an_interrupted_cell_keeps_every_finished_fit(tmp_path, monkeypatch, in_memory, swallowed):
    log, fits, fit = tmp_path / "log", count(1), Toy.fit

    def interrupted_once(self, X, y):
        if next(fits) == 9:
            with suppress(KeyboardInterrupt if swallowed else ()):
                signal.raise_signal(signal.SIGINT)
            self.coef_ = np.ones(X.shape[1])
            return self
        return fit(self, X, y)

    expected = toy_study().stability()
    study = toy_study(None if in_memory else tmp_path / "study.pcs", {"toy": Toy(log=str(log))})
    tasks = plan(study.grid, "stability")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Toy, "fit", interrupted_once)
        study.grid.run(tasks)
    assert study.status()["stored"].sum() == n_logged(log) == 8
    assert_frame_equal(study.stability(), expected, check_exact=True)
    assert n_logged(log) == len(tasks)


def interrupt_at(line, functions):
    lines = count()

    def trace(frame, event, _):
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace if frame.f_code.co_qualname in functions else None

    return trace


def test_an_interrupt_between_any_two_lines_leaves_tasks_whole(tmp_path):
    models, counts = {"joint": JointToy()}, set()
    expected = toy_study(None, models).stability()
    for line in range(20):
        study, tracer = toy_study(path := tmp_path / f"{line}.pcs", models), sys.gettrace()
        tasks = plan(study.grid, "stability")
        sys.settrace(interrupt_at(line, {"TaskWriter.add", "execute.<locals>.keep"}))
        try:
            with pytest.raises(KeyboardInterrupt):
                study.grid.run(tasks)
        finally:
            sys.settrace(tracer)
        counts.add(n_stored(path))
        assert_frame_equal(study.stability(), expected, check_exact=True)
    assert counts == {0, 3, 6, 9}


WORK = Work(whereabouts, None, kind=lambda task: task.model.label, group=lambda task: task.context)


def models_by_batch(tasks, seconds):
    """Return the models of each batch, when each model takes these seconds."""
    batches, sent = Batches(WORK, tasks, lambda task, outcome: None), []
    for number, batch in batches:
        sent.append(labels := [task.model.label for task in batch])
        batches.returned(number, [Done([], seconds.get(label, 1e-4)) for label in labels])
    return sent


def test_a_slow_or_untimed_model_travels_alone():
    tasks = plan(toy_study(models={"quick": Toy(), "slow": Toy()}, bootstraps=50).grid, "stability")
    sent = models_by_batch(sorted(tasks, key=lambda task: task.model.label), {"slow": 10})
    assert [batch for batch in sent if "slow" in batch] == [["slow"]] * 150
    assert len(sent) <= 153


def test_many_quick_models_travel_together():
    tasks = plan(toy_study(models={f"toy {n}": Toy() for n in range(100)}).grid, "validation")
    assert len(models_by_batch(tasks, {})) < 50


def test_a_resample_that_fits_in_a_batch_is_not_split():
    tasks = plan(toy_study(bootstraps=50).grid, "stability")
    assert [len(batch) for batch in models_by_batch(tasks, {"toy": 0.06})[:10]] == [1, 8, 6, 6, 6, 6, 6, 6, 6, 6]


def test_of_all_the_tasks_lost_in_crashes_only_those_that_crash_alone_fail():
    tasks, kept = plan(toy_study(bootstraps=20).grid, "stability"), []
    crashing = {tasks[n].key for n in (7, 8, 30, 59)}

    def run(batches):
        while under_way := list(islice(batches, 3)):
            if any(task.key in crashing for _, batch in under_way for task in batch):
                raise BrokenExecutor
            for number, batch in under_way:
                batches.returned(number, [Done([], 0.1)] * len(batch))

    batches = Batches(WORK, tasks, lambda task, outcome: kept.append((task.key, outcome.error is not None)))
    dispatch._outlast_crashes(run, batches)
    assert sorted(kept) == sorted((task.key, task.key in crashing) for task in tasks)


def test_a_misjudged_batch_returns_early_and_the_rest_is_sent_again(monkeypatch):
    monkeypatch.setattr(worker, "_LONGEST_BATCH_SECONDS", -1)
    work, kept = Work(lambda shared, memo, item: item, None), []
    batches = Batches(work, range(15), lambda item, outcome: kept.append(outcome.value))
    for number, batch in batches:
        (outcome,) = worker.run_batch(None, worker.Assignment.of(work), Manifest.of(work), Packer(work, True)(batch))
        batches.returned(number, [outcome])
    assert kept == list(range(15))


def test_logs_kept_between_resamples_change_nothing():
    data = pcs.datasets.simulate(60, 1, 30, 10)
    logged = pcs.Dataset({"rna": np.log1p(data.omics["rna"])}, data.response, data.samples)
    options = {"views": "rna", "models": {"toy": Toy()}, "perturbations": pcs.bootstrap(5)}
    found, expected = (
        pcs.Study(table, preprocessing=pcs.vset("preprocessing", {"the same label": steps}), **options)
        for table, steps in ((data, [pcs.Impute(), pcs.Log()]), (logged, None))
    )
    assert_frame_equal(found.stability(), expected.stability(), check_exact=True)
    assert_frame_equal(found.predictions(), expected.predictions(), check_exact=True)


def test_an_idle_worker_frees_its_memo():
    work = Work(lambda shared, memo, item: memo.setdefault("kept", item), None)
    outcomes = worker.run_batch(None, worker.Assignment.of(work), Manifest.of(work), Packer(work, True)([1, 2]))
    assert [outcome.value for outcome in outcomes] == [1, 1]
    wait_until(lambda: not worker._memos)


def grow_and_stay(n_bytes):
    from joblib.externals.loky import process_executor

    process_executor._MEMORY_LEAK_CHECK_DELAY = 0
    process_executor.held = np.ones(n_bytes, np.uint8)
    return os.getpid()


def test_a_worker_that_holds_a_large_table_is_not_started_anew():
    with pool.ProcessPoolExecutor(1, initializer=pool._serve, initargs=(os.getpid(),)) as executor:
        assert len({executor.submit(grow_and_stay, size).result() for size in (1, 320_000_000, 1)}) == 1
