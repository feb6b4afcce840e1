"""Where is a marker's cut-off, and what share of the lines respond on each side?"""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, softmax

from pcs_drug.data.folds import deal_folds
from pcs_drug.data.kinds import COUNTS
from pcs_drug.data.measure import Measure
from pcs_drug.data.seeds import generator
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.compound.answers import as_table
from pcs_drug.markers.compound.best_markers import NO_MARKER, Marker, as_given, best_markers, source_of
from pcs_drug.markers.compound.screen import sensitive_sign
from pcs_drug.markers.questions import remembered

METHOD = (
    "The cut-off is the level that best parts the responders from the other lines, all tissues together. Each line is "
    "judged by a cut-off that was chosen without it, and the luck that the search gave the marker is taken out, so the "
    "rates are those to expect of new lines from the same tissues."
)
_RESPONDING = 1 / 3
_FOLDS = 10
_REPEATS = 3
#: A cut-off leaves so many lines, and such a share of them, on each side if it can.
_FEWEST_LINES = 5
_LEAST_SHARE = 0.03
_MARKER = {"drug": str, "view": str, "feature": str, "cutoff": float, "side": str}
_PREVALENCE = dict.fromkeys(["prevalence", "prevalence_lower", "prevalence_upper"], float)
_RATES = {f"rate_{side}{end}": float for side in ("positive", "negative") for end in ("", "_lower", "_upper")}
_COLUMNS = _MARKER | _PREVALENCE | _RATES | {"n_positive": int, "n_lines": int, "responder": float, "units": str}
_BY_TISSUE = _MARKER | {"tissue": str} | _PREVALENCE | {"n_positive": int, "n_lines": int}


class Cut(NamedTuple):
    """One marker's cut-off, and the lines behind it."""

    row: dict[str, Any]  #: of `cutoffs`
    lines: np.ndarray
    level: np.ndarray  #: in the units of the cut-off
    response: np.ndarray
    positive: np.ndarray


def cutoffs(grid: Grid, responder: float | None = None, by_tissue: bool = False) -> pd.DataFrame:
    """Return a row for each of each drug's best markers. `Study.cutoffs` describes the table."""
    found = cuts(grid, responder)
    reason = NO_MARKER if not best_markers(grid) else f"At {responder}, all lines respond or none does."
    if not by_tissue:
        return as_table([pd.DataFrame(cut.row for cut in found)] if found else [], _COLUMNS, reason)
    if "tissue" not in grid.data.samples:
        return as_table([], _BY_TISSUE, "No tissues are known. Give the samples a 'tissue' column.")
    tissue, names = pd.factorize(grid.data.samples["tissue"])
    return as_table([_by_tissue(cut, tissue[cut.lines], names.to_numpy()) for cut in found], _BY_TISSUE, reason)


def cuts(grid: Grid, responder: float | None = None) -> list[Cut]:
    """Return the `Cut` of each of each drug's best markers."""
    _check(measure_of_threshold(grid), responder)
    return remembered(grid, ("cut-offs", responder), lambda: _cuts(grid, responder))


def measure_of_threshold(grid: Grid) -> Measure:
    """Return what ``responder`` is a threshold on: the first response, but a concentration and never its log."""
    return grid.data.measure if grid.response().logged else grid.response().measure


def _check(measure: Measure, responder: float | None) -> None:
    if measure.higher_is_sensitive is None:
        raise InputError(
            f"Who responds depends on which end of {measure.name} is sensitive, and that is not stated. Name the "
            "measure, as in Dataset(..., measure='AUC') (--measure AUC), or measure=Measure('score', "
            "higher_is_sensitive=True)."
        )
    if responder is None:
        return
    if isinstance(responder, bool) or not (isinstance(responder, Real) and np.isfinite(float(responder))):
        raise InputError(f"responder is a threshold on {measure.name}, so it must be a number, not {responder!r}.")
    if measure.classes and not 0 < responder < 1:
        raise InputError(f"The response has two classes, which say who responds. Leave responder={responder} out.")


def _cuts(grid: Grid, responder: float | None) -> list[Cut]:
    comparisons = Comparisons.of(grid)
    sign = sensitive_sign(comparisons.measures[0])
    groups, tissue = grid.arrays.groups[comparisons.lines], grid.arrays.tissue[comparisons.lines]
    folds = np.zeros((_REPEATS, len(grid.arrays.lines)), dtype=int)
    for repeat, row in enumerate(folds):
        row[comparisons.lines] = deal_folds(groups, tissue, _FOLDS, generator(grid.seed, "cut-offs", repeat))
    found = []
    for drug, markers in best_markers(grid).items():
        response = (grid.arrays.response if grid.response().logged else comparisons.responses[0])[:, drug]
        threshold = sign * _top_third(sign * response[comparisons.lines]) if responder is None else responder
        found += [_cut(marker, response, threshold, sign, folds) for marker in markers]
    return [cut for cut in found if cut is not None]


def _top_third(sensitivity: np.ndarray) -> float:
    """Return the value that the nearest to a third of the lines reach. Many may be tied at a cap, or in a class."""
    values, counts = np.unique(sensitivity[np.isfinite(sensitivity)], return_counts=True)
    reaching = counts[::-1].cumsum()[::-1] / counts.sum()
    return values[np.argmin(np.where(reaching < 1, np.abs(reaching - _RESPONDING), np.inf))]


def _cut(marker: Marker, response: np.ndarray, threshold: float, sign: int, folds: np.ndarray) -> Cut | None:
    """``sign`` is -1 if a low response is sensitive. ``response`` and the rows of ``folds`` cover all lines."""
    given = as_given(marker.levels, marker.column)
    level = marker.values if given is None else given[marker.lines]
    responds = sign * response[marker.lines] >= sign * threshold
    expected = marker.without_luck(responds.astype(float))
    known = np.isfinite(level)
    lines, level, responds, expected = (each[known] for each in (marker.lines, level, responds, expected))
    if responds.all() or not responds.any() or np.ptp(level) == 0:
        return None

    side = sign * marker.sign
    held_out = (folds[:, None, lines] == np.arange(_FOLDS)[:, None]).reshape(-1, len(lines))
    *without_fold, cutoff = best_cuts(side * level, responds, np.vstack([~held_out, np.ones(len(lines), bool)]))
    positive = side * level > cutoff
    # The share of the repeats in which a line is positive, by a cut-off that was chosen without it.
    judged = ((side * level > np.array(without_fold)[:, None]) & held_out).sum(axis=0) / _REPEATS
    if not 0 < judged.mean() < 1:
        judged = positive.astype(float)
    grid = marker.levels.grid
    independent = len(set(grid.arrays.groups[lines])) / len(lines)
    row = {
        "drug": grid.arrays.drugs[marker.drug],
        "view": marker.levels.name,
        "feature": marker.feature,
        "cutoff": side * cutoff,
        "side": "above" if side > 0 else "below",
        **_share("prevalence", positive.mean(), independent * len(lines)),
        **_rate("rate_positive", np.average(expected, weights=judged), responds[positive], independent),
        **_rate("rate_negative", np.average(expected, weights=1 - judged), responds[~positive], independent),
        "n_positive": positive.sum(),
        "n_lines": len(lines),
        "responder": threshold,
        "units": _units(marker, given is not None),
    }
    return Cut(row, lines, level, response[lines], positive)


def best_cuts(level: np.ndarray, responds: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Return the level above which the responders lie, for each row of the (sets, lines) mask ``training``.

    Each gap between two levels has a z-score for the difference in the share that respond. The best one jumps about
    from sample to sample, so this takes their median, weighted by the likelihood exp(z² / 2).

    >>> best_cuts(np.arange(20.0), np.arange(20) >= 12, np.ones((1, 20), bool))
    array([11.5])
    """
    order = np.argsort(level, kind="stable")
    level = level[order]
    training = training[:, order]
    gaps = np.flatnonzero(np.diff(level) > 0)
    lines_so_far = training.cumsum(axis=1)
    responders_so_far = (training & responds[order]).cumsum(axis=1)
    n_lines = np.maximum(lines_so_far[:, -1:], 1)
    rate = responders_so_far[:, -1:] / n_lines
    below = lines_so_far[:, gaps]
    variance = rate * (1 - rate) * below * (n_lines - below) / n_lines
    z = (rate * below - responders_so_far[:, gaps]) / np.sqrt(variance.clip(1e-12))
    smaller_side = np.minimum(below, n_lines - below)
    enough = np.maximum(_FEWEST_LINES, _LEAST_SHARE * n_lines)
    allowed = smaller_side >= np.minimum(enough, smaller_side.max(axis=1, keepdims=True))
    weights = softmax(np.where(allowed, z.clip(0) ** 2 / 2, -np.inf), axis=1)
    chosen = gaps[np.argmax(weights.cumsum(axis=1) >= 0.5, axis=1)]
    return (level[chosen] + level[chosen + 1]) / 2


def _rate(name: str, rate: float, responds: np.ndarray, independent: float) -> dict[str, Any]:
    """Return a corrected rate among some lines, of which a share are ``independent``, with its 95% interval.

    The correction could be off by as much as its own size, which widens the interval.
    """
    columns = _share(name, rate, independent * len(responds))
    rate = columns[name]
    for end, sign in (("lower", -1), ("upper", 1)):
        margin = np.hypot(columns[f"{name}_{end}"] - rate, responds.mean() - rate)
        columns[f"{name}_{end}"] = np.clip(rate + sign * margin, 0, 1)
    return columns


def _share(name: str, share: Any, n: Any) -> dict[str, Any]:
    """Return a share of ``n`` with its 95% interval (Wilson 1927), as columns."""
    share = np.clip(share, 0, 1)
    pull = ndtri(0.975) ** 2 / n
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    ends = {"lower": np.clip(centre - margin, 0, share), "upper": np.clip(centre + margin, share, 1)}
    return {name: share} | {f"{name}_{end}": values for end, values in ends.items()}


def _units(marker: Marker, is_as_given: bool) -> str:
    levels = marker.levels
    source = source_of(levels, marker.column)
    if levels.sets is not None:
        return "the mean of the set's standardised features"
    if source is None or not is_as_given:
        return f"after the preprocessing {levels.preprocessing!r}" + ", logged" * bool(levels.is_logged[marker.column])
    if levels.is_event[marker.column]:
        return "event"
    correction = levels.grid.data.corrections.get(levels.grid.arrays.tables[source[0]].origin)
    return "counts at the typical line's depth" if correction and correction.kind == COUNTS else "as in the table"


def _by_tissue(cut: Cut, tissue: np.ndarray, names: np.ndarray) -> pd.DataFrame:
    present = np.unique(tissue)
    n_lines = np.bincount(tissue)[present]
    n_positive = np.bincount(tissue, cut.positive)[present]
    columns = {"tissue": names[present], "n_positive": n_positive, "n_lines": n_lines}
    columns |= _share("prevalence", n_positive / n_lines, n_lines)
    order = np.lexsort((-n_lines, -columns["prevalence"]))
    return pd.DataFrame({name: cut.row[name] for name in _MARKER} | {k: v[order] for k, v in columns.items()})
