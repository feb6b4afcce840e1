"""Which lines would confirm or refute a drug's marker?"""

from collections.abc import Mapping
from numbers import Integral

import numpy as np
import pandas as pd

from pcs_drug.data.design import centred_within
from pcs_drug.engine.worker import isolated
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.comparisons import Comparisons, direction
from pcs_drug.markers.compound.answers import as_table
from pcs_drug.markers.compound.best_markers import NO_MARKER, Marker, best_markers
from pcs_drug.markers.compound.candidates import Candidates, as_dataset
from pcs_drug.markers.compound.pairs import chance_to_confirm, choose_pairs
from pcs_drug.markers.compound.screen import sensitive_sign
from pcs_drug.markers.questions import remembered

METHOD = (
    "The two lines of a pair share a tissue and lie far apart in the marker. The pairs together differ much less in "
    "its stand-ins and in the drug's other markers. The chance is that of a one-sided paired t-test reaching 5%, if "
    "the marker has the effect that new lines are expected to show."
)
#: A rival whose contrast is this share of the marker's could explain the same result.
_NOT_TOLD_APART = 0.7
#: The penalty, for each line, that steadies the slopes of rivals which are nearly the marker itself.
_RIDGE = 0.2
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
            reason = (
                "There is no untested line to choose from. Give a reference= (--reference), or their tables as omics=."
            )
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
    sign = sensitive_sign(measure)
    others = [(other.levels, other.column) for other in markers if other is not marker]
    features = [(marker.levels, marker.column), *marker.rivals, *others]
    theirs = np.column_stack([candidates.levels(*feature) for feature in features])
    lines = np.flatnonzero(untested & np.isfinite(theirs[:, 0]))
    ours = np.column_stack([levels.values[marker.lines, column] for levels, column in features])
    ours = comparisons.designs[0].residuals(ours, marker.lines)
    spread = ours.std(axis=0)
    is_known = (spread > 0) & np.isfinite(theirs[lines]).any(axis=0)
    if not is_known[0]:
        return None
    # Each feature is in SDs within the study's tissues, and a high marker is sensitive.
    unit = marker.sign * sign * spread[is_known]
    tissue = pd.factorize(candidates.tissue[lines])[0]
    scores = centred_within(theirs[lines][:, is_known] / unit, tissue)
    pairs = choose_pairs(scores[:, 0], scores[:, 1:], tissue, candidates.group[lines], n_pairs)
    if not len(pairs):
        return None

    differences = scores[pairs[:, 0]] - scores[pairs[:, 1]]
    contrast, *rival_contrasts = differences.sum(axis=0)
    is_told_apart = np.abs(rival_contrasts) < _NOT_TOLD_APART * contrast
    rivals = np.array([str(levels.features[column]) for levels, column in features])[is_known][1:]
    chosen = lines[pairs].ravel()
    columns = {
        "drug": grid.arrays.drugs[marker.drug],
        "pair": np.arange(1, len(pairs) + 1).repeat(2),
        "cell_line": candidates.lines[chosen],
        "name": candidates.names[chosen],
        "tissue": candidates.tissue[chosen],
        "view": marker.levels.name,
        "feature": marker.feature,
        "level": candidates.shown(marker.levels, marker.column)[chosen],
        "expected": [direction(sign, measure), direction(-sign, measure)] * len(pairs),
        "chance": _chance(comparisons, marker, ours[:, is_known] / unit, differences),
        "told_from": ", ".join(dict.fromkeys(rivals[is_told_apart])),
        "not_told_from": ", ".join(dict.fromkeys(rivals[~is_told_apart])),
    }
    return pd.DataFrame(columns)


def _chance(comparisons: Comparisons, marker: Marker, features: np.ndarray, differences: np.ndarray) -> float:
    """Return the chance to confirm, from (lines, features) residuals in the study and (pairs, features) differences.

    The marker is the first feature. Its rivals may carry some of its signal, which the pairs forgo by balancing them.
    """
    design = comparisons.designs[0]
    response = sensitive_sign(comparisons.measures[0]) * comparisons.responses[0][marker.lines, marker.drug]
    both = np.column_stack([response, marker.without_luck(response)])
    fits = design.slopes(marker.lines, features[:, [0, 0]], both)
    seen, expected = fits.slope
    level, rivals = features[:, 0], features[:, 1:]
    following = level @ rivals / (level @ level)
    unrelated = rivals - np.outer(level, following)
    gram = unrelated.T @ unrelated + _RIDGE * len(level) * np.eye(len(following))
    rival_slopes = np.linalg.solve(gram, unrelated.T @ response) * np.clip(expected / seen, 0, 1)
    forgone = (following - differences[:, 1:].mean(axis=0) / differences[:, 0].mean()) @ rival_slopes
    # The slope's error is larger than least squares' if lines at the ends of the marker's range vary more.
    noise = fits.error[1] * np.sqrt(fits.xx[1])
    return chance_to_confirm(differences[:, 0], expected - forgone, fits.error[1], noise)
