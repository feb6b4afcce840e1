"""Kernel ridge regression for all the drugs of a screen, on one kernel."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.models.many_drugs import ManyDrugRegressor
from pcs_drug.models.regressor import Matrix
from pcs_drug.models.rows import penalty_grid
from pcs_drug.solvers.form_builders import chain, gaussian_expansion, plus
from pcs_drug.solvers.forms import Form
from pcs_drug.solvers.gappy_ridge import gappy_ridge
from pcs_drug.solvers.kernels import gaussian_kernel

#: The kernel's width over the number of columns. Expression is fitted better by a wider one, and events by a narrower.
WIDTH = 3


class PanelRidge(ManyDrugRegressor):
    """`KernelRidge` for all the drugs of a screen at once, each with its own penalty and its own missing responses.

    The columns are standardised once, over all training lines, so the drugs share one kernel. Each drug is fitted to
    exactly the lines that it was given. The kernel is ``exp(-|x - x'|^2 / 3p)`` for ``p`` columns that vary, which lies
    between that of `KernelRidge` and the linear one of `RidgeCV`.

    Parameters
    ----------
    alphas
        The penalties to try. By default, 19 from 0.0001 to 100.

    Attributes
    ----------
    alpha_ : ndarray
        Each drug's penalty.
    dual_coef_ : ndarray
        A (lines, drugs) coefficient for each training row that had weight; 0 where the response was missing.
    intercept_ : ndarray
        Each drug's mean.
    binary_ : ndarray
        Which drugs had responses of 0 and 1. Their predictions are clipped to that range.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> X = np.linspace(-3, 3, 60)[:, None]
    >>> Y = np.hstack([np.sin(X), np.cos(X)])
    >>> Y[::4, 1] = np.nan
    >>> pcs.models.PanelRidge().fit(X, Y).predict([[np.pi / 4]]).round(1)
    array([[0.7, 0.7]])
    """

    def __init__(self, alphas: ArrayLike | None = None) -> None:
        self.alphas = alphas

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Choose each drug's penalty by leaving out one line (with its copies) or one group at a time, and fit."""
        data = self._responses(X, y, sample_weight, groups)
        self._rows = data.rows
        alphas = penalty_grid(np.logspace(-4, 2, 19) if self.alphas is None else self.alphas)
        self._scaling, self._train = data.standardised()
        lines = data.weight.sum()
        # The kernel is defined on sample SDs, whose divisor is one line less than that of the scaling.
        self._width = float(WIDTH * self._scaling.n_varying * (lines / (lines - 1) if lines > 1 else 1))
        root = np.sqrt(data.weight)
        ridge = data.shared(lambda: gappy_ridge(self._weighted_kernel(root), data.units), "ridge", data.units)
        chosen, duals = zip(*(ridge.fit(root * Y, weights > 0, alphas) for Y, weights in data.chunks()), strict=True)
        self.alpha_ = np.concatenate(chosen)
        self.dual_coef_ = (root * np.vstack(duals)).T
        self.intercept_ = data.mean
        return self

    def _weighted_kernel(self, root: np.ndarray) -> np.ndarray:
        kernel = gaussian_kernel(self._train, self._train, self._width)
        if (root != 1).any():
            kernel *= root
            kernel *= root[:, None]
        return kernel

    def _drugs_form(self, rows: np.ndarray) -> Form:
        factor = self._scaling.inverse_sd / np.sqrt(self._width)
        return chain(gaussian_expansion(rows[self._rows], factor, self.dual_coef_), plus(self.intercept_))

    def _predict_drugs(self, matrix: Matrix) -> np.ndarray:
        def against_training() -> tuple[np.ndarray, np.ndarray]:
            new = self._scaling(matrix.values).astype(self._train.dtype)
            return gaussian_kernel(new, self._train, self._width), self._train  # held, so that its id stays its own

        kernel, _ = matrix.recent("ridge", id(self._train), against_training)
        return kernel @ self.dual_coef_.astype(kernel.dtype) + self.intercept_
