"""A drug's brief: its conclusion, its markers and the answers to the other questions, on two pages."""

from collections.abc import Iterator
from typing import Any

from pcs_drug.data.provenance import count
from pcs_drug.report.conclusion import conclusion, unknowns
from pcs_drug.report.document import Block, Bullets, Columns, Paragraph, Section
from pcs_drug.report.finding_sections import FindingSections
from pcs_drug.report.findings_table import findings_table
from pcs_drug.report.gathering import Evidence

_MARKERS_LISTED = 5
_MARKERS_DRAWN = 2


class Briefs:
    def __init__(self, evidence: Evidence, finding_sections: FindingSections) -> None:
        self._evidence = evidence
        self._finding_sections = finding_sections

    def of(self, drug: str) -> Section:
        evidence = self._evidence
        markers = [row for row in evidence.found.of_drug[drug] if not evidence.found.is_general(row)]
        blocks: list[Block] = [
            Paragraph(self._particulars(drug), "note"),
            Paragraph(conclusion(evidence, drug), "lead"),
            *self._markers(drug, markers),
            Section("", "What is not known", [Bullets(list(unknowns(evidence, drug)))]),
        ]
        return Section(evidence.link(drug).target, drug, blocks, is_brief=True)

    def _particulars(self, drug: str) -> str:
        evidence = self._evidence
        info = evidence.drug_info.loc[drug]
        known = "".join(f" {name.title()}: {info[name]}." for name in ("target", "pathway") if info[name])
        sealed = " outside the test set" if evidence.grid.test.any() else ""
        return f"Measured as {evidence.grid.data.measure} in {count(evidence.n_lines(drug), 'line')}{sealed}.{known}"

    def _markers(self, drug: str, markers: list[Any]) -> Iterator[Block]:
        if markers:
            yield findings_table(self._evidence, markers[:_MARKERS_LISTED], f"{drug} markers", "")
            yield Columns([self._finding_sections.pictures(row).figures[-1] for row in markers[:_MARKERS_DRAWN]])
