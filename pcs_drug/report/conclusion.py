"""A drug's conclusion in plain words, and what is not known of it. Each sentence is said only where it is true."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pcs_drug.data.labels import feature_label, plain_label
from pcs_drug.markers.compound.answers import LEVEL
from pcs_drug.markers.compound.best_markers import NO_MARKER
from pcs_drug.markers.compound.cutoffs import cuts
from pcs_drug.markers.grade import GRADES
from pcs_drug.plot.compound_figures import cutoff_text
from pcs_drug.report.found import responding
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.text import Span, Text, folded, strong
from pcs_drug.wording import count, listed, p_value, percent

_NAMED = 3
#: A feature with a larger q-value is not near to being a finding.
_NEAR = 0.5
#: The conclusion names a subgroup's marker only at this q-value. Weaker ones are left to their table.
_SURE_SUBGROUP = 0.05
_FIT_REFERENCE = "a reference of five or more drugs, with lines of that tissue and a stated direction,"
#: Why a question has no answer for one drug, though it has for others.
_UNANSWERED = {
    "What it resembles": "It shares too few lines with any other drug.",
    "Indications": "It has too few lines in different tissues.",
    "Cut-off": "No marker is clear enough, or the lines cannot be parted into responders and others.",
    "Lines to test": "No two untested lines of one tissue differ in a marker that is clear enough.",
}


def conclusion(evidence: Evidence, drug: str) -> list[str | Span]:
    """Return a paragraph: the best marker and how far to believe it, and then a sentence for each other question."""
    headline, sentences = _markers(evidence, drug)
    for write in (_subgroup, _resemblance, _indications, _selection, _experiment):
        sentences += write(evidence, drug)
    return [strong(headline), "".join(f" {sentence}" for sentence in sentences)]


def best_marker(evidence: Evidence, drug: str) -> Any:
    """Return the first of a drug's best-graded markers, or None. One of general sensitivity comes last."""
    markers = evidence.answers.markers.rows(drug)
    return min(markers, key=lambda row: (evidence.found.is_general(row), GRADES.index(row.grade)), default=None)


def best_cutoff(evidence: Evidence, drug: str) -> list[Any]:
    """Return a list of at most one row: the cut-off of the `best_marker`, or else of the first marker that has one."""
    rows = evidence.answers.of_markers(evidence.answers.cutoffs, drug)
    return sorted(rows, key=lambda row: not _is_about_best(evidence, row))[:1]


def _is_about_best(evidence: Evidence, row: Any) -> bool:
    best = best_marker(evidence, row.drug)
    return (row.view, row.feature) == (best.view, best.feature)


def held_on_test_set(findings: Sequence[Any]) -> str:
    """Say how many findings held on a test set that has been opened."""
    tested = [row for row in findings if not np.isnan(row.test_p_value)]
    if not tested:
        return "No finding could be tested on the test set."
    held = sum(bool(row.test_holds) for row in tested)
    return f"On the test set, {held:,} of the {count(len(tested), 'finding')} that could be tested held."


def unknowns(evidence: Evidence, drug: str) -> Iterator[Text]:
    """Yield the near miss, the questions without an answer, and the limits that bear on this drug."""
    found, answers = evidence.found, evidence.answers
    markers = answers.markers.rows(drug)
    leads = [found.rows[marker.finding] for marker in markers]
    yield from _near_miss(evidence, drug)
    untested = dict.fromkeys(choice for lead in leads for choice in found.untested(lead))
    if untested:
        yield ["These choices could not be tested, so a marker may not survive them: ", *folded(untested, 3, "; "), "."]
    if not markers:
        yield f"A weak or rare marker can hide among {count(evidence.n_lines(drug), 'line')}, or be in no table."
    if evidence.grid.response().measure.higher_is_sensitive is None:
        yield "It is not stated which end of the measure is sensitive, so no line is called sensitive here."
    if any(
        row.q_value <= LEVEL and row.direction == "sensitive" and not row.scope
        for row in answers.indications.rows(drug)
    ):
        needed = "a reference, or more drugs," if evidence.grid.reference is None else _FIT_REFERENCE
        yield f"A sensitive tissue may be sensitive to every drug. It takes {needed} to tell."
    questions = {"What it resembles": answers.similar_drugs, "Indications": answers.indications}
    questions["Subgroups"] = answers.subgroups
    if markers:
        questions |= {"Cut-off": answers.cutoffs, "Lines to test": answers.lines_to_test}
    for title, answer in questions.items():
        if answer.reason and answer.reason != NO_MARKER:
            yield [strong(f"{title}:"), f" {answer.reason}"]
        elif title in _UNANSWERED and not answer.rows(drug):
            yield [strong(f"{title}:"), f" {_UNANSWERED[title]}"]
    if markers:
        is_tested = found.tested and any(not np.isnan(lead.test_p_value) for lead in leads)
        unseen = "" if is_tested else "No marker has been checked here on lines that had no part in finding it. "
        yield f"{unseen}A marker is an association in cell lines, not a cause, and may not hold in patients."


def _markers(evidence: Evidence, drug: str) -> tuple[str, list[str]]:
    found = evidence.found
    best = best_marker(evidence, drug)
    if best is None:
        return _no_marker(evidence, drug)
    claim = f"with {found.subject(best)} {found.predicate(best, drug)}"
    headline = f"Lines {claim}."
    sentences = [f"The evidence is {best.grade} (q\xa0=\xa0{p_value(best.q_value)})."]
    lead = found.rows[best.finding]
    if _is_unconfirmed(evidence, best):
        headline = f"The search found that lines {claim}, but the sealed test lines did not confirm it."
        sentences = [f"Before that test, the evidence was {best.grade} (q\xa0=\xa0{p_value(best.q_value)})."]
    elif best.grade == "tentative":
        headline = f"There is only tentative evidence that lines {claim}."
        sentences = [f"Its q-value is {p_value(best.q_value)}."]
    if found.is_general(best):
        sentences.append("That goes for most of this screen's drugs, and nothing was found that is particular to it.")
    if lead.drug == drug:
        sentences += _cautions(evidence, lead)
    if not evidence.grid.data.tissue_known.any():
        sentences.append("No tissues are known, so it may only mark a lineage.")
    others = [row for row in evidence.answers.markers.rows(drug) if row is not best and row.grade != "tentative"]
    labels = [found.label(row) for row in (best, *others)]  # two tables' components may both be called pca1
    subjects = [found.subject(row, with_view=labels.count(found.label(row)) > 1) for row in others]
    named = [f"{subject} ({row.direction}; {row.grade})" for subject, row in zip(subjects, others, strict=True)]
    if named:
        sentences.append(f"{'Another marker is' if len(named) == 1 else 'Other markers are'} {listed(named, 2)}.")
    findings = [row for row in found.of_drug[drug] if row.drug == drug]
    if found.tested and len(findings) > 1:
        sentences.append(held_on_test_set(findings))
    return headline, sentences


def _no_marker(evidence: Evidence, drug: str) -> tuple[str, list[str]]:
    found = evidence.found
    position = evidence.grid.arrays.drugs.index(drug)
    if not any(position in search.searched.drugs for search in found.discovery.searches.values()):
        return f"{drug} has too few lines, or they vary too little, to search for a marker.", []
    general = [found.label(row) for row in found.of_drug[drug] if found.is_general(row)]
    if general:
        follows = f"Like most drugs here, it leans on these markers of general sensitivity: {listed(general, _NAMED)}."
        return f"No marker was found that is particular to {drug}.", [follows]
    miss = evidence.every_feature.near_misses.get(drug)
    is_near = miss is not None and miss.q_value <= _NEAR
    nearest = [f"The nearest is {found.subject(miss)} (q\xa0=\xa0{p_value(miss.q_value)})."] if miss and is_near else []
    rate = "" if evidence.alpha is None else f", at a false discovery rate of {100 * evidence.alpha:g}%"
    return f"No marker of the response to {drug} was found{rate}.", nearest


def _cautions(evidence: Evidence, finding: Any) -> Iterator[str]:
    if finding.explained_by:
        columns = listed(map(plain_label, evidence.found.names_in(finding.explained_by)), 2)
        yield f"It may be explained by {columns}, which the study did not hold fixed."
    if evidence.found.tested and not np.isnan(finding.test_p_value) and finding.test_holds:
        yield "It held on the sealed test lines."


def _is_unconfirmed(evidence: Evidence, marker: Any) -> bool:
    """Tell whether a marker's lead was tested on the test set, and did not hold."""
    lead = evidence.found.rows[marker.finding]
    return (
        evidence.found.tested and lead.drug == marker.drug and not np.isnan(lead.test_p_value) and not lead.test_holds
    )


def _subgroup(evidence: Evidence, drug: str) -> Iterator[str]:
    found = evidence.found
    sure = [row for row in evidence.answers.subgroups.rows(drug) if row.q_value <= _SURE_SUBGROUP]
    for row in sorted(sure, key=lambda row: row.q_value)[:1]:
        within = plain_label(row.within) if row.kind == "tissue" else row.within
        predicate = responding(row.direction, evidence.grid.response().measure, "it")
        subject = found.subject(row, with_view=False)
        yield f"Among “{within}” lines, those with {subject} {predicate} (q\xa0=\xa0{p_value(row.q_value)})."


def _resemblance(evidence: Evidence, drug: str) -> Iterator[str]:
    answer = evidence.answers.similar_drugs
    rows = answer.rows(drug)
    alike = [f"the reference's {drug}" if row.similar == drug else row.similar for row in rows if row.alike]
    if alike:
        mechanism = f", which points to {rows[0].mechanism}" if rows[0].mechanism else ""
        yield f"In its pattern of response, {drug} resembles {listed(alike[:_NAMED])}{mechanism}."
    elif rows:
        yield f"Nothing among {answer.table.attrs['among']} stands out as like {drug}."


def _indications(evidence: Evidence, drug: str) -> Iterator[str]:
    rows = evidence.answers.indications.rows(drug)
    if not rows:
        return
    measure = evidence.grid.response().measure
    clear = [row for row in rows if row.q_value <= LEVEL]
    if measure.higher_is_sensitive is None:
        named = [f"{plain_label(row.tissue)} ({row.direction})" for row in clear]
        yield f"These tissues stand out: {listed(named, _NAMED)}." if named else "No tissue stands out."
        return
    sensitive = [row for row in clear if row.direction == "sensitive"]
    general = [plain_label(row.tissue) for row in sensitive if row.scope == "general"]
    particular = [row for row in sensitive if row.scope != "general"]
    if particular:
        names = listed((plain_label(row.tissue) for row in particular), _NAMED)
        through = [row for row in particular if row.marker][:1]
        why = "".join(f"; {feature_label(row.marker)} accounts for {plain_label(row.tissue)}" for row in through)
        yield f"Lines from {names} are more sensitive than those of the typical tissue{why}."
    if general:
        yield f"Lines from {listed(general, _NAMED)} are sensitive, but they are so to most drugs."
    if not sensitive:
        yield "No tissue is shown to be more sensitive than is typical."


def _selection(evidence: Evidence, drug: str) -> Iterator[str]:
    answers = evidence.answers
    markers = {(marker.view, marker.feature): marker for marker in answers.markers.rows(drug)}
    for row in best_cutoff(evidence, drug):
        marker = markers[row.view, row.feature]
        if marker.grade == "tentative" or _is_unconfirmed(evidence, marker):
            continue
        label = feature_label(row.feature)
        if row.rate_positive_lower <= row.rate_negative:
            yield f"No cut-off of {label} clearly parts the lines that respond from the rest."
            continue
        units = "" if row.units == "as in the table" else f" ({row.units})"
        chosen = f"{label} {row.side} {cutoff_text(cuts(evidence.grid)[row.Index])}{units}"
        if row.units == "event":
            chosen = f"lines {'with' if row.side == 'above' else 'without'} {evidence.found.subject(row, False)}"
        yield (
            f"Selecting {chosen} keeps {percent(row.prevalence)} of the lines, of which {row.rate_positive:.0%} should "
            f"respond, against {row.rate_negative:.0%} of the rest."
        )


def _experiment(evidence: Evidence, drug: str) -> Iterator[str]:
    rows = evidence.answers.of_markers(evidence.answers.lines_to_test, drug)
    if rows:
        chance = f"a chance of {percent(rows[0].chance)} to confirm {feature_label(rows[0].feature)}"
        yield f"Testing the {len(rows)} lines below has {chance}, if it is a true marker."
        if not _is_about_best(evidence, rows[0]):
            yield f"They were not chosen to test {evidence.found.subject(best_marker(evidence, drug))}."


def _near_miss(evidence: Evidence, drug: str) -> Iterator[Text]:
    found = evidence.found
    miss = evidence.every_feature.near_misses.get(drug)
    if miss is None:
        yield [strong("No near miss:"), " no feature fell just short of being a finding."]
        return
    link = found.feature_link(miss.view, miss.feature, found.subject(miss))
    q_value = f"q\xa0=\xa0{p_value(miss.q_value)}"
    if miss.q_value > _NEAR:
        yield [strong("Best near miss:"), " ", link, f", which chance gives easily ({q_value})."]
    else:
        leaning = f" {found.predicate(miss, drug)} here"
        yield [
            strong("Best near miss:"),
            " lines with ",
            link,
            f"{leaning}, which falls short of a finding ({q_value}).",
        ]
