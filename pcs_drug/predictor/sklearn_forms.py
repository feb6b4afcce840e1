"""The forms of scikit-learn's usual models. As arrays, they do not depend on its version."""

from collections.abc import Iterable
from functools import singledispatch
from typing import Any

import numpy as np
from sklearn import dummy, ensemble, linear_model, model_selection, pipeline, tree

from pcs_drug.predictor.conversion import Usage, estimator_form, package_of, transformer_form
from pcs_drug.solvers.form_builders import Nodes, chain, columns, linear, plus, trees
from pcs_drug.solvers.forms import Beside, Form, Logistic, Sum

_LINEAR_MODELS = (
    "LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV", "Lars", "LarsCV",
    "BayesianRidge", "HuberRegressor", "SGDRegressor", "OrthogonalMatchingPursuit", "OrthogonalMatchingPursuitCV",
)  # fmt: skip
#: Under these, a boosted model predicts the sum of its trees, or the logistic function of that sum.
_PLAIN_LOSSES = ("squared_error", "absolute_error", "huber", "quantile", "log_loss")


def _nested_form(estimator: Any, usage: Usage) -> Form:
    """Inside another estimator, a model was given each copy of a line as a row."""
    rows = usage.rows.repeat(usage.weight)
    return estimator_form(estimator, Usage(usage.method, _names_in(estimator), rows, np.ones(len(rows), int)))


def _names_in(estimator: Any) -> tuple[str, ...] | None:
    return tuple(estimator.feature_names_in_) if hasattr(estimator, "feature_names_in_") else None


@singledispatch
def sklearn_form(estimator: Any, usage: Usage) -> Form | None:
    """Return the form of one of scikit-learn's estimators, if it has one."""
    return None


def _linear_model(model: Any, usage: Usage) -> Form:
    return linear(np.atleast_2d(model.coef_).T, model.intercept_)


for _name in _LINEAR_MODELS:
    sklearn_form.register(getattr(linear_model, _name), _linear_model)


@sklearn_form.register
def _logistic(model: linear_model.LogisticRegression, usage: Usage) -> Form | None:
    if getattr(model, "multi_class", None) == "multinomial":  # before scikit-learn 1.8, this doubles the log odds
        return None
    return chain(_linear_model(model, usage), Logistic())


@sklearn_form.register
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


@sklearn_form.register(tree.BaseDecisionTree)
@sklearn_form.register(ensemble.RandomForestRegressor)
@sklearn_form.register(ensemble.RandomForestClassifier)
@sklearn_form.register(ensemble.ExtraTreesRegressor)
@sklearn_form.register(ensemble.ExtraTreesClassifier)
def _forest(model: Any, usage: Usage) -> Form | None:
    fits = getattr(model, "estimators_", [model])
    return _decision_trees(fits, 1 / len(fits)) if model.n_outputs_ == 1 else None


@sklearn_form.register(ensemble.GradientBoostingRegressor)
@sklearn_form.register(ensemble.GradientBoostingClassifier)
def _boosting(model: Any, usage: Usage) -> Form | None:
    if model.init is not None or model.loss not in _PLAIN_LOSSES:
        return None
    start = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32)).ravel()
    return _boosted(_decision_trees(model.estimators_[:, 0], model.learning_rate), start, usage)


@sklearn_form.register(ensemble.HistGradientBoostingRegressor)
@sklearn_form.register(ensemble.HistGradientBoostingClassifier)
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


@sklearn_form.register(ensemble.VotingRegressor)
@sklearn_form.register(ensemble.VotingClassifier)
def _voting(model: Any, usage: Usage) -> Form | None:
    if getattr(model, "voting", "soft") != "soft":
        return None
    weights = np.array(model._weights_not_none or [1] * len(model.estimators_), dtype=float)
    return chain(Beside(tuple(_nested_form(fit, usage) for fit in model.estimators_)), linear(weights / weights.sum()))


@sklearn_form.register
def _bagging(model: ensemble.BaggingRegressor, usage: Usage) -> Form | None:
    if not isinstance(model.estimator_, tree.BaseDecisionTree) or package_of(model.estimator_) != "sklearn":
        return None
    members = zip(model.estimators_features_, model.estimators_, strict=True)
    return Sum(tuple(chain(columns(kept), _decision_trees([fit], 1 / model.n_estimators)) for kept, fit in members))


@sklearn_form.register(model_selection.GridSearchCV)
@sklearn_form.register(model_selection.RandomizedSearchCV)
def _search(model: Any, usage: Usage) -> Form | None:
    return _nested_form(model.best_estimator_, usage)


@sklearn_form.register
def _pipeline(model: pipeline.Pipeline, usage: Usage) -> Form | None:
    *steps, final = (step for _, step in model.steps if step is not None and step != "passthrough")
    return chain(*(transformer_form(step, _names_in(step)) for step in steps), _nested_form(final, usage))
