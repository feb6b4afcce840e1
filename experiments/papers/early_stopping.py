"""Measure what the linear models lose by leaving the path early.

    python -m experiments.papers.early_stopping --omics FILE [FILE ...] --response FILE [--lines 180] [--drugs 40]

Each drug is fitted on a random draw of lines, and on a bootstrap of them, by the lasso and by the elastic net, with and
without early stopping. The loss is the least cross-validated error found, over the whole path's least.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import pcs_drug as pcs
from experiments.common.markdown_tables import show


def losses(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Iterator[dict]:
    n = len(y)
    folds = list(KFold(5).split(X))
    weights = {"all": np.ones(n), "bootstrap": np.bincount(rng.integers(n, size=n), minlength=n)}
    for (rows, weight), l1_ratio in product(weights.items(), [1.0, 0.5]):
        shares = [weight[held_out].sum() for _, held_out in folds]
        models = (pcs.models.ElasticNetCV(l1_ratio=l1_ratio, cv=folds, early_stopping=stop) for stop in (True, False))
        early, full = (model.fit(X, y, weight).mse_path_ @ shares for model in models)
        yield {"rows": rows, "loss": 100 * (early.min() / full.min() - 1), "tried": len(early)}


def fits(omics: Path, response: pd.DataFrame, lines: int, rng: np.random.Generator) -> Iterator[dict]:
    data = pcs.Dataset({"omics": pcs.read_omics(omics)}, response)
    features = data.omics["omics"].fillna(data.omics["omics"].mean())
    for _, values in data.response.loc[:, data.response.count() >= lines].items():
        y = values.dropna().sample(lines, random_state=rng)
        for fit in losses(features.loc[y.index].to_numpy(), y.to_numpy(), rng):
            yield {"table": f"{omics.name}, {lines} x {features.shape[1]:,}", **fit}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--omics", type=Path, nargs="+", required=True)
    parser.add_argument("--response", type=Path, required=True)
    parser.add_argument("--lines", type=int, default=180, help="a drug with fewer is left out")
    parser.add_argument("--drugs", type=int, default=40, help="every other one, from the last")
    args = parser.parse_args()

    response, rng = pcs.read_response(args.response).iloc[:, ::-2].iloc[:, : args.drugs], np.random.default_rng(0)
    table = pd.DataFrame(fit for omics in args.omics for fit in fits(omics, response, args.lines, rng))
    columns = {
        "fits": ("loss", "size"),
        "with a loss": ("loss", lambda loss: (loss > 1e-4).sum()),
        "mean loss, %": ("loss", "mean"),
        "largest, %": ("loss", "max"),
        "penalties tried": ("tried", "mean"),
    }
    show("Early stopping", table.groupby(["table", "rows"], sort=False).agg(**columns), digits=2)


if __name__ == "__main__":
    main()
