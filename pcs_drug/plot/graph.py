"""The grid as a graph."""

from collections.abc import Collection
from itertools import pairwise, product
from textwrap import wrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pcs_drug.grid.grid import Grid
from pcs_drug.plot import style
from pcs_drug.plot.drawing import FONT, WIDTH, axes, finish
from pcs_drug.plot.style import BLUE, GREY, HasGrid

_MOST_NODES, _LINE, _LAYERS_AT_FULL_SIZE = 7, 15, 7
_HALF_NODE = 0.36
_CAPITAL = 0.35  # how much wider one is than a small letter


def grid(study: HasGrid, *, ax: Axes | None = None) -> Axes:
    """Draw a study's drugs and axes from left to right. Each path through it is one analysis; nothing is run.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.plot.grid(pcs.Study(pcs.datasets.simulate())).get_xticklabels()[0].get_text()
    'drug\\n(6)'
    """
    layers = _layers(style.grid_of(study))
    nodes = [_nodes(labels) for labels in layers.values()]
    ax = axes(ax, (WIDTH, 0.7 + 0.32 * max(map(len, nodes))))
    size = (FONT - 1.5) * min(1, _LAYERS_AT_FULL_SIZE / len(layers))
    heights = [np.arange(len(layer)) - (len(layer) - 1) / 2 for layer in nodes]
    edges = [
        [(x + _HALF_NODE, start), (x + 1 - _HALF_NODE, end)]
        for x, layer_pair in enumerate(pairwise(heights))
        for start, end in product(*layer_pair)
    ]
    ax.add_collection(LineCollection(edges, colors=GREY, linewidths=0.4, alpha=0.6))
    for x, (layer, places) in enumerate(zip(nodes, heights, strict=True)):
        face, edge = ("#E3F0F8", BLUE) if len(layer) > 1 else ("white", GREY)
        ax.barh(places, 2 * _HALF_NODE, 0.8, x - _HALF_NODE, color=face, edgecolor=edge, linewidth=0.7)
        for label, y in zip(layer, places, strict=True):
            text = _boxed(label)
            widest = max(len(line) + _CAPITAL * sum(map(str.isupper, line)) for line in text.split("\n"))
            ax.text(x, y, text, ha="center", va="center", fontsize=size * _LINE / max(widest, _LINE), linespacing=0.9)
    ax.set_xticks(range(len(layers)), [f"{name}\n({len(labels):,})" for name, labels in layers.items()])
    half = max(map(len, nodes)) / 2
    ax.set(xlim=(-0.4, len(layers) - 0.6), ylim=(half, -half), yticks=[], frame_on=False)
    finish(ax).tick_params(length=0, labeltop=True, labelbottom=False)
    return ax


def _boxed(label: str) -> str:
    """Fit a label into a box of two lines, breaking it between words if that is possible."""
    text = style.short(label, 2 * _LINE)
    lines = wrap(text, _LINE)
    return "\n".join(lines if len(lines) <= 2 else (text[:_LINE], text[_LINE:]))


def _layers(grid: Grid) -> dict[str, Collection[str]]:
    return {"drug": grid.drugs, **{axis.name: axis.choices for axis in (*grid.axes, grid.omissions) if axis}}


def _nodes(labels: Collection[str]) -> list[str]:
    if len(labels) <= _MOST_NODES:
        return list(labels)
    return [*list(labels)[:3], f"{len(labels) - 3:,} more"]
