"""The features that are among the most stable for every model: staDRIP's intersection."""

from collections.abc import Mapping

import numpy as np

from pcs_drug.analysis.stability import Pooled, Run, Tally, pool
from pcs_drug.grid.grid import Grid


def signature_grid(grid: Grid) -> Grid:
    """Keep the models that the signature intersects. Where none of them is in play, the other models stand in."""
    named = grid.axes.signature_models
    if not named:
        return grid
    if grid.only is None:
        return grid.narrowed(model=named)
    covered = {(drug, view) for drug, view, model in grid.only if model in named}
    return grid.keeping([triple for triple in grid.only if triple[2] in named or triple[:2] not in covered])


def most_stable(model: Pooled, names: np.ndarray, top: int) -> list[int]:
    """Return the best columns in order. A tie goes to the larger weights, then by name; a zero never ranks."""
    score = model.score.round(12)
    floor = np.partition(score, -top)[-top] if top < len(score) else 0
    columns = np.flatnonzero((score > 0) & (score >= floor))
    return columns[np.lexsort((names[columns], -model.share[columns].round(9), -score[columns]))][:top].tolist()


def intersection(runs: Mapping[Run, Tally], names: np.ndarray, top: int) -> list[int]:
    """Return the columns that are in every model's ``top``, by the sum of their ranks."""
    models = pool(runs)
    ranks = [{j: rank for rank, j in enumerate(most_stable(model, names, top))} for model in models.values()]
    shared = set.intersection(*map(set, ranks)) if ranks else set()
    overall = consensus(models).round(12) if shared else np.empty(0)
    return sorted(shared, key=lambda j: (sum(rank[j] for rank in ranks), -overall[j], names[j]))


def consensus(models: Mapping[str, Pooled]) -> np.ndarray:
    """Return each feature's geometric mean stability over the models."""
    return np.prod([models[label].score ** (1 / len(models)) for label in sorted(models)], axis=0)
