"""What a drug acts like, where it works, whom to select, and which lines to test."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcs_drug.data.labels import feature_label, plain_label
from pcs_drug.data.measure import Measure
from pcs_drug.data.samples import UNKNOWN
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.compound import cutoffs as cut_offs
from pcs_drug.markers.compound import indications as by_tissue
from pcs_drug.markers.compound import lines_to_test as experiment
from pcs_drug.markers.compound import similar
from pcs_drug.markers.compound.answers import LEVEL
from pcs_drug.markers.compound.best_markers import NO_MARKER, best_markers
from pcs_drug.plot import style
from pcs_drug.plot.chart import Axis, Boxes, Chart, Layer, Points, Rule, Segments, Texts, forest
from pcs_drug.plot.events import event_words
from pcs_drug.plot.style import BLACK, BLUE, GREY, PALE_BLUE, RED, SKY, HasGrid
from pcs_drug.wording import count, listed, number, p_value, percent, significant

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TISSUES = 30
#: Positive values get a log scale if they span so many times, and their mean is so many times their median.
_RAW_SPAN = 30
_RAW_SKEW = 1.2


def similar_drugs(study: HasGrid, drug: str | None = None, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """Plot the drugs that one acts most like. Those that chance could give are grey.

    Parameters
    ----------
    study, drug
        The drug may be left out if the study has one.
    top
        How many to show.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> job = pcs.datasets.simulate_compound()
    >>> ax = pcs.plot.similar_drugs(pcs.discover(job.data, reference=job.reference, drug_info=job.drug_info))
    >>> ax.get_title().splitlines()[1]
    'Suggested mechanism: Alpha signalling'
    """
    grid = style.grid_of(study)
    drug = style.one_drug(grid, drug)
    table = similar.similar_drugs(grid, top)
    rows = table[table["drug"] == drug]
    return (similar_drugs_chart(rows) if len(rows) else _empty(f"No drug to compare {drug} with", table)).draw(ax)


def similar_drugs_chart(rows: pd.DataFrame) -> Chart:
    """Return bars for one drug's rows of ``similar_drugs()``."""
    drug, mechanism = rows["drug"].iloc[0], rows["mechanism"].iloc[0]
    alike, correlation = rows["alike"].to_numpy(), rows["correlation"].to_numpy()
    layers: list[Layer] = [Rule(x=0)]
    for shown, colour, label in ((alike, BLUE, f"alike (q ≤ {LEVEL})"), (~alike, GREY, "could be chance")):
        places = np.flatnonzero(shown)
        layers.append(Boxes(0, places - 0.35, correlation[places], places + 0.35, colour, label))
    known = (target or pathway for target, pathway in zip(rows["target"], rows["pathway"], strict=True))
    names = [
        style.short(name) + f" ({style.short(note, 24)})" * (note not in ("", name))
        for name, note in zip(rows["similar"], known, strict=True)
    ]
    notes = [f"q = {p_value(q)}; {count(n, 'line')}" for q, n in zip(rows["q_value"], rows["n_lines"], strict=True)]
    if mechanism == similar.NOTHING:
        title, subtitle = f"Nothing is like {drug}", "Chance gives matches as good as the nearest drugs"
    else:
        title, subtitle = f"What {drug} acts like", f"Suggested mechanism: {mechanism}" if mechanism else ""
    scale = Axis("Correlation, with the tissue and general sensitivity held fixed", covers=[0, 1])
    return Chart(title, layers, scale, Axis(names=names, bold=np.flatnonzero(alike).tolist(), notes=notes), subtitle)


def indications(study: HasGrid, drug: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot each tissue's response to a drug, with its interval, and why it stands out if it does.

    Parameters
    ----------
    study, drug
        The drug may be left out if the study has one.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> job = pcs.datasets.simulate_compound()
    >>> pcs.plot.indications(pcs.discover(job.data, reference=job.reference)).get_yticklabels()[0].get_text()
    'tissue E (21)'
    """
    grid = style.grid_of(study)
    drug = style.one_drug(grid, drug)
    table = by_tissue.indications(grid)
    rows = table[table["drug"] == drug]
    if rows.empty:
        return _empty(f"No tissues to compare for {drug}", table).draw(ax)
    return indications_chart(rows, grid.response().measure).draw(ax)


def indications_chart(rows: pd.DataFrame, measure: Measure) -> Chart:
    """Return a forest plot of one drug's rows of ``indications()``. Of very many, it shows the surest and largest."""
    shown = np.sort(np.lexsort((-rows["n_lines"], rows["q_value"] > LEVEL))[:_MOST_TISSUES])
    part = f"; {len(shown)} of {len(rows)} tissues" * (len(shown) < len(rows))
    rows = rows.iloc[shown]
    stands_out = (rows["q_value"] <= LEVEL).to_numpy()
    looks = {"sensitive": (BLUE, "o"), "resistant": (RED, "s"), "higher response": (BLUE, "o")}
    looks |= {"lower response": (RED, "s"), "could be chance": (GREY, "D")}
    kinds = np.where(stands_out, rows["direction"], "could be chance")
    layers = forest(rows["effect"], rows["lower"], rows["upper"], kinds, looks)
    layers.append(Points(rows["general_effect"], np.arange(len(rows)), BLACK, "|", "the median drug", size=8))
    names = [f"{plain_label(row.tissue)} ({row.n_lines})" for row in rows.itertuples()]
    notes = [f"q = {p_value(row.q_value)}{_why(row)}" if row.q_value <= LEVEL else "" for row in rows.itertuples()]
    what = f"Share {measure.classes[1]}" if measure.classes else measure.name
    ends = {True: " (high is sensitive)", False: " (low is sensitive)", None: ""}[measure.higher_is_sensitive]
    subtitle = (
        "Shrunk means with 95% intervals; numbers of lines in brackets" if stands_out.any() else "None stands out"
    )
    return Chart(
        f"{rows['drug'].iloc[0]} by tissue",
        layers,
        Axis(f"{what}, less the typical tissue's{ends}"),
        Axis(names=names, bold=np.flatnonzero(stands_out).tolist(), notes=notes),
        subtitle + part,
    )


def _why(tissue: Any) -> str:
    if tissue.scope == "general":
        return "; as for most drugs"
    return f"; through {style.short(feature_label(tissue.marker), 20)}" if tissue.marker else ""


def cutoffs(
    study: HasGrid,
    drug: str | None = None,
    feature: str | None = None,
    *,
    view: str | None = None,
    responder: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the lines on each side of a marker's cut-off, or for an event the share that respond on each.

    Parameters
    ----------
    study, drug
        The drug may be left out if the study has one.
    feature, view
        One of the drug's markers in `Study.cutoffs`. By default, the first.
    responder
        As in `Study.cutoffs`.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.plot.cutoffs(pcs.discover(pcs.datasets.simulate_compound().data), feature="GENE190").get_xlabel()
    'GENE190'
    """
    grid = style.grid_of(study)
    drug = style.one_drug(grid, drug)
    table = cut_offs.cutoffs(grid, responder)
    rows = table[table["drug"] == drug]
    if rows.empty:
        return _empty(f"No cut-off for {drug}", table, _lacks_marker(grid, drug)).draw(ax)
    place = style.rows_of(rows, [], "cutoffs()", view=view, feature=feature).index[0]
    return cutoff_chart(cut_offs.cuts(grid, responder)[place], cut_offs.measure_of_threshold(grid)).draw(ax)


def cutoff_chart(cut: cut_offs.Cut, measure: Measure) -> Chart:
    """Return one cut-off: among its lines if both the level and the response are numbers, and else as two bars."""
    row = cut.row
    label = feature_label(cut.row["feature"])
    figures = f"{percent(row['prevalence'])} of {count(row['n_lines'], 'line')} are positive"
    if row["units"] == "event":
        sides = list(event_words(row["view"], row["feature"]))[:: 1 if row["side"] == "above" else -1]
        return _rates_chart(f"{row['drug']}: select by {label}", row, sides, measure, figures)
    cutoff = cutoff_text(cut)
    title = f"{row['drug']}: select {label} {row['side']} {cutoff}"
    if measure.classes:
        sides = [f"{'below' if row['side'] == 'above' else 'above'} {cutoff}", f"{row['side']} {cutoff}"]
        return _rates_chart(title, row, sides, measure, figures)
    place, ticks = _scale(cut.level)
    responds = cut.response >= row["responder"] if measure.higher_is_sensitive else cut.response <= row["responder"]
    x = place(cut.level)
    at = float(place(row["cutoff"]))
    height, heights = _scale(cut.response)
    y = height(cut.response)
    end = x.max() if row["side"] == "above" else x.min()
    layers: list[Layer] = [
        Boxes(at, y.min(), end, y.max(), PALE_BLUE, "positive"),
        Rule(y=float(height(row["responder"]))),
        Rule(x=at, colour=BLACK),
        Points(x[responds], y[responds], BLUE, "o", "responds", size=3.5),
        Points(x[~responds], y[~responds], GREY, "o", "does not", size=3.5, hollow=True),
    ]
    rates = f"Expect {_rate(row, 'positive')} to respond, against {_rate(row, 'negative')} of the others"
    units = "" if row["units"] == "as in the table" else f", {row['units']}"
    axes = Axis(label + units, ticks=ticks), Axis(measure.name, ticks=heights)
    return Chart(title, layers, *axes, f"{figures}. {rates}")


def cutoff_text(cut: cut_offs.Cut) -> str:
    """Return a cut-off, rounded as far as its levels' spread allows."""
    return number(cut.row["cutoff"], _decimals(cut.level))


def _rates_chart(title: str, row: dict[str, Any], sides: list[str], measure: Measure, figures: str) -> Chart:
    rate, lower, upper = (
        np.array([row[f"rate_{side}{end}"] for side in ("negative", "positive")]) for end in ("", "_lower", "_upper")
    )
    places = np.arange(2)
    layers: list[Layer] = [
        Boxes(-0.3, 0, 0.3, rate[0], GREY),
        Boxes(0.7, 0, 1.3, rate[1], SKY),
        Segments(places, lower, places, upper),
        Texts(places, upper + 0.05, [_rate(row, side) for side in ("negative", "positive")]),
    ]
    counts = row["n_lines"] - row["n_positive"], row["n_positive"]
    names = [f"{side}\n{count(n, 'line')}" for side, n in zip(sides, counts, strict=True)]
    if not measure.classes:
        bound = "at least" if measure.higher_is_sensitive else "at most"
        figures += f". A line responds if its {measure.name} is {bound} {significant(row['responder'])}"
    shares = Axis("Share expected to respond", covers=[0, 1.1], ticks={n / 4: percent(n / 4) for n in range(5)})
    return Chart(title, layers, Axis(feature_label(row["feature"]), names), shares, figures)


def _rate(row: dict[str, Any], side: str) -> str:
    rate, lower, upper = (row[f"rate_{side}{end}"] for end in ("", "_lower", "_upper"))
    return f"{rate:.0%} ({100 * lower:.0f} to {100 * upper:.0f})"


def _decimals(levels: np.ndarray) -> int:
    """Return the decimals that tell a hundredth of the levels' usual spread."""
    spread = np.subtract(*np.quantile(levels, [0.9, 0.1])) or np.ptp(levels)
    return max(0, 2 - int(np.floor(np.log10(spread))))


def _scale(values: np.ndarray) -> tuple[Any, dict[float, str] | None]:
    """Return the function that places values on an axis, and its ticks. Counts and concentrations get a log scale."""
    low, high = values.min(), values.max()
    offset = float(low == 0)
    is_skewed = values.mean() > _RAW_SKEW * np.median(values)
    if low < 0 or not is_skewed or high + offset < _RAW_SPAN * (np.quantile(values, 0.1) + offset):
        return np.asarray, None
    powers = 10.0 ** np.arange(np.floor(np.log10(low + offset)), np.log10(high) + 1)
    ticks = {float(np.log(tick + offset)): f"{tick:,.10g}" for tick in [0, *powers] if low <= tick <= high}
    return lambda each: np.log(each + offset), ticks


def lines_to_test(study: HasGrid, drug: str | None = None, *, ax: Axes | None = None, **options: Any) -> Axes:
    """Plot the pairs of lines that would test a drug's marker, by their levels of it.

    Parameters
    ----------
    study, drug
        The drug may be left out if the study has one.
    **options
        Those of `Study.lines_to_test`.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> job = pcs.datasets.simulate_compound()
    >>> len(pcs.plot.lines_to_test(pcs.discover(job.data, reference=job.reference), n=8).get_yticklabels())
    4
    """
    grid = style.grid_of(study)
    drug = style.one_drug(grid, drug)
    table = experiment.lines_to_test(grid, **options)
    rows = table[table["drug"] == drug]
    if rows.empty:
        return _empty(f"No lines to test for {drug}", table, _lacks_marker(grid, drug)).draw(ax)
    return lines_to_test_chart(rows).draw(ax)


def lines_to_test_chart(rows: pd.DataFrame) -> Chart:
    """Return a row for each pair among one drug's rows of ``lines_to_test()``."""
    first = rows.iloc[0]
    level = rows["level"].to_numpy()
    label = feature_label(first["feature"])
    place, ticks = _scale(level)
    if np.isin(level, (0, 1)).all():
        ticks = dict(enumerate(event_words(first["view"], first["feature"])))
    x = place(level)
    pairs = np.arange(len(rows) // 2)
    room = 0.2 * np.ptp(x)
    layers: list[Layer] = [Segments(x[::2], pairs, x[1::2], pairs, GREY)]
    for start, colour, shape in ((0, BLUE, "o"), (1, RED, "s")):
        layers.append(Points(x[start::2], pairs, colour, shape, f"expected: {rows['expected'].iloc[start]}", size=7))
        layers.append(Texts(x[start::2], pairs - 0.3, [style.short(name, 18) for name in rows["name"][start::2]]))
    tissues = ["" if tissue == UNKNOWN else f": {plain_label(tissue)}" for tissue in rows["tissue"][::2]]
    subtitle = f"{percent(first['chance'])} chance to confirm it, if it is true"
    if first["not_told_from"]:
        subtitle += f". It cannot be told from {listed(map(feature_label, first['not_told_from'].split(', ')), 2)}"
    return Chart(
        f"Lines to test {label} as a marker of {first['drug']}",
        layers,
        Axis(label, covers=[x.min() - room, x.max() + room], ticks=ticks),
        Axis(names=[f"pair {pair + 1}{tissue}" for pair, tissue in enumerate(tissues)]),
        subtitle,
        rows=2 * len(pairs),
    )


def _empty(title: str, table: pd.DataFrame, lacks_marker: bool = False) -> Chart:
    reason = NO_MARKER if lacks_marker else table.attrs.get("reason", "")
    return Chart(f"{title}\n{reason}".strip())


def _lacks_marker(grid: Grid, drug: str) -> bool:
    return grid.arrays.drugs.index(drug) not in best_markers(grid)
