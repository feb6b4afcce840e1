"""Time a predictor against refitting, and weigh its file, on staDRIP's proteins with the default models.

    python -m experiments.prediction.predictor_cost --stadrip DIR [--expression FILE] [--drugs N]

`Study.predict` refits for each batch. The batch is the paper's test lines, and times are CPU seconds.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stadrip", type=Path, help="the folder of the paper's six files; fetched by default")
    parser.add_argument("--expression", type=Path, help="a table to use in place of the proteins")
    parser.add_argument("--drugs", type=int, default=24)
    args = parser.parse_args()

    data = pcs.datasets.load_stadrip(args.stadrip)
    if args.expression:
        data = pcs.Dataset({"rna": pcs.read_omics(args.expression)}, data.response, data.samples)
    test = data.lines[data.samples["split"] == "test"]
    new = {name: table[table.index.isin(test)] for name, table in data.omics.items()}
    rows = {}
    for name, make in {"Study": pcs.Study, "discover": pcs.discover}.items():
        study = make(data, progress=False).select(drugs=data.drugs[: args.drugs])
        study.scores()
        predictor, fit = timed(study.predictor)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.pcsm")
            path.write_bytes(predictor.to_bytes())
            opened, load = timed(lambda path=path: pcs.load_predictor(path))
            size = path.stat().st_size / 1e6
        predict = timed(lambda opened=opened: opened.predict(new))[1]
        rows[name] = {"fit": fit, "load": load, "predict": predict, "fit / predict": fit / predict, "MB": size}
    show(f"{args.drugs} drugs and {len(test)} new lines", pd.DataFrame(rows).T, digits=2)


if __name__ == "__main__":
    main()
