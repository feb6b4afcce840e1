"""GDSC's tables, on the lines that have a CCLE name and a tissue of at least three."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import pcs_drug as pcs

TABLES = ("expression", "events")
#: Each response's file and its measure. Low is sensitive in all of them.
SCREENS = {"gdsc2_ln_ic50": "ln IC50", "gdsc2_auc": "AUC", "gdsc1_ln_ic50": "ln IC50"}
_SMALLEST_TISSUE = 3


class Screen(NamedTuple):
    omics: dict[str, pd.DataFrame]
    response: pd.DataFrame
    tissue: pd.Series
    measure: str

    @classmethod
    def read(cls, folder: Path, name: str = "gdsc2_ln_ic50", omics: dict[str, pd.DataFrame] | None = None) -> "Screen":
        response = read_table(folder, name)
        tissue = response.index.to_series(name="tissue").str.extract(r"^(?!GDSC:)[^_]+_(.+)", expand=False).dropna()
        tissue = tissue[tissue.map(tissue.value_counts()) >= _SMALLEST_TISSUE]
        omics = omics or {table: read_table(folder, table) for table in TABLES}
        return cls(omics, response.loc[tissue.index], tissue, SCREENS[name])

    def only(self, lines: Any = slice(None), drugs: Any = slice(None)) -> "Screen":
        return self._replace(response=self.response.loc[lines, drugs], tissue=self.tissue.loc[lines])

    def table(self, name: str) -> pd.DataFrame:
        """Return an omics table on those of the screen's lines that it has."""
        return self.omics[name].reindex(self.response.index).dropna(how="all")

    def dataset(self) -> pcs.Dataset:
        return pcs.Dataset(self.omics, self.response, self.tissue.to_frame(), measure=self.measure)

    def discover(self, **options: Any) -> pcs.Study:
        return pcs.discover(self.dataset(), n_jobs=1, progress=False, **options)


def read_table(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(folder / f"{name}.csv.gz", index_col=0)


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gdsc", type=Path, required=True, help="the folder of GDSC's tables")
    parser.add_argument("--seed", type=int, default=0)
    return parser
