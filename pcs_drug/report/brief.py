"""A drug's brief: its conclusion, its markers and the answers to the other questions, on two pages."""

from collections.abc import Iterator
from typing import Any

from pcs_drug.report.brief_parts import parts
from pcs_drug.report.conclusion import conclusion, unknowns
from pcs_drug.report.document import Block, Bullets, Columns, Paragraph, Section
from pcs_drug.report.findings_table import markers_table
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.text import Span
from pcs_drug.wording import count

MARKERS_LISTED = 5
_MARKERS_DRAWN = 2


def brief(evidence: Evidence, drug: str) -> Section:
    blocks: list[Block] = [
        Paragraph(_particulars(evidence, drug), "note"),
        Paragraph(conclusion(evidence, drug), "lead"),
        *_markers(evidence, drug, evidence.answers.markers.rows(drug)),
        Columns(list(parts(evidence, drug))),
        Section("", "What is not known", [Bullets(list(unknowns(evidence, drug)))]),
    ]
    return Section(evidence.link(drug).target, drug, blocks, is_brief=True)


def _particulars(evidence: Evidence, drug: str) -> str:
    known = "".join(f" {name.title()}: {text}." for name, text in evidence.annotations(drug).items())
    sealed = " outside the test set" if evidence.grid.test.any() else ""
    return f"Measured as {evidence.grid.data.measure} in {count(evidence.n_lines(drug), 'line')}{sealed}.{known}"


def _markers(evidence: Evidence, drug: str, markers: list[Any]) -> Iterator[Block]:
    if not markers:
        return
    caption: list[str | Span] = [
        f"The first {MARKERS_LISTED} of its {len(markers)} markers. " if len(markers) > MARKERS_LISTED else "",
        f"An effect is the change in {evidence.found.discovery.comparisons.units(0)} for one SD more, or for having ",
        "the event, and “Expected” is what new lines should show. Grade and q hold the other markers fixed. See the ",
        Span("report's glossary", target="glossary"),
        ".",
    ]
    yield markers_table(evidence, markers[:MARKERS_LISTED], f"{drug} markers", caption)
    remark = " beside the other markers" if len(markers) > 1 else ""
    pictures = evidence.pictures
    drawn = markers[:_MARKERS_DRAWN]
    yield Columns([pictures.as_stated(row, remark) or pictures.as_measured(row, remark) for row in drawn])
