"""The training rows as preprocessing is fitted to them, with every column traced to its source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.engine.estimators import Template
from pcs_drug.engine.importance import trace
from pcs_drug.engine.pipeline import NamedColumns, Preprocessor, as_frame
from pcs_drug.models.regressor import Matrix
from pcs_drug.preprocessing import Impute, Step


class Rows(NamedTuple):
    """The rows that a step or a model learns from."""

    weight: np.ndarray  #: copies of each row; zero where the response is missing
    y: np.ndarray | None
    groups: np.ndarray
    tissue: np.ndarray
    seed: int

    def copies(self) -> np.ndarray:
        """Return each row's position, as often as it counts."""
        return np.arange(len(self.weight)).repeat(self.weight)


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """The features of the distinct training rows, and the fitted steps that made them."""

    X: np.ndarray
    counts: np.ndarray  #: the resample's copies of each row
    names: np.ndarray
    source: np.ndarray  #: each column's position among the view's features; -1 for a derived one
    table: np.ndarray  #: the position of each column's table in the view
    preprocessor: Preprocessor
    lines: np.ndarray | None = None  #: each row's cell line, by which a user's step may look up its batch

    @classmethod
    def raw(
        cls, table: str, X: np.ndarray, counts: np.ndarray, names: np.ndarray, lines: np.ndarray | None = None
    ) -> "FeatureMatrix":
        """Return one table's rows as they are before any step."""
        source = np.arange(len(names))
        no_steps = Preprocessor({table: names}, {table: ()})
        return cls(np.ascontiguousarray(X), counts, names, source, np.zeros_like(source), no_steps, lines)

    def frame(self, rows: np.ndarray) -> pd.DataFrame:
        """Return a copy of the rows at these positions, for a user's code."""
        return as_frame(self.X[rows], self.names, None if self.lines is None else self.lines[rows])

    @cached_property
    def matrix(self) -> Matrix:
        """The same rows, with the cache that their fits share."""
        return Matrix(self.X, self.counts)

    @cached_property
    def spread(self) -> np.ndarray:
        """Each column's SD over the training rows."""
        return _standard_deviations(self.X)

    def spread_of(self, columns: np.ndarray) -> np.ndarray:
        """Return `spread` for some columns, without measuring the others."""
        return _standard_deviations(self.X.take(columns, axis=1))

    def filled(self, rows: Rows) -> "FeatureMatrix":
        """Replace missing values by training means. Even if no training value is missing, a later one may be."""
        mean = np.einsum("i,ij->j", rows.weight / rows.weight.sum(), self.X)
        if np.isnan(mean).any():
            return self.after_step(Impute(), rows)
        return replace(self, preprocessor=self._then(Impute().learn(mean[None])))

    def after(self, steps: Sequence[Template], rows: Rows) -> "FeatureMatrix":
        """Fit the steps in turn on ``rows``."""
        features = self
        copies = rows.copies()
        for template in steps:
            step = template.fresh(rows.seed, rows.groups[copies], rows.tissue[copies])
            if template.built_in:
                features = features.after_step(step, rows)
            else:
                features = features if template.takes_missing_values else features.filled(rows)
                features = features._after_transformer(step, rows)
        return features

    def after_step(self, step: Step, rows: Rows) -> "FeatureMatrix":
        copies = slice(None) if (rows.weight == 1).all() else rows.copies()
        step.learn(self.X[copies], rows.y[copies] if step.supervised and rows.y is not None else None, self.names)
        kept = slice(None) if step.kept_ is None else step.kept_
        columns = self.names[kept], self.source[kept], self.table[kept]
        return FeatureMatrix(step.apply(self.X), self.counts, *columns, self._then(step), self.lines)

    def _after_transformer(self, transformer: Any, rows: Rows) -> "FeatureMatrix":
        copies = rows.copies()
        y = None if rows.y is None else rows.y[copies]
        if y is not None and y.shape[1:] == (1,):  # a model of many drugs was given one
            y = y[:, 0]
        transformer.fit(self.frame(copies), y)
        step = NamedColumns(transformer, self.names)
        output, X = step.transform(self.X, self.lines)
        names = _output_names(transformer, output, self.names)
        columns = trace(self.names, names)
        source = np.where(columns < 0, -1, self.source[columns])
        return FeatureMatrix(X, self.counts, names, source, self.table[columns], self._then(step), self.lines)

    def _then(self, step: Any) -> Preprocessor:
        return replace(self.preprocessor, joined=(*self.preprocessor.joined, step))


def join(tables: Mapping[str, FeatureMatrix], origins: Sequence[str]) -> FeatureMatrix:
    """Put the tables of a view side by side. With several, a column's name gains its origin."""
    parts = list(tables.values())
    preprocessor = Preprocessor(
        {name: part.preprocessor.features[name] for name, part in tables.items()},
        {name: part.preprocessor.joined for name, part in tables.items()},
    )
    if len(parts) == 1:
        return replace(parts[0], preprocessor=preprocessor)
    names = np.hstack([np.char.add(f"{origin}:", part.names) for origin, part in zip(origins, parts, strict=True)])
    starts = accumulate(map(len, preprocessor.features.values()), initial=0)
    source = np.hstack(
        [np.where(part.source < 0, -1, part.source + start) for part, start in zip(parts, starts, strict=False)]
    )
    table = np.arange(len(parts)).repeat([len(part.names) for part in parts])
    X = np.hstack([part.X for part in parts])
    return FeatureMatrix(X, parts[0].counts, names, source, table, preprocessor, parts[0].lines)


def _standard_deviations(X: np.ndarray) -> np.ndarray:
    total = np.add.reduce(X)
    if np.isnan(total).any():
        X = np.nan_to_num(X)
        total = np.add.reduce(X)
    deviation = X - total / len(X)
    return np.sqrt(np.einsum("ij,ij->j", deviation, deviation) / len(X))


def _output_names(step: Any, output: Any, names_in: np.ndarray) -> np.ndarray:
    """A step that names no outputs and keeps the width is taken to work column by column."""
    if isinstance(output, pd.DataFrame) and not isinstance(output.columns, pd.RangeIndex):
        return np.array([str(name) for name in output.columns])
    if hasattr(step, "get_feature_names_out"):
        return np.array([str(name) for name in step.get_feature_names_out(names_in.tolist())])
    width = np.shape(output)[1]
    return names_in if width == len(names_in) else np.array([f"derived {j}" for j in range(width)])
