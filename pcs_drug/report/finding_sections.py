"""A section for each finding: what it says, its pictures, and how far to trust it."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from pcs_drug.data.provenance import count
from pcs_drug.plot.finding_figures import choices_chart, statement
from pcs_drug.plot.marker_figure import Variable, marker_chart, variables
from pcs_drug.report import verdicts
from pcs_drug.report.document import Block, Bullets, Columns, Figure, Fold, Paragraph, Section
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.tables import CellLineTable
from pcs_drug.report.text import Span, Text, flag, folded, strong
from pcs_drug.wording import number, p_value, percent, significant, with_interval


class Pictures(NamedTuple):
    """The cell lines behind a finding. The last of the ``figures`` shows it as it is stated."""

    figures: list[Figure]
    lines: CellLineTable


class FindingSections:
    """Writes each finding's section. Its pictures are made once, for the brief too."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._found = evidence.found
        self._pictures_at = cache(self._pictures)

    def pictures(self, finding: Any) -> Pictures:
        return self._pictures_at(finding.Index)

    def section(self, finding: Any) -> Section:
        pictures = self.pictures(finding)
        blocks: list[Block] = [
            Paragraph(self._claim(finding), "lead"),
            Columns(pictures.figures),
            Bullets([*self._facts(finding), *self._prediction(finding)]),
            Figure(choices_chart(finding, self._found.choices_of(finding))),
            Fold("Its cell lines, with their levels", [pictures.lines], printed=False),
        ]
        return Section(self._found.link(finding).target, self._found.title(finding), blocks)

    def _claim(self, finding: Any) -> Text:
        found = self._found
        effect = with_interval(finding.effect, finding.lower, finding.upper, None).replace("(", "(95% interval ")
        if np.isnan(finding.carriers):
            size = f"Over {count(finding.n_lines, 'line')}, one SD more changes {finding.units} by {effect}"
        else:
            others = f"{finding.n_lines - finding.carriers:,.0f}"
            size = (
                f"The {finding.carriers:,.0f} such lines differ from the other {others} by {effect} in {finding.units}"
            )
        held = found.held_fixed(finding)
        return [
            strong(f"Lines with {found.subject(finding)} {found.predicate(finding, finding.drug)}."),
            f" {size}{f', with {held} held fixed' if held else ''}. Its q-value is {p_value(finding.q_value)}. ",
            self._evidence.link(finding.drug)._replace(text="See the drug's brief"),
            ".",
        ]

    def _facts(self, finding: Any) -> Iterator[Text]:
        evidence, found = self._evidence, self._found
        if found.is_general(finding):
            drugs = found.drugs_of(finding)
            marks = f" it marks lines that respond alike to many drugs, here {len(drugs):,}: "
            yield [strong("General:"), marks, *folded(map(evidence.link, drugs)), "."]
        if found.breaks(finding):
            yield [flag("Breaks under"), " ", *folded(found.breaks(finding), 6, "; "), "."]
        else:
            yield [strong("Survives"), " every choice that was tried, where a series of resamples counts as one."]
        if found.tested:
            yield [strong("Test set:"), f" {_tested(finding)}."]
        others = found.stand_ins(finding)
        if others:
            yield [strong("Stand-ins,"), " which could as well be the marker: ", *folded(others), "."]
        if finding.same_gene:
            yield [strong("The same gene"), f" is also found as {finding.same_gene}."]
        if found.label(finding) != finding.feature:
            yield [strong("Its name"), f" in {finding.view} is ", Span(finding.feature, "code"), "."]

    def _prediction(self, finding: Any) -> Iterator[Text]:
        sentences = []
        if not np.isnan(finding.stability):
            sentences.append(f"The models choose this signal in {percent(finding.stability)} of the resamples.")
        if not np.isnan(finding.gain):
            sentences.append(
                f"It adds {number(finding.gain, 3)} to the R² of lines left out, beyond what is held fixed."
            )
        best = self._best.get((finding.drug, self._found.levels[finding.view].view))
        if best:
            sentences.append(verdicts.sentence(best))
        if sentences:
            yield [strong("Prediction."), f" {' '.join(sentences)}"]

    @cached_property
    def _best(self) -> dict[tuple[str, str], Any]:
        return {(row.drug, row.view): row for row in self._evidence.fits.best.itertuples()}

    def _pictures(self, place: int) -> Pictures:
        found, tissues = self._found, self._evidence.tissues
        finding = found.rows[place]
        points = found.discovery.points(finding.drug, finding.view, finding.feature)
        level, response = variables(points, finding.view, finding.feature)
        view = f" ({finding.view})" if len(found.levels) > 1 else ""
        title = f"{found.label(finding)}{view} and {finding.drug}"
        held = found.held_fixed(finding)
        subtitle = statement(finding) + (f"; {held} held fixed" if held else "")
        measure = self._evidence.grid.data.measure
        measured = Variable(measure.name, self._evidence.response(finding.drug), measure.classes)
        is_rescaled = isinstance(self._evidence.grid.axes.response.choices[finding.response], str)
        shown = measured if is_rescaled else response
        charts = [marker_chart(title, level, shown, tissues, subtitle, one_slope=not held)]
        if held and not response.groups:
            level_left = Variable(f"{level.name}, adjusted", points["adjusted_level"].to_numpy())
            response_left = Variable(f"{response.name}, adjusted", points["adjusted"].to_numpy())
            across = level if level.groups else level_left
            charts.append(marker_chart(f"{title}, adjusted", across, response_left, tissues, subtitle, one_slope=True))
        lines = CellLineTable(
            f"cell lines of {finding.feature} and {finding.drug}",
            "",
            {"drug": finding.drug, "view": finding.view, "feature": finding.feature},
            {"level": (level.name, level.values), "response": (shown.name, shown.values)},
            descending=True,
        )
        return Pictures([Figure(chart) for chart in charts], lines)


def _tested(finding: Any) -> str:
    if np.isnan(finding.test_p_value):
        return "it could not be tested there"
    verdict = "it holds" if finding.test_holds else "not confirmed, which few test lines can also cause"
    return f"{verdict} (effect {significant(finding.test_effect)}, p {p_value(finding.test_p_value)})"
