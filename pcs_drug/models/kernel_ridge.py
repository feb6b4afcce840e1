"""Gaussian kernel ridge regression."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.models.regressor import Regressor
from pcs_drug.models.rows import leave_out_units, once_per_weighting, penalty_grid
from pcs_drug.solvers.form_builders import chain, gaussian_expansion, plus
from pcs_drug.solvers.forms import Form
from pcs_drug.solvers.kernels import Scaling, gaussian_kernel
from pcs_drug.solvers.spectrum import Spectrum, kernel_spectrum


def _decompose(X: np.ndarray, weight: np.ndarray) -> tuple[Scaling, np.ndarray, Spectrum]:
    scaling, Z = Scaling.standardise(X, np.arange(len(X)), weight, ddof=1)
    root = np.sqrt(weight)
    return scaling, Z, kernel_spectrum(root[:, None] * gaussian_kernel(Z, Z, scaling.n_varying) * root)


class KernelRidge(Regressor):
    """Kernel ridge regression with the conventions of R's KRLS (Hainmueller and Hazlett 2014).

    On standardised columns, ``p`` of which vary, ``K = exp(-|x - x'|^2 / p)`` and the dual coefficients are
    ``(K + alpha I)^-1 (y - mean)``. The penalty minimises the error of leaving out one line, with all its copies, or
    one group.

    Parameters
    ----------
    alphas
        The penalties to try. By default, 81 from 0.0001 to 10,000.

    Attributes
    ----------
    alpha_
        The chosen penalty.
    dual_coef_
        A coefficient for each training row that had weight.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> X = np.linspace(-3, 3, 60)[:, None]
    >>> pcs.models.KernelRidge().fit(X, np.sin(X[:, 0])).predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    interpretable = False

    def __init__(self, alphas: ArrayLike | None = None) -> None:
        self.alphas = alphas

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Choose the penalty, and fit all rows with it."""
        matrix, y, weight = self._training_data(X, y, sample_weight)
        X = matrix.values
        alphas = penalty_grid(np.logspace(-4, 4, 81) if self.alphas is None else self.alphas)
        self._scaling, self._train, spectrum = once_per_weighting(_decompose, matrix, weight)
        self._rows = rows = weight > 0
        self.intercept_ = float(np.average(y[rows], weights=weight[rows]))
        root = np.sqrt(weight[rows])
        target = root * (y[rows] - self.intercept_)
        errors = spectrum.leave_out_errors(target, alphas, leave_out_units(X, y, weight, groups))
        self.alpha_ = float(alphas[errors.argmin()])
        self.dual_coef_ = root * spectrum.dual(target, np.array([self.alpha_]))[:, 0]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the predicted response of each row."""
        X = self._validate_predict(X)
        kernel = gaussian_kernel(self._scaling(X), self._train, self._scaling.n_varying)
        return kernel @ self.dual_coef_ + self.intercept_

    def saved_form(self, rows: np.ndarray) -> Form:
        factor = self._scaling.inverse_sd / np.sqrt(self._scaling.n_varying)
        return chain(gaussian_expansion(rows[self._rows], factor, self.dual_coef_), plus(self.intercept_))

    def summary(self) -> dict[str, Any]:
        """The chosen penalty."""
        return {"alpha": self.alpha_}
