"""How many test lines stay test lines when the data change, and how even the tissues are. No model is fitted.

python -m experiments.prediction.steady_splits [folder of CCLE files]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import pcs_drug as pcs
from pcs_drug.data.splitting import Fold, RandomSplit

SEEDS = 100
EVEN = "tissues of 15 or more with 10 to 45% in the test set"


def screen(n_lines: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return lines with arbitrary names, in tissues of unequal sizes; a tenth of them are in pairs."""
    lines = ["".join(rng.choice(list("ABCDEFGHKLMNPRST"), 7)) for _ in range(n_lines)]
    weights = 1 / np.arange(2, 2 + max(3, n_lines // 25))
    tissue = rng.choice(len(weights), n_lines, p=weights / weights.sum())
    first = [at - at % 2 if at < n_lines // 20 * 2 else at for at in range(n_lines)]
    return pd.DataFrame({"tissue": [f"T{tissue[at]}" for at in first], "group": [lines[at] for at in first]}, lines)


def sealed(samples: pd.DataFrame, seed: int) -> pd.Series:
    return pd.Series(RandomSplit().set_aside(samples, seed) == "test", samples.index)


def folds(samples: pd.DataFrame, seed: int) -> pd.Series:
    sides = [Fold(fold=fold, n_folds=5, test=0)(samples, seed) == "validation" for fold in range(1, 6)]
    return pd.Series(np.argmax(sides, axis=0), samples.index)


def kept(before: pd.Series, after: pd.Series) -> float:
    return after[before.reindex(after.index, fill_value=False)].mean()


def evenness(test: pd.Series, samples: pd.DataFrame) -> float:
    return test.groupby(samples["tissue"]).agg(["mean", "size"]).query("size >= 15")["mean"].between(0.1, 0.45).mean()


def trial(n_lines: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    samples = screen(n_lines, rng)
    test = sealed(samples, seed)
    one, tenth, third = (samples.drop(rng.choice(samples.index, n, False)) for n in (1, n_lines // 10, n_lines // 3))
    bare = pd.DataFrame({"group": samples.index}, samples.index)
    tissues = bare.assign(tissue=samples["tissue"])
    return {
        "drop a line": kept(test, sealed(one, seed)),
        "drop a tenth": kept(test, sealed(tenth, seed)),
        "drop a third": kept(test, sealed(third, seed)),
        "add half again": kept(sealed(third, seed), test),
        "add tissues": kept(sealed(bare, seed), sealed(tissues, seed)),
        "drop tissues": kept(sealed(tissues, seed), sealed(bare, seed)),
        "add tissues and groups": kept(sealed(bare, seed), test),
        "drop tissues and groups": kept(test, sealed(bare, seed)),
        "drop a line: same fold": (folds(samples, seed)[one.index] == folds(one, seed)).mean(),
        EVEN: evenness(test, samples),
    }


def ccle_trials(folder: Path, seeds: int) -> pd.DataFrame:
    """The same for the CCLE screen, from the Broad Institute's files."""
    protein = {"protein": pcs.read_omics(folder / "CCLE_RPPA_20181003.csv")}
    response = pcs.read_response(folder / "CCLE_NP24.2009_Drug_data_2015.02.24.csv")
    plain = pcs.Dataset(protein, response).samples
    changed = {
        "drop a line": pcs.Dataset(protein, response.drop(plain.index[0])),
        "add miRNA": pcs.Dataset(protein | {"mirna": pcs.read_omics(folder / "mirna.csv.gz")}, response),
        "add Model.csv": pcs.Dataset(protein, response, pcs.read_samples(folder / "Model_24Q2.csv")),
    }
    rows = []
    for seed in range(seeds):
        test, others = sealed(plain, seed), {name: sealed(data.samples, seed) for name, data in changed.items()}
        row = {name: kept(test, other) for name, other in others.items()}
        rows.append(row | {"drop Model.csv": kept(others["add Model.csv"], test), EVEN: evenness(test, plain)})
    return pd.DataFrame(rows)


def show(title: str, trials: pd.DataFrame) -> None:
    summary = {"mean": trials.mean(), "least": trials.min(), "seeds under 0.95": (trials < 0.95).mean()}
    print(title, pd.DataFrame(summary).round(3).to_string(), sep="\n")


if __name__ == "__main__":
    if sys.argv[1:]:
        show("CCLE", ccle_trials(Path(sys.argv[1]), SEEDS))
    for size in (60, 120, 450):
        show(f"{size} lines", pd.DataFrame([trial(size, seed) for seed in range(SEEDS)]))
