"""Bring numbers that were written in several units into one."""

from collections.abc import Sequence

import numpy as np

from pcs_drug.data.provenance import Provenance
from pcs_drug.errors import InputError
from pcs_drug.io.cells import SCALES, unit_of
from pcs_drug.io.numbers import Numbers
from pcs_drug.wording import count, some


def in_one_unit(
    numbers: Numbers,
    stated: Sequence[str] | np.ndarray,
    series: np.ndarray,
    names: Sequence[str],
    unit: str | None,
    record: Provenance,
) -> np.ndarray:
    """Return the values with all concentrations in one unit.

    Parameters
    ----------
    stated
        The unit of cells that give none, from the header or a column of units. It broadcasts over the values.
    series, names
        The drug or feature that each value belongs to, as a position in ``names``. It broadcasts too.
    unit
        The user's unit, for the result and for numbers whose unit is written nowhere.
    """
    if unit and not unit_of(unit):
        raise InputError(f"{unit!r} is not a known unit. Choose unit= from {some(SCALES, 10)}.")
    values = numbers.values
    unit = unit_of(unit or "")
    defaults, default_of = np.unique(stated, return_inverse=True)
    in_cells = numbers.mark(lambda cell: cell.unit) is not None
    if not in_cells and len({*defaults, unit} - {""}) < 2:
        return values
    units = sorted({"", unit, *map(str, defaults), *(cell.unit for cell in numbers.cells)})
    default_codes = np.array([units.index(each or unit) for each in defaults], dtype=np.int8)
    codes = np.broadcast_to(default_codes[default_of.reshape(np.shape(stated))], values.shape).copy()
    if in_cells:
        written = np.array([units.index(cell.unit) for cell in numbers.cells], dtype=np.int8)[numbers.kinds]
        codes[written > 0] = written[written > 0]
    measured = np.isfinite(values) & (values != 0)
    series = np.broadcast_to(series, values.shape)
    # Zero is the same in any unit, so it is not counted.
    tally = np.zeros((len(names), len(units)), dtype=np.int64)
    np.add.at(tally, (series[measured], codes[measured]), 1)
    for at in np.flatnonzero(np.count_nonzero(tally, axis=1) > 1).tolist():
        cells = measured & (series == at)
        bare = _unit_of_bare(values[cells], np.array(units)[codes[cells]], names[at], record)
        units += [bare] * (bare not in units)
        codes[cells & (codes == 0)] = units.index(bare)
    present = [units[code] for code in np.unique(codes[measured]) if code]
    values = values.copy()
    for usual in {SCALES[each][0] for each in present if each in SCALES}:
        alike = [each for each in present if SCALES.get(each, "-")[0] == usual]
        given = [each for each in ([unit] if unit else defaults) if SCALES.get(each, "-")[0] == usual]
        target = str(given[0]) if len(given) == 1 else alike[0] if len(alike) == 1 else usual
        for each in set(alike) - {target}:
            cells = codes == units.index(each)
            power = SCALES[each][1] - SCALES[target][1]
            values[cells] = values[cells] * 10**power if power > 0 else values[cells] / 10**-power
        converted = measured & np.isin(codes, [units.index(each) for each in alike if each != target])
        record.note(f"Read the concentrations in {target}, and converted {count(converted.sum(), 'value')}.", alike)
    return values


def _unit_of_bare(values: np.ndarray, units: np.ndarray, name: str, record: Provenance) -> str:
    """Return the unit of one drug's numbers that have none, where custom and their size agree on it."""
    written = sorted(map(str, set(units) - {""}))
    bare = units == ""
    if len({SCALES.get(each, [each])[0] for each in written}) > 1:
        raise InputError(
            f"{record.topic}: {name!r} is given in {some(written)}, which cannot be converted. Write it in one of them."
        )
    if written == ["%"] and np.abs(values[bare]).max() <= 1.5 < np.abs(values[~bare]).max():
        raise InputError(f"{record.topic}: {name!r} mixes percentages with fractions. Write it in one of them.")
    if written[0] not in SCALES or not bare.any():
        return written[0]
    usual = SCALES[written[0]][0]
    custom = written[0] if len(written) == 1 and 2 * bare.sum() <= len(units) else usual
    sizes = np.log10(np.abs(values)) + [SCALES[each or custom][1] for each in units]
    gap = np.median(sizes[~bare]) - np.median(sizes[bare])
    if abs(gap) > 1.5:  # nearer to the next unit than to this one
        alike = (each for each, (kind, _) in SCALES.items() if kind == usual)
        likely = min(alike, key=lambda each: abs(SCALES[each][1] - SCALES[custom][1] - gap))
        raise InputError(
            f"{record.topic}: {name!r} has values in {some(written)}, and others with no unit, such as "
            f"{values[bare][0]:g}. State the unit of those; their size suggests unit={likely.replace('µ', 'u')!r}."
        )
    record.note(f"Took the numbers of {name} that have no unit to be in {custom}, which fits its other values.")
    return custom
