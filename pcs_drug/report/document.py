"""The parts of a document. They hold plain text, which each format escapes in its own way."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

#: A longer table is folded in HTML, and a much longer one is cut.
FOLDED_ROWS, MOST_ROWS = 30, 1000


@dataclass(frozen=True)
class Span:
    """Text with a style, or a link to the section whose anchor is ``target``."""

    text: str
    style: Literal["plain", "strong", "flag", "code", "aside"] = "plain"
    target: str = ""


Text: TypeAlias = str | Span | Sequence[str | Span]


def strong(text: str) -> Span:
    return Span(text, "strong")


def flag(text: str) -> Span:
    """Mark what a reviewer should not miss."""
    return Span(text, "flag")


def aside(text: str) -> Span:
    """Set a remark below the text of a table's cell."""
    return Span(text, "aside")


@dataclass(frozen=True)
class Paragraph:
    text: Text
    role: Literal["body", "lead", "caution", "narrative"] = "body"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Text]


@dataclass(frozen=True)
class Table:
    """A header that ends in ``>`` marks a column of numbers."""

    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Text]]
    searchable: bool = False

    @classmethod
    def of(cls, caption: str, columns: Mapping[str, Sequence[Text]]) -> "Table":
        """Build a table from its columns by header, without those that are empty."""
        kept = {header: cells for header, cells in columns.items() if cells}
        return cls(caption, list(kept), list(zip(*kept.values(), strict=True)))

    @property
    def columns(self) -> list[tuple[str, bool]]:
        """Each column's title, and whether it holds numbers."""
        return [(header.removesuffix(">"), header.endswith(">")) for header in self.headers]

    @property
    def folded(self) -> bool:
        return len(self.rows) > FOLDED_ROWS and not self.searchable

    @property
    def shown(self) -> Sequence[Sequence[Text]]:
        return self.rows if self.searchable else self.rows[:MOST_ROWS]


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    png: bytes
    size: tuple[int, int]  #: in pixels


Block: TypeAlias = "Paragraph | Bullets | Table | Figure | Section"


@dataclass(frozen=True)
class Section:
    """``listed`` says whether the table of contents names it."""

    anchor: str
    title: str
    blocks: Sequence[Block]
    listed: bool = True

    @property
    def subsections(self) -> list["Section"]:
        return [block for block in self.blocks if isinstance(block, Section) and block.listed]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]

    @property
    def figures(self) -> list[Figure]:
        """The figures, in the order in which they are numbered."""
        return list(_figures(self.sections))


def _figures(blocks: Iterable[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Section):
            yield from _figures(block.blocks)
