"""What the charts share: colours, the looks of tissues, short labels, and checks of a plot's arguments."""

from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Protocol

import numpy as np
import pandas as pd

from pcs_drug.data.labels import plain_label
from pcs_drug.data.samples import tissue_known
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid

BLUE, ORANGE, GREEN, RED, PINK, SKY, BLACK = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000"
GREY, FAINT, PALE_BLUE, PALE_RED = "#808080", "#E4E6E8", "#CFE5F2", "#F6D3B8"
COLOURS = (BLUE, ORANGE, GREEN, RED, PINK, SKY, BLACK)
_MARKERS = "os^DvPX<>"
#: Okabe and Ito's, then three of Paul Tol's.
_TISSUE_COLOURS = (*COLOURS, "#882255", "#999933", "#332288")
OTHER_TISSUES = "other tissues"
_METRICS = {
    "r2": "R²",
    "mse": "MSE",
    "pearson": "Pearson's r",
    "spearman": "Spearman's correlation",
    "pc_index": "PC-index",
    "wrmse": "WRMSE",
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "brier": "Brier score",
}


class HasGrid(Protocol):
    """A Study, which lies in a layer above the plots."""

    @property
    def grid(self) -> Grid: ...


def grid_of(study: HasGrid) -> Grid:
    if not isinstance(getattr(study, "grid", None), Grid):
        raise InputError(f"This plot takes a Study, not a {type(study).__name__}.")
    return study.grid


def looks() -> Iterator[tuple[str, str]]:
    """Yield pairs of a colour and a shape. Their numbers share no factor, so 63 series look different."""
    return zip(cycle(COLOURS), cycle(_MARKERS))


class Tissues:
    """The cell lines that charts show, which are those outside the test set, and the looks of their tissues.

    Attributes
    ----------
    lines, names
        (lines,) ids, and tissues, which are empty where none are known.
    looks
        A label, a colour and a shape for each of the largest tissues, and then for the rest.
    places
        (lines,) positions among the looks.
    """

    def __init__(self, grid: Grid) -> None:
        samples = grid.data.samples[grid.development]
        tissue = samples.get("tissue", pd.Series("", samples.index))
        largest = tissue[tissue_known(samples)].value_counts().sort_index().nlargest(len(_TISSUE_COLOURS)).index
        self.lines = samples.index
        self.names = tissue.to_numpy(dtype=object)
        self.looks = list(zip(map(plain_label, largest), _TISSUE_COLOURS, cycle(_MARKERS)))
        self.looks.append((OTHER_TISSUES, "#B5B5B5", "o") if self.looks else ("", BLUE, "o"))
        self.places = largest.get_indexer(tissue) % len(self.looks)


def jitter(n: int) -> np.ndarray:
    """Spread points evenly between -1 and 1, in the same way every time."""
    return np.arange(n) * 0.618034 % 1 * 2 - 1


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric)


def short(name: object, most: int = 30) -> str:
    """Cut the middle out of a long name, since such names often differ only at their ends."""
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in str(name)).split())
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def rows_of(table: pd.DataFrame, columns: Iterable[str], source: str, **labels: str | None) -> pd.DataFrame:
    """Check that a table has these columns, and return its rows with the labels that are not None."""
    wanted = {column: label for column, label in labels.items() if label is not None}
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"This plot takes a table like that of {source}, not a {type(table).__name__}.")
    missing = [column for column in (*columns, *wanted) if column not in table]
    if missing:
        raise InputError(f"This plot takes a table like that of {source}, but this one lacks the columns {missing}.")
    for column, label in wanted.items():
        if label not in set(table[column]):
            raise InputError(f"{column} must be one of {table[column].unique().tolist()[:20]}, not {label!r}.")
        table = table[table[column] == label]
    return table


def one_drug(grid: Grid, drug: str | None) -> str:
    """Return the study's own name for a drug, which may be left out if it has only one."""
    if drug is None and len(grid.drugs) > 1:
        raise InputError(f"Say which drug to show, such as {grid.drugs[0]!r}.")
    return (grid if drug is None else grid.narrowed([drug])).drugs[0]


def one_view(views: list[str], view: str | None) -> str:
    if view is None and len(views) > 1:
        raise InputError(f"Say which view to show, with view= one of {views}.")
    return views[0] if view is None else view
