"""Accuracy on held-out lines."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pcs_drug.analysis.baselines import Baselines
from pcs_drug.analysis.held_out import Block, blocks, fit_labels, tidy, validation
from pcs_drug.engine.task import Shuffle
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan
from pcs_drug.metrics.concordance import PairScore


def headline(grid: Grid) -> str:
    """Return the metric to quote. Outcomes of several kinds all have an R²."""
    headlines = {grid.response(label).outcome.headline for label in grid.axes.response.choices}
    return headlines.pop() if len(headlines) == 1 else "r2"


def score_table(grid: Grid, found: Sequence[Block]) -> pd.DataFrame:
    """Return a row for each fit, with its metrics and those of the baselines on the same lines."""
    baselines = Baselines(grid)
    pair_score = grid.pc_index.pair_score
    parts = [_scores(block, baselines, pair_score) for block in found or [Block.empty(grid)]]
    values = pd.concat(parts, ignore_index=True)
    values["n_lines"] = values.pop("n_lines")
    return baselines.by_adjustment(tidy(grid, fit_labels(grid, found).join(values)))


def _scores(block: Block, baselines: Baselines, pair_score: PairScore) -> pd.DataFrame:
    observed = block.observed
    outcome = block.outcome
    drug = block.fitted.nonzero()[0]
    by_metric = outcome.scores(observed, block.predicted, pair_score)
    columns = {name: values[block.fitted] for name, values in by_metric.items()}
    for baseline, predicted in baselines.of(block).items():
        for name, metric in outcome.beside_baselines.items():
            columns[f"{baseline}_baseline_{name}"] = metric(observed, predicted)[drug]
    return pd.DataFrame(columns | {"n_lines": np.isfinite(observed).sum(axis=1)[drug]})


def metric_table(grid: Grid, found: Iterable[Block], names: Sequence[str]) -> pd.DataFrame:
    """Return each fit's labels and these few metrics, at a small part of the cost of all."""
    parts = []
    for block in found:
        metrics = block.outcome.beside_baselines
        y = block.observed[:, None]
        values = {name: metrics[name](y, block.predicted)[block.fitted] for name in names}
        parts.append(fit_labels(grid, [block]).assign(perturbation=block.labels.perturbation, **values))
    return pd.concat(parts or [fit_labels(grid, []).assign(perturbation="", **dict.fromkeys(names, np.nan))])


def view_worth(grid: Grid, shuffles: int) -> pd.DataFrame:
    """Return how much validation R² each model loses when one table's rows are shuffled within tissues."""
    if shuffles < 1:
        raise InputError(f"shuffles must be at least 1, not {shuffles}.")
    fit = ["drug", "view", "response", "model"]
    names = list(dict.fromkeys(["r2", headline(grid)]))
    intact = metric_table(grid, validation(grid), names).groupby(fit, sort=False)[names].mean()
    runs = []
    for table in grid.arrays.tables:
        views = [view for view in grid.axes.view.choices if table in grid.view(view).tables]
        if views:
            part = grid.narrowed(view=views)
            for number in range(1, shuffles + 1):
                found = blocks(part, part.run(plan(part, "shuffled table", Shuffle(number, grid.seed, table))))
                runs.append(metric_table(part, found, names).assign(table=table, shuffle=number))
    keys = ["drug", "view", "response", "table", "model"]
    shuffled = pd.concat(runs).groupby([*keys, "shuffle"], sort=False)[names].mean().groupby(keys, sort=False)
    worth = intact.reset_index().merge(
        shuffled.mean().add_prefix("shuffled_").assign(worth_se=shuffled["r2"].sem()).reset_index()
    )
    others = [column for name in names[1:] for column in (name, f"shuffled_{name}")]
    worth["worth"] = worth["r2"] - worth["shuffled_r2"]
    return tidy(grid, worth[[*keys, "r2", "shuffled_r2", "worth", "worth_se", *others]])
