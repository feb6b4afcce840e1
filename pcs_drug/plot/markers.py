"""Which features matter."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pcs_drug.analysis.stability import Pooled, pool
from pcs_drug.markers.signature import Signature
from pcs_drug.plot import style
from pcs_drug.plot.style import BLACK, BLUE, FAINT, FONT, GREY, RED, WIDTH, HasGrid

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
    >>> stability(study, "MarkerDrug1").get_yticklabels()[0].get_fontweight()
    'bold'
    """
    view = style.one_view(list(style.grid_of(study).axes.view.choices), view)
    grid = study.grid.narrowed([drug], view=[view])
    found, key = Signature.of(grid, top, alpha), (grid.drugs[0], view)
    models = pool(found.tallies.get(key, {}))
    if not any(model.score.any() for model in models.values()):
        return style.nothing(ax, f"No model in play uses any feature of {view} for {drug}")
    candidates, features = found.candidate_table(), pd.Index(grid.features(view))
    candidates.index = features.get_indexer(candidates["feature"])
    passed = candidates.index[candidates["passed"]].tolist()
    columns = list(dict.fromkeys([*passed, *candidates.index, *_leading(models)]))[: max(FEATURES_SHOWN, len(passed))]

    ax = style.axes(ax, (WIDTH, style.height_for(len(columns))))
    panels = {label: model.score[columns] for label, model in models.items()}
    _draw_panels(ax, panels, [BLUE if j in passed else style.SKY for j in columns])
    for row, p in enumerate(candidates["p_value"].reindex(columns)):
        if not np.isnan(p):
            ax.text(len(panels) - 0.08, row, f"p = {p:.{3 if 0.1 < p < 0.11 else 2}g}", fontsize=FONT, va="center")
    style.name_rows(ax, features[columns], bold=range(len(passed)))
    return style.finish(ax, xlabel=f"Stability for {style.short(drug)} in {style.short(view)}; each panel starts at 0")


def _leading(models: Mapping[str, Pooled]) -> list[int]:
    overall = np.sum([model.score / (model.score.max() or 1) for model in models.values()], axis=0)
    return [j for j in np.argsort(-overall, kind="stable")[:FEATURES_SHOWN].tolist() if overall[j] > 0]


def _draw_panels(ax: Axes, panels: Mapping[str, np.ndarray], colours: list[str]) -> None:
    """Draw bars side by side on one Axes. Each panel has its own scale, as frequencies and shares do not compare."""
    rows, ends = np.arange(len(colours)), [values.max() or 1.0 for values in panels.values()]
    for left, ((label, values), end) in enumerate(zip(panels.items(), ends, strict=True)):
        ax.hlines(rows, left, left + _BAND * values / end, colours, linewidth=7)
        title = style.short(label, max(6, 72 // len(panels)))
        ax.text(left, 1.02, title, fontsize=FONT, va="bottom", transform=ax.get_xaxis_transform())
    ax.vlines(range(len(panels)), 0, 1, BLACK, linewidth=0.8, transform=ax.get_xaxis_transform())
    ax.set_xticks(np.arange(len(panels)) + _BAND, [f"{end:.2g}" if end < 10 else f"{end:.0f}" for end in ends])
    ax.set_xlim(0, len(panels) - 0.1)


def signature(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot which features are in which drug's signature.

    Parameters
    ----------
    table
        From ``study.findings()``, whose directions are shown, or from ``study.signature()``. Of a large one, the 40
        features that most drugs share are shown, for the 30 drugs that have most of them.

    Examples
    --------
    >>> table = pd.DataFrame({"drug": ["A", "B", "B"], "view": "rna", "feature": ["EGFR", "MET", "EGFR"]})
    >>> [label.get_text() for label in signature(table).get_yticklabels()]
    ['EGFR', 'MET']
    """
    table = style.rows_of(table, ["drug", "view", "feature"], "findings()")
    if table.empty:
        return style.nothing(ax, "No finding")
    if table["view"].nunique() > 1:
        table = table.assign(feature=table["feature"] + " (" + table["view"] + ")")
    shown = table[table["feature"].isin(_commonest(table["feature"], _MOST_FEATURES))]
    shown = shown[shown["drug"].isin(_commonest(shown["drug"], _MOST_DRUGS))]
    features = _commonest(shown["feature"], _MOST_FEATURES)
    # Drugs that share a feature come together, and so do the features of one drug.
    drugs = pd.Index(shown["drug"].iloc[np.argsort(features.get_indexer(shown["feature"]), kind="stable")].unique())
    first = pd.Series(drugs.get_indexer(shown["drug"])).groupby(shown["feature"].to_numpy()).min()
    features = first[features].sort_values(kind="stable").index

    ax = style.axes(ax, (WIDTH, signature_height(table)))
    for direction, rows in shown.groupby(shown.get("direction", pd.Series("", shown.index))):
        colour, shape = _DIRECTIONS.get(str(direction), (GREY, "o"))
        x, y = drugs.get_indexer(rows["drug"]), features.get_indexer(rows["feature"])
        ax.plot(x, y, shape, color=colour, markersize=6, label=direction or None)
    crowded = len(drugs) * min(drugs.astype(str).str.len().max(), 22) > 55
    ax.set_xticks(range(len(drugs)), [style.short(drug, 22) for drug in drugs], rotation=90 * crowded)
    ax.set(xlim=(-0.6, len(drugs) - 0.4), axisbelow=True)
    ax.grid(color=FAINT, linewidth=0.6)
    style.name_rows(ax, features)
    style.legend(ax, "High, or present, means")
    part = f"{len(shown):,} of {len(table):,} findings: the most shared features, for {len(drugs)} drugs"
    return style.finish(ax, title=part if len(shown) < len(table) else "")


def signature_height(table: pd.DataFrame) -> float:
    return style.height_for(min(len(table.drop_duplicates(["view", "feature"])), _MOST_FEATURES), 1.8)


def _commonest(names: pd.Series, most: int) -> pd.Index:
    return names.groupby(names.to_numpy(), sort=False).size().sort_values(ascending=False, kind="stable").index[:most]
