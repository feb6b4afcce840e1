"""Which cell lines a store has learnt from, so that none of them is ever scored as untouched."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.ids import simplify
from pcs_drug.data.provenance import count, some
from pcs_drug.data.samples import without_tissue
from pcs_drug.engine.schema import ContextRow
from pcs_drug.engine.store import Store, insert
from pcs_drug.errors import InputError

#: Beyond this share of spent lines, a test set is another draw, and what is left of it is an accident.
_MOST_SPENT = 1 / 3


class _Names:
    """Finds stored names among a dataset's lines, in any spelling that does not fit two of them."""

    def __init__(self, data: Dataset) -> None:
        self.own, self.relatives = data.names_and_relatives()
        owners = {name: name for names in self.relatives.values() for name in names}
        owners |= {name: line for line, names in self.own.items() for name in names}
        pairs = {(key, owner) for name, owner in owners.items() for key in _spellings(name)}
        self._shared = {key for key, times in Counter(key for key, _ in pairs).items() if times > 1}
        self._keys = {name: self._key(name) for name in owners}

    def _key(self, name: str) -> str:
        return next((key for key in _spellings(name) if key not in self._shared), name)

    def mark(self, stored: Collection[str], names: Mapping[str, list[str]] | None = None) -> np.ndarray:
        keys = set(map(self._key, stored))
        return np.array([any(self._keys[name] in keys for name in listed) for listed in (names or self.own).values()])


def _spellings(name: str) -> tuple[str, str]:
    return simplify(without_tissue(name)), simplify(name)


def remember(store: Store, data: Dataset, lines: np.ndarray) -> None:
    """Record that the responses of the marked lines are about to be used. It writes only if some of them are new."""
    known = {line for line, *_ in store.rows("learnt")}
    if not (new := [line for line in data.lines[lines] if line not in known]):
        return
    names = _Names(data)
    rows = [(line, json.dumps(names.own[line]), json.dumps(names.relatives[line])) for line in new]
    with store.writing() as connection:
        insert(connection, "learnt", rows)


def untouched(store: Store, data: Dataset, roles: Iterable[np.ndarray] = ()) -> np.ndarray:
    """Mark the lines of whose patient the store has learnt nothing. ``roles`` are those of the study's splits."""
    names, rows = _Names(data), list(store.rows("learnt"))
    # Other names are a last resort: a column of row numbers passes for ids, and shifts when a row goes.
    others = {name for line, listed, _ in rows if line not in names.own for name in json.loads(listed)}
    relatives = {name for _, _, listed in rows for name in json.loads(listed)}
    spent = data.lines.isin([line for line, *_ in rows]) | names.mark(others | relatives)
    spent |= names.mark(others, names.relatives)
    spent |= any(ContextRow(*row).response is None for row in store.rows("contexts"))
    return ~pd.Series(spent).groupby(data.samples["group"].to_numpy()).transform("any").to_numpy()


def lines_to_score(store: Store, data: Dataset, roles: Mapping[str, np.ndarray]) -> np.ndarray:
    """Mark the test lines that are untouched, with a warning if a few are not, and an error if many are not."""
    test = next(iter(roles.values())) == "test"
    if not test.any():
        raise InputError("This study has no test set: its splits use every line for training or validation.")
    clean = untouched(store, data, roles.values())
    if not len(spent := data.lines[test & ~clean]):
        return test
    fact = (
        f"{len(spent):,} of the {count(test.sum(), 'test line')} ({some(spent)}) are not untouched: the store "
        f"{store.path} has learnt from them or from a line of the same patient, or cannot show that it has not."
    )
    if len(spent) <= _MOST_SPENT * test.sum():
        caution(f"{fact} They are left out of the test scores.")
        return test & clean
    advice = (
        f"It has never learnt from {count(clean.sum(), 'line')}. To make them the test set, use "
        f"data.with_split(pcs.read_store({str(store.path)!r}).roles(data)), or --keep-split on the command line."
        if clean.any()
        else "No line is known to be untouched. If it was filled by an earlier release and you have that study's "
        "roles.csv, use data.with_split(pcs.read_samples('roles.csv'))."
    )
    raise InputError(
        f"{fact} {advice} Or report the validation scores, or test on new lines with replicate(). A new store would "
        "not make these lines untouched."
    )


def store_roles(store: Store, data: Dataset) -> pd.Series:
    """Return the roles of the first release's split if the store holds one, and else its untouched lines as test."""
    roles = np.where(untouched(store, data), "test", "train")
    if "test" not in roles or "train" not in roles:  # it has learnt from all of them, or from none
        raise InputError(
            f"The store {store.path} shows no test set among these lines. Give the dataset that it was filled from, "
            "with the same lines and sample table, or use that study's roles.csv."
        )
    return pd.Series(roles, data.lines, name="split")
