"""Compare models across drugs, with the uncertainty that a small validation set leaves."""

import warnings
from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from pcs_drug import metrics
from pcs_drug.analysis.baselines import Baselines
from pcs_drug.analysis.held_out import Block, tidy
from pcs_drug.data.perturbations import Perturbation
from pcs_drug.data.seeds import seed_from
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.pc_index import PcIndex
from pcs_drug.metrics.classes import resampled_auroc
from pcs_drug.metrics.shapes import ratio

RESAMPLES = 200
_LIMITS = {"r2": (-np.inf, 1), "auroc": (0, 1)}
_Entry = tuple[str, str]
#: By name, a (drugs, resamples) array of a figure. The first resample is the lines as they are.
_Figures = dict[str, np.ndarray]


def comparison(grid: Grid, found: Sequence[Block], across_views: bool, wpc: bool = True) -> pd.DataFrame:
    """Return a row for each view, response and model. Held-out lines are resampled by group, alike for all drugs.

    The WPC-index takes nearly all the time. Without ``wpc``, its columns are empty.
    """
    if across_views:
        common = np.all([grid.measured(view) for view in grid.axes.view.choices], axis=0)
        found = [block.on(common) for block in found]
        if found and not any(len(block.lines) for block in found):
            raise InputError("The views have no held-out line in common, so they cannot be compared.")
    baselines = Baselines(grid)
    counts = _resamples(grid, found)
    rows = []
    with warnings.catch_warnings():  # a resample may hold no line of some drug
        warnings.simplefilter("ignore", RuntimeWarning)
        for response in grid.axes.response.choices:
            blocks = [block for block in found if block.labels.response == response]
            totals = _totals(grid, blocks, counts, baselines, wpc)
            for views in [list(grid.axes.view.choices)] if across_views else zip(grid.axes.view.choices):
                family = {entry: figures for entry, figures in totals.items() if entry[0] in views}
                rows += [{"response": response} | row for row in _rows(family)]
    scores = ["auroc", "r2"] * any("auroc" in row for row in rows) or ["r2"]
    columns = [
        *["view", "response", "model", "n_drugs", *(name + end for name in scores for end in ("", "_low", "_high"))],
        *["wpc_index", "wpc_low", "wpc_high"],
        *(f"{name}_gain{end}" for name in baselines.names for end in ("", "_se")),
        *["behind_best", "behind_best_se", "wins", "p_value"],
    ]
    table = baselines.by_adjustment(tidy(grid, pd.DataFrame(rows, columns=columns)))
    return table.drop(columns=["mean_gain", "mean_gain_se"])


def holm(p_values: np.ndarray) -> np.ndarray:
    """Return Holm's adjusted p-values."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _resamples(grid: Grid, found: Sequence[Block]) -> np.ndarray:
    """Return the (resamples, lines) copies of each line."""
    scored = [block.lines[~np.isnan(block.observed).all(axis=0)] for block in found]
    lines = np.unique(np.concatenate([np.empty(0, int), *scored]))
    counts = np.ones((1 + RESAMPLES, len(grid.data.lines)))
    groups = grid.arrays.groups[lines]
    seed = seed_from(grid.seed, "compare")
    for number in range(RESAMPLES if len(lines) else 0):
        counts[1 + number, lines] = Perturbation(replace=True, number=number)(groups, seed)
    return counts


def _totals(
    grid: Grid, found: Sequence[Block], counts: np.ndarray, baselines: Baselines, wpc: bool
) -> dict[_Entry, _Figures]:
    """Return, by view and model, the means of `_resampled` over splits and preprocessing."""
    drugs = np.unique(np.concatenate([np.empty(0, int), *(block.drugs for block in found)]))
    sums: dict[_Entry, dict[str, np.ndarray]] = {}
    for block in found:
        figures = _resampled(block, counts[:, block.lines], baselines, grid.pc_index, wpc)
        rows = drugs.searchsorted(block.drugs)
        for (n, model), (name, values) in product(enumerate(block.models), figures.items()):
            by_name = sums.setdefault((block.labels.view, model), {})
            if name not in by_name:
                by_name[name] = np.zeros((2, len(drugs), len(counts)))  # the total, and the number of its terms
            by_name[name][:, rows] += np.nan_to_num(values[:, n]), ~np.isnan(values[:, n])
    entries = [entry for entry in product(grid.axes.view.choices, grid.axes.model.choices) if entry in sums]
    means = {entry: {name: ratio(*pair) for name, pair in sums[entry].items()} for entry in entries}
    return {entry: figures for entry, figures in means.items() if np.isfinite(figures["r2"]).any()}


def _resampled(block: Block, counts: np.ndarray, baselines: Baselines, pc_index: PcIndex, wpc: bool) -> _Figures:
    """Return (drugs, models, resamples) figures: R², its gains, the weighted PC-index, its weight, and any AUROC."""
    y = block.observed
    pair_score = pc_index.pair_score
    seen = ~np.isnan(y)
    spread = block.outcome.spread(y, counts)
    spread = np.where(spread > 1e-9 * spread[:, :1], spread, np.nan)[:, None]

    def r2(predicted: np.ndarray) -> np.ndarray:
        return 1 - np.where(seen[:, None], block.outcome.loss(y[:, None], predicted), 0) @ counts.T / spread

    figures = {"r2": np.where(block.fitted[..., None], r2(block.predicted), np.nan)}
    figures |= {f"{name}_gain": figures["r2"] - r2(each[:, None]) for name, each in baselines.of(block).items()}
    pc, weights, auroc = np.full((3, *figures["r2"].shape), np.nan)
    for n in np.flatnonzero(spread[:, 0, 0] > 0):
        predicted = block.predicted[n]
        if wpc:
            pc[n] = metrics.pc_index(y[n], predicted, pair_score=pair_score, counts=counts)
            weight = metrics.pc_weight(y[n], predicted if pc_index.weigh_by_model else None, pair_score=pair_score)
            weights[n] = np.where(np.isnan(pc[n]), np.nan, np.reshape(weight, (-1, 1)))
        if block.outcome.binary:
            auroc[n] = resampled_auroc(y[n], predicted, counts)
    return figures | {"weighted": pc * weights, "weights": weights} | ({"auroc": auroc} if block.outcome.binary else {})


def _rows(family: dict[_Entry, _Figures]) -> list[dict[str, object]]:
    if not family:
        return []
    r2 = np.array([figures["r2"] for figures in family.values()])
    r2 = r2[:, np.isfinite(r2[..., 0]).any(axis=0)]
    by_drug = r2[..., 0].round(9)  # rounding error must not win a drug, or count in a rank test
    # A model that lacks some drugs is judged by its distance from the best of each drug that it has.
    best = int(np.nanmean(by_drug - np.nanmax(by_drug, axis=0), axis=1).argmax())
    behind = np.nanmean(r2[best] - r2, axis=1)
    wins = (by_drug == np.nanmax(by_drug, axis=0)).sum(axis=1)
    p_values = _rank_tests(by_drug, best)
    rows = []
    for n, ((view, model), figures) in enumerate(family.items()):
        row: dict[str, object] = {"view": view, "model": model, "n_drugs": int(np.isfinite(by_drug[n]).sum())}
        row |= _with_interval("wpc", np.nansum(figures["weighted"], axis=0) / np.nansum(figures["weights"], axis=0))
        for name, values in figures.items():
            summary = _with_se if name.endswith("_gain") else _with_interval
            row |= summary(name, np.nanmean(values, axis=0))
        tests = {"wpc_index": row["wpc"], "wins": wins[n], "p_value": p_values[n]}
        rows.append(row | _with_se("behind_best", behind[n]) | tests)
    return rows


def _rank_tests(by_drug: np.ndarray, best: int) -> np.ndarray:
    """Test each model against the best across drugs. The best was chosen by looking, so all pairs are corrected for."""
    pairs = list(combinations(range(len(by_drug)), 2))
    differences = [np.nan_to_num(by_drug[a] - by_drug[b]) for a, b in pairs]
    adjusted = holm(np.array([wilcoxon(d[d != 0]).pvalue if d.any() else 1.0 for d in differences]))
    p_values = np.full(len(by_drug), np.nan)
    for (a, b), p_value in zip(pairs, adjusted, strict=True):
        if best in (a, b):
            p_values[a + b - best] = p_value
    return p_values


def _with_interval(name: str, values: np.ndarray) -> dict[str, float]:
    """Return the estimate, with the 95% range of its resamples moved so that their median lies on it.

    Resamples score lower than the lines as they are: R² by about 1/n in a fold of n lines, since a resample's own mean
    fits it better, and the PC-index because a line ties with its copies. Averaging over drugs and folds narrows the
    range but not that bias, so plain percentiles can miss the estimate.
    """
    low, median, high = np.nanquantile(values[1:], [0.025, 0.5, 0.975])
    bounds = np.clip(values[0] + (np.array([low, high]) - median), *_LIMITS.get(name, (-np.inf, np.inf)))
    return {name: values[0], f"{name}_low": bounds[0], f"{name}_high": bounds[1]}


def _with_se(name: str, values: np.ndarray) -> dict[str, float]:
    return {name: values[0], f"{name}_se": float(np.nanstd(values[1:], ddof=1))}
