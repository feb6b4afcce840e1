"""The matrix products of the path solver, on chosen rows of a matrix, which BLAS would first have to copy."""

import numpy as np
from numba import njit

#: Sums may be reordered, so that they vectorise; infinities keep their meaning.
FAST = {"reassoc", "contract", "nsz"}
#: For kernels that allocate nothing. Without reference counts they compile sooner, and slices cost nothing.
kernel = njit(cache=True, fastmath=FAST, error_model="numpy", _nrt=False)


@kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return ``a @ b`` in the precision of ``a``."""
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def dot_rows(matrix: np.ndarray, rows: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Set ``out[: len(rows)] = matrix[rows] @ vector``."""
    last = len(rows) - 1
    for r0 in range(0, len(rows), 4):
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        a, b, c, d = matrix[rows[r0]], matrix[rows[r1]], matrix[rows[r2]], matrix[rows[r3]]
        sa = sb = sc = sd = matrix.dtype.type(0)
        for i in range(len(vector)):
            sa += a[i] * vector[i]
            sb += b[i] * vector[i]
            sc += c[i] * vector[i]
            sd += d[i] * vector[i]
        out[r0], out[r1], out[r2], out[r3] = sa, sb, sc, sd


@kernel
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


@kernel
def dot_all(matrix: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """Set ``out = vectors @ matrix.T`` in single precision, reading the matrix once for every six vectors."""
    last = len(vectors) - 1
    for k0 in range(0, len(vectors), 6):
        k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
        k4, k5 = min(k0 + 4, last), min(k0 + 5, last)
        v0, v1, v2, v3, v4, v5 = vectors[k0], vectors[k1], vectors[k2], vectors[k3], vectors[k4], vectors[k5]
        for ja in range(0, len(matrix), 2):
            jb = min(ja + 1, len(matrix) - 1)
            a, b = matrix[ja], matrix[jb]
            a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = np.float32(0)
            for i in range(len(a)):
                a0, a1, a2 = a0 + a[i] * v0[i], a1 + a[i] * v1[i], a2 + a[i] * v2[i]
                b0, b1, b2 = b0 + b[i] * v0[i], b1 + b[i] * v1[i], b2 + b[i] * v2[i]
                a3, a4, a5 = a3 + a[i] * v3[i], a4 + a[i] * v4[i], a5 + a[i] * v5[i]
                b3, b4, b5 = b3 + b[i] * v3[i], b4 + b[i] * v4[i], b5 + b[i] * v5[i]
            out[k0, ja], out[k1, ja], out[k2, ja], out[k3, ja], out[k4, ja], out[k5, ja] = a0, a1, a2, a3, a4, a5
            out[k0, jb], out[k1, jb], out[k2, jb], out[k3, jb], out[k4, jb], out[k5, jb] = b0, b1, b2, b3, b4, b5
