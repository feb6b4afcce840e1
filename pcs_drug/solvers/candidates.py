"""One round of SGSR: the cross-validated error of the lasso when each candidate set of columns goes unpenalised."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcs_drug.solvers.design import Design
from pcs_drug.solvers.path import Path, Problem, cross_validate, penalty_grid

#: A candidate is skipped if the free columns would exceed this share of the rows of the smallest training fold.
MAX_FREE_SHARE = 0.9


class CandidateErrors(NamedTuple):
    """The outcome of a round, with one value for each candidate."""

    errors: np.ndarray  #: the least cross-validated mean squared error over the path; NaN if skipped
    exact: np.ndarray  #: False if the candidate was skipped, or so far behind that its error was only estimated


def candidate_errors(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    train: np.ndarray,
    held_out: np.ndarray,
    free: np.ndarray,
    candidates: Sequence[np.ndarray],
    *,
    screen: bool = True,
) -> CandidateErrors:
    """Return what ``min(cv.glmnet(penalty.factor = ..., foldid = ...)$cvm)`` would, for each candidate.

    Parameters
    ----------
    X, y, weight
        Finite features and responses, and each row's count. Rows of weight zero have no influence.
    train, held_out
        Boolean (folds, rows) masks.
    free
        The indices of the columns that are unpenalised already.
    candidates
        Arrays of column indices. One is skipped if it adds no column to ``free``, or if the free columns come near a
        training fold's number of rows, where the fit would interpolate.
    screen
        Estimate every error cheaply, and solve only the leaders. The least error is always an exact one.
    """
    rows = np.flatnonzero(weight)
    weight, train, held_out = weight[rows].astype(np.float64), train[:, rows], held_out[:, rows]
    design = Design(X, rows)
    problem = Problem(design, y[rows], np.vstack([train * weight, weight]))
    errors = np.full(len(candidates), np.nan)
    for i, candidate in enumerate(candidates):
        freed = np.union1d(free, candidate).astype(np.intp)
        if len(np.unique(free)) < len(freed) <= MAX_FREE_SHARE * train.sum(axis=1).min():
            penalty = np.ones(len(design.penalty) + 1)
            penalty[design.distinct[freed]] = 0
            path = Path(problem, penalty=penalty[:-1])
            errors[i] = cross_validate(path, penalty_grid(path), held_out * weight).errors.min()
    return CandidateErrors(errors, ~np.isnan(errors))
