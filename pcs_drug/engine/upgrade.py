"""Find the test set of a store from before format 3, which did not record it."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path

from pcs_drug.engine.schema import Row


def roles_file(store: Path | None) -> Path | None:
    """Return the ``roles.csv`` that a report has left beside a store, if there is one."""
    file = store and store.with_name("roles.csv")
    return file if file and file.is_file() else None


def former_seal(store: Path | None, openings: Iterable[Row]) -> list[Row]:
    """Return rows of the ``sealed`` table, for the test lines of a store's openings and of its `roles_file`."""
    lines = [line for _, listed, *_ in openings for line in json.loads(listed)]
    file = roles_file(store)
    if file is not None:
        with file.open(encoding="utf-8-sig", errors="replace", newline="") as text:
            # The export puts an apostrophe before an id that a spreadsheet would take for a formula.
            lines += [row[0].removeprefix("'") for row in csv.reader(text) if row[1:2] == ["test"]]
    return [(line, json.dumps([line]), "[]") for line in dict.fromkeys(lines)]
