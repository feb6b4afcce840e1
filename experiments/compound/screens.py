"""The public screens on which a compound's questions are checked."""

import argparse
from pathlib import Path

import pandas as pd

import pcs_drug as pcs
from experiments.common.gdsc_screen import TABLES, read_table

#: Each screen's folder, file and measure.
FILES = {
    "GDSC1": ("gdsc", "gdsc1_ln_ic50", "ln IC50"),
    "GDSC2": ("gdsc", "gdsc2_ln_ic50", "ln IC50"),
    "GDSC2 AUC": ("gdsc", "gdsc2_auc", "AUC"),
    "PRISM": ("depmap", "prism_auc", "AUC"),
    "CRISPR": ("depmap", "crispr_149", "gene effect"),
}


class Screens:
    """Responses on the lines whose CCLE name gives a tissue, beside GDSC's expression and events."""

    def __init__(self, folder: Path, with_omics: bool = True) -> None:
        self.folder = folder
        self.omics = {table: read_table(folder / "gdsc", table) for table in (TABLES if with_omics else ["events"])}
        if not with_omics:  # a table in which nothing is found, so that no time goes on markers
            self.omics = {"events": self.omics["events"].iloc[:, :1]}

    def response(self, name: str) -> pd.DataFrame:
        part, file, _ = FILES[name]
        response = read_table(self.folder / part, file).rename(columns=str.strip)
        return response[tissue_of(response.index).notna() & response.index.isin(self.omics["events"].index)]

    def dataset(self, response: pd.DataFrame | pd.Series, name: str) -> pcs.Dataset:
        """Return responses in the measure of the screen of this name."""
        return pcs.Dataset(self.omics, response, measure=FILES[name][2])


def tissue_of(lines: pd.Index) -> pd.Series:
    return lines.to_series().str.extract(r"^(?!GDSC:)[^_]+_(.+)", expand=False)


def study_of(data: pcs.Dataset, **options: object) -> pcs.Study:
    return pcs.discover(data, n_jobs=1, progress=False, **options)  # type: ignore[arg-type]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds gdsc/ and depmap/")
    parser.add_argument("--seed", type=int, default=0)
    return parser
