"""Measure the peak memory of reading a wide table, fitting our SGSR to one drug, and running one published round.

    python -m experiments.papers.sgsr_memory --omics copy_number.tsv.gz --response ic50.csv --drug NAME
        --gene-sets go_bp.gmt

The peak is the whole process's since it started, so each row covers those above it. It needs Linux.
"""

import argparse
import resource
import time
from pathlib import Path

import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from pcs_drug.models import SGSR


def usage() -> dict[str, float]:
    return {"peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, "CPU s": time.process_time()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("--omics", "--response", "--gene-sets"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--drug", required=True)
    arguments = parser.parse_args()

    y = pcs.read_response(arguments.response)[arguments.drug].dropna()
    X, y = pcs.read_omics(arguments.omics).align(y, join="inner", axis=0)
    X, sets = X.dropna(axis=1), pcs.read_gmt(arguments.gene_sets)
    steps = {"reading": usage()}
    for name, model in {"our SGSR": SGSR(sets), "one published round": SGSR.as_published(sets, max_rounds=1)}.items():
        model.fit(X, y)
        steps[name] = usage()
    show(f"{len(X)} lines, {X.shape[1]} features, {len(sets)} sets; totals after each step", pd.DataFrame(steps).T, 0)


if __name__ == "__main__":
    main()
