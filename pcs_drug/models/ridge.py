"""Ridge regression with a cross-validated penalty."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.models.regressor import Regressor, as_generator, held_out_masks
from pcs_drug.models.rows import leave_out_units, once_per_weighting, penalty_grid
from pcs_drug.solvers.form_builders import linear
from pcs_drug.solvers.forms import Form
from pcs_drug.solvers.kernels import Scaling
from pcs_drug.solvers.spectrum import Spectrum, fold_errors, linear_spectrum


def _decompose(X: np.ndarray, weight: np.ndarray) -> tuple[Scaling, Spectrum]:
    scaling = Scaling.of(X, weight)
    return scaling, linear_spectrum(np.sqrt(weight)[:, None] * scaling(X))


class RidgeCV(Regressor):
    """Minimise ``|y - b - Z w|^2 + alpha |w|^2``, where ``Z`` is ``X`` with standardised columns.

    Parameters
    ----------
    alphas
        The penalties to try. By default, 71 from 0.0001 to 1,000 times the number of columns that vary.
    cv
        ``None`` leaves out one line (with its copies) or one group at a time, at the cost of a single fit. Otherwise
        a number of folds, dealt by group and within tissue, or any scikit-learn splitter.
    random_state
        Seeds the folds when ``cv`` is a number.

    Attributes
    ----------
    coef_, intercept_
        The fit, in the units of ``X``.
    alpha_
        The penalty of least held-out squared error.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> X = np.random.default_rng(0).normal(size=(50, 3))
    >>> pcs.models.RidgeCV().fit(X, X @ [2, -1, 3]).coef_.round(2)
    array([ 2., -1.,  3.])
    """

    def __init__(self, alphas: ArrayLike | None = None, *, cv: Any = None, random_state: Any = None) -> None:
        self.alphas = alphas
        self.cv = cv
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        tissue: ArrayLike | None = None,
    ) -> Self:
        """Choose the penalty, and fit all rows with it."""
        matrix, y, weight = self._training_data(X, y, sample_weight)
        X = matrix.values
        scaling, spectrum = once_per_weighting(_decompose, matrix, weight)
        alphas = penalty_grid(scaling.n_varying * np.logspace(-4, 3, 71) if self.alphas is None else self.alphas)
        rows = weight > 0
        root = np.sqrt(weight[rows])
        mean = np.average(y[rows], weights=weight[rows])
        target = root * (y[rows] - mean)
        if self.cv is None:
            errors = _leave_out_errors(spectrum, target, root, alphas, leave_out_units(X, y, weight, groups))
        else:
            # Ridge ignores a rotation of the columns, so folds can work on the principal components.
            components = spectrum.vectors * np.sqrt(spectrum.values) / root[:, None]
            masks = held_out_masks(self.cv, y, weight, groups, tissue, as_generator(self.random_state))
            errors = np.zeros(len(alphas))
            for train, held_out in zip(*masks, strict=True):
                errors += fold_errors(components, y[rows], weight[rows], train[rows], held_out[rows], alphas)
        self.alpha_ = float(alphas[errors.argmin()])
        dual = root * spectrum.dual(target, np.array([self.alpha_]))[:, 0]
        self.coef_ = dual @ scaling(X[rows]) * scaling.inverse_sd
        self.intercept_ = float(mean - scaling.mean @ self.coef_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the predicted response of each row."""
        return self._validate_predict(X) @ self.coef_ + self.intercept_

    def saved_form(self, rows: np.ndarray) -> Form:
        return linear(self.coef_, self.intercept_)

    def summary(self) -> dict[str, Any]:
        """The chosen penalty."""
        return {"alpha": self.alpha_}


def _leave_out_errors(
    spectrum: Spectrum, target: np.ndarray, root: np.ndarray, alphas: np.ndarray, units: np.ndarray
) -> np.ndarray:
    if np.ptp(units) == 0:  # nothing is left to predict from, so no penalty is better than another
        return np.zeros(len(alphas))
    intercept = root / np.linalg.norm(root)
    with_intercept = Spectrum(np.append(spectrum.values, np.inf), np.column_stack([spectrum.vectors, intercept]))
    return with_intercept.leave_out_errors(target, alphas, units)
