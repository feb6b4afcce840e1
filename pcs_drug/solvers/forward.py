"""Forward selection within strata, for many responses that share their features.

One product of all residuals with all features finds each response's most promising few, its *pool*. Selection within
the pools needs only their small Gram matrices, which are exact for each response's own rows, and takes one step for all
responses at once. The residuals then choose the next pools.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from pcs_drug.solvers import twins
from pcs_drug.solvers.kernels import column_blocks
from pcs_drug.solvers.largest import largest

#: A pool holds this many columns besides those chosen before.
POOL = 22
#: Pools are chosen this many times. On GDSC2 a third time finds next to nothing more.
ROUNDS = 2
#: A column counts as if this many more lines carried it and showed no effect.
DOUBT = 4.0
#: A response may choose one column for so many of its independent rows.
ROWS_PER_COLUMN = 8
#: Less than this share of a sum of squares is rounding error.
_RESOLUTION = 1e-4
#: Responses are taken so many at a time, so that they stay in the processor's cache.
_RESPONSES = 8


class Strata(NamedTuple):
    """The rows: which stratum each is in, and how much it and its relatives weigh."""

    members: np.ndarray  #: (rows, strata) of 0 and 1
    weight: np.ndarray
    family: np.ndarray  #: the weight of each row together with those that are not independent of it

    def means(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the (vectors, strata) means of (vectors, rows) values; 0 in a stratum without weight."""
        mass = weights @ self.members
        return (values * weights) @ self.members / np.where(mass > 0, mass, 1)

    def centred(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the values less their stratum's mean."""
        return values - self.means(values, weights) @ self.members.T


class Contrasts(NamedTuple):
    """How the distinct columns of a matrix vary within strata."""

    unit: np.ndarray  #: (distinct, rows) in single precision, centred in each stratum, with a weighted length of one
    trust: np.ndarray  #: for each of them, the share of its sum of squares that doubt leaves
    to_columns: csr_array  #: turns their coefficients into those of the matrix, shared equally among twins

    @classmethod
    def of(cls, X: np.ndarray, rows: np.ndarray, strata: Strata) -> Self:
        """Prepare those rows of ``X``."""
        weight = strata.weight
        stratum = strata.members.argmax(axis=1)
        mass = weight @ strata.members
        averaging = csr_array((weight / mass[stratum], (stratum, np.arange(len(rows)))))
        probes = twins.probes(len(rows))
        p = X.shape[1]
        unit = np.empty((p, len(rows)), dtype=np.float32)
        keys = np.empty((2, p))
        scale = np.empty(p)
        fourth = np.empty(p)
        family_weight = (weight * strata.family).astype(np.float32)
        for span in column_blocks(len(rows), p):
            block = X[rows, span]
            block -= block[0].copy()
            means = averaging @ block
            block -= means[stratum]
            within = weight @ np.square(block)
            between = mass @ means**2
            keys[:, span] = probes @ block
            scale[span] = np.sign(keys[0, span]) / np.sqrt(np.where(within > 1e-20 * between, within, np.inf))
            block *= scale[span]
            unit[span] = block.astype(np.float32).T
            squares = np.square(unit[span])
            fourth[span] = np.square(squares, out=squares) @ family_weight
        varying = np.flatnonzero(scale)
        source, number = twins.merge((keys * scale)[:, varying], varying, p)
        number = number[varying]
        shares = scale[varying] / np.bincount(number)[number]
        to_columns = csr_array((shares, (number, varying)), shape=(len(source), p))
        return cls(unit.take(source, axis=0), (1 / (1 + DOUBT * fourth[source])).astype(np.float32), to_columns)


class _Pools(NamedTuple):
    """For each response, the products of its pool's columns, centred in each stratum of its own rows."""

    gram: np.ndarray
    products: np.ndarray  #: with the response
    doubt: np.ndarray  #: what is added to each column's sum of squares


def select(
    contrasts: Contrasts, strata: Strata, Y: np.ndarray, weights: np.ndarray, most: int, price: float
) -> csr_array:
    """Return the (responses, columns) coefficients of up to ``most`` distinct columns for each row of ``Y``.

    ``weights`` are the rows', and 0 where a response is missing. A column enters if it raises twice the log likelihood
    by ``price``.
    """
    unit = contrasts.unit
    n_responses = len(Y)
    target = strata.centred(Y, weights)
    within = (weights * target**2).sum(axis=1)
    total = (weights * Y**2).sum(axis=1)
    live = np.flatnonzero(within > 1e-20 * total) if len(unit) else np.empty(0, dtype=np.intp)
    target[live] /= np.sqrt(within[live, None])
    independent = (weights / strata.family).sum(axis=1)
    freedom = independent - np.count_nonzero(weights @ strata.members, axis=1)
    limit = np.minimum(np.ceil(freedom / ROWS_PER_COLUMN - 1e-9), most)
    row_weight = weights.sum(axis=1) / np.maximum(independent, 1e-9)

    size = min(most + POOL, len(unit))
    most = min(most, len(unit))
    chosen = np.full((n_responses, most), -1)
    coef = np.zeros((n_responses, most))
    residual = target.copy()
    for _ in range(ROUNDS):
        if not len(live):
            break
        pool = _most_promising(contrasts, residual[live] * weights[live], chosen[live], size)
        pools = _pool_products(unit, pool, strata, target[live], weights[live])
        picks = _forward(pools, most, limit[live], freedom[live], row_weight[live], price)
        before = chosen[live]
        coef[live] = _coefficients(pools, picks)
        chosen[live] = np.where(picks < 0, -1, np.take_along_axis(pool, picks, axis=1))
        live = live[(np.sort(before) != np.sort(chosen[live])).any(axis=1) & (size < len(unit))]
        fitted = _sparse(chosen[live], coef[live].astype(np.float32), len(unit)) @ unit
        residual[live] = strata.centred(target[live] - fitted, weights[live])
    return _sparse(chosen, coef * np.sqrt(within)[:, None], len(unit)) @ contrasts.to_columns


def _sparse(chosen: np.ndarray, coef: np.ndarray, width: int) -> csr_array:
    used = chosen >= 0
    return csr_array((coef[used], chosen[used], np.append(0, used.sum(axis=1).cumsum())), shape=(len(chosen), width))


def _most_promising(contrasts: Contrasts, weighted: np.ndarray, chosen: np.ndarray, size: int) -> np.ndarray:
    """Return for each weighted residual the columns that it chose before, and those that go with it most."""
    scores = weighted.astype(np.float32) @ contrasts.unit.T
    np.square(scores, out=scores)
    scores *= contrasts.trust
    scores[np.nonzero(chosen >= 0)[0], chosen[chosen >= 0]] = np.inf
    return largest(scores, size)


def _pool_products(
    unit: np.ndarray, pool: np.ndarray, strata: Strata, target: np.ndarray, weights: np.ndarray
) -> _Pools:
    (count, size) = pool.shape
    n = unit.shape[1]
    gram = np.empty((count, size, size))
    (products, raw, fourth) = np.empty((3, count, size))
    mass = weights @ strata.members
    inverse_mass = 1 / np.where(mass > 0, mass, np.inf)
    members, family, weights, target = (a.astype(np.float32) for a in (strata.members, strata.family, weights, target))
    for start in range(0, count, _RESPONSES):
        span = slice(start, start + _RESPONSES)
        values = unit.take(pool[span], axis=0)
        weighted = values * weights[span, None]
        sums = (weighted.reshape(-1, n) @ members).reshape(len(values), size, -1)
        gram[span] = weighted @ values.mT
        raw[span] = gram[span].diagonal(axis1=1, axis2=2)
        gram[span] -= sums * inverse_mass[span, None] @ sums.mT
        products[span] = (weighted @ target[span, :, None])[:, :, 0]
        np.square(np.square(values, out=values), out=values)
        fourth[span] = (values @ (weights[span] * family)[:, :, None])[:, :, 0]
    # The mean of a column's squares, weighted by themselves, is what one carrier adds to its sum of squares.
    varies = gram.diagonal(axis1=1, axis2=2) > _RESOLUTION * raw
    return _Pools(gram, products * varies, DOUBT * fourth / np.where(varies, raw, 1) + ~varies)


def _forward(
    pools: _Pools, most: int, limit: np.ndarray, freedom: np.ndarray, row_weight: np.ndarray, price: float
) -> np.ndarray:
    """Return the places in its pool of the columns that each response chooses, and then -1."""
    count, size = pools.products.shape
    each = np.arange(count)
    going = np.ones(count, dtype=bool)
    picks = np.full((count, most), -1)
    squares = pools.gram.diagonal(axis1=1, axis2=2)
    left = squares.copy()
    products = pools.products.copy()
    error = np.ones(count)
    factor = np.zeros((count, most, size))
    for step in range(most):
        gains = np.where(left > _RESOLUTION * squares, products**2 / (np.abs(left) + pools.doubt), 0)
        best = gains.argmax(axis=1)
        remaining = np.maximum(1 - gains[each, best] / error, 1e-12)
        going &= (step < limit) & (-np.log(remaining) * (freedom - step - 1) * row_weight > price)
        if not going.any():
            break
        picks[going, step] = best[going]
        scale = 1 / np.sqrt(np.where(going, left[each, best], np.inf))
        column = pools.gram[each, best] - np.einsum("dk,dkm->dm", factor[each, :step, best], factor[:, :step])
        factor[:, step] = column = column * scale[:, None]
        explained = products[each, best] * scale
        left = left - column**2
        products = products - explained[:, None] * column
        error = np.maximum(error - explained**2, _RESOLUTION)
    return picks


def _coefficients(pools: _Pools, picks: np.ndarray) -> np.ndarray:
    """Fit the chosen columns, each shrunk by its doubt."""
    each = np.arange(len(picks))[:, None]
    used = picks >= 0
    diagonal = np.arange(picks.shape[1])
    gram = pools.gram[each[:, :, None], picks[:, :, None], picks[:, None]] * (used[:, :, None] & used[:, None])
    gram[:, diagonal, diagonal] += np.where(used, pools.doubt[each, picks], 1)
    return np.linalg.solve(gram, (pools.products[each, picks] * used)[:, :, None])[:, :, 0]
