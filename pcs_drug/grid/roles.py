"""Divide a study's lines as its splits say, unless that would spend the test set that its store has sealed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pcs_drug.caution import caution
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.splitting import assign_roles, with_test_set
from pcs_drug.decisions import Decision
from pcs_drug.engine.seal import LineRecord
from pcs_drug.engine.store import Store
from pcs_drug.wording import count

KEEPING = "Keeping the test set"


def divide_lines(
    data: Dataset, splits: Mapping[str, Any], seed: int, store: Store
) -> tuple[dict[str, np.ndarray], tuple[Decision, ...]]:
    """Return each line's role in each split, and the record of it if the seal has overruled the splits."""
    classes = data.response.to_numpy() if data.binary else None
    roles = assign_roles(splits, data.samples, seed, classes)
    record = LineRecord(store, data)
    if not any(np.isin(each[record.sealed], ("train", "validation")).any() for each in roles.values()):
        return roles, ()
    test = record.sealed | ((next(iter(roles.values())) == "test") & record.untouched)
    lines = count(record.sealed.sum(), "cell line")
    caution(
        f"{KEEPING} that an earlier study sealed in {store.path}: this one learns nothing from its {lines}. To give "
        f"it up, call pcs.unseal({str(store.path)!r}) first."
    )
    decision = Decision(
        "modelling",
        "test set",
        f"Kept the test set that an earlier study had sealed in the store, with {lines} here.",
        ("Giving it up, with unseal() or --test-set 0",),
        "A line that has been learnt from can never be tested on.",
        items=tuple(data.lines[record.sealed]),
    )
    return with_test_set(splits, data.samples, seed, classes, test), (decision,)
