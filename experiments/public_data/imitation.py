"""Fetch and load imitations of DepMap's files at their full size, from a server on this computer.

    python -m experiments.public_data.imitation DATA/ccle/Model_24Q2.csv --out FOLDER

The values are random, in the published layouts and shapes; the sample table is a real one. FOLDER needs 4 GB. It is
left with the files in depmap/, and with a compound on 300 lines in compound.csv.
"""

import argparse
import hashlib
import os
import resource
import shutil
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from pcs_drug.datasets.download import FILES

MODEL, RNA, HOTSPOT, DAMAGING, PRISM, CRISPR = FILES["depmap"]


def write_matrix(values: np.ndarray, lines: np.ndarray, path: Path) -> None:
    genes = [f"GENE{n} ({n + 1})" for n in range(values.shape[1])]
    with path.open("wb") as file:
        file.write(f",{','.join(genes)}\n".encode())
        table = pa.table([lines.tolist(), *np.ascontiguousarray(values.T)], names=["", *genes])
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))


def imitate(model: Path, out: Path) -> None:
    rng = np.random.default_rng(0)
    folder = out / "depmap"
    folder.mkdir(parents=True)
    shutil.copy(model, folder / MODEL)
    models = pd.read_csv(model).dropna(subset="CellLineName").sample(frac=1, random_state=0)
    lines = models["ModelID"].to_numpy()
    tissue = pd.factorize(models["OncotreeLineage"])[0][:1673]
    rna = np.maximum(rng.normal(3, 1, (1673, 19193)) + rng.normal(size=(tissue.max() + 1, 19193))[tissue], 0)
    write_matrix(rna, lines[:1673], folder / RNA)
    for file, width in ((HOTSPOT, 542), (DAMAGING, 19097)):
        rates = rng.beta(0.5, 150, width)
        write_matrix(rng.binomial(2, rates, (len(lines[:1929]), width)), lines[:1929], folder / file)
    write_matrix(rng.normal(size=(1178, 17916)) * rng.gamma(4, 0.04, 17916), lines[:1178], folder / CRISPR)

    drug, line = np.divmod(np.arange(1448 * 480), 480)
    curves = {
        "broad_id": np.char.add("BRD-K", drug.astype(str)),
        "depmap_id": lines[line],
        "ccle_name": models["CCLEName"].to_numpy()[line],
        "screen_id": "HTS002",
        **{name: rng.random(len(drug)) for name in ("upper_limit", "lower_limit", "slope", "r2")},
        "auc": 0.9 - 0.04 * rna[line, drug % 200] + rng.normal(0, 0.08, len(drug)),
        **{name: rng.random(len(drug)) for name in ("ec50", "ic50")},
        "name": np.char.add("drug ", drug.astype(str)),
        "moa": np.char.add("inhibitor of class ", (drug % 200).astype(str)),
        "target": np.char.add("GENE", (drug % 200).astype(str)),
        "smiles": "C" * 120,
        "passed_str_profiling": "TRUE",
    }
    pyarrow.csv.write_csv(pa.Table.from_pandas(pd.DataFrame(curves), preserve_index=False), folder / PRISM)
    compound = {"cell_line": models["CellLineName"][200:500], "AUC": rng.normal(0.9 - 0.04 * rna[200:500, 7], 0.08)}
    pd.DataFrame(compound).to_csv(out / "compound.csv", index=False)


def load(out: Path) -> dict[str, float]:
    start = time.process_time()
    public = pcs.datasets.load_depmap()
    public.dataset(pcs.read_response(out / "compound.csv"))
    dataset = time.process_time()
    assert len(public.reference.drugs) == len(public.drug_info) == 1448
    return {"Dataset, CPU s": dataset - start, "reference, CPU s": time.process_time() - dataset}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    out = arguments.out
    if not (out / "depmap").exists():
        imitate(arguments.model, out)
    for file, remote in FILES["depmap"].items():
        with (out / "depmap" / file).open("rb") as content:
            FILES["depmap"][file] = remote._replace(checksum=f"md5:{hashlib.file_digest(content, 'md5').hexdigest()}")
    shutil.rmtree(out / "cache", ignore_errors=True)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=out)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["PCS_DRUG_MIRROR"] = f"http://127.0.0.1:{server.server_port}"
        os.environ["PCS_DRUG_CACHE"] = str(out / "cache")
        os.environ["no_proxy"] = "127.0.0.1"
        rows = [{"run": run, **load(out)} for run in ("first", "second")]
        knockouts = pcs.datasets.load_depmap(reference="crispr").reference
        server.shutdown()
    show("Loading DepMap", pd.DataFrame(rows))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{len(knockouts.drugs):,} knockouts kept; {peak:.1f} GB at most")


if __name__ == "__main__":
    main()
