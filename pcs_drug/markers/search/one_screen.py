"""Bar the features that go with a pool's consensus on the strength of one screen alone."""

from collections.abc import Sequence

import numpy as np

from pcs_drug.data.regression import Slopes
from pcs_drug.markers.search.space import Features

#: A screen stands apart if its effect exceeds the others' by this z, and they do not bear it out if theirs is less.
_APART = 3.3
_BORNE_OUT = 2.58
_DRUGS_AT_ONCE = 32


def rests_on_one_screen(features: Features, screens: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Mark the features whose effect is clearly larger in one screen than in the rest, where it does not show.

    Where the rest have too few lines to tell, the screen does not stand apart, and nothing is marked.

    Parameters
    ----------
    features
        Under the simplest design.
    screens
        For each screen, its (drugs, lines) responses and the consensus of all the others, in units that compare.

    Returns
    -------
    ndarray of shape (drugs, features)
    """
    marked = np.zeros((len(screens[0][0]), len(features.x)), dtype=bool)
    for screen, others in screens:
        in_both = np.flatnonzero(np.isfinite(screen).any(axis=1) & np.isfinite(others).any(axis=1))
        for start in range(0, len(in_both), _DRUGS_AT_ONCE):
            drugs = in_both[start : start + _DRUGS_AT_ONCE]
            one, left_of_one = _slopes(features, screen[drugs], drugs)
            rest, left_of_rest = _slopes(features, others[drugs], drugs)
            together = (left_of_one * left_of_rest).sum(axis=1, keepdims=True)  # lines in both make them err alike
            error = one.error
            rest_error = rest.error
            variance = (error - rest_error) ** 2 + 2 * (1 - together).clip(min=1e-3) * error * rest_error
            sign = np.sign(one.slope)
            apart = sign * (one.slope - rest.slope) > _APART * np.sqrt(variance)
            stronger = np.abs(one.slope) * rest_error > np.abs(rest.slope) * error
            marked[drugs] |= apart & stronger & (sign * rest.slope < _BORNE_OUT * rest_error)
    return marked


def _slopes(features: Features, y: np.ndarray, drugs: np.ndarray) -> tuple[Slopes, np.ndarray]:
    """Regress (drugs, lines) responses on every feature. Also return their residuals, scaled to length 1."""
    projection = features.projection(np.isfinite(y), drugs, 0)
    left = projection.residuals(np.nan_to_num(y))
    return Slopes.crossed(features.x, left, projection), left / (np.linalg.norm(left, axis=1, keepdims=True) + 1e-12)
