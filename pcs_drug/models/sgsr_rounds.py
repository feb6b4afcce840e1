"""The two ways in which a round of SGSR lets a gene set into the lasso: unpenalised, or as one shrunken score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from pcs_drug.models.linear import shared_design
from pcs_drug.models.regressor import Matrix, held_out_masks
from pcs_drug.models.rows import leave_out_units
from pcs_drug.solvers.candidates import candidate_errors
from pcs_drug.solvers.path import Path, Problem, cross_validate, penalty_grid
from pcs_drug.solvers.path_matrix import PathMatrix
from pcs_drug.solvers.set_tests import SetRidge, averaging, fit_set

#: The ridge is fitted to no more than this many of a round's candidates.
SHORTLIST = 20
#: The elastic net that competes with the lasso, for responses that depend a little on many genes.
DENSE_L1_RATIO = 0.1


class LinearFit(NamedTuple):
    """A cross-validated linear model."""

    error: float
    coef: np.ndarray
    markers: np.ndarray  #: the lasso's coefficients at a penalty that only free columns and strong single genes survive


@dataclass(frozen=True, eq=False)
class Training:
    """The data of a fit, with the folds that all its rounds share."""

    matrix: Matrix
    y: np.ndarray
    weight: np.ndarray
    train: np.ndarray
    held_out: np.ndarray
    units: np.ndarray  #: for each row that has weight, its number among the independent lines or groups

    @classmethod
    def with_folds(
        cls,
        matrix: Matrix,
        y: np.ndarray,
        weight: np.ndarray,
        groups: ArrayLike | None,
        tissue: ArrayLike | None,
        cv: Any,
        rng: np.random.Generator,
    ) -> Self:
        """Deal the folds that `LassoCV` would."""
        units = pd.factorize(leave_out_units(matrix.values, y, weight, groups))[0]
        return cls(matrix, y, weight, *held_out_masks(cv, y, weight, groups, tissue, rng), units)

    @property
    def X(self) -> np.ndarray:
        return self.matrix.values

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.weight)

    @cached_property
    def unit_means(self) -> csr_array:
        return averaging(self.units, self.weight[self.rows])

    def residual(self, coef: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(coef)
        return self.y[self.rows] - self.X[np.ix_(self.rows, used)] @ coef[used]

    def intercept(self, coef: np.ndarray) -> float:
        return float(np.average(self.residual(coef), weights=self.weight[self.rows]))

    def fit(self, design: PathMatrix | None = None, l1_ratio: float = 1.0, early_stopping: bool = True) -> LinearFit:
        """Fit as `LassoCV` does, or as `ElasticNetCV` if that has the lower error. By default, all columns alike."""
        scored = (self.held_out * self.weight)[:, self.rows]
        problem = Problem.with_folds(design or shared_design(self.matrix, self.rows), self.y, self.weight, self.train)
        paths = [Path(problem, ratio) for ratio in dict.fromkeys([1.0, l1_ratio])]
        validations = [cross_validate(path, penalty_grid(path), scored, early_stopping) for path in paths]
        errors = [float(validation.errors.min()) for validation in validations]
        alphas = [validation.alphas[validation.errors.argmin()] for validation in validations]

        universal = np.sqrt(errors[0] * 2 * np.log(self.X.shape[1]) / self.unit_means.shape[0])
        paths[0].move(-1, max(alphas[0], universal))
        markers = paths[0].solution(-1)[0]

        best = np.argmin(errors)
        paths[best].move(-1, alphas[best])
        return LinearFit(errors[best], paths[best].solution(-1)[0], markers)


class FreeSets:
    """The paper's round: the genes of accepted sets have no penalty."""

    def __init__(self, data: Training) -> None:
        self.data = data
        self._fit: LinearFit | None = data.fit()
        self._free = np.empty(0, dtype=np.intp)

    @property
    def fit(self) -> LinearFit:
        """The current model. The rounds themselves do not need it, so it is fitted on demand."""
        if self._fit is None:
            penalty = np.ones(self.data.X.shape[1])
            penalty[self._free] = 0
            # Free genes can put the least error in a second dip, far down the path.
            self._fit = self.data.fit(PathMatrix(self.data.X, self.data.rows, penalty), early_stopping=False)
        return self._fit

    def errors(self, candidates: Sequence[np.ndarray]) -> np.ndarray:
        """Return the cross-validated error with each candidate added; NaN for one that cannot be."""
        data = self.data
        return candidate_errors(data.X, data.y, data.weight, data.train, data.held_out, self._free, candidates).errors

    def accept(self, columns: np.ndarray) -> None:
        """Add a set to the model."""
        self._free = np.union1d(self._free, columns)
        self._fit = None

    def coef(self, n_sets: int) -> np.ndarray:
        """Return the final coefficients."""
        return self.fit.coef


class ShrunkenSets:
    """Our round: a set enters as one unpenalised column, the leave-one-out prediction of a ridge on its genes."""

    def __init__(self, data: Training) -> None:
        self.data = data
        self.fit = self._start = data.fit(l1_ratio=DENSE_L1_RATIO)
        self._ridges: list[tuple[np.ndarray, SetRidge]] = []
        self._trials: dict[bytes, LinearFit] = {}

    def errors(self, candidates: Sequence[np.ndarray]) -> np.ndarray:
        """Return the cross-validated error of the likeliest of the first candidates, and NaN for the others.

        The marginal likelihood tells overlapping sets apart better than five folds do.
        """
        best = int(np.argmax([self._ridge(columns).evidence for columns in candidates[:SHORTLIST]]))
        errors = np.full(len(candidates), np.nan)
        errors[best] = self._trial(candidates[best]).error
        return errors

    def accept(self, columns: np.ndarray) -> None:
        """Add a set to the model."""
        fit = self._trial(columns)
        self._ridges.append((columns, self._ridge(columns)))
        self.fit = fit
        self._trials = {}

    def coef(self, n_sets: int) -> np.ndarray:
        """Average the fit with the starting one, by its gain in log likelihood against the price of the search.

        The sets were picked on the rows that cross-validate them, so a small gain is mostly luck.
        """
        if self.fit.error >= self._start.error:
            return self._start.coef
        gain = self.data.unit_means.shape[0] / 2 * np.log(self._start.error / self.fit.error)
        price = np.log(n_sets)
        return self.fit.coef + price / (gain + price) * (self._start.coef - self.fit.coef)

    def _trial(self, columns: np.ndarray) -> LinearFit:
        """Fit with one more set, and keep that for this round in case the set is accepted."""
        key = columns.tobytes()
        if key not in self._trials:
            self._trials[key] = self._fit_with([*self._ridges, (columns, self._ridge(columns))])
        return self._trials[key]

    def _ridge(self, columns: np.ndarray) -> SetRidge:
        data = self.data
        return fit_set(data.X[np.ix_(data.rows, columns)], data.residual(self.fit.markers), data.units, data.unit_means)

    def _fit_with(self, ridges: list[tuple[np.ndarray, SetRidge]]) -> LinearFit:
        X = self.data.X
        rows = self.data.rows
        scores = np.zeros((len(X), len(ridges)))
        scores[rows] = np.column_stack([ridge.score for _, ridge in ridges])
        penalty = np.append(np.ones(X.shape[1]), np.zeros(len(ridges)))
        fit = self.data.fit(PathMatrix(np.hstack([X, scores]), rows, penalty), DENSE_L1_RATIO)

        def per_gene(coef: np.ndarray) -> np.ndarray:
            genes = coef[: X.shape[1]].copy()
            for (columns, ridge), factor in zip(ridges, coef[X.shape[1] :], strict=True):
                genes[columns] += factor * ridge.coef
            return genes

        return LinearFit(fit.error, per_gene(fit.coef), per_gene(fit.markers))


Rounds = FreeSets | ShrunkenSets
#: By SGSR's ``set_penalty``.
ROUNDS: dict[str, type[Rounds]] = {"ridge": ShrunkenSets, "none": FreeSets}
