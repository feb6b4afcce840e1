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
from markdown_tables import show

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


def compare(path: Path, n_lines: int, n_genes: int) -> pd.DataFrame:
    write_expression(path, n_lines, n_genes)
    commands = {name: [sys.executable, __file__, "--measure", name, path] for name in READERS}
    runs = {name: json.loads(subprocess.check_output(command)) for name, command in commands.items()}
    path.unlink()
    costs = pd.DataFrame(runs).T.rename_axis("reader")
    np.testing.assert_allclose(costs["checksum"], costs["checksum"]["read_omics"], rtol=1e-12)
    return pd.DataFrame(
        {
            "wall s": costs["wall"],
            "CPU s": costs["cpu"],
            "CPU / pandas' best": costs["cpu"] / costs["cpu"].drop("read_omics").min(),
            "peak MB": costs["peak"].astype(int),
            "added MB": costs["added"].astype(int),
            "peak / matrix": costs["peak"] / (8e-6 * n_lines * n_genes),
        }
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
    for n_lines in options.lines:
        table = compare(options.out / "expression.csv", n_lines, options.genes)
        show(f"{n_lines:,} x {options.genes:,}", table, digits=2)


if __name__ == "__main__":
    main()
