"""Each drug's best markers, with what it takes to say how they will do on new lines."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pcs_drug.engine.worker import isolated
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.questions import remembered
from pcs_drug.markers.short_list import ShortList

#: So many of a drug's markers get a cut-off, or may account for a tissue.
MOST_MARKERS = 3
_MOST_RIVALS = 5
NO_MARKER = "No marker was found."


@dataclass(frozen=True, eq=False)
class Marker:
    """One feature of one drug. Its arrays have an entry for each of ``lines``."""

    drug: int
    levels: Levels
    column: int
    sign: int  #: of its effect on the study's first response
    rivals: list[tuple[Levels, int]]  #: the views and columns of its first stand-ins and shadows
    lines: np.ndarray  #: the positions of those that have both a level and a response
    residuals: np.ndarray  #: the response, with all held fixed that the finding holds
    luck: np.ndarray  #: the part of ``residuals`` that follows the marker here, but is not expected to on new lines

    @property
    def feature(self) -> str:
        return str(self.levels.features[self.column])

    @cached_property
    def values(self) -> np.ndarray:
        return self.levels.values[self.lines, self.column]

    def without_luck(self, outcome: np.ndarray) -> np.ndarray:
        """Take out of an outcome, such as who responds, the share of its link with the marker that the search made.

        A marker was chosen because it did well on these very lines. Any outcome that goes with the response has that
        luck too, in proportion to its slope on the response.
        """
        slope = outcome @ self.residuals / max(self.residuals @ self.residuals, 1e-300)
        return outcome - slope * self.luck


def best_markers(grid: Grid) -> dict[int, list[Marker]]:
    """Return the first of each drug's `Study.markers`, by the drug's position. No model is fitted for it."""
    return remembered(grid, "best markers", lambda: _best_markers(Discovery.of(grid)))


def _best_markers(discovery: Discovery) -> dict[int, list[Marker]]:
    if discovery.signals.empty:
        return {}
    short_list = ShortList.of(discovery)
    leads = short_list.leads[short_list.leads["rank"] <= MOST_MARKERS]
    shadows = defaultdict(list)
    for member in short_list.members[short_list.members["role"] == "shadow"].itertuples():
        shadows[member.lead].append((discovery.views[member.view].levels, member.column))
    named = leads.assign(column=leads["named_column"], sign=leads["named_sign"], lead_column=leads["column"])
    found = {}
    for name, of_view in named.groupby("view"):
        view = discovery.views[name]
        for comparison, part in view.by_comparison(of_view):
            with isolated():  # not a digit may depend on the number of threads
                pairs = view.pairs(comparison, part)
                x, y = (pairs.projection.residuals(values) for values in (pairs.x, pairs.y))
                slopes = np.nan_to_num(pairs.slopes().slope)
            luck = x * (slopes * _overstated(discovery, part))[:, None]
            for lead, residuals, line_luck in zip(
                part.itertuples(), y @ pairs.member, luck @ pairs.member, strict=True
            ):
                alike = [column for column in [lead.lead_column, *lead.stand_in_columns] if column != lead.column]
                rivals = [(view.levels, column) for column in alike[:_MOST_RIVALS]] + shadows[lead.Index][:_MOST_RIVALS]
                response = discovery.comparisons.responses[0][view.lines, lead.drug]
                kept = np.isfinite(response + view.levels.values[view.lines, lead.column])
                statement = lead.drug, view.levels, lead.column, lead.sign
                found[lead.Index] = Marker(*statement, rivals, view.lines[kept], residuals[kept], line_luck[kept])
    return {drug: [found[label] for label in part.index] for drug, part in leads.groupby("drug")}


def _overstated(discovery: Discovery, leads: pd.DataFrame) -> np.ndarray:
    """Return the share of each lead's effect that new lines are not expected to show."""
    shown = discovery.expected_effects / discovery.signals["effect"]
    return 1 - shown[leads["signal"]].fillna(0).to_numpy(float)


def as_given(levels: Levels, column: int) -> np.ndarray | None:
    """Return a feature's values for all lines as the dataset holds them, if the preprocessing kept their order."""
    place = source_of(levels, column)
    if place is None:
        return None
    table = levels.grid.arrays.tables[place[0]]
    given = np.where(table.row_of_line >= 0, table.values[table.row_of_line, place[1]], np.nan)
    lines = levels.lines[np.isfinite(given[levels.lines])]
    steps = np.diff(levels.values[lines[np.argsort(given[lines], kind="stable")], column])
    is_tied = np.diff(np.sort(given[lines])) == 0
    return given if (steps >= 0).all() and not steps[is_tied].any() else None


def source_of(levels: Levels, column: int) -> tuple[str, int] | None:
    """Return the part of the view that holds a feature, and its column there. A gene set or a step's own has none."""
    grid = levels.grid
    for name in grid.view(levels.view).tables if levels.sets is None else ():
        width = len(grid.arrays.tables[name].features)
        if column < width:
            return name, column
        column -= width
    return None
