"""An upper Cholesky factor R, in the corner of a larger array, that gains and loses one column at a time."""

import numpy as np

from pcs_drug.solvers.products import dot, kernel

#: A ridge too small to matter, which makes collinear columns solvable and gives them the least-norm solution.
JITTER = 1e-10


@kernel
def solve_lower(factor: np.ndarray, size: int, x: np.ndarray) -> None:
    """Replace ``x[:size]`` by the solution of ``R' z = x``."""
    for i in range(size):
        x[i] = known = x[i] / factor[i, i]
        row, rest = factor[i, i + 1 : size], x[i + 1 : size]
        for j in range(len(row)):
            rest[j] -= known * row[j]


@kernel
def solve_upper(factor: np.ndarray, size: int, x: np.ndarray) -> None:
    """Replace ``x[:size]`` by the solution of ``R z = x``."""
    for i in range(size - 1, -1, -1):
        x[i] = (x[i] - dot(factor[i, i + 1 : size], x[i + 1 : size])) / factor[i, i]


@kernel
def append(factor: np.ndarray, size: int, products: np.ndarray, square: float) -> None:
    """Add a column, given its products with the others (which are overwritten) and with itself."""
    solve_lower(factor, size, products)
    for i in range(size):
        factor[i, size] = products[i]
    factor[size, size] = np.sqrt(max(square - dot(products[:size], products[:size]), 0.0) + JITTER)


@kernel
def delete(factor: np.ndarray, size: int, position: int) -> None:
    """Remove a column, and rotate the rows below it back into a triangle."""
    for i in range(size):
        row = factor[i, max(position, i - 1) : size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(position, size - 1):
        upper, lower = factor[i, i : size - 1], factor[i + 1, i : size - 1]
        length = np.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cos, sin = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
