"""The elastic-net path, in glmnet's conventions, for several weightings of the same rows at once."""

from typing import NamedTuple, Self

import numpy as np

from pcs_drug.solvers import active_set
from pcs_drug.solvers.path_matrix import PathMatrix, padded_rows
from pcs_drug.solvers.products import dot_all

#: Between two comparisons of the folds' errors, the penalty falls by this ratio at most.
STRIDE = 0.68
#: Cross-validation stops when the penalty is below this share of the best one, and the error that many times the least.
PATIENCE, RISE = 0.575, 1.06
#: Once the training error is below this share of the error, it stops at a rising error only that many times the least.
SATURATION, SATURATED_RISE = 0.1, 1.01


class Problem:
    """A response and its weightings (folds, or all the data): what paths with any penalties have in common.

    ``y`` and each row of ``weights`` have one value for each of the design's rows.
    """

    def __init__(self, design: PathMatrix, y: np.ndarray, weights: np.ndarray) -> None:
        self.design = design
        self.y = y = np.asarray(y, dtype=np.float64)
        self.weights = np.array(weights, dtype=np.float64, order="C")
        self.weights /= self.weights.sum(axis=1, keepdims=True)
        origin = y[self.weights.argmax(axis=1), None]  # so that a constant response centres to exactly zero
        shift = ((y - origin) * self.weights).sum(axis=1, keepdims=True)
        centred = y - origin - shift
        sd = np.sqrt((centred**2 * self.weights).sum(axis=1))
        self.mean = (origin + shift)[:, 0]
        self.sd = np.where(sd > 0, sd, 1.0)
        self.targets = centred / self.sd[:, None]
        self.inverse_sd = design.inverse_sd(self.weights)

    @classmethod
    def with_folds(cls, design: PathMatrix, y: np.ndarray, weight: np.ndarray, train: np.ndarray) -> Self:
        """Weight by each training mask, then by all the data. Here the arguments cover every row of the matrix."""
        rows = design.columns.rows
        return cls(design, y[rows], np.vstack([train * weight, weight])[:, rows])


class Path:
    """One fit for each weighting of a problem. They start with the free columns alone, and move on request.

    The last weighting is that of the final model, and is solved to double precision. ``penalty`` replaces the design's
    penalty factors, one for each distinct column.
    """

    def __init__(self, problem: Problem, l1_ratio: float = 1.0, penalty: np.ndarray | None = None) -> None:
        self.problem = problem
        self.l1_ratio = float(l1_ratio)
        self._columns = columns = problem.design.columns
        self._penalty = penalty = problem.design.penalty if penalty is None else penalty
        (count, n) = problem.weights.shape
        p = len(penalty)
        self._gains = problem.inverse_sd * np.divide(1, penalty, out=np.zeros(p), where=penalty > 0).astype(np.float32)
        self._residuals = padded_rows(problem.weights * problem.targets)
        self._products, due = np.zeros((2, count, p), dtype=np.float32)
        self._scratch = active_set.Scratch(np.empty((2, p), np.uint32), np.empty(p, np.uint32), np.empty(p, np.float32))
        fitted = np.zeros((count, n))
        active = np.zeros((count, p), dtype=bool)
        states = np.zeros((count, 1), dtype=active_set.STATE)
        free = np.flatnonzero(penalty == 0).astype(np.uint32)
        self._fits = []
        for k in range(count):
            by_row = problem.weights[k], problem.targets[k], fitted[k], self._residuals[k]
            by_column = penalty, self._gains[k], due[k], active[k]
            room = active_set.storage(len(free) + 71 + min(n, p // 80), n)
            self._fits.append(active_set.ActiveSet(k == count - 1, *by_row, *by_column, states[k], *room))
            if len(free):
                active_set.start(self._fits[k], columns, free[problem.inverse_sd[k, free] > 0])
        dot_all(columns.unit, self._residuals, self._products, squared=False)
        scores = self.scores()
        states["l1"][:, 0] = scores.max(axis=1, initial=0.0)
        for fit, products in zip(self._fits, self._products, strict=True):
            active_set.reschedule(fit, products)
        #: The least penalty at which the last fit has only the free columns.
        self.alpha_max = self._exact_score(scores[-1].argmax()) * problem.sd[-1] / l1_ratio if scores[-1].any() else 0.0

    def _exact_score(self, column: int) -> float:
        fit = self._fits[-1]
        values = self._columns.X[self._columns.rows, self._columns.source[column]]
        values = values - values @ fit.weight
        weighted = values * fit.weight
        return abs(weighted @ (fit.target - fit.fitted)) / np.sqrt(weighted @ values) / self._penalty[column]

    def scores(self) -> np.ndarray:
        """Return the (fits, columns) l1 penalties, in SDs of y, at which columns would enter, at the last refresh."""
        return np.abs(self._products) * self._gains

    def refresh(self, fits: range, coarse: bool = False) -> int:
        """Look at every column for those fits in one pass, and return the number of violators.

        A ``coarse`` look is good enough to tell when each column is next due.
        """
        span = slice(fits.start, fits.stop)
        columns = self._columns
        dot_all(columns.coarse if coarse else columns.unit, self._residuals[span], self._products[span], squared=False)
        if coarse:
            self._products[span] *= columns.step
        return sum(active_set.reschedule(self._fits[k], self._products[k]) for k in fits)

    def advance(self, k: int, alphas: np.ndarray) -> np.ndarray:
        """Solve one fit at falling penalties. Returns the (penalties, rows) fitted values, less the mean of y."""
        sd = self.problem.sd[k]
        penalties = alphas / sd
        fitted = np.empty((len(alphas), len(self.problem.y)))
        done = 0
        while True:
            fit = self._fits[k]
            done += active_set.follow(fit, self._columns, penalties[done:], self.l1_ratio, self._scratch, fitted[done:])
            if done == len(alphas):
                return fitted * sd
            self._fits[k] = active_set.enlarged(fit)

    def members(self, k: int) -> np.ndarray:
        """Return a fit's active columns as ``active_set.MEMBER`` records, oldest first."""
        return self._fits[k].members[: self._fits[k].state["count"][0]]

    def move(self, k: int, alpha: float) -> None:
        """Solve one fit at a penalty, however far away, and check every column, whether or not it was due."""
        k, present = k % len(self._fits), self._fits[k].state["l1"][0] * self.problem.sd[k] / self.l1_ratio
        steps = present * 0.85 ** np.arange(1, 50)
        self.advance(k, np.append(steps[steps > alpha], alpha))
        for _ in range(active_set.MAX_ROUNDS):
            if not self.refresh(range(k, k + 1)):
                break
            before = set(self.members(k)["column"])
            self.advance(k, np.array([alpha]))
            if before == set(self.members(k)["column"]):
                break  # the violations were rounding errors

    def solution(self, k: int) -> tuple[np.ndarray, float]:
        """Return a fit's coefficients and intercept, for the columns of the user's matrix and in its units."""
        problem = self.problem
        members = self.members(k)
        distinct = np.zeros(len(self._penalty))
        distinct[members["column"]] = members["coef"] / members["sd"] * problem.sd[k]
        coef = problem.design.spread(distinct)
        chosen = np.flatnonzero(coef)
        means = problem.weights[k] @ self._columns.X[self._columns.rows[:, None], chosen]
        return coef, float(problem.mean[k] - means @ coef[chosen])


def penalty_grid(path: Path, count: int = 100, eps: float | None = None) -> np.ndarray:
    """Return glmnet's penalties for the path's last fit: log-spaced, down to ``eps`` times the largest."""
    if eps is None:
        columns = path.problem.design.columns
        eps = 0.01 if len(columns.rows) < columns.X.shape[1] else 1e-4
    return path.alpha_max * eps ** np.linspace(0, 1, count if path.alpha_max else 1)


class Validation(NamedTuple):
    """The cross-validation of a path, as far as it went."""

    alphas: np.ndarray
    fold_errors: np.ndarray  #: (penalties, folds) mean squared errors
    errors: np.ndarray  #: their averages, by the folds' weights
    fitted: np.ndarray  #: (folds, penalties, rows), less each fold's mean response


def cross_validate(
    path: Path, alphas: np.ndarray, held_out: np.ndarray, early_stopping: bool = True, reach: float = np.inf
) -> Validation:
    """Take the first fits of a path down the penalties, and score each on its row of ``held_out`` weights.

    An early stop does not come before the penalty ``reach``.
    """
    problem = path.problem
    folds = range(len(held_out))
    totals = held_out.sum(axis=1)
    centred = problem.y - problem.mean[: len(folds), None, None]
    squares = np.empty((len(folds), len(alphas)))
    blocks = []
    stop = 0
    goal = alphas[0] * STRIDE
    refreshed = alphas[0]
    while True:
        start = stop
        stop = min(max(int(np.count_nonzero(alphas > goal)) + 1, stop + 1), len(alphas))
        blocks.append(np.array([path.advance(k, alphas[start:stop]) for k in folds]))
        losses = np.square(blocks[-1] - centred)
        squares[:, start:stop] = (losses @ held_out[:, :, None])[:, :, 0]
        errors = squares[:, :stop].sum(axis=0) / totals.sum()
        alpha = alphas[stop - 1]
        training_error = np.vdot(losses[:, -1], problem.weights[: len(folds)]) / len(folds)
        if stop == len(alphas) or (early_stopping and alpha <= reach and _is_past_best(alphas, errors, training_error)):
            return Validation(alphas[:stop], squares[:, :stop].T / totals, errors, np.hstack(blocks))
        first_chance = min(PATIENCE * alphas[errors.argmin()], reach) if early_stopping else 0.0
        goal = max(alpha * STRIDE, min(first_chance, alpha * 0.9))
        if goal < refreshed * STRIDE**1.5:  # so many columns are due that one pass for all folds is cheaper
            path.refresh(folds, coarse=True)
            refreshed = alpha


def _is_past_best(alphas: np.ndarray, errors: np.ndarray, training_error: float) -> bool:
    last = len(errors) - 1
    best = errors.argmin()
    risen = alphas[last] <= PATIENCE * alphas[best] and errors[last] >= RISE * errors[best]
    rising = errors[last] > max(errors[last - 1], SATURATED_RISE * errors[best])
    return risen or (rising and training_error < SATURATION * errors[last])


def entry_order(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rank all columns: by their entry on the lasso path, then by their correlation with its last residual.

    Entry is resolved to about 1% of the penalty. Identical columns are neighbours, and constant ones come last.

    >>> X = np.random.default_rng(0).normal(size=(30, 50))
    >>> entry_order(X, 3 * X[:, 7] - X[:, 2])[:2]
    array([7, 2])
    """
    design = PathMatrix(X, np.arange(len(X)))
    path = Path(Problem(design, y, np.ones((1, len(X)))))
    entered: dict[int, None] = {}
    for alphas in penalty_grid(path, 400)[:, None]:
        path.advance(0, alphas)
        entered.update(dict.fromkeys(path.members(0)["column"].tolist()))
    path.refresh(range(1))
    rank = np.append(-path.scores()[0].astype(np.float64), np.inf)
    rank[list(entered)] = np.arange(-len(entered), 0) - 1  # ahead of any correlation
    return np.argsort(rank[design.distinct], kind="stable")
