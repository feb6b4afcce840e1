"""Compare models across drugs, with the uncertainty that a small validation set leaves."""

import warnings
from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from pcs_drug import metrics
from pcs_drug.analysis.held_out import Block
from pcs_drug.data.perturbations import Perturbation
from pcs_drug.data.seeds import seed_from
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Conventions, Grid

RESAMPLES = 200
_COLUMNS = [
    *["view", "model", "n_drugs", "r2", "r2_low", "r2_high", "wpc_index", "wpc_low", "wpc_high"],
    *["tissue_gain", "tissue_gain_se", "behind_best", "behind_best_se", "wins", "p_value"],
]
_Entry = tuple[str, str]


def comparison(grid: Grid, found: Sequence[Block], across_views: bool) -> pd.DataFrame:
    """Return a row for each view and model. The held-out lines are resampled by group, alike for all drugs."""
    if across_views:
        common = np.all([grid.measured(view) for view in grid.axes.view.choices], axis=0)
        found = [block.on(common) for block in found]
        if found and not any(len(block.lines) for block in found):
            raise InputError("The views have no held-out line in common, so they cannot be compared.")
    with warnings.catch_warnings():  # a resample may hold no line of some drug
        warnings.simplefilter("ignore", RuntimeWarning)
        totals = _totals(grid, [block for block in found if len(block.lines) > 1 and np.ptp(block.observed) > 0])
        families: dict[str | None, dict[_Entry, dict[str, np.ndarray]]] = {}
        for view, model in product(grid.axes.view.choices, grid.axes.model.choices):
            if (view, model) in totals:
                families.setdefault(None if across_views else view, {})[view, model] = totals[view, model]
        rows = [row for family in families.values() for row in _rows(family)]
    return pd.DataFrame(rows, columns=_COLUMNS)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Return Holm's adjusted p-values."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _totals(grid: Grid, found: Sequence[Block]) -> dict[_Entry, dict[str, np.ndarray]]:
    """Return, by view and model and then by drug, the means of `_resampled` over splits and preprocessing."""
    lines = np.unique(np.concatenate([np.empty(0, int), *(block.lines for block in found)]))
    counts = np.ones((1 + RESAMPLES, len(grid.data.lines)))
    groups, seed = grid.arrays.groups[lines], seed_from(grid.seed, "compare")
    for turn in range(RESAMPLES if found else 0):
        counts[1 + turn, lines] = Perturbation(replace=True, turn=turn)(groups, seed)
    parts: dict[_Entry, dict[str, list[np.ndarray]]] = {}
    for block in found:
        for model, values in zip(
            block.models, _resampled(block, counts[:, block.lines], grid.conventions), strict=True
        ):
            parts.setdefault((block.view, model), {}).setdefault(block.drug, []).append(values)
    return {entry: {drug: np.nanmean(v, axis=0) for drug, v in by_drug.items()} for entry, by_drug in parts.items()}


def _resampled(block: Block, counts: np.ndarray, conventions: Conventions) -> np.ndarray:
    """Return (models, 4, resamples): R², its gain over the tissue mean, the weighted PC-index, and its weight."""
    y, predicted, pair_score = block.observed, block.predicted[:-2], conventions.pair_score
    centred = y - y.mean()
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = counts @ centred**2 - (counts @ centred) ** 2 / counts.sum(axis=1)
        r2 = 1 - (block.predicted - y) ** 2 @ counts.T / np.where(spread > 1e-9 * spread[0], spread, np.nan)
    pc = np.asarray(metrics.pc_index(y, predicted, pair_score=pair_score, counts=counts))
    weight = metrics.pc_weight(y, predicted if conventions.weigh_by_model else None, pair_score=pair_score)
    weights = np.where(np.isnan(pc), np.nan, np.reshape(weight, (-1, 1)))
    return np.stack([r2[:-2], r2[:-2] - r2[-1], pc * weights, weights], axis=1)


def _rows(family: dict[_Entry, dict[str, np.ndarray]]) -> list[tuple[object, ...]]:
    drugs = list(dict.fromkeys(drug for by_drug in family.values() for drug in by_drug))
    missing = np.full((4, 1 + RESAMPLES), np.nan)
    r2, gain, weighted, weights = np.array(
        [[by_drug.get(d, missing) for d in drugs] for by_drug in family.values()]
    ).transpose(2, 0, 1, 3)
    mean_r2, mean_gain = np.nanmean(r2, axis=1), np.nanmean(gain, axis=1)
    wpc = np.nansum(weighted, axis=1) / np.nansum(weights, axis=1)
    by_drug = r2[..., 0].round(9)  # rounding error must not win a drug, or count in a rank test
    # A model that lacks some drugs is judged by its distance from the best of each drug that it has.
    best = int(np.nanmean(by_drug - np.nanmax(by_drug, axis=0), axis=1).argmax())
    behind = np.nanmean(r2[best] - r2, axis=1)
    wins = (by_drug == np.nanmax(by_drug, axis=0)).sum(axis=1)
    p_values = _rank_tests(by_drug, best)
    return [
        (
            *entry,
            int(np.isfinite(by_drug[n]).sum()),
            *_with_interval(mean_r2[n]),
            *_with_interval(wpc[n]),
            *_with_se(mean_gain[n]),
            *_with_se(behind[n]),
            wins[n],
            p_values[n],
        )
        for n, entry in enumerate(family)
    ]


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


def _with_interval(values: np.ndarray) -> tuple[float, ...]:
    return values[0], *np.nanquantile(values[1:], [0.025, 0.975])


def _with_se(values: np.ndarray) -> tuple[float, float]:
    return values[0], float(np.nanstd(values[1:], ddof=1))
