"""The cell lines behind a feature and a drug, as the pictures show them."""

import numpy as np
import pandas as pd

from pcs_drug.engine.worker import isolated
from pcs_drug.markers.view import MarkerView


def adjusted_points(view: MarkerView, statements: pd.DataFrame) -> np.ndarray:
    """Return what is left of each statement's level and response, once all that it holds fixed is taken out.

    Parameters
    ----------
    statements
        The positions of each one's ``drug``, ``column`` and ``comparison``, and the leads that it is ``given``.

    Returns
    -------
    ndarray
        (statements, 2, lines outside the test set), with NaN for a line that lacks the level or the response.
    """
    comparisons = view.comparisons
    development = comparisons.grid.development
    points = np.full((len(statements), 2, len(development)), np.nan)
    with isolated():
        for comparison, part in view.by_comparison(statements.reset_index(drop=True)):
            pairs = view.pairs(comparison, part)
            level = view.levels.values[np.ix_(view.lines, part["column"])]
            response = comparisons.responses[comparison.response][np.ix_(view.lines, part["drug"])]
            for axis, values in enumerate((pairs.x, pairs.y)):
                residuals = pairs.projection.residuals(values) @ pairs.member
                points[part.index.to_numpy()[:, None], axis, view.lines] = np.where(
                    np.isnan(level + response).T, np.nan, residuals
                )
    return points[:, :, development]
