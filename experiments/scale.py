"""Measure what the framework itself costs, and how it grows.

    python experiments/scale.py --out scale                        # every job that needs no real data
    python experiments/scale.py --out scale gdsc --expression expression.csv.gz --response gdsc2_ln_ic50.csv.gz

Each job runs in a fresh process, with its stores on disk under --out. Times are CPU times, but for the workers'.
Memory is read from /proc, so this needs Linux.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from sklearn.base import BaseEstimator, RegressorMixin

import pcs_drug as pcs

Rows = Iterator[dict[str, Any]]


class Trivial(RegressorMixin, BaseEstimator):
    """Costs next to nothing, so that what is measured is the framework."""

    def __init__(self, feature: int = 0) -> None:
        self.feature = feature

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.coef_ = np.zeros(X.shape[1])
        self.coef_[self.feature % X.shape[1]] = y[0]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coef_


def overhead(options: argparse.Namespace) -> Rows:
    """Milliseconds a task, from asking the question to its table, with each axis in turn as the large one."""
    shapes = {
        "stability": [(20_000, 1, 1), (1, 20_000, 1), (1, 1, 5000), (40, 100, 5)],
        "scores": [(10_000, 1, 1), (1, 1, 5000), (1000, 1, 10)],
    }
    for question, sizes in shapes.items():
        getattr(_trivial_study(options, 1, 1, 1), question)()
        for drugs, bootstraps, models in sizes:
            ask, tasks = (
                getattr(_trivial_study(options, drugs, bootstraps, models), question),
                drugs * bootstraps * models,
            )
            shape = {"question": question, "drugs": drugs, "bootstraps": bootstraps, "models": models}
            yield shape | {"ms a task": 1000 * _timed(ask) / tasks, "ms a stored task": 1000 * _timed(ask) / tasks}


def million(options: argparse.Namespace) -> Rows:
    """The stability of 100 drugs and 10 trivial models, for more and more bootstraps."""
    _trivial_study(options, 1, 1, 1).stability()
    for bootstraps in (10, 100, 1000):
        study, tasks = _trivial_study(options, 100, bootstraps, 10), 1000 * bootstraps
        seconds = _timed(study.stability)
        yield {"tasks": tasks, "seconds": seconds, "ms a task": 1000 * seconds / tasks} | _sizes(study)


def preprocessing(options: argparse.Namespace) -> Rows:
    """staDRIP's bootstraps for one drug, at 180 training lines and 5,000 genes, beside those of a trivial model."""
    data, bootstraps = _genes(n_drugs=1), 30
    for name, models in {"trivial": {"models": {"trivial": Trivial()}}, "staDRIP's": {}}.items():
        pcs.stadrip(data, n_boot=1, **models, **_quiet(options)).stability()
        study = pcs.stadrip(data, n_boot=bootstraps, **models, **_quiet(options))
        yield {"models": name, "ms a bootstrap": 1000 * _timed(study.stability) / bootstraps}


def workers(options: argparse.Namespace) -> Rows:
    """Wall time of staDRIP's stability for 6 drugs at 180 x 5,000, once the workers have started."""
    data, seconds = _genes(n_drugs=6), {}
    for n_jobs in (1, 2):
        pcs.stadrip(data, n_boot=2, n_jobs=n_jobs, **_quiet(options)).stability()
        study = pcs.stadrip(data, n_boot=options.bootstraps or 40, n_jobs=n_jobs, **_quiet(options))
        seconds[n_jobs] = _timed(study.stability, time.perf_counter)
        yield {"workers": n_jobs, "seconds": seconds[n_jobs], "speed-up": seconds[1] / seconds[n_jobs]}
    get_reusable_executor(reuse=True).shutdown()  # or this process would wait for its idle workers


def gdsc(options: argparse.Namespace) -> Rows:
    """staDRIP's stability for every drug of a real screen."""
    data = pcs.Dataset({"rna": pcs.read_omics(options.expression)}, pcs.read_response(options.response))
    bootstraps = options.bootstraps or 2
    pcs.stadrip(data, n_boot=1, **_quiet(options)).select(drugs=data.drugs[0]).stability()
    study = pcs.stadrip(data, n_boot=bootstraps, **_quiet(options))
    shape = {"drugs": len(data.drugs), "lines": len(data.lines), "genes": data.omics["rna"].shape[1]}
    yield (
        shape | {"bootstraps": bootstraps, "seconds a bootstrap": _timed(study.stability) / bootstraps} | _sizes(study)
    )


JOBS = {job.__name__: job for job in (overhead, million, preprocessing, workers, gdsc)}


def _trivial_study(options: argparse.Namespace, drugs: int, bootstraps: int, models: int) -> "pcs.Study":
    rng, lines = np.random.default_rng(0), [f"line {n}" for n in range(80)]
    features = pd.DataFrame(rng.normal(size=(len(lines), 10)), lines).add_prefix("gene ")
    response = pd.DataFrame(rng.normal(size=(len(lines), drugs)), lines).add_prefix("drug ")
    return pcs.Study(
        pcs.Dataset({"rna": features}, response),
        models={f"model {n}": Trivial(n) for n in range(models)},
        perturbations=pcs.bootstrap(bootstraps),
        **_quiet(options),
    )


def _genes(n_drugs: int) -> "pcs.Dataset":
    data = pcs.datasets.simulate(370, n_drugs, 5000)
    split = np.repeat(["train", "validation", "test"], [180, 96, 94])
    samples = data.samples[["tissue"]].assign(split=np.random.default_rng(0).permutation(split))
    return pcs.Dataset({"rna": data.omics["rna"]}, data.response, samples)


def _quiet(options: argparse.Namespace) -> dict[str, Any]:
    return {"store": Path(tempfile.mkdtemp(dir=options.scratch), "study.pcs"), "progress": False}


def _timed(work: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    work()
    return clock() - start


def _sizes(study: "pcs.Study") -> dict[str, float]:
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    if len(failures := study.failures()):
        raise RuntimeError(f"Tasks failed, so the figures mean nothing: {failures['error'][0]}")
    return {"peak MB": peak_kb * 1024 / 1e6, "store MB": study.grid.store.path.stat().st_size / 1e6}


def _print_job(name: str, options: argparse.Namespace) -> None:
    print(f"\n## {name}\n\n{JOBS[name].__doc__}\n")
    for number, row in enumerate(JOBS[name](options)):
        if not number:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        cells = [f"{v:.{0 if v >= 100 else 3}f}" if isinstance(v, float) else str(v) for v in row.values()]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default, all that have their data")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the stores, which are deleted after")
    parser.add_argument("--expression", type=Path, help="for gdsc: the omics table")
    parser.add_argument("--response", type=Path, help="for gdsc: the drug responses")
    parser.add_argument("--bootstraps", type=int, help="for workers (40 by default) and gdsc (2)")
    options = parser.parse_args()
    possible = [name for name in JOBS if name != "gdsc" or (options.expression and options.response)]
    if not set(options.jobs) <= set(possible):
        parser.error(f"the jobs are {', '.join(JOBS)}, and gdsc needs --expression and --response")
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.jobs or possible:
        with (
            tempfile.TemporaryDirectory(dir=options.out) as options.scratch,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
        ):
            process.submit(_print_job, name, options).result()


if __name__ == "__main__":
    main()
