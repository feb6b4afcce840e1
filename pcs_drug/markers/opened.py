"""The findings on a test set that has been opened."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pcs_drug.engine.seal import LineRecord
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.view import MarkerView

HOLDS_BELOW = 0.05


def opened_lines(grid: Grid) -> dict[str, np.ndarray]:
    """Return, for each drug that was opened with these inputs, the test lines that were read and are untouched."""
    openings = grid.openings()
    if openings.empty:
        return {}
    clean = grid.test & LineRecord(grid.store, grid.data).untouched
    found = [(each.drugs, clean & grid.data.lines.isin(each.lines)) for each in openings.itertuples()]
    return {drug: lines for drugs, lines in found if lines.any() for drug in drugs}


def on_test_lines(view: MarkerView, findings: pd.DataFrame, opened: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Measure each finding on the opened test lines as it is stated, with a one-sided p-value for its direction."""
    comparisons = view.comparisons
    grid = view.comparisons.grid
    table = pd.DataFrame(np.nan, findings.index, ["test_effect", "test_p_value"])
    lines = np.flatnonzero(grid.test & grid.measured(view.levels.view) & comparisons.known)
    allowed = np.column_stack([opened.get(drug, ~grid.test)[lines] for drug in grid.arrays.drugs])
    measured = np.where(allowed, grid.data.response.to_numpy()[lines], np.nan)
    for comparison, part in view.by_comparison(findings) if len(lines) else ():
        response = grid.response(comparisons.labels[comparison][1])
        y = np.where(allowed, response.values(np.flatnonzero(grid.development), open_test=True)[lines], np.nan)
        x = view.levels.values[np.ix_(lines, part["column"])]
        also = view.held_fixed(comparison, part, lines, measured)
        slopes = comparisons.designs[comparison.design].slopes(lines, x, y[:, part["drug"]], also)
        table.loc[part.index, "test_effect"] = slopes.slope * part["unit"]
        table.loc[part.index, "test_p_value"] = slopes.p_value(np.sign(part["effect"].to_numpy()))
    holds = (table["test_p_value"] < HOLDS_BELOW).astype("boolean")
    return table.assign(test_holds=holds.mask(table["test_p_value"].isna()))
