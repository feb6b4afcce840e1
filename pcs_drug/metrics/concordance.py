"""The probabilistic concordance index of the NCI-DREAM challenge (Costello et al. 2014), and its mean over drugs.

With pair score h, responses y of sample SD s, and A_ij = h((y_i - y_j) / s) - 1/2, the index of predictions p is
1/2 plus the mean over pairs of A_ij sign(p_i - p_j).
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.typing import ArrayLike
from scipy.special import ndtr

from pcs_drug.errors import InputError
from pcs_drug.metrics.shapes import Score, as_score, centred, first_tied, paired, ratio

PairScore = Callable[[np.ndarray], np.ndarray]

# A is visited a band of rows at a time, for as many predictions as fit in the processor's cache.
_BAND_ROWS = 32
_BATCH_PAIRS = 2**17
#: With more lines, sorting is quicker than visiting every pair.
_MOST_PAIRED = 120
_NOT_ABOVE_DIAGONAL = np.tri(_BAND_ROWS, dtype=bool)


def dream_pair_score(gap: np.ndarray) -> np.ndarray:
    """DREAM's pair score and our default: the chance that two responses ``gap`` SDs apart are in their true order.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> pcs.metrics.dream_pair_score(np.array([-9, 0, 9])).round(2)
    array([0. , 0.5, 1. ])
    """
    return ndtr(gap / np.sqrt(2))


def stadrip_pair_score(gap: np.ndarray) -> np.ndarray:
    """The pair score behind the staDRIP paper's tables. It is no probability: it runs from -0.21 to 1.21.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> pcs.metrics.stadrip_pair_score(np.array([-9, 0, 9])).round(2)
    array([-0.21,  0.5 ,  1.21])
    """
    return 0.5 + np.sqrt(2) * (ndtr(gap / 2) - 0.5)


def pc_index(
    observed: ArrayLike,
    predicted: ArrayLike,
    *,
    pair_score: PairScore = dream_pair_score,
    counts: ArrayLike | None = None,
) -> Score:
    """How well the predictions order the cell lines: 1/2 for chance, and higher is better.

    Parameters
    ----------
    observed : (n,)
        One drug's responses. The index is NaN if they are constant.
    predicted : (..., n)
        Predictions. A tied pair scores 1/2.
    pair_score
        Scores a pair from the gap between its responses in SDs, the higher prediction first. It must be smooth,
        with h(gap) + h(-gap) = 1.
    counts : (resamples, n), optional
        The copies of each line in bootstrap resamples. The result gains a last axis with the index of each
        resample, at a small part of the cost of scoring them one by one.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> round(pcs.metrics.pc_index([1, 2, 3], [1, 2, 3]), 3)
    0.814
    >>> pcs.metrics.pc_index([1, 2, 3], [[3, 2, 1], [7, 7, 7]]).round(3)
    array([0.186, 0.5  ])
    >>> pcs.metrics.pc_index([1, 2, 3], [1, 2, 3], counts=[[1, 1, 1], [2, 0, 1]]).round(3)
    array([0.814, 0.76 ])
    """
    y, p = paired(observed, predicted)
    z, seen = _standardised(y)
    stack = p.reshape(np.prod(p.shape[:-1], dtype=int), len(y)).compress(seen, axis=1)
    if counts is None:
        index = 0.5 + ratio(_concordance(z, stack, pair_score), _n_pairs(len(z)))
    else:
        index = _resampled_index(z, stack, _checked_counts(counts, len(y))[:, seen], pair_score)
    index[np.isnan(stack).any(axis=1)] = np.nan
    return as_score(index.reshape(p.shape[:-1] + index.shape[1:]))


def pc_weight(
    observed: ArrayLike, predicted: ArrayLike | None = None, *, pair_score: PairScore = dream_pair_score
) -> Score:
    """A drug's weight in `wpc_index`: how many null SDs the PC-index of the true ranking lies above 1/2.

    The null is a random ranking, and its SD is exact. Given ``predicted``, that ranking takes the place of the true
    one, as in the staDRIP paper; such a weight can be negative.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> round(pcs.metrics.pc_weight([1, 2, 3]), 2)
    1.46
    """
    index = pc_index(observed, observed if predicted is None else predicted, pair_score=pair_score)
    z, _ = _standardised(np.asarray(observed, dtype=np.float64))
    return as_score(ratio(index - 0.5, _null_sd(z, pair_score)))


def wpc_index(
    observed: ArrayLike,
    predicted: ArrayLike,
    *,
    pair_score: PairScore = dream_pair_score,
    weigh_by_model: bool = False,
    counts: ArrayLike | None = None,
) -> Score:
    """The mean of `pc_index` over drugs, weighted by `pc_weight`.

    Parameters
    ----------
    observed : (lines, drugs)
        Responses, with NaN where missing. A drug with no two different responses is left out.
    predicted : (..., lines, drugs)
        Predictions. Two DataFrames are matched by their labels, anything else by position.
    pair_score, weigh_by_model
        ``pair_score=stadrip_pair_score, weigh_by_model=True`` gives the staDRIP paper's index. Weights from the
        model being scored favour the drugs on which it happened to do well.
    counts : (resamples, lines), optional
        As in `pc_index`. The weights stay those of the whole sample.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> observed = np.array([[1, 5], [2, np.nan], [3, 4]])
    >>> round(pcs.metrics.wpc_index(observed, [[1, 2], [2, 0], [3, 1]]), 3)
    0.825
    """
    y, p = paired(observed, _by_label(observed, predicted))
    if y.ndim != 2 or p.shape[-2:] != y.shape:
        raise InputError(f"wpc_index needs (lines, drugs) matrices of one shape, not {y.shape} and {p.shape}.")
    resamples = () if counts is None else (len(_checked_counts(counts, len(y))),)
    total, total_weight = np.zeros((2, *p.shape[:-2], *resamples))
    for response, prediction in zip(y.T, np.moveaxis(p, -1, 0), strict=True):
        weight = pc_weight(response, pair_score=pair_score)
        if np.isnan(weight):
            continue
        if weigh_by_model:
            weight = pc_weight(response, prediction, pair_score=pair_score)
        index = pc_index(response, prediction, pair_score=pair_score, counts=counts)
        if counts is not None:
            # A resample that draws no two different responses of this drug is scored on the other drugs.
            weight = np.expand_dims(weight, -1) * np.isfinite(_resampled_sd(response, np.asarray(counts)))
        total = total + np.where(weight == 0, 0, weight * index)
        total_weight = total_weight + weight
    return as_score(total / np.where(total_weight == 0, np.nan, total_weight))


def _by_label(observed: Any, predicted: Any) -> ArrayLike:
    if not (hasattr(observed, "columns") and hasattr(predicted, "columns")):
        return predicted
    if observed.index.equals(predicted.index) and observed.columns.equals(predicted.columns):
        return predicted
    absent = [*observed.columns.difference(predicted.columns), *observed.index.difference(predicted.index)]
    if absent:
        raise InputError(f"There are no predictions for {absent[:5]}. Narrow the observed table to what was predicted.")
    return predicted.loc[observed.index, observed.columns]


def _checked_counts(counts: ArrayLike, n: int) -> np.ndarray:
    copies = np.asarray(counts, dtype=np.float64)
    if copies.ndim != 2 or copies.shape[1] != n or not (copies >= 0).all():
        raise InputError(f"counts must be a non-negative (resamples, {n}) matrix; its shape is {copies.shape}.")
    return copies


def _standardised(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the seen responses in units of their sample SD (NaN if they have none), and their mask."""
    if y.ndim != 1:
        raise InputError(f"The PC-index takes one drug's responses, not shape {y.shape}. For several, use wpc_index.")
    seen = ~np.isnan(y)
    deviation = centred(y, seen)[seen]
    return ratio(deviation, np.sqrt(ratio(deviation @ deviation, len(deviation) - 1))), seen


def _n_pairs(n: Any) -> Any:
    return n * (n - 1) / 2


def _bands(z: np.ndarray, pair_score: PairScore) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Yield the upper triangle of A in pieces, as (rows, columns, values). ``z`` may be a stack."""
    for start in range(0, z.shape[-1], _BAND_ROWS):
        rows = slice(start, start + _BAND_ROWS)
        columns = slice(start, None)
        band = pair_score(z[..., rows, None] - z[..., None, columns]) - 0.5
        height = band.shape[-2]
        np.copyto(band[..., :height], 0, where=_NOT_ABOVE_DIAGONAL[:height, :height])
        yield rows, columns, band


def _signs(p: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    first, second = p[..., rows, None], p[..., None, columns]
    return (first > second).view(np.int8) - (first < second).view(np.int8)


def _concordance(z: np.ndarray, stack: np.ndarray, pair_score: PairScore) -> np.ndarray:
    """The sum over pairs of A_ij sign(p_i - p_j), for each row p of ``stack``."""
    if len(z) > _MOST_PAIRED and pair_score in (dream_pair_score, stadrip_pair_score) and np.isfinite(z).all():
        return _concordance_by_sorting(z, stack, pair_score)
    total = np.zeros(len(stack))
    for rows, columns, band in _bands(z, pair_score):
        size = max(1, _BATCH_PAIRS // band.size)
        for start in range(0, len(stack), size):
            signs = _signs(stack[start : start + size], rows, columns).astype(np.float64)
            total[start : start + size] += np.vecdot(signs.reshape(len(signs), -1), band.ravel())
    return total


def _concordance_by_sorting(z: np.ndarray, stack: np.ndarray, pair_score: PairScore) -> np.ndarray:
    """The same sum without visiting the pairs, to about ten digits.

    Our pair scores are so smooth that A = V C V', where V holds a few Chebyshev polynomials of z. Each line's sum over
    the lines predicted lower is then a running sum of V's rows, in the order of the predictions.
    """
    middle = (z.max() + z.min()) / 2
    radius = np.ptp(z) / 2
    degree = 12 + int(np.ceil(4 * radius))
    nodes, inverse = _chebyshev_fit(degree)
    polynomials = chebvander((z - middle) / radius, degree)
    as_higher = polynomials @ (inverse @ (pair_score(radius * (nodes[:, None] - nodes)) - 0.5) @ inverse.T)
    total = np.empty(len(stack))
    for k, predicted in enumerate(stack):
        order = np.argsort(predicted)
        earlier = polynomials[order].cumsum(axis=0) - polynomials[order]
        total[k] = np.vdot(as_higher[order], earlier[first_tied(predicted[order])])
    return total


@cache
def _chebyshev_fit(degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes, and the matrix that turns a function's values there into the polynomials' coefficients."""
    nodes = chebpts1(degree + 1)
    return nodes, np.linalg.inv(chebvander(nodes, degree))


def _null_sd(z: np.ndarray, pair_score: PairScore) -> np.ndarray:
    squares = 0.0
    row_sums = np.zeros(len(z))
    for rows, columns, band in _bands(z, pair_score):
        squares += np.vdot(band, band)
        row_sums[rows] += band.sum(axis=1)
        row_sums[columns] -= band.sum(axis=0)
    return ratio(np.sqrt((squares + row_sums @ row_sums) / 3), _n_pairs(len(z)))


def _resampled_sd(y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each resample's sample SD; NaN if it has no two different responses."""
    drawn = (counts > 0) & ~np.isnan(y)
    copies = counts * drawn
    deviation = centred(y, drawn)
    n = copies.sum(axis=1)
    scatter = np.vecdot(copies, deviation**2) - ratio(np.vecdot(copies, deviation) ** 2, n)
    return np.sqrt(ratio(np.where(scatter > 0, scatter, np.nan), n - 1))


def _resampled_index(z: np.ndarray, stack: np.ndarray, counts: np.ndarray, pair_score: PairScore) -> np.ndarray:
    """The (predictions, resamples) matrix of indices.

    At a fixed SD the sum over pairs is a quadratic form in the counts, so all resamples share one matrix product.
    Each has its own SD, but the sum is smooth in it: it is computed at a few SDs, and interpolated.
    """
    index = np.full((len(stack), len(counts)), np.nan)
    sd = _resampled_sd(z, counts)
    defined = np.isfinite(sd)
    if not defined.any():
        return index
    counts = counts[defined]
    copies = np.ascontiguousarray(counts.T, dtype=np.float32)  # its rounding is below the interpolation's error
    nodes, shares = _interpolation(np.log(sd[defined]))
    sums = np.zeros((len(stack), len(nodes), len(counts)))
    for rows, columns, bands in _bands(z / np.exp(nodes)[:, None], pair_score):
        bands = bands.astype(np.float32)
        for p, node_sums in zip(stack, sums, strict=True):
            products = (bands * _signs(p, rows, columns)).reshape(-1, bands.shape[-1]) @ copies[columns]
            node_sums += np.einsum("nir,ir->nr", products.reshape(len(nodes), -1, len(counts)), copies[rows])
    total = (shares * sums).sum(axis=1)
    index[:, defined] = 0.5 + total / _n_pairs(counts.sum(axis=1))
    return index


def _interpolation(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Chebyshev nodes over the points, each with its share in the value at every point. A wider range gets more."""
    middle = (points.max() + points.min()) / 2
    radius = max(np.ptp(points) / 2, 1e-3)
    degree = 3 + int(np.ceil(8 * radius))
    nodes = chebpts1(degree + 1)
    shares = np.linalg.solve(chebvander(nodes, degree).T, chebvander((points - middle) / radius, degree).T)
    return middle + radius * nodes, shares
