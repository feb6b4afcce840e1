"""A picture as plain numbers and words. matplotlib draws it for `pcs_drug.plot`, and the report's page draws it too.

All statistics are done before a `Chart` is made: whatever draws it only places marks. Coordinates are the data's own,
as arrays of one length or single numbers, and a mark with a missing coordinate is left out.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.plot.style import BLACK, BLUE, GREY, Tissues

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Axis:
    """A scale of numbers, or of categories.

    Attributes
    ----------
    title
        What it measures.
    names
        The categories at 0, 1, 2 and so on. On an upright axis they are rows, from the top down.
    bold
        The places of the rows whose names are bold.
    notes
        A few words at the right of each row, such as its q-value.
    covers
        Numbers that the scale includes, whatever is drawn.
    ticks
        Labels by place, instead of round numbers.
    """

    title: str = ""
    names: Sequence[str] = ()
    bold: Collection[int] = ()
    notes: Sequence[str] = ()
    covers: Sequence[float] = ()
    ticks: Mapping[float, str] | None = None


@dataclass(frozen=True, eq=False)
class Points:
    """Marks of one ``shape``, which is among ``os^DvPX<>|``. A layer with a ``label`` is in the key."""

    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    shape: str = "o"
    label: str = ""
    size: float = 5
    hollow: bool = False


@dataclass(frozen=True, eq=False)
class CellLines:
    """A point for each of ``tissues.lines``, in the look of its tissue. The page names the one under the pointer."""

    x: ArrayLike
    y: ArrayLike
    tissues: Tissues
    keyed: bool = True  #: whether the key names the tissues


@dataclass(frozen=True, eq=False)
class Segments:
    """Straight lines, each from (x, y) to (x_end, y_end)."""

    x: ArrayLike
    y: ArrayLike
    x_end: ArrayLike
    y_end: ArrayLike
    colour: str = BLACK
    width: float = 1.2
    label: str = ""


@dataclass(frozen=True, eq=False)
class Boxes:
    """Rectangles, each between two opposite corners."""

    x: ArrayLike
    y: ArrayLike
    x_end: ArrayLike
    y_end: ArrayLike
    colour: str = BLUE
    label: str = ""
    hollow: bool = False


@dataclass(frozen=True, eq=False)
class Texts:
    """Short texts, each centred on its place."""

    x: ArrayLike
    y: ArrayLike
    texts: Sequence[str]
    colour: str = BLACK


@dataclass(frozen=True)
class Rule:
    """A dashed line across the whole chart, at one ``x`` or one ``y``."""

    x: float | None = None
    y: float | None = None
    colour: str = GREY


Layer: TypeAlias = Points | CellLines | Segments | Boxes | Texts | Rule
COORDINATES = ("x", "y", "x_end", "y_end")


@dataclass(frozen=True, eq=False)
class Chart:
    """A picture that stands by itself.

    Attributes
    ----------
    title
        It names the drug and the feature. A chart without layers shows only this, to say why it is empty.
    layers
        The marks, from the back to the front.
    subtitle
        The figures that go with it, such as an effect and its q-value.
    rows
        Its height in lines of text, if its rows do not decide that.

    Examples
    --------
    >>> chart = Chart("Lapatinib", [Points([0.3, 0.1], [0, 1])], Axis("Effect"), Axis(names=["ERBB2", "EGFR"]))
    >>> chart.draw().get_xlabel()
    'Effect'
    """

    title: str
    layers: Sequence[Layer] = ()
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    subtitle: str = ""
    rows: int | None = None

    def draw(self, ax: "Axes | None" = None) -> "Axes":
        """Draw it with matplotlib, on ``ax`` or on a new figure."""
        from pcs_drug.plot.drawing import draw  # a report's page does without matplotlib

        return draw(self, ax)


def coordinates(layer: Any) -> list[np.ndarray]:
    """Return a layer's ``x`` and ``y``, and its ``x_end`` and ``y_end`` if it has them, as arrays of one length."""
    given = [np.array(getattr(layer, name), float, ndmin=1) for name in COORDINATES if hasattr(layer, name)]
    return list(np.broadcast_arrays(*given))


def forest(
    effect: ArrayLike, lower: ArrayLike, upper: ArrayLike, kinds: ArrayLike, looks: Mapping[Any, tuple[str, str]]
) -> list[Layer]:
    """Return the layers of a forest plot: an estimate and its interval on each row, against a line at zero.

    Parameters
    ----------
    effect, lower, upper
        (rows,) numbers. An estimate may lack its interval.
    kinds
        (rows,) words, which make up the key.
    looks
        The colour and the shape of each kind.
    """
    effect, lower, upper = np.array([effect, lower, upper], float)
    layers: list[Layer] = [Rule(x=0)]
    for kind, (colour, shape) in looks.items():
        rows = np.flatnonzero(np.asarray(kinds) == kind)
        layers.append(Segments(lower[rows], rows, upper[rows], rows, colour))
        layers.append(Points(effect[rows], rows, colour, shape, kind))
    return layers
