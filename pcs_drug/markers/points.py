"""The cell lines behind a feature and a drug, as the pictures show them."""

import numpy as np
import pandas as pd

from pcs_drug.analysis.exploration import tissue_names
from pcs_drug.data.provenance import some
from pcs_drug.errors import InputError
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.view import MarkerView


def points(view: MarkerView, drug: int, column: int, comparison: int = 0, given: tuple[int, ...] = ()) -> pd.DataFrame:
    """Return the lines outside the test set, by id, as one comparison sees them.

    The columns are ``level``, ``response`` and ``tissue``, and the ``adjusted`` response and ``adjusted_level``: what
    is left once the comparison's design and patterns, and the ``given`` leads, are held fixed.
    """
    comparisons, levels = view.comparisons, view.levels
    stated = comparisons[comparison]
    level, response = levels.values[:, column], comparisons.responses[stated.response][:, drug]
    statement = pd.DataFrame({"drug": [drug], "column": [column], "given": [given]})
    pairs = view.pairs(stated, statement)
    grid = comparisons.grid
    table = pd.DataFrame({"level": level, "response": response}, grid.data.lines)
    for name, values in {"adjusted": pairs.y, "adjusted_level": pairs.x}.items():
        adjusted = np.full(len(table), np.nan)
        adjusted[view.lines] = pairs.member.T @ pairs.projection.residuals(values)[0]
        table[name] = np.where(np.isnan(level + response), np.nan, adjusted)
    table["tissue"] = grid.data.samples.get("tissue", "")
    table = table[grid.development]
    table.attrs |= {"logged": bool(levels.is_logged[column]), "measure": comparisons.measure(comparison)}
    return table


def marker_table(levels: Levels, drug: str, feature: str) -> pd.DataFrame:
    """Return each development line's ``level``, ``response`` and ``tissue``. Nothing is searched."""
    grid = levels.grid
    if not len(columns := np.flatnonzero(levels.features == feature)):
        raise InputError(f"View {levels.name!r} has no feature {feature!r}. It has {some(levels.features)}.")
    response = grid.arrays.response[:, grid.arrays.drugs.index(drug)]
    points = {"level": levels.values[:, columns[0]], "response": response, "tissue": tissue_names(grid)}
    table = pd.DataFrame(points)[grid.development]
    table.attrs |= {"logged": bool(levels.is_logged[columns[0]]), "measure": grid.data.measure}
    return table
