"""The sample table's further columns, such as batch or growth rate, as numbers or as text."""

import numpy as np
import pandas as pd

from pcs_drug.data.ids import as_text
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.tables import MISSING_WORDS, number_of
from pcs_drug.wording import count

_TRUTH = {"TRUE": 1.0, "FALSE": 0.0}


def typed_column(cells: pd.Series, record: Provenance, *, as_labels: bool = False) -> pd.Series:
    """Return a column as floats if every cell holds a number or a truth value, or else as text. Gaps are NaN.

    >>> typed_column(pd.Series(["1.5", "NA", True]), Provenance("samples")).tolist()
    [1.5, nan, 1.0]
    """
    texts = [as_text(cell) for cell in cells.tolist()]
    numbers = {text: _number(text) for text in set(texts)}
    words = sorted(text for text, number in numbers.items() if number is None)
    if not words and not as_labels:
        column = pd.Series([numbers[text] for text in texts], cells.index, dtype=np.float64)
        infinite = column.index[np.isinf(column)]
        if len(infinite):
            record.note(f"Took {count(len(infinite), 'infinite value')} of {cells.name!r} as missing.", infinite)
        return column.mask(np.isinf(column))
    if not as_labels and len(numbers) > 10 * len(words):
        record.note(f"Took the column {cells.name!r} as text, since not all of its values are numbers.", words)
    return pd.Series([np.nan if text.upper() in MISSING_WORDS else text for text in texts], cells.index, dtype=object)


def _number(text: str) -> float | None:
    try:
        return _TRUTH[text.upper()] if text.upper() in _TRUTH else number_of(text)
    except ValueError:
        return None


def distinct_names(header: list[str]) -> list[str]:
    """Return a header in which repeated and empty names are numbered.

    >>> distinct_names(["batch", "batch", ""])
    ['batch', 'batch #2', 'unnamed']
    """
    names: list[str] = []
    for label in header:
        name = label or "unnamed"
        number = 1
        while name in names:
            number += 1
            name = f"{label or 'unnamed'} #{number}"
        names.append(name)
    return names
