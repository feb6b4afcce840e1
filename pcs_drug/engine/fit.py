"""The one place that fits. It is given no held-out response, so it cannot leak one."""

import inspect
import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.dummy import DummyRegressor

from pcs_drug.data.seeds import seed_from
from pcs_drug.engine.calibration import calibration
from pcs_drug.engine.estimators import Model
from pcs_drug.engine.feature_matrix import FeatureMatrix, Rows
from pcs_drug.engine.pipeline import FittedPipeline
from pcs_drug.engine.task import Result
from pcs_drug.engine.training import TrainingSet
from pcs_drug.engine.weights import feature_weights
from pcs_drug.errors import InputError
from pcs_drug.models.regressor import Matrix, Regressor


class Trained(NamedTuple):
    """A fitted pipeline, and what it was fitted to."""

    pipeline: FittedPipeline
    rows: Rows
    shared: FeatureMatrix  #: what the pipeline's preprocessor gave
    features: FeatureMatrix  #: what its estimator saw
    informed: np.ndarray  #: for each drug, whether its responses differed enough to learn from


def fit_pipeline(training: TrainingSet, model: Model, drugs: tuple[int, ...], predicts: bool = True) -> Trained:
    """Fit fresh copies of the preprocessing and of the model. Unless it ``predicts``, only its weights are good."""
    rows = training.rows(drugs, model.joint)
    outcome = training.context.outcome
    present = rows.weight.nonzero()[0]
    if not len(present):
        raise InputError("This resample holds no line with a response.")
    y = np.asarray(rows.y)
    names = tuple([training.arrays.drugs[drug] for drug in drugs])
    informed = outcome.informative(y[present].reshape(-1, len(drugs)), training.lines[present])
    fill = not model.steps and not model.final.takes_missing_values
    features = shared = training.features(rows, drugs, scale=not model.joint, fill=fill)
    if not (model.joint or informed[0]):
        mean = DummyRegressor().fit(shared.X, y, rows.weight)
        return Trained(FittedPipeline(shared.preprocessor, (), mean, names, outcome), rows, shared, shared, informed)

    rows = Rows(rows.weight, y, rows.groups, rows.tissue, seed_from(rows.seed, model.label))
    # A user's code may draw from the global generator. The features may or may not have been made by an earlier task.
    np.random.seed(rows.seed)  # noqa: NPY002
    if model.steps:
        features = features.after(model.steps, rows)
        features = features if model.final.takes_missing_values else features.filled(rows)
    built_in = model.final.built_in
    pipeline = FittedPipeline(
        shared.preprocessor,
        features.preprocessor.joined[len(shared.preprocessor.joined) :],
        _fit_weighted(training, model, features, rows, predicts)
        if built_in
        else _fit_copies(model, features, rows, rows.copies()),
        names,
        outcome,
        model.method,
        built_in,
        features.names if model.final.composite else None,
    )
    if model.classifier and model.method != "predict_proba":
        pipeline = replace(pipeline, calibration=calibration(partial(_scores, pipeline, model, features, rows), rows))
    return Trained(pipeline, rows, shared, features, informed)


def fit(training: TrainingSet, model: Model, drugs: tuple[int, ...]) -> list[Result]:
    """Fit a task, apply its pipeline to the lines to predict, and return what the store keeps for each drug."""
    predicts = len(training.context.target) > 0 or model.importance is not None
    pipeline, rows, shared, features, informed = fit_pipeline(training, model, drugs, predicts)
    predictions = np.empty((len(drugs), 0))
    if len(training.context.target):
        target = shared.matrix.once("target", partial(_prepared_target, training, shared))
        predictions = pipeline.predict_prepared(target, training.arrays.lines[training.context.target]).T
        predictions[:, training.seen] = np.nan
    estimator = pipeline.estimator
    summary = json.dumps(estimator.summary()) if isinstance(estimator, Regressor) else "{}"
    if model.importance is not None and informed.any():
        given = model.importance(estimator, *_copied(model, features, rows, rows.copies()))
    else:
        given = None
    weights = feature_weights(estimator, given, features, rows, informed)
    return [Result(prediction, *weight, summary) for prediction, weight in zip(predictions, weights, strict=True)]


def _prepared_target(training: TrainingSet, shared: FeatureMatrix) -> Matrix:
    """Whichever task asks first, a user's step draws the same from the global generator, and so does the task."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed_from(training.context.seed, "target"))  # noqa: NPY002
    target = shared.preprocessor.apply(training.target(), training.arrays.lines[training.context.target])
    np.random.set_state(state)  # noqa: NPY002
    return Matrix(target)


def _fit_weighted(training: TrainingSet, model: Model, features: FeatureMatrix, rows: Rows, predicts: bool) -> Any:
    estimator = model.final.fresh(rows.seed, rows.groups, rows.tissue)
    wanted = _keywords(type(estimator).fit)
    known: dict[str, Any] = {"groups": rows.groups, "tissue": rows.tissue, "predicts": predicts}
    if "tables" in wanted:
        known["tables"] = np.array(training.context.tables)[features.table]
    if "symbols" in wanted:
        known["symbols"] = features.matrix.once("symbols", partial(_symbols, training, features))
    keywords = {name: value for name, value in known.items() if name in wanted}
    return estimator.fit(features.matrix, rows.y, rows.weight.astype(float), **keywords)


def _fit_copies(model: Model, features: FeatureMatrix, rows: Rows, copies: np.ndarray) -> Any:
    X, y = _copied(model, features, rows, copies)
    strata = y if model.classifier else rows.tissue[copies]  # inner folds must each hold both classes
    estimator = model.final.fresh(rows.seed, rows.groups[copies], strata)
    estimator.fit(X, y)
    return estimator


def _scores(
    pipeline: FittedPipeline, model: Model, features: FeatureMatrix, rows: Rows, copies: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Fit a classifier to some rows, and return its raw scores for others."""
    fitted = replace(pipeline, estimator=_fit_copies(model, features, rows, copies))
    return fitted.raw(features.X[others], None if features.lines is None else features.lines[others])[:, 0]


def _copied(model: Model, features: FeatureMatrix, rows: Rows, copies: np.ndarray) -> tuple[Any, np.ndarray]:
    X = features.frame(copies) if model.final.composite else features.X.take(copies, axis=0)
    y = np.asarray(rows.y)[copies]
    return X, y.astype(int) if model.classifier else y


@cache
def _keywords(method: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(method).parameters)


def _symbols(training: TrainingSet, features: FeatureMatrix) -> tuple[tuple[str, ...], ...]:
    joined = np.concatenate([training.arrays.tables[name].symbols for name in training.context.tables])
    texts = np.where(features.source < 0, "", joined[features.source]).tolist()
    return tuple(tuple(text.split("\t")) if text else () for text in texts)
