"""Ridge regression on one kernel, for many responses that each miss other rows.

Rows arrive multiplied by the square roots of their weights, as in ``spectrum``. `ExactRidge` takes one
eigendecomposition, whose time grows with the cube of the rows. `IterativeRidge` reaches the same fit without it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.linalg.lapack import dposv

#: No more rows than this are ever decomposed.
MOST_EXACT_ROWS = 1000
#: The columns of the kernel from which its approximation is made.
LANDMARKS = 300
#: Conjugate gradients stop when the residual is this share of the response, or after so many steps.
TOLERANCE = 5e-3
_MOST_STEPS = 200
#: A response that has a smaller share of the rows is quicker to solve for on those alone.
_MOSTLY_KNOWN = 0.65
_RESPONSES = 64  # at a time, since each has a preconditioner of its own


def gappy_ridge(K: np.ndarray, units: np.ndarray) -> "ExactRidge | IterativeRidge":
    """Return the solver for a (rows, rows) kernel. Rows with the same number in ``units`` are left out together."""
    return ExactRidge(K, units) if len(K) <= MOST_EXACT_ROWS else IterativeRidge(K, units)


class ExactRidge:
    """A kernel and its one eigendecomposition. That may be in single ``precision`` if it is only to `choose`."""

    def __init__(self, K: np.ndarray, units: np.ndarray, precision: DTypeLike = np.float64) -> None:
        values, vectors = eigh(K.astype(precision), driver="evd", overwrite_a=True, check_finite=False)
        self._K = K
        self._vectors = np.ascontiguousarray(vectors)
        self._values = np.maximum(values, 0)
        size = np.bincount(units)[units]
        order = np.argsort(units, kind="stable")
        #: For each size of unit above one, the rows of each unit.
        self._related = [order[size[order] == k].reshape(-1, k) for k in np.unique(size[size > 1])]

    def fit(self, Y: np.ndarray, known: np.ndarray, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each response's penalty, and the solution of ``(K + alpha I) dual = y`` on its known rows.

        ``Y`` is (responses, rows), centred, and 0 where it is not ``known``. So are the dual coefficients.
        """
        chosen = self.choose(Y, known, _above_rounding(alphas, self._K, self._values[-1]))
        return chosen, self._duals(Y, known, chosen)

    def choose(self, Y: np.ndarray, known: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """Return each response's penalty of least squared error in leaving out each unit, over the known rows.

        Here alone, a gap counts as a response at the mean. The exact errors would take a factorisation for each
        response and penalty, and choose penalties that predict no better.
        """
        vectors = self._vectors.astype(np.float32)
        largest = np.abs(Y).max(axis=1, keepdims=True)
        rotated = vectors.T @ (Y / np.where(largest > 0, largest, 1)).T.astype(np.float32)
        squares = vectors**2
        scored = np.ascontiguousarray(known.T, dtype=np.float32)
        errors = np.empty((len(alphas), len(Y)))
        for k, alpha in enumerate(alphas):
            inverse = (alpha / (self._values + alpha)).astype(np.float32)
            fitted_residual = vectors @ (rotated * inverse[:, None])
            residual = fitted_residual / (squares @ inverse)[:, None]
            for rows in self._related:
                block = self._vectors[rows]
                residual[rows] = np.linalg.solve(block * inverse @ block.mT, fitted_residual[rows])
            errors[k] = np.einsum("ij,ij,ij->j", residual, residual, scored)
        return alphas[errors.argmin(axis=0)]

    def _duals(self, Y: np.ndarray, known: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        vectors = self._vectors
        inverses = 1 / (self._values + alphas[:, None])
        dual = (Y @ vectors * inverses) @ vectors.T
        has_few_gaps = known.mean(axis=1) > _MOSTLY_KNOWN
        for alpha in np.unique(alphas):
            # Filled with its own predictions, a response gives its gaps no coefficient, as if they were left out.
            some = np.flatnonzero(has_few_gaps & (alphas == alpha))
            rows = np.flatnonzero(~known[some].all(axis=0))
            if not len(rows):
                continue
            block = vectors[rows] / np.sqrt(self._values + alpha)
            inverse = block @ block.T  # among the rows that any of them misses, since drugs tend to miss the same
            filling = np.zeros((len(some), len(rows)))
            for same, gaps in _alike(~known[np.ix_(some, rows)]):
                filling[np.ix_(same, gaps)] = _solve(inverse[gaps][:, gaps], dual[np.ix_(some[same], rows[gaps])])
            dual[some] -= (filling @ block / np.sqrt(self._values + alpha)) @ vectors.T
        for alpha in np.unique(alphas[~has_few_gaps]):
            some = np.flatnonzero(~has_few_gaps & (alphas == alpha))
            for same, seen in _alike(known[some]):
                block = self._K[seen][:, seen].astype(float, copy=False)
                block.flat[:: len(seen) + 1] += alpha
                dual[np.ix_(some[same], seen)] = _solve(block, Y[np.ix_(some[same], seen)])
        return dual * known


class IterativeRidge:
    """Conjugate gradients on the whole kernel, preconditioned by Nyström's approximation (Frangella et al. 2023).

    Fitting the approximation itself would lose the weak directions, which hold much of a wide table's signal. Penalties
    are chosen on a sample of the units: the best is the ratio of noise to signal, however many rows there are.
    """

    def __init__(self, K: np.ndarray, units: np.ndarray) -> None:
        rng = np.random.default_rng(0)
        self._K = K
        self._sample = np.argsort(rng.permutation(units.max() + 1)[units], kind="stable")[:MOST_EXACT_ROWS]
        self._chooser = ExactRidge(K[np.ix_(self._sample, self._sample)], units[self._sample], K.dtype)
        # The approximation is factor @ factor.T + floor * I.
        landmarks = rng.permutation(len(K))[:LANDMARKS]
        columns = K[landmarks].T.astype(float)
        values, vectors = np.linalg.eigh(columns[landmarks])
        kept = values > np.finfo(np.float32).eps * values[-1]
        self._factor = columns @ (vectors[:, kept] / np.sqrt(values[kept]))
        self._gram = self._factor.T @ self._factor
        self._floor = max(np.trace(K, dtype=float) - np.trace(self._gram), 0) / len(K)

    def fit(self, Y: np.ndarray, known: np.ndarray, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `ExactRidge.fit`."""
        alphas = _above_rounding(alphas, self._K, np.linalg.norm(self._gram))
        chosen = self._chooser.choose(Y[:, self._sample], known[:, self._sample], alphas)
        return chosen, self._duals(Y, known, chosen)

    def _duals(self, Y: np.ndarray, known: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        dual = np.zeros(Y.shape)
        largest = np.abs(Y).max(axis=1, keepdims=True)
        varying = np.flatnonzero(largest)
        for start in range(0, len(varying), _RESPONSES):
            some = varying[start : start + _RESPONSES]
            dual[some] = largest[some] * self._descend(Y[some] / largest[some], known[some], alphas[some])
        return dual

    def _descend(self, Y: np.ndarray, known: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """Run conjugate gradients for several responses, which share each product with the kernel."""
        factor = self._factor
        choleskys = []
        for seen, alpha in zip(known, alphas, strict=True):
            gaps = factor[~seen]
            choleskys.append(cho_factor(self._gram + (self._floor + alpha) * np.eye(len(self._gram)) - gaps.T @ gaps))
        dual = np.zeros(Y.shape)
        direction = np.zeros(Y.shape)
        residual = Y.copy()
        previous = np.ones(len(Y))
        for _ in range(_MOST_STEPS):
            live = np.flatnonzero(np.vecdot(residual, residual) > TOLERANCE**2 * np.vecdot(Y, Y))
            if not len(live):
                break
            # By Woodbury's identity, this is the approximation's inverse on the known rows, up to a factor.
            projected = zip(live, residual[live] @ factor, strict=True)
            solved = np.array([cho_solve(choleskys[k], each, check_finite=False) for k, each in projected])
            preconditioned = known[live] * (residual[live] - solved @ factor.T)
            length = np.vecdot(residual[live], preconditioned)
            direction[live] = preconditioned + (length / previous[live])[:, None] * direction[live]
            previous[live] = length
            rounded = direction[live].astype(self._K.dtype)
            product = known[live] * (rounded @ self._K) + alphas[live, None] * rounded
            step = (length / np.vecdot(rounded, product))[:, None]
            dual[live] += step * rounded
            residual[live] -= step * product
        return dual


def _above_rounding(alphas: np.ndarray, K: np.ndarray, largest_eigenvalue: float | np.floating) -> np.ndarray:
    """Raise the penalties that the kernel's rounding error would swamp."""
    return np.maximum(alphas, 8 * float(np.finfo(K.dtype).eps) * largest_eigenvalue)


def _alike(marks: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each set of equal rows of a mask, with the columns that they mark, if they mark any."""
    alike: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(marks.any(axis=1)).tolist():
        alike.setdefault(marks[row].tobytes(), []).append(row)
    for rows in alike.values():
        yield np.array(rows), np.flatnonzero(marks[rows[0]])


def _solve(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return dposv(matrix.T, rows.T, lower=True, overwrite_a=True)[1].T
