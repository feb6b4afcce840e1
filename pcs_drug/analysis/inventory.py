"""What the store already says of a grid. Nothing here fits a model or opens the test set."""

import pandas as pd

from pcs_drug.analysis.held_out import blocks
from pcs_drug.analysis.scores import score_table
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan


def prediction_only(grid: Grid) -> list[str]:
    """Return the models whose stored validation fits say nothing about single features."""
    results = grid.store.results(plan(grid, "validation"), grid.arrays.drugs)
    kinds = {(task.model.label, result.kind is not None) for task, _, result in results}
    return [model for model in grid.axes.model.choices if (model, False) in kinds and (model, True) not in kinds]


def opened_scores(grid: Grid, openings: pd.DataFrame) -> pd.DataFrame:
    """Return the test scores that these openings have already shown: those of stored fits, on the same test lines."""
    test = set(grid.data.lines[next(iter(grid.roles.values())) == "test"])
    seen = grid.keeping(
        {
            (drug, view, model)
            for opening in openings.itertuples()
            if set(opening.lines) == test
            for drug in opening.drugs
            for view in grid.axes.view.choices
            for model in opening.models
        }
    )
    tasks = plan(seen, "test")
    stored = grid.store.finished([task.key for task in tasks])
    return score_table(
        seen, blocks(seen, [task for task in tasks if task.key in stored], grid.data.response.to_numpy())
    )
