"""A section for each drug, which is its brief and what is folded away behind it, and an index of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from pcs_drug.markers.grade import GRADES
from pcs_drug.report import answer_tables, verdicts
from pcs_drug.report.brief import MARKERS_LISTED, brief
from pcs_drug.report.conclusion import best_marker
from pcs_drug.report.document import Block, EveryFeature, Figure, Fold, Paragraph, Section
from pcs_drug.report.findings_table import findings_table, markers_table
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.tables import CellLineTable, Table, counts, exported, prose, words
from pcs_drug.report.text import Span, folded
from pcs_drug.wording import capitalised, listed


def drug_sections(evidence: Evidence) -> list[Section]:
    """Return each drug's section, in the study's order."""
    models, best = (_by_drug(table) for table in (evidence.fits.prediction, evidence.fits.best))
    sections = []
    for place, drug in enumerate(evidence.grid.drugs):
        details: dict[str, list[Block]] = {
            "The tables behind this brief": list(_tables(evidence, drug)),
            "Its cell lines, and the response by tissue": list(_cell_lines(evidence, drug)),
            "The evidence on every feature": [EveryFeature(place)],
            "How well models predict it": list(_prediction(evidence, drug, models[drug], best[drug])),
        }
        folds = [Fold(title, blocks, printed=False) for title, blocks in details.items() if blocks]
        section = brief(evidence, drug)
        sections.append(replace(section, blocks=[*section.blocks, *folds]))
    return sections


def drug_index(evidence: Evidence) -> Iterator[Block]:
    found, answers = evidence.found, evidence.answers
    drugs = sorted(evidence.grid.drugs, key=str.casefold)
    info = evidence.drug_info.loc[drugs]
    markers = [[row for row in answers.markers.rows(drug) if not found.is_general(row)] for drug in drugs]
    links = [[found.link(found.rows[row.finding], row.marker) for row in rows] for rows in markers]
    grades = [best_marker(evidence, drug).grade if rows else "" for drug, rows in zip(drugs, markers, strict=True)]
    best = words("Best grade", grades, [Span(grade, "grade") if grade else "" for grade in grades], menu=True)
    alike = [[evidence.link(row.similar) for row in answers.similar_drugs.rows(drug) if row.alike] for drug in drugs]
    columns = [
        words("Drug", drugs, map(evidence.link, drugs)),
        *(words(name.title(), info[name], menu=True) for name in ("target", "pathway") if info[name].any()),
        counts("Lines", map(evidence.n_lines, drugs), field="n_lines"),
        prose("Markers", [folded(each, 3) or "none" for each in links]),
        replace(best, order=GRADES),
        prose("Resembles", [folded(each, 1) for each in alike]).only_if(any(alike)),
    ]
    caption = "Each drug leads to its brief. Lines are those with a response, outside the test set."
    if any(map(found.is_general, found.rows)):
        caption += " Markers of general sensitivity are left out."
    yield Table("drugs", caption, columns)


def _tables(evidence: Evidence, drug: str) -> Iterator[Block]:
    answers = evidence.answers
    markers = answers.markers.rows(drug)
    cutoffs = answers.of_markers(answers.cutoffs, drug)
    first_cutoff = [(row.view, row.feature) for row in cutoffs[:1]]
    tables: dict[str, tuple[Callable[[Evidence, list[Any], str, str], Table], list[Any]]] = {
        "all markers": (markers_table, markers if len(markers) > MARKERS_LISTED else []),
        "findings": (findings_table, [row for row in evidence.found.of_drug[drug] if row.drug == drug]),
        "similar drugs": (answer_tables.similar_drugs, answers.similar_drugs.rows(drug)),
        "indications": (answer_tables.indications, answers.indications.rows(drug)),
        "subgroups": (answer_tables.subgroups, answers.subgroups.rows(drug)),
        "cut-offs": (answer_tables.cutoffs, cutoffs),
        "prevalence by tissue": (
            answer_tables.prevalence,
            [row for row in answers.prevalence.rows(drug) if (row.view, row.feature) in first_cutoff],
        ),
        "annotated targets": (answer_tables.targets, answers.targets.rows(drug)),
        "findings by screen": (answer_tables.by_screen, answers.by_screen.rows(drug)),
    }
    for name, (tabulate, rows) in tables.items():
        if rows:
            yield tabulate(evidence, rows, f"{drug} {name}", f"{capitalised(name)}.")


def _by_drug(table: Any) -> dict[str, list[Any]]:
    rows = defaultdict(list)
    for row in table.itertuples():
        rows[row.drug].append(row)
    return rows


def _cell_lines(evidence: Evidence, drug: str) -> Iterator[Block]:
    measure = evidence.grid.data.measure
    response = evidence.response(drug)
    first = "lowest" if measure.higher_is_sensitive is None else "most sensitive"
    caption = f"The lines outside the test set, the {first} first."
    columns = {"response": (measure.name, response)}
    yield CellLineTable(f"{drug} cell lines", caption, {"drug": drug}, columns, bool(measure.higher_is_sensitive))
    if evidence.n_lines(drug):
        yield Figure(evidence.by_tissue(drug))


def _prediction(evidence: Evidence, drug: str, models: list[Any], best: list[Any]) -> Iterator[Block]:
    if best:
        yield Paragraph(" ".join(map(verdicts.sentence, best)))
    lacking = [view for view in evidence.views if view not in {row.view for row in best}]
    if lacking:
        yield Paragraph(f"No model could be fitted on {listed(lacking)}. The record says why.")
    if len(models) > len(best):
        labels = {name: [getattr(row, name) for row in models] for name in ("view", "response", "model")}
        columns = [words(name.title(), values).only_if(len(set(values)) > 1) for name, values in labels.items()]
        screen = words("Screen", ["kept" if row.passed else "dropped" for row in models])
        columns += [*verdicts.columns(models), *([screen] if evidence.grid.screen else [])]
        yield Table(f"{drug} models", "", [exported(models, "drug"), *columns])
