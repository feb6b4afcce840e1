"""The training data of one context, built once for all the drugs and models that share it."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.perturbations import Perturbation
from pcs_drug.data.seeds import seed_from
from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.feature_matrix import FeatureMatrix, Rows, join
from pcs_drug.engine.fingerprint import Versioned
from pcs_drug.engine.task import Context
from pcs_drug.errors import InputError
from pcs_drug.preprocessing import Log, Ranks, Scale


class TrainingSet:
    """The perturbed training rows of a context. A resample is the distinct lines with a count for each.

    Every drug, model and response of a split sees the same resample, which lets them share the preprocessing and makes
    their comparison a paired one. Given the ``previous`` training set, it takes over what preprocessing it can.
    """

    def __init__(self, arrays: Arrays, context: Context, previous: "TrainingSet | None" = None) -> None:
        self.arrays = arrays
        self.context = context
        labels = context.labels
        self._seed = seed_from(context.seed, labels.split, labels.perturbation)
        self._response = arrays.responses[labels.response, labels.split]
        self._values: np.ndarray | None = None  #: the features, if a user's function has changed them
        if isinstance(context.perturbation, Perturbation):
            self.perturbation = context.perturbation
            counts = self.perturbation(arrays.groups[context.train], seed_from(context.seed, labels.split))
            self.lines = context.train[counts > 0]
            self.counts = counts[counts > 0]
        else:
            self.perturbation = Perturbation()
            self._apply_function()
        self.groups = arrays.groups[self.lines]
        if not self.perturbation.copies_together:
            self.lines = np.repeat(self.lines, self.counts)
            self.counts = np.ones_like(self.lines)
            self.groups = np.arange(len(self.lines))
        self.tissue = arrays.tissue[self.lines]
        if self._values is None:
            self._response = self._response[self.lines]
        #: The positions of the target lines that are also training lines.
        self.seen = np.isin(context.target, self.lines).nonzero()[0]
        self._supervised = any(step.supervised for steps in context.steps.values() for step in steps)
        self._drugs: tuple[int, ...] = ()
        self._features: dict[tuple[bool, bool], FeatureMatrix] = {}
        alike = previous is not None and previous.context.features_digest == context.features_digest
        if previous is not None and alike and not self._supervised and self._values is None:
            self._features = previous._features
        #: By view, split and preprocessing, the latest tables that were rescaled before resampling.
        self._rescaled: dict[tuple[str, ...], dict[str, FeatureMatrix]] = {} if previous is None else previous._rescaled

    def rows(self, drugs: tuple[int, ...], joint: bool) -> Rows:
        """Return the responses of a task. Rows without any have no weight."""
        labels = self.context.labels
        names = [self.arrays.drugs[drug] for drug in drugs]
        # Without the response's label, so that the choices of that axis are compared on the same inner folds.
        seed = seed_from(
            self.context.seed, labels.view, labels.split, labels.preprocessing, labels.perturbation, *names
        )
        y = self._response.take(drugs, axis=1)
        y = self.perturbation.noisy_responses(y, names, self.context.outcome.with_noise, self._seed)
        missing = np.isnan(y).all(axis=1) if joint else np.isnan(y[:, 0])
        y = y if joint else np.where(missing, 0.0, y[:, 0])
        return Rows(self.counts * ~missing, y, self.groups, self.tissue, seed)

    def features(self, rows: Rows, drugs: tuple[int, ...], *, scale: bool, fill: bool) -> FeatureMatrix:
        """Return the preprocessed view. Joined tables are scaled to a common footing if ``scale``."""
        if not self._supervised:
            rows = Rows(self.counts, None, self.groups, self.tissue, self._seed)
        elif drugs != self._drugs:
            self._drugs = drugs
            self._features = {}
        scale = scale and len(self.context.tables) > 1
        if (scale, fill) not in self._features:
            if fill:
                features = self.features(rows, drugs, scale=scale, fill=False).filled(rows)
            elif scale:
                features = self.features(rows, drugs, scale=False, fill=False).after_step(Scale(), rows)
            else:
                features = self._preprocess(rows)
            self._features[scale, fill] = features
        return self._features[scale, fill]

    def target(self) -> dict[str, np.ndarray]:
        """Return each table's rows for the lines to predict."""
        return {name: self._table_rows(name, self.context.target) for name in self.context.tables}

    def _preprocess(self, rows: Rows) -> FeatureMatrix:
        parts = self._resampled_after_steps() if self._only_rescales() else self._after_steps(rows)
        features = join(parts, [self.arrays.tables[name].origin for name in parts])
        if not features.X.shape[1]:
            raise InputError(f"Preprocessing {self.context.labels.preprocessing!r} left no feature.")
        if self.perturbation.feature_noise:
            features = replace(features, X=self.perturbation.noisy_features(features.X, self._seed))
        return features

    def _after_steps(self, rows: Rows) -> dict[str, FeatureMatrix]:
        """Fit each table's steps to the perturbed rows."""
        if self._supervised:
            np.random.seed(rows.seed)  # noqa: NPY002  (a user's step may draw from the global generator)
        parts = {}
        start = 0
        for name in self.context.tables:
            names = self.arrays.tables[name].features
            columns = slice(start, start + len(names))
            start = columns.stop
            X = self._table_rows(name, self.lines) if self._values is None else self._values[:, columns].copy()
            raw = FeatureMatrix.raw(name, X, self.counts, names, self.arrays.lines[self.lines])
            parts[name] = raw.after(self.context.steps[name], rows)
        return parts

    def _only_rescales(self) -> bool:
        """Tell whether this is a resample for stability whose steps only put each feature on another scale."""
        steps = (step.estimator for steps in self.context.steps.values() for step in steps)
        is_resample = self.context.purpose == "stability" and self._values is None
        return is_resample and all(type(step) in (Log, Ranks) for step in steps)

    def _resampled_after_steps(self) -> dict[str, FeatureMatrix]:
        """Rescale the split's training lines once, and draw each resample from them. It halves a resample's time."""
        arrays = self.arrays
        train = self.context.train
        labels = self.context.labels
        key = labels.view, labels.split, labels.preprocessing
        if key not in self._rescaled:
            self._rescaled.clear()
            rows = Rows(np.ones_like(train), None, arrays.groups[train], arrays.tissue[train], self._seed)
            parts = {}
            for name in self.context.tables:
                table = arrays.tables[name]
                raw = FeatureMatrix.raw(name, table.rows(train), rows.weight, table.features)
                parts[name] = raw.after(self.context.steps[name], rows)
            self._rescaled[key] = parts
        drawn = train.searchsorted(self.lines)
        return {
            name: replace(part, X=part.X[drawn], counts=self.counts, lines=arrays.lines[self.lines])
            for name, part in self._rescaled[key].items()
        }

    def _table_rows(self, table: str, lines: np.ndarray) -> np.ndarray:
        """Return the lines' own measurements or, if the table is shuffled, those of other lines."""
        shuffle = self.context.shuffle
        if shuffle is not None and shuffle.table == table:
            distinct, position = np.unique(lines, return_inverse=True)
            lines = shuffle.reorder(self.arrays, distinct)[position]
        return self.arrays.tables[table].rows(lines)

    def _apply_function(self) -> None:
        context = self.context
        raw = np.hstack([self._table_rows(name, context.train) for name in context.tables])
        self.lines, self._values, self._response = apply_function(
            context.perturbation, self.arrays, context.tables, context.train, raw, self._response, self._seed
        )
        self.counts = np.ones(len(self.lines), dtype=np.intp)
        if not context.outcome.allows(self._response):
            raise InputError("The outcome has two classes, so a perturbation function must keep y at 0 or 1.")


def apply_function(
    function: Callable[..., Any],
    arrays: Arrays,
    tables: Sequence[str],
    lines: np.ndarray,
    raw: np.ndarray,
    response: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Run a user's ``function(X, y) -> (X, y)`` on these lines' ``raw`` tables, and on (all lines, drugs) responses.

    Returns the line that each row came from, as its index tells, and the rows' features and responses.
    """
    ids = pd.Index(arrays.lines[lines])
    features = arrays.features(tables)
    function = function.code if isinstance(function, Versioned) else function
    bound = function.keywords if isinstance(function, partial) else {}
    if "random_state" in inspect.signature(function).parameters and bound.get("random_state") is None:
        function = partial(function, random_state=seed)
    np.random.seed(seed)  # noqa: NPY002  (the function may draw from the global generator)
    X, y = function(pd.DataFrame(raw, ids, features), pd.DataFrame(response[lines], ids, list(arrays.drugs)))
    if not (isinstance(X, pd.DataFrame) and isinstance(y, pd.DataFrame) and X.index.isin(ids).all()):
        raise InputError("A perturbation function must return DataFrames (X, y) that keep their cell-line index.")
    if len(X) != len(y):
        raise InputError(f"A perturbation function returned {len(X)} rows of X and {len(y)} of y.")
    values = X.reindex(columns=features).to_numpy(dtype=float)
    return lines[ids.get_indexer(X.index)], values, y[list(arrays.drugs)].to_numpy(dtype=float)
