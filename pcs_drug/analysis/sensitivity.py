"""Which judgment call matters: each axis's effect on the scores and on the signature."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from pcs_drug.analysis.held_out import LABELS, blocks
from pcs_drug.analysis.intersection import intersection, signature_grid
from pcs_drug.analysis.scores import metric_table
from pcs_drug.analysis.stability import Run, Tallies, perturbations_by_kind, ranking_tasks, stability, tally
from pcs_drug.grid.exchange import variation
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan

_COLUMNS = ["axis", "choices", "variance_share", "r2_range", "best_choice", "win_rate", "signature_overlap"]
_UNMEASURED = np.nan, np.nan, None, np.nan


def sensitivity(grid: Grid, scores: pd.DataFrame, tallies: Tallies, top: int) -> pd.DataFrame:
    """Return a row for each axis, and for each kind of perturbation if there are several.

    ``tallies`` are those of the signature's models. An axis with one choice has no measured effect.
    """
    grid, kinds = signature_grid(grid), perturbations_by_kind(grid)
    fits = [name for name in (*LABELS, "model", "response") if name in scores]
    scores = scores.drop_duplicates(fits)[[*fits, "r2"]]  # an adjustment changes no fit
    # Drugs differ far more than choices do, and which drug to study is no judgment call.
    centred = scores.assign(r2=scores["r2"] - scores.groupby("drug")["r2"].transform("mean")).dropna()
    rows = []
    for axis in grid.axes:
        parts = list(_by_choice(tallies, axis.name).values())
        if axis.name == "perturbation" and len(kinds) == 1 and axis.varies:  # its two halves
            labels = sorted(axis.choices, key=lambda text: (len(text), text))
            parts = [stability(grid.narrowed(perturbation=labels[start::2])) for start in (0, 1)]
        rows.append((axis.name, len(axis.choices), *_on_scores(centred, axis.name), _overlap(grid, parts, top)))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table if len(kinds) == 1 else _with_kinds(table, grid, scores, tallies, top)


def _with_kinds(table: pd.DataFrame, grid: Grid, scores: pd.DataFrame, tallies: Tallies, top: int) -> pd.DataFrame:
    """Add a row for each kind of perturbation, which compares its fits with the unperturbed ones."""
    resampled = grid.narrowed(response=grid.resampled().axes.response.choices)
    unperturbed = tally(resampled, ranking_tasks(resampled, plan(resampled, "validation")))
    results = grid.stored([task for task in plan(grid, "stability") if len(task.context.target)])
    perturbed = metric_table(grid, blocks(grid, results), ["r2"]).merge(scores.rename(columns={"r2": "unperturbed"}))
    changes = (perturbed["r2"] - perturbed["unperturbed"]).groupby(perturbed["perturbation"].map(grid.kinds)).mean()
    rows = table.assign(r2_change=np.nan).to_dict("records")
    by_kind = _by_choice(tallies, "perturbation")
    for kind, labels in perturbations_by_kind(grid).items():
        overlap = _overlap(grid, [unperturbed, by_kind.get(kind, {})], top)
        figures = {"signature_overlap": overlap, "r2_change": changes.get(kind, np.nan), "best_choice": None}
        rows.append({"axis": f"perturbation: {kind}", "choices": len(labels), **figures})
    return pd.DataFrame(rows)


def _on_scores(scores: pd.DataFrame, axis: str) -> tuple[object, ...]:
    if axis not in scores or scores[axis].nunique() < 2:
        return _UNMEASURED
    report = variation(scores, "r2", axis)
    share = report.variance.set_index("vset").loc[axis, "share"]
    return share, np.ptp(report.ranking["mean"]), *report.ranking.iloc[0][[axis, "win_rate"]]


def _by_choice(tallies: Tallies, axis: str) -> dict[str, Tallies]:
    """Views have different features and adjustments have no fits, so neither has signatures to compare."""
    parts: dict[str, Tallies] = {}
    for key, runs in tallies.items() if axis in Run._fields else ():
        for run, total in runs.items():
            parts.setdefault(getattr(run, axis), {}).setdefault(key, {})[run] = total
    return parts


def _overlap(grid: Grid, parts: Sequence[Tallies], top: int) -> float:
    """Return the mean Jaccard index between the plain signatures that two of ``parts`` give a drug and view."""
    features = {view: grid.features(view) for view in grid.axes.view.choices}
    keys: Iterable[tuple[str, str]] = dict.fromkeys(key for part in parts for key in part) if len(parts) > 1 else ()
    overlaps = []
    for drug, view in keys:
        signatures = [
            set(intersection(part[drug, view], features[view], top)) for part in parts if (drug, view) in part
        ]
        overlaps += [len(a & b) / len(a | b) for a, b in combinations(signatures, 2) if a | b]
    return float(np.mean(overlaps)) if overlaps else np.nan
