"""Which lines would confirm or refute a drug's marker?"""

from collections.abc import Mapping
from numbers import Integral

import numpy as np
import pandas as pd

from pcs_drug.engine.worker import isolated
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.comparisons import Comparisons, direction
from pcs_drug.markers.compound.answers import as_table
from pcs_drug.markers.compound.best_markers import NO_MARKER, Marker, best_markers
from pcs_drug.markers.compound.candidates import Candidates, as_dataset
from pcs_drug.markers.compound.pairs import chance_to_confirm, choose_pairs
from pcs_drug.markers.compound.screen import sensitive_sign
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.questions import remembered

METHOD = (
    "The two lines of a pair share a tissue and lie far apart in the marker, and the pairs together differ little in "
    "its stand-ins and in the drug's other markers. The chance is that of a one-sided paired t-test reaching 5%, if "
    "the marker has the effect that new lines are expected to show."
)
#: A rival whose contrast is this share of the marker's could explain the same result.
_NOT_TOLD_APART = 0.7
_COLUMNS = {
    "drug": str,
    "pair": int,
    "cell_line": str,
    "name": str,
    "tissue": str,
    "view": str,
    "feature": str,
    "level": float,
    "expected": str,
    "chance": float,
    "told_from": str,
    "not_told_from": str,
}


def lines_to_test(
    grid: Grid, n: int = 12, omics: Mapping[str, pd.DataFrame] | None = None, samples: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return up to ``n`` lines for each drug. `Study.lines_to_test` describes the table."""
    if not (isinstance(n, Integral) and n >= 2):
        raise InputError(f"n is a number of cell lines, in pairs, so it must be a whole number from 2 up, not {n!r}.")
    if omics is not None:
        return _lines(Candidates(grid, as_dataset(omics, samples)), n // 2)
    if samples is not None:
        raise InputError("samples describes the lines of omics, so give those tables too.")
    other = grid.data if grid.reference is None else grid.reference
    return remembered(grid, ("lines to test", n // 2), lambda: _lines(Candidates(grid, other), n // 2)).copy()


def _lines(candidates: Candidates, n_pairs: int) -> pd.DataFrame:
    parts = []
    reason = NO_MARKER
    for drug, markers in best_markers(candidates.grid).items():
        untested = candidates.untested(drug)
        with isolated():  # not a digit may depend on the number of threads
            experiments = (_experiment(marker, markers, candidates, untested, n_pairs) for marker in markers)
            part = next((each for each in experiments if each is not None), None)
        if part is not None:
            parts.append(part)
        elif untested.any():
            reason = "No two untested lines of one tissue differ in a marker, or their tables lack it."
        elif reason == NO_MARKER:
            reason = "There is no untested line to choose from. Give a reference=, or their tables as omics=."
    return as_table(parts, _COLUMNS, reason)


def _experiment(
    marker: Marker, markers: list[Marker], candidates: Candidates, untested: np.ndarray, n_pairs: int
) -> pd.DataFrame | None:
    """Return the lines that test one of a drug's ``markers``, or None if no pair differs in it."""
    if not untested.any():
        return None
    grid = candidates.grid
    comparisons = Comparisons.of(grid)
    measure = comparisons.measures[0]
    toward = marker.sign * sensitive_sign(measure)
    level = toward * candidates.levels(marker.levels, marker.column)
    lines = np.flatnonzero(untested & np.isfinite(level))
    if len(lines) < 2:
        return None
    tissue = pd.factorize(candidates.tissue[lines])[0]
    features = marker.rivals + [(other.levels, other.column) for other in markers if other is not marker]
    rivals = pd.DataFrame(
        [candidates.levels(*feature)[lines] / _spread(comparisons, *feature) for feature in features],
        [str(levels.features[column]) for levels, column in features],
    ).T.reindex(range(len(lines)))
    rivals = (rivals - rivals.groupby(tissue).transform("mean")).fillna(0).loc[:, rivals.notna().any()]
    scores = level[lines] / _spread(comparisons, marker.levels, marker.column)
    pairs = choose_pairs(scores, rivals.to_numpy(float), tissue, candidates.group[lines], n_pairs)
    if not len(pairs):
        return None

    contrasts = np.diff(np.column_stack([scores, rivals])[pairs].sum(axis=0), axis=0)[0]
    is_told_apart = np.abs(contrasts[1:]) < _NOT_TOLD_APART * abs(contrasts[0])
    chosen = lines[pairs]
    sign = sensitive_sign(measure)
    columns = {
        "drug": grid.arrays.drugs[marker.drug],
        "pair": np.arange(1, len(pairs) + 1).repeat(2),
        "cell_line": candidates.lines[chosen.ravel()],
        "name": candidates.names[chosen.ravel()],
        "tissue": candidates.tissue[chosen.ravel()],
        "view": marker.levels.name,
        "feature": marker.feature,
        "level": candidates.shown(marker.levels, marker.column)[chosen.ravel()],
        "expected": [direction(sign, measure), direction(-sign, measure)] * len(pairs),
        "chance": _chance(comparisons, marker, level[chosen[:, 0]] - level[chosen[:, 1]]),
        "told_from": ", ".join(rivals.columns[is_told_apart]),
        "not_told_from": ", ".join(rivals.columns[~is_told_apart]),
    }
    return pd.DataFrame(columns)


def _spread(comparisons: Comparisons, levels: Levels, column: int) -> float:
    """Return a feature's SD within the study's tissues."""
    values = levels.values[comparisons.lines, column][:, None]
    residuals = comparisons.designs[0].residuals(values, comparisons.lines)
    return float(np.sqrt(np.sum(residuals**2) / np.isfinite(values).sum())) or np.nan


def _chance(comparisons: Comparisons, marker: Marker, differences: np.ndarray) -> float:
    response = marker.sign * marker.without_luck(comparisons.responses[0][marker.lines, marker.drug])
    fit = comparisons.designs[0].slopes(marker.lines, marker.values[:, None], response[:, None])
    noise = np.sqrt(fit.yy * (1 - fit.correlation**2) / np.maximum(fit.freedom - 1, 1))
    return chance_to_confirm(differences, fit.slope[0], fit.error[0], noise[0])
