"""What the store already says of a grid. Nothing here fits a model or opens the test set."""

import numpy as np
import pandas as pd

from pcs_drug.analysis.held_out import blocks
from pcs_drug.analysis.scores import score_table
from pcs_drug.analysis.stability import Tallies, run_labels
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan


def opened_scores(grid: Grid) -> pd.DataFrame:
    """Return the test scores that have already been shown: those of stored fits, on the latest opening's lines."""
    test = set(grid.data.lines[grid.test])
    ours = [opening for opening in grid.openings().itertuples() if set(opening.lines) <= test]
    lines = set(ours[-1].lines) if ours else set()
    seen = grid.keeping(
        {
            (drug, view, model)
            for opening in ours
            if set(opening.lines) == lines
            for drug in opening.drugs
            for view in grid.axes.view.choices
            for model in opening.models
        }
    )
    found = blocks(seen, seen.stored(plan(seen, "test") if ours else []))
    return score_table(seen, [block.on(grid.data.lines.isin(lines)) for block in found])


def used_features(grid: Grid, tallies: Tallies) -> pd.DataFrame:
    """Return the rows of the stability table that are not zero, without making the others."""
    features = {view: grid.features(view).astype(object) for view in grid.axes.view.choices}
    runs = [(key, run, *total.used()) for key, by_run in tallies.items() for run, total in by_run.items()]
    labels = run_labels(grid, ((*key, *run) for key, run, *_ in runs))
    table = labels.loc[labels.index.repeat([len(columns) for *_, columns, _ in runs])].assign(
        feature=np.concatenate([np.empty(0, object), *(features[view][columns] for (_, view), _, columns, _ in runs)]),
        score=np.concatenate([[], *(scores for *_, scores in runs)]),
    )
    return table[table["score"] > 0].reset_index(drop=True)
