"""Tables that hold several screens. Screens differ in assay and doses, so one never fills another's gaps."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pcs_drug.data.provenance import Provenance
from pcs_drug.errors import InputError
from pcs_drug.io.headings import SCREEN_COLUMNS, SERIES_COLUMNS
from pcs_drug.io.reading import Reading
from pcs_drug.io.table import FileTable
from pcs_drug.io.text_columns import TextColumns, levels
from pcs_drug.wording import count, some

# In GDSC's and PRISM's series of screens, and of pools, the name that sorts last is the newest.
_SERIES = re.compile(r"GDSC\d|[HM]TS\d*", re.IGNORECASE)
_POOL = re.compile(r"PR\d00", re.IGNORECASE)
_PUBLIC_SCREEN = re.compile(rf"{_SERIES.pattern}|(GDSC|CCLE|CTRP|gCSI|PRISM|FIMM|NCI-?60)[-_ ]?v?\d*", re.IGNORECASE)


def find_screens(table: FileTable, labels: TextColumns, ignore: Sequence[str] = ()) -> list[int]:
    """Return the one of these columns that tells several screens apart, by its name or by theirs."""
    for at in table.find_all(SERIES_COLUMNS):
        screens = set(levels(labels[at])) - {""} if at in labels and table.header[at] not in ignore else set()
        if len(screens) > 1 and (at in table.find_all(SCREEN_COLUMNS) or all(map(_PUBLIC_SCREEN.fullmatch, screens))):
            return [at]
    return []


def of_one_screen(
    table: FileTable, labels: TextColumns, drugs: pd.Categorical, measured: np.ndarray, reading: Reading
) -> np.ndarray:
    """Mark the rows of one screen for each drug: the newest that has at least half as many rows as the largest.

    ``measured`` marks the rows that have a value. Screens that are not of one series are for the user to choose from.
    """
    columns = find_screens(table, labels, reading.ignore)
    if not columns:
        return np.ones(len(drugs), dtype=bool)
    screens = labels[columns[0]]
    shape = len(drugs.categories), len(screens.categories)
    cells = np.ravel_multi_index((drugs.codes, screens.codes), shape)
    sizes = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    sizes[np.bincount(cells[measured], minlength=sizes.size).reshape(shape) == 0] = 0
    several = np.count_nonzero(sizes, axis=1) > 1
    if not several.any():
        return np.ones(len(drugs), dtype=bool)
    name = table.header[columns[0]]
    rivals = screens.categories[sizes[several].any(axis=0)]
    if not all(map(_SERIES.fullmatch, rivals)):
        raise InputError(
            f"{table.record.topic}: the rows of {some(drugs.categories[several], 1)} differ in the column {name!r}, "
            f"which holds {some(rivals)}. Choose one screen, as in where='{name}={max(rivals[:2], key=bool)}', or read "
            f"each with read_screens and pool them. If they are parts of one screen, use ignore={name!r}."
        )
    age = np.argsort(np.argsort(screens.categories.str.upper())) + 1
    chosen = (age * (2 * sizes >= sizes.max(axis=1, keepdims=True))).argmax(axis=1)
    keep = screens.codes == chosen[drugs.codes]
    table.record.note(
        f"Dropped {count((~keep).sum(), 'row')} of {some(levels(screens[~keep]))} in favour of one screen for each "
        "drug: the newer screen, unless it has under half as many rows.",
        [f"{drugs.categories[at]} ({screens.categories[chosen[at]]})" for at in np.flatnonzero(several)],
        why="Screens differ in assay and doses. Choose one with where=, or pool them after read_screens.",
    )
    return keep


def in_older_pool(
    keys: np.ndarray, names: pd.Categorical, columns: Sequence[pd.Categorical], record: Provenance
) -> np.ndarray:
    """Mark the rows whose key was measured again in a newer pool of PRISM's. ``names`` go to the record."""
    for cells in columns:
        pools = [name[:5].upper() if _POOL.match(name) else "" for name in cells.categories]
        order, ranks = np.unique(pools, return_inverse=True)
        age = ranks[cells.codes]
        if np.count_nonzero(order) < 2:
            continue
        older = age < pd.Series(age).groupby(keys).transform("max").to_numpy()
        if older.any():
            choice = f"Dropped {count(older.sum(), 'row')} of {some(order[np.unique(age[older])])} in favour of a"
            record.note(f"{choice} newer pool.", levels(names[older]))
            return older
    return np.zeros(len(keys), dtype=bool)
