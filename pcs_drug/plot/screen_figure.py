"""A pool's findings, screen by screen."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcs_drug.data.labels import feature_label
from pcs_drug.plot import style
from pcs_drug.plot.chart import Axis, Chart, forest
from pcs_drug.plot.style import BLACK, BLUE
from pcs_drug.wording import p_value, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FINDINGS_SHOWN = 5
_LOOKS = {"consensus": (BLACK, "D"), "one screen": (BLUE, "o")}


def by_screen(
    study: Any, drug: str, feature: str | None = None, *, view: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot a drug's findings as a forest: the consensus of a `pool`, and under it each screen's effect and interval.

    Parameters
    ----------
    study
        A study of a pool. Its findings are computed if they are not yet known.
    drug, feature, view
        The findings to show. By default, the drug's first five.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> first = pcs.datasets.simulate(n_drugs=1)
    >>> second = pcs.Dataset(dict(first.omics), -first.response[:100], first.samples, measure="ln IC50")
    >>> study = pcs.discover(pcs.pool({"ours": first, "theirs": second}), views="protein")
    >>> [label.get_text() for label in pcs.plot.by_screen(study, "MarkerDrug1").get_yticklabels()][1:3]
    ['ours', 'theirs']
    """
    grid = style.grid_of(study)
    drug = grid.narrowed([drug]).drugs[0]
    table = study.by_screen()
    table = table[table["drug"] == drug]
    if table.empty:
        return Chart(f"No finding for {drug}").draw(ax)
    table = style.rows_of(table, ["drug", "view", "feature"], "by_screen()", view=view, feature=feature)
    return by_screen_chart(table, grid.data.measure.higher_is_sensitive).draw(ax)


def by_screen_chart(table: pd.DataFrame, higher_is_sensitive: bool | None) -> Chart:
    """Return the forest plot of one drug's rows of ``by_screen()``."""
    findings = list(table.groupby(["view", "feature"], sort=False))
    rows = []
    for (view, feature), screens in findings[:FINDINGS_SHOWN]:
        first = screens.iloc[0]
        name = feature_label(feature) + f" ({view})" * (table["view"].nunique() > 1)
        note = f"I² = {percent(first.disagreement)}, p = {p_value(first.disagreement_p_value)}"
        interval = first.consensus, first.consensus_lower, first.consensus_upper
        rows.append((name, "" if np.isnan(first.disagreement) else note, "consensus", *interval))
        for each in screens.itertuples():
            rows.append((each.screen, f"{each.n_lines:,} lines", "one screen", each.effect, each.lower, each.upper))
    names, notes, kinds, effect, lower, upper = zip(*rows, strict=True)
    bold = [place for place, kind in enumerate(kinds) if kind == "consensus"]
    direction = {True: " (high is sensitive)", False: " (low is sensitive)", None: ""}[higher_is_sensitive]
    shown = f"The first {FINDINGS_SHOWN} of {len(findings)} findings. " * (len(findings) > FINDINGS_SHOWN)
    return Chart(
        f"{table['drug'].iloc[0]}, screen by screen",
        forest(effect, lower, upper, kinds, _LOOKS),
        Axis(f"Effect in SDs of the response{direction}"),
        Axis(names=names, bold=bold, notes=notes),
        f"{shown}I² says how far the screens disagree.",
    )
