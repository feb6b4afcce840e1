"""A cheap estimate of each SGSR candidate's cross-validated error.

Freeing a set of columns is the same as projecting it out of the response and of the other columns (Frisch, Waugh and
Lovell), which changes their Gram matrix by a low rank. The estimate makes that change, and then solves a rough lasso
at a few penalties, over only those columns that are near the path without the candidate. Every vector carries its
values on the held-out rows along with its products, so the same operations give the held-out residuals.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcs_drug.solvers import cholesky
from pcs_drug.solvers.compiling import kernel
from pcs_drug.solvers.path import Path, Problem
from pcs_drug.solvers.products import combine_rows, dot, dot_rows
from pcs_drug.solvers.simd import WIDTH

#: Coordinate descent stops when no step changes the fit's mean square by this share of the squared penalty.
TOLERANCE = 1e-3
MAX_SWEEPS = 30
#: A ridge on the free columns, which keeps the rounding errors of collinear ones from being fitted.
RIDGE = 1e-6


class ProjectedFold(NamedTuple):
    """One fold, less what the free columns explain. The *pool* is the penalised columns kept, then the response.

    A row of a *table* holds one vector's products with the pool over the training rows, then its held-out values.
    """

    pool_table: np.ndarray
    gene_table: np.ndarray  #: for each column that is in some candidate
    gene_values: np.ndarray  #: those columns on the training rows


class CandidateScratch(NamedTuple):
    """Working space for one candidate."""

    factor: np.ndarray  #: of the candidate's Gram matrix
    basis: np.ndarray  #: the table of an orthonormal basis of its columns
    table: np.ndarray  #: the pool's table with that basis projected out; rows are filled when first needed
    filled: np.ndarray
    coef: np.ndarray
    vector: np.ndarray  #: as long as the largest candidate
    row: np.ndarray  #: as long as a table is wide
    counting: np.ndarray  #: 0, 1, 2, ...


def estimate_errors(
    problem: Problem, held_out: np.ndarray, penalty: np.ndarray, alphas: np.ndarray, sets: Sequence[np.ndarray]
) -> np.ndarray:
    """Estimate each set's least error over ``alphas``. Sets hold distinct columns that are not yet free."""
    genes, members = np.unique(np.concatenate(sets), return_inverse=True)
    bounds = np.cumsum([0, *map(len, sets)])
    largest = max(map(len, sets))
    free = np.flatnonzero(penalty == 0)
    squares = np.empty((len(held_out), len(sets), len(alphas)))
    for k, pool in enumerate(_pools(Path(problem, penalty=penalty), len(held_out), alphas)):
        fold = _fold(problem, k, held_out[k], free, pool, genes)
        size, width = fold.pool_table.shape
        matrices = np.empty((largest, largest)), np.empty((largest, width)), np.empty((size, width), dtype=np.float32)
        vectors = np.empty(size, dtype=bool), np.empty(size), np.empty(largest), np.empty(width), np.arange(largest)
        _fill_squares(fold, members, bounds, alphas / problem.sd[k], CandidateScratch(*matrices, *vectors), squares[k])
    return np.tensordot(problem.sd[:-1] ** 2, squares, 1).min(axis=1) / held_out.sum()


def _pools(path: Path, n_folds: int, alphas: np.ndarray) -> list[np.ndarray]:
    """Return for each fold the columns that enter its path, and those that come closest."""
    closeness = np.zeros_like(path.scores()[:n_folds])
    for alpha in alphas[:, None]:
        for k in range(n_folds):
            path.advance(k, alpha)
        path.refresh(range(n_folds))
        closeness = np.maximum(closeness, path.scores()[:n_folds] * (path.problem.sd[:n_folds, None] / alpha))
    entering = np.count_nonzero(closeness > 0.999, axis=1)
    sizes = np.minimum(entering * 8 // 5 + 20, np.count_nonzero(closeness, axis=1))
    return [np.argsort(-row)[:size] for row, size in zip(closeness, sizes, strict=True)]


def _fold(
    problem: Problem, k: int, held_out: np.ndarray, free: np.ndarray, pool: np.ndarray, genes: np.ndarray
) -> ProjectedFold:
    weight = problem.weights[k]
    columns = np.concatenate([free, pool, genes])
    train = np.flatnonzero(weight)
    test = np.flatnonzero(held_out)
    values = problem.design.columns.unit[columns, : len(weight)].astype(np.float64)
    values -= (values @ weight)[:, None]
    values *= problem.inverse_sd[k, columns, None]
    split = len(free) + len(pool)
    values = np.insert(values, split, problem.targets[k], axis=0)
    values = values.take(np.append(train, test), axis=1) * np.sqrt(np.append(weight[train], held_out[test]))
    freed = values[: len(free)]
    values = values[len(free) :]
    n = len(train)
    if len(free):
        gram = freed[:, :n] @ freed[:, :n].T + RIDGE * np.eye(len(free))
        values -= (values[:, :n] @ freed[:, :n].T) @ np.linalg.solve(gram, freed)
    size = len(pool) + 1
    padding = np.zeros((len(values), -(size + len(test)) % 32))  # to whole vector registers
    table = np.hstack([values[:, :n] @ values[:size, :n].T, values[:, n:], padding])
    return ProjectedFold(table[:size], table[size:], np.pad(values[size:, :n], ((0, 0), (0, -n % WIDTH))))


@kernel(reorder=True)
def _fill_squares(
    fold: ProjectedFold,
    members: np.ndarray,
    bounds: np.ndarray,
    alphas: np.ndarray,
    work: CandidateScratch,
    squares: np.ndarray,
) -> None:
    """Write each candidate's weighted sum of squared held-out residuals at each penalty."""
    response = len(fold.pool_table) - 1
    for candidate in range(len(squares)):
        genes = members[bounds[candidate] : bounds[candidate + 1]]
        _orthonormalise(fold, genes, work)
        for j in range(response + 1):
            work.filled[j] = False
            work.coef[j] = 0.0
        _project(fold, response, len(genes), work)
        for step in range(len(alphas)):
            _descend(fold, len(genes), alphas[step], work)
            residual = work.table[response, response + 1 :]
            squares[candidate, step] = dot(residual, residual)


@kernel(inner=True, reorder=True)
def _orthonormalise(fold: ProjectedFold, genes: np.ndarray, work: CandidateScratch) -> None:
    for i in range(len(genes)):
        dot_rows(fold.gene_values, genes[: i + 1], fold.gene_values[genes[i]], work.vector)
        cholesky.append(work.factor, i, work.vector, work.vector[i] + RIDGE)
        out = work.basis[i]
        unprojected = fold.gene_table[genes[i]]
        scale = work.factor[i, i]
        combine_rows(work.basis, work.counting[:i], work.vector, out)
        for j in range(len(out)):
            out[j] = (unprojected[j] - out[j]) * scale


@kernel(inner=True, reorder=True)
def _project(fold: ProjectedFold, column: int, rank: int, work: CandidateScratch) -> None:
    for i in range(rank):
        work.vector[i] = work.basis[i, column]
    out = work.table[column]
    unprojected = fold.pool_table[column]
    combine_rows(work.basis, work.counting[:rank], work.vector, work.row)
    for j in range(len(out)):
        out[j] = unprojected[j] - work.row[j]
    work.filled[column] = True


@kernel(inner=True, reorder=True)
def _descend(fold: ProjectedFold, rank: int, alpha: float, work: CandidateScratch) -> None:
    """Run coordinate descent, keeping the response's row of the table as that of the residual."""
    residual = work.table[-1]
    coef = work.coef
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for j in range(len(coef) - 1):
            if coef[j] == 0 and abs(residual[j]) <= alpha:
                continue
            if not work.filled[j]:
                _project(fold, j, rank, work)
            row = work.table[j]
            pull = residual[j] + row[j] * coef[j]
            new = (pull - min(max(pull, -alpha), alpha)) / max(row[j], RIDGE)
            step = np.float32(new - coef[j])
            coef[j] = new
            for i in range(len(row)):
                residual[i] -= step * row[i]
            largest = max(largest, step * step * row[j])
        if largest < TOLERANCE * alpha * alpha:
            return
