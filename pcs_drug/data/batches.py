"""The sample columns that name a batch, which every study holds fixed."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pcs_drug.data.design import Design
from pcs_drug.data.ids import as_text
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import UNKNOWN
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

#: "Plate" must stand as a word, unlike in "template" or "platelets".
_BATCH = re.compile(r"(?i:batch)|(?:(?<![A-Za-z])[Pp]late|Plate)(?:s|id|no|num|number|name|barcode)?(?![a-z])")
#: These words make it a property of the plate, or a value worked out from it.
_NO_BATCH = re.compile(r"coat|size|density|corrected|adjusted|normali[sz]ed|mean|median", re.IGNORECASE)
#: Up to this share of the lines may lack a batch and give no evidence. More than that are compared with each other.
_FEW_GAPS = 0.15
#: Holding batches fixed must leave this share of the comparisons between lines, and this many.
_KEPT_SHARE = 0.4
_FEWEST_COMPARISONS = 5
_TOO_FEW = "too few lines would be left to compare with each other"
_OVERRULE = "To hold no batch fixed: Dataset(..., batches=[]), or --no-batch."


def settle_batches(
    samples: pd.DataFrame, stated: str | Iterable[str] | None, record: Provenance
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Choose the columns to hold fixed as batches.

    Parameters
    ----------
    samples
        A dataset's samples.
    stated
        The columns that the user names. None takes those whose name says batch or plate.
    record
        Gets the decision about each column.

    Returns
    -------
    samples : DataFrame
        With those columns as labels, where they would otherwise be read as quantities or cost many lines.
    batches : tuple of str
    """
    named = [name for name in samples.columns if names_a_batch(name)]
    wanted = named if stated is None else [stated] if isinstance(stated, str) else list(stated)
    unknown = [name for name in wanted if name not in samples]
    if unknown:
        raise InputError(f"The samples have no batch column {some(unknown)}. They have {some(samples.columns, 30)}.")
    declined = [name for name in named if name not in wanted]
    if declined:
        record.note(f"Did not take {some(declined)} as a batch.", why="You said which the batches are.", by="user")
    held: list[str] = []
    for name in sorted(dict.fromkeys(wanted), key=lambda name: samples[name].nunique()):
        labels = _labels(samples[name])
        reason = _why_not(samples.assign(**{name: labels}), held, name)
        if reason:
            record.note(f"Did not hold {name!r} fixed: {reason}.", why="It could not tell a batch from a marker.")
            continue
        choice = f"Held {name!r} fixed as a batch, so lines are compared only with others of their {name}."
        n_filled = samples[name].isna().sum() - labels.isna().sum()
        if n_filled:
            choice += f" The {count(n_filled, 'cell line')} without one are compared with each other, as {UNKNOWN!r}."
        why = "A batch that shifts both features and responses makes false markers."
        if stated is None:
            record.note(choice, why=f"{why} {_OVERRULE}")
        else:
            record.note(choice, why=why, by="user")
        samples = samples.assign(**{name: labels})
        held.append(name)
    return samples, tuple(held)


def names_a_batch(column: str) -> bool:
    """Tell whether a column's name says batch or plate.

    >>> [names_a_batch(name) for name in ("seq_batch", "PlateID", "ASSAY_PLATE", "platelets", "PlateCoating")]
    [True, True, True, False, False]
    """
    return bool(_BATCH.search(column.lower() if column.isupper() else column)) and not _NO_BATCH.search(column)


def _labels(column: pd.Series) -> pd.Series:
    """Plate 7 does not lie between plates 6 and 8. Numbers that many lines share are read as labels anyway."""
    many_gaps = column.isna().mean() > _FEW_GAPS
    plainly_labels = column.dtype.kind != "f" or (column.count() >= 10 * column.nunique() and not (column % 1).any())
    if plainly_labels and not many_gaps:
        return column
    labels = column.map(as_text, na_action="ignore").astype(object)
    return labels.where(labels.notna(), UNKNOWN) if many_gaps else labels


def _why_not(samples: pd.DataFrame, held: list[str], name: str) -> str:
    """Return why a column cannot be held fixed beside the tissue and those ``held`` already; empty if it can."""
    labels = samples[name]
    if labels.nunique() < 2:
        return "it never varies"
    if labels.nunique() > (1 - _KEPT_SHARE) * labels.count():
        return "it names nearly every line apart"
    tissue = ("tissue",) if "tissue" in samples else ()
    try:
        plain, before, after = (Design.of((*tissue, *more), samples) for more in ((), held, (*held, name)))
    except InputError:
        return _TOO_FEW
    lines = np.flatnonzero(after.known)
    left = after.freedom(lines)
    if left == before.freedom(lines):
        return f"it only repeats {some([*tissue, *held] or ['group'])}"
    return _TOO_FEW if left < max(_FEWEST_COMPARISONS, _KEPT_SHARE * plain.freedom(np.flatnonzero(plain.known))) else ""
