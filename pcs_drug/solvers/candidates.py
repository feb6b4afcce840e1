"""One round of SGSR: the cross-validated error of the lasso when each candidate set of columns goes unpenalised."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcs_drug.solvers.estimates import estimate_errors
from pcs_drug.solvers.path import Path, Problem, cross_validate, penalty_grid
from pcs_drug.solvers.path_matrix import PathMatrix

#: A candidate is skipped if the free columns would exceed this share of the rows of the smallest training fold.
MAX_FREE_SHARE = 0.9
#: At least this many candidates are solved. So is any whose estimate is within the margin of the least error found,
#: after allowing for the most by which an estimate has proved too high.
LEADERS, MARGIN = 4, 0.003
#: Freeing a set can open a second dip in the error. So every path goes at least as far as it takes, without the
#: candidate, to select this many columns: until then it is cheap.
LEAST_DEPTH = 30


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

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 200))
    >>> y = X[:, :10].sum(axis=1) + rng.normal(size=100)
    >>> held_out = np.arange(100) % 5 == np.arange(5)[:, None]
    >>> sets = [np.arange(10, 20), np.arange(10), np.arange(100)]
    >>> errors, exact = candidate_errors(X, y, np.ones(100), ~held_out, held_out, np.array([], dtype=int), sets)
    >>> int(np.nanargmin(errors)), exact.tolist()
    (1, [True, True, False])
    """
    rows = np.flatnonzero(weight)
    design = PathMatrix(X, rows)
    scored = (held_out * weight)[:, rows]
    problem = Problem.with_folds(design, y, weight, train)
    limit = MAX_FREE_SHARE * train[:, rows].sum(axis=1).min()
    penalty, sets, set_of = _distinct_sets(design, free, candidates, limit)
    alphas = _useful_alphas(Path(problem, penalty=penalty), scored)

    # The extra entry stands for the skipped candidates.
    errors = np.append(np.zeros(len(sets)), np.nan)
    exact = np.zeros(len(sets) + 1, dtype=bool)
    if screen and len(sets) > LEADERS and alphas[0] > 0:
        errors[:-1] = estimate_errors(problem, scored, penalty, alphas, sets)
    least = np.inf
    overshoot = 0.0
    for rank, i in enumerate(np.argsort(errors[:-1], kind="stable")):
        if rank >= LEADERS and errors[i] > least * (1 + MARGIN) + overshoot:
            break
        factors = penalty.copy()
        factors[sets[i]] = 0
        path = Path(problem, penalty=factors)
        error = cross_validate(path, penalty_grid(path), scored, reach=alphas[-1]).errors.min()
        least = min(least, error)
        overshoot = max(overshoot, errors[i] - error)
        errors[i] = error
        exact[i] = True
    return CandidateErrors(errors[set_of], exact[set_of])


def _distinct_sets(
    design: PathMatrix, free: np.ndarray, candidates: Sequence[np.ndarray], limit: float
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """Return the penalty factors, the different sets of the design's columns to free, and each candidate's (or -1)."""
    free_columns = set(np.asarray(free, dtype=np.intp).tolist())
    distinct = design.distinct.tolist()
    freed = {distinct[column] for column in free_columns} - {-1}
    penalty = np.ones(len(design.penalty))
    penalty[list(freed)] = 0
    numbers: dict[frozenset[int], int] = {}
    set_of = np.full(len(candidates), -1)
    for i, candidate in enumerate(candidates):
        new = set(np.asarray(candidate, dtype=np.intp).tolist()) - free_columns
        if new and len(new) + len(free_columns) <= limit:
            set_of[i] = numbers.setdefault(frozenset({distinct[column] for column in new} - freed - {-1}), len(numbers))
    return penalty, [np.array(sorted(columns), dtype=np.intp) for columns in numbers], set_of


def _useful_alphas(path: Path, scored: np.ndarray) -> np.ndarray:
    """Return a penalty that admits nothing, then a few down to just past the last that is nearly the best."""
    grid = penalty_grid(path)
    enough = len(path.members(-1)) + LEAST_DEPTH
    depth = 0
    while len(path.members(-1)) < enough and depth < len(grid) - 1:
        depth += 1
        path.advance(-1, grid[depth : depth + 1])
    errors = cross_validate(path, grid, scored, reach=grid[depth]).errors
    depth = max(depth, np.flatnonzero(errors <= errors.min() * 1.01)[-1] + 6)
    return np.append(grid[0] * 3, grid[depth::-4][::-1])
