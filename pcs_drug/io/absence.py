"""What an empty cell, a dash or a 0 means in an omics table: that nothing is there, or that nothing was measured."""

from dataclasses import replace

import numpy as np

from pcs_drug.data.tables import MISSING_WORDS
from pcs_drug.errors import InputError
from pcs_drug.io.cells import describes_variant
from pcs_drug.io.numbers import Numbers
from pcs_drug.io.reading import Reading
from pcs_drug.io.table import FileTable
from pcs_drug.wording import count

_DASHES = frozenset("-–—.")
_NO_MARK = MISSING_WORDS | _DASHES  # n.d., unlike these, says that nobody looked
_SAMPLE_SIZE = 10**5
_ENOUGH = 20  # fewer values say nothing of their kind


def settle_absences(numbers: Numbers, table: FileTable, reading: Reading, intensities: bool = False) -> Numbers:
    """Return the numbers with 0 where nothing is there, and NaN where nothing was measured.

    ``intensities`` says that the layout is a mass spectrometer's. Otherwise the values must show it.
    """
    values = numbers.values
    record = table.record
    sample = values[:: max(1, values.size // _SAMPLE_SIZE)]  # spares most tables a look at every value
    if reading.absent == "zero" or (not reading.absent and _marks_presence(numbers, sample)):
        gaps = np.isnan(values)
        untested = numbers.mark(lambda cell: not cell.number and cell.text.upper() not in _NO_MARK)
        if untested is not None:
            gaps &= ~untested
        choice = f"Read {count(gaps.sum(), 'empty cell')} as 0, since the table marks only what is present."
        record.note(choice, by="user" if reading.absent else "default")
        return replace(numbers, values=np.where(gaps, 0.0, values))
    if reading.absent == "missing" or intensities or _are_intensities(sample):
        zeros = values == 0
        if zeros.any():
            record.note(
                f"Read {count(zeros.sum(), 'zero')} as not quantified, and so as missing.",
                why="Mass spectrometry writes 0 where it has no measurement. To keep them, read with absent='zero'.",
                by="user" if reading.absent else "default",
            )
        return replace(numbers, values=np.where(zeros, np.nan, values), n_removed=int(zeros.sum()))
    if not table.style.missing:
        _refuse_unclear_gaps(numbers, sample, record.topic)
    return numbers


def _marks_presence(numbers: Numbers, sample: np.ndarray) -> bool:
    """Tell whether a table has only gaps and ones, but for silent variants."""
    if np.nanmax(sample, initial=1) > 1:
        return False
    gaps, ones = np.isnan(numbers.values), numbers.values == 1
    silent = numbers.mark(lambda cell: cell.number == "0" and describes_variant(cell.text))
    return bool(gaps.any() and ones.any() and (gaps | ones | (False if silent is None else silent)).all())


def _are_intensities(values: np.ndarray) -> bool:
    """Tell whether zeros lie far below all else. Counts and TPMs run down to 0; intensities and their logs do not."""
    positive = values[values > 0]
    n_zeros = np.count_nonzero(values == 0)
    if not n_zeros or not positive.size or (values < 0).any():
        return False
    if positive.size < _ENOUGH:
        return bool(positive.min() >= 10**5)
    lowest = np.quantile(positive, 0.01)
    logged = lowest >= 10 and positive.max() <= 45 and positive.size > n_zeros and (positive % 1).any()
    return bool(logged or (lowest >= 100 and np.median(positive) >= 10**4))


def _refuse_unclear_gaps(numbers: Numbers, sample: np.ndarray, topic: str) -> None:
    """Raise an error for a table that is mostly gaps and has no 0, as one of allele frequencies is."""
    given = sample[~np.isnan(sample)]
    if not given.size or given.min() <= 0 or 2 * given.size >= sample.size:
        return
    dashes = numbers.mark(lambda cell: cell.text in _DASHES)
    frequencies = given.max() <= 1 or (given.max() <= 100 and not (given % 1).any())
    if dashes is not None and dashes.mean() > 0.5:
        gap = repr(numbers.texts(dashes)[0])
    elif frequencies and _ENOUGH <= given.size < sample.size / 4:
        gap = "empty"
    else:
        return
    raise InputError(
        f"{topic}: most cells are {gap}, and none is 0. If that means no variant, or none of the feature, read them as "
        "0 with absent='zero'. If it means not measured, use absent='missing'."
    )
