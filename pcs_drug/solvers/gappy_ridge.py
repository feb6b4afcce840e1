"""Ridge regression on one kernel, for many responses that each miss other rows.

Rows arrive multiplied by the square roots of their weights, as in ``spectrum``.
"""

import numpy as np
from scipy.linalg.lapack import dposv


class GappyRidge:
    """A kernel and its one eigendecomposition. Rows with the same number in ``units`` are left out together."""

    def __init__(self, K: np.ndarray, units: np.ndarray) -> None:
        values, self._vectors = np.linalg.eigh(K)
        self._K = K
        self._values = np.maximum(values, 0)
        size = np.bincount(units)[units]
        order = np.argsort(units, kind="stable")
        #: For each size of unit above one, the rows of each unit.
        self._related = [order[size[order] == k].reshape(-1, k) for k in np.unique(size[size > 1])]

    def fit(self, Y: np.ndarray, known: np.ndarray, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the penalty and the dual coefficients of each row of ``Y``, which is centred, and 0 where unknown."""
        chosen = alphas[self._errors(Y, known, alphas).argmin(axis=0)]
        values = self._values
        vectors = self._vectors
        inverses = 1 / (values + chosen[:, None])
        dual = (Y @ vectors * inverses) @ vectors.T
        alike: dict[tuple[float, bytes], list[int]] = {}
        for response in np.flatnonzero(~known.all(axis=1)).tolist():
            alike.setdefault((chosen[response], known[response].tobytes()), []).append(response)
        filled = Y.copy()
        direct = []
        for (alpha, _), responses in alike.items():
            same = np.array(responses)
            seen = np.flatnonzero(known[same[0]])
            gaps = np.flatnonzero(~known[same[0]])
            if len(gaps) ** 2 * len(values) < len(seen) ** 3 / 2:
                # Filled with its own predictions, a response gives its gaps no coefficient, as if they were left out.
                block = vectors[gaps] * np.sqrt(inverses[same[0]])
                filled[np.ix_(same, gaps)] = -_solve(block @ block.T, dual[np.ix_(same, gaps)])
            else:
                direct.append((same, seen, alpha))
        dual = (filled @ vectors * inverses) @ vectors.T
        for same, seen, alpha in direct:
            if len(seen):
                block = self._K[seen][:, seen]
                block.flat[:: len(seen) + 1] += alpha
                dual[np.ix_(same, seen)] = _solve(block, Y[np.ix_(same, seen)])
        return chosen, dual * known

    def _errors(self, Y: np.ndarray, known: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """Return the (penalties, responses) squared errors of leaving out each unit, over the known rows.

        Here alone, a gap counts as a response at the mean. The exact errors would take a factorisation for each
        response and penalty, and choose penalties that predict no better.
        """
        errors = np.empty((len(alphas), len(Y)))
        vectors = self._vectors.astype(np.float32)
        largest = np.abs(Y).max(axis=1, keepdims=True)
        rotated = vectors.T @ (Y / np.where(largest > 0, largest, 1)).T.astype(np.float32)
        squares = vectors**2
        scored = np.ascontiguousarray(known.T, dtype=np.float32)
        for k, alpha in enumerate(alphas):
            inverse = (alpha / (self._values + alpha)).astype(np.float32)
            fitted_residual = vectors @ (rotated * inverse[:, None])
            residual = fitted_residual / (squares @ inverse)[:, None]
            for rows in self._related:
                block = self._vectors[rows]
                residual[rows] = np.linalg.solve(block * inverse @ block.mT, fitted_residual[rows])
            errors[k] = np.einsum("ij,ij,ij->j", residual, residual, scored)
        return errors


def _solve(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return dposv(matrix.T, rows.T, lower=True, overwrite_a=True)[1].T
