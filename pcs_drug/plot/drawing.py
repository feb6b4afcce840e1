"""Draw a `Chart` with matplotlib, with labels that fit and stay text."""

from collections.abc import Container, Iterable, Sequence
from functools import cache
from math import ceil
from pathlib import Path
from textwrap import wrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from pcs_drug.plot.chart import Boxes, CellLines, Chart, Layer, Points, Rule, Segments, Texts, coordinates
from pcs_drug.plot.style import GREY, short

FONT = 8.5  #: in points
WIDTH, _ROW, _TALLEST = 8.0, 0.19, 9.5  #: in inches
_SQUARISH = 6.5, 4.2
_LETTERS_ACROSS = 64
_ROW_LETTERS = 56


def draw(chart: Chart, ax: Axes | None) -> Axes:
    """Draw a chart on ``ax`` or on a new figure, and return the Axes."""
    ax = axes(ax, size_of(chart))
    if not chart.layers:
        _as_written([ax.text(0.5, 0.5, chart.title, ha="center", va="center", color=GREY, transform=ax.transAxes)])
        ax.set_axis_off()
        return ax
    for depth, layer in enumerate(chart.layers):
        _draw_layer(layer, ax, zorder=1 + depth / len(chart.layers))
    ax.update_datalim([(x, 0) for x in chart.x.covers], updatey=False)
    ax.update_datalim([(0, y) for y in chart.y.covers], updatex=False)
    ax.autoscale_view()
    ax.set(xlabel=short(chart.x.title, 90), ylabel=short(chart.y.title, 50))
    _label_ticks(chart, ax)
    title = [line for text in (chart.title, chart.subtitle) for line in wrap(short(text, 200), _LETTERS_ACROSS)]
    return finish(legend(ax, below=bool(chart.y.notes)), "\n".join(title))


def size_of(chart: Chart) -> tuple[float, float]:
    """Return a figure's width and height: a line of text for each row, as far as a page allows."""
    rows = chart.rows or len(chart.y.names)
    if not chart.layers:
        return WIDTH, 1
    if not rows:
        return _SQUARISH
    margin = 1.3 + 0.3 * bool(chart.subtitle) + 0.4 * bool(chart.y.notes) + 1.3 * _is_crowded(chart.x.names)
    return WIDTH, min(margin + _ROW * max(rows, 3), _TALLEST)


def axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """Return ``ax``, or that of a new figure."""
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def _draw_layer(layer: Layer, ax: Axes, **style: Any) -> None:
    if isinstance(layer, Rule):
        line = ax.axvline if layer.y is None else ax.axhline
        line(layer.x or layer.y or 0, color=layer.colour, linewidth=0.8, linestyle="--", **style)
        return
    places = np.column_stack(coordinates(layer))
    known = np.isfinite(places).all(axis=1)
    if not known.any():
        return
    match layer:
        case CellLines():
            for place in np.unique(layer.tissues.places[known]):
                label, colour, shape = layer.tissues.looks[place]
                label = label if layer.keyed else ""
                x, y = places[known & (layer.tissues.places == place)].T
                ax.plot(x, y, shape, color=colour, label=label, markersize=3.5, mew=0, alpha=0.8, **style)
        case Points():
            style |= {"markersize": layer.size, "fillstyle": "none" if layer.hollow else "full"}
            ax.plot(*places[known].T, layer.shape, color=layer.colour, label=layer.label, **style)
        case Texts():
            for (x, y), text in zip(places[known], np.array(layer.texts)[known], strict=True):
                ax.text(x, y, text, color=layer.colour, fontsize=FONT - 1, ha="center", va="center", **style)
        case Segments():
            ends = list(places[known].reshape(-1, 2, 2))
            ax.add_collection(LineCollection(ends, colors=layer.colour, linewidths=layer.width, **style))
        case Boxes():
            corners = list(places[known][:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2))
            style |= {"facecolors": "none", "edgecolors": layer.colour} if layer.hollow else {"color": layer.colour}
            ax.add_collection(PolyCollection(corners, linewidths=0.8 * layer.hollow, **style))
    if isinstance(layer, Segments | Boxes) and layer.label:
        ax.plot([], [], "s", color=layer.colour, label=layer.label)


def _label_ticks(chart: Chart, ax: Axes) -> None:
    ax.locator_params(nbins=6)
    for ticks, axis in ((chart.x.ticks, ax.xaxis), (chart.y.ticks, ax.yaxis)):
        if ticks is not None:
            axis.set_ticks(list(ticks), [_short_lines(text) for text in ticks.values()])
    if chart.x.names:
        names = [_short_lines(name) for name in chart.x.names]
        turned: dict[str, Any] = {"rotation": 90}
        ax.set_xticks(range(len(names)), names, **(turned if _is_crowded(names) else {}))
        ax.set_xlim(-0.5, len(names) - 0.5)
    if chart.y.names:
        _name_rows(ax, chart.y.names, bold=chart.y.bold)
    for row, note in enumerate(chart.y.notes):
        ax.text(1.01, row, short(note, 40), fontsize=FONT, va="center", transform=ax.get_yaxis_transform())


def _short_lines(text: str) -> str:
    return "\n".join(short(line, 40) for line in text.split("\n"))


def _is_crowded(names: Sequence[str]) -> bool:
    return len(names) * max((len(line) for name in names for line in name.split("\n")), default=0) > _LETTERS_ACROSS


def _name_rows(ax: Axes, names: Sequence[object], bold: Container[int] = ()) -> None:
    """Label rows from the top down. Where the labels would collide, only every few rows get one."""
    inches = ax.bbox.height / ax.figure.dpi
    step = max(1, ceil(len(names) * FONT * 1.15 / 72 / inches))
    rows = range(0, len(names), step)
    for row, tick in zip(
        rows, ax.set_yticks(rows, [short(name, _ROW_LETTERS) for name in names[::step]]), strict=False
    ):
        tick.label1.set_fontweight("bold" if row in bold else "normal")
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    if step > 1:
        ax.set_ylabel(f"One in {step} of the {len(names):,} rows is named")


def legend(ax: Axes, below: bool = False) -> Axes:
    """Put a legend at the right, or below. Its labels are set afterwards: matplotlib hides any that starts with _."""
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child") and line.get_label()]
    if lines:
        size = FONT if max(len(str(line.get_label())) for line in lines) <= 22 else FONT - 1.5
        place: dict[str, Any] = {"bbox_to_anchor": (1, 1)}
        if below:
            shift = ScaledTranslation(0, -0.4, ax.figure.dpi_scale_trans)
            place = {"bbox_to_anchor": (0, 0), "bbox_transform": ax.transAxes + shift, "ncols": 3}
        box = ax.legend(lines, [" "] * len(lines), loc="upper left", fontsize=size, handletextpad=0.3, **place)
        box.set_frame_on(False)
        for text, line in zip(box.get_texts(), lines, strict=True):
            text.set_text(short(line.get_label(), 36))
        _as_written(box.get_texts())
    return ax


def finish(ax: Axes, title: str = "") -> Axes:
    """Set the title, and have every name drawn as it is written."""
    ax.set_title(title, y=1.0)  # a given height spares measuring every label once more
    ax.tick_params(labelsize=FONT, length=2.5)
    ax.spines[["top", "right"]].set_visible(False)
    for text in (ax.xaxis.label, ax.yaxis.label, ax.title):
        text.set_fontsize(FONT + 0.5)
    _as_written([ax.xaxis.label, ax.yaxis.label, ax.title, *ax.get_xticklabels(), *ax.get_yticklabels(), *ax.texts])
    return ax


def _as_written(texts: Iterable[Text]) -> None:
    """A $ starts no mathematics, and a letter that the font lacks comes from one that has it."""
    for text in texts:
        text.set_parse_math(False)
        if not text.get_text().isascii():
            font = font_manager.findfont(text.get_fontproperties())
            others = (_family_with(letter) for letter in text.get_text() if not _has(font, letter))
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *filter(None, others)])))


def _has(font: str, letter: str) -> bool:
    return bool(font_manager.get_font(font).get_char_index(ord(letter)))


@cache
def _family_with(letter: str) -> str | None:
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name))
    usable = (font for font in fonts if not font.name.startswith("Last Resort") and Path(font.fname).exists())
    return next((font.name for font in usable if _has(font.fname, letter)), None)
