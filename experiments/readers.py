"""Time `read_omics` against pandas' engines on a simulated DepMap expression table, and on parts of it.

    python experiments/readers.py --out DIR

Each read runs in a fresh process. Peak memory is that process's whole resident set, imports included (Linux or macOS).
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pcs_drug import read_omics

READERS = {
    "read_omics": read_omics,
    "pandas, C": partial(pd.read_csv, index_col=0, engine="c"),
    "pandas, pyarrow": partial(pd.read_csv, index_col=0, engine="pyarrow"),
}


def write_expression(path: Path, n_lines: int, n_genes: int) -> None:
    """Write log2(TPM + 1) values with all their digits, a fifth of them zero, as DepMap does."""
    rng = np.random.default_rng(0)
    values = np.log2(1 + rng.lognormal(1.5, 2, 100_000).round(2)) * (rng.random(100_000) > 0.2)
    cells = np.array([repr(value) for value in values.tolist()], dtype=object)
    with path.open("w") as file:
        print("", *(f"GENE{gene} ({gene})" for gene in range(n_genes)), sep=",", file=file)
        for line in range(n_lines):
            print(f"ACH-{line:06}", ",".join(rng.choice(cells, n_genes)), sep=",", file=file)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(reader: str, path: str) -> dict[str, float]:
    before, wall, cpu = peak_megabytes(), time.perf_counter(), time.process_time()
    frame = READERS[reader](path)
    costs = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "peak": peak_megabytes()}
    weighted = frame.iloc[::7].to_numpy() @ np.arange(frame.shape[1])
    return costs | {"added": costs["peak"] - before, "checksum": weighted @ np.arange(len(weighted))}


def compare(path: Path, n_lines: int, n_genes: int) -> None:
    write_expression(path, n_lines, n_genes)
    commands = {name: [sys.executable, __file__, "--measure", name, path] for name in READERS}
    runs = {name: json.loads(subprocess.check_output(command)) for name, command in commands.items()}
    path.unlink()
    np.testing.assert_allclose([run["checksum"] for run in runs.values()], runs["read_omics"]["checksum"], rtol=1e-12)
    fastest = min(run["cpu"] for name, run in runs.items() if name != "read_omics")
    for name, run in runs.items():
        print(
            f"| {n_lines:,} x {n_genes:,} | {name} | {run['wall']:.2f} | {run['cpu']:.2f} | {run['cpu'] / fastest:.2f} "
            f"| {run['peak']:.0f} | {run['added']:.0f} | {run['peak'] / (8e-6 * n_lines * n_genes):.1f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--out", type=Path, help="a folder for the temporary table, of up to 500 MB")
    task.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--lines", type=int, nargs="+", default=[170, 850, 1700])
    parser.add_argument("--genes", type=int, default=19_000)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(*options.measure)))
        return
    options.out.mkdir(parents=True, exist_ok=True)
    print("| Table | Reader | Wall s | CPU s | CPU / pandas' best | Peak MB | Added MB | Peak / matrix |")
    print("|---|---|" + "--:|" * 6)
    for n_lines in options.lines:
        compare(options.out / "expression.csv", n_lines, options.genes)


if __name__ == "__main__":
    main()
