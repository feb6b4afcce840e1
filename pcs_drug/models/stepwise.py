"""A few features for each drug of a screen, chosen by what they add within tissues."""

from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from pcs_drug.errors import InputError
from pcs_drug.models.many_drugs import ManyDrugRegressor, Responses
from pcs_drug.models.regressor import Matrix
from pcs_drug.models.rows import label_codes
from pcs_drug.solvers.form_builders import chain, linear
from pcs_drug.solvers.forms import Form, Sum
from pcs_drug.solvers.forward import Contrasts, Strata, select

#: A tissue's offset is shrunk as if it had this many more lines, at the mean of all.
_PRIOR_LINES = 2.0
_FOLDS = 5


class Stepwise(ManyDrugRegressor):
    """Forward selection within tissues, for all the drugs of a screen at once.

    Each drug takes in, one at a time, the feature that most lowers its squared error when every tissue has an offset
    of its own. A feature counts as if four more lines carried it and showed no effect, which matters only if a few
    lines hold most of its variance, as with a rare mutation. Identical columns share one coefficient equally.

    New lines come without their tissue. So a prediction adds the offsets of the tissues that the line resembles, as far
    as the features tell tissues apart.

    Parameters
    ----------
    max_features
        The most features that a drug chooses. It also chooses at most one for every eight lines.
    penalty
        A feature enters if it raises twice the log likelihood by this many times the log of the number of features.
        At 2, that is about what the best of as many useless features would do (Foster and George 1994).

    Attributes
    ----------
    coef_ : scipy.sparse.csr_array
        The (drugs, features) effects within tissues, in the units of ``X`` and ``y``.
    tissue_coef_, tissue_effects_ : ndarray
        The (features, tissues) linear guess at a line's tissue, and the (tissues, drugs) offsets.
    intercept_ : ndarray
        With these, the prediction is ``X @ coef_.T + X @ tissue_coef_ @ tissue_effects_ + intercept_``.
    binary_ : ndarray
        Which drugs had responses of 0 and 1. Their predictions are clipped to that range.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 500))
    >>> Y = X[:, [7, 42]] + rng.normal(size=(200, 2))
    >>> pcs.models.Stepwise().fit(X, Y).coef_.indices.tolist()
    [7, 42]
    """

    interpretable = True
    coef_: csr_array
    tissue_coef_: np.ndarray
    tissue_effects_: np.ndarray
    intercept_: np.ndarray

    def __init__(self, max_features: int = 10, *, penalty: float = 2.0) -> None:
        self.max_features = max_features
        self.penalty = penalty

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        tissue: ArrayLike | None = None,
        predicts: bool = True,
    ) -> Self:
        """Choose and fit the features of each column of ``y``. Weights count copies; a group carries as one line.

        If only ``coef_`` is wanted, ``predicts=False`` saves half the time by not learning to guess tissues.
        """
        # Rows that are alike are not taken for copies: with a few 0/1 features, most lines are alike.
        data = self._responses(X, y, sample_weight, groups, alike_are_copies=False)
        self._require_counts("max_features")
        if not (isinstance(self.penalty, Real) and 0 <= float(self.penalty) < np.inf):
            raise InputError(f"penalty must be a number, not negative; got {self.penalty!r}.")
        codes = label_codes("tissue", np.zeros(len(data.X)) if tissue is None else tissue, len(data.X), data.rows)
        strata = Strata(np.eye(codes.max() + 1)[codes], data.weight, np.bincount(data.units, data.weight)[data.units])
        contrasts = data.shared(lambda: Contrasts.of(data.X, data.rows, strata), "contrasts", codes, data.units)
        price = self.penalty * np.log(max(len(contrasts.unit), 3))
        parts = []
        for Y, weights in data.chunks():
            coef = select(contrasts, strata, Y, weights, self.max_features, price)
            parts.append((coef, *_offsets(strata, Y - _linear(coef, data.X)[:, data.rows], weights)))
        coefs, levels, offsets = zip(*parts, strict=True)
        self.coef_ = vstack(coefs, format="csr")
        self.tissue_effects_ = np.vstack(offsets).T
        self.coef_.sort_indices()
        self.tissue_coef_, shares = data.shared(
            lambda: _tissue_guess(data, strata) if predicts else _no_guess(data, strata),
            "tissue guess" if predicts else "no guess",
            codes,
            data.units,
        )
        self.intercept_ = data.mean + np.concatenate(levels) + shares @ self.tissue_effects_
        return self

    def _drugs_form(self, rows: np.ndarray) -> Form:
        by_tissue = chain(linear(self.tissue_coef_), linear(self.tissue_effects_))
        return Sum((linear(self.coef_.T.toarray(), self.intercept_), by_tissue))

    def _predict_drugs(self, matrix: Matrix) -> np.ndarray:
        X = matrix.values
        return _linear(self.coef_, X).T + X @ self.tissue_coef_ @ self.tissue_effects_ + self.intercept_


def _linear(coef: csr_array, X: np.ndarray) -> np.ndarray:
    """Return ``coef @ X.T`` without transposing the columns that no drug uses."""
    used = np.unique(coef.indices)
    return coef[:, used] @ X.take(used, axis=1).T


def _offsets(strata: Strata, residual: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each drug's mean residual, and each tissue's shrunken offset from it."""
    mass = weights @ strata.members
    level = (residual * weights).sum(axis=1) / np.maximum(mass.sum(axis=1), np.finfo(float).tiny)
    lines = (weights / strata.family) @ strata.members
    return level, (strata.means(residual, weights) - level[:, None]) * lines / (lines + _PRIOR_LINES)


def _no_guess(data: Responses, strata: Strata) -> tuple[np.ndarray, np.ndarray]:
    """Give every line the tissues' shares, whatever its features."""
    shares = strata.weight @ strata.members / strata.weight.sum()
    return np.zeros((data.X.shape[1], len(shares))), shares


def _tissue_guess(data: Responses, strata: Strata) -> tuple[np.ndarray, np.ndarray]:
    """Regress the tissues on a line's products with their centroids. Returns coefficients of ``X``, and intercepts.

    The products are with the centroids of the other folds, so features that do not tell tissues apart get no weight.
    """
    members = strata.members
    weight = strata.weight
    fold = data.units % _FOLDS
    shares = weight @ members / weight.sum()
    if len(shares) == 1 or not fold.any():
        return _no_guess(data, strata)
    scaling, Z = data.standardised()
    parts = [np.flatnonzero(fold == k) for k in np.unique(fold)]
    sums = [csr_array(members[rows].T * weight[rows], dtype=Z.dtype) @ Z[rows] for rows in parts]
    total = np.sum(sums, axis=0)
    scores = np.empty(members.shape)
    for rows, fold_sums in zip(parts, sums, strict=True):
        scores[rows] = Z[rows] @ _axes(total - fold_sums, strata, fold != fold[rows[0]]).T

    root = np.sqrt(weight)[:, None]
    directions, sizes, rotation = np.linalg.svd(root * (scores - weight @ scores / weight.sum()), full_matrices=False)
    explained = directions.T @ (root * (members - shares))
    # Each direction is shrunk by what chance would have it explain, as by James and Stein.
    chance = 2 * (strata.family @ directions**2) * (shares @ (1 - shares))
    kept = 1 - chance / np.maximum((explained**2).sum(axis=1), chance)
    slopes = rotation.T * (kept / np.where(sizes > 1e-6 * sizes[0], sizes, np.inf)) @ explained
    coef = _axes(total, strata, fold >= 0).T @ slopes * scaling.inverse_sd[:, None]
    return coef, shares - scaling.mean @ coef


def _axes(sums: np.ndarray, strata: Strata, rows: np.ndarray) -> np.ndarray:
    """Turn those rows' sums into centroids, each column weighted by how much more than chance they differ in it."""
    mass = strata.weight * rows @ strata.members
    mass = mass.astype(sums.dtype)
    inverse_mass = 1 / np.where(mass > 0, mass, np.inf)
    centroids = (sums - np.outer(mass / mass.sum(), sums.sum(axis=0))) * inverse_mass[:, None]
    chance = float((strata.weight * strata.family * rows) @ strata.members @ inverse_mass)
    return centroids * (np.maximum(mass @ centroids**2 - chance, 0) / mass.sum())
