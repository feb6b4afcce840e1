"""Gene sets: those that are findings, and how often SGSR chooses each across the perturbations."""

from functools import cache

import numpy as np
import pandas as pd

from pcs_drug.analysis.stability import Tallies, run_labels, stability
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.evidence import REASONS
from pcs_drug.markers.levels import set_view

_GENES_SHOWN = 5
_KEY = ["drug", "view", "model", "gene_set"]
_EVIDENCE = {"effect": float, "q_value": float, "is_finding": bool, "verdict": str}


def pathways(discovery: Discovery) -> pd.DataFrame:
    """Run the perturbed fits of the models that have gene sets, and of no others, and add each set's evidence."""
    grid = discovery.grid
    models = discovery.grid.gene_set_models()
    chosen = pathway_table(grid, stability(grid.narrowed(model=models)) if models else {})
    collections = {name: each.levels for name, each in discovery.views.items() if each.levels.sets is not None}
    leads = discovery.named(discovery.signals).itertuples() if collections else ()
    known = set(chosen[_KEY].itertuples(index=False, name=None))
    found = []
    for lead in leads:
        levels = collections.get(lead.view)
        if levels and levels.sets is not None:
            key = lead.drug, levels.view, levels.collection, lead.feature
            if key not in known:
                found.append((*key, len(levels.sets.columns[lead.column]), ""))
    if found:
        found_table = pd.DataFrame(found, columns=[*_KEY, "n_genes", "top_genes"])
        chosen = (
            pd.concat([chosen, found_table], ignore_index=True)
            if len(chosen)
            else found_table.reindex(columns=chosen.columns)
        )
    rows = {}
    for (drug, view, model), sets_chosen in chosen.groupby(_KEY[:3]):
        name = set_view(model, view)
        if name in collections:
            marks = discovery.evidence(name, [drug])
            columns = pd.Index(marks.features).get_indexer(sets_chosen["gene_set"].map(str))
            for row, j in zip(sets_chosen.index, columns, strict=True):
                if j >= 0:
                    lead = marks.features[marks.rank[0] == max(marks.finding[0, j], 1)][0]
                    verdict = REASONS[marks.reason[0, j]].replace("{lead}", lead)
                    rows[row] = marks.effect[0, j], marks.q_value[0, j], marks.finding[0, j] > 0, verdict
    untested = np.nan, np.nan, False, "Not tested: it has too few measured genes."
    judged = pd.DataFrame([rows.get(row, untested) for row in chosen.index], columns=list(_EVIDENCE))
    return chosen.join(judged.astype(_EVIDENCE))


def pathway_table(grid: Grid, tallies: Tallies) -> pd.DataFrame:
    """Return how often each gene set was chosen, beside the scores of its most stable genes."""
    matched, models = cache(grid.gene_sets), grid.gene_set_models()
    keys, rows = [], []
    for (drug, view), runs in tallies.items():
        for run, total in runs.items():
            if run.model not in models:
                continue
            sets = matched(view, run.model)
            features = grid.features(view)
            score = total.score
            for name, times in sorted(total.sets.items(), key=lambda item: (-item[1], item[0])):
                columns = sets.columns[sets.names.index(name)]
                best = columns[np.lexsort((features[columns], -total.share[columns], -score[columns]))][:_GENES_SHOWN]
                genes = ", ".join(f"{features[j]} ({score[j]:.2f})" for j in best)
                keys.append((drug, view, *run))
                rows.append((name, times / total.fits, len(columns), genes))
    return run_labels(grid, keys).join(pd.DataFrame(rows, columns=["gene_set", "score", "n_genes", "top_genes"]))
