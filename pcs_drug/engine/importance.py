"""What a fitted model says about single features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline

#: An "uninformed" fit had nothing to learn from, such as a resample with one class. It is no vote on any feature.
Kind = Literal["coefficient", "importance", "uninformed"]


@dataclass(frozen=True)
class Explained:
    """A model with the function that ranks its features."""

    estimator: Any
    importance: Callable[[Any, Any, np.ndarray], ArrayLike]

    def __call__(self) -> Any:  # vflow takes only callables and estimators as choices
        return self.estimator


def with_importance(estimator: Any, importance: Callable[[Any, Any, np.ndarray], ArrayLike]) -> Explained:
    """Let a model that has no ``coef_`` or ``feature_importances_`` take part in the stability analysis.

    Parameters
    ----------
    estimator
        Any estimator or Pipeline.
    importance
        Called as ``importance(fitted, X, y)`` with the training rows. It returns a number for each column of ``X``,
        larger for a more important one. A number that is not positive means that the feature is not used.

    Examples
    --------
    >>> from sklearn.inspection import permutation_importance
    >>> from sklearn.svm import SVR
    >>> import pcs_drug as pcs
    >>> model = pcs.with_importance(SVR(), lambda fitted, X, y: permutation_importance(fitted, X, y).importances_mean)
    """
    return Explained(estimator, importance)


def model_weights(fitted: Any, names: np.ndarray) -> tuple[Kind, Any] | None:
    """Return the weights that a model gives to the columns called ``names``, looking inside searches and wrappers."""
    fitted = _unwrapped(fitted)
    if isinstance(fitted, Pipeline):
        return _pipeline_weights(fitted, names)
    coefficients = getattr(fitted, "coef_", None)
    if coefficients is not None:
        return "coefficient", coefficients if issparse(coefficients) else np.asarray(coefficients, dtype=float)
    importances = getattr(fitted, "feature_importances_", None)
    if importances is not None:
        return "importance", np.asarray(importances, dtype=float)
    return None


def never_selects(fitted: Any) -> bool:
    """Tell a model whose zeros are accidents: a support vector machine has one for an event that no such vector has."""
    fitted = _unwrapped(fitted)
    while isinstance(fitted, Pipeline):
        fitted = _unwrapped(fitted[-1])
    penalty = getattr(fitted, "penalty", "l2" if hasattr(fitted, "C") else "unknown")
    return type(fitted).__module__.startswith("sklearn.") and penalty in ("l2", None)


def _unwrapped(fitted: Any) -> Any:
    inner = [vars(fitted)[name] for name in ("best_estimator_", "regressor_") if name in vars(fitted)]
    return _unwrapped(*inner) if inner else fitted


def _pipeline_weights(pipeline: Pipeline, names: np.ndarray) -> tuple[Kind, np.ndarray] | None:
    try:
        seen = pipeline[:-1].get_feature_names_out(names) if len(pipeline) > 1 else names
    except AttributeError:  # a step that does not say what became of the features
        return None
    columns = trace(names, seen)
    found = model_weights(pipeline[-1], seen)
    if found is None or (columns < 0).all():
        return None
    kind, weights = found
    weights = (weights.toarray() if issparse(weights) else weights).ravel()
    return kind, np.bincount(columns[columns >= 0], weights[columns >= 0], minlength=len(names))


def trace(names_in: np.ndarray, names_out: np.ndarray) -> np.ndarray:
    """Return the input column behind each output of a transformer, or -1 for a derived one such as a component."""
    known = pd.Index(names_in)
    columns = known.get_indexer(names_out)
    # ColumnTransformer and FeatureUnion put the name of their part in front.
    unprefixed = known.get_indexer([str(name).partition("__")[2] for name in names_out[columns < 0]])
    columns[columns < 0] = unprefixed
    return columns
