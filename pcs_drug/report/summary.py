"""The opening of a large screen, and the table of all findings, with how far to trust it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pcs_drug.data.labels import plain_label
from pcs_drug.markers.discovery import UNSEARCHED
from pcs_drug.markers.expected_effects import EXPECTED
from pcs_drug.markers.grade import GRADES, RULE
from pcs_drug.markers.opened import HOLDS_BELOW
from pcs_drug.report import verdicts
from pcs_drug.report.conclusion import best_marker, held_on_test_set
from pcs_drug.report.document import Block, Fold, Paragraph
from pcs_drug.report.findings_table import findings_table, markers_table
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.text import Span, Text, folded, strong
from pcs_drug.wording import count, listed, number, percent

_STRONGEST = 15
_CAUTIONS = 3


def strongest_markers(evidence: Evidence) -> Iterator[Block]:
    """Open a screen of many drugs with its surest markers, each of which is listed once."""
    found = evidence.found
    yield Paragraph(_headline(evidence), "lead")
    best = [best_marker(evidence, drug) for drug in evidence.grid.drugs]
    rows = [row for row in best if row is not None and not found.is_general(row)]
    rows.sort(key=lambda row: (GRADES.index(row.grade), row.q_value))
    distinct: dict[str, Any] = {}
    for row in rows:
        distinct.setdefault(row.marker, row)
    if rows:
        caption = "The surest of the drugs' best markers, each under its clearest drug. A drug leads to its brief."
        yield markers_table(evidence, list(distinct.values())[:_STRONGEST], "strongest markers", caption)
    general = [found.link(row, found.subject(row)) for row in found.rows if found.is_general(row)]
    if general:
        yield Paragraph([strong("Markers of most drugs:"), " ", *folded(general, 6), "."])


def summary(evidence: Evidence) -> Iterator[Block]:
    found = evidence.found
    if evidence.is_few:
        yield Paragraph(_headline(evidence), "lead")
    yield from (Paragraph(text, "caution") for text in _cautions(evidence))
    if found.rows:
        yield findings_table(
            evidence, found.rows, "findings", "All findings, surest first. A feature leads to its pictures."
        )
        yield Fold("Reading the table", [Paragraph(_columns(evidence))])
        yield Paragraph([strong("Grades."), f" {RULE}"])
    yield Paragraph([strong("What made and tested them."), f" {found.discovery.axes_in_words}"])
    yield Paragraph([strong("Chance findings."), f" {found.discovery.rule}"])
    yield Paragraph([strong("Prediction."), " ", *_prediction(evidence)])
    if len(evidence.fits.test_scores) or found.tested:
        yield Paragraph([strong("Test set."), *_test_set(evidence)])


def _headline(evidence: Evidence) -> str:
    found = evidence.found
    drugs = evidence.grid.drugs
    if not found.discovery.searches:
        return UNSEARCHED
    if not found.rows:
        return "There is no finding: no feature stands out from chance. Search for a gene to see how near it came."
    particular = [row for row in found.rows if not found.is_general(row)]
    n_general = len(found.rows) - len(particular)
    whose = drugs[0] if len(drugs) == 1 else f"{len({row.drug for row in particular}):,} of the {len(drugs):,} drugs"
    parts = [f"{count(len(particular), 'finding')} for {whose}"] if particular else []
    if n_general:
        parts.append(f"{count(n_general, 'marker')} of general sensitivity")
    rate = "" if evidence.alpha is None else f", at a false discovery rate of {percent(evidence.alpha)}"
    grades = Counter(row.grade for row in found.rows)
    graded = listed(f"{grades[grade]:,} {grade}" for grade in GRADES if grades[grade])
    tested = f" {held_on_test_set(found.rows)}" if found.tested else ""
    return f"{', and '.join(parts)}{rate}: {graded}.{tested} They are associations in cell lines, not causes."


def _columns(evidence: Evidence) -> str:
    found = evidence.found
    sentences = [f"The response is {evidence.grid.response().measure}.", found.discovery.effect_meaning, EXPECTED]
    if found.table["carriers"].notna().any():
        sentences.append("For an event, “Lines” counts those that have it.")
    if any(map(found.is_general, found.rows)):
        sentences.append("A general finding marks many drugs, and is listed once, with the effect on its strongest.")
    sentences += ["After “or” come a feature's stand-ins, which the data cannot tell from it.", found.discovery.holding]
    if found.full_lists:
        sentences.append(f"No drug has more than {evidence.top} findings in a view, so more may exist.")
    return " ".join(sentences)


def _prediction(evidence: Evidence) -> list[str | Span]:
    best = evidence.fits.best
    if best.empty:
        return ["No model could be fitted, so it is not known whether any drug can be predicted."]
    counts = (best["verdict"] == verdicts.BETTER).groupby(best["view"], sort=False).agg(["sum", "size"])
    views = listed(f"{better:,} of {count(size, 'drug')} from {view}" for view, better, size in counts.itertuples())
    text = f"On held-out lines, the best model is better than a baseline without omics for {views}. "
    return [text, Span("The prediction check", target="prediction"), " has each drug's figures."]


def _test_set(evidence: Evidence) -> Iterator[str | Span]:
    fits = evidence.fits
    if evidence.found.tested:
        yield f" {held_on_test_set(evidence.found.rows)} One holds there if its effect goes the same way, "
        yield f"with the same things held fixed, at a one-sided p below {HOLDS_BELOW}."
    if len(fits.test_scores):
        validation, test = fits.test_scores[[f"validation_{fits.metric}", fits.metric]].dropna().mean()
        yield f" The tested fits have a mean {fits.metric_name} of {number(test)}, against "
        yield f"{number(validation)} in validation."
    yield from (" The record has ", Span(count(len(fits.openings), "opening"), target="test"), ".")


def _cautions(evidence: Evidence) -> Iterator[Text]:
    if evidence.alpha is None:
        yield "No limit was set on false findings, so no error rate holds for this list. Judge each by its q-value."
    if not evidence.grid.data.tissue_known.any():
        yield "No tissues are known, so a finding may mark a lineage and not the response."
    explained = evidence.found.explained
    if explained:
        names = (f"{plain_label(column)} ({count(len(rows), 'finding')})" for column, rows in explained.items())
        link = Span("See which findings", target="unused")
        yield [
            "Sample columns that were not held fixed may explain some findings: ",
            *folded(names, 5),
            ". ",
            link,
            ".",
        ]
    untested = evidence.found.choices.dropna(subset="reason").query("holds.isna() and kind == choice")
    for (axis, reason), choices in islice(untested.groupby(["axis", "reason"], observed=True)["choice"], _CAUTIONS):
        yield [
            f"Some findings could not be tested under these choices of {axis}: ",
            *folded(choices.unique(), 3),
            f". {reason}",
        ]
    if len(evidence.fits.failures):
        link = Span("failed tasks", target="failures")
        failed = count(len(evidence.fits.failures), "fit")
        yield [f"{failed} failed, and the scores and stability lack them: see the ", link, "."]
