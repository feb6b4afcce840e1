"""The two ways in which a round of SGSR lets a gene set into the lasso: unpenalised, or as one shrunken score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from pcs_drug.models.base import held_out_masks
from pcs_drug.models.linear import shared_design
from pcs_drug.models.rows import leave_out_units
from pcs_drug.solvers.candidates import candidate_errors
from pcs_drug.solvers.design import Design
from pcs_drug.solvers.path import Path, Problem, cross_validate, penalty_grid
from pcs_drug.solvers.set_tests import SetRidge, averaging, fit_set

#: The ridge is fitted to no more than this many of a round's candidates.
SHORTLIST = 20


class Fit(NamedTuple):
    """A cross-validated lasso."""

    error: float
    coef: np.ndarray
    markers: np.ndarray  #: the coefficients at a penalty that only free columns and strong single genes survive


@dataclass(frozen=True, eq=False)
class Training:
    """The data of a fit, with the folds that all its rounds share."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    train: np.ndarray
    held_out: np.ndarray
    units: np.ndarray  #: for each row that has weight, its number among the independent lines or groups

    @classmethod
    def with_folds(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        groups: ArrayLike | None,
        tissue: ArrayLike | None,
        cv: Any,
        rng: np.random.Generator,
    ) -> Self:
        """Deal the folds that `LassoCV` would."""
        units = pd.factorize(leave_out_units(X, y, weight, groups))[0]
        return cls(X, y, weight, *held_out_masks(cv, y, weight, groups, tissue, rng), units)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.weight)

    @cached_property
    def unit_means(self) -> csr_array:
        return averaging(self.units, self.weight[self.rows])

    def residual(self, coef: np.ndarray) -> np.ndarray:
        return (self.y - self.X @ coef)[self.rows]

    def intercept(self, coef: np.ndarray) -> float:
        return float(np.average(self.residual(coef), weights=self.weight[self.rows]))

    def lasso(self, design: Design | None = None) -> Fit:
        """Fit as `LassoCV` does, by default with the same penalty on all columns."""
        weight, rows = self.weight[self.rows], self.rows
        weights = np.vstack([self.train[:, rows] * weight, weight])
        path = Path(Problem(design or shared_design(self.X, rows), self.y[rows], weights))
        validation = cross_validate(path, penalty_grid(path), self.held_out[:, rows] * weight)
        error, best = validation.errors.min(), validation.alphas[validation.errors.argmin()]
        universal = np.sqrt(error * 2 * np.log(self.X.shape[1]) / self.unit_means.shape[0])
        path.move(len(self.train), max(best, universal))
        markers = path.solution(-1)[0]
        path.move(len(self.train), best)
        return Fit(float(error), path.solution(-1)[0], markers)


class FreeSets:
    """The paper's round: the genes of accepted sets have no penalty."""

    def __init__(self, data: Training) -> None:
        self.data = data
        self.fit = data.lasso()
        self._free = np.empty(0, dtype=np.intp)

    def errors(self, candidates: Sequence[np.ndarray]) -> np.ndarray:
        """Return the cross-validated error with each candidate added; NaN for one that cannot be."""
        data = self.data
        return candidate_errors(data.X, data.y, data.weight, data.train, data.held_out, self._free, candidates).errors

    def accept(self, columns: np.ndarray) -> None:
        """Add the round's best candidate."""
        self._free = np.union1d(self._free, columns)
        penalty = np.ones(self.data.X.shape[1])
        penalty[self._free] = 0
        self.fit = self.data.lasso(Design(self.data.X, self.data.rows, penalty))

    def coef(self, n_sets: int) -> np.ndarray:
        """Return the final coefficients."""
        return self.fit.coef


class ShrunkenSets:
    """Our round: a set enters as one unpenalised column, the leave-one-out prediction of a ridge on its genes."""

    def __init__(self, data: Training) -> None:
        self.data = data
        self.fit = self._start = data.lasso()
        self._ridges: list[tuple[np.ndarray, SetRidge]] = []

    def errors(self, candidates: Sequence[np.ndarray]) -> np.ndarray:
        """Return the cross-validated error of the likeliest of the first candidates, and NaN for the others.

        The marginal likelihood tells overlapping sets apart better than five folds do.
        """
        data, target = self.data, self.data.residual(self.fit.markers)
        ridges = [
            fit_set(data.X[np.ix_(data.rows, columns)], target, data.units, data.unit_means)
            for columns in candidates[:SHORTLIST]
        ]
        best = int(np.argmax([ridge.evidence for ridge in ridges]))
        extended = [*self._ridges, (candidates[best], ridges[best])]
        self._proposal = extended, self._lasso_with(extended)
        errors = np.full(len(candidates), np.nan)
        errors[best] = self._proposal[1].error
        return errors

    def accept(self, columns: np.ndarray) -> None:
        """Add the round's best candidate."""
        self._ridges, self.fit = self._proposal

    def coef(self, n_sets: int) -> np.ndarray:
        """Average the fit with the starting lasso, by its gain in log likelihood against the price of the search.

        The sets were picked on the rows that cross-validate them, so a small gain is mostly luck.
        """
        if self.fit.error >= self._start.error:
            return self._start.coef
        gain = self.data.unit_means.shape[0] / 2 * np.log(self._start.error / self.fit.error)
        price = np.log(n_sets)
        return self.fit.coef + price / (gain + price) * (self._start.coef - self.fit.coef)

    def _lasso_with(self, ridges: list[tuple[np.ndarray, SetRidge]]) -> Fit:
        X, rows = self.data.X, self.data.rows
        extended = np.column_stack([X[rows], *(ridge.score for _, ridge in ridges)])
        penalty = np.append(np.ones(X.shape[1]), np.zeros(len(ridges)))
        fit = self.data.lasso(Design(extended, np.arange(len(rows)), penalty))

        def per_gene(coef: np.ndarray) -> np.ndarray:
            genes = coef[: X.shape[1]].copy()
            for (columns, ridge), factor in zip(ridges, coef[X.shape[1] :], strict=True):
                genes[columns] += factor * ridge.coef
            return genes

        return Fit(fit.error, per_gene(fit.coef), per_gene(fit.markers))


Rounds = FreeSets | ShrunkenSets
#: By SGSR's ``set_penalty``.
ROUNDS: dict[str, type[Rounds]] = {"ridge": ShrunkenSets, "none": FreeSets}
