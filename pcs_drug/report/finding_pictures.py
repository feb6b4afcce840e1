"""The cell lines behind a finding or a marker, as figures and as a table."""

from typing import Any, NamedTuple

import numpy as np

from pcs_drug.markers.points import points
from pcs_drug.plot.finding_figures import statement
from pcs_drug.plot.marker_figure import Variable, marker_chart, variables
from pcs_drug.plot.style import Tissues
from pcs_drug.report.document import Figure
from pcs_drug.report.found import Found
from pcs_drug.report.tables import CellLineTable
from pcs_drug.wording import p_value


class Picture(NamedTuple):
    """The first of the ``figures`` has the lines as measured. The last shows them as the effect is stated."""

    figures: list[Figure]
    lines: CellLineTable


class Pictures:
    """Makes each `Picture` once, for a finding's section and for a brief."""

    def __init__(self, found: Found, tissues: Tissues) -> None:
        self._found = found
        self._tissues = tissues
        self._made: dict[tuple[object, ...], Picture] = {}

    def of(self, row: Any, remark: str = "") -> Picture:
        """Return the picture of a row of `Found`, or of a marker. The ``remark`` follows its q-value."""
        key = row.drug, row.view, row.feature, p_value(row.q_value), row.grade, remark
        if key not in self._made:
            self._made[key] = self._picture(row, remark)
        return self._made[key]

    def _picture(self, row: Any, remark: str) -> Picture:
        found, tissues, grid = self._found, self._tissues, self._found.discovery.grid
        drug = grid.arrays.drugs.index(row.drug)
        table = points(found.discovery.views[row.view], drug, row.column, row.comparison, row.given)
        level, stated = variables(table, row.view, row.feature)
        response = stated
        if isinstance(grid.axes.response.choices[row.response], str):  # ranks, say, of the response as measured
            measured: np.ndarray = grid.arrays.response[grid.development, drug]
            response = Variable(grid.data.measure.name, measured, grid.data.measure.classes)
        view = f" ({row.view})" if len(found.levels) > 1 else ""
        title = f"{found.label(row)}{view} and {row.drug}"
        held = found.held_fixed(row)
        subtitle = f"{statement(row)}{remark}; {row.grade}." + (f" Held fixed: {held}." if held else "")
        charts = [marker_chart(title, level, response, tissues, subtitle, one_slope=not held)]
        if held and not stated.groups:
            across = level if level.groups else Variable(f"{level.name}, adjusted", table["adjusted_level"].to_numpy())
            up = Variable(f"{stated.name}, adjusted", table["adjusted"].to_numpy())
            charts.append(marker_chart(f"{title}, adjusted", across, up, tissues, subtitle, one_slope=True))
        lines = CellLineTable(
            f"cell lines of {row.feature} and {row.drug}",
            "The lines outside the test set, from the highest level.",
            {"drug": row.drug, "view": row.view, "feature": row.feature},
            {"level": (level.name, level.values), "response": (response.name, response.values)},
            descending=True,
        )
        return Picture([Figure(chart) for chart in charts], lines)
