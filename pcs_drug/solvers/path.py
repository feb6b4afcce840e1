"""The elastic-net path, in glmnet's conventions, for several weightings of the same rows at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pcs_drug.solvers import active_set
from pcs_drug.solvers.design import Design
from pcs_drug.solvers.products import dot_all, kernel

#: All columns are checked each time that the penalty has fallen by this ratio; in between, only the likely ones.
STRIDE = 0.82
#: A column is watched if its score would reach the penalty by rising this many times as fast as the penalty falls.
DRIFT = 0.8
#: Cross-validation stops when the penalty is below this share of the best one, and the error that many times the least.
PATIENCE, RISE = 0.575, 1.03


class Problem:
    """A response and its weightings (folds, or all the data): what paths with any penalties have in common.

    ``y`` and each row of ``weights`` have one value for each of the design's rows.
    """

    def __init__(self, design: Design, y: np.ndarray, weights: np.ndarray) -> None:
        self.design, self.y = design, y
        self.weights = weights / weights.sum(axis=1, keepdims=True)
        origin = y[self.weights.argmax(axis=1), None]  # so that a constant response centres to exactly zero
        shift = ((y - origin) * self.weights).sum(axis=1, keepdims=True)
        centred = y - origin - shift
        sd = np.sqrt((centred**2 * self.weights).sum(axis=1))
        self.mean, self.sd = (origin + shift)[:, 0], np.where(sd > 0, sd, 1.0)
        self.targets = centred / self.sd[:, None]
        self.inverse_sd = design.inverse_sd(self.weights)


class Path:
    """One fit for each weighting of a problem. They start with the free columns alone, and move on request.

    ``penalty`` replaces the design's penalty factors, one for each distinct column.
    """

    def __init__(self, problem: Problem, l1_ratio: float = 1.0, penalty: np.ndarray | None = None) -> None:
        self.problem, self.l1_ratio = problem, float(l1_ratio)
        self._columns = columns = problem.design.columns
        penalty = problem.design.penalty if penalty is None else penalty
        (count, n), (p, padded) = problem.weights.shape, columns.unit.shape
        self._gains = problem.inverse_sd * np.divide(1, penalty, out=np.zeros(p), where=penalty > 0).astype(np.float32)
        self._residuals = np.zeros((count, padded), dtype=np.float32)
        self._products = np.empty((count, p), dtype=np.float32)
        self._watched = np.empty((count, p), dtype=np.intp)
        self._scratch = np.empty(p, dtype=np.float32)
        fitted, active = np.empty((count, n)), np.zeros((count, p), dtype=bool)
        states = np.zeros((count, 1), dtype=active_set.STATE)
        free = np.flatnonzero(penalty == 0)
        self._fits = []
        for k in range(count):
            rows = problem.weights[k], problem.targets[k], fitted[k], self._residuals[k]
            room = active_set.storage(len(free) + 71, n)
            self._fits.append(active_set.Fit(*rows, penalty, self._gains[k], active[k], states[k], *room))
            active_set.start(self._fits[k], columns, free[problem.inverse_sd[k, free] > 0])
        dot_all(columns.unit, self._residuals, self._products)
        #: For each fit, the least penalty at which it has only the free columns.
        self.alpha_max = self.scores().max(axis=1, initial=0.0) * problem.sd / l1_ratio
        self._alphas = self.alpha_max.copy()

    def scores(self) -> np.ndarray:
        """Return each penalised column's absolute covariance with each residual, standardised and over its factor."""
        return np.abs(self._products) * self._gains

    def advance(self, alphas: np.ndarray, fits: range) -> np.ndarray:
        """Solve the given fits at a few falling penalties. Returns (fits, penalties, rows) fitted values less the mean."""
        fitted = np.empty((len(fits), len(alphas), len(self.problem.y)))
        sd, last = self.problem.sd, alphas[-1]
        counts = dict.fromkeys(fits, 0)
        pending = list(fits)
        for k in fits:
            cut = (last - DRIFT * max(self._alphas[k] - last, 0.0)) * self.l1_ratio / sd[k]
            counts[k] = _watch(self._products[k], self._gains[k], cut, self._watched[k], 0)
        while pending:
            for k in pending:
                self._follow(k, alphas / sd[k], self._watched[k, : counts[k]], fitted[k - fits.start])
            low, high = pending[0], pending[-1] + 1
            dot_all(self._columns.unit, self._residuals[low:high], self._products[low:high])
            checked, pending = pending, []
            for k in checked:
                cut = active_set.threshold(last * self.l1_ratio / sd[k])
                count = _watch(self._products[k], self._gains[k], cut, self._watched[k], counts[k])
                if count > counts[k]:
                    counts[k] = count
                    pending.append(k)
        self._alphas[fits.start : fits.stop] = np.minimum(last, self.alpha_max[fits.start : fits.stop])
        return fitted * sd[fits.start : fits.stop, None, None]

    def _follow(self, k: int, penalties: np.ndarray, watched: np.ndarray, fitted: np.ndarray) -> None:
        done = 0
        while True:
            arguments = penalties[done:], self.l1_ratio, watched, self._scratch, fitted[done:]
            done += active_set.follow(self._fits[k], self._columns, *arguments)
            if done == len(penalties):
                return
            self._fits[k] = active_set.enlarged(self._fits[k])

    def move(self, k: int, alpha: float) -> None:
        """Solve one fit at one penalty, however far away."""
        for _ in range(25):
            if alpha >= self._alphas[k] * STRIDE**2:
                break
            self.advance(np.array([self._alphas[k] * STRIDE**1.5]), range(k, k + 1))
        self.advance(np.array([alpha]), range(k, k + 1))

    def members(self, k: int) -> np.ndarray:
        """Return a fit's active columns as ``active_set.MEMBER`` records, oldest first."""
        return self._fits[k].members[: self._fits[k].state["count"][0]]

    def solution(self, k: int) -> tuple[np.ndarray, float]:
        """Return a fit's coefficients and intercept, for the columns of the user's matrix and in its units."""
        members, coef = self.members(k), np.zeros(len(self._scratch))
        coef[members["column"]] = members["coef"] / members["sd"] * self.problem.sd[k]
        spread = self.problem.design.spread(coef)
        chosen = np.flatnonzero(spread)
        means = self.problem.weights[k] @ self._columns.X[np.ix_(self._columns.rows, chosen)]
        return spread, float(self.problem.mean[k] - means @ spread[chosen])


@kernel
def _watch(products: np.ndarray, gain: np.ndarray, cut: float, watched: np.ndarray, count: int) -> int:
    """Add to the first ``count`` watched columns all others with a score above ``cut``, and return the new count."""
    for column in watched[:count]:
        gain[column] = -gain[column]  # a negative score marks them for the scan
    known, floor = count, max(cut, 0.0)
    for column in range(len(gain)):
        if abs(products[column]) * gain[column] > floor:
            watched[count] = column
            count += 1
    for column in watched[:known]:
        gain[column] = -gain[column]
    return count


def penalty_grid(path: Path, count: int = 100, eps: float | None = None) -> np.ndarray:
    """Return glmnet's penalties for the path's last fit: log-spaced, down to ``eps`` times the largest."""
    if eps is None:
        columns = path.problem.design.columns
        eps = 0.01 if len(columns.rows) < columns.X.shape[1] else 1e-4
    return path.alpha_max[-1] * eps ** (np.arange(count) / max(count - 1, 1))


class Validation(NamedTuple):
    """The cross-validation of a path, as far as it went."""

    alphas: np.ndarray
    fold_errors: np.ndarray  #: (penalties, folds) mean squared errors
    errors: np.ndarray  #: their averages, by the folds' weights
    fitted: np.ndarray  #: (folds, penalties, rows), less each fold's mean response


def cross_validate(path: Path, alphas: np.ndarray, held_out: np.ndarray, early_stopping: bool = True) -> Validation:
    """Take the first fits of a path down the penalties, and score each on its row of ``held_out`` weights."""
    folds = range(len(held_out))
    centred = path.problem.y - path.problem.mean[: len(folds), None, None]
    totals = held_out.sum(axis=1)
    squares, blocks = np.empty((len(folds), len(alphas))), []
    for start, stop in _strides(alphas):
        blocks.append(path.advance(alphas[start:stop], folds))
        squares[:, start:stop] = (np.square(blocks[-1] - centred) @ held_out[:, :, None])[:, :, 0]
        errors = squares[:, :stop].sum(axis=0)
        best = errors.argmin()
        if early_stopping and alphas[stop - 1] <= PATIENCE * alphas[best] and errors[-1] >= RISE * errors[best]:
            break
    return Validation(alphas[:stop], squares[:, :stop].T / totals, errors / totals.sum(), np.hstack(blocks))


def _strides(alphas: np.ndarray) -> Iterator[tuple[int, int]]:
    values, start = alphas.tolist(), 0
    for stop in range(1, len(values) + 1):
        if stop == len(values) or values[stop] < STRIDE * values[max(start - 1, 0)]:
            yield start, stop
            start = stop


def entry_order(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rank all columns: by their entry on the lasso path, then by their correlation with its last residual.

    Identical columns are neighbours, and constant ones come last.

    >>> X = np.random.default_rng(0).normal(size=(30, 50))
    >>> entry_order(X, 3 * X[:, 7] - X[:, 2])[:2]
    array([7, 2])
    """
    design = Design(X, np.arange(len(X)))
    path = Path(Problem(design, np.asarray(y, dtype=np.float64), np.ones((1, len(X)))))
    entered: dict[int, None] = {}
    for alpha in penalty_grid(path):
        path.move(0, alpha)
        entered.update(dict.fromkeys(path.members(0)["column"].tolist()))
    rank = np.append(-path.scores()[0].astype(np.float64), np.inf)
    rank[list(entered)] = np.arange(-len(entered), 0) - 1
    return np.argsort(rank[design.distinct], kind="stable")
