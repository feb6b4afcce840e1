"""What the page's scripts search and draw. The numbers of all findings go in once, and no picture does."""

from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.markers.evidence import Reason
from pcs_drug.plot.events import event_words
from pcs_drug.plot.finding_figures import MOST_CHOICES
from pcs_drug.plot.marker_figure import variables
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.packing import Vectors, packed
from pcs_drug.report.wording import p_value

#: Of more pairs of a drug and a feature, the page holds each drug's strongest. A pair takes one or two bytes.
MOST_PAIRS = 3_000_000
_NO_CORRELATION, _UNTRIED = -128, 2


def page_data(evidence: Evidence) -> dict[str, Any]:
    grid, data = evidence.grid, evidence.grid.data
    places = {drug: n for n, drug in enumerate(grid.drugs)}
    pairs = len(places) * sum(len(levels.features) for levels in evidence.found.levels.values())
    q_values: dict[str, int] = {}
    views = [_view(evidence, view, min(1, MOST_PAIRS / max(pairs, 1)), q_values) for view in evidence.found.levels]
    unsearched = [table for table in data.omics if table not in evidence.tables]
    unstudied = {drug: f"It was left out of the data: {why}." for drug, why in data.skipped_drugs.items()}
    unstudied |= {
        drug: "It was measured, but this study was narrowed to others." for drug in data.drugs if drug not in places
    }
    return {
        "drugs": [
            {"name": drug, "synonyms": [each for each in names.split(", ") if each]}
            for drug, names in evidence.drug_info["synonyms"].items()
        ],
        "unstudied": list(unstudied.items()),
        "groups": [
            {"kind": kind, "name": name, "drugs": [places[drug] for drug in drugs]}
            for kind, groups in evidence.drug_groups.items()
            for name, drugs in groups.items()
        ],
        "views": views + [_names(table, list(data.omics[table]), data.symbols(table)) for table in unsearched],
        "reasons": evidence.found.reasons,
        "noSign": int(Reason.NO_SIGN),
        "qValues": list(q_values),
        "directions": evidence.found.directions,
        "pictures": _pictures(evidence),
    }


def _names(view: str, features: list[str], symbols: Any) -> dict[str, Any]:
    own = {n: list(genes) for n, genes in enumerate(symbols) if list(genes) != [features[n]]}
    return {"name": view, "features": features, "symbols": own}


def _view(evidence: Evidence, view: str, share: float, q_values: dict[str, int]) -> dict[str, Any]:
    """Pack the marks of each drug's first features. A q-value is its place among the texts in ``q_values``."""
    levels = evidence.found.levels[view]
    features = levels.features.tolist()
    kept = min(len(features), max(100, int(share * len(features))))
    parts: dict[str, list[np.ndarray]] = {name: [] for name in ("step", "correlation", "q", "reason", "finding")}
    for marks in evidence.found.marks(view):
        columns = np.sort(np.argsort(marks["rank"], axis=1, kind="stable")[:, :kept], axis=1)
        own = {name: np.take_along_axis(values, columns, axis=1) for name, values in marks.items()}
        distinct, which = np.unique(own["q_value"], return_inverse=True)
        parts["q"].append(np.array([q_values.setdefault(p_value(q), len(q_values)) for q in distinct])[which])
        parts["step"].append(np.diff(columns, prepend=0))
        parts["correlation"].append(np.nan_to_num(np.rint(100 * own["correlation"]), nan=_NO_CORRELATION))
        parts["reason"].append(own["reason"])
        parts["finding"].append(own["finding"])
    types = {"step": "i4", "correlation": "i1", "q": "u2", "reason": "u1", "finding": "i4"}
    return _names(view, features, levels.symbols) | {
        "kept": kept,
        "sets": levels.sets is not None,
        "levels": {n: event_words(view, features[n])[1] for n in np.flatnonzero(levels.is_event).tolist()},
        "marks": {name: packed(np.concatenate([part.ravel() for part in parts[name]]), types[name]) for name in types},
    }


def _pictures(evidence: Evidence) -> dict[str, Any]:
    vectors, findings = Vectors(), []
    points = pd.DataFrame({"tissue": []})
    for finding in evidence.found.rows:
        points, held = evidence.found.points(finding), evidence.found.held_fixed(finding)
        level, response = variables(points, finding.view, finding.feature)
        findings.append(
            {
                "title": evidence.found.title(finding),
                "name": finding.feature,
                "feature": level.name,
                "drug": finding.drug,
                "direction": evidence.found.direction(finding),
                "groups": level.groups,
                "general": len(evidence.found.drugs_of(finding)) * (finding.scope == "general"),
                "measure": response.name,
                "classes": response.groups,
                "held": held,
                "effect": [_finite(value) for value in (finding.effect, finding.lower, finding.upper)],
                **{name: vectors.add(points[name]) for name in ("level", "response", *["adjusted"] * bool(held))},
            }
        )
    survival = evidence.found.choices
    column, choices = (
        pd.MultiIndex.from_frame(survival[["series", "choice", "kind"]]).factorize() if len(survival) else ([], [])
    )
    effects, holds = np.full((len(findings), len(choices)), np.nan), np.full((len(findings), len(choices)), _UNTRIED)
    effects[survival["row"], column], holds[survival["row"], column] = survival["effect"], survival["holds"]
    return {
        "findings": findings,
        "vectors": vectors.packed(),
        "lines": points.index.tolist(),
        "tissue": points["tissue"].fillna("").tolist(),
        "look": evidence.tissues.places(points["tissue"]).tolist(),
        "looks": evidence.tissues.looks,
        "choices": list(choices),
        "mostChoices": MOST_CHOICES,
        "effects": packed(effects, "f4"),
        "holds": packed(holds, "u1"),
    }


def _finite(value: float) -> float | None:
    return float(f"{value:.5g}") if np.isfinite(value) else None
