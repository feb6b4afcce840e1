"""Time one compound from its files to the report, beside a pandas script that only reads them and scans.

    python -m experiments.performance.one_compound --out FOLDER [--repeats N] [--only JOB ...]

The files are simulated: 1,500 lines by 18,000 genes, a compound on 300 of the lines, and a reference of 1,448 drugs on
560. Each job is a fresh process on an empty folder. Its CPU time counts its workers, and is the least of the repeats.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.common.markdown_tables import show
from experiments.performance.whole_screen import RUN, simulated, watch

LINES, GENES, COMPOUND_LINES, REFERENCE_DRUGS, REFERENCE_LINES = 1500, 18_000, 300, 1448, 560
JOBS = ("scan", "run", "run, preparing the reference", "run, with the prepared reference")
SCAN = """
import sys
import numpy as np, pandas as pd
from scipy import stats

folder = sys.argv[1]
y = pd.read_csv(f"{folder}/compound.csv", index_col=0).iloc[:, 0]
X = pd.read_csv(f"{folder}/expression.csv", index_col=0).loc[y.index]
tissue = pd.read_csv(f"{folder}/samples.csv", index_col=0).loc[y.index, "tissue"]
x, y = (X - X.groupby(tissue).transform("mean")).to_numpy(), (y - y.groupby(tissue).transform("mean")).to_numpy()
r, freedom = y @ x / np.linalg.norm(x, axis=0) / np.linalg.norm(y), len(y) - tissue.nunique() - 1
p = 2 * stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r * r)), freedom)
pd.DataFrame({"r": r, "q": stats.false_discovery_control(p)}, X.columns).to_csv(f"{folder}/scan.csv")
"""


def write_files(folder: Path, seed: int) -> None:
    """The compound follows the first of the reference's drugs, which has two markers."""
    screen, rng = simulated(LINES, REFERENCE_DRUGS, GENES, seed), np.random.default_rng(seed)
    (5 + screen.omics["rna"]).clip(lower=0).to_csv(folder / "expression.csv", float_format="%.6f")
    screen.tissue.to_csv(folder / "samples.csv", index_label="cell_line")
    screen.response.sample(REFERENCE_LINES, random_state=rng).to_csv(folder / "reference.csv", float_format="%.4f")
    compound = screen.response.iloc[:, 0].dropna().sample(COMPOUND_LINES, random_state=rng)
    compound += screen.omics["rna"].iloc[:, 0] + 0.5 * rng.normal(size=LINES)
    compound.rename("compound").to_csv(folder / "compound.csv")


def command(job: str, folder: Path) -> list[str]:
    if job == "scan":
        return [sys.executable, "-c", SCAN, str(folder)]
    options = [f"--omics=rna={folder}/expression.csv", f"--response={folder}/compound.csv", "--measure=AUC"]
    options += [f"--samples={folder}/samples.csv", f"--out={folder}/out"]
    if "reference" in job:
        options += [f"--reference={folder}/reference.csv", "--read=reference.measure=AUC"]
    return [*RUN, *options]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="for the files, which are made once")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    folder = args.out.resolve()
    if not (folder / "compound.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_files(folder, seed=0)
    os.environ["PCS_DRUG_CACHE"] = str(folder / "cache")

    rows = []
    for repeat in range(args.repeats):
        for job in args.only:
            if "preparing" in job:
                if repeat:
                    continue
                shutil.rmtree(folder / "cache", ignore_errors=True)
            shutil.rmtree(folder / "out", ignore_errors=True)
            seconds, peak = watch(command(job, folder), folder / "log")
            rows.append({"job": job, "CPU s": seconds, "peak GB": peak / 1e9})
    table = pd.DataFrame(rows).groupby("job", sort=False).min()
    show("One compound", table.assign(**{f"times {table.index[0]}": table["CPU s"] / table["CPU s"].iloc[0]}), digits=2)


if __name__ == "__main__":
    main()
