"""The lasso and the elastic net, tuned by cross-validation or by estimation stability."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.errors import InputError
from pcs_drug.models.base import Regressor, as_generator, held_out_masks, shared
from pcs_drug.solvers.design import Design
from pcs_drug.solvers.path import Path, Problem, Validation, cross_validate, penalty_grid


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
        X, y, weight = self._validate_fit(X, y, sample_weight)
        self._check_parameters()
        rng = as_generator(0 if self.random_state is None else self.random_state)
        train, held_out = held_out_masks(self.cv, y, weight, groups, tissue, rng)
        rows = np.flatnonzero(weight)
        weight = weight[rows]
        problem = Problem(self._design(X, rows), y[rows], np.vstack([train[:, rows] * weight, weight]))
        path = Path(problem, self.l1_ratio)
        validation = cross_validate(path, self._grid(path), held_out[:, rows] * weight, self.early_stopping)
        self.alphas_, self.mse_path_ = validation.alphas, validation.fold_errors
        self.alpha_ = float(self._choose(path, validation))
        path.move(-1 % len(problem.weights), self.alpha_)
        self.coef_, self.intercept_ = path.solution(-1)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the response of each row."""
        return self._validate_predict(X) @ self.coef_ + self.intercept_

    def _choose(self, path: Path, validation: Validation) -> float:
        return validation.alphas[validation.errors.argmin()]

    def _check_parameters(self) -> None:
        if self.eps is not None and not (isinstance(self.eps, Real) and 0 < self.eps < 1):
            raise InputError(f"eps must lie between 0 and 1, not {self.eps!r}.")

    def _grid(self, path: Path) -> np.ndarray:
        if isinstance(self.alphas, Integral) and int(self.alphas) > 0:
            return penalty_grid(path, int(self.alphas), self.eps)
        alphas = _non_negative(self.alphas, "alphas must be a positive count, or a list of penalties")
        return np.sort(alphas)[::-1].copy()

    def _design(self, X: np.ndarray, rows: np.ndarray) -> Design:
        if self.penalty_factor is None:
            return shared_design(X, rows)
        factors = _non_negative(self.penalty_factor, "penalty_factor must be a list of numbers")
        if len(factors) != X.shape[1]:
            raise InputError(f"penalty_factor has {len(factors)} values for {X.shape[1]} features: give one for each.")
        return Design(X, rows, factors)


def shared_design(X: np.ndarray, rows: np.ndarray) -> Design:
    """Return the design of those rows. Fits that share ``X`` keep the last few, as drugs miss different rows."""
    recent: dict[bytes, Design] = shared(X, "designs", dict)
    key = rows.tobytes()
    recent[key] = recent.pop(key, None) or Design(X, rows)
    if len(recent) > 3:
        del recent[next(iter(recent))]
    return recent[key]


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
    """The lasso, at the penalty with the least cross-validated error."""


class ElasticNetCV(_PathRegressor):
    """The elastic net, at the penalty with the least cross-validated error."""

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
        if not (isinstance(self.l1_ratio, Real) and 0 < self.l1_ratio <= 1):
            raise InputError(f"l1_ratio must be one number in (0, 1], not {self.l1_ratio!r}. For 0, use RidgeCV.")
        if self.max_features is not None and not (isinstance(self.max_features, Integral) and self.max_features >= 0):
            raise InputError(f"max_features must be a count of features or None, not {self.max_features!r}.")

    def _choose(self, path: Path, validation: Validation) -> float:
        if self.max_features is None:
            return super()._choose(path, validation)
        full, copies = len(path.alpha_max) - 1, path.problem.design.columns.copies
        chosen = path.alpha_max[full]
        for alpha in self._grid(path):
            path.move(full, alpha)
            size = copies[path.members(full)["column"]].sum()
            if size <= self.max_features:
                chosen = alpha
            elif self.early_stopping and size > 1.5 * self.max_features + 10:
                break
        return chosen


class LassoESCV(_PathRegressor):
    """The lasso, at the penalty at which the folds agree best (Lim and Yu 2016)."""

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
        best, weight = validation.errors.argmin(), path.problem.weights[-1]
        fitted = validation.fitted[:, : best + 1]
        fitted = fitted + (-(fitted @ weight)[:, :, None] if self.centre else path.problem.mean[:-1, None, None])
        average = fitted.mean(axis=0)
        spread, size = np.square(fitted - average).mean(axis=0) @ weight, np.square(average) @ weight
        defined = np.flatnonzero(size)
        instability = spread[defined] / size[defined]
        if self.centre:
            falls = np.flatnonzero(instability[1:] < instability[:-1] * (1 - 1e-6))
            skipped = falls[0] if len(falls) else len(defined)
            defined, instability = defined[skipped:], instability[skipped:]
        return validation.alphas[defined[instability.argmin()] if len(defined) else best]
