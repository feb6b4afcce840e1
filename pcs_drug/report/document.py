"""The parts of a document. They hold plain text and numbers, which each format writes in its own way."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from pcs_drug.plot.chart import Chart
from pcs_drug.report.tables import CellLineTable, Table
from pcs_drug.report.text import Text


@dataclass(frozen=True)
class Paragraph:
    text: Text
    role: Literal["body", "lead", "caution", "narrative", "note"] = "body"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Text]


@dataclass(frozen=True, eq=False)
class Figure:
    chart: Chart
    caption: str = ""

    @property
    def words(self) -> str:
        """What it says, for wherever it is not drawn: its titles, and the rows that it sets in bold."""
        chart = self.chart
        rows = self.chart.y
        marked = [rows.names[n] + (f" [{rows.notes[n]}]" if rows.notes and rows.notes[n] else "") for n in rows.bold]
        parts = chart.title, chart.subtitle.removesuffix("."), "; ".join(marked)
        return " ".join(f"{part}." for part in parts if part)


@dataclass(frozen=True)
class Columns:
    """Blocks that stand side by side where there is room."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Fold:
    """What few readers need. The screen shows its title, which opens it. Print has it only if it is ``printed``."""

    title: str
    blocks: Sequence["Block"]
    printed: bool = True


@dataclass(frozen=True)
class EveryFeature:
    """The place of a table that only the page has: the evidence on each feature, for the drug at this position."""

    drug: int


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. One with an ``anchor`` can be linked to."""

    anchor: str
    title: str
    blocks: Sequence["Block"]
    is_brief: bool = False

    @property
    def subsections(self) -> list["Section"]:
        return [block for block in self.blocks if isinstance(block, Section) and block.anchor]


Block: TypeAlias = Paragraph | Bullets | Table | CellLineTable | EveryFeature | Figure | Columns | Fold | Section


@dataclass(frozen=True)
class Document:
    """``sections`` are read in order. The page opens one of the ``entries`` beside them, when a reader asks for it."""

    title: str
    subtitle: str
    sections: Sequence[Section]
    entries: Sequence[Section] = field(default_factory=list)


def printed(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield every block of print and Markdown, in order."""
    for block in blocks:
        if isinstance(block, Fold) and not block.printed:
            continue
        yield block
        if isinstance(block, Section | Columns | Fold):
            yield from printed(block.blocks)
