"""The benchmark's real data, at five sizes."""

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
    drugs: int | None = None  # if given, so many drugs from all over the screen, with their missing responses


SIZES = {
    "small": Size("stadrip/protein.csv", "stadrip/drug_resp.csv", 180, 214, "ccle/CCLE_RPPA_Ab_info_20181226.csv"),
    "narrow": Size("ccle/methylation_808.csv.gz", "ccle/CCLE_NP24.2009_Drug_data_2015.02.24.csv", 230, 808),
    "medium": Size("gdsc/expression.csv.gz", "gdsc/gdsc2_ln_ic50.csv.gz", 180, 5_000),
    "large": Size("gdsc/copy_number.tsv.gz", "gdsc/gdsc2_ln_ic50.csv.gz", 900, 18_000),
    "screen": Size("gdsc/expression.csv.gz", "gdsc/gdsc2_ln_ic50.csv.gz", 470, 5_000, drugs=120),
}


class Effort(NamedTuple):
    """How much of a job is run. The peers' cost sets these numbers."""

    drugs: int = 1
    trees: int = 100
    bootstraps: int = 1
    sample: int = 1  # how many drugs of a study R runs; or candidates of an SGSR round, besides our winner
    patience: int = 7  # the CPU seconds that a Python peer is allowed, if R takes fewer


class Case(NamedTuple):
    X: np.ndarray
    Y: np.ndarray  # (rows, drugs), NaN where missing
    sets: np.ndarray  # (gene sets, columns) membership


def load_case(folder: Path, name: str) -> Case:
    """Take the first columns, and a fixed random draw of the lines. Gaps in the features get the mean."""
    size = SIZES[name]
    omics = pcs.read_omics(folder / size.omics, symbols=size.symbols and folder / size.symbols)
    data = pcs.Dataset({"omics": omics}, pcs.read_response(folder / size.response))
    if size.drugs:
        response = data.response.sample(size.drugs, axis=1, random_state=0).dropna(how="all")
    else:
        most_measured = data.response.count().sort_values(ascending=False, kind="stable").index[:MOST_DRUGS]
        response = data.response[most_measured].dropna()
    response = response.sample(size.rows, random_state=0)
    features = data.omics["omics"].loc[response.index].iloc[:, : size.columns]
    X = np.ascontiguousarray(np.where(features.isna(), features.mean(), features))
    matched = match_sets(pcs.read_gmt(folder / "gene_sets/biocarta.gmt"), data.symbols("omics")[: size.columns])
    return Case(X, response.to_numpy(), matched.membership(X.shape[1]).toarray() > 0)
