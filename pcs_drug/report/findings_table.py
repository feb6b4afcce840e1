"""Findings as the rows of a table. Wherever they are listed, they have these columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pcs_drug.data.provenance import count
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.tables import Column, Table, estimates, exported, numbers, words
from pcs_drug.report.text import Span, Text, aside, flag, folded
from pcs_drug.wording import p_value, significant


def findings_table(evidence: Evidence, findings: Sequence[Any], name: str, caption: Text) -> Table:
    """Tabulate rows of `Found`, without the columns that would say nothing. The export has all of ``findings()``."""
    found = evidence.found
    has_several_drugs = len({row.drug for row in findings}) > 1

    def text(title: str, field: str, cell: Any = None, menu: bool = False) -> Column:
        cells = None if cell is None else map(cell, findings)
        return words(title, [getattr(row, field) for row in findings], cells, field=field, menu=menu)

    def annotation(field: str) -> Column:
        known = evidence.drug_info[field].to_dict()
        values = ["" if found.is_general(row) else known[row.drug] for row in findings]
        return Column(field.title(), {field: values}, menu=True)

    lines = numbers("Lines", [row.n_lines for row in findings], field="n_lines")
    columns = [
        text("Drug", "drug", lambda row: _drugs(evidence, row)).only_if(has_several_drugs),
        text("Feature", "feature", lambda row: _feature(evidence, row)),
        text("View", "view", menu=True).only_if(len(found.levels) > 1),
        text("Direction", "direction", found.direction, menu=True),
        effect_column(evidence, findings),
        numbers("q", [row.q_value for row in findings], p_value, field="q_value"),
        replace(lines, cells=[_lines(row) for row in findings]),
        text("Breaks under", "breaks_under", lambda row: folded(found.breaks(row), 1, "; ") or "nothing"),
        *([text("Test set", "test_holds", test_verdict)] if found.tested else []),
        replace(text("Scope", "scope", menu=True), cells=None),
        *(annotation(field) for field in ("target", "pathway") if evidence.drug_info[field].any()),
        Column("", {"label": [found.label(row) for row in findings]}),
        exported(findings),
    ]
    return Table(name, caption, columns)


def effect_column(evidence: Evidence, findings: Sequence[Any]) -> Column:
    """Return the effects and their intervals. One that is not on the study's first response says what it is on."""
    column = estimates("Effect (95% interval)", findings)
    usual = evidence.found.discovery.comparisons.units(0)
    cells = [
        cell if row.units == usual else [*cell, " ", aside(f"in {row.units}")]  # type: ignore[list-item]
        for row, cell in zip(findings, column.cells or (), strict=True)
    ]
    return replace(column, cells=cells)


def test_verdict(finding: Any) -> Text:
    if np.isnan(finding.test_p_value):
        return "not testable"
    figures = aside(f"{significant(finding.test_effect)}, p\xa0{p_value(finding.test_p_value)}")
    return ["holds" if finding.test_holds else flag("not confirmed"), " ", figures]


def _drugs(evidence: Evidence, finding: Any) -> Text:
    if not evidence.found.is_general(finding):
        return evidence.link(finding.drug)
    others = count(len(evidence.found.drugs_of(finding)) - 1, "other")
    return [evidence.link(finding.drug), " ", aside(f"and {others}: general", evidence.found.link(finding).target)]


def _feature(evidence: Evidence, finding: Any) -> Text:
    link = evidence.found.link(finding)._replace(style="strong")
    others: list[Span] = evidence.found.stand_ins(finding)
    if not others:
        return link
    rest = f" +{len(others) - 2:,}" if len(others) > 2 else ""
    return [link, " ", aside(f"or {', '.join(each.text for each in others[:2])}{rest}", link.target)]


def _lines(finding: Any) -> str:
    return ("" if np.isnan(finding.carriers) else f"{finding.carriers:,.0f} of ") + f"{finding.n_lines:,}"
