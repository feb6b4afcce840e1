"""What the models say of a finding: how often they choose it, and what it adds to a prediction."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.analysis.stability import ranking_tasks
from pcs_drug.engine.task import Result
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import plan
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.view import MarkerView

#: A model that weighs every feature has chosen those among its largest so many.
_LEADING = 10


def model_support(grid: Grid, views: Mapping[str, MarkerView], signals: pd.DataFrame) -> pd.DataFrame:
    """Return a row, under a signal's index, for each declared ``model``.

    Returns
    -------
    DataFrame
        ``chosen`` is the share of the model's perturbed ``fits`` that use the lead or a stand-in. For a gene set it is
        any of its genes, or the set itself if the model chooses among those sets. Where there is no share, ``note``
        says why. ``failed`` counts the fits that failed.
    """
    models = list(grid.axes.model.choices)
    by_fit = defaultdict(list)
    for signal in signals.itertuples():
        levels = views[signal.view].levels
        by_fit[grid.arrays.drugs[signal.drug], levels.view].append((signal, levels, _columns(signal, levels)))
    wanted = grid.keeping([(drug, view, model) for drug, view in by_fit for model in models])
    planned = plan(wanted, "stability") if by_fit else []
    tasks = ranking_tasks(wanted, planned)

    fits: Counter[tuple[str, str, str]] = Counter()
    chosen: Counter[tuple[int, str]] = Counter()
    for task, drug, result in wanted.run(tasks):
        view = task.context.labels.view
        model = task.model.label
        if result.kind in ("coefficient", "importance"):
            fits[drug, view, model] += 1
            used = _used(result)
            for signal, levels, columns in by_fit[drug, view]:
                if levels.collection == model and task.model.chooses_gene_sets:
                    chosen[signal.Index, model] += signal.feature in map(
                        str, json.loads(result.summary).get("sets", ())
                    )
                else:
                    chosen[signal.Index, model] += not columns.isdisjoint(used)
    failures = grid.store.failed()
    failed = Counter(
        (grid.arrays.drugs[drug], task.context.labels.view, task.model.label)
        for task in tasks
        if task.key in failures
        for drug in task.drugs
    )
    has_tasks = {(task.context.labels.view, task.model.label) for task in planned}

    rows = []
    for (drug, view), found in by_fit.items():
        n_features = len(grid.features(view))
        for model in models:
            key = drug, view, model
            if fits[key]:
                why_not = ""
            elif (view, model) in grid.unsuited:
                why_not = "cannot use this view"
            elif not grid.includes(*key):
                why_not = "did not pass the prediction check"
            elif failed[key]:
                why_not = "failed"
            else:
                why_not = "ranks no features" if (view, model) in has_tasks else "was not fitted"
            for signal, _, columns in found:
                note = why_not or ("cannot rank a derived feature" if min(columns) >= n_features else "")
                share = np.nan if note else chosen[signal.Index, model] / fits[key]
                rows.append((signal.Index, model, fits[key], failed[key], share, note))
    types = {"finding": int, "model": str, "fits": int, "failed": int, "chosen": float, "note": str}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    return table.set_index("finding").rename_axis(None).sort_index(kind="stable")


def summary(support: pd.DataFrame) -> pd.DataFrame:
    """Sum up `model_support` for each finding: the mean and the best share, and what the ``models`` say, in words."""
    shares = support["chosen"].groupby(level=0)
    said = support["note"].where(support["note"] != "", support["chosen"].map("{:.0%}".format))
    words = (support["model"] + ": " + said).groupby(level=0).agg("; ".join)
    return pd.DataFrame({"stability": shares.mean(), "best_stability": shares.max(), "models": words})


def _columns(signal: Any, levels: Levels) -> set[int]:
    """Return the features that make up a signal."""
    columns = [signal.column, *signal.stand_in_columns] if levels.sets is None else levels.sets.columns[signal.column]
    return set(map(int, columns))


def _used(result: Result) -> list[int]:
    """Return the features that a fit has chosen."""
    if result.kind == "coefficient" and not result.dense:
        return result.features.tolist()
    return result.features[np.argsort(-np.abs(result.weights))[:_LEADING]].tolist()


def gains(view: MarkerView, findings: pd.DataFrame) -> pd.Series:
    """Return the R² that each finding adds, for lines left out one at a time, to the drug's earlier findings.

    The findings were chosen on all these lines, so this flatters the weak ones.
    """
    found = pd.Series(np.nan, findings.index)
    places = np.array([each[:2] for each in view.space.comparisons])[findings["comparison"]]
    for (drug, position, response), signals in findings.groupby(["drug", *places.T]):
        features = view.space.features[position]
        y = view.space.responses[response][drug]
        seen = ~np.isnan(y)
        strata = features.strata[seen, None] == np.unique(features.strata[seen])
        design = np.column_stack([strata, features.covariates[seen], features.x[signals["column"]].T[seen]])
        basis, triangle = np.linalg.qr(design)
        basis *= np.abs(np.diag(triangle)) > 1e-6
        first = basis.shape[1] - len(signals) - 1
        residuals = y[seen, None] - np.cumsum(basis * (y[seen] @ basis), axis=1)[:, first:]
        slack = 1 - np.cumsum(basis**2, axis=1)[:, first:]
        usable = slack[:, -1] > 1e-6  # a line that is alone in its stratum cannot be left out
        if first >= 0 and usable.any():
            errors = np.mean((residuals[usable] / slack[usable]) ** 2, axis=0)
            found[signals.index] = -np.diff(errors) / y[seen].var()
    return found
