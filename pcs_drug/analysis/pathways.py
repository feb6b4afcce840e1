"""How often each gene set is chosen across the perturbations."""

from functools import cache

import numpy as np
import pandas as pd

from pcs_drug.analysis.stability import Tallies, run_labels, stability
from pcs_drug.grid.grid import Grid

_GENES_SHOWN = 5


def pathways(grid: Grid) -> pd.DataFrame:
    """Run the perturbed fits of the models that have gene sets, and of no others."""
    models = grid.gene_set_models()
    return pathway_table(grid, stability(grid.narrowed(model=models)) if models else {})


def pathway_table(grid: Grid, tallies: Tallies) -> pd.DataFrame:
    """Return how often each gene set was chosen, beside the scores of its most stable genes."""
    matched, models = cache(grid.gene_sets), grid.gene_set_models()
    keys, rows = [], []
    for (drug, view), runs in tallies.items():
        for run, total in runs.items():
            if run.model not in models:
                continue
            sets, features, score = matched(view, run.model), grid.features(view), total.score
            for name, times in sorted(total.sets.items(), key=lambda item: (-item[1], item[0])):
                columns = sets.columns[sets.names.index(name)]
                best = columns[np.lexsort((features[columns], -total.share[columns], -score[columns]))][:_GENES_SHOWN]
                genes = ", ".join(f"{features[j]} ({score[j]:.2f})" for j in best)
                keys.append((drug, view, *run))
                rows.append((name, times / total.fits, len(columns), genes))
    return run_labels(grid, keys).join(pd.DataFrame(rows, columns=["gene_set", "score", "n_genes", "top_genes"]))
