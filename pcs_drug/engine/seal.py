"""The store's record of cell lines: those that it has sealed as a test set, and those that it has learnt from.

No study on the store learns from a sealed line, and none scores a line that was learnt from as untouched. Both rules
extend to a line's other names, and to the other lines of its patient.
"""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from os import PathLike

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.ids import simplify
from pcs_drug.data.samples import without_tissue
from pcs_drug.engine.schema import SINCE, ContextRow, Row
from pcs_drug.engine.store import Store, insert
from pcs_drug.engine.upgrade import former_seal, roles_file
from pcs_drug.errors import InputError, StoreError
from pcs_drug.wording import count, some

#: Beyond this share of spent lines, a test set is another draw, and what is left of it is an accident.
_MOST_SPENT = 1 / 3


class LineRecord:
    """What a store says of a dataset's lines, at this moment. Each mask has an element for each of those lines."""

    def __init__(self, store: Store, data: Dataset) -> None:
        self._store = store
        self._data = data
        self._training_rows = list(store.rows("learnt"))
        self._is_current = not 0 < store.format < SINCE["sealed"]
        self._sealed_rows = (
            list(store.rows("sealed")) if self._is_current else former_seal(store.path, store.rows("openings"))
        )

    @cached_property
    def trained_on(self) -> np.ndarray:
        """Mark the lines of whose patient the store is known to have learnt something."""
        return self._related_to(self._training_rows)

    @cached_property
    def sealed(self) -> np.ndarray:
        """Mark the lines that no study may learn from."""
        sealed = self._related_to(self._sealed_rows) & ~self.trained_on
        if self._is_current or not self._training_rows or roles_file(self._store.path) or sealed.any():
            return sealed
        # Format 2 did not say which lines it had sealed, so a minority that it has never learnt from may be they.
        return sealed if self.trained_on.mean() < 0.5 else ~self.trained_on

    @cached_property
    def untouched(self) -> np.ndarray:
        """Mark the lines of whose patient the store can show that it has learnt nothing."""
        return ~self.trained_on & self._knows_its_training_lines

    @cached_property
    def _knows_its_training_lines(self) -> bool:
        return all(ContextRow(*row).response is not None for row in self._store.rows("contexts"))

    def add(self, used: np.ndarray, test: np.ndarray) -> None:
        """Record that the responses of the ``used`` lines are about to be read, and seal the ``test`` lines."""
        lines = self._data.lines
        newly_used = used & ~lines.isin([row[0] for row in self._training_rows])
        newly_sealed = test & ~lines.isin([row[0] for row in self._sealed_rows])
        if newly_sealed.any():
            newly_sealed &= ~self.trained_on
        if not (newly_used.any() or newly_sealed.any()):
            return
        if (used & self.sealed).any():
            raise StoreError(
                f"Since this study was declared, another has sealed {some(lines[used & self.sealed])} as the test set "
                f"of {self._store.path}. Declare this one again, and it will keep them sealed."
            )
        with self._store.writing() as connection:
            insert(connection, "learnt", self._rows(newly_used))
            insert(connection, "sealed", self._rows(newly_sealed))

    def to_score(self, test: np.ndarray) -> np.ndarray:
        """Mark the ``test`` lines that are untouched, with a warning if a few are not, and an error if many are not."""
        if not test.any():
            raise InputError("This study has no test set: its splits use every line for training or validation.")
        spent = self._data.lines[test & ~self.untouched]
        if spent.empty:
            return test
        fact = (
            f"{len(spent):,} of the {count(test.sum(), 'test line')} ({some(spent)}) are not untouched: the store "
            f"{self._store.path} has learnt from them or from a line of the same patient, or cannot show that it has "
            "not."
        )
        if len(spent) > _MOST_SPENT * test.sum():
            raise InputError(f"{fact} {self._advice()}")
        caution(f"{fact} They are left out of the test scores.")
        return test & self.untouched

    def roles(self) -> pd.Series:
        """Return roles in which the sealed lines, or else the untouched ones, are the test set."""
        test = self.sealed if self.sealed.any() else self.untouched
        if test.all() or not test.any():
            raise InputError(
                f"The store {self._store.path} shows no test set among these lines. Give the dataset that it was "
                "filled from, or use that study's roles.csv."
            )
        return pd.Series(np.where(test, "test", "train"), self._data.lines, name="split")

    def _advice(self) -> str:
        if not self._knows_its_training_lines:
            return (
                "Release 0.1.0 did not record its training lines. If you know that these were never among them, keep "
                "the split in a new store: data.with_split(study.roles()), or --keep-split with another --out."
            )
        remedy = "No line is known to be untouched."
        if self.untouched.any():
            remedy = (
                f"It has never learnt from {count(self.untouched.sum(), 'line')}. To make them the test set, use "
                f"data.with_split(pcs.read_store({str(self._store.path)!r}).roles(data)), or --keep-split on the "
                "command line."
            )
        return (
            f"{remedy} You can also report the validation scores, or test on new lines with replicate(). A new store "
            "would not make these lines untouched."
        )

    @cached_property
    def _names(self) -> "_Names":
        return _Names(self._data)

    def _rows(self, marked: np.ndarray) -> list[Row]:
        names = self._names
        return [
            (line, json.dumps(names.aliases[line]), json.dumps(names.relatives[line]))
            for line in self._data.lines[marked]
        ]

    def _related_to(self, rows: Sequence[Row]) -> np.ndarray:
        """Mark the lines that these rows of the store name, and all others of the same patients."""
        if not rows:
            return np.zeros(len(self._data.lines), dtype=bool)
        names = self._names
        # Other names are a last resort: a column of row numbers passes for ids, and shifts when a row goes.
        aliases = {name for line, listed, _ in rows if line not in names.aliases for name in json.loads(listed)}
        relatives = {name for _, _, listed in rows for name in json.loads(listed)}
        named = self._data.lines.isin([row[0] for row in rows])
        named |= names.mark(aliases | relatives, names.aliases) | names.mark(aliases, names.relatives)
        groups = self._data.samples["group"]
        return groups.isin(groups[named]).to_numpy()


class _Names:
    """Finds stored names among a dataset's lines, in any spelling that does not fit two of them."""

    def __init__(self, data: Dataset) -> None:
        self.aliases, self.relatives = data.names_and_relatives()
        owners = {name: name for names in self.relatives.values() for name in names}
        owners |= {name: line for line, names in self.aliases.items() for name in names}
        pairs = {(key, owner) for name, owner in owners.items() for key in _spellings(name)}
        self._ambiguous = {key for key, times in Counter(key for key, _ in pairs).items() if times > 1}
        self._keys = {name: self._key(name) for name in owners}

    def _key(self, name: str) -> str:
        return next((key for key in _spellings(name) if key not in self._ambiguous), name)

    def mark(self, stored: Collection[str], names_by_line: Mapping[str, list[str]]) -> np.ndarray:
        keys = set(map(self._key, stored))
        return np.array([any(self._keys[name] in keys for name in names) for names in names_by_line.values()])


def _spellings(name: str) -> tuple[str, str]:
    return simplify(without_tissue(name)), simplify(name)


def unseal(store: str | PathLike[str]) -> None:
    """Give up the test set that a store has sealed, so that later studies on it may learn from those lines.

    Once one has, they can never be scored as untouched again.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.unseal("results/study.pcs")  # doctest: +SKIP
    """
    with Store.existing(store).writing() as connection:
        connection.execute("DELETE FROM sealed")
