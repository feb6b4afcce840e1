"""The opening: the table of findings, and how far to trust it."""

from collections.abc import Iterator

from pcs_drug.data.provenance import count
from pcs_drug.markers.discovery import UNSEARCHED
from pcs_drug.report import verdicts
from pcs_drug.report.document import Block, Paragraph, Span, Text, folded, strong
from pcs_drug.report.findings_table import findings_table
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.wording import listed, number, percent


def summary(evidence: Evidence) -> Iterator[Block]:
    yield Paragraph(_headline(evidence), "lead")
    yield from (Paragraph(text, "caution") for text in _cautions(evidence))
    if evidence.found.rows:
        caption = "All findings, strongest first. A feature links to its picture."
        yield findings_table(evidence, evidence.found.rows, caption)
        yield Paragraph([strong("Reading the table."), " ", _columns(evidence)])
    marked = {finding.drug for finding in evidence.found.rows if finding.scope != "general"}
    if others := [drug for drug in evidence.grid.drugs if drug not in marked]:
        yield Paragraph([strong("No specific finding:"), " ", *folded(map(evidence.link, others), 24), "."])
    yield Paragraph([strong("Chance findings."), f" {evidence.found.rule}"])
    yield Paragraph([strong("Prediction."), " ", *_prediction(evidence)])
    if len(evidence.test_scores) or evidence.found.tested:
        yield Paragraph([strong("Test set."), *_test_set(evidence)])


def _headline(evidence: Evidence) -> str:
    findings, drugs = evidence.found.table, len(evidence.grid.drugs)
    if not evidence.found.searched:
        return UNSEARCHED
    if findings.empty:
        return (
            "There is no finding: no feature stands out from chance. Search for a gene or drug to see how near it came."
        )
    specific, general = findings[findings["scope"] != "general"], (findings["scope"] == "general").sum()
    whose = evidence.grid.drugs[0] if drugs == 1 else f"{specific['drug'].nunique():,} of the {drugs:,} drugs"
    parts = [f"{count(len(specific), 'specific finding')} for {whose}"] * bool(len(specific))
    parts += [f"{count(general, 'marker')} of general sensitivity"] * bool(general)
    rate = "" if evidence.alpha is None else f", at a false discovery rate of {percent(evidence.alpha)}"
    held = (findings["breaks_under"] == "").sum()
    tried = evidence.found.choices.groupby("series", sort=False)["choice"].nunique()
    varied = listed(tried.index[tried > 1])
    survival = f" Of these, {held:,} {'survives' if held == 1 else 'survive'} every choice of {varied}." * bool(varied)
    return f"{', and '.join(parts)}{rate}.{survival} They are associations in cell lines, not causes."


def _columns(evidence: Evidence) -> str:
    found = evidence.found
    full = f" No drug has more than {evidence.top} findings in a view, so more may exist." * bool(found.full_lists)
    shared = " One that breaks only with what drugs share held fixed is common to several, and may be their target."
    shared *= any(adjustment.general for adjustment in evidence.grid.adjustments.values())
    events = " For an event, “Lines” counts those that have it." * bool(found.table["carriers"].notna().any())
    return (
        f"The response is {evidence.grid.response().measure}. {found.effect_meaning}{events} A specific finding "
        "belongs to one drug and its kind; a general one marks many drugs, and is listed once, with the effect on its "
        f"strongest. After “or” come a feature's stand-ins, which the data cannot tell from it. "
        f"{found.holding}{shared}{full}"
    )


def _prediction(evidence: Evidence) -> list[str | Span]:
    best = evidence.best
    if best.empty:
        return ["No model could be fitted, so it is not known whether any drug can be predicted."]
    counts = (best["verdict"] == verdicts.BETTER).groupby(best["view"], sort=False).agg(["sum", "size"])
    views = listed(f"{better:,} of {count(size, 'drug')} from {view}" for view, better, size in counts.itertuples())
    text = f"On held-out lines, the best model is better than a baseline without omics for {views}. "
    return [text, Span("The prediction check", target="prediction"), " has each drug's figures."]


def _test_set(evidence: Evidence) -> Iterator[str | Span]:
    if evidence.found.tested:
        testable = evidence.found.table.dropna(subset="test_p_value")
        held = testable["test_holds"].sum()
        yield f" Of the {count(len(testable), 'finding')} that could be tested there, {held:,} held."
    if len(evidence.test_scores):
        name, metric = evidence.metric
        validation, test = evidence.test_scores[[f"validation_{metric}", metric]].dropna().mean()
        yield f" The tested fits have a mean {name} of {number(test)}, against {number(validation)} in validation."
    yield from (" The record has ", Span(count(len(evidence.openings), "opening"), target="test"), ".")


def _cautions(evidence: Evidence) -> Iterator[Text]:
    if evidence.alpha is None:
        yield "No limit was set on false findings, so no error rate holds for this list. Judge each by its q-value."
    if "tissue" not in evidence.grid.data.samples:
        yield "No tissues are known, so a finding may mark a lineage and not the response."
    if len(unused := evidence.found.unused_columns):
        names = (f"{row.column} ({count(row.findings, 'finding')})" for row in unused.itertuples())
        link = Span("Sample columns that go with both the response and a finding", target="unused")
        yield [link, " were not held fixed, and may be its cause: ", *folded(names, 5), "."]
    if failed := len(evidence.failures):
        link = Span("failed tasks", target="failures")
        yield [f"{count(failed, 'fit')} failed, and the scores and stability lack them: see the ", link, "."]
