"""The cell lines behind one drug and feature."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pcs_drug.data.labels import feature_label
from pcs_drug.errors import InputError
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.levels import Levels, levels_of
from pcs_drug.plot import style
from pcs_drug.plot.chart import Axis, Boxes, CellLines, Chart, Layer, Segments, Texts
from pcs_drug.plot.events import event_words
from pcs_drug.plot.style import BLACK, HasGrid, Tissues
from pcs_drug.wording import count, some

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINES_FOR_A_SLOPE = 8
_LINES_FOR_A_BOX = 5
_HALF_BOX = 0.28


class Variable(NamedTuple):
    """What an axis shows: (lines,) values. One of two groups holds 0 and 1, whose names are ``groups``."""

    name: str
    values: np.ndarray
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
    >>> pcs.plot.marker(pcs.Study(pcs.datasets.simulate()), "MarkerDrug1", "GENE134").get_xlabel()
    'GENE134, log(x + 1)'
    """
    grid = style.grid_of(study).narrowed([drug])
    levels = levels_of(grid)
    having = [name for name, each in levels.items() if feature in each.features]
    view = style.one_view(having or list(levels)[:1], view)
    if view not in levels:
        raise InputError(f"view must be one of {list(levels)}, not {view!r}.")
    columns = np.flatnonzero(levels[view].features == feature)
    if not len(columns):
        raise InputError(f"View {view!r} has no feature {feature!r}. It has {some(levels[view].features)}.")
    drug = grid.drugs[0]
    measure = grid.data.measure
    measured = grid.arrays.response[grid.development, grid.arrays.drugs.index(drug)]
    response = Variable(measure.name, measured, measure.classes)
    title = f"{feature_label(feature)} and {drug}"
    return marker_chart(title, level_of(levels[view], columns[0]), response, Tissues(grid)).draw(ax)


def level_of(levels: Levels, column: int) -> Variable:
    """Return one feature, for the lines outside the test set."""
    feature = str(levels.features[column])
    name = feature_label(feature) + (", log(x + 1)" if levels.is_logged[column] else "")
    groups = event_words(levels.name, feature) if levels.is_event[column] else None
    return Variable(name, levels.values[levels.grid.development, column], groups)


def response_of(comparisons: Comparisons, drug: str, position: int = 0) -> Variable:
    """Return a drug's response under one of the study's choices, for the lines outside the test set."""
    grid = comparisons.grid
    measure = comparisons.measures[position]
    values = comparisons.responses[position][grid.development, grid.arrays.drugs.index(drug)]
    return Variable(measure.name, values, measure.classes)


def marker_chart(
    title: str, level: Variable, response: Variable, tissues: Tissues, subtitle: str = "", one_slope: bool = False
) -> Chart:
    """Return a scatter, boxes for two groups, or the shares of responders in two groups.

    A scatter has a slope for each of the largest tissues, or ``one_slope`` for all lines.
    """
    across, up = (response, level) if response.groups and not level.groups else (level, response)
    x, y = across.values, up.values
    known = np.isfinite(x + y)
    if not across.groups:
        if one_slope:
            slopes = _slope(x[known], y[known], BLACK)
        else:
            slopes = [
                line for lines, colour in _by_tissue(tissues, known) for line in _slope(x[lines], y[lines], colour)
            ]
        return Chart(title, [CellLines(x, y, tissues), *slopes], Axis(across.name), Axis(up.name), subtitle)
    groups = [y[known & (x == group)] for group in (0, 1)]
    names = [f"{name}\n{count(len(values), 'line')}" for name, values in zip(across.groups, groups, strict=True)]
    if up.groups:
        shares = Axis(f"Share {up.groups[1]}", covers=[0, 1.05])
        return Chart(title, _shares(groups), Axis(across.name, names), shares, subtitle)
    lines = CellLines(x + 0.9 * _HALF_BOX * style.jitter(len(x)), y, tissues)
    return Chart(title, [lines, *_boxes(groups)], Axis(across.name, names), Axis(up.name), subtitle)


def _by_tissue(tissues: Tissues, known: np.ndarray) -> list[tuple[np.ndarray, str]]:
    """Return the lines and the colour of each look, but for one that mixes several tissues."""
    looks = [look for look in tissues.looks if look[0] != style.OTHER_TISSUES]
    return [(known & (tissues.places == place), colour) for place, (_, colour, _) in enumerate(looks)]


def _slope(x: np.ndarray, y: np.ndarray, colour: str) -> list[Layer]:
    if len(x) < _LINES_FOR_A_SLOPE or np.ptp(x) == 0:
        return []
    centred = x - x.mean()
    start, end = y.mean() + centred @ y / (centred @ centred) * np.array([centred.min(), centred.max()])
    return [Segments(x.min(), start, x.max(), end, colour)]


def _boxes(groups: list[np.ndarray]) -> list[Layer]:
    """The lines themselves are drawn, so a box needs no whiskers. Quartiles of a few lines would be noise."""
    layers: list[Layer] = []
    for place, values in enumerate(groups):
        if len(values):
            low, middle, high = np.interp([0.25, 0.5, 0.75], np.linspace(0, 1, len(values)), np.sort(values))
            layers.append(Segments(place - _HALF_BOX, middle, place + _HALF_BOX, middle, width=2))
        if len(values) >= _LINES_FOR_A_BOX:
            layers.append(Boxes(place - _HALF_BOX, low, place + _HALF_BOX, high, BLACK, hollow=True))
    return layers


def _shares(groups: list[np.ndarray]) -> list[Layer]:
    shares = np.array([values.mean() if len(values) else np.nan for values in groups])
    counts = [f"{values.sum():.0f} of {len(values)}" for values in groups]
    places = np.arange(2)
    return [Boxes(places - _HALF_BOX, 0, places + _HALF_BOX, shares), Texts(places, shares + 0.05, counts)]
