"""The part on interpretation: what breaks the findings, what drugs share, and the limits."""

from collections import Counter
from collections.abc import Iterator

from pcs_drug.data.labels import plain_label
from pcs_drug.markers import screens, short_list, targets
from pcs_drug.markers.compound import cutoffs, indications, lines_to_test, similar
from pcs_drug.markers.subgroups import answer as subgroups
from pcs_drug.plot.finding_figures import MOST_CHOICES, survival_chart
from pcs_drug.plot.signature_figures import signature_chart
from pcs_drug.report.document import Block, Bullets, Figure, Fold, Paragraph, Section
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.tables import Table, counts, numbers, prose, words
from pcs_drug.report.text import Span, Text, folded, strong
from pcs_drug.wording import count, listed, percent

_FEW_PERTURBATIONS = 20


def interpretation(evidence: Evidence) -> Iterator[Block]:
    if evidence.found.table.empty:
        yield Paragraph("There is no finding to interpret. That does not show that no marker exists.")
    if len(evidence.found.survival):
        yield Section("survival", "What breaks the findings", list(_survival(evidence)))
    if evidence.found.explained:
        yield Section("unused", "Columns not held fixed", [_explained(evidence)])
    shared = list(_shared(evidence))
    if shared:
        yield Section("shared", "What drugs share", shared)
    methods: list[Text] = [[strong(f"{name}."), f" {method}"] for name, method in _methods(evidence).items()]
    yield Section("methods", "The briefs", [Fold("How each of their questions is answered", [Bullets(methods)])])
    yield Section("limits", "Limits", [Bullets(list(_limits(evidence)))])


def _methods(evidence: Evidence) -> dict[str, str]:
    methods = {
        "Markers": short_list.METHOD,
        "What a drug resembles": similar.METHOD,
        "Indications": indications.METHOD,
        "Subgroups": subgroups.METHOD,
        "Cut-offs": cutoffs.METHOD,
        "Lines to test": lines_to_test.METHOD,
        "Annotated targets": targets.METHOD,
    }
    return methods if evidence.answers.by_screen.reason else methods | {"Screen by screen": screens.MEANING}


def _explained(evidence: Evidence) -> Table:
    found = evidence.found
    links = [
        [found.link(row, f"{found.label(row)} for {row.drug}") for row in rows] for rows in found.explained.values()
    ]
    columns = [
        words("Column", found.explained, map(plain_label, found.explained)),
        counts("Findings", map(len, links), field="n_findings"),
        prose("Which", [folded(each, 6) for each in links]),
        prose("To hold it fixed", [Span(f"adjust={column!r}", "code") for column in found.explained]),
    ]
    caption = (
        "Each goes with both the response and the feature of these findings, and holding it fixed takes away over half "
        "of their effect. The option is that of discover, or --adjust on the command line."
    )
    return Table("columns not held fixed", caption, columns)


def _survival(evidence: Evidence) -> Iterator[Block]:
    findings, survival = evidence.found.table, evidence.found.choices
    yield Paragraph(
        f"Each finding was measured again under each other choice, one at a time. {evidence.found.discovery.holding}"
    )
    caption = (
        f"A series of more than {MOST_CHOICES} choices is one column, which counts those under which a finding holds."
    )
    yield Fold("Each finding under each choice", [Figure(survival_chart(findings, survival), caption)])
    by_finding = survival.groupby(["axis", "kind", "row"], sort=False, observed=True)
    verdicts = by_finding["breaks"].first().astype(float).where(by_finding["holds"].count() > 0)
    table = verdicts.groupby(["axis", "kind"], sort=False, observed=True).agg(["size", "count", "sum", "mean"])
    table = table.sort_values("mean", ascending=False, kind="stable").reset_index()
    reasons = survival[survival["holds"].isna()].groupby("kind", observed=True)["reason"].first().astype(str).to_dict()
    untested = table["size"] - table["count"]
    columns = [
        words("Axis", table["axis"], menu=True),
        words("Choice", table["kind"]),
        counts("Findings tested", table["count"]),
        counts("Could not be tested", untested).only_if(untested.any()),
        words("Why not", [reasons.get(kind, "") for kind in table["kind"]]).only_if(untested.any()),
        counts("Broken", table["sum"]),
        numbers("Share", table["mean"], percent),
    ]
    caption = "Each choice, or series of resamples, from the one that breaks the largest share of the findings."
    yield Fold("How many findings each choice breaks", [Table("what breaks the findings", caption, columns)])


def _shared(evidence: Evidence) -> Iterator[Block]:
    found = evidence.found
    particular = found.table[found.table["scope"] != "general"]
    if particular.duplicated(["view", "feature"]).any():
        caption = "General findings are left out. A feature that several drugs share may point to a common mechanism."
        yield Fold("Findings across drugs", [Figure(signature_chart(particular), caption)])
    for kind, groups in evidence.drug_groups.items():
        names = sorted((name for name in groups if len(groups[name]) > 1), key=lambda name: (-len(groups[name]), name))
        columns = [
            words(kind.title(), names),
            counts("Drugs", [len(groups[name]) for name in names], field="n_drugs"),
            prose("Names", [folded(map(evidence.link, groups[name]), 4) for name in names]),
            prose("Shared findings", [folded(_in_common(evidence, groups[name]), 4) or "none" for name in names]),
        ]
        caption = f"Drugs that have a {kind} in common, with the findings that two or more of them share."
        if names:
            yield Fold(f"By {kind}", [Table(f"findings by {kind}", caption, columns)])


def _in_common(evidence: Evidence, drugs: list[str]) -> Iterator[Span]:
    found = evidence.found
    findings = [row for drug in drugs for row in found.of_drug[drug] if not found.is_general(row)]
    for (view, feature, direction), n in Counter(
        (row.view, row.feature, row.direction) for row in findings
    ).most_common():
        if n > 1:
            link = found.feature_link(view, feature)
            yield link._replace(text=f"{link.text} ({direction}, {count(n, 'drug')})")


def _limits(evidence: Evidence) -> Iterator[Text]:
    axes = evidence.grid.axes
    if len(evidence.found.table):
        yield (
            "A finding is an association in these cell lines. It may stand in for a correlated feature or an "
            "unmeasured one, and it has not been shown to hold in another screen or in patients."
        )
        yield "The false discovery rate is that of the whole list. It does not say which findings are the false ones."
    yield "A drug with no finding may still have markers: weak, rare, or not among the features measured."
    fixed = [name for name in ("adjustment", "response", "preprocessing") if not getattr(axes, name).varies]
    if fixed:
        yield f"Only one choice of {listed(fixed)} was tried, so it is not known whether the results survive others."
    if evidence.fits.tallies and len(axes.perturbation.choices) < _FEW_PERTURBATIONS:
        yield f"Stability was judged on only {count(len(axes.perturbation.choices), 'perturbation')}, so it is rough."
    if evidence.fits.test_scores.empty and len(evidence.fits.scores):
        yield ["No score here comes from a ", Span("test set", target="test"), "; all are from validation."]
