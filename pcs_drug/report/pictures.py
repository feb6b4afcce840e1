"""Draw a chart as a file, for Markdown and notebooks."""

import warnings
from io import BytesIO

import matplotlib.figure
import matplotlib.style

from pcs_drug.plot.chart import Chart
from pcs_drug.plot.drawing import size_of

_DPI = 130
#: In SVG text stays text, so the reader's own fonts draw any script. A fixed salt gives the same bytes every time.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "pcs_drug"}
_MISSING_GLYPH = "Glyph .* missing from"


def image_file(chart: Chart) -> tuple[str, bytes]:
    """Return a suffix and its content: PNG, which every viewer shows, unless no font here has a name's letters."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", _MISSING_GLYPH)
        try:
            return ".png", _drawn(chart, format="png")
        except UserWarning:
            warnings.filterwarnings("ignore", _MISSING_GLYPH)
            return ".svg", _drawn(chart, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))


def _drawn(chart: Chart, **options: object) -> bytes:
    """The figure is unknown to pyplot, so a notebook does not show it, and the user's style does not reach it."""
    file = BytesIO()
    with matplotlib.style.context(["default", _SETTINGS]):
        canvas = matplotlib.figure.Figure(size_of(chart), _DPI, layout="constrained")
        chart.draw(canvas.subplots())
        canvas.savefig(file, **options)  # type: ignore[arg-type]
    return file.getvalue()
