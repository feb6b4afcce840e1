"""Do the models and the findings hold in a second dataset, on lines that were not trained on?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from pcs_drug import metrics
from pcs_drug.caution import caution
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.ids import match_names
from pcs_drug.data.measure import Measure
from pcs_drug.data.provenance import some
from pcs_drug.data.regression import Projection, Slopes
from pcs_drug.data.samples import tissue_known
from pcs_drug.engine.arrays import Arrays
from pcs_drug.errors import InputError
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.refitting import Refit, Use, refit
from pcs_drug.markers.comparisons import direction
from pcs_drug.markers.levels import Levels, levels_of
from pcs_drug.predictor.fitting import TrainingTables, source_of
from pcs_drug.preprocessing import Log

HOLDS_BELOW = 0.05
_MIN_LINES = 10
_FINDING = ["drug", "view", "feature"]
_SCORES = ["n_lines", "pearson", "spearman", "pc_index", "pearson_within_tissues", "spearman_within_tissues", "auroc"]
_CHECKS = {"direction": str, "n_lines": int, "correlation": float, "p_value": float}


class Replication(NamedTuple):
    """The result of `Study.replicate`.

    Attributes
    ----------
    accuracy
        For each drug, view, preprocessing and model: how well its predictions order the other dataset's lines, overall
        and within tissues, with ``auroc`` if its response has two classes.
        Positive correlations agree on who is sensitive, whichever way each measure runs.
    findings
        For each finding: its correlation within the other dataset's tissues, turned to run like our measure, a
        one-sided p-value, and ``holds``, which is missing where the drug or the feature is.
    drugs
        The other dataset's name for each drug that it has.
    left_out
        Its lines that were left out, because they or their patients were trained on.
    """

    accuracy: pd.DataFrame
    findings: pd.DataFrame
    drugs: dict[str, str]
    left_out: list[str]


class SecondDataset:
    """Another dataset's unseen lines, under our names for features and drugs, with its response running like ours."""

    def __init__(self, grid: Grid, other: Dataset) -> None:
        if not isinstance(other, Dataset):
            raise InputError(f"replicate takes a pcs_drug.Dataset, not {type(other).__name__}.")
        self.grid = grid
        self.drugs = match_names(list(grid.drugs), list(other.drugs))
        if not self.drugs:
            raise InputError(f"The datasets have no drug in common: {some(grid.drugs)} against {some(other.drugs)}.")
        self.left_out = grid.data.relatives_in(other, grid.data.lines[grid.development])
        lines = other.lines.difference(self.left_out)
        if len(lines) < _MIN_LINES:
            raise InputError(f"Only {len(lines)} of the other dataset's {len(other.lines)} lines were not trained on.")
        self.response = _sign(grid.data, other) * other.response.loc[lines, list(self.drugs.values())]
        self.response.columns = pd.Index(list(self.drugs))
        if "tissue" not in other.samples:
            caution("The other dataset has no tissues, so a finding may hold there only because it marks a tissue.")
        self.tissue = _tissues(other.samples.loc[lines])
        self._training, self._binary = TrainingTables(grid), other.binary
        sources = self._training.intake.sources
        tables = {
            ours: sources[ours]
            .matched(other.omics[theirs].drop(self.left_out, errors="ignore"), other.symbols(theirs))
            .dropna(axis=1, how="all")
            for ours, theirs in _pair_tables(grid.data, other).items()
            if ours in sources
        }
        self.tables = {name: frame for name, frame in tables.items() if not frame.empty}
        self._sample_columns = {
            name: source.encoded(other.samples.loc[lines])
            for name, source in sources.items()
            if source.column in other.samples
        }
        shared = {*self.tables, *self._sample_columns}
        self.views = [view for view, needs in self._training.intake.views.items() if shared.issuperset(needs)]
        if not self.views:
            raise InputError(f"The other dataset's tables {list(other.omics)} share features with none of the views.")

    def replicate(self, findings: pd.DataFrame) -> Replication:
        checked = self.check(findings)
        return Replication(self._accuracy(), checked, self.drugs, self.left_out)

    def check(self, findings: pd.DataFrame) -> pd.DataFrame:
        """Test each row's ``drug``, ``view`` and ``feature``."""
        if not (isinstance(findings, pd.DataFrame) and set(_FINDING) <= set(findings)):
            raise InputError(f"findings must be a table with the columns {_FINDING}, as findings() returns.")
        table, views = findings[_FINDING].reset_index(drop=True), levels_of(self.grid)
        for column, known in (("drug", self.grid.drugs), ("view", list(views))):
            if unknown := set(table[column]) - set(known):
                raise InputError(f"The findings name {column} {some(unknown)}, but the study has {some(known)}.")
        rows: dict[int, tuple[str, int, float, float]] = {}
        for view, part in table.groupby("view", observed=True):
            rows.update(zip(part.index, self._check_view(views[view], part), strict=True))
        table = table.join(pd.DataFrame(list(rows.values()), list(rows), list(_CHECKS)).astype(_CHECKS))
        return table.assign(holds=(table["p_value"] < HOLDS_BELOW).astype("boolean").mask(table["p_value"].isna()))

    def _check_view(self, levels: Levels, findings: pd.DataFrame) -> Iterator[tuple[str, int, float, float]]:
        grid, lines = self.grid, levels.lines
        columns = pd.Index(levels.features).get_indexer(findings["feature"])
        if (columns < 0).any():
            raise InputError(f"View {levels.name!r} has no feature {some(findings['feature'][columns < 0])}.")
        y = grid.arrays.response[np.ix_(lines, pd.Index(grid.arrays.drugs).get_indexer(findings["drug"]))]
        effects = _within(levels.values[np.ix_(lines, columns)], y, _tissues(grid.data.samples)[lines])[0].slope
        x = levels.of_features(np.hstack([self._levels(name) for name in grid.view(levels.view).tables]))[:, columns]
        theirs, counts = _within(x, self.response.reindex(columns=findings["drug"]).to_numpy(), self.tissue)
        # A feature that does not vary there has been tested, and does not hold.
        t, correlations = np.nan_to_num(theirs.slope / theirs.error), np.nan_to_num(theirs.correlation)
        p_values = stdtr(np.maximum(theirs.freedom - 1, 1), -np.sign(np.nan_to_num(effects)) * t)
        correlations[counts < _MIN_LINES] = p_values[counts < _MIN_LINES] = np.nan
        directions = [direction(effect, grid.data.measure) for effect in effects]
        return zip(directions, counts, correlations, p_values, strict=True)

    def _levels(self, name: str) -> np.ndarray:
        """Lay the other dataset's table out like ours, with NaN for what it lacks, and log it if it holds counts."""
        part = self.grid.arrays.tables[name]
        frame = (self.tables | self._sample_columns).get(source_of(part), pd.DataFrame())
        X = frame.reindex(self.response.index, columns=part.features).to_numpy(float)
        return Log("counts").learn(X).apply(X)

    def _accuracy(self) -> pd.DataFrame:
        """Refit on the shared features. The datasets' units differ, so only the order of predictions is scored."""
        training = self._training
        grid = self.grid.narrowed(list(self.drugs), view=self.views)
        absent = {name: ~training.values[name].columns.isin(frame.columns) for name, frame in self.tables.items()}
        features = training.features(absent)
        aligned = {name: self._on_our_scale(name) for name in {*self.tables, *self._sample_columns}}
        parts = {name: source_of(training.parts[name]) for view in self.views for name in grid.view(view).tables}
        values = {name: aligned[source][features[name]].to_numpy() for name, source in parts.items()}
        measured = {view: self._measured(view) for view in self.views}
        rows = []
        for each, predicted in refit(grid, features=features, use=_Predicting(values, measured)):
            labels, has = each.labels, measured[each.labels.view]
            if each.error:
                caution(f"Model {each.model!r} failed on view {labels.view!r}, and is left out. {each.error}")
                continue
            directions = {
                grid.response(labels.response).measure.higher_is_sensitive,
                grid.data.measure.higher_is_sensitive,
            }
            for drug, column in zip(each.drugs, -predicted if directions == {True, False} else predicted, strict=True):
                if drug in grid.drugs and grid.includes(drug, labels.view, each.model, labels.response):
                    scores = self._order_scores(self.response[drug].to_numpy()[has], column, self.tissue[has])
                    rows.append((drug, labels.view, labels.preprocessing, each.model, labels.response, *scores))
        table = pd.DataFrame(rows, columns=["drug", "view", "preprocessing", "model", "response", *_SCORES])
        return table.drop(columns=["response"] * (not grid.axes.response.varies) + ["auroc"] * (not self._binary))

    def _measured(self, view: str) -> np.ndarray:
        lines, tables = self.response.index, set(self._training.intake.views[view]) & set(self.tables)
        return np.all([np.ones(len(lines), bool), *(lines.isin(self.tables[name].index) for name in tables)], axis=0)

    def _on_our_scale(self, name: str) -> pd.DataFrame:
        """Platforms measure in different units, so an omics table is aligned as the predictor aligns a cohort."""
        source = self._training.intake.sources[name]
        if name in self._sample_columns:
            return self._sample_columns[name]
        frame = self.tables[name].reindex(columns=list(source.features))
        return source.profile.aligned(frame).reindex(self.response.index)

    def _order_scores(self, y: np.ndarray, predicted: np.ndarray, tissue: np.ndarray) -> tuple[object, ...]:
        seen = np.isfinite(y)
        if seen.sum() < _MIN_LINES:
            return int(seen.sum()), *[np.nan] * (len(_SCORES) - 1)
        y, predicted, tissue = y[seen], predicted[seen], tissue[seen]
        scores = (metric(y, predicted) for metric in (metrics.pearson, metrics.spearman, metrics.pc_index))
        within = _pearson_within(predicted, y, tissue), spearman_within(predicted, y, tissue)
        return len(y), *scores, *within, metrics.auroc((y == y.max()) * 1.0, predicted) if self._binary else np.nan


@dataclass(frozen=True, eq=False)
class _Predicting(Use):
    """Replaces each pipeline by its (drugs, lines) predictions for the other dataset."""

    values: Mapping[str, np.ndarray]  #: by part of a view
    measured: Mapping[str, np.ndarray]  #: by view, marks the lines that have its tables

    def __call__(self, arrays: Arrays, refits: Iterator[Refit]) -> list[tuple[Refit, np.ndarray]]:
        return [(each._replace(pipeline=None), self._predict(each)) for each in refits]

    def _predict(self, each: Refit) -> np.ndarray:
        if each.pipeline is None or not (lines := self.measured[each.labels.view]).any():
            return np.empty((len(each.drugs), 0))
        return each.pipeline.predict({name: self.values[name][lines] for name in each.pipeline.preprocessor.features}).T


def spearman_within(x: np.ndarray, y: np.ndarray, tissue: np.ndarray) -> float:
    """Correlate two complete vectors' quantiles within tissues. Each tissue counts by its number of lines."""
    quantiles = pd.DataFrame({"x": x, "y": y}).groupby(tissue).rank(pct=True)
    return _pearson_within(quantiles["x"].to_numpy(), quantiles["y"].to_numpy(), tissue)


def _pearson_within(x: np.ndarray, y: np.ndarray, tissue: np.ndarray) -> float:
    return float(np.nan_to_num(_within(x[:, None], y[:, None], tissue)[0].correlation[0]))


def _within(x: np.ndarray, y: np.ndarray, tissue: np.ndarray) -> tuple[Slopes, np.ndarray]:
    """Regress each column of ``y`` on that of ``x`` within tissues, and count the lines that have all three."""
    present = (np.isfinite(x + y) & (tissue >= 0)[:, None]).T
    projection = Projection.of(present.astype(float), tissue, np.empty((len(tissue), 0)))
    return Slopes.paired(np.where(present, x.T, 0), np.where(present, y.T, 0), projection), present.sum(axis=1)


def _tissues(samples: pd.DataFrame) -> np.ndarray:
    """Number the tissues. Lines of unknown tissue, which need have nothing in common, get -1."""
    if "tissue" not in samples:
        return np.zeros(len(samples), dtype=int)
    return np.where(tissue_known(samples), pd.factorize(samples["tissue"])[0], -1)


def _pair_tables(ours: Dataset, theirs: Dataset) -> dict[str, str]:
    if len(ours.omics) == len(theirs.omics) == 1:
        return dict(zip(ours.omics, theirs.omics, strict=True))
    pairs = match_names(list(ours.omics), list(theirs.omics))
    if not pairs:
        raise InputError(
            f"Give tables of the same kind the same name: {list(ours.omics)} against {list(theirs.omics)}."
        )
    return pairs


def _sign(ours: Dataset, theirs: Dataset) -> int:
    directions = ours.measure.higher_is_sensitive, theirs.measure.higher_is_sensitive
    if None in directions and ours.measure != theirs.measure:
        raise InputError(
            f"Cannot tell whether the responses run the same way: {ours.measure} against {theirs.measure}. "
            "State both, as in Dataset(..., measure='ActArea') and Dataset(..., measure='ln IC50')."
        )
    if None in directions and ours.measure == Measure():
        caution("Neither dataset states its measure, so both responses are taken to run the same way.")
    return 1 if directions[0] == directions[1] else -1
