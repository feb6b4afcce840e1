"""How well the models predict."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pcs_drug.errors import InputError
from pcs_drug.plot import style
from pcs_drug.plot.chart import Axis, Chart, Layer, Points, Segments
from pcs_drug.plot.style import BLACK, FAINT, GREY, PALE_BLUE
from pcs_drug.wording import significant

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AXES = ["view", "split", "preprocessing", "response", "model"]
_ERRORS = ("mse", "wrmse", "brier")
_BASELINES = {
    "mean_baseline": ("mean", "#B5B5B5"),
    "tissue_baseline": ("tissue mean", BLACK),
    "adjusted_baseline": ("adjusted baseline", style.RED),
    "baseline": ("baseline", BLACK),
}
#: An axis covers at least this, so that a trifling difference looks trifling.
_LEAST_SPAN = {"r2": (0, 0.2), "auroc": (0.45, 0.75)}
_LOWEST_R2 = -0.5
_MOST_CHOICES = 12
_MANY_ROWS = 60


def scores(table: pd.DataFrame, metric: str | None = None, *, view: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot each model's score for each drug, the best predicted drug first. Baselines are upright bars.

    Parameters
    ----------
    table
        From ``study.scores()`` or ``study.test()``. Splits and preprocessing choices are averaged.
    metric
        One of its columns; by default R², or AUROC for two classes. An R² below −0.5 is drawn there, so that one
        wild fit does not squeeze the rest.
    view
        The view to show. By default each drug has a row for each view and response.

    Examples
    --------
    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> table = pd.DataFrame({"drug": ["A", "B"], "view": "rna", "model": "lasso", "r2": [0.1, 0.4]})
    >>> [label.get_text() for label in pcs.plot.scores(table).get_yticklabels()]
    ['B', 'A']
    """
    return scores_chart(table, metric, view).draw(ax)


def scores_chart(scores: pd.DataFrame, metric: str | None = None, view: str | None = None) -> Chart:
    """Return the chart of `scores`."""
    metric = metric or _headline(scores)
    table = style.rows_of(scores, ["drug", "view", "model", metric], "scores()", view=view).dropna(subset=metric)
    if table.empty:
        return Chart("No scores")
    parts = [table[name] for name in ("view", "response") if name in table and table[name].nunique() > 1]
    table = table.assign(row=table["drug"].str.cat(parts, " · ") if parts else table["drug"])
    means = table.groupby(["row", "model"], sort=False)[metric].mean().unstack(sort=False)
    means = means.loc[(means.min(axis=1) if metric in _ERRORS else -means.max(axis=1)).sort_values(kind="stable").index]
    rows = np.arange(len(means))
    size = 5.5 if len(means) <= _MANY_ROWS else 2.5
    floor = _LOWEST_R2 if metric == "r2" else -np.inf
    looks = dict(zip(scores["model"].unique(), style.looks(), strict=False))  # the same in every view
    layers = [Points(means[model].clip(floor), rows, *looks[model], model, size, hollow=True) for model in means]
    columns = table.columns.intersection([f"{name}_{metric}" for name in _BASELINES])
    baselines = table.groupby("row")[columns].mean().loc[means.index]
    for column, values in baselines.T.drop_duplicates().iterrows():  # without tissues, two are the same
        label, colour = _BASELINES[str(column).removesuffix(f"_{metric}")]
        layers.append(Points(values.clip(floor), rows, colour, "|", label, 1.8 * size))
    clipped = " (lower scores are drawn at −0.5)" if (means < floor).any(axis=None) else ""
    across = Axis(style.metric_name(metric) + clipped, covers=_LEAST_SPAN.get(metric, ()))
    title = f"Prediction from {view}" if view else "Prediction of held-out lines"
    return Chart(title, layers, across, Axis(names=list(means.index)), rows=max(len(means), len(layers)))


def _headline(table: pd.DataFrame) -> str:
    binary = isinstance(table, pd.DataFrame) and "auroc" in table and "mse" not in table
    return "auroc" if binary else "r2"


def specification_curve(
    table: pd.DataFrame, metric: str | None = None, *, drug: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the score of every combination of choices, from worst to best, above a chart of the choices made.

    Parameters
    ----------
    table
        From ``study.scores()``.
    metric
        One of its columns; by default R², or AUROC for two classes.
    drug
        The drug to show. By default, the mean over drugs with its standard error.

    Examples
    --------
    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> table = pd.DataFrame({"drug": "A", "model": ["lasso", "forest"], "r2": [0.3, 0.1]})
    >>> pcs.plot.specification_curve(table).lines[0].get_ydata().tolist()
    [0.1, 0.3]
    """
    return specification_chart(table, metric, drug).draw(ax)


def specification_chart(table: pd.DataFrame, metric: str | None = None, drug: str | None = None) -> Chart:
    """Return the chart of `specification_curve`."""
    metric = metric or _headline(table)
    table = style.rows_of(table, ["drug", "model", metric], "scores()", drug=drug).dropna(subset=metric)
    if table.empty:
        return Chart("No scores")
    varied = [axis for axis in _AXES if axis in table and table[axis].nunique() > 1] or ["model"]
    curve = table.groupby(varied)[metric].agg(["mean", "sem"]).fillna(0).reset_index()
    curve = curve.sort_values("mean", ascending=metric not in _ERRORS, kind="stable", ignore_index=True)
    choices = [(axis, label) for axis in varied for label in table[axis].unique()[:_MOST_CHOICES]]
    size = float(np.clip(300 / len(curve), 1.5, 5))
    low, high = curve["mean"] - curve["sem"], curve["mean"] + curve["sem"]

    # The chart of choices lies below the scores, on the same axis.
    span = (high.max() - low.min()) or 1.0
    places = low.min() - span / 10 * (2 + np.arange(len(choices)))
    ticks = {score: significant(score) for score in low.min() + span * np.array([0, 0.5, 1])}
    layers: list[Layer] = [
        Segments(-0.5, places, len(curve) - 0.5, places, FAINT, 0.6),
        Segments(curve.index, low, curve.index, high, GREY, 0.8),
        Points(curve.index, curve["mean"], BLACK, size=size),
    ]
    for place, (axis, label) in zip(places, choices, strict=True):
        layers.append(
            Points(curve.index[curve[axis] == label], place, style.COLOURS[varied.index(axis)], "s", size=size)
        )
        ticks[place] = f"{axis}: {style.short(label, 24)}"
    over = f"for {table['drug'].iloc[0]}" if table["drug"].nunique() == 1 else "over drugs (mean and standard error)"
    across = Axis("Combinations of choices, from worst to best", ticks={})
    return Chart(f"{style.metric_name(metric)} {over}", layers, across, Axis(ticks=ticks), rows=14 + len(choices))


def predictions(
    table: pd.DataFrame,
    drug: str | None = None,
    *,
    observed: pd.DataFrame | None = None,
    view: str | None = None,
    model: str | None = None,
    response: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot predicted against observed responses, with intervals if the table has ``lower`` and ``upper``.

    Parameters
    ----------
    table
        From ``study.predictions()``, or from ``study.predict()`` together with ``observed``.
    drug, view, model, response
        The rows to show. Several models get a colour each. Of several responses, the first is shown by default.
    observed
        Responses, as cell lines by drugs.

    Examples
    --------
    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> new = pd.DataFrame({"cell_line": ["a", "b"], "drug": "A", "prediction": [1, 2], "lower": 0, "upper": 3})
    >>> pcs.plot.predictions(new, observed=pd.DataFrame({"A": {"a": 1.5, "b": 3.5}})).lines[0].get_xdata().tolist()
    [1.5, 3.5]
    """
    needed = ["prediction", *(["observed"] if observed is None else ["cell_line", "drug"])]
    source = "predictions(), or of predict() together with observed="
    table = style.rows_of(table, needed, source, drug=drug, view=view, model=model, response=response)
    if "response" in table and len(table):  # each has a scale of its own
        table = table[table["response"] == table["response"].iloc[0]]
    if observed is not None:
        pairs = pd.MultiIndex.from_frame(table[["cell_line", "drug"]])
        table = table.assign(observed=observed.stack().reindex(pairs).to_numpy())
    table = table.dropna(subset=["observed", "prediction"])
    if table.empty:
        raise InputError("No prediction has an observed response. Check that the cell lines and drugs match.")
    return _predictions_chart(table, drug or "").draw(ax)


def _predictions_chart(table: pd.DataFrame, drug: str) -> Chart:
    binary = table["observed"].isin([0, 1]).all()
    if binary:
        table = table.assign(observed=table["observed"] + 0.2 * style.jitter(len(table)))
    observed = table["observed"]
    layers: list[Layer] = []
    if {"lower", "upper"} <= set(table):
        layers.append(Segments(observed, table["lower"], observed, table["upper"], PALE_BLUE, 0.7))
    if not binary:
        layers.append(Segments(observed.min(), observed.min(), observed.max(), observed.max(), GREY, 0.8))
    series = table.groupby("model", sort=False) if "model" in table else [("", table)]
    for (name, rows), look in zip(series, style.looks(), strict=False):
        label = str(name) if len(series) > 1 else ""
        layers.append(Points(rows["observed"], rows["prediction"], *look, label, 3 if len(table) < 2000 else 1.5))
    pooled = table["drug"].nunique() if "drug" in table else 1
    title = f"{pooled:,} drugs, whose different means flatter the fit" if pooled > 1 else drug
    if binary:
        return Chart(title, layers, Axis("Observed class", names=["0", "1"]), Axis("Predicted probability of class 1"))
    return Chart(title, layers, Axis("Observed response"), Axis("Predicted response"))
