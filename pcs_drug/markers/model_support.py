"""What the models say of a finding: how often they choose it, and what it adds to a prediction."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pcs_drug.analysis.intersection import signature_grid
from pcs_drug.analysis.stability import ranking_tasks
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan
from pcs_drug.markers.view import MarkerView

#: A model that weighs every feature has chosen those among its largest so many.
_LEADING = 10


def how_often_chosen(grid: Grid, signals: Mapping[tuple[str, str], Mapping[int, set[int]]]) -> pd.Series:
    """Return the share of the perturbed fits that use any feature of each signal.

    ``signals`` holds, by drug and view, the columns of each finding.
    """
    fits: Counter[tuple[str, str]] = Counter()
    chosen: Counter[int] = Counter()
    grid = signature_grid(grid)
    wanted = [(drug, view, model) for drug, view in signals for model in grid.axes.model.choices]
    grid = grid.keeping(wanted)
    for task, drug, result in grid.run(ranking_tasks(grid, plan(grid, "stability"))):
        if (key := (drug, task.context.labels.view)) in signals and result.kind in ("coefficient", "importance"):
            sparse = result.kind == "coefficient" and not result.dense
            used = (
                result.features if sparse else result.features[np.argsort(-abs(result.weights))[:_LEADING]]
            ).tolist()
            fits[key] += 1
            chosen.update(finding for finding, columns in signals[key].items() if not columns.isdisjoint(used))
    shares = {finding: chosen[finding] / fits[key] for key in fits for finding in signals[key]}
    return pd.Series(shares, dtype=float)


def gains(view: MarkerView, findings: pd.DataFrame) -> pd.Series:
    """Return the R² that each finding adds, for lines left out one at a time, to the drug's earlier findings.

    The findings were chosen on all these lines, so this flatters the weak ones.
    """
    found = pd.Series(np.nan, findings.index)
    places = np.array([each[:2] for each in view.space.comparisons])[findings["comparison"]]
    for (drug, position, response), own in findings.groupby(["drug", *places.T]):
        frame, y = view.space.features[position], view.space.responses[response][drug]
        seen = ~np.isnan(y)
        strata = frame.strata[seen, None] == np.unique(frame.strata[seen])
        design = np.column_stack([strata, frame.covariates[seen], frame.x[own["column"]].T[seen]])
        basis, triangle = np.linalg.qr(design)
        basis *= np.abs(np.diag(triangle)) > 1e-6
        first = basis.shape[1] - len(own) - 1
        residuals = y[seen, None] - np.cumsum(basis * (y[seen] @ basis), axis=1)[:, first:]
        slack = 1 - np.cumsum(basis**2, axis=1)[:, first:]
        usable = slack[:, -1] > 1e-6  # a line that is alone in its stratum cannot be left out
        if first >= 0 and usable.any():
            errors = np.mean((residuals[usable] / slack[usable]) ** 2, axis=0)
            found[own.index] = -np.diff(errors) / y[seen].var()
    return found
