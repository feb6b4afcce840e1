"""Turn a fitted pipeline into forms. Our models and steps give their own; scikit-learn's usual ones are read here.

As arrays, those do not depend on scikit-learn's version. Any other estimator is kept as it is.
"""

from collections.abc import Iterable
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from sklearn import dummy, ensemble, linear_model, model_selection, pipeline, preprocessing, tree

from pcs_drug.engine.pipeline import FittedPipeline, NamedColumns
from pcs_drug.models.regressor import Regressor
from pcs_drug.predictor.foreign import Estimator
from pcs_drug.preprocessing import Step
from pcs_drug.solvers.form_builders import Nodes, chain, columns, linear, plus, trees
from pcs_drug.solvers.forms import Beside, Clip, Form, Logistic, Standardise, Sum

_LINEAR_MODELS = (
    "LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV", "Lars", "LarsCV",
    "BayesianRidge", "HuberRegressor", "SGDRegressor", "OrthogonalMatchingPursuit", "OrthogonalMatchingPursuitCV",
)  # fmt: skip
#: Under these, a boosted model predicts the sum of its trees, or the logistic function of that sum.
_PLAIN_LOSSES = ("squared_error", "absolute_error", "huber", "quantile", "log_loss")


class Usage(NamedTuple):
    """How an estimator was fitted, and how it is called."""

    method: str
    names: tuple[str, ...] | None
    rows: np.ndarray  #: for each row that it was given, the line's position among the predictor's training lines
    weight: np.ndarray


def model_form(fitted: FittedPipeline, rows: np.ndarray, weight: np.ndarray) -> Form:
    """Return the form of all that follows a pipeline's preprocessor. ``rows`` and ``weight`` are as in `Usage`."""
    names = None if fitted.names is None else tuple(fitted.names.tolist())
    parts = [step_forms(fitted.steps), _estimator_form(fitted.estimator, Usage(fitted.method, names, rows, weight))]
    if fitted.calibration is not None:
        slope, intercept = fitted.calibration
        parts += [linear(np.array([slope]), intercept), Logistic()]
    if fitted.binary:
        parts.append(Clip(0.0, 1.0))
    return chain(*parts)


def step_forms(steps: Iterable[Any]) -> Form:
    """Return the form of a preprocessor's steps."""
    parts = (
        _transformer_form(step.transformer, tuple(step.names.tolist()))
        if isinstance(step, NamedColumns)
        else _transformer_form(step, None)
        for step in steps
    )
    return chain(*parts)


def _package_of(estimator: Any) -> str:
    """A user's subclass is of their own package, and may predict in its own way."""
    return type(estimator).__module__.partition(".")[0]


def _transformer_form(transformer: Any, names: tuple[str, ...] | None) -> Form:
    if isinstance(transformer, Step) and _package_of(transformer) == "pcs_drug":
        return transformer.saved_form()
    if type(transformer) is preprocessing.StandardScaler:
        mean = transformer.mean_ if transformer.with_mean else 0.0
        return Standardise(mean, transformer.scale_ if transformer.with_std else 1.0)
    return Estimator(transformer, "transform", names)


def _estimator_form(estimator: Any, usage: Usage) -> Form:
    if isinstance(estimator, Regressor) and _package_of(estimator) == "pcs_drug":
        return estimator.saved_form(usage.rows)
    form = _sklearn_form(estimator, usage) if _package_of(estimator) == "sklearn" else None
    return form or Estimator(estimator, usage.method, usage.names)


def _nested_form(estimator: Any, usage: Usage) -> Form:
    """Inside another estimator, a model was given each copy of a line as a row."""
    rows = usage.rows.repeat(usage.weight)
    return _estimator_form(estimator, Usage(usage.method, _names_in(estimator), rows, np.ones(len(rows), int)))


def _names_in(estimator: Any) -> tuple[str, ...] | None:
    return tuple(estimator.feature_names_in_) if hasattr(estimator, "feature_names_in_") else None


@singledispatch
def _sklearn_form(estimator: Any, usage: Usage) -> Form | None:
    """Return the form of one of scikit-learn's estimators, if it has one."""
    return None


def _linear_model(model: Any, usage: Usage) -> Form:
    return linear(np.atleast_2d(model.coef_).T, model.intercept_)


for _name in _LINEAR_MODELS:
    _sklearn_form.register(getattr(linear_model, _name), _linear_model)


@_sklearn_form.register
def _logistic(model: linear_model.LogisticRegression, usage: Usage) -> Form | None:
    if getattr(model, "multi_class", None) == "multinomial":  # before scikit-learn 1.8, this doubles the log odds
        return None
    return chain(_linear_model(model, usage), Logistic())


@_sklearn_form.register
def _mean(model: dummy.DummyRegressor, usage: Usage) -> Form:
    return linear(np.zeros((0, model.constant_.size)), model.constant_.ravel())


def _decision_trees(fits: Iterable[Any], factor: float) -> Form:
    """These see their features in single precision. A classifier's value is the share of the last class."""
    grown = [fit.tree_ for fit in fits]
    parts = [
        Nodes(t.children_left, t.children_right, t.feature, t.threshold, t.value[:, 0, -1], t.missing_go_to_left == 0)
        for t in grown
    ]
    nodes = Nodes(*map(np.concatenate, zip(*parts, strict=True)))
    return trees(nodes, [each.node_count for each in grown], factor, np.float32)


@_sklearn_form.register(tree.BaseDecisionTree)
@_sklearn_form.register(ensemble.RandomForestRegressor)
@_sklearn_form.register(ensemble.RandomForestClassifier)
@_sklearn_form.register(ensemble.ExtraTreesRegressor)
@_sklearn_form.register(ensemble.ExtraTreesClassifier)
def _forest(model: Any, usage: Usage) -> Form | None:
    fits = getattr(model, "estimators_", [model])
    return _decision_trees(fits, 1 / len(fits)) if model.n_outputs_ == 1 else None


@_sklearn_form.register(ensemble.GradientBoostingRegressor)
@_sklearn_form.register(ensemble.GradientBoostingClassifier)
def _boosting(model: Any, usage: Usage) -> Form | None:
    if model.init is not None or model.loss not in _PLAIN_LOSSES:
        return None
    start = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32)).ravel()
    return _boosted(_decision_trees(model.estimators_[:, 0], model.learning_rate), start, usage)


@_sklearn_form.register(ensemble.HistGradientBoostingRegressor)
@_sklearn_form.register(ensemble.HistGradientBoostingClassifier)
def _histogram_boosting(model: Any, usage: Usage) -> Form | None:
    """Unlike scikit-learn's other trees, these compare in double precision. No form splits on sets of categories."""
    if model.is_categorical_ is not None or model.loss not in _PLAIN_LOSSES:
        return None
    grown = [stage[0].nodes for stage in model._predictors]
    fields = np.concatenate(grown)
    nodes = Nodes(
        left=np.where(fields["is_leaf"], -1, fields["left"].astype(int)),
        right=fields["right"].astype(int),
        feature=fields["feature_idx"],
        threshold=fields["num_threshold"],
        value=fields["value"],
        gaps_right=fields["missing_go_to_left"] == 0,
    )
    return _boosted(trees(nodes, list(map(len, grown)), 1, np.float64), model._baseline_prediction.ravel(), usage)


def _boosted(stages: Form, start: np.ndarray, usage: Usage) -> Form:
    total = chain(stages, plus(start))
    return chain(total, Logistic()) if usage.method == "predict_proba" else total


@_sklearn_form.register(ensemble.VotingRegressor)
@_sklearn_form.register(ensemble.VotingClassifier)
def _voting(model: Any, usage: Usage) -> Form | None:
    if getattr(model, "voting", "soft") != "soft":
        return None
    weights = np.array(model._weights_not_none or [1] * len(model.estimators_), dtype=float)
    return chain(Beside(tuple(_nested_form(fit, usage) for fit in model.estimators_)), linear(weights / weights.sum()))


@_sklearn_form.register
def _bagging(model: ensemble.BaggingRegressor, usage: Usage) -> Form | None:
    if not isinstance(model.estimator_, tree.BaseDecisionTree) or _package_of(model.estimator_) != "sklearn":
        return None
    members = zip(model.estimators_features_, model.estimators_, strict=True)
    return Sum(tuple(chain(columns(kept), _decision_trees([fit], 1 / model.n_estimators)) for kept, fit in members))


@_sklearn_form.register(model_selection.GridSearchCV)
@_sklearn_form.register(model_selection.RandomizedSearchCV)
def _search(model: Any, usage: Usage) -> Form | None:
    return _nested_form(model.best_estimator_, usage)


@_sklearn_form.register
def _pipeline(model: pipeline.Pipeline, usage: Usage) -> Form | None:
    *steps, final = (step for _, step in model.steps if step is not None and step != "passthrough")
    return chain(*(_transformer_form(step, _names_in(step)) for step in steps), _nested_form(final, usage))
