"""What do the dataset's corrections change? Faults are planted in real expression, and studied with and without them.

    python -m experiments.preprocessing.corrections --expression FILE [--trials 10]

FILE holds log2(FPKM + 1) or the like, with cell lines as rows. Each trial takes 150 of them and 2,000 expressed genes.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show

LINES = 150
GENES = 2000
AS_GIVEN: dict[str, Any] = {"kinds": {"x": "levels"}, "group_duplicates": False}


class Trial(NamedTuple):
    table: pd.DataFrame
    response: pd.Series
    marker: str | None


def depth(X: pd.DataFrame, rng: np.random.Generator, related: bool) -> Trial:
    log_depth = rng.normal(0, 0.6, len(X))
    counts = pd.DataFrame(rng.poisson(20 * (2**X - 1) * np.exp(log_depth)[:, None]), *X.axes)
    cause = pd.Series(log_depth, X.index) if related else X.iloc[:, 0]
    share = 0.3 if related else 0.45
    response = share * cause / cause.std() + rng.normal(0, np.sqrt(1 - share**2), len(X))
    return Trial(counts, response, None if related else X.columns[0])


def gaps(X: pd.DataFrame, rng: np.random.Generator, at_random: bool) -> Trial:
    low = X.quantile(0.3) > X
    cause = X.iloc[:, 0] if at_random else low.iloc[:, 0] * 1.0
    response = 0.6 * cause / cause.std() + rng.normal(0, 0.8, len(X))
    return Trial(X.mask(rng.random(X.shape) < 0.3 if at_random else low), response, X.columns[0])


def duplicates(X: pd.DataFrame, rng: np.random.Generator) -> Trial:
    rows = np.r_[: len(X), : int(0.3 * len(X))]
    names = [f"line {number}" for number in range(len(rows))]
    table = (X.iloc[rows] + rng.normal(0, 0.1, (len(rows), X.shape[1])) * X.std().to_numpy()).set_axis(names)
    return Trial(table, pd.Series(rng.normal(size=len(X))[rows] + rng.normal(0, 0.1, len(rows)), names), None)


FAULTS = {
    "Depth goes with a null response: any finding": lambda X, rng: depth(X, rng, related=True),
    "Depth is unrelated: the marker is found": lambda X, rng: depth(X, rng, related=False),
    "The drug works where a gene is under the limit: it is found": lambda X, rng: gaps(X, rng, at_random=False),
    "Gaps fall at random: the marker is found": lambda X, rng: gaps(X, rng, at_random=True),
    "30% of the lines are there twice, null response: any finding": duplicates,
}


def is_found(trial: Trial, **options: Any) -> bool:
    data = pcs.Dataset({"x": trial.table}, trial.response.rename("drug"), measure="ActArea", **options)
    q_values = pcs.discover(data, progress=False).evidence().set_index("feature")["q_value"]
    return (q_values.min() if trial.marker is None else q_values.get(trial.marker, 1)) <= 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--expression", type=Path, required=True)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "No tissues are known")
    expression = pd.read_csv(args.expression, index_col=0)
    expression = expression.loc[:, expression.quantile(0.1) > 1]
    rng = np.random.default_rng(args.seed)
    rows = {}
    for name, plant in FAULTS.items():
        results = []
        for _ in range(args.trials):
            trial = plant(expression.sample(LINES, random_state=rng).sample(GENES, axis=1, random_state=rng), rng)
            results.append({"as given": is_found(trial, **AS_GIVEN), "by default": is_found(trial)})
        rows[name] = pd.DataFrame(results).sum()
    show(f"Trials of {args.trials}", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
