"""The data before any model, as the report shows them."""

import numpy as np
import pandas as pd

from pcs_drug.analysis.exploration import Measured, Structure
from pcs_drug.data.labels import plain_label
from pcs_drug.data.measure import Measure
from pcs_drug.plot.chart import Axis, Boxes, CellLines, Chart, Layer, Points, Segments, Texts
from pcs_drug.plot.style import BLACK, BLUE, GREY, SKY, Tissues, jitter

_BLUES = ("#EAF3FA", "#CFE5F2", "#A3CDE8", "#6DB1DD")
_MOST_NUMBERED = 30
_MOST_BINNED = 500_000


def distribution(table: str, levels: Measured) -> Chart:
    """Return a histogram of a table's values. Of a large table, it takes every few features."""
    values = levels.values[:, :: 1 + levels.values.size // _MOST_BINNED]
    counts, edges = np.histogram(values[~np.isnan(values)], bins=40)
    bars = Boxes(edges[:-1], 0, edges[1:], 100 * counts / max(counts.sum(), 1))
    across = Axis("Value, log(x + 1)" if levels.logged else "Value")
    return Chart(f"The values of {table}", [bars], across, Axis("Share of values (%)"))


def components(table: str, structure: Structure, tissues: Tissues) -> Chart:
    """Return the lines on the first two principal components, by tissue."""
    x, y = pd.DataFrame(structure.components[:, :2], structure.lines).reindex(tissues.lines).to_numpy().T
    first, second = (f"PC{n} ({share:.0%} of the variance)" for n, share in enumerate(structure.explained[:2], 1))
    return Chart(f"The principal components of {table}", [CellLines(x, y, tissues)], Axis(first), Axis(second))


def clusters(table: str, counts: pd.DataFrame) -> Chart:
    """Return how each tissue's lines fall into clusters, in an order that puts agreement on the diagonal."""
    counts = counts.loc[counts.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    lines = counts[list(dict.fromkeys([*counts.idxmax(axis=1), *counts.columns]))].to_numpy()
    shades = np.ceil(len(_BLUES) * lines / lines.sum(axis=1, keepdims=True))
    layers: list[Layer] = []
    for shade, colour in enumerate(_BLUES, 1):
        y, x = np.nonzero(shades == shade)
        layers.append(Boxes(x - 0.5, y - 0.5, x + 0.5, y + 0.5, colour))
    if len(lines) <= _MOST_NUMBERED:
        y, x = np.nonzero(lines)
        layers.append(Texts(x, y, [str(n) for n in lines[y, x]]))
    rows = Axis(names=[plain_label(tissue) for tissue in counts.index])
    return Chart(f"Tissues and clusters in {table}", layers, Axis("Clusters", ticks={}), rows)


def responses(table: pd.DataFrame, measure: Measure) -> Chart:
    """Return each drug's range, quartiles and median or, for two classes, its lines in each."""
    thickness = min(7, 400 / max(table.shape[1], 1))
    if measure.classes:
        ones = table.sum().sort_values(ascending=False, kind="stable")
        rows = np.arange(len(ones))
        bars = [
            Segments(ones, rows, table.count()[ones.index], rows, GREY, thickness, measure.classes[0]),
            Segments(0, rows, ones, rows, BLUE, thickness, measure.classes[1]),
        ]
        return Chart("The responses", bars, Axis("Cell lines"), Axis(names=list(ones.index)))
    quantiles = table.quantile([0, 0.25, 0.5, 0.75, 1]).T.dropna().sort_values(0.5, ascending=False, kind="stable")
    rows = np.arange(len(quantiles))
    layers: list[Layer] = [
        Segments(quantiles[0], rows, quantiles[1], rows, GREY, min(0.8, thickness / 4), "range"),
        Segments(quantiles[0.25], rows, quantiles[0.75], rows, SKY, thickness, "middle half"),
        Points(quantiles[0.5], rows, BLACK, "|", "median", thickness),
    ]
    return Chart("The responses", layers, Axis(str(measure)), Axis(names=list(quantiles.index)))


def response_by_tissue(drug: str, response: np.ndarray, measure: Measure, tissues: Tissues) -> Chart:
    """Return a drug's (lines,) ``response``, with a row for each tissue. The most sensitive tissue comes first."""
    known = np.isfinite(response)
    names, codes = np.unique(tissues.names[known].astype(str), return_inverse=True)
    middle = np.mean if measure.classes else np.median
    middles = np.array([middle(response[known][codes == code]) for code in range(len(names))])
    order = np.argsort(-middles if measure.higher_is_sensitive else middles, kind="stable")
    rows = np.arange(len(order))
    labels = [plain_label(name) or "all lines" for name in names[order]]
    up = Axis(names=labels, notes=[f"n = {n:,}" for n in np.bincount(codes)[order]])
    title = f"The response to {drug}, by tissue"
    if measure.classes:
        bars = Boxes(0, rows - 0.35, middles[order], rows + 0.35)
        return Chart(title, [bars], Axis(f"Share {measure.classes[1]}", covers=[0, 1]), up)
    y = np.full(len(response), np.nan)
    y[known] = np.argsort(order)[codes] + 0.3 * jitter(len(codes))
    medians = Segments(middles[order], rows - 0.42, middles[order], rows + 0.42, BLACK, 2, "median")
    return Chart(title, [CellLines(response, y, tissues, keyed=False), medians], Axis(str(measure)), up)
