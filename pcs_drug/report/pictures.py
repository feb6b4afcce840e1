"""Turn drawings into a document's figures."""

import warnings
from collections.abc import Callable, Sequence
from io import BytesIO

import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from pcs_drug.plot.style import WIDTH
from pcs_drug.report.document import Figure

_DPI, _NEARLY_WHITE = 160, 240


def picture(title: str, caption: str, rows: Sequence[tuple[float, Sequence[Callable[..., object]]]]) -> Figure:
    """Draw rows of panels. A row is its height in inches and its drawings, each of which takes ``ax=``.

    The figure is unknown to pyplot, so a notebook does not show it, and the user's style does not reach it.
    """
    heights = [height for height, _ in rows]
    with matplotlib.style.context("default"), warnings.catch_warnings():
        # A name in a script that the font lacks is still legible in the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = matplotlib.figure.Figure((WIDTH, sum(heights)), _DPI, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        parts = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)[:, 0]
        for part, (_, drawings) in zip(parts, rows, strict=True):
            for draw, ax in zip(drawings, part.subplots(1, len(drawings), squeeze=False)[0], strict=True):
                draw(ax=ax)
        canvas.draw()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba())).convert("RGB")
    return Figure(title, caption, _png(image), image.size)


def _png(image: Image.Image) -> bytes:
    """Encode with a palette, which takes a third of the space."""
    image = image.quantize(method=Image.Quantize.FASTOCTREE)
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    palette[palette.min(axis=1) >= _NEARLY_WHITE] = 255  # the background was averaged with the palest pixels
    image.putpalette(palette.ravel().tolist())
    png = BytesIO()
    image.save(png, "PNG")
    return png.getvalue()
