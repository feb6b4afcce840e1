"""What `discover`'s fits cost for one compound and for a whole screen, and how the report grows with the lines.

    python -m experiments.performance.model_cost [--gdsc DATA/gdsc] [--lines 600 1500 6000]

Times are CPU seconds in one process, after a small study has loaded every module.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show


def simulated(n_lines: int, n_genes: int, n_drugs: int) -> pcs.Dataset:
    """Return lines of 20 tissues, whose responses follow one gene, a little of all the genes, and the tissue."""
    rng = np.random.default_rng(0)
    tissue = rng.integers(20, size=n_lines)
    X = rng.normal(size=(n_lines, n_genes)) + 0.6 * rng.normal(size=(20, n_genes))[tissue]
    Y = 0.5 * X[:, :n_drugs] + 0.7 * X @ rng.normal(size=(n_genes, n_drugs)) / np.sqrt(n_genes)
    Y += 0.5 * rng.normal(size=(20, n_drugs))[tissue] + rng.normal(size=Y.shape)
    lines = [f"L{n}" for n in range(n_lines)]
    rna = pd.DataFrame(5 + X, lines).add_prefix("G")
    samples = pd.DataFrame({"tissue": np.char.add("tissue ", tissue.astype(str))}, lines)
    return pcs.Dataset({"rna": rna}, pd.DataFrame(Y, lines).add_prefix("D"), samples, measure="AUC")


def gdsc2(folder: Path) -> pcs.Dataset:
    omics = {name: pcs.read_omics(folder / f"{name}.csv.gz") for name in ("expression", "events")}
    response = pcs.read_response(folder / "gdsc2_ln_ic50.csv.gz")
    return pcs.Dataset(omics, response, pcs.read_samples(folder / "covariates.csv.gz"), measure="ln IC50")


def cost(data: pcs.Dataset, report: bool) -> dict[str, float]:
    start = time.process_time()
    study = pcs.discover(data, n_jobs=1, progress=False)
    r2 = study.scores().groupby("model", observed=True)["r2"].mean()
    folds = time.process_time()
    study.signature(alpha=None)
    row = {"lines": len(data.lines), "folds": folds - start, "bootstraps": time.process_time() - folds}
    if report:
        with tempfile.TemporaryDirectory() as folder:
            study.report(Path(folder, "report.html"))
        row["to the report"] = time.process_time() - start
    return row | {f"R² {model}": value for model, value in r2.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gdsc", type=Path)
    parser.add_argument("--lines", type=int, nargs="*", default=[600, 1500, 6000])
    arguments = parser.parse_args()
    cost(simulated(100, 50, 3), report=True)
    show("One drug, 18,000 genes", pd.DataFrame([cost(simulated(300, 18_000, 1), report=False)]))
    if arguments.gdsc:
        show("GDSC2", pd.DataFrame([cost(gdsc2(arguments.gdsc), report=False)]), digits=4)
    if arguments.lines:
        rows = [cost(simulated(n_lines, 1000, 3), report=True) for n_lines in arguments.lines]
        show("Three drugs, 1,000 genes", pd.DataFrame(rows), digits=4)


if __name__ == "__main__":
    main()
