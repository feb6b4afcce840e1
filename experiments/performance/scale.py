"""Measure what the framework itself and its everyday calls cost, and how that grows.

    python -m experiments.performance.scale --out scale                        # every job that needs no real data
    python -m experiments.performance.scale --out scale gdsc --omics expression.csv.gz --response gdsc2_ln_ic50.csv.gz

Each job runs in a fresh process, with its stores on disk under --out. Times are CPU times, but for the workers'.
Memory is read from /proc, so this needs Linux.
"""

import argparse
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from sklearn.base import BaseEstimator, RegressorMixin

import pcs_drug as pcs
from experiments.common.completeness import require_complete
from experiments.common.markdown_tables import show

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
        "stability": [(24, 100, 5), (10_000, 1, 1), (1, 10_000, 1), (1, 1, 3000)],
        "scores": [(1000, 1, 10), (5000, 1, 1), (1, 1, 3000)],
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
        start = time.perf_counter()
        parent = _timed(study.stability)
        seconds[n_jobs] = time.perf_counter() - start
        speed_up = seconds[1] / seconds[n_jobs]
        yield {"workers": n_jobs, "seconds": seconds[n_jobs], "speed-up": speed_up, "the parent's CPU seconds": parent}
    get_reusable_executor(reuse=True).shutdown()  # or this process would wait for its idle workers


def gdsc(options: argparse.Namespace) -> Rows:
    """staDRIP's stability for every drug of a real screen."""
    data, bootstraps = _real(options), options.bootstraps or 3
    pcs.stadrip(data, n_boot=1, **_quiet(options)).select(drugs=data.drugs[0]).stability()
    study = pcs.stadrip(data, n_boot=bootstraps, **_quiet(options))
    shape = {"drugs": len(data.drugs), "lines": len(data.lines), "genes": data.omics["omics"].shape[1]}
    yield (
        shape | {"bootstraps": bootstraps, "seconds a bootstrap": _timed(study.stability) / bootstraps} | _sizes(study)
    )


def report(options: argparse.Namespace) -> Rows:
    """The report of a real screen's staDRIP study, from an empty store and then from the filled one."""
    data, path = _real(options), Path(options.scratch, "report.html")
    declare = partial(pcs.stadrip, data, n_boot=options.bootstraps or 100, **_quiet(options))
    for store in ("empty", "filled"):
        seconds = _timed(lambda: declare().screen().report(path))
        yield {"drugs": len(data.drugs), "store": store, "seconds": seconds, "page MB": path.stat().st_size / 1e6}


def joint(options: argparse.Namespace) -> Rows:
    """Seconds to fit 24 drugs at staDRIP's size: 180 lines, with 5,000 genes, 214 proteins, 4,000 sites, 734 miRNAs."""
    data, tables = pcs.datasets.simulate(180, 24, 9948), np.repeat(range(4), [5000, 214, 4000, 734])
    X, Y = np.log1p(data.omics["rna"]), data.response
    X = X.reindex(Y.index).fillna(X.mean()).to_numpy()
    for model, width in ((pcs.models.BMTMKL(), None), (pcs.models.XVAE(), 5214), (pcs.models.Ensemble(), 5214)):
        fit = partial(model.fit, X[:, :width], Y, tables=tables[:width])
        yield {"model": type(model).__name__, "tables": len(set(tables[:width])), "seconds": _timed(fit)}


def start_up(options: argparse.Namespace) -> Rows:
    """Seconds for a fresh Python process, the least of three."""
    programs = {
        "Python alone": "",
        "import pcs_drug": "import pcs_drug",
        "pcs-drug --help": "from pcs_drug.cli import main; main()",
        "first use of pcs.models.LassoCV": "import pcs_drug; pcs_drug.models.LassoCV",
        "first use of pcs.read_store": "import pcs_drug; pcs_drug.read_store",
        "first use of pcs.discover": "import pcs_drug; pcs_drug.discover",
        "import vflow alone": "import vflow",
    }
    for name, program in programs.items():
        run = partial(subprocess.check_output, [sys.executable, "-c", program, "--help"])
        yield {"call": name, "seconds": min(_timed(run, _children_time) for _ in range(3))}


_FIRST_FIT = """
import sys, time, numpy, pcs_drug
X = numpy.random.default_rng(0).normal(size=(100, 1100))
model, start = getattr(pcs_drug.models, sys.argv[1])(), time.process_time()
model.fit(X, X[:, 0]).predict(X)
print(time.process_time() - start)
"""


def first_fit(options: argparse.Namespace) -> Rows:
    """Seconds for a small fit in a fresh process, with nothing compiled, and then with the kernels kept."""
    for model in ("Stepwise", "PanelRidge", "ElasticNetCV", "RandomForest"):
        environment = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=options.scratch)}
        run = partial(subprocess.check_output, [sys.executable, "-c", _FIRST_FIT, model], env=environment)
        yield {"model": model, "first process": float(run()), "later ones": float(run())}


def calls(options: argparse.Namespace) -> Rows:
    """Seconds for each call in turn on a default study, by lines x genes x drugs x bootstraps."""
    _time_calls(options, 80, 30, 1, 10)  # imports, and loads the compiled code
    sizes = [(370, 214, 6, 20), (969, 5778, 2, 10)]
    seconds = {" x ".join(map(str, size)): _time_calls(options, *size) for size in sizes}
    yield from pd.DataFrame(seconds).reset_index(names="call").to_dict("records")


JOBS = {
    job.__name__: job
    for job in (overhead, million, preprocessing, workers, gdsc, report, joint, start_up, first_fit, calls)
}


def _time_calls(options: argparse.Namespace, lines: int, genes: int, drugs: int, bootstraps: int) -> dict[str, float]:
    simulated = pcs.datasets.simulate(lines, drugs, genes)
    omics, response, drug = {"rna": simulated.omics["rna"]}, simulated.response, simulated.drugs[0]
    dataset = partial(pcs.Dataset, omics, response, simulated.samples)
    declare = partial(pcs.Study, dataset(), perturbations=pcs.bootstrap(bootstraps), **_quiet(options))
    study = declare()
    X, y = np.log1p(omics["rna"].to_numpy()), response[drug].fillna(0).reindex(omics["rna"].index).to_numpy()
    predicted = np.random.default_rng(0).normal(size=response.shape)
    metrics = [getattr(pcs.metrics, name) for name in ("r2", "mse", "pearson", "spearman", "wrmse", "pc_index")]
    work = {
        "Dataset": dataset,
        "Study": declare,
        "KernelRidge on all lines": lambda: pcs.models.KernelRidge().fit(X, y).predict(X),
        "six metrics for one drug": lambda: [metric(y, X[:, 0]) for metric in metrics],
        "wpc_index": lambda: pcs.metrics.wpc_index(response, predicted),
        "scores": study.scores,
        "compare": study.compare,
        "screen": study.screen,
        "stability": study.stability,
        "signature: the null check": study.signature,
        "test": study.test,
        "predict 50 lines": lambda: study.predict({"rna": omics["rna"][:50].add_prefix("new ", 0)}, n_boot=bootstraps),
        "plot.scores": lambda: _draw(pcs.plot.scores, study.scores()),
        "plot.predictions": lambda: _draw(pcs.plot.predictions, study.predictions(), drug),
        "plot.stability": lambda: _draw(pcs.plot.stability, study, drug),
        "report": lambda: study.report(Path(options.scratch, "report.html")),
        "display": lambda: repr(study),
        "reopen: Study and signature": lambda: declare().signature(),
        "read_store: importances": lambda: pcs.read_store(study.grid.store.path).importances(),
    }
    return {name: _timed(call) for name, call in work.items()}


def _draw(plot: Callable[..., Any], *arguments: Any) -> None:
    from matplotlib.figure import Figure  # here, so that it adds nothing to the other jobs' memory

    plot(*arguments, ax=Figure().subplots()).figure.savefig(BytesIO(), format="png")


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


def _real(options: argparse.Namespace) -> "pcs.Dataset":
    return pcs.Dataset({"omics": pcs.read_omics(options.omics)}, pcs.read_response(options.response))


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


def _children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sizes(study: "pcs.Study") -> dict[str, float]:
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    require_complete(study)
    return {"peak MB": peak_kb * 1024 / 1e6, "store MB": study.grid.store.path.stat().st_size / 1e6}


def _print_job(name: str, options: argparse.Namespace) -> None:
    show(f"{name}: {JOBS[name].__doc__}", pd.DataFrame(JOBS[name](options)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default, all that have their data")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the stores, which are deleted after")
    parser.add_argument("--omics", type=Path, help="for gdsc and report: the omics table")
    parser.add_argument("--response", type=Path, help="for gdsc and report: the drug responses")
    parser.add_argument("--bootstraps", type=int, help="for workers (40 by default), gdsc (3) and report (100)")
    options = parser.parse_args()
    possible = [name for name in JOBS if name not in ("gdsc", "report") or (options.omics and options.response)]
    if not set(options.jobs) <= set(possible):
        parser.error(f"the jobs are {', '.join(JOBS)}, and gdsc and report need --omics and --response")
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.jobs or possible:
        with (
            tempfile.TemporaryDirectory(dir=options.out) as options.scratch,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
        ):
            process.submit(_print_job, name, options).result()


if __name__ == "__main__":
    main()
