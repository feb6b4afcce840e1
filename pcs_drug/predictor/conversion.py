"""Turn a fitted pipeline into forms. Our models and steps give their own; what has none is kept as it is."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn import preprocessing

from pcs_drug.engine.pipeline import FittedPipeline, NamedColumns
from pcs_drug.models.regressor import Regressor
from pcs_drug.predictor.foreign import Estimator
from pcs_drug.preprocessing import Step
from pcs_drug.solvers.form_builders import chain, linear
from pcs_drug.solvers.forms import Clip, Form, Logistic, Standardise


class Usage(NamedTuple):
    """How an estimator was fitted, and how it is called."""

    method: str
    names: tuple[str, ...] | None
    rows: np.ndarray  #: for each row that it was given, the line's position among the predictor's training lines
    weight: np.ndarray


def model_form(fitted: FittedPipeline, rows: np.ndarray, weight: np.ndarray) -> Form:
    """Return the form of all that follows a pipeline's preprocessor. ``rows`` and ``weight`` are as in `Usage`."""
    names = None if fitted.names is None else tuple(fitted.names.tolist())
    parts = [step_forms(fitted.steps), estimator_form(fitted.estimator, Usage(fitted.method, names, rows, weight))]
    if fitted.calibration is not None:
        slope, intercept = fitted.calibration
        parts += [linear(np.array([slope]), intercept), Logistic()]
    if fitted.binary:
        parts.append(Clip(0.0, 1.0))
    return chain(*parts)


def step_forms(steps: Iterable[Any]) -> Form:
    """Return the form of a preprocessor's steps."""
    parts = (
        transformer_form(step.transformer, tuple(step.names.tolist()))
        if isinstance(step, NamedColumns)
        else transformer_form(step, None)
        for step in steps
    )
    return chain(*parts)


def package_of(estimator: Any) -> str:
    """A user's subclass is of their own package, and may predict in its own way."""
    return type(estimator).__module__.partition(".")[0]


def transformer_form(transformer: Any, names: tuple[str, ...] | None) -> Form:
    """Return the form of one step. ``names`` are those of its columns, if it takes a DataFrame."""
    if isinstance(transformer, Step) and package_of(transformer) == "pcs_drug":
        return transformer.saved_form()
    if type(transformer) is preprocessing.StandardScaler:
        mean = transformer.mean_ if transformer.with_mean else 0.0
        return Standardise(mean, transformer.scale_ if transformer.with_std else 1.0)
    return Estimator(transformer, "transform", names)


def estimator_form(estimator: Any, usage: Usage) -> Form:
    """Return the form of one fitted model."""
    if isinstance(estimator, Regressor) and package_of(estimator) == "pcs_drug":
        return estimator.saved_form(usage.rows)
    form = None
    if package_of(estimator) == "sklearn":
        from pcs_drug.predictor.sklearn_forms import sklearn_form  # it loads every kind of model that it reads

        form = sklearn_form(estimator, usage)
    return form or Estimator(estimator, usage.method, usage.names)
