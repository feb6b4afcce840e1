"""What a study shows of itself in a notebook or a terminal. Showing it never starts a search or a fit."""

from collections.abc import Sequence
from math import prod

import pandas as pd

from pcs_drug.analysis.progress import status
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.discovery import Discovery
from pcs_drug.report.brief import brief
from pcs_drug.report.document import Block, Bullets, Figure, Paragraph, Section, printed
from pcs_drug.report.gathering import FEW_DRUGS, Evidence
from pcs_drug.report.rendering import as_fragment
from pcs_drug.report.summary import strongest_markers
from pcs_drug.report.tables import Table, counts, words
from pcs_drug.report.text import Span, as_plain, strong
from pcs_drug.wording import count, listed, some

#: A larger grid takes too long to look up in the store whenever it is displayed.
_MOST_COUNTED = 300_000


class Display:
    """Part of a report. A notebook shows it with its pictures, and ``print`` gives its text."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, map(_as_text, printed(self.blocks))))

    def _repr_html_(self) -> str:
        return as_fragment(self.blocks)


def briefs(grid: Grid, drug: str | None, top: int, alpha: float | None) -> Display:
    """Return the brief of one drug, or those of all in a study of few."""
    if drug is None and len(grid.drugs) > FEW_DRUGS:
        raise InputError(f"Say which drug's brief to show: {some(grid.drugs)}.")
    drugs = grid.drugs if drug is None else grid.narrowed([drug]).drugs
    evidence = Evidence(grid, top, alpha, about=drugs)
    return Display([brief(evidence, name) for name in drugs])


def overview(grid: Grid, with_findings: bool = False) -> Display:
    """Return a study's axes and tasks. If asked, and if its findings are at hand, what they say comes first."""
    known = Discovery.at_hand(grid) if with_findings else None
    if known is None:
        return Display(_declaration(grid))
    evidence = Evidence(grid, known.top, known.alpha)
    if evidence.is_few:
        return Display([*(brief(evidence, drug) for drug in grid.drugs), Section("", "The study", _declaration(grid))])
    advice = Paragraph(["For one drug's brief: ", Span(f"study.brief({grid.drugs[0]!r})", "code")])
    return Display([*strongest_markers(evidence), advice, Section("", "The study", _declaration(grid))])


def _declaration(grid: Grid) -> list[Block]:
    axes = {"drug": grid.drugs} | {axis.name: tuple(axis.choices) for axis in (*grid.axes, grid.omissions) if axis}
    labels = words("Labels", [listed(choices, 4) for choices in axes.values()])
    tables = [Table("axes", "", [words("Axis", axes), counts("Choices", map(len, axes.values())), labels])]
    notes = []
    size = len(grid.drugs) * prod(len(axis.choices) for axis in grid.axes if axis.name != "adjustment")
    if size > _MOST_COUNTED:
        tasks = f"up to {size:,} perturbed tasks"
        notes.append("The grid is large: status() counts its tasks and those that are stored.")
    else:
        progress = status(grid)
        total, stored, failed = progress[["tasks", "stored", "failed"]].sum()
        tasks = f"{count(total, 'task')}, {stored:,} stored, {failed:,} failed"
        tables.append(_tasks(progress))
        if failed:
            notes.append("failures() says why tasks failed; they will be tried again.")
    if grid.screen is not None and grid.only is not None:
        kept = {drug for drug, _, _ in grid.only} & set(grid.drugs)
        notes.append(f"Screened: {len(kept):,} of {count(len(grid.drugs), 'drug')} kept a model; see screening().")
    where = f"in {grid.store.path.name}" if grid.store.path else "in memory only"
    notes.append(f"Results are kept {where}. A question runs only the tasks that it lacks.")
    narrowing = f"study.select(drugs={list(grid.drugs[:2])}, models={list(grid.axes.model.choices)[:1]})"
    return [
        Paragraph(strong(f"Study of {count(len(grid.data.lines), 'cell line')}: {tasks}")),
        *tables,
        Paragraph(" ".join(notes)),
        Paragraph(["To narrow it: ", Span(narrowing, "code")]),
    ]


def _tasks(progress: pd.DataFrame) -> Table:
    stored = {(row.model, row.purpose): f"{row.stored:,} of {row.tasks:,}" for row in progress.itertuples()}
    failed = progress.groupby("model", sort=False)["failed"].sum()
    columns = [
        words("Model", failed.index),
        words("Validation stored", [stored[model, "validation"] for model in failed.index]),
        words("Stability stored", [stored.get((model, "stability"), "prediction only") for model in failed.index]),
        counts("Failed", failed),
    ]
    return Table("tasks", "", columns)


def _as_text(block: Block) -> str:
    match block:
        case Section():
            return f"{block.title}\n{('=' if block.is_brief else '-') * len(block.title)}"
        case Paragraph():
            return as_plain(block.text)
        case Figure():
            return f"{block.words} {block.caption}".strip()
        case Bullets():
            return "\n".join(f"- {as_plain(item)}" for item in block.items)
        case Table():
            rows = [[column.title for column in block.shown], *([as_plain(cell) for cell in row] for row in block.rows)]
            widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
            formats = [
                f"{'>' if each.numeric else '<'}{width}" for each, width in zip(block.shown, widths, strict=True)
            ]
            lines = ["  ".join(map(format, row, formats)).rstrip() for row in rows]
            return "\n".join([as_plain(block.caption), *lines]).strip("\n")
    return ""
