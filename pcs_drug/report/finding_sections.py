"""A section for each finding: what it says, its pictures, and how far to trust it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from pcs_drug.data.labels import plain_label
from pcs_drug.plot.finding_figures import choices_chart
from pcs_drug.plot.screen_figure import by_screen_chart
from pcs_drug.report import verdicts
from pcs_drug.report.document import Block, Bullets, Columns, Figure, Fold, Paragraph, Section
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.text import Span, Text, flag, folded, strong
from pcs_drug.wording import count, listed, number, p_value, significant, with_interval

_STAND_INS_LISTED = 40


def finding_sections(evidence: Evidence) -> Iterator[Section]:
    found = evidence.found
    screens = evidence.answers.by_screen
    pictures = evidence.pictures
    best = {(row.drug, row.view): row for row in evidence.fits.best.itertuples()}
    markers = defaultdict(list)
    for marker in (row for drug in evidence.grid.drugs for row in evidence.answers.markers.rows(drug)):
        markers[marker.finding, marker.drug].append(marker)
    for finding in found.rows:
        facts = [
            *_belief(evidence, finding),
            *_names(evidence, finding, markers[finding.Index, finding.drug]),
            _models(finding, best.get((finding.drug, found.levels[finding.view].view))),
        ]
        blocks: list[Block] = [
            Paragraph(_claim(evidence, finding), "lead"),
            Columns(list(filter(None, [pictures.as_measured(finding), pictures.as_stated(finding)]))),
            Bullets(facts),
            Figure(choices_chart(finding, found.choices_of(finding))),
        ]
        rows = [row for row in screens.rows(finding.drug) if (row.view, row.feature) == (finding.view, finding.feature)]
        if rows:
            blocks.append(Figure(by_screen_chart(screens.frame(rows), evidence.grid.data.measure.higher_is_sensitive)))
        blocks.append(Fold("Its cell lines, with their levels", [pictures.cell_lines(finding)], printed=False))
        yield Section(found.link(finding).target, found.title(finding), blocks)


def _claim(evidence: Evidence, finding: Any) -> Text:
    found = evidence.found
    effect = with_interval(finding.effect, finding.lower, finding.upper, None).replace("(", "(95% interval ")
    if np.isnan(finding.carriers):
        size = f"Over {count(finding.n_lines, 'line')}, one SD more changes {finding.units} by {effect}"
    else:
        others = f"{finding.n_lines - finding.carriers:,.0f}"
        size = f"The {finding.carriers:,.0f} such lines differ from the other {others} by {effect} in {finding.units}"
    held = found.held_fixed(finding)
    return [
        strong(f"Lines with {found.subject(finding)} {found.predicate(finding, finding.drug)}."),
        f" {size}{f', with {held} held fixed' if held else ''}. New lines should show about ",
        f"{significant(finding.expected_effect)}. Its q-value is {p_value(finding.q_value)}. ",
        evidence.link(finding.drug)._replace(text="See the drug's brief"),
        ".",
    ]


def _belief(evidence: Evidence, finding: Any) -> Iterator[Text]:
    found = evidence.found
    yield [strong("Grade:"), " ", Span(finding.grade, "grade"), f" {finding.grade_reason}"]
    if found.is_general(finding):
        drugs = found.drugs_of(finding)
        marks = f" it marks lines that respond alike to many drugs, here {len(drugs):,}: "
        yield [strong("General:"), marks, *folded(map(evidence.link, drugs)), "."]
    if finding.breaks_under:
        yield [flag("Breaks under"), " ", *folded(found.breaks(finding), 6, "; "), "."]
    elif not finding.untested:
        yield [strong("Survives"), " every choice, where a series of resamples counts as one."]
    if finding.untested:
        yield [flag("Could not be tested"), " under ", *folded(found.untested(finding), 6, "; "), "."]
    if finding.explained_by:
        columns = listed(map(plain_label, found.names_in(finding.explained_by)))
        yield [flag("May be explained"), f" by {columns}: holding that fixed takes away over half of its effect."]
    if found.tested:
        yield [strong("Test set:"), f" {_tested(finding)}."]
    if finding.shared_with:
        yield [strong("Shared with"), " ", *folded(map(evidence.link, found.names_in(finding.shared_with))), "."]
    if finding.borrowed_from:
        weight = f". As their marker it counted {significant(finding.prior_weight)} times as much as a typical feature."
        lenders = map(evidence.link, found.names_in(finding.borrowed_from))
        yield [strong("Borrowed"), " from ", *folded(lenders), weight]


def _names(evidence: Evidence, finding: Any, markers: list[Any]) -> Iterator[Text]:
    found = evidence.found
    for marker in markers:
        if marker.named_because or ";" in marker.evidence:
            yield [strong(f"It leads the marker {marker.marker}:"), f" {marker.evidence}. {marker.named_because}"]
    others = found.stand_ins(finding, _STAND_INS_LISTED)
    if others:
        rest = len(finding.stand_in_columns) - len(others)
        end = f". study.stand_ins() has the other {rest:,}." if rest else "."
        yield [strong("Stand-ins,"), " which could as well be the marker: ", *folded(others), end]
    if finding.same_gene:
        yield [strong("The same gene"), f" is also found as {finding.same_gene}."]
    if found.label(finding) != finding.feature:
        yield [strong("Its name"), f" in {finding.view} is ", Span(finding.feature, "code"), "."]


def _models(finding: Any, best: Any) -> Text:
    sentences = [f"How often each chooses it across resamples: {finding.models}."]
    if not np.isnan(finding.gain):
        sentences.append(f"It adds {number(finding.gain, 3)} to the R² of lines left out, beyond what is held fixed.")
    if best:
        sentences.append(verdicts.sentence(best))
    return [strong("The models."), f" {' '.join(sentences)}"]


def _tested(finding: Any) -> str:
    if np.isnan(finding.test_p_value):
        return "it could not be tested there"
    verdict = "it holds" if finding.test_holds else "not confirmed, which few test lines can also cause"
    return f"{verdict} (effect {significant(finding.test_effect)}, p {p_value(finding.test_p_value)})"
