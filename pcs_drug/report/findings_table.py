"""Findings and markers as the rows of a table. Wherever they are listed, they have these columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pcs_drug.data.labels import feature_label, plain_label
from pcs_drug.markers.grade import GRADES
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.tables import Column, Table, estimates, exported, figures, texts, words
from pcs_drug.report.text import Span, Text, aside, flag, folded
from pcs_drug.wording import count, listed, p_value, significant


def findings_table(evidence: Evidence, findings: Sequence[Any], name: str, caption: Text) -> Table:
    """Tabulate rows of `Found`, without the columns that would say nothing. The export has all of ``findings()``."""
    found = evidence.found
    lines = figures("Lines", findings, "n_lines", str)
    columns = [
        exported(findings, *found.unsorted.columns),
        _drugs(evidence, findings),
        texts("Feature", findings, "feature", lambda row: _feature(evidence, row)),
        texts("View", findings, "view", menu=True).only_if(len(found.levels) > 1),
        *_statement(evidence, findings),
        replace(lines, cells=[_lines(row) for row in findings]),
        texts("Breaks under", findings, "breaks_under", lambda row: _weaknesses(evidence, row)),
        *([texts("Test set", findings, "test_holds", _test_verdict)] if found.tested else []),
        *_menus(evidence, findings),
        replace(texts("Explained by", findings, "explained_by", menu=True), cells=None),
        Column("", {"label": [found.label(row) for row in findings]}),
    ]
    return Table(name, caption, columns)


def markers_table(evidence: Evidence, markers: Sequence[Any], name: str, caption: Text) -> Table:
    """Tabulate rows of ``Answers.markers``. What is said of other choices and drugs is said of each one's lead."""
    found = evidence.found
    leads = [found.rows[marker.finding] for marker in markers]
    remarks = [_remarks(evidence, *pair) for pair in zip(markers, leads, strict=True)]
    columns = [
        exported(markers, *evidence.answers.short_list.columns),
        _drugs(evidence, markers),
        texts("Marker", markers, "marker", lambda row: _marker(evidence, row)),
        *_statement(evidence, markers),
        words("Remarks", ["; ".join(each) for each in remarks]).only_if(any(remarks)),
        *_menus(evidence, markers),
    ]
    return Table(name, caption, columns)


def _statement(evidence: Evidence, rows: Sequence[Any]) -> list[Column]:
    """An effect that is not on the study's first response says what it is on."""
    effects = estimates("Effect (95% interval)", rows)
    usual = evidence.found.discovery.comparisons.units(0)
    cells: list[Any] = list(effects.cells or ())
    for cell, row in zip(cells, rows, strict=True):
        if row.units != usual:
            cell.extend([" ", aside(f"in {row.units}")])
    grades = texts("Grade", rows, "grade", lambda row: Span(row.grade, "grade"), menu=True)
    return [
        texts("Direction", rows, "direction", evidence.found.direction, menu=True),
        replace(grades, order=GRADES),
        effects,
        figures("Expected", rows, "expected_effect", significant),
        figures("q", rows, "q_value", p_value),
    ]


def _drugs(evidence: Evidence, rows: Sequence[Any]) -> Column:
    found = evidence.found

    def cell(row: Any) -> Text:
        if not found.is_general(row) or hasattr(row, "marker"):
            return evidence.link(row.drug)
        others = count(len(found.drugs_of(row)) - 1, "other")
        return [evidence.link(row.drug), " ", aside(f"and {others}: general", found.link(row).target)]

    return texts("Drug", rows, "drug", cell).only_if(len({row.drug for row in rows}) > 1)


def _menus(evidence: Evidence, rows: Sequence[Any]) -> list[Column]:
    """Return the columns that filter the rows without being shown."""
    known = [{} if evidence.found.is_general(row) else evidence.annotations(row.drug) for row in rows]
    fields = {name: [each.get(name, "") for each in known] for name in ("target", "pathway")}
    fields["scope"] = [row.scope for row in rows]
    return [Column(name.title(), {name: values}, menu=True) for name, values in fields.items() if any(values)]


def _feature(evidence: Evidence, finding: Any) -> Text:
    link = evidence.found.link(finding)._replace(style="strong")
    others = evidence.found.stand_ins(finding, 2)
    if not others:
        return link
    rest = len(finding.stand_in_columns) - len(others)
    names = ", ".join(each.text for each in others) + (f" +{rest:,}" if rest else "")
    return [link, " ", aside(f"or {names}", link.target)]


def _marker(evidence: Evidence, marker: Any) -> Text:
    found = evidence.found
    link = found.link(found.rows[marker.finding], marker.marker)._replace(style="strong")
    label = found.label(marker)
    what = [label.removeprefix(f"{marker.marker} ")] if label != marker.marker else []
    first, *others = marker.views.split(", ")
    if len(found.levels) > 1 and (others or what != [first.removesuffix("s")]):  # not "mutation, in mutations"
        what.append(first + (f"; also {listed(others)}" if others else ""))
    return [link, " ", aside(", in ".join(what))] if what else link


def _weaknesses(evidence: Evidence, finding: Any) -> Text:
    found = evidence.found
    cell = folded(found.breaks(finding), 1, "; ") or ["nothing tested" if finding.untested else "nothing"]
    if finding.untested:
        cell += [" ", aside(f"not tested: {listed(found.untested(finding), 1)}")]
    if finding.explained_by:
        cell += [" ", aside(f"may be {listed(map(plain_label, found.names_in(finding.explained_by)), 1)}")]
    return cell


def _remarks(evidence: Evidence, marker: Any, lead: Any) -> list[str]:
    found = evidence.found
    remarks = ["marks most drugs"] if found.is_general(marker) else []
    if lead.drug != marker.drug:
        return remarks
    lists = {
        "supported by": [feature_label(name) for name in found.names_in(marker.features) if name != marker.feature],
        "breaks under": [f"“{choice.partition(': ')[2] or choice}”" for choice in found.breaks(lead)],
        "not tested under": found.untested(lead),
        "may be explained by": [plain_label(column) for column in found.names_in(lead.explained_by)],
    }
    if lead.borrowed_from and (evidence.grid.reference is not None or not lead.shared_with):
        lists["borrowed from"] = found.names_in(lead.borrowed_from)
    elif lead.shared_with:
        lists["shared with"] = found.names_in(lead.shared_with)
    if GRADES.index(marker.grade) > GRADES.index(lead.grade):
        remarks.append(f"{lead.grade} alone, but weaker beside the other markers")
    remarks += [f"{start} {listed(names, 2)}" for start, names in lists.items() if names]
    if found.tested and not np.isnan(lead.test_p_value):
        remarks.append("held on the test set" if lead.test_holds else "not confirmed on the test set")
    return remarks


def _test_verdict(finding: Any) -> Text:
    if np.isnan(finding.test_p_value):
        return "not testable"
    figures = aside(f"{significant(finding.test_effect)}, p\xa0{p_value(finding.test_p_value)}")
    return ["holds" if finding.test_holds else flag("not confirmed"), " ", figures]


def _lines(finding: Any) -> str:
    return ("" if np.isnan(finding.carriers) else f"{finding.carriers:,.0f} of ") + f"{finding.n_lines:,}"
