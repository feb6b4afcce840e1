"""A section for each drug, which is its brief and what is folded away behind it, and an index of them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pcs_drug.plot.data_overview import response_by_tissue
from pcs_drug.report import verdicts
from pcs_drug.report.brief import Briefs
from pcs_drug.report.document import Block, EveryFeature, Figure, Fold, Paragraph, Section
from pcs_drug.report.findings_table import findings_table
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.tables import CellLineTable, Table, counts, exported, prose, words
from pcs_drug.report.text import folded
from pcs_drug.wording import listed


def drug_sections(evidence: Evidence, briefs: Briefs) -> list[Section]:
    """Return each drug's section, in the study's order."""
    models, best = (_by_drug(table) for table in (evidence.fits.prediction, evidence.fits.best))
    sections = []
    for place, drug in enumerate(evidence.grid.drugs):
        findings = [row for row in evidence.found.of_drug[drug] if row.drug == drug]
        details: dict[str, list[Block]] = {
            "All its findings": [findings_table(evidence, findings, f"{drug} findings", "")] if findings else [],
            "Its cell lines, and the response by tissue": list(_cell_lines(evidence, drug)),
            "The evidence on every feature": [EveryFeature(place)],
            "How well models predict it": list(_prediction(evidence, drug, models[drug], best[drug])),
        }
        folds = [Fold(title, blocks, printed=False) for title, blocks in details.items() if blocks]
        brief = briefs.of(drug)
        sections.append(replace(brief, blocks=[*brief.blocks, *folds]))
    return sections


def drug_index(evidence: Evidence) -> Iterator[Block]:
    found = evidence.found
    drugs = sorted(evidence.grid.drugs, key=str.casefold)
    info = evidence.drug_info.loc[drugs]
    links = [[found.link(row) for row in found.of_drug[drug] if not found.is_general(row)] for drug in drugs]
    columns = [
        words("Drug", drugs, map(evidence.link, drugs)),
        *(words(name.title(), info[name], menu=True) for name in ("target", "pathway") if info[name].any()),
        counts("Lines", map(evidence.n_lines, drugs), field="n_lines"),
        counts("Findings", map(len, links), field="n_findings"),
        prose("Features", [folded(each, 4) or "none" for each in links]),
    ]
    caption = "Each drug leads to its brief. Lines are those with a response, outside the test set."
    if any(map(found.is_general, found.rows)):
        caption += " Markers of general sensitivity are not counted."
    yield Table("drugs", caption, columns)


def _by_drug(table: Any) -> dict[str, list[Any]]:
    rows = defaultdict(list)
    for row in table.itertuples():
        rows[row.drug].append(row)
    return rows


def _cell_lines(evidence: Evidence, drug: str) -> Iterator[Block]:
    measure, response = evidence.grid.data.measure, evidence.response(drug)
    first = "lowest" if measure.higher_is_sensitive is None else "most sensitive"
    caption = f"The lines outside the test set, the {first} first."
    columns = {"response": (measure.name, response)}
    yield CellLineTable(f"{drug} cell lines", caption, {"drug": drug}, columns, bool(measure.higher_is_sensitive))
    if evidence.n_lines(drug):
        yield Figure(response_by_tissue(drug, response, measure, evidence.tissues))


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
