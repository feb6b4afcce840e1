"""A drug's short list of markers, and the markers of its subgroups."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pcs_drug.data.labels import feature_label, plain_label
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.short_list import ShortList
from pcs_drug.markers.subgroups import answer
from pcs_drug.plot import style
from pcs_drug.plot.chart import Axis, Chart, Layer, Points, Rule, Segments, forest
from pcs_drug.plot.style import BLUE, GREY, SKY, HasGrid
from pcs_drug.wording import p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROLES = {"marker": (BLUE, "o"), "same gene": (SKY, "s"), "shadow": (GREY, "D")}
_SHADOWS_SHOWN, _SUBGROUPS_SHOWN = 3, 20
#: The two intervals of a row lie this far above and below it.
_APART = 0.15


def markers(study: HasGrid, drug: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot a drug's markers in bold, each above the findings that support it, with their effects and intervals.

    Parameters
    ----------
    study, drug
        The drug may be left out if the study has one.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> ax = pcs.plot.markers(pcs.discover(pcs.datasets.simulate(n_drugs=1), views="protein"))
    >>> len(ax.get_yticklabels())
    2
    """
    grid = style.grid_of(study)
    drug = style.one_drug(grid, drug)
    support = ShortList.of(Discovery.of(grid)).support()
    rows = support[support["drug"] == drug]
    return (markers_chart(rows) if len(rows) else Chart(f"No marker was found for {drug}")).draw(ax)


def markers_chart(rows: pd.DataFrame) -> Chart:
    """Return a forest plot of one drug's rows of `ShortList.support`."""
    is_shadow = rows["role"] == "shadow"
    shown = rows[~is_shadow | (is_shadow.groupby(rows["rank"]).cumsum() <= _SHADOWS_SHOWN)]
    units = shown["units"].iloc[0]
    names, notes = [], []
    for row in shown.itertuples():
        label = feature_label(row.feature)
        name = f"{label} ({row.view})" + (f" in {row.units}" if row.units != units else "")
        is_lead = row.role == "lead"
        names.append(f"{row.marker}: {name}" if is_lead and row.marker not in label + row.feature else name)
        notes.append(f"{row.grade}, q = {p_value(row.q_value)}" if is_lead else "")
    leads = np.flatnonzero(shown["role"] == "lead").tolist()
    layers = forest(shown["effect"], shown["lower"], shown["upper"], shown["role"].replace("lead", "marker"), _ROLES)
    subtitle = f"{len(rows) - len(shown)} weaker shadows are left out" if len(shown) < len(rows) else ""
    effects = Axis(f"Effect on {units}, for one SD or for having an event")
    return Chart(f"Markers of {rows['drug'].iloc[0]}", layers, effects, Axis("", names, leads, notes), subtitle)


def subgroups(study: HasGrid, drug: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot the markers of a drug's subgroups: each one's effect there, beside its effect in the other lines.

    Parameters
    ----------
    study, drug
        The drug may be left out if the study has one.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.plot.subgroups(pcs.discover(pcs.datasets.simulate(n_drugs=1), views="protein")).texts[0].get_text()
    'No marker of MarkerDrug1 is particular to a subgroup'
    """
    grid = style.grid_of(study)
    drug = style.one_drug(grid, drug)
    table = answer.subgroups(Discovery.of(grid))
    rows = table[table["drug"] == drug]
    return (subgroups_chart(rows) if len(rows) else Chart(f"No marker of {drug} is particular to a subgroup")).draw(ax)


def subgroups_chart(rows: pd.DataFrame) -> Chart:
    """Return a pair of intervals for each of one drug's rows of ``subgroups()``.

    An interval from a few carriers elsewhere can be far wider than all else. It is cut at twice the others' reach.
    """
    shown = rows.head(_SUBGROUPS_SHOWN)
    places = np.arange(len(shown))
    reach = 2 * np.nanmax(shown[["lower", "upper", "effect_elsewhere"]].abs().to_numpy())
    layers: list[Layer] = [Rule(x=0)]
    for ending, at, colour, label in (
        ("", -_APART, BLUE, "in the subgroup"),
        ("_elsewhere", _APART, GREY, "elsewhere"),
    ):
        lower, upper = (shown[end + ending].clip(-reach, reach) for end in ("lower", "upper"))
        layers.append(Segments(lower, places + at, upper, places + at, colour))
        layers.append(Points(shown["effect" + ending], places + at, colour, "D" if ending else "o", label))
    names, notes = [], []
    for row in shown.itertuples():
        within = plain_label(row.within) if row.kind == "tissue" else row.within
        names.append(f"{feature_label(row.feature)} in {within}")
        notes.append(f"{row.n_lines} lines, q = {p_value(row.q_value)}")
    subtitle = f"The first {len(shown)} of {len(rows)}" if len(shown) < len(rows) else ""
    effects = Axis(f"Effect on {shown['units'].iloc[0]}, for one SD or for having an event")
    return Chart(
        f"Markers of {rows['drug'].iloc[0]} in subgroups", layers, effects, Axis("", names, (), notes), subtitle
    )
