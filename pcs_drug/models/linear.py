"""The lasso and the elastic net, tuned by cross-validation or by estimation stability."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.errors import InputError
from pcs_drug.models.regressor import Matrix, Regressor, as_generator, held_out_masks
from pcs_drug.solvers.form_builders import linear
from pcs_drug.solvers.forms import Form
from pcs_drug.solvers.path import Path, Problem, Validation, cross_validate, penalty_grid
from pcs_drug.solvers.path_matrix import PathMatrix


class _PathRegressor(Regressor):
    """Cross-validates an elastic-net path, and fits all rows at the penalty that ``_choose`` picks."""

    l1_ratio = 1.0

    def __init__(
        self,
        *,
        alphas: int | ArrayLike = 100,
        eps: float | None = None,
        cv: Any = 5,
        penalty_factor: ArrayLike | None = None,
        early_stopping: bool = True,
        random_state: Any = None,
    ) -> None:
        self.alphas = alphas
        self.eps = eps
        self.cv = cv
        self.penalty_factor = penalty_factor
        self.early_stopping = early_stopping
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
        """Choose a penalty and fit. Weights count copies; a group stays in one fold; folds are balanced by tissue."""
        matrix, y, weight = self._training_data(X, y, sample_weight)
        self._check_parameters()
        rng = as_generator(0 if self.random_state is None else self.random_state)
        train, held_out = held_out_masks(self.cv, y, weight, groups, tissue, rng)
        rows = np.flatnonzero(weight)
        path = Path(Problem.with_folds(self._design(matrix, rows), y, weight, train), self.l1_ratio)
        validation = cross_validate(path, self._grid(path), (held_out * weight)[:, rows], self.early_stopping)
        self.alphas_ = validation.alphas
        self.mse_path_ = validation.fold_errors
        self.alpha_ = float(self._choose(path, validation))
        path.move(-1, self.alpha_)
        self.coef_, self.intercept_ = path.solution(-1)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the response of each row."""
        return self._validate_predict(X) @ self.coef_ + self.intercept_

    def saved_form(self, rows: np.ndarray) -> Form:
        return linear(self.coef_, self.intercept_)

    def _choose(self, path: Path, validation: Validation) -> float:
        return validation.alphas[validation.errors.argmin()]

    def _check_parameters(self) -> None:
        if self.eps is not None and not (isinstance(self.eps, float | np.floating) and 0 < self.eps < 1):
            raise InputError(f"eps must lie between 0 and 1, not {self.eps!r}.")

    def _grid(self, path: Path) -> np.ndarray:
        if isinstance(self.alphas, Integral) and int(self.alphas) > 0:
            return penalty_grid(path, int(self.alphas), self.eps)
        alphas = _non_negative(self.alphas, "alphas must be a positive count, or a list of penalties")
        return np.sort(alphas)[::-1].copy()

    def _design(self, matrix: Matrix, rows: np.ndarray) -> PathMatrix:
        if self.penalty_factor is None:
            return shared_design(matrix, rows)
        X = matrix.values
        factors = _non_negative(self.penalty_factor, "penalty_factor must be a list of numbers")
        if len(factors) != X.shape[1]:
            raise InputError(f"penalty_factor has {len(factors)} values for {X.shape[1]} features: give one for each.")
        return PathMatrix(X, rows, factors)


def shared_design(matrix: Matrix, rows: np.ndarray) -> PathMatrix:
    """Return the design of those rows. Fits that share the matrix keep the last few, as drugs miss different rows."""
    return matrix.recent(PathMatrix, rows.tobytes(), lambda: PathMatrix(matrix.values, rows))


def _non_negative(values: Any, rule: str) -> np.ndarray:
    array = np.asarray(values)
    if (
        array.ndim != 1
        or not array.size
        or array.dtype.kind not in "biuf"
        or not np.all((array >= 0) & (array < np.inf))
    ):
        raise InputError(f"{rule}, all finite and none negative; got {values!r:.80}.")
    return array.astype(np.float64)


class LassoCV(_PathRegressor):
    """The lasso, at the penalty with the least cross-validated error.

    As in glmnet, the columns are standardised within each fold, and the objective is
    ``|y - b - Z w|^2 / 2n + alpha * sum(v * |w|)``, with ``v`` the penalty factors. Identical columns share one
    coefficient equally, so the selection does not depend on the order of the columns.

    Parameters
    ----------
    alphas
        The number of penalties, log-spaced from the least that selects nothing; or the penalties themselves.
    eps
        The last of those penalties over the first. By default 0.01, or 0.0001 unless features outnumber rows.
    cv
        A number of folds, a scikit-learn splitter, or a list of (training, held-out) row indices.
    penalty_factor
        A multiplier of the penalty for each feature, rescaled to average one. Zero leaves a feature unpenalised.
    early_stopping
        Leave the path once the error has clearly risen from its least value.
    random_state
        Seeds the folds. ``None`` is a fixed seed, so that a fit repeats.

    Attributes
    ----------
    coef_, intercept_
        The fit to all rows, in the units of ``X`` and ``y``.
    alpha_
        The chosen penalty.
    alphas_, mse_path_
        The penalties that were tried, and their (penalties, folds) held-out mean squared errors.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 300))
    >>> y = 2 * X[:, 0] - X[:, 1] + 0.1 * rng.normal(size=100)
    >>> pcs.models.LassoCV().fit(X, y).coef_[:2].round(1)
    array([ 2., -1.])
    """


class ElasticNetCV(_PathRegressor):
    """The elastic net, at the penalty with the least cross-validated error.

    The penalty is glmnet's, ``alpha * sum(v * (l1_ratio * |w| + (1 - l1_ratio) * w^2 / 2s))`` with ``s`` the SD of
    ``y``, so the selection does not depend on the units of ``y``. All else is as in `LassoCV`.

    Parameters
    ----------
    l1_ratio
        The lasso's share of the penalty, above 0 and at most 1.
    max_features
        If given, choose the least penalty that leaves at most this many non-zero coefficients, whatever its error.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 300))
    >>> y = X[:, 0] - X[:, 1] + 0.5 * rng.normal(size=100)
    >>> np.flatnonzero(pcs.models.ElasticNetCV(max_features=2).fit(X, y).coef_)
    array([0, 1])
    """

    def __init__(
        self,
        *,
        l1_ratio: float = 0.5,
        max_features: int | None = None,
        alphas: int | ArrayLike = 100,
        eps: float | None = None,
        cv: Any = 5,
        penalty_factor: ArrayLike | None = None,
        early_stopping: bool = True,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            alphas=alphas,
            eps=eps,
            cv=cv,
            penalty_factor=penalty_factor,
            early_stopping=early_stopping,
            random_state=random_state,
        )
        self.l1_ratio = l1_ratio
        self.max_features = max_features

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not (isinstance(self.l1_ratio, float | int | np.number) and 0 < self.l1_ratio <= 1):
            raise InputError(f"l1_ratio must be one number in (0, 1], not {self.l1_ratio!r}. For 0, use RidgeCV.")
        if self.max_features is not None and not (isinstance(self.max_features, Integral) and self.max_features >= 0):
            raise InputError(f"max_features must be a count of features or None, not {self.max_features!r}.")

    def _choose(self, path: Path, validation: Validation) -> float:
        if self.max_features is None:
            return super()._choose(path, validation)
        copies = path.problem.design.columns.copies
        chosen = path.alpha_max
        for alpha in self._grid(path):
            path.advance(-1, np.array([alpha]))
            size = copies[path.members(-1)["column"]].sum()
            if size <= self.max_features:
                chosen = alpha
            elif self.early_stopping and size > 1.5 * self.max_features + 10:
                break
        return chosen


class LassoESCV(_PathRegressor):
    """The lasso, at the penalty at which the folds' fits agree best (estimation stability, Lim and Yu 2016).

    Each fold's fit ``f`` predicts all rows, and ``m`` is their average. Among the penalties no smaller than that of
    `LassoCV`, the one with the least ``mean(|f - m|^2) / |m|^2`` is chosen. All else is as in `LassoCV`.

    Parameters
    ----------
    centre
        Centre the predictions, and pass over the largest penalties for as long as the ratio rises. ``False`` is
        staDRIP's published rule, which depends on the mean of ``y`` and nearly always takes the largest penalty.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 300))
    >>> y = X[:, 0] - X[:, 1] + rng.normal(size=100)
    >>> pcs.models.LassoESCV().fit(X, y).alpha_ >= pcs.models.LassoCV().fit(X, y).alpha_
    True
    """

    def __init__(
        self,
        *,
        centre: bool = True,
        alphas: int | ArrayLike = 100,
        eps: float | None = None,
        cv: Any = 5,
        penalty_factor: ArrayLike | None = None,
        early_stopping: bool = True,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            alphas=alphas,
            eps=eps,
            cv=cv,
            penalty_factor=penalty_factor,
            early_stopping=early_stopping,
            random_state=random_state,
        )
        self.centre = centre

    def _choose(self, path: Path, validation: Validation) -> float:
        best = validation.errors.argmin()
        weight = path.problem.weights[-1]
        fitted = validation.fitted[:, : best + 1]
        levels = -(fitted @ weight) if self.centre else path.problem.mean[:-1, None]
        fitted = fitted + levels[:, :, None]
        average = fitted.mean(axis=0)
        spread = np.square(fitted - average).mean(axis=0) @ weight
        size = np.square(average) @ weight
        defined = np.flatnonzero(size)
        instability = spread[defined] / size[defined]
        if self.centre:
            # While one fold alone has a feature, the ratio is constant but for rounding.
            falls = np.flatnonzero(instability[1:] < instability[:-1] * (1 - 1e-6))
            skipped = falls[0] if len(falls) else len(defined)
            defined = defined[skipped:]
            instability = instability[skipped:]
        return validation.alphas[defined[instability.argmin()] if len(defined) else best]
