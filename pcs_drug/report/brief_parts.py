"""The parts of a brief after its markers. A question that has no answer for a drug gets no part."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pcs_drug.data.labels import feature_label, plain_label
from pcs_drug.data.samples import UNKNOWN
from pcs_drug.markers.compound.answers import LEVEL
from pcs_drug.markers.compound.cutoffs import cuts, measure_of_threshold
from pcs_drug.plot.compound_figures import cutoff_chart, indications_chart, similar_drugs_chart
from pcs_drug.plot.screen_figure import by_screen_chart
from pcs_drug.report import answer_tables
from pcs_drug.report.conclusion import best_cutoff
from pcs_drug.report.document import Block, Figure, Paragraph, Section
from pcs_drug.report.gathering import Evidence
from pcs_drug.wording import listed, percent, significant

# So many rows of each fit on the two pages. The tables behind the brief have all.
_SIMILAR = 5
_TISSUES = 8
_ROWS = 3
_FINDINGS_BY_SCREEN = 2
_LINES_FOR_A_PREVALENCE = 5


def parts(evidence: Evidence, drug: str) -> Iterator[Section]:
    for title, write in _PARTS.items():
        blocks = list(write(evidence, drug))
        if blocks:
            yield Section("", title, blocks)


def _similar_drugs(evidence: Evidence, drug: str) -> Iterator[Block]:
    answer = evidence.answers.similar_drugs
    rows = answer.rows(drug)
    shown = sorted(sorted(rows, key=lambda row: not row.alike)[:_SIMILAR])
    if shown:
        notes = answer.table.attrs
        yield Figure(
            similar_drugs_chart(answer.frame(shown)), f"Compared with {notes['among']}. {notes['notes']}".strip()
        )


def _indications(evidence: Evidence, drug: str) -> Iterator[Block]:
    answer = evidence.answers.indications
    rows = answer.rows(drug)
    shown = sorted(
        sorted(rows, key=lambda row: (row.q_value > LEVEL, row.direction == "resistant", row.q_value))[:_TISSUES]
    )
    if shown:
        caption = f"{len(shown)} of the {len(rows)} tissues." if len(shown) < len(rows) else ""
        yield Figure(indications_chart(answer.frame(shown), evidence.grid.response().measure), caption)


def _subgroups(evidence: Evidence, drug: str) -> Iterator[Block]:
    answer = evidence.answers.subgroups
    rows = sorted(answer.rows(drug), key=lambda row: row.q_value)
    if rows:
        yield answer_tables.subgroups(evidence, rows[:_ROWS], f"{drug} best subgroups", _first_of(rows))
    elif not answer.reason and evidence.found.discovery.searches:
        yield Paragraph("No marker was found that acts in one tissue or genotype alone.")


def _cutoff(evidence: Evidence, drug: str) -> Iterator[Block]:
    answers = evidence.answers
    measure = measure_of_threshold(evidence.grid)
    for row in best_cutoff(evidence, drug):
        by_tissue = [
            each for each in answers.prevalence.rows(drug) if (each.view, each.feature) == (row.view, row.feature)
        ]
        commonest = [
            f"{plain_label(each.tissue)} ({percent(each.prevalence)})"
            for each in by_tissue
            if each.n_lines >= _LINES_FOR_A_PREVALENCE and each.n_positive and each.tissue != UNKNOWN
        ]
        sentences = [f"Positive lines are commonest in {listed(commonest[:_ROWS])}."] if len(commonest) > 1 else []
        if not measure.classes and row.units != "event":  # the other charts say so themselves
            bound = "at least" if measure.higher_is_sensitive else "at most"
            sentences.insert(0, f"A line responds if its {measure.name} is {bound} {significant(row.responder)}.")
        yield Figure(cutoff_chart(cuts(evidence.grid)[row.Index], measure), " ".join(sentences))


def _lines_to_test(evidence: Evidence, drug: str) -> Iterator[Block]:
    rows = evidence.answers.of_markers(evidence.answers.lines_to_test, drug)
    if not rows:
        return
    first = rows[0]
    caption = f"Pairs that differ in {feature_label(first.feature)}. If it is a true marker, the chance that they "
    caption += f"confirm it is {percent(first.chance)}."
    if first.not_told_from:
        rivals = map(feature_label, evidence.found.names_in(first.not_told_from))
        caption += f" They cannot tell it from {listed(rivals, 2)}."
    yield answer_tables.lines_to_test(evidence, rows, f"{drug} lines to test", caption)


def _targets(evidence: Evidence, drug: str) -> Iterator[Block]:
    rows = evidence.answers.targets.rows(drug)
    tested = [row for row in rows if not np.isnan(row.p_value)]
    if tested:
        clear = sum(row.q_value <= LEVEL for row in tested)
        caption = f"Features that go with the response: {clear} of the {len(tested)} that measure a target."
        yield answer_tables.targets(evidence, tested[:_ROWS], f"{drug} best targets", f"{caption} {_first_of(tested)}")
    untested = {row.target for row in rows} - {row.target for row in tested}
    if untested:
        yield Paragraph(f"No feature could test {listed(sorted(untested), 4)}.", "note")


def _screens(evidence: Evidence, drug: str) -> Iterator[Block]:
    answers = evidence.answers
    leads: list[Any] = [evidence.found.rows[marker.finding] for marker in answers.markers.rows(drug)]
    wanted = {(lead.view, lead.feature) for lead in leads[:_FINDINGS_BY_SCREEN]}
    rows = [row for row in answers.by_screen.rows(drug) if (row.view, row.feature) in wanted]
    if rows:
        yield Figure(by_screen_chart(answers.by_screen.frame(rows), evidence.grid.data.measure.higher_is_sensitive))


def _first_of(rows: list[Any]) -> str:
    return f"These are the {_ROWS} surest of {len(rows)}." if len(rows) > _ROWS else ""


_PARTS: dict[str, Callable[[Evidence, str], Iterator[Block]]] = {
    "What it resembles": _similar_drugs,
    "Indications": _indications,
    "Subgroups": _subgroups,
    "Cut-off": _cutoff,
    "Lines to test": _lines_to_test,
    "Its annotated targets": _targets,
    "Screen by screen": _screens,
}
