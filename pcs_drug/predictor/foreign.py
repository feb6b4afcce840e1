"""The fitted objects that have no plain form. scikit-learn's are saved with skops, which is slow to import."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from pcs_drug.errors import InputError
from pcs_drug.solvers.forms import Form, Known

#: Trusted besides what skops trusts by itself: scikit-learn's estimators, NumPy's arrays and ufuncs, and containers.
#: Trees are not here, as scikit-learn would follow their indices unchecked.
_TRUSTED = [
    *(
        f"sklearn.gaussian_process.kernels.{name}"
        for name in (
            "RBF",
            "Matern",
            "RationalQuadratic",
            "DotProduct",
            "WhiteKernel",
            "ConstantKernel",
            "Sum",
            "Product",
        )
    ),
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.feature_selection._univariate_selection.r_regression",
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.feature_selection._mutual_info.mutual_info_regression",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.utils._bunch.Bunch",
    "numpy.dtype",
]
_KEEP_ROWS = tuple(
    f"sklearn.{module}"
    for module in (
        *("svm._classes.SV", "svm._classes.Nu", "neighbors", "kernel_", "gaussian_process", "semi_supervised"),
        *("manifold", "impute._knn", "decomposition._kernel_pca"),
    )
)


@dataclass(frozen=True, eq=False)
class Estimator(Form):
    """A fitted object that has no plainer form. Only scikit-learn's own can be saved."""

    estimator: Any
    method: str
    names: tuple[str, ...] | None  #: of its columns, if it takes a DataFrame

    def __post_init__(self) -> None:
        if self.method not in ("transform", "predict", "predict_proba", "decision_function"):
            raise ValueError(f"{self.method!r} is not a way to predict")

    def __call__(self, X: np.ndarray, known: Known) -> np.ndarray:
        from pcs_drug.engine.pipeline import NamedColumns, as_frame  # most predictors open without the fitting code

        if self.names is not None and self.method == "transform":
            return NamedColumns(self.estimator, np.array(self.names)).apply(X, known.ids)
        given = X.copy() if self.names is None else as_frame(X, np.array(self.names), known.ids)
        output = getattr(self.estimator, self.method)(given)
        values = np.array(output.toarray() if issparse(output) else output, dtype=float).reshape(len(X), -1)
        return values[:, -1:] if self.method == "predict_proba" else values


def keeps_rows(estimator: Any) -> bool:
    """Whether an estimator, or one inside it, predicts from rows that it was fitted to."""
    return any(f"{type(each).__module__}.{type(each).__name__}".startswith(_KEEP_ROWS) for each in _nested(estimator))


def dumps(estimators: list[Any]) -> bytes:
    """Return a skops file, or raise `InputError` if it could not be opened without running someone's code."""
    import skops.io

    estimators = copy.deepcopy(estimators)
    for each in (part for estimator in estimators for part in _nested(estimator)):
        # Only fitting needs the folds, which name our own splitter and hold the lines' groups.
        if not isinstance(getattr(each, "cv", None), str | int | None):
            each.cv = None
    try:
        content = skops.io.dumps(estimators)
        refused = sorted(set(skops.io.get_untrusted_types(data=content)) - set(_TRUSTED))
    except Exception as error:  # a user's object can fail in any way
        refused = [f"{sorted({type(each).__name__ for each in estimators})} ({error})"]
    if refused:
        raise InputError(
            f"This predictor cannot be saved, because it holds {', '.join(refused)}. Opening a file must run no "
            "code, so it holds only pcs_drug's models and most of scikit-learn's, and never a function or class of "
            "your own. Apply such a step to the tables beforehand, or select() the choices that do without it. "
            "Unsaved, the predictor still works."
        )
    return content


def loads(content: bytes) -> list[Any]:
    """Open a skops file that holds only what is trusted."""
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)  # the caller checks the predictions instead
        return skops.io.loads(content, trusted=_TRUSTED)


def _nested(value: Any) -> Iterator[Any]:
    """Yield the estimators in a value, however deep."""
    if hasattr(value, "fit") and hasattr(value, "__dict__") and not isinstance(value, type):
        yield value
        value = vars(value)
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        yield from _nested(part)
