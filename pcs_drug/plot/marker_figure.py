"""The cell lines behind one drug and feature."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from pcs_drug.data.provenance import count
from pcs_drug.errors import InputError
from pcs_drug.markers.levels import levels_of
from pcs_drug.markers.points import marker_table
from pcs_drug.plot import style
from pcs_drug.plot.events import event_words
from pcs_drug.plot.style import BLACK, BLUE, FONT, HasGrid

_LINES_FOR_A_SLOPE, _LINES_FOR_A_BOX = 8, 5
_HALF_BOX = 0.28


class Variable(NamedTuple):
    """What an axis shows. One of two groups holds 0 and 1, whose names are ``groups``."""

    name: str
    values: pd.Series
    groups: tuple[str, str] | None = None


def marker(study: HasGrid, drug: str, feature: str, *, view: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot a drug's response against one feature, with a slope for each of the largest tissues.

    A marker of the response slopes within tissues; a marker of the tissue only sets them apart. A mutation or a
    response of two classes gets boxes, with the number of lines in each. Test lines are not shown, and raw counts are
    logged.

    Parameters
    ----------
    study
        Nothing is run.
    drug, feature, view
        What to show. The view may be left out if only one has the feature.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> marker(pcs.Study(pcs.datasets.simulate()), "MarkerDrug1", "GENE134").get_xlabel()
    'GENE134, log(x + 1)'
    """
    grid = style.grid_of(study).narrowed([drug])
    levels = levels_of(grid)
    having = [name for name, each in levels.items() if feature in each.features]
    view = style.one_view(having or list(levels)[:1], view)
    if view not in levels:
        raise InputError(f"view must be one of {list(levels)}, not {view!r}.")
    points = marker_table(levels[view], grid.drugs[0], feature)
    level, response = variables(points, view, feature)
    tissues = style.Tissues(grid.data.samples)
    return draw_marker(level, response, points["tissue"], tissues, style.axes(ax, (6.5, 4.2)), grid.drugs[0])


def variables(points: pd.DataFrame, view: str, feature: str) -> tuple[Variable, Variable]:
    """Return the level and the response of a table of points."""
    measure = points.attrs["measure"]
    is_event = points["level"].dropna().isin([0, 1]).all()
    name = feature + ", log(x + 1)" * points.attrs["logged"]
    level = Variable(name, points["level"], event_words(view, feature) if is_event else None)
    return level, Variable(measure.name, points["response"], measure.classes)


def draw_marker(
    level: Variable,
    response: Variable,
    tissue: pd.Series,
    tissues: style.Tissues,
    ax: Axes,
    title: str,
    key: bool = True,
) -> Axes:
    """Draw a scatter, boxes for two groups, or the shares of responders in two groups."""
    both = level.values.notna() & response.values.notna()
    across, up = (response, level) if response.groups and not level.groups else (level, response)
    x, y, ylabel = across.values[both].to_numpy(), up.values[both].to_numpy(), style.short(up.name, 44)
    if up.groups:
        _shares(x, y, ax)
        ylabel = f"Share {style.short(up.groups[1])}"
    else:
        spread = 0.9 * _HALF_BOX * style.jitter(len(x)) * bool(across.groups)
        for mask, look in tissues.of(tissue[both]):
            ax.plot((x + spread)[mask], y[mask], **look)
            if not across.groups and tissue[both][mask].nunique(dropna=False) == 1:
                _slope(x[mask], y[mask], look["color"], ax)
        ax.locator_params(nbins=5)
        if across.groups:
            _boxes(x, y, ax)
    if across.groups:
        names = [f"{style.short(name)}\n{count((x == n).sum(), 'line')}" for n, name in enumerate(across.groups)]
        ax.set_xticks([0, 1], names)
        ax.set_xlim(-0.5, 1.5)
    if key:
        style.legend(ax)
    return style.finish(ax, style.short(title, 50), xlabel=style.short(across.name, 44), ylabel=ylabel)


def _slope(x: np.ndarray, y: np.ndarray, colour: str, ax: Axes) -> None:
    if len(x) >= _LINES_FOR_A_SLOPE and np.ptp(x) > 0:
        ends, centred = np.array([x.min(), x.max()]), x - x.mean()
        ax.plot(ends, y.mean() + centred @ y / (centred @ centred) * (ends - x.mean()), color=colour, linewidth=1)


def _boxes(x: np.ndarray, y: np.ndarray, ax: Axes) -> None:
    """The lines themselves are drawn, so a box needs no whiskers. Quartiles of a few lines would be noise."""
    for group in np.unique(x):
        low, middle, high = np.quantile(y[x == group], [0.25, 0.5, 0.75])
        ax.hlines(middle, group - _HALF_BOX, group + _HALF_BOX, BLACK, linewidth=2, zorder=3)
        if (x == group).sum() >= _LINES_FOR_A_BOX:
            ax.add_patch(Rectangle((group - _HALF_BOX, low), 2 * _HALF_BOX, high - low, fill=False, zorder=3))


def _shares(x: np.ndarray, y: np.ndarray, ax: Axes) -> None:
    for group in np.unique(x):
        own = y[x == group]
        ax.bar(group, own.mean(), 2 * _HALF_BOX, color=BLUE)
        ax.text(group, own.mean() + 0.02, f"{own.sum():.0f} of {len(own)}", ha="center", fontsize=FONT)
    ax.set_ylim(0, 1.1)
