"""Time and score the many-drug models on a screen, beside the models that fit one drug at a time.

    python -m experiments.performance.many_drugs --response screen.csv --omics expression.csv events.csv

Each model is fitted to four fifths of the lines and scored on the rest. The one-drug models run on a sample of the
drugs, and their time is scaled to all. Times are CPU times on one thread, in units of one single-precision product of
the responses with the first table's features. A simulated screen of --simulated responses shows how they scale.
"""

import argparse
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from pcs_drug.models import KernelRidge, LassoCV, PanelRidge, RidgeCV, Stepwise


def unit_seconds(X: np.ndarray, Y: np.ndarray) -> float:
    X, Y = X.astype(np.float32), np.nan_to_num(Y).astype(np.float32)
    return min(timeit.repeat(lambda: Y.T @ X, timer=time.process_time, number=1, repeat=3))


def compare(X: np.ndarray, Y: np.ndarray, tissue: np.ndarray, n_sample: int, unit: float) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    test, sample = rng.permutation(len(X)) % 5 == 0, rng.permutation(Y.shape[1])[:n_sample]
    weight, lines, rows = 1.0 * ~test, np.arange(len(X)), {}

    def r2(prediction: np.ndarray, drugs: np.ndarray | slice) -> float:
        observed = Y[test][:, drugs]
        return np.mean(1 - np.nanmean((observed - prediction) ** 2, axis=0) / np.nanvar(observed, axis=0))

    for model, labels in (Stepwise(), {"tissue": tissue}), (PanelRidge(), {}):
        start = time.process_time()
        prediction = model.fit(X, Y, weight, groups=lines, **labels).predict(X[test])
        units = (time.process_time() - start) / unit
        rows[type(model).__name__] = round(units), r2(prediction[:, sample], sample), r2(prediction, slice(None))
    for model in LassoCV(), RidgeCV(), KernelRidge():
        model.fit(X[:50], X[:50].sum(axis=1))  # so that compiling is not timed
        start = time.process_time()
        fits = (model.fit(X, np.nan_to_num(y), weight * ~np.isnan(y), groups=lines) for y in Y.T[sample])
        prediction = np.transpose([fit.predict(X[test]) for fit in fits])
        units = (time.process_time() - start) / unit * Y.shape[1] / len(sample)
        rows[type(model).__name__] = round(units), r2(prediction, sample), np.nan
    return pd.DataFrame.from_dict(rows, "index", columns=["units", f"R², {len(sample)} drugs", "R², all drugs"])


def simulated(n_lines: int, n_features: int, n_drugs: int) -> pd.DataFrame:
    rng, rows = np.random.default_rng(0), {}
    X = rng.normal(size=(n_lines, n_features))
    Y = 0.3 * X[:, rng.integers(n_features, size=n_drugs)] + rng.normal(size=(n_lines, n_drugs))
    Y[rng.random(Y.shape) < 0.05] = np.nan
    for model, labels in (Stepwise(), {"tissue": rng.integers(20, size=n_lines)}), (PanelRidge(), {}):
        tracemalloc.start()
        start = time.process_time()
        model.fit(X, Y, groups=np.arange(n_lines), **labels)
        rows[type(model).__name__] = time.process_time() - start, round(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    return pd.DataFrame.from_dict(rows, "index", columns=["seconds", "peak MB beyond the data"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--response", type=Path, required=True)
    parser.add_argument("--omics", type=Path, nargs="+", required=True)
    parser.add_argument("--sample", type=int, default=30, help="drugs for the one-drug models (default: 30)")
    parser.add_argument("--simulated", type=int, default=0, help="responses, on 560 lines and 19,000 features")
    options = parser.parse_args()
    response, unit = pcs.read_response(options.response), 0.0
    for path in options.omics:
        data = pcs.Dataset({"omics": pcs.read_omics(path)}, response)
        features = data.omics["omics"].dropna(axis=1)
        X, Y = np.ascontiguousarray(features, dtype=float), data.response.loc[features.index].to_numpy()
        unit = unit or unit_seconds(X, Y)
        table = compare(X, Y, data.samples["tissue"].loc[features.index].to_numpy(), options.sample, unit)
        show(f"{path.name}: {X.shape[0]} x {X.shape[1]}, {Y.shape[1]} drugs; a unit is {unit:.3f} s", table)
    if options.simulated:
        show(f"{options.simulated} simulated responses", simulated(560, 19_000, options.simulated), digits=1)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
