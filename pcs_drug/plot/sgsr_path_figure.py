"""SGSR's path: the error as each gene set is taken in."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pcs_drug.plot import style
from pcs_drug.plot.chart import Axis, Chart, Layer, Points, Rule, Segments
from pcs_drug.plot.style import BLUE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 44


def sgsr_path(table: pd.DataFrame, drug: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot each SGSR fit's cross-validated error after each set that it accepted, as a share of its starting model's.

    The sets were chosen by these errors, so the fall is optimistic. Of many fits, those that fall most are shown.

    Parameters
    ----------
    table
        From ``study.summaries()``.
    drug
        The drug to show. By default, all.

    Examples
    --------
    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> table = pd.DataFrame({"drug": ["A"], "summary": [{"sets": ["MAPK", "ERBB"], "errors": [2.0, 1.5, 1.4]}]})
    >>> [label.get_text() for label in pcs.plot.sgsr_path(table).get_yticklabels()]
    ['A', '+ MAPK', '+ ERBB']
    """
    return path_chart(style.rows_of(table, ["drug", "summary"], "summaries()", drug=drug)).draw(ax)


def path_chart(summaries: pd.DataFrame) -> Chart:
    """Return the chart of `sgsr_path`."""
    paths = _paths(summaries)
    if not paths:
        return Chart("No SGSR fit accepted a gene set")
    layers: list[Layer] = [Rule(x=1)]
    names: list[str] = []
    starts = []
    for steps, errors in paths:
        if names and len(names) + len(steps) > _MOST_ROWS:
            break
        starts.append(len(names))
        rows = len(names) + np.arange(len(steps))
        layers += [Segments(errors[:-1], rows[:-1], errors[1:], rows[1:], BLUE), Points(errors, rows, size=4)]
        names += steps
    part = f"The {len(starts)} of {len(paths):,} fits whose error fell most" if len(starts) < len(paths) else ""
    across = Axis("Cross-validated error, relative to the start")
    return Chart("SGSR's path", layers, across, Axis(names=names, bold=starts), part)


def _paths(table: pd.DataFrame) -> list[tuple[list[str], np.ndarray]]:
    """Return the row labels and relative errors of each fit that accepted a set, the greatest fall first."""
    fits = table.loc[[bool(summary.get("sets")) and "errors" in summary for summary in table["summary"]]]
    labels = ["drug", *(c for c in ("view", "split", "preprocessing", "model") if c in fits and fits[c].nunique() > 1)]
    paths = [
        (
            [", ".join(fit[label] for label in labels), *(f"+ {name}" for name in fit["summary"]["sets"])],
            np.divide(fit["summary"]["errors"], fit["summary"]["errors"][0]),
        )
        for fit in fits.to_dict("records")
    ]
    return sorted(paths, key=lambda path: path[1][-1])
