"""How well a study's models order the new lines of a second dataset."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pcs_drug import metrics
from pcs_drug.caution import caution
from pcs_drug.data.design import Design
from pcs_drug.data.samples import UNKNOWN
from pcs_drug.engine.arrays import Arrays
from pcs_drug.grid.refitting import Refit, Use, refit
from pcs_drug.markers.second_dataset import FEWEST_LINES, SecondDataset
from pcs_drug.predictor.fitting import source_of

_LABELS = ["drug", "view", "preprocessing", "model", "response"]
_SCORES = ["n_lines", "pearson", "spearman", "pc_index", "pearson_within_tissues", "spearman_within_tissues", "auroc"]


def accuracy(second: SecondDataset) -> pd.DataFrame:
    """Refit on the shared features, and score only the order of the predictions, since the units differ.

    The table is empty if the other dataset has too few new lines.
    """
    rows = list(_scores(second)) if len(second.new) >= FEWEST_LINES else []
    unused = ["response"] * (not second.grid.axes.response.varies) + ["auroc"] * (not second.data.binary)
    return pd.DataFrame(rows, columns=[*_LABELS, *_SCORES]).drop(columns=unused)


def _scores(second: SecondDataset) -> Iterator[tuple[object, ...]]:
    training, other = second.training, second.data
    grid = second.grid.narrowed(list(second.drugs), view=second.views)
    lines = other.lines[second.new]
    absent = {name: ~training.values[name].columns.isin(frame.columns) for name, frame in second.tables.items()}
    features = training.features(absent)
    aligned = {name: _aligned(second, name, lines) for name in {*second.tables, *second.sample_columns}}
    sources = {name: source_of(training.parts[name]) for view in second.views for name in grid.view(view).tables}
    values = {name: aligned[source][features[name]].to_numpy() for name, source in sources.items()}
    measured = {view: _measured(second, view, lines) for view in second.views}
    tissue = other.samples.get("tissue", pd.Series("all", other.lines)).to_numpy()
    responses = second.sign * other.response
    for each, predicted in refit(grid, features=features, use=_Predicting(values, measured, second.ids(second.new))):
        labels = each.labels
        if each.error:
            caution(f"Model {each.model!r} failed on view {labels.view!r}, and is left out. {each.error}")
            continue
        has = second.new[measured[labels.view]]
        directions = {grid.response(labels.response).measure.higher_is_sensitive, grid.data.measure.higher_is_sensitive}
        for drug, column in zip(each.drugs, -predicted if directions == {True, False} else predicted, strict=True):
            if drug in grid.drugs and grid.includes(drug, labels.view, each.model, labels.response):
                y = responses[second.drugs[drug]].to_numpy()[has]
                seen = np.isfinite(y)
                scores = _order_scores(y[seen], column[seen], tissue[has][seen], other.binary)
                yield drug, labels.view, labels.preprocessing, each.model, labels.response, *scores


def _measured(second: SecondDataset, view: str, lines: pd.Index) -> np.ndarray:
    tables = set(second.training.intake.views[view]) & set(second.tables)
    return np.all([np.ones(len(lines), bool), *(lines.isin(second.tables[name].index) for name in tables)], axis=0)


def _aligned(second: SecondDataset, name: str, lines: pd.Index) -> pd.DataFrame:
    """Platforms measure in different units, so an omics table is aligned as the predictor aligns a cohort."""
    if name in second.sample_columns:
        return second.sample_columns[name].reindex(lines)
    source = second.training.intake.sources[name]
    return source.profile.aligned(second.tables[name].reindex(lines, columns=list(source.features)))


def _order_scores(y: np.ndarray, predicted: np.ndarray, tissue: np.ndarray, binary: bool) -> tuple[float, ...]:
    if len(y) < FEWEST_LINES:
        return len(y), *[np.nan] * (len(_SCORES) - 1)
    scores = (metric(y, predicted) for metric in (metrics.pearson, metrics.spearman, metrics.pc_index))
    within = (correlation_within(predicted, y, tissue, ranks=ranks) for ranks in (False, True))
    return len(y), *scores, *within, metrics.auroc((y == y.max()) * 1.0, predicted) if binary else np.nan


def correlation_within(x: ArrayLike, y: ArrayLike, tissue: ArrayLike, *, ranks: bool) -> float:
    """Correlate complete (lines,) values within their known tissues, or their quantiles within tissues."""
    table = pd.DataFrame({"x": x, "y": y, "tissue": tissue})
    table = table[table["tissue"] != UNKNOWN]
    if table.empty:
        return 0.0
    lines = np.arange(len(table))
    values = table.groupby("tissue").rank(pct=True) if ranks else table
    design = Design.of(("tissue",), table.assign(group=lines))
    slopes = design.slopes(lines, values[["x"]].to_numpy(), values[["y"]].to_numpy())
    return float(np.nan_to_num(slopes.correlation[0]))


@dataclass(frozen=True, eq=False)
class _Predicting(Use):
    """Replaces each pipeline by its (drugs, lines) predictions for the other dataset."""

    values: Mapping[str, np.ndarray]  #: by part of a view
    measured: Mapping[str, np.ndarray]  #: by view, marks the lines that have its tables
    ids: np.ndarray

    def __call__(self, arrays: Arrays, refits: Iterator[Refit]) -> list[tuple[Refit, np.ndarray]]:
        return [self._predict(each) for each in refits]

    def _predict(self, each: Refit) -> tuple[Refit, np.ndarray]:
        lines = self.measured[each.labels.view]
        predicted = np.empty((len(each.drugs), 0))
        if each.pipeline is not None and lines.any():
            tables = {name: self.values[name][lines] for name in each.pipeline.preprocessor.features}
            try:
                predicted = each.pipeline.predict(tables, self.ids[lines]).T
            except Exception as error:  # a user's step may know only the study's own lines
                each = each._replace(error=f"{type(error).__name__}: {error}")
        return each._replace(pipeline=None), predicted
