"""The cell lines behind findings or markers, as figures and as a table."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.markers.points import adjusted_points
from pcs_drug.plot.finding_figures import statement
from pcs_drug.plot.marker_figure import Variable, level_of, marker_chart, response_of
from pcs_drug.plot.style import Tissues
from pcs_drug.report.document import Figure
from pcs_drug.report.found import STATEMENT, Found
from pcs_drug.report.tables import CellLineTable


class Pictures:
    """Pictures of some ``rows`` of `Found`, or of markers, which are all adjusted at once."""

    def __init__(self, found: Found, tissues: Tissues, rows: Sequence[Any]) -> None:
        self._found = found
        self._tissues = tissues
        self._grid = found.discovery.grid
        self._positions = {drug: position for position, drug in enumerate(self._grid.arrays.drugs)}
        by_view = defaultdict(set)
        for row in rows:
            by_view[row.view].add(self._statement(row))
        self._adjusted: dict[tuple[str, Any], np.ndarray] = {}
        for view, distinct in by_view.items():
            statements = sorted(distinct)
            points = adjusted_points(
                found.discovery.views[view], pd.DataFrame(statements, columns=["drug", *STATEMENT])
            )
            self._adjusted |= {(view, each): pair for each, pair in zip(statements, points, strict=True)}

    def as_measured(self, row: Any, remark: str = "") -> Figure:
        """Return the lines with nothing held fixed. The ``remark`` follows the q-value."""
        title, subtitle = self._titles(row, remark)
        one_slope = not self._found.held_fixed(row)
        return Figure(marker_chart(title, self._level(row), self._response(row), self._tissues, subtitle, one_slope))

    def as_stated(self, row: Any, remark: str = "") -> Figure | None:
        """Return the lines with all held fixed that the effect does, unless that is nothing, or with two classes."""
        measure = self._found.discovery.comparisons.measure(row.comparison)
        if measure.classes or not self._found.held_fixed(row):
            return None
        title, subtitle = self._titles(row, remark)
        x, y = self._adjusted[row.view, self._statement(row)]
        level = self._level(row)
        across = level if level.groups else Variable(f"{level.name}, adjusted", x)
        up = Variable(f"{measure.name}, adjusted", y)
        return Figure(marker_chart(f"{title}, adjusted", across, up, self._tissues, subtitle, one_slope=True))

    def cell_lines(self, row: Any) -> CellLineTable:
        level, response = self._level(row), self._response(row)
        return CellLineTable(
            f"cell lines of {row.feature} and {row.drug}",
            "The lines outside the test set, from the highest level.",
            {"drug": row.drug, "view": row.view, "feature": row.feature, "measure": response.name},
            {"level": (level.name, level.values), "response": (response.name, response.values)},
            descending=True,
        )

    def _statement(self, row: Any) -> tuple[Any, ...]:
        return self._positions[row.drug], row.column, row.comparison, tuple(row.given)

    def _titles(self, row: Any, remark: str) -> tuple[str, str]:
        found = self._found
        view = f" ({row.view})" if len(found.levels) > 1 else ""
        held = found.held_fixed(row)
        subtitle = f"{statement(row)}{remark}; {row.grade}." + (f" Held fixed: {held}." if held else "")
        return f"{found.label(row)}{view} and {row.drug}", subtitle

    def _level(self, row: Any) -> Variable:
        return level_of(self._found.levels[row.view], row.column)

    def _response(self, row: Any) -> Variable:
        """Ranks and the like are shown as the study's first response, which is usually that as measured."""
        comparisons = self._found.discovery.comparisons
        is_rescaled = isinstance(self._grid.axes.response.choices[row.response], str)
        return response_of(comparisons, row.drug, 0 if is_rescaled else comparisons[row.comparison].response)
