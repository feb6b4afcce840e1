"""The features that the models choose, and those that drugs share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pcs_drug.analysis.stability import Pooled, pool
from pcs_drug.data.labels import feature_label
from pcs_drug.markers.signature import Signature
from pcs_drug.plot import style
from pcs_drug.plot.chart import Axis, Chart, Layer, Points, Segments
from pcs_drug.plot.style import BLUE, FAINT, GREY, RED, SKY, HasGrid
from pcs_drug.wording import p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEATURES_SHOWN = 10
_MOST_DRUGS, _MOST_FEATURES = 30, 40
_BAND = 0.88
_DIRECTIONS = {
    "sensitive": (BLUE, "^"),
    "resistant": (RED, "v"),
    "higher response": (BLUE, "^"),
    "lower response": (RED, "v"),
}


def stability(
    study: HasGrid,
    drug: str,
    *,
    view: str | None = None,
    top: int = 10,
    alpha: float | None = 0.1,
    ax: Axes | None = None,
) -> Axes:
    """Plot the stability of a drug's leading features in each model.

    Those of staDRIP's signature are in bold, and each candidate has the p-value of its null check.

    Parameters
    ----------
    study
        Any of its tasks that the plot needs and the store lacks are run.
    drug, view
        What to show. The view may be left out if there is only one.
    top, alpha
        As in ``study.signature()``.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> data = pcs.datasets.simulate(n_drugs=1)
    >>> study = pcs.Study(data, views="protein", models=pcs.models.LassoCV(), perturbations=pcs.bootstrap(5))
    >>> pcs.plot.stability(study, "MarkerDrug1").get_yticklabels()[0].get_fontweight()
    'bold'
    """
    view = style.one_view(list(style.grid_of(study).axes.view.choices), view)
    grid = study.grid.narrowed([drug], view=[view])
    found = Signature.of(grid, top, alpha)
    models = pool(found.tallies.get((grid.drugs[0], view), {}))
    if not any(model.score.any() for model in models.values()):
        return Chart(f"No model in play uses any feature of {view} for {drug}").draw(ax)
    features = pd.Index(grid.features(view))
    candidates = found.candidate_table()
    candidates.index = features.get_indexer(candidates["feature"])
    passed = candidates.index[candidates["passed"]].tolist()
    columns = list(dict.fromkeys([*passed, *candidates.index, *_leading(models)]))[: max(FEATURES_SHOWN, len(passed))]

    # Each model has a panel with a scale of its own, as frequencies and shares do not compare.
    rows = np.arange(len(columns))
    layers: list[Layer] = []
    ticks = {}
    for left, (label, model) in enumerate(models.items()):
        longest = model.score[columns].max() or 1.0
        ends = left + _BAND * model.score[columns] / longest
        for part, colour in ((slice(len(passed)), BLUE), (slice(len(passed), None), SKY)):
            layers.append(Segments(left, rows[part], ends[part], rows[part], colour, width=7))
        layers.append(Segments(left, -0.6, left, len(rows) - 0.4, width=0.8))
        ticks[left + _BAND / 2] = f"{style.short(label, max(6, 48 // len(models)))}\n0 to {longest:.2g}"
    checks = candidates["p_value"].reindex(columns)
    notes = ["" if np.isnan(p) else f"p = {p_value(p)}" for p in checks]
    up = Axis(names=list(map(feature_label, features[columns])), bold=range(len(passed)), notes=notes)
    return Chart(f"Stability for {drug} in {view}", layers, Axis(ticks=ticks, covers=[len(models) - 0.1]), up).draw(ax)


def _leading(models: Mapping[str, Pooled]) -> list[int]:
    overall = np.sum([model.score / (model.score.max() or 1) for model in models.values()], axis=0)
    return [j for j in np.argsort(-overall, kind="stable")[:FEATURES_SHOWN].tolist() if overall[j] > 0]


def signature(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot which features are in which drug's signature.

    Parameters
    ----------
    table
        From ``study.findings()``, whose directions are shown, or from ``study.signature()``. Of a large one, the 40
        features that most drugs share are shown, for the 30 drugs that have most of them.

    Examples
    --------
    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> table = pd.DataFrame({"drug": ["A", "B", "B"], "view": "rna", "feature": ["EGFR", "MET", "EGFR"]})
    >>> [label.get_text() for label in pcs.plot.signature(table).get_yticklabels()]
    ['EGFR', 'MET']
    """
    return signature_chart(style.rows_of(table, ["drug", "view", "feature"], "findings()")).draw(ax)


def signature_chart(table: pd.DataFrame) -> Chart:
    """Return the chart of `signature`."""
    if table.empty:
        return Chart("No finding")
    labels = table["feature"].map(feature_label)
    table = table.assign(feature=labels + " (" + table["view"] + ")" if table["view"].nunique() > 1 else labels)
    shown = table[table["feature"].isin(_commonest(table["feature"], _MOST_FEATURES))]
    shown = shown[shown["drug"].isin(_commonest(shown["drug"], _MOST_DRUGS))]
    features = _commonest(shown["feature"], _MOST_FEATURES)
    # Drugs that share a feature come together, and so do the features of one drug.
    drugs = pd.Index(shown["drug"].iloc[np.argsort(features.get_indexer(shown["feature"]), kind="stable")].unique())
    first = pd.Series(drugs.get_indexer(shown["drug"])).groupby(shown["feature"].to_numpy()).min()
    features = first[features].sort_values(kind="stable").index

    across, down = np.arange(len(drugs)), np.arange(len(features))
    layers: list[Layer] = [
        Segments(across, -0.5, across, len(down) - 0.5, FAINT, 0.6),
        Segments(-0.5, down, len(across) - 0.5, down, FAINT, 0.6),
    ]
    for direction, rows in shown.groupby(shown.get("direction", pd.Series("", shown.index))):
        colour, shape = _DIRECTIONS.get(str(direction), (GREY, "o"))
        x, y = drugs.get_indexer(rows["drug"]), features.get_indexer(rows["feature"])
        layers.append(Points(x, y, colour, shape, str(direction), size=6))
    subtitle = "The key says what a high level, or an event, goes with." if "direction" in table else ""
    if len(shown) < len(table):
        subtitle += f" These are the most shared {len(shown):,} of {len(table):,}."
    return Chart("Findings across drugs", layers, Axis(names=list(drugs)), Axis(names=list(features)), subtitle.strip())


def _commonest(names: pd.Series, most: int) -> pd.Index:
    return names.groupby(names.to_numpy(), sort=False).size().sort_values(ascending=False, kind="stable").index[:most]
