"""Predict the responses of new cell lines."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pcs_drug.analysis.held_out import validation
from pcs_drug.analysis.intervals import calibrated, conformal_quantile
from pcs_drug.analysis.screening import TOLERANCE, screening
from pcs_drug.data.dataset import clean_table
from pcs_drug.data.features import Symbols, match_features
from pcs_drug.data.provenance import some
from pcs_drug.errors import FitError, InputError
from pcs_drug.grid.axes import bootstrap
from pcs_drug.grid.grid import NEW, Grid
from pcs_drug.grid.planning import plan

_COLUMNS = ["prediction", "lower", "upper"]


def predict(
    grid: Grid, omics: Mapping[str, pd.DataFrame], level: float, n_boot: int, max_missing: float
) -> pd.DataFrame:
    """Predict each drug from the best view that a line has. Where nothing predicts a drug, give its mean."""
    if not 0 < level < 1 or n_boot < 10:
        raise InputError(f"level must be between 0 and 1, and n_boot at least 10; got {level} and {n_boot}.")
    frames = _new_tables(grid, omics, max_missing)
    views = [view for view in grid.axes.view.choices if set(grid.view(view).tables) <= set(frames)]
    if not views:
        needs = {view: grid.view(view).tables for view in grid.axes.view.choices}
        raise InputError(f"The tables {list(frames)} make up none of the study's views, which need {needs}.")
    grid = grid.narrowed(view=views)
    checked = screening(grid, validation(grid), margin=0, tolerance=TOLERANCE)
    passed = checked[checked["passed"]].sort_values(["gain", "view"], ascending=[False, True])

    grid = grid.for_new_lines(frames, bootstrap(n_boot))
    first = len(grid.data.lines)
    chosen = {drug: _assign_lines(grid, list(rows["view"].unique())) for drug, rows in passed.groupby("drug")}
    triples = passed[["drug", "view", "model"]].itertuples(index=False, name=None)
    pools = _pools(grid.keeping([triple for triple in triples if triple[1] in chosen[triple[0]]]))

    tables = []
    for drug in grid.drugs:
        y = grid.arrays.response[:, grid.arrays.drugs.index(drug)]
        values = np.tile(
            _from_mean(y[grid.roles["development"][:first] == "train"], level), (len(grid.arrays.lines), 1)
        )
        for view, lines in chosen.get(drug, {}).items():
            if (drug, view) not in pools:
                raise FitError(f"Every fit for {drug!r} on view {view!r} failed; failures() says why.")
            target, pool = grid.lines(view, "train", NEW), np.array(pools[drug, view])
            known = target < first
            values[lines] = calibrated(pool[:, known], y[target[known]], pool[:, np.isin(target, lines)], level).T
        tables.append(
            pd.DataFrame(values[first:], columns=_COLUMNS).assign(cell_line=grid.arrays.lines[first:], drug=drug)
        )
    table = pd.concat(tables, ignore_index=True)[["cell_line", "drug", *_COLUMNS]]
    table.attrs["views"] = {drug: list(chosen.get(drug, ())) for drug in grid.drugs}
    return table


def under_our_names(
    grid: Grid, table: str, frame: pd.DataFrame, symbols: Sequence[Symbols] | None = None
) -> pd.DataFrame:
    """Return the columns of ``frame`` that match features of one of our tables, named and ordered like those."""
    ours = grid.arrays.tables[table].features.tolist()
    matches = match_features(ours, frame.columns.tolist(), grid.data.symbols(table), symbols)
    shared = [feature for feature in ours if feature in matches]
    return frame[[matches[feature] for feature in shared]].set_axis(shared, axis=1).dropna(axis=1, how="all")


def _new_tables(grid: Grid, omics: Mapping[str, pd.DataFrame], max_missing: float) -> dict[str, pd.DataFrame]:
    known = list(grid.data.omics)
    if not isinstance(omics, Mapping) or not omics or not set(omics) <= set(known):
        raise InputError(f"predict takes a dict of tables by name, like the dataset's, whose names are {known}.")
    frames = {}
    for name, given in omics.items():
        table = grid.arrays.tables[name]
        ours = table.features[~np.isnan(table.values).all(axis=0)].tolist()
        cleaned = clean_table(name, given)
        frame = under_our_names(grid, name, cleaned)
        missing = sorted(set(ours) - set(frame.columns))
        if frame.empty or len(missing) > max_missing * len(ours):
            hint = (
                "Its cell lines must be rows" if cleaned.index.isin(ours).any() else f"It has {some(cleaned.columns)}"
            )
            raise InputError(
                f"The new {name!r} table lacks {len(missing)} of the study's {len(ours)} features, more than the "
                f"{max_missing:.0%} that max_missing allows: {some(missing)}. {hint}."
            )
        if len(sparse := frame.index[frame.isna().all(axis=1)]):
            raise InputError(f"The new {name!r} table has no measurement for {some(sparse)}. Leave those lines out.")
        _check_scale(name, grid.data.omics[name][frame.columns], frame)
        frames[name] = frame
    return frames


def _check_scale(name: str, ours: pd.DataFrame, new: pd.DataFrame) -> None:
    outside = ((new < ours.min()) | (new > ours.max())).to_numpy()
    # A few odd values are what an unusual line looks like. Most values of a sizeable table are a change of units.
    if outside.size >= 50 and outside.mean() > 0.5:
        raise InputError(
            f"{outside.mean():.0%} of the values in the new {name!r} table lie outside the range of the study's. "
            "Put it on the same scale: one may be logged or standardised, and the other not."
        )


def _assign_lines(grid: Grid, ranked_views: list[str]) -> dict[str, np.ndarray]:
    """Give each new line to the first view that has it."""
    assigned: dict[str, np.ndarray] = {}
    for view in ranked_views:
        lines = np.setdiff1d(grid.lines(view, NEW), np.concatenate([np.empty(0, int), *assigned.values()]))
        if len(lines):
            assigned[view] = lines
    return assigned


def _pools(grid: Grid) -> dict[tuple[str, str], list[np.ndarray]]:
    pools: dict[tuple[str, str], list[np.ndarray]] = {}
    for task, drug, result in grid.run(plan(grid, "new lines")):
        pools.setdefault((drug, task.context.labels.view), []).append(result.prediction)
    return pools


def _from_mean(y: np.ndarray, level: float) -> np.ndarray:
    y = y[~np.isnan(y)]
    if len(y) < 2:
        return np.full(3, np.nan)
    width = conformal_quantile(np.abs(y - y.mean()) * len(y) / (len(y) - 1), level)  # of the leave-one-out errors
    return y.mean() + np.array([0, -width, width])
