"""Columns of text, held as categories, so that each distinct cell is looked at only once."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from pcs_drug.data.ids import unambiguous
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import label_of
from pcs_drug.io.numbers import Numbers

#: Columns by their position in the table.
TextColumns = dict[int, pd.Categorical]

_FLAGS = dict.fromkeys(("yes", "true", "t", "y", "1", "1.0"), True)
_FLAGS |= dict.fromkeys(("no", "false", "f", "n", "0", "0.0"), False)


def relabelled(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    """Return the name at each code, as sorted categories. Several codes may have one name."""
    categories = sorted(set(names))
    position = {name: at for at, name in enumerate(categories)}
    recoded = np.array([position[name] for name in names], dtype=np.int16 if len(names) < 2**15 - 1 else np.int32)
    return pd.Categorical.from_codes(recoded[codes], pd.Index(categories, dtype=object), validate=False)


def marked(cells: pd.Categorical, test: Callable[[str], object]) -> np.ndarray:
    """Mark the cells that pass a test."""
    return np.array([bool(test(name)) for name in cells.categories], dtype=bool)[cells.codes]


def levels(cells: pd.Categorical) -> list[str]:
    """Return what occurs in a column, sorted."""
    present = np.zeros(len(cells.categories), dtype=bool)
    present[cells.codes] = True
    return cells.categories[present].tolist()


def combinations(columns: Sequence[pd.Categorical]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Return a code for each row, and the cells that each code stands for."""
    codes = columns[0].codes
    cells: list[tuple[str, ...]] = [(name,) for name in columns[0].categories]
    for column in columns[1:]:
        names = column.categories.tolist()
        codes, pairs = pd.factorize(codes.astype(np.int64) * len(names) + column.codes)
        cells = [(*cells[pair // len(names)], names[pair % len(names)]) for pair in pairs.tolist()]
    return codes, cells


def taken(labels: TextColumns, numbers: Numbers, keep: np.ndarray) -> tuple[TextColumns, Numbers]:
    """Return the marked rows."""
    return (labels, numbers) if keep.all() else ({at: cells[keep] for at, cells in labels.items()}, numbers.take(keep))


def is_yes(cell: str) -> bool | None:
    """Return what a flag says, or None if it is not one."""
    return _FLAGS.get(cell.lower())


def filled_down(
    cells: pd.Categorical, name: str, record: Provenance, beside: pd.Categorical | None = None
) -> pd.Categorical:
    """Repeat the names in a column where they head runs of empty cells, as merged cells leave it.

    Either most of them do, or each is written once and the column ``beside`` goes on changing along its run.
    """
    if "" not in cells.categories or cells[0] == "":
        return cells
    named = np.asarray(cells != "")
    heads = named[:-1] & ~named[1:]
    twice = named[1:] & (cells.codes[1:] == cells.codes[:-1])
    once = beside is not None and named.sum() < len(cells.categories) and np.diff(beside.codes)[~named[1:]].all()
    if twice.any() or not (once or (3 * heads.sum() >= 2 * named.sum() and (~named).sum() > 1)):
        return cells
    record.note(f"Took each empty cell of {name!r} to repeat the one above, as merged cells do.")
    return cells[np.flatnonzero(named)[np.cumsum(named) - 1]]


def aliases_of(pairs: Iterable[tuple[str, str]]) -> dict[str, Sequence[str]]:
    """Return the other names of each id, from pairs of an id and a name."""
    names: dict[str, set[str]] = {}
    for line, alias in set(pairs):
        if line and alias != line and label_of(alias):
            names.setdefault(line, set()).add(alias)
    return {line: sorted(names[line]) for line in sorted(names)}


def tissues_of(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the tissue of each id that is given one, and one only."""
    return {str(line): tissue for line, tissue in unambiguous(pair for pair in pairs if label_of(pair[1])).items()}
