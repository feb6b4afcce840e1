"""The benchmark's real data, at three sizes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import pcs_drug as pcs
from pcs_drug.data.gene_sets import match_sets

MOST_DRUGS = 16


class Size(NamedTuple):
    omics: str
    response: str
    rows: int
    columns: int
    symbols: str | None = None


SIZES = {
    "small": Size("stadrip/protein.csv", "stadrip/drug_resp.csv", 180, 214, "ccle/CCLE_RPPA_Ab_info_20181226.csv"),
    "medium": Size("gdsc/expression.csv.gz", "gdsc/gdsc2_ln_ic50.csv.gz", 180, 5_000),
    "large": Size("gdsc/copy_number.tsv.gz", "gdsc/gdsc2_ln_ic50.csv.gz", 900, 18_000),
}


class Effort(NamedTuple):
    """How much of a job is run. The peers' cost sets these numbers."""

    drugs: int = 1
    trees: int = 100
    bootstraps: int = 1
    sample: int = 1  # how many candidates of an SGSR round R runs, besides our winner
    patience: int = 7  # the CPU seconds that a Python peer is allowed, if R takes fewer


class Case(NamedTuple):
    X: np.ndarray
    Y: np.ndarray  # (rows, drugs), the drugs measured on most lines first
    sets: np.ndarray  # (gene sets, columns) membership


def load_case(folder: Path, name: str) -> Case:
    """Take the first columns, and a fixed random draw of the lines that have all responses. Gaps get the mean."""
    size = SIZES[name]
    omics = pcs.read_omics(folder / size.omics, symbols=size.symbols and folder / size.symbols)
    data = pcs.Dataset({"omics": omics}, pcs.read_response(folder / size.response))
    drugs = data.response.count().sort_values(ascending=False, kind="stable").index[:MOST_DRUGS]
    response = data.response[drugs].dropna().sample(size.rows, random_state=0)
    features = data.omics["omics"].loc[response.index].iloc[:, : size.columns]
    X = np.ascontiguousarray(np.where(features.isna(), features.mean(), features))
    matched = match_sets(pcs.read_gmt(folder / "gene_sets/biocarta.gmt"), data.symbols("omics")[: size.columns])
    return Case(X, response.to_numpy(), matched.membership(X.shape[1]).toarray() > 0)
