"""How often each gene set is chosen across the perturbations."""

from collections.abc import Iterable, Mapping

import pandas as pd

from pcs_drug.analysis.stability import Tallies, run_labels, stability
from pcs_drug.grid.grid import Grid


def pathways(grid: Grid) -> pd.DataFrame:
    """Run the perturbed fits of the models that have gene sets, and of no others."""
    models = gene_set_models(grid)
    return pathway_table(grid, stability(grid.narrowed(model=models)) if models else {})


def gene_set_models(grid: Grid) -> dict[str, Mapping[str, Iterable[str]]]:
    """Return the gene sets of each model that has some."""
    finals = {label: grid.model(label).final.estimator for label in grid.axes.model.choices}
    return {label: estimator.gene_sets for label, estimator in finals.items() if hasattr(estimator, "gene_sets")}


def pathway_table(grid: Grid, tallies: Tallies, genes_shown: int = 5) -> pd.DataFrame:
    """Return how often each gene set was chosen, beside the scores of its most stable genes."""
    gene_sets = gene_set_models(grid)
    columns_of = {view: _columns_by_symbol(grid, view) for view in grid.axes.view.choices} if gene_sets else {}
    keys, rows = [], []
    for (drug, view), runs in tallies.items():
        features = grid.features(view)
        for run, total in runs.items():
            score = total.score
            for name, times in sorted(total.sets.items(), key=lambda item: (-item[1], item[0])):
                columns = {j for gene in gene_sets[run.model][name] for j in columns_of[view].get(gene, ())}
                best = sorted(columns, key=lambda j: (-score[j], features[j]))[:genes_shown]
                keys.append((drug, view, *run))
                rows.append(
                    (name, times / total.fits, len(columns), ", ".join(f"{features[j]} ({score[j]:.2f})" for j in best))
                )
    return run_labels(grid, keys).join(pd.DataFrame(rows, columns=["gene_set", "score", "n_genes", "top_genes"]))


def _columns_by_symbol(grid: Grid, view: str) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for j, symbols in enumerate(genes for table in grid.view(view).tables for genes in grid.data.symbols(table)):
        for symbol in symbols:
            columns.setdefault(symbol, []).append(j)
    return columns
