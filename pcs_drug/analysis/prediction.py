"""Choose the models that will predict new cell lines."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pcs_drug.analysis.held_out import validation
from pcs_drug.analysis.screening import TOLERANCE, screening
from pcs_drug.engine.schema import AS_MEASURED
from pcs_drug.errors import whole_number
from pcs_drug.grid.grid import Grid
from pcs_drug.predictor.fitting import KEPT_BOOTSTRAPS, TrainingTables, fit_predictor
from pcs_drug.predictor.predicting import Predictor, assign_lines, checked_level


def predictor(grid: Grid, response: str | None, level: float, n_boot: int) -> Predictor:
    """Fit, for each drug, every view's models that pass: which tables a new line will have is not yet known."""
    _check_options(level, n_boot)
    grid = on_one_scale(grid, response)
    return fit_predictor(TrainingTables(grid), chosen_models(grid), n_boot, checked_level(level))


def predict(
    grid: Grid,
    omics: Mapping[str, pd.DataFrame],
    samples: pd.DataFrame | None,
    response: str | None,
    level: float,
    n_boot: int,
    **checks: Any,
) -> pd.DataFrame:
    """Check the new tables, and then fit a predictor of just the views and the features that they have."""
    _check_options(level, n_boot)
    grid = on_one_scale(grid, response)
    training = TrainingTables(grid)
    batch = training.intake.read(omics, samples, **checks)
    chosen = {
        drug: {view: views[view] for view in assign_lines(views, batch)}
        for drug, views in chosen_models(grid.narrowed(view=list(batch.served))).items()
    }
    return fit_predictor(training, chosen, n_boot, level, batch.absent).table(batch, level)


def on_one_scale(grid: Grid, response: str | None) -> Grid:
    """Keep one choice of response: by default that as measured, or else the first. Adjustments change no fit."""
    if response is None:
        choices = grid.axes.response.choices
        plain = [label for label, choice in choices.items() if choice is None or label == AS_MEASURED]
        response = [*plain, *choices][0]
    return grid.narrowed(response=[response], adjustment=list(grid.adjustments)[:1])


def chosen_models(grid: Grid) -> dict[str, dict[str, list[str]]]:
    """Return the models that beat the mean and are close to the best, by drug and then by view, the best view first."""
    checked = screening(grid, validation(grid), margin=0, tolerance=TOLERANCE, near=1)
    passed = checked[checked["passed"]].astype({"view": str}).sort_values(["gain", "view"], ascending=[False, True])
    chosen: dict[str, dict[str, list[str]]] = {}
    for drug, view, model in passed[["drug", "view", "model"]].itertuples(index=False, name=None):
        chosen.setdefault(drug, {}).setdefault(view, []).append(model)
    return chosen


def _check_options(level: float, n_boot: int) -> None:
    checked_level(level)
    whole_number("n_boot", n_boot, KEPT_BOOTSTRAPS)
