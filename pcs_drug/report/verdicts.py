"""Whether a model predicts a drug. Every part of the report quotes these numbers and this verdict, and no others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.grid.grid import Grid
from pcs_drug.report.tables import Column, exported, numbers, words
from pcs_drug.report.text import flag
from pcs_drug.wording import number, with_error

BETTER, SLIGHTLY, UNCLEAR, WORSE = "better", "better, but weak", "not clearly better", "worse"
UNSCORED = "cannot be scored"
_ERRORS, _WEAK = 2, 0.05
#: A model that is all but the baseline differs from it by rounding error, with no standard error to speak of.
_NOTHING = 0.005
RULE = (
    "The baseline is the best prediction that uses no omics. A model is “better” or “worse” if it differs from the "
    f"baseline by more than {_ERRORS} standard errors, and “weak” if its R² is still below {_WEAK}."
)


def prediction_table(grid: Grid, screening: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each drug, view, response and model, beside its best baseline. Each line counts once."""
    first = next(iter(grid.axes.response.choices))
    screening, scores = (table.assign(response=table.get("response", first)) for table in (screening, scores))
    keys = ["drug", "view", "response", "model"]
    held = screening.get("adjustment", next(iter(grid.adjustments)))
    words = {label: " and ".join(each.columns) + " alone" for label, each in grid.adjustments.items()}
    names = {"": "the mean", "tissue_": "the tissue mean", "adjusted_": pd.Series(held, screening.index).map(words)}
    against = pd.concat(
        screening.assign(baseline=name, over=screening[f"{start}gain"], error=screening[f"{start}gain_se"])
        for start, name in names.items()
        if f"{start}gain" in screening
    ).reset_index(drop=True)
    toughest = against.loc[against["over"].round(9).sort_values(kind="stable").index].drop_duplicates(keys)
    table = screening[keys].drop_duplicates().merge(toughest)
    margin = np.maximum(_ERRORS * table["error"], _NOTHING)
    better, worse = table["over"] > margin, table["over"] < -margin
    cases = [table["error"].isna(), better & (table["r2"] >= _WEAK), better, worse]
    table = table.rename(columns={"verdict": "check"}).assign(
        baseline_r2=table["r2"] - table["over"], verdict=np.select(cases, [UNSCORED, BETTER, SLIGHTLY, WORSE], UNCLEAR)
    )
    measured = grid.data.response.notna()
    lines = {view: measured.iloc[grid.lines(view, "validation")].sum() for view in grid.axes.view.choices}
    table["n_lines"] = [lines[view][drug] for drug, view in zip(table["drug"], table["view"], strict=True)]
    if "auroc" in scores:
        means = scores.groupby(keys, sort=False)[list(scores.filter(like="auroc"))].mean()
        aurocs = means[["auroc"]].assign(baseline_auroc=means.filter(like="baseline").max(axis=1))
        table = table.merge(aurocs.reset_index(), "left")
    return table


def best_models(prediction: pd.DataFrame) -> pd.DataFrame:
    """Keep the model with the highest R² for each drug and view, under the first response that has any."""
    ranked = prediction.assign(place=pd.factorize(prediction["response"])[0], loss=-prediction["r2"])
    best = ranked.sort_values(["place", "loss"], kind="stable").drop_duplicates(["drug", "view"])
    return prediction.loc[best.index.sort_values()]


def sentence(row: Any) -> str:
    """Say how the best model of a drug and view does."""
    if row.verdict == UNSCORED:
        return f"Prediction from {row.view} cannot be scored: the held-out responses are too few, or all the same."
    has_auroc = np.isfinite(getattr(row, "auroc", np.nan))
    auroc = f"AUROC {number(row.auroc)} against {number(row.baseline_auroc)}; " if has_auroc else ""
    verdict = "better than {}, but weak" if row.verdict == SLIGHTLY else row.verdict + " than {}"
    return (
        f"From {row.view}, the best model ({row.model}) is {verdict.format(row.baseline)} on held-out lines: {auroc}"
        f"R² {number(row.r2)} against {number(row.baseline_r2)}, a gain of {with_error(row.over, row.error)}."
    )


def columns(rows: Sequence[Any]) -> list[Column]:
    """Return the figures and the verdict of some rows of `prediction_table`."""
    titles = {"auroc": "AUROC", "baseline_auroc": "Baseline AUROC", "r2": "R²", "baseline_r2": "Baseline R²"}
    gains = {"gain": [row.over for row in rows], "gain_se": [row.error for row in rows]}
    said = [row.verdict for row in rows]
    return [
        *(
            numbers(title, [getattr(row, name) for row in rows])
            for name, title in titles.items()
            if name in rows[0]._fields
        ),
        Column("Gain", gains, [with_error(row.over, row.error) for row in rows], numeric=True),
        words("Verdict", said, [flag(each) if each == WORSE else each for each in said], menu=True),
        exported(rows, "response", "baseline"),
    ]
