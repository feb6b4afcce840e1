"""Rows by dose, as the area over each viability curve. No curve is fitted."""

import numpy as np
import pandas as pd

from pcs_drug.data.measure import Measure, meaning_of
from pcs_drug.data.provenance import Provenance
from pcs_drug.errors import InputError
from pcs_drug.io import headings
from pcs_drug.io.cells import Cell
from pcs_drug.io.long import LongTable
from pcs_drug.io.rows import refuse_conditions
from pcs_drug.wording import count

AREA = Measure("area over the viability curve", True)
_FEW = 0.1


def as_control(word: str) -> Cell | None:
    """Return no dose for a word that means none."""
    return Cell(word, "") if word.lower() in ("dmso", "vehicle", "control", "ctrl", "untreated") else None


def read_areas(long: LongTable, doses: np.ndarray, logged: bool, values: np.ndarray) -> pd.DataFrame:
    """Return lines by drugs: the mean share of cells lost, over the log doses that a drug's lines share.

    Parameters
    ----------
    doses
        Shape (rows,). ``logged`` says that they are logs; so does a negative one.
    values
        Shape (rows, replicates), in the measure that the table's record names.
    """
    record = long.record
    pairs = long.pairs()
    n_drugs = len(long.item.categories)
    logged = logged or bool((doses < 0).any())
    dosed = np.isfinite(doses) & (logged | (doses > 0))  # a control has no place on a log scale
    usable = ~np.isnan(values) & dosed[:, None]
    if not usable.any():
        return long.frame(np.array([np.nan]))  # which says that there is no value
    among = long.in_newest_pool(np.flatnonzero(usable.any(axis=1)))
    _refuse_several_curves(long, among, doses[among])
    row, column = np.nonzero(usable[among])
    dose = doses[among[row]]
    points = (
        pd.Series(values[among[row], column])
        .groupby([pairs[among[row]], (dose if logged else np.log10(dose)).round(9)])
        .mean()
    )
    if len(points) < len(row):
        record.note(f"Averaged the replicates at each dose: {len(row):,} values gave {count(len(points), 'point')}.")
    pair, x = (points.index.get_level_values(level).to_numpy() for level in (0, 1))
    lost = _share_lost(points, record)
    record.measure = AREA
    curves = pd.Series(x).groupby(pair).agg(["min", "max"])
    ranges = curves.groupby(curves.index % n_drugs, group_keys=False).apply(_shared_range).reindex(curves.index)
    low, high = (ranges[end].reindex(pair).to_numpy() for end in ("min", "max"))
    inner = pair[1:] == pair[:-1]
    x0, x1, y0, y1 = x[:-1][inner], x[1:][inner], lost[:-1][inner], lost[1:][inner]
    start, end = (np.clip(edge, low[1:][inner], high[1:][inner]) for edge in (x0, x1))
    pieces = (end - start) * (y0 + (y1 - y0) * ((start + end) / 2 - x0) / (x1 - x0))
    flat = np.full(len(long.line.categories) * n_drugs, np.nan)
    areas = (pd.Series(pieces).groupby(pair[1:][inner]).sum() / (ranges["max"] - ranges["min"])).where(
        ranges["max"] > ranges["min"]
    )
    flat[areas.index] = areas
    single = (low == high) & (x == low)  # a drug that was given at one dose
    flat[pair[single]] = lost[single]
    _note_ranges(long, curves, ranges, logged)
    frame = long.frame(flat)
    return frame.drop(columns=[drug for drug in frame if as_control(drug) and frame[drug].isna().all()])


def _refuse_several_curves(long: LongTable, among: np.ndarray, doses: np.ndarray) -> None:
    """A column that numbers the doses varies along a curve too, but one of studies or times holds whole curves."""
    pairs = long.pairs()[among]
    columns = long.other_columns(among)
    for at in sorted(columns, key=lambda at: not headings.is_condition(long.table.header[at])):
        cells = columns[at]
        varies = (pd.Series(cells.codes).groupby(pairs).transform("nunique") > 1).to_numpy()
        if not varies.any() or not (headings.is_condition(long.table.header[at]) or varies.mean() > 0.5):
            continue
        if pd.Series(doses[varies]).groupby([pairs[varies], cells.codes[varies]]).nunique().median() > 1:
            refuse_conditions(long.table, pairs[varies], {at: cells[varies]}, long.reading)


def _share_lost(points: pd.Series, record: Provenance) -> np.ndarray:
    """Return 0 where a dose does nothing and 1 where no cell is left, whatever the scale of the values.

    On a scale of net growth, as of GR values (Hafner 2016) and the NCI's, 1 is stasis and 2 is no cell left.
    """
    name, rises = record.measure.name, record.measure.higher_is_sensitive
    meaning = meaning_of(name)
    if meaning and meaning.log_base:
        points = meaning.log_base ** (-points if meaning.negated else points).clip(upper=100)
        rises = False
    curves = points.groupby(level=0)
    start = curves.first().median()
    change = (curves.last() - curves.first()).mean()
    rises = change > 0 if rises is None else rises
    size = points.abs().quantile(0.9, "nearest")
    full = 100 if size > 3 else 1
    falls_as_logs = (points < -0.25).mean() > _FEW and points.max() < 3 and size < 20 and not rises
    # CCLE's activity falls from 0 to -100.
    falls_from_zero = not meaning and not rises and abs(start) < full / 4 and points.min() < -full / 4
    lost = points.to_numpy() / full
    lost = lost if rises else -lost if falls_from_zero else 1 - lost
    net = meaning.quantity == "net growth" if meaning else not falls_from_zero and lost.max() > 1.25

    if size > 300 or np.isinf(lost).any():
        fault = f"reach {points.abs().max():g}"
    elif meaning and meaning.log_base and start > 1.5:
        fault = "show far more cells than the control at the lowest dose"
    elif falls_as_logs and (points.min() < -1.25 or (meaning and not net)):
        fault = "are negative, as logs are"
    elif not net and (lost > 1.25).mean() > _FEW:
        fault = "go beyond the loss of every cell"
    elif (start / full > 0.75 and change < -full / 4) if rises else (abs(start) < full / 4 < change):
        fault = "run the other way with the dose"
    else:
        fault = ""
    if fault:
        raise InputError(
            f"{record.topic}: the values of {name!r} {fault}, so they cannot be read under that name. Name their "
            "column for what it holds: viability or inhibition (as a share or a percentage), GR value, or log2 fold "
            "change. Are they raw signals? Divide each by its untreated control."
        )
    scale = f"{'percent' if full == 100 else 'share'} of cells {'lost' if rises or falls_from_zero else 'left'}"
    if meaning and meaning.log_base:
        scale = f"log to base {meaning.log_base:.3g} of the {scale}"
    killing = " Net killing counts as more than 1." if net and lost.max() > 1 else ""
    choice = f"Took {name} as the {scale}. Growth beyond the control counts as no effect.{killing}"
    record.note(choice, stage="collection")
    return np.clip(lost, 0, 2 if net else 1)


def _shared_range(curves: pd.DataFrame) -> pd.DataFrame:
    """Return the range for each of one drug's curves that can be used. A few short ones do not narrow it for all."""
    usual = curves.value_counts(sort=False).sort_index().idxmax()
    quarter = (usual[1] - usual[0]) / 4
    covers = (curves["min"] <= usual[0] + quarter) & (curves["max"] >= usual[1] - quarter)
    whole = curves["max"] > curves["min"]
    shared = curves["max"][whole].min() - curves["min"][whole].max()
    used = curves[whole if shared >= 2 * quarter > 0 or (shared > 0 and (~covers).mean() > _FEW) else covers]
    if quarter == 0 and 2 * whole.sum() < len(curves):
        return curves[covers].assign(min=usual[0], max=usual[0])[(curves[covers] == usual[0]).any(axis=1)]
    return used.assign(min=used["min"].max(), max=used["max"].min())


def _note_ranges(long: LongTable, curves: pd.DataFrame, ranges: pd.DataFrame, logged: bool) -> None:
    lines, drugs = long.line.categories, long.item.categories
    unused = ranges["min"].isna()
    narrowed = ranges[~unused & (ranges != curves).any(axis=1)]
    narrowed = (narrowed if logged else 10**narrowed).groupby(narrowed.index % len(drugs)).first()
    if len(narrowed):
        long.record.note(
            f"Used the range of doses that the lines share for {count(len(narrowed), 'drug')}.",
            [f"{drugs[drug]} ({low:.3g} to {high:.3g})" for drug, low, high in narrowed.itertuples()],
            why="Areas over different ranges cannot be compared.",
        )
    if unused.any():
        long.record.note(
            f"Left out {count(unused.sum(), 'curve')} whose doses miss most of the drug's usual range.",
            [f"{lines[pair // len(drugs)]} / {drugs[pair % len(drugs)]}" for pair in ranges.index[unused]],
        )
