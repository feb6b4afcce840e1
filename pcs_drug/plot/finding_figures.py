"""The evidence on a drug's features, and the survival of findings across the grid."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from pcs_drug.markers.survival import MOST_RESAMPLES
from pcs_drug.plot import style
from pcs_drug.plot.style import BLACK, BLUE, FAINT, FONT, GREY, RED, SKY, WIDTH

#: The choices of an axis that has more are shown together.
MOST_CHOICES = 4
FINDINGS_SHOWN = 40
KEYS = ["drug", "view", "feature"]
_PALE_BLUE, _PALE_RED = "#CFE5F2", "#F6D3B8"


class Questions(Protocol):
    """A Study, which lies in a layer above the plots."""

    grid: Any

    def findings(self) -> pd.DataFrame: ...
    def evidence(self, drugs: Any, features: Any) -> pd.DataFrame: ...
    def survival(self) -> pd.DataFrame: ...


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
    >>> len(evidence(study, "MarkerDrug1", top=5).get_yticklabels())
    5
    """
    style.grid_of(study)
    table = style.rows_of(study.evidence(drug, features), KEYS, "evidence()", view=view).dropna(subset="effect")
    table = table.sort_values("rank", kind="stable")
    table = pd.concat(
        [table[:0], *(own if features else own.head(top) for _, own in table.groupby("view", sort=False))]
    )
    if table.empty:
        return style.nothing(ax, f"No feature could be tested for {drug}")
    signal = table["finding"].notna().to_numpy()
    leads = signal & (table["rank"] == table["finding"]).fillna(False).to_numpy(bool)
    ax, rows = style.axes(ax, (WIDTH, style.height_for(len(table)))), np.arange(len(table))
    kinds = {
        "finding": (leads, BLUE, "o"),
        "stand-in": (signal & ~leads, SKY, "s"),
        "not a finding": (~signal, GREY, "D"),
    }
    for label, (mask, colour, shape) in kinds.items():
        if mask.any():
            ax.plot(table["effect"][mask], rows[mask], shape, color=colour, markersize=5, label=label)
            ax.hlines(rows[mask], table["lower"][mask], table["upper"][mask], colour, linewidth=1.2)
    ax.axvline(0, color=GREY, linewidth=0.8, linestyle="--")
    names = _feature_names(table)
    measure = study.grid.response().measure.name
    names += (" in " + table["units"]).where(table["units"] != measure, "")
    labels = [f"{name}, q = {q:.2g}" for name, q in zip(names, table["q_value"], strict=True)]
    style.name_rows(ax, labels, 64, bold=set(rows[leads]))
    xlabel = f"Effect on {style.short(measure)}, for one SD or for having an event"
    return style.finish(style.legend(ax), style.short(drug, 40), xlabel=xlabel)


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
    >>> survival(study, "MarkerDrug1").get_legend().get_texts()[0].get_text()
    'holds'
    """
    grid = style.grid_of(study)
    drug = drug and grid.narrowed([drug]).drugs[0]
    findings = strongest_first(study.findings())
    findings = findings if drug is None else findings[findings["drug"] == drug]
    if findings.empty:
        return style.nothing(ax, "No finding" + f" for {drug}" * bool(drug))
    findings = style.rows_of(findings, KEYS, "findings()", view=view, feature=feature)
    choices = with_series(study.survival().merge(findings[KEYS]))
    return draw_choices(findings.iloc[0], choices, ax) if len(findings) == 1 else draw_grid(findings, choices, ax)


def strongest_first(findings: pd.DataFrame) -> pd.DataFrame:
    return findings.iloc[np.lexsort((-findings["correlation"].abs(), findings["p_value"], findings["q_value"]))]


def with_series(choices: pd.DataFrame) -> pd.DataFrame:
    """Add each choice's ``series``, which is its axis or its kind of perturbation, and whether its kind ``breaks``."""
    share = choices.groupby([*KEYS, "axis", "kind"], sort=False, observed=True)["holds"].transform("mean")
    axis = choices["axis"].astype(str)
    return choices.assign(series=axis.where(axis != "perturbation", choices["kind"]), breaks=share < MOST_RESAMPLES)


def draw_choices(finding: Any, choices: pd.DataFrame, ax: Axes | None) -> Axes:
    """Draw one finding's effect under each of its choices, against its own interval."""
    rows = choice_rows(finding, choices)
    if not rows:
        return style.nothing(ax, "No other choice was tried")
    ax = style.axes(ax, (WIDTH, style.height_for(len(rows))))
    shown = pd.concat([own.assign(row=row) for row, (_, own, _) in enumerate(rows)])
    for label, holds, shape, colour in (("holds", True, "o", BLUE), ("does not hold", False, "X", RED)):
        own = shown[shown["holds"] == holds]
        ax.plot(own["effect"], own["row"], shape, color=colour, markersize=5, markeredgewidth=0, label=label)
    ax.plot([], [], "s", color=_PALE_BLUE, label="interval of the finding")
    ax.axvspan(finding.lower, finding.upper, color=_PALE_BLUE, alpha=0.6, linewidth=0, zorder=0)
    ax.axvline(0, color=GREY, linewidth=0.8, linestyle="--")
    ax.hlines(shown["row"].unique(), 0, 1, FAINT, linewidth=0.6, zorder=0, transform=ax.get_yaxis_transform())
    style.name_rows(ax, [name for name, *_ in rows], 48, bold={n for n, (*_, bold) in enumerate(rows) if bold})
    title = f"{style.short(finding.feature)} and {style.short(finding.drug)} under other choices"
    return style.finish(style.legend(ax), title, xlabel=f"Effect on {style.short(finding.units)}")


def choice_rows(finding: Any, choices: pd.DataFrame) -> list[tuple[str, pd.DataFrame, bool]]:
    """Return each row's name, its choices, and whether it heads a series. Of many, two that break are named."""
    rows = []
    for axis, own in choices.groupby("series", sort=False):
        many = len(own) > MOST_CHOICES
        named = own
        if many:
            alone = own[~own["holds"] & (own["kind"] == own["choice"])]
            named = alone.sort_values("effect", ascending=finding.effect > 0).head(2)
        rows.append((f"{axis}: {own['holds'].sum()} of {len(own)} hold", own if many else own[:0], True))
        rows += [(choice, named.iloc[[n]], False) for n, choice in enumerate(named["choice"])]
    return rows


def draw_grid(findings: pd.DataFrame, choices: pd.DataFrame, ax: Axes | None) -> Axes:
    """Draw the first findings by the choices."""
    shown = findings.head(FINDINGS_SHOWN)
    cells = choices.merge(shown[KEYS].assign(place=range(len(shown))))
    if cells.empty:
        return style.nothing(ax, "No other choice was tried")
    many = cells.groupby("series")["choice"].transform("nunique") > MOST_CHOICES
    order, columns = pd.factorize(cells["series"].where(many, cells["series"] + ": " + cells["choice"].astype(str)))
    counts = cells.groupby([cells["place"], order]).agg({"holds": ["sum", "size"], "breaks": "any"})
    ax = style.axes(ax, (WIDTH, grid_height(findings)))
    colours = np.full((len(shown), len(columns)), np.nan)
    for (row, column), held, tried, breaks in counts.itertuples():
        colours[row, column] = breaks
        text = f"{held}/{tried}" if tried > 1 else "●" if held else "×"
        ax.text(column, row, text, ha="center", va="center", fontsize=FONT - 2, color=BLACK if breaks else BLUE)
    edges = (np.arange(n + 1) - 0.5 for n in colours.shape[::-1])
    ax.pcolormesh(*edges, colours, cmap=ListedColormap([_PALE_BLUE, _PALE_RED]), vmin=0, vmax=1, edgecolor="white")
    for label, colour in (("holds", _PALE_BLUE), ("breaks", _PALE_RED)):
        ax.plot([], [], "s", color=colour, label=label)
    labels = [style.short(name, 44) for name in columns]
    ax.set_xticks(range(len(columns)), labels, rotation=40, ha="right", rotation_mode="anchor")
    style.name_rows(ax, list(shown["drug"].map(style.short) + ": " + _feature_names(shown)), 48)
    title = f"The {len(shown)} strongest of {len(findings):,} findings" * (len(shown) < len(findings))
    return style.finish(style.legend(ax), title)


def grid_height(findings: pd.DataFrame) -> float:
    return style.height_for(min(len(findings), FINDINGS_SHOWN), 2.2)


def _feature_names(table: pd.DataFrame) -> pd.Series:
    names = table["feature"].map(style.short)
    return names + " (" + table["view"] + ")" if table["view"].nunique() > 1 else names
