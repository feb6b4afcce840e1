"""The shape that the four answers share."""

from collections.abc import Mapping, Sequence

import pandas as pd

#: The q-value up to which a drug is called alike, or a tissue sensitive.
LEVEL = 0.1


def as_table(parts: Sequence[pd.DataFrame], columns: Mapping[str, type], reason: str) -> pd.DataFrame:
    """Join the drugs' rows. If there are none, the table has the same columns, and ``attrs["reason"]`` says why."""
    if parts:
        return pd.concat(parts, ignore_index=True)[list(columns)].astype(columns)
    table = pd.DataFrame(columns=list(columns)).astype(columns)
    table.attrs["reason"] = reason
    return table
