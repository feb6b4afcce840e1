"""Time `read_omics` against pandas on a simulated expression matrix, a long table and a list of mutations.

    python -m experiments.performance.readers --out DIR
    python -m experiments.performance.readers --doses VIABILITY.csv CCLE_DRUG_DATA.csv
    python -m experiments.performance.readers --out DIR --shortcuts --lines 200

Each read runs in a fresh process. Peak memory is that process's whole resident set, imports included (Linux or macOS).
The second form compares areas from rows by dose, in a file that has the study "CCLE", with CCLE's own ActArea.
The third times each file with and without the two shortcuts by which text is split.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from experiments.common.markdown_tables import show
from pcs_drug import read_omics, read_response
from pcs_drug.data.ids import match_names
from pcs_drug.io import delimited

EFFECTS = {"missense_variant": 0.6, "synonymous_variant": 0.25, "stop_gained": 0.05, "frameshift_variant": 0.1}


def pandas_matrix(path: str, engine: str) -> pd.DataFrame:
    return pd.read_csv(path, index_col=0, engine=engine)


def pandas_long(path: str, engine: str) -> pd.DataFrame:
    return pd.read_csv(path, engine=engine).pivot(index="ModelID", columns="gene", values="tpm")


def pandas_mutations(path: str, engine: str) -> pd.DataFrame:
    calls = pd.read_csv(path, engine=engine)
    pairs = calls.loc[calls["VariantInfo"] != "synonymous_variant", ["ModelID", "HugoSymbol"]].drop_duplicates()
    return pairs.assign(mutated=1.0).pivot(index="ModelID", columns="HugoSymbol", values="mutated").fillna(0)


def write_expression(path: Path, n_lines: int, n_genes: int) -> None:
    """Write log2(TPM + 1) values with all their digits, a fifth of them zero, as DepMap does."""
    rng = np.random.default_rng(0)
    values = np.log2(1 + rng.lognormal(1.5, 2, 100_000).round(2)) * (rng.random(100_000) > 0.2)
    cells = np.array([repr(value) for value in values.tolist()], dtype=object)
    with path.open("w") as file:
        print("", *(f"GENE{gene} ({gene})" for gene in range(n_genes)), sep=",", file=file)
        for line in range(n_lines):
            print(f"ACH-{line:06}", ",".join(rng.choice(cells, n_genes)), sep=",", file=file)


def write_long(path: Path, n_lines: int, n_genes: int) -> None:
    rng = np.random.default_rng(0)
    cells = np.array([f"{value:.2f}\n" for value in rng.lognormal(1.5, 2, 100_000)], dtype=object)
    genes = np.array([f",GENE{gene}," for gene in range(n_genes)], dtype=object)
    with path.open("w") as file:
        print("ModelID,gene,tpm", file=file)
        for line in range(n_lines):
            file.write("".join(f"ACH-{line:06}" + genes + rng.choice(cells, n_genes)))


def write_mutations(path: Path, n_lines: int, n_genes: int) -> None:
    """Write 625 variants a line, with a few of DepMap's many columns."""
    rng, n_rows = np.random.default_rng(0), 625 * n_lines
    calls = {
        "ModelID": [f"ACH-{line:06}" for line in rng.integers(n_lines, size=n_rows)],
        "Chrom": "chr1",
        "Pos": rng.integers(10**8, size=n_rows),
        "Ref": "C",
        "Alt": "T",
        "AF": rng.random(n_rows).round(3),
        "VariantInfo": rng.choice(list(EFFECTS), n_rows, p=list(EFFECTS.values())),
        "ProteinChange": [f"p.A{at}T" for at in rng.integers(2000, size=n_rows)],
        "HugoSymbol": [f"GENE{gene}" for gene in rng.integers(n_genes, size=n_rows)],
    }
    pd.DataFrame(calls).to_csv(path, index=False)


KINDS = {
    "matrix": (write_expression, pandas_matrix),
    "long": (write_long, pandas_long),
    "mutations": (write_mutations, pandas_mutations),
}


def readers(kind: str) -> dict[str, Callable[[str], pd.DataFrame]]:
    engines = {f"pandas, {engine}": partial(KINDS[kind][1], engine=engine) for engine in ("c", "pyarrow")}
    return {"read_omics": read_omics} | engines


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(kind: str, reader: str, path: str) -> dict[str, float]:
    before, wall, cpu = peak_megabytes(), time.perf_counter(), time.process_time()
    frame = readers(kind)[reader](path)
    costs = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "peak": peak_megabytes()}
    weighted = frame.iloc[::7].to_numpy() @ np.arange(frame.shape[1])
    return costs | {"added": costs["peak"] - before, "checksum": weighted @ np.arange(len(weighted))}


def compare(kind: str, path: Path, n_lines: int, n_genes: int) -> pd.DataFrame:
    with ProcessPoolExecutor(1) as pool:  # a child inherits its parent's peak memory, so the parent stays small
        pool.submit(KINDS[kind][0], path, n_lines, n_genes).result()
    commands = {name: [sys.executable, "-m", __spec__.name, "--measure", kind, name, path] for name in readers(kind)}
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


def shortcuts(kind: str, path: Path, n_lines: int, n_genes: int) -> pd.DataFrame:
    """Time a file as it is read, with every line split by Python, and with every block split by Arrow."""
    KINDS[kind][0](path, n_lines, n_genes)
    settings = {
        "as read": {"_NARROW": delimited._NARROW},
        "line by line": {"_NARROW": 0, "_WIDE": np.inf},
        "all by Arrow": {"_NARROW": np.inf},
    }
    expected = read_omics(path)
    seconds = {}
    for name, constants in settings.items():
        with patch.multiple(delimited, **constants):
            start = time.process_time()
            frame = read_omics(path)
            seconds[name] = time.process_time() - start
        pd.testing.assert_frame_equal(frame, expected)
    path.unlink()
    return pd.Series(seconds, name="CPU s").rename_axis("splitting").to_frame()


def agreement(viability: Path, drug_data: Path) -> pd.DataFrame:
    """Correlate each drug's areas with ActArea, beside a plain trapezoid over each curve's own doses."""
    ours, theirs = read_response(viability, where="study=CCLE"), read_response(drug_data)
    points = pd.read_csv(viability).query("study == 'CCLE'").sort_values("concentration")
    curves = points.groupby(["cell_line", "drug"])[["concentration", "viability"]]
    plain = curves.apply(lambda c: np.trapezoid(100 - c["viability"], np.log10(c["concentration"]))).unstack()
    drugs = match_names(ours, theirs)
    areas = {"read_response": ours, "plain trapezoid": plain}
    table = pd.DataFrame(
        {name: {d: each[d].corr(theirs[same]) for d, same in drugs.items()} for name, each in areas.items()}
    )
    return pd.concat([table, table.agg(["median", "min"])]).rename_axis("drug")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--out", type=Path, help="a folder for the temporary table, of up to 800 MB")
    task.add_argument("--doses", nargs=2, type=Path, metavar="FILE")
    task.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    parser.add_argument("--lines", type=int, nargs="+", default=[1600])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--genes", type=int, default=19_000)
    parser.add_argument("--shortcuts", action="store_true")
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(*options.measure)))
        return
    if options.doses:
        show("Pearson r with ActArea", agreement(*options.doses), digits=3)
        return
    options.out.mkdir(parents=True, exist_ok=True)
    for kind in options.kinds:
        for n_lines in options.lines:
            table = (shortcuts if options.shortcuts else compare)(
                kind, options.out / "table.csv", n_lines, options.genes
            )
            show(f"{kind}, {n_lines:,} x {options.genes:,}", table, digits=2)


if __name__ == "__main__":
    main()
