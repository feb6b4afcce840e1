"""The matrix products of the path solver, on chosen rows of a matrix, which BLAS would first have to copy."""

import numpy as np

from pcs_drug.solvers.compiling import kernel
from pcs_drug.solvers.simd import WIDTH, like, load, spread, total


@kernel(inner=True, reorder=True)
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return ``a @ b`` in the precision of ``a``."""
    product = a.dtype.type(0)
    for i in range(len(a)):
        product += a[i] * b[i]
    return product


@kernel(inner=True, reorder=True)
def dot_rows(matrix: np.ndarray, rows: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Set ``out[: len(rows)] = matrix[rows] @ vector``, in the vector's precision; both are padded to ``WIDTH``."""
    last = len(rows) - 1
    for r0 in range(0, len(rows), 4):
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        a, b, c, d = matrix[rows[r0]], matrix[rows[r1]], matrix[rows[r2]], matrix[rows[r3]]
        sa = sb = sc = sd = spread(vector.dtype.type(0))
        for i in range(len(vector) // WIDTH):
            v = load(vector, i)
            sa, sb = sa + like(v, load(a, i)) * v, sb + like(v, load(b, i)) * v
            sc, sd = sc + like(v, load(c, i)) * v, sd + like(v, load(d, i)) * v
        out[r0], out[r1], out[r2], out[r3] = total(sa), total(sb), total(sc), total(sd)


@kernel(inner=True, reorder=True)
def combine_rows(matrix: np.ndarray, rows: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    """Set ``out = factors[: len(rows)] @ matrix[rows]``."""
    for i in range(len(out)):
        out[i] = 0
    whole = len(rows) - len(rows) % 4
    for r in range(0, whole, 4):
        a, b, c, d = matrix[rows[r]], matrix[rows[r + 1]], matrix[rows[r + 2]], matrix[rows[r + 3]]
        fa, fb, fc, fd = factors[r], factors[r + 1], factors[r + 2], factors[r + 3]
        for i in range(len(out)):
            out[i] += fa * a[i] + fb * b[i] + fc * c[i] + fd * d[i]
    for r in range(whole, len(rows)):
        a, fa = matrix[rows[r]], factors[r]
        for i in range(len(out)):
            out[i] += fa * a[i]


@kernel(reorder=True)
def dot_all(matrix: np.ndarray, vectors: np.ndarray, out: np.ndarray, squared: bool) -> None:
    """Set ``out = vectors @ matrix.T``, or the same with the matrix's squares, reading it once for every six vectors.

    The vectors are in single precision, and the rows are padded to a multiple of ``WIDTH``.
    """
    last = len(vectors) - 1
    for k0 in range(0, len(vectors), 6):
        k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
        k4, k5 = min(k0 + 4, last), min(k0 + 5, last)
        v0, v1, v2, v3, v4, v5 = vectors[k0], vectors[k1], vectors[k2], vectors[k3], vectors[k4], vectors[k5]
        for j in range(len(matrix)):
            row = matrix[j]
            s0 = s1 = s2 = s3 = s4 = s5 = spread(np.float32(0))
            for i in range(len(row) // WIDTH):
                a = like(s0, load(row, i))
                if squared:
                    a = a * a
                s0, s1, s2 = s0 + a * load(v0, i), s1 + a * load(v1, i), s2 + a * load(v2, i)
                s3, s4, s5 = s3 + a * load(v3, i), s4 + a * load(v4, i), s5 + a * load(v5, i)
            out[k0, j], out[k1, j], out[k2, j] = total(s0), total(s1), total(s2)
            out[k3, j], out[k4, j], out[k5, j] = total(s3), total(s4), total(s5)
