"""What the page's search knows: every drug, target, feature, cell line and term, under all of its names."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pcs_drug.data import aliases
from pcs_drug.data.labels import drug_names, feature_labels, genes_in, plain_label
from pcs_drug.markers.evidence import Reason
from pcs_drug.plot.events import event_words
from pcs_drug.report.gathering import Evidence, bare_line
from pcs_drug.report.glossary import TERMS
from pcs_drug.report.packing import Assets
from pcs_drug.wording import listed


def lookup(evidence: Evidence, assets: Assets) -> dict[str, Any]:
    """Return the content of ``lookup`` in the page's scripts. The responses are added to the ``assets``."""
    grid, found = evidence.grid, evidence.found
    measure = grid.data.measure
    places = {drug: place for place, drug in enumerate(grid.drugs)}
    drugs = [
        {"name": drug, "synonyms": _synonyms(drug, names), "responses": assets.vector(evidence.response(drug))}
        for drug, names in evidence.drug_info["synonyms"].items()
    ]
    groups = [
        {"kind": kind, "name": name, "drugs": [places[drug] for drug in members]}
        for kind, by_name in evidence.drug_groups.items()
        for name, members in by_name.items()
    ]
    unsearched = [table for table in grid.data.omics if table not in evidence.tables]
    views = [_view(evidence, view) for view in found.levels]
    views += [_names(table, list(grid.data.omics[table]), grid.data.symbols(table)) for table in unsearched]
    return {
        "drugs": drugs,
        "groups": groups,
        "views": views,
        "cellLines": _cell_lines(evidence),
        "notes": list(_notes(evidence)),
        "aliases": [entry.split() for table in (aliases.GENES, aliases.DRUGS) for entry in table.split(";")],
        "findings": [
            (row.feature, found.label(row), len(found.drugs_of(row)) if found.is_general(row) else 0)
            for row in found.rows
        ],
        "reasons": [found.discovery.reasons[reason] for reason in Reason],
        "noSign": int(Reason.NO_SIGN),
        "qValues": list(evidence.every_feature.q_values),
        "directions": [found.discovery.comparisons.direction(sign, 0) for sign in (-1, 1)],
        "searchedMeasure": str(grid.response().measure),
        "measure": measure.name,
        "descending": bool(measure.higher_is_sensitive),
        "firstRank": "lowest" if measure.higher_is_sensitive is None else "most sensitive",
    }


def _synonyms(drug: str, annotated: str) -> list[str]:
    return [name for each in (drug, *filter(None, annotated.split(", "))) for name in drug_names(each)]


def _names(view: str, features: list[str], symbols: Any, labels: list[str] | None = None) -> dict[str, Any]:
    """Labels that differ from the names, and genes that differ from the labels, are given by position."""
    labels = labels or feature_labels(features)
    genes = {}
    for column, (name, label, known) in enumerate(zip(features, labels, symbols, strict=True)):
        others = {*known, *(() if label.isalnum() else genes_in(name))} - {name, label}
        if others:
            genes[column] = sorted(others)
    changed = {column: label for column, label in enumerate(labels) if label != features[column]}
    return {"name": view, "features": features, "labels": changed, "genes": genes}


def _view(evidence: Evidence, view: str) -> dict[str, Any]:
    levels = evidence.found.levels[view]
    features = levels.features.tolist()
    return _names(view, features, levels.symbols, evidence.found.labels[view]) | {
        "kept": evidence.every_feature.kept[view],
        "sets": levels.sets is not None,
        "levels": {n: event_words(view, features[n])[1] for n in np.flatnonzero(levels.is_event).tolist()},
        "marks": evidence.every_feature.packed(view),
    }


def _cell_lines(evidence: Evidence) -> dict[str, Any]:
    tissues = evidence.tissues
    return {
        "names": tissues.lines.tolist(),
        "labels": [evidence.line_labels[line] for line in tissues.lines],
        "synonyms": [evidence.line_names[line] for line in tissues.lines],
        "tissues": [plain_label(name) for name in tissues.names],
        "places": tissues.places.tolist(),
        "looks": tissues.looks,
    }


def _notes(evidence: Evidence) -> Iterator[tuple[list[str], str]]:
    """Yield the names of all that gets a sentence for an answer, with that sentence."""
    grid = evidence.grid
    data = evidence.grid.data
    for drug, why in data.skipped_drugs.items():
        yield [drug, *drug_names(drug)], f"It was left out of the data: {why}."
    for drug in sorted(set(data.drugs) - set(grid.drugs)):
        yield [drug, *drug_names(drug)], "It was measured, but this study was narrowed to others."
    for drug in sorted(set(grid.reference.drugs) - set(data.drugs)) if grid.reference else ():
        yield [drug, *drug_names(drug)], "It is a drug of the reference, so it has no findings here."
    for line, is_test in zip(data.lines[~grid.development], grid.test[~grid.development], strict=True):
        why = "It is in the test set, so this page holds nothing of it." if is_test else "No split uses this line."
        yield [evidence.line_labels[line], line, *evidence.line_names[line]], why
    suggested = evidence.answers.lines_to_test.table
    for (line, name), rows in suggested.groupby(["cell_line", "name"]) if len(suggested) else ():
        expected = listed((f"{row.drug} ({row.expected})" for row in rows.itertuples()), 12)
        yield [name, line, bare_line(line)], f"It is among the lines to test, with the outcome to expect: {expected}."
    for names, meaning in TERMS.items():
        yield names.split(", "), meaning
