"""Sample columns that were not held fixed, but go with both a drug's response and its finding."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from pcs_drug.data.design import Design
from pcs_drug.data.regression import Slopes
from pcs_drug.engine.arrays import SAMPLES
from pcs_drug.engine.worker import isolated
from pcs_drug.errors import InputError
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.trials import KEPT
from pcs_drug.markers.view import MarkerView
from pcs_drug.wording import count

#: A column must go with the feature, and with the response, each at this p-value.
_LEVEL = 0.01
#: On fewer of a finding's lines than this share, a column with gaps cannot speak for it.
_FEWEST_LINES = 0.5


def confounders(view: MarkerView, signals: pd.DataFrame) -> pd.DataFrame:
    """Return a row, under a signal's index, for each sample ``column`` that goes with both its feature and its drug.

    ``explains`` marks those that take away over half of its effect, when they too are held fixed.
    """
    found: list[tuple[int, str, bool]] = []
    with isolated():
        for comparison, part in view.by_comparison(signals):
            stated = view.comparisons.designs[comparison.design]
            candidates = _candidates(view.comparisons, comparison.design)
            if not candidates:
                continue
            x = view.levels.values[np.ix_(view.lines, part["column"])]
            y = view.comparisons.responses[comparison.response][np.ix_(view.lines, part["drug"])]
            also = view.held_fixed(comparison, part, view.lines)
            as_stated = stated.slopes(view.lines, x, y, also)
            for column, design in candidates.items():
                known = design.known[view.lines]
                if known.mean() < _FEWEST_LINES:
                    continue
                data = view.lines[known], x[known], y[known], also[known]
                before = as_stated if known.all() else stated.slopes(*data)
                after = design.slopes(*data)
                tangled = _goes_with_both(before, after) & ~np.isin(part["column"], _features_of(column, view.levels))
                explains = ~(after.slope / before.slope >= KEPT)
                found += zip(part.index[tangled], [column] * tangled.sum(), explains[tangled], strict=True)
    table = pd.DataFrame(found, columns=["finding", "column", "explains"]).astype({"finding": int, "explains": bool})
    return table.set_index("finding").rename_axis(None)


def explained_by(confounded: pd.DataFrame, findings: pd.Index) -> pd.Series:
    """Name the columns that explain each finding, given its `confounders`."""
    named = confounded.loc[confounded["explains"], "column"].astype(str).groupby(level=0).agg(", ".join)
    return named.reindex(findings, fill_value="")


def unused_columns(confounded: pd.DataFrame) -> pd.DataFrame:
    """Return each column among the `confounders`, with the findings that it goes with and those that it explains."""
    rows = []
    for column, explains in confounded.groupby("column", sort=False)["explains"]:
        sentence = (
            f"The column {column!r} goes with both the response and the feature of {count(len(explains), 'finding')}, "
            f"and holding it fixed takes away over half the effect of {explains.sum():,}."
        )
        rows.append((column, len(explains), explains.sum(), sentence))
    table = pd.DataFrame(rows, columns=["column", "findings", "halved", "sentence"])
    return table.sort_values(["halved", "findings"], ascending=False, kind="stable", ignore_index=True)


def _candidates(comparisons: Comparisons, position: int) -> dict[str, Design]:
    """Return, for each sample column that a design does not hold fixed, the design that also does."""
    grid = comparisons.grid
    held = list(dict.fromkeys(each.columns for each in grid.adjustments.values()))[position]

    def designs() -> Iterator[tuple[str, Design]]:
        samples = grid.data.samples
        for column in samples.columns.difference([*held, "group", "split"], sort=False):
            values = samples[column][grid.development].dropna()
            is_id = not pd.api.types.is_numeric_dtype(values) and 2 * values.nunique() > len(values)
            if values.nunique() < 2 or is_id:
                continue
            try:
                design = Design.of((*held, column), samples, grid.development)
            except InputError:  # it leaves too few lines to compare
                continue
            yield column, replace(design, units=comparisons.designs[position].units)

    return remembered(grid, ("unused columns", held), lambda: dict(designs()))


def _features_of(column: str, levels: Levels) -> np.ndarray:
    """Return the positions of the features that are this sample column, which does not explain itself."""
    tables = [levels.grid.arrays.tables[name] for name in levels.grid.view(levels.view).tables]
    is_it = [(table.origin, table.column) == (SAMPLES, column) and levels.sets is None for table in tables]
    return np.flatnonzero(np.repeat(is_it, [len(table.features) for table in tables]))


def _goes_with_both(before: Slopes, after: Slopes) -> np.ndarray:
    """F-tests of what a further column takes from the feature's sum of squares, and from the response's."""
    taken = np.maximum(before.freedom - after.freedom, 1)
    left = np.maximum(after.freedom, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = [(was - now) / taken / (now / left) for was, now in ((before.xx, after.xx), (before.yy, after.yy))]
    return np.all([fdtrc(taken, left, ratio) < _LEVEL for ratio in ratios], axis=0)
