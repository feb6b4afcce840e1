"""Figures 2 to 5 of the SGSR paper, drawn from the tables of `pcs_drug.protocols.SGSRAssessment`.

Each function takes ``metric``, ``"wrmse"`` (the paper's) or ``"r2"``, draws on ``ax`` or a new figure, and returns
the Axes.
"""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pcs_drug.errors import InputError
from pcs_drug.plot.drawing import axes, legend
from pcs_drug.plot.style import BLACK, BLUE, GREEN, ORANGE, PINK, RED, SKY

_METRICS = {"wrmse": "WRMSE (lower is better)", "r2": "R² (higher is better)"}
_BASELINES = {"lasso": (BLACK, "x"), "ridge": (GREEN, "+"), "no_sets": ("#777777", "_")}
_OTHERS = [(BLUE, "o"), (ORANGE, "s"), (PINK, "^"), (SKY, "D"), (RED, "v")]
_NULLS = {"random_genes": (PINK, -0.2), "shuffled_sets": (ORANGE, 0.2)}


def sgsr_against(
    pairs: pd.DataFrame, benchmark: str = "elastic_net", metric: str = "wrmse", *, ax: Axes | None = None
) -> Axes:
    """Plot each model's score against the benchmark's, with a point for each drug (Figure 2).

    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> pairs = pd.DataFrame({"model": ["sgsr_kegg"], "benchmark": "lasso", "metric": "r2", "score": 0.3})
    >>> pcs.plot.sgsr_against(pairs.assign(benchmark_score=0.2), "lasso", "r2").get_xlabel()
    'lasso: R² (higher is better)'
    """
    rows = _rows(pairs, benchmark=benchmark, metric=metric)
    ax = axes(ax, (6.5, 4.5))
    for model, style in _styles(rows["model"]).items():
        points = rows[rows["model"] == model]
        ax.plot(points["benchmark_score"], points["score"], label=model, **style)
    ax.axline((rows["score"].mean(),) * 2, slope=1, color="grey", linewidth=0.8, zorder=0)
    ax.set_xlabel(f"{benchmark}: {_label(metric)}", parse_math=False)
    ax.set_ylabel(_label(metric))
    return legend(ax)


def sgsr_scores(scores: pd.DataFrame, metric: str = "wrmse", *, ax: Axes | None = None) -> Axes:
    """Plot the scores of the lasso, the ridge and SGSR for each drug (Figures 3 and 4, A and C).

    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> scores = pd.DataFrame({"drug": "Erlotinib", "model": ["lasso", "sgsr_kegg"], "r2": [0.2, 0.3]})
    >>> len(pcs.plot.sgsr_scores(scores, "r2").lines)
    2
    """
    return legend(_by_drug(scores[~scores["model"].str.startswith("elastic_net")], metric, ax)[0])


def sgsr_gains(pairs: pd.DataFrame, benchmark: str = "lasso", metric: str = "wrmse", *, ax: Axes | None = None) -> Axes:
    """Plot each model's gains over the benchmark, across drugs (Figures 3 and 4, B and D).

    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> pairs = pd.DataFrame({"model": "sgsr_kegg", "benchmark": "lasso", "metric": "r2", "gain": [0.1, -0.2]})
    >>> pcs.plot.sgsr_gains(pairs, metric="r2").get_xlabel()
    'Gain in R² over lasso (positive is better)'
    """
    rows = _rows(pairs, benchmark=benchmark, metric=metric).dropna(subset="gain")
    ax = axes(ax, (6.5, 4.5))
    styles = _styles(rows["model"])
    for place, (model, style) in enumerate(styles.items()):
        gains = rows.loc[rows["model"] == model, "gain"]
        quartiles = gains.quantile([0.25, 0.75])
        ax.barh(place, np.ptp(quartiles), 0.7, quartiles.min(), color="0.9")
        ax.vlines(gains.median(), place - 0.35, place + 0.35, color="0.3")
        ax.plot(gains, place + np.linspace(-0.2, 0.2, len(gains)), **style)
    ax.axvline(0, color="grey", linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(styles)), list(styles), parse_math=False)
    ax.set_ylim(len(styles) - 0.5, -0.5)
    ax.set_xlabel(f"Gain in {_label(metric).split()[0]} over {benchmark} (positive is better)", parse_math=False)
    return ax


def sgsr_nulls(scores: pd.DataFrame, nulls: pd.DataFrame, metric: str = "wrmse", *, ax: Axes | None = None) -> Axes:
    """Plot SGSR, the lasso and the ridge between the draws of the two null models, for each drug (Figure 5).

    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> scores = pd.DataFrame({"drug": ["Erlotinib"], "model": "sgsr_kegg", "r2": 0.3})
    >>> nulls = scores.loc[[0, 0]].assign(null="random_genes", r2=[0.1, 0.2])
    >>> [text.get_text() for text in pcs.plot.sgsr_nulls(scores, nulls, "r2").get_legend().get_texts()]
    ['sgsr_kegg', 'random genes']
    """
    shown = scores["drug"].isin(nulls["drug"]) & scores["model"].isin([*_BASELINES, *nulls["model"]])
    ax, places = _by_drug(scores[shown], metric, ax)
    for null, draws in nulls.groupby("null"):
        colour, side = _NULLS[str(null)]
        x = draws["drug"].map(places) + side + np.random.default_rng(0).uniform(-0.08, 0.08, len(draws))
        ax.plot(x, draws[metric], ".", color=colour, markersize=4, alpha=0.7, label=str(null).replace("_", " "))
    return legend(ax)


def _by_drug(scores: pd.DataFrame, metric: str, ax: Axes | None) -> tuple[Axes, dict[str, int]]:
    """Draw the scores with the best predicted drug first, and return each drug's place."""
    label = _label(metric)
    order = scores.groupby("drug")[metric].mean().sort_values(ascending=metric == "wrmse").index
    places = {drug: place for place, drug in enumerate(order)}
    ax = axes(ax, (max(6.5, 3 + 0.28 * len(places)), 4.5))
    for model, style in _styles(scores["model"]).items():
        points = scores[scores["model"] == model]
        ax.plot(points["drug"].map(places), points[metric], label=model, **style)
    ax.set_xticks(range(len(places)), list(places), rotation=90, parse_math=False)
    ax.set(xlim=(-0.6, len(places) - 0.4), ylabel=label)
    return ax, places


def _rows(pairs: pd.DataFrame, **wanted: str) -> pd.DataFrame:
    for column, value in wanted.items():
        if value not in set(pairs[column]):
            raise InputError(f"{column} must be one of {pairs[column].unique().tolist()}, not {value!r}.")
        pairs = pairs[pairs[column] == value]
    return pairs


def _label(metric: str) -> str:
    if metric not in _METRICS:
        raise InputError(f"metric must be one of {list(_METRICS)}, not {metric!r}.")
    return _METRICS[metric]


def _styles(models: Iterable[str]) -> dict[str, dict[str, Any]]:
    others = cycle(_OTHERS)
    looks = {model: _BASELINES.get(model) or next(others) for model in dict.fromkeys(models)}
    return {
        model: {"color": colour, "marker": marker, "linestyle": "", "fillstyle": "none", "markersize": 6}
        for model, (colour, marker) in looks.items()
    }
