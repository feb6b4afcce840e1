"""The evidence on a drug's features, and the survival of findings across the grid."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from pcs_drug.data.labels import feature_label
from pcs_drug.markers.survival import MOST_RESAMPLES
from pcs_drug.plot import style
from pcs_drug.plot.chart import Axis, Boxes, Chart, Layer, Points, Rule, Texts, forest
from pcs_drug.plot.style import BLUE, FAINT, GREY, PALE_BLUE, PALE_RED, RED, SKY
from pcs_drug.wording import p_value, with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The choices of an axis that has more are shown together.
MOST_CHOICES = 4
FINDINGS_SHOWN = 40
KEYS = ["drug", "view", "feature"]
_ROLES = {"finding": (BLUE, "o"), "stand-in": (SKY, "s"), "not a finding": (GREY, "D")}


class Questions(Protocol):
    """A Study, which lies in a layer above the plots."""

    grid: Any

    def findings(self) -> pd.DataFrame: ...
    def evidence(self, drugs: Any, features: Any) -> pd.DataFrame: ...
    def survival(self) -> pd.DataFrame: ...


class Choices(NamedTuple):
    """(choices,) columns of `with_series`, for one finding. ``holds`` is 1, 0, or NaN if it could not be tested."""

    series: np.ndarray
    kind: np.ndarray
    choice: np.ndarray
    effect: np.ndarray
    holds: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame) -> Choices:
        return cls._make(table[name].to_numpy() for name in cls._fields)


def evidence(
    study: Questions,
    drug: str,
    features: str | Sequence[str] | None = None,
    *,
    view: str | None = None,
    top: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Plot the effects of a drug's leading features, with their intervals and q-values.

    Findings come first and are in bold, then their stand-ins and the features that came closest.

    Parameters
    ----------
    study
        Its findings are computed if they are not yet known.
    drug, features, view
        What to show. By default the leading features of every view.
    top
        How many features of each view to show, unless ``features`` names them.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> study = pcs.discover(pcs.datasets.simulate(n_drugs=2), views="protein")
    >>> len(pcs.plot.evidence(study, "MarkerDrug1", top=5).get_yticklabels())
    5
    """
    style.grid_of(study)
    table = style.rows_of(study.evidence(drug, features), KEYS, "evidence()", view=view).dropna(subset="effect")
    if table.empty:
        return Chart(f"No feature could be tested for {drug}").draw(ax)
    by_view = table.sort_values("rank", kind="stable").groupby("view", sort=False)
    table = pd.concat(rows if features else rows.head(top) for _, rows in by_view)
    return evidence_chart(table, study.grid.response().measure.name).draw(ax)


def evidence_chart(table: pd.DataFrame, measure: str) -> Chart:
    """Return a forest plot of one drug's rows of ``evidence()``, whose effects are mostly on ``measure``."""
    leads = (table["rank"] == table["finding"]).to_numpy()
    roles = np.select([leads, table["finding"].notna()], ["finding", "stand-in"], "not a finding")
    names = _feature_names(table) + (" in " + table["units"]).where(table["units"] != measure, "")
    rows = Axis(
        names=list(names), bold=np.flatnonzero(leads).tolist(), notes=[f"q = {p_value(q)}" for q in table["q_value"]]
    )
    layers = forest(table["effect"], table["lower"], table["upper"], roles, _ROLES)
    return Chart(table["drug"].iloc[0], layers, Axis(f"Effect on {measure}, for one SD or for having an event"), rows)


def survival(
    study: Questions,
    drug: str | None = None,
    feature: str | None = None,
    *,
    view: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot under which choices the findings hold.

    Several findings give a grid of the 40 strongest by the choices. An axis with many choices is one column, which
    counts those that hold. A single finding gives its effect under each choice.

    Parameters
    ----------
    study
        Its findings are computed if they are not yet known.
    drug, feature, view
        The findings to show. By default, all.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> study = pcs.discover(pcs.datasets.simulate(n_drugs=2), views="protein")
    >>> pcs.plot.survival(study, "MarkerDrug1").get_legend().get_texts()[0].get_text()
    'holds'
    """
    grid = style.grid_of(study)
    drug = drug and grid.narrowed([drug]).drugs[0]
    findings = strongest_first(study.findings())
    findings = findings if drug is None else findings[findings["drug"] == drug]
    if findings.empty:
        return Chart(f"No finding for {drug}" if drug else "No finding").draw(ax)
    findings = style.rows_of(findings, KEYS, "findings()", view=view, feature=feature)
    choices = with_series(study.survival().merge(findings[KEYS]))
    if len(findings) == 1:
        return choices_chart(findings.iloc[0], Choices.of(choices)).draw(ax)
    return survival_chart(findings, choices).draw(ax)


def strongest_first(findings: pd.DataFrame) -> pd.DataFrame:
    return findings.iloc[np.lexsort((-findings["correlation"].abs(), findings["p_value"], findings["q_value"]))]


def with_series(choices: pd.DataFrame) -> pd.DataFrame:
    """Add each choice's ``series``, which is its axis or its kind of perturbation, and whether its kind ``breaks``."""
    choices = choices.assign(holds=choices["holds"].astype(float))
    share = choices.groupby([*KEYS, "axis", "kind"], sort=False, observed=True)["holds"].transform("mean")
    axis = choices["axis"].astype(str)
    return choices.assign(series=axis.where(axis != "perturbation", choices["kind"]), breaks=share < MOST_RESAMPLES)


def statement(finding: Any) -> str:
    """Return the figures of a row of ``findings()``, for a chart's subtitle."""
    step = "per SD" if np.isnan(finding.carriers) else f"in the {finding.carriers:,.0f} lines that have it"
    effect = with_interval(finding.effect, finding.lower, finding.upper, None)
    return f"Effect on {finding.units}: {effect} {step}; q = {p_value(finding.q_value)}"


def choices_chart(finding: Any, choices: Choices) -> Chart:
    """Return one finding's effect under each of its choices, against its own interval."""
    if not len(choices.choice):
        return Chart("No other choice was tried")
    by_series = defaultdict(list)
    for place, series in enumerate(choices.series):
        by_series[series].append(place)
    names: list[str] = []
    headings = []
    marks = []  # pairs of a row and a choice
    for series, places in by_series.items():
        headings.append(len(names))
        names.append(f"{series}: {_tally(choices.holds[places])}")
        if len(places) > MOST_CHOICES:  # they share one row, and two that break the finding are named below it
            marks += [(len(names) - 1, place) for place in places]
            broken = [n for n in places if choices.holds[n] == 0 and choices.kind[n] == choices.choice[n]]
            places = sorted(broken, key=lambda n: choices.effect[n] * finding.effect)[:2]
        for place in places:
            marks.append((len(names), place))
            names.append(f"{choices.choice[place]}{' (not tested)' if np.isnan(choices.holds[place]) else ''}")
    rows, shown = np.transpose(marks)
    effect, holds = choices.effect[shown], choices.holds[shown]
    layers: list[Layer] = [
        Boxes(finding.lower, -0.5, finding.upper, len(names) - 0.5, PALE_BLUE, "interval of the finding"),
        Rule(x=0),
        Points(effect[holds == 1], rows[holds == 1], BLUE, "o", "holds"),
        Points(effect[holds == 0], rows[holds == 0], RED, "X", "does not hold"),
    ]
    title = f"{feature_label(finding.feature)} and {finding.drug} under other choices"
    return Chart(
        title, layers, Axis(f"Effect on {finding.units}"), Axis(names=names, bold=headings), statement(finding)
    )


def _tally(holds: np.ndarray) -> str:
    untested = np.isnan(holds).sum()
    return f"{(holds == 1).sum()} of {len(holds) - untested} hold" + (f", {untested} not tested" if untested else "")


def survival_chart(findings: pd.DataFrame, choices: pd.DataFrame) -> Chart:
    """Return a grid of the first findings by the choices, which come from `with_series`."""
    shown = findings.head(FINDINGS_SHOWN)
    cells = choices.merge(shown[KEYS].assign(place=range(len(shown))))
    if cells.empty:
        return Chart("No other choice was tried")
    many = cells.groupby("series")["choice"].transform("nunique") > MOST_CHOICES
    order, columns = pd.factorize(cells["series"].where(many, cells["series"] + ": " + cells["choice"].astype(str)))
    counts = cells.groupby([cells["place"], order]).agg({"holds": ["sum", "count"], "breaks": "any"})
    row, column = (counts.index.get_level_values(level).to_numpy() for level in (0, 1))
    held, tried, breaks = counts.to_numpy(int).T
    verdicts = np.select([tried == 0, breaks > 0], ["not tested", "breaks"], "holds")
    layers: list[Layer] = []
    for verdict, colour in {"holds": PALE_BLUE, "breaks": PALE_RED, "not tested": FAINT}.items():
        x, y = column[verdicts == verdict], row[verdicts == verdict]
        layers.append(Boxes(x - 0.48, y - 0.46, x + 0.48, y + 0.46, colour, verdict))
    texts = [f"{k}/{n}" if n > 1 else "?" if n == 0 else "●" if k else "×" for k, n in zip(held, tried, strict=True)]
    layers.append(Texts(column, row, texts))
    names = shown["drug"].map(style.short) + ": " + _feature_names(shown)
    part = f"The {len(shown)} strongest of {len(findings):,} findings" if len(shown) < len(findings) else ""
    return Chart("Survival across the grid", layers, Axis(names=list(columns)), Axis(names=list(names)), part)


def _feature_names(table: pd.DataFrame) -> pd.Series:
    names = table["feature"].map(feature_label).map(style.short)
    return names + " (" + table["view"] + ")" if table["view"].nunique() > 1 else names
