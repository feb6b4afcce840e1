"""Which judgment call matters: each axis's effect on the scores and on the signature."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from pcs_drug.analysis.findings import Signature
from pcs_drug.analysis.held_out import LABELS
from pcs_drug.analysis.signature import intersection
from pcs_drug.analysis.stability import Run, stability
from pcs_drug.grid.exchange import variation
from pcs_drug.grid.grid import Grid

_COLUMNS = ["axis", "choices", "variance_share", "r2_range", "best_choice", "win_rate", "signature_overlap"]


def sensitivity(grid: Grid, scores: pd.DataFrame, signature: Signature) -> pd.DataFrame:
    """Return a row for each axis. An axis with one choice was not perturbed, and has no measured effect."""
    # Drugs differ far more than choices do, and which drug to study is no judgment call.
    centred = scores[[*LABELS, "model"]].assign(r2=scores["r2"] - scores.groupby("drug")["r2"].transform("mean"))
    rows = [
        (axis.name, len(axis.choices), *_on_scores(centred.dropna(), axis.name), _overlap(signature, axis.name))
        for axis in grid.axes
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _on_scores(scores: pd.DataFrame, axis: str) -> tuple[object, ...]:
    if axis not in scores or scores[axis].nunique() < 2:
        return np.nan, np.nan, None, np.nan
    report = variation(scores, "r2", axis)
    share = report.variance.set_index("vset").loc[axis, "share"]
    return share, np.ptp(report.ranking["mean"]), *report.ranking.iloc[0][[axis, "win_rate"]]


def _overlap(signature: Signature, axis: str) -> float:
    """Return the mean Jaccard index between the plain signatures that two choices of an axis give."""
    overlaps = [
        len(a & b) / len(a | b)
        for alternatives in _signatures_by_choice(signature, axis)
        for a, b in combinations(alternatives, 2)
        if a | b
    ]
    return float(np.mean(overlaps)) if overlaps else np.nan


def _signatures_by_choice(signature: Signature, axis: str) -> Iterator[Sequence[set[int]]]:
    """Perturbations are taken as two halves. Views have different features, so their signatures do not compare."""
    grid, labels = signature.grid, sorted(signature.grid.axes.perturbation.choices, key=lambda text: (len(text), text))
    halves = []
    if axis == "perturbation" and len(labels) > 1:
        halves = [stability(grid.narrowed(perturbation=labels[start::2])) for start in (0, 1)]
    for key, runs in signature.tallies.items():
        parts = [half[key] for half in halves if key in half]
        if axis in Run._fields:
            choices = sorted({getattr(run, axis) for run in runs})
            parts = [{run: total for run, total in runs.items() if getattr(run, axis) == c} for c in choices]
        yield [set(intersection(part, grid.features(key[1]), signature.top)) for part in parts]
