"""A response's measure: its name and direction, and the caps for concentrations that were never reached."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from pcs_drug.data.ids import simplify, without_id
from pcs_drug.data.measure import Meaning, Measure, meaning_of
from pcs_drug.errors import InputError
from pcs_drug.io.cells import NOT_REACHED, SCALES, Cell, split_unit
from pcs_drug.io.headings import DRUG_COLUMNS, TOP_DOSE_COLUMNS
from pcs_drug.io.lab_sheet import drug_and_measure
from pcs_drug.io.layouts import screen_of
from pcs_drug.io.numbers import Numbers
from pcs_drug.io.reading import Reading
from pcs_drug.io.rows import metric_column
from pcs_drug.io.table import FileTable
from pcs_drug.wording import count

#: A cap lies one usual step of dilution beyond the doses.
DILUTION = 3

#: Reads another measure from the same table.
Reread = Callable[[str], tuple[pd.DataFrame, Measure]]


def note_measure(table: FileTable, reading: Reading, written: str) -> Measure:
    """Record and return the measure: the user's, unless the name ``written`` in the file says more.

    The direction is the user's, or else the name's, or else that of a known source. It is never guessed.
    """
    meaning = meaning_of(written)
    name = written if meaning and meaning.negated else reading.measure or written or "response"
    screen = screen_of(table)
    by_source = {simplify(each): high for high, names in ((True, screen.high), (False, screen.low)) for each in names}
    measure = Measure(name, by_source.get(simplify(name), Measure.named(name).higher_is_sensitive))
    if table.record.measure.classes:  # the words say which end responds
        measure = replace(table.record.measure, name="response" if name == "classes" else name)
    elif reading.higher_is_sensitive is not None:
        measure = replace(measure, higher_is_sensitive=reading.higher_is_sensitive)
    table.record.measure = measure
    return measure


def _concentration(measure: Measure) -> Meaning | None:
    """Return the meaning of an IC50 or the like, or of its log. Any other measure gives None."""
    meaning = meaning_of(measure.name)
    is_one = meaning and meaning.quantity == "concentration" and (meaning.log_base or not meaning.negated)
    return meaning if is_one else None


def with_unreached(numbers: Numbers, measure: Measure) -> Numbers:
    """Read words such as "not reached" among concentrations as infinite, for `capped` to settle."""
    meaning = _concentration(measure)
    if meaning is None:
        return numbers
    infinity = "-inf" if meaning.negated else "inf"
    return numbers.reworded(lambda word: Cell(word, infinity) if NOT_REACHED.fullmatch(word) else None)


def capped(frame: pd.DataFrame, table: FileTable, reading: Reading, reread: Reread) -> pd.DataFrame:
    """Return cell lines by drugs, with a cap for each IC50 or the like that lies beyond the doses.

    Such a value is infinite, or is missing where another measure shows that the curve was measured. The upper cap is
    `DILUTION` times the drug's top dose or highest value, and the lower is its lowest value over `DILUTION`.
    """
    meaning = _concentration(table.record.measure)
    if meaning is None:
        return frame
    sign = -1 if meaning.negated else 1
    values = sign * frame
    above, below = values == np.inf, values == -np.inf
    reached = values.mask(above | below)
    effect = _effect(reached, table, reading, reread) if table.n_missing else None
    if effect is not None:
        above |= values.isna() & effect.le(0.5)
        below |= values.isna() & effect.gt(0.5) & effect.ge(effect.where(reached.notna()).max())
    if not (above | below).any(axis=None):
        return frame

    log_base = meaning.log_base or (10.0 if (reached < 0).any(axis=None) else None)  # a concentration is not negative
    lower, upper = _caps(reached, _top_doses(table, frame.columns), log_base)
    for marks, side in ((above, "above the doses"), (below, "below the doses")):
        if marks.any(axis=None):
            table.record.note(
                f"Capped {count(marks.sum().sum(), 'value')} of {table.record.measure.name} {side}: the curve was "
                f"measured, and never crossed 50%. A cap lies {DILUTION}-fold beyond the drug's doses or other values.",
                [f"{drug} ({n_lines})" for drug, n_lines in marks.sum().items() if n_lines],
                why="Leaving them empty would drop the lines at one extreme, such as the most resistant.",
            )
    return sign * reached.mask(above, upper, axis=1).mask(below, lower, axis=1)


def _caps(reached: pd.DataFrame, top_doses: pd.Series, log_base: float | None) -> tuple[pd.Series, pd.Series]:
    """Return each drug's lower and upper cap, on the scale of the values that were ``reached``."""
    highest = reached.max()
    if log_base:
        top_doses = np.log(top_doses.where(top_doses > 0)) / np.log(log_base)
    other_unit = highest.max() + np.log(1000) / np.log(log_base) if log_base else 1000 * highest.max()
    if not top_doses.max() >= other_unit:  # doses so far above every value are in another unit
        highest = np.fmax(highest, top_doses)
    if log_base:
        step = np.log(DILUTION) / np.log(log_base)
        return reached.min() - step, highest + step
    return reached.min() / DILUTION, highest * DILUTION


def _effect(reached: pd.DataFrame, table: FileTable, reading: Reading, reread: Reread) -> pd.DataFrame | None:
    """Return each curve's effect by another of the table's measures, where it has one.

    The effect is the share of cells lost, if the measure is a share or a percentage. Any other scale is shifted, so
    that the median curve that ``reached`` its IC50 has 0.5. Without a direction, as for Emax, the effect is 0.
    """
    cells = table.header + [cell for at in metric_column(table, reading) for cell in table.preview(at)]
    names = [drug_and_measure(split_unit(cell)[0])[1] for cell in cells]
    meanings = {name: meaning_of(name) for name in names}
    others = {name: each for name, each in meanings.items() if each and each.quantity != "concentration"}
    for name in sorted(others, key=lambda name: others[name].quantity != "area"):
        with suppress(InputError):
            other, measure = reread(name)
            if other.shape[1] == reached.shape[1] == 1:  # a lone drug may be named after its measure
                other.columns = reached.columns
            other = other.reindex_like(reached)
            if measure.higher_is_sensitive is None:
                return 0 * other
            size = other.abs().max(axis=None)
            share = other / 100 if 20 < size <= 200 else other
            lost = share if measure.higher_is_sensitive else 1 - share
            return lost if share.abs().max(axis=None) <= 2 else 0.5 + lost - lost.where(reached.notna()).median()
    return None


def _top_doses(table: FileTable, drugs: pd.Index) -> pd.Series:
    """Return each drug's top dose, in the measure's unit if both are given, or NaN if the table does not say."""
    columns = [at for at, name in enumerate(table.header) if TOP_DOSE_COLUMNS.fullmatch(simplify(split_unit(name)[0]))]
    if not columns:
        return pd.Series(np.nan, drugs)
    labels, numbers = table.aside().read(table.find_all(DRUG_COLUMNS)[:1], columns[:1])
    doses = pd.Series(numbers.values[:, 0], *map(np.asarray, labels.values()))
    ours, theirs = SCALES.get(split_unit(table.record.measure.name)[1]), SCALES.get(table.unit(columns[0]))
    if ours and theirs:
        doses *= 10.0 ** (theirs[1] - ours[1])
    return doses.groupby(level=0).max().reindex(drugs.map(without_id)).fillna(doses.max()).set_axis(drugs)
