"""The staDRIP paper's data and CCLE's original files, as datasets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.data.provenance import Provenance
from pcs_drug.datasets.download import FILES, fetch
from pcs_drug.io import read_omics, read_response, read_samples
from pcs_drug.io.source import FilePath

_SUFFIXES = {"train": "", "validation": "_valid", "test": "_test"}


def load_stadrip(folder: FilePath | None = None) -> Dataset:
    """Return the staDRIP paper's proteins and responses, with its split: 370 cell lines and 24 drugs.

    Parameters
    ----------
    folder
        Where the six files are. By default they are fetched.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.datasets.load_stadrip().samples["split"].value_counts().to_dict()  # doctest: +SKIP
    {'train': 180, 'validation': 96, 'test': 94}
    """
    paths = _paths("stadrip", folder)
    proteins = [read_omics(paths[f"protein{suffix}.csv"]) for suffix in _SUFFIXES.values()]
    responses = {
        part: read_response(paths[f"drug_resp{suffix}.csv"], measure="ActArea") for part, suffix in _SUFFIXES.items()
    }
    split = pd.concat(pd.DataFrame({"split": part}, index=frame.index) for part, frame in responses.items())
    record = Provenance("samples")
    record.note("Took the split of the cell lines from staDRIP's files.", stage="collection", by="paper")
    return Dataset({"protein": _stack(proteins)}, _stack(list(responses.values())), record.attach(split))


def load_ccle(folder: FilePath | None = None) -> Dataset:
    """Return CCLE's proteins, with their genes, and the ActArea of its 24 drugs, from the original files.

    Parameters
    ----------
    folder
        Where the four files are. By default they are fetched.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.datasets.load_ccle().omics["protein"].shape[1]  # doctest: +SKIP
    214
    """
    paths = _paths("ccle", folder)
    return Dataset(
        {"protein": read_omics(paths["CCLE_RPPA_20181003.csv"], symbols=paths["CCLE_RPPA_Ab_info_20181226.csv"])},
        read_response(paths["CCLE_NP24.2009_Drug_data_2015.02.24.csv"]),
        read_samples(paths["Cell_lines_annotations_20181226.txt"]),
    )


def _paths(name: str, folder: FilePath | None) -> dict[str, Path]:
    return fetch(name) if folder is None else {file: Path(folder, file) for file in FILES[name]}


def _stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    records = [Provenance.of(frame, "") for frame in frames]
    decisions = [decision for record in records for decision in record.decisions]
    return replace(records[0], decisions=decisions).attach(pd.concat(frames))
