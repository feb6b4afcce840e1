"""How far each tissue's response lies from the typical tissue's."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax, stdtr, stdtrit
from scipy.stats import rankdata

from pcs_drug.data.design import Design
from pcs_drug.markers.search.tails import feature_shapes, response_shapes, tail_rate

#: The SDs of tissues' effects that are thought possible, in SDs of the lines within a tissue.
_SPREADS = np.geomspace(0.05, 2, 10)
#: This share of the tissues may lie much further out than the others.
_OUTLYING = 0.1
_ROUNDS = 8
_FEWEST_FREEDOM = 5


class TissueEffects(NamedTuple):
    """(tissues,) arrays for one drug, in the response's units."""

    tissues: np.ndarray  #: as the design numbers them
    n_lines: np.ndarray
    contrasts: np.ndarray  #: (tissues, rows): the weights of the rows' responses that give ``unshrunk``
    weights: np.ndarray  #: each tissue's share in the typical one
    unshrunk: np.ndarray
    shrunk: np.ndarray
    margin: np.ndarray  #: half the width of the 95% interval about ``unshrunk``
    p_value: np.ndarray
    spread: float  #: the SD of the lines within a tissue


def tissue_effects(design: Design, rows: np.ndarray, y: np.ndarray, binary: bool) -> TissueEffects | None:
    """Compare the tissues of some units, or return None if no two can be compared.

    Parameters
    ----------
    design
        By unit, with the tissue left free. A tissue that its other columns mimic, as a batch may, is left out.
    rows, y
        The positions of the units, and their responses.
    binary
        Whether the response has two classes.
    """
    tissues, tissue, sizes = np.unique(design.tissue[rows], return_inverse=True, return_counts=True)
    left = design.residuals(np.column_stack([y, np.eye(len(tissues))[tissue]]), rows)
    y, indicators = left[:, 0], left[:, 1:]
    gram = indicators.T @ indicators
    fitting = np.linalg.pinv(gram, 1e-8, hermitian=True) @ indicators.T
    errors = y - indicators @ (fitting @ y)
    freedom = design.freedom(rows) - round(float(np.sum(fitting * indicators.T)))
    kept = gram.diagonal() > 1e-6
    if kept.sum() < 2 or freedom < _FEWEST_FREEDOM or not y.any():
        return None
    pooled = max(errors @ errors / freedom, 1e-6 * (y @ y) / len(y))
    variances = np.maximum(np.bincount(tissue, errors**2) / np.maximum(sizes - 1, 1), pooled)

    sizes = sizes[kept]
    estimators = fitting[kept] - sizes @ fitting[kept] / sizes.sum()
    noise = np.maximum(estimators**2 @ variances[tissue], variances[kept] / sizes)
    weights, trust = _shrinkage(estimators @ y / np.sqrt(pooled), noise / pooled)
    contrasts = estimators - weights @ estimators
    effect = contrasts @ y
    error = np.sqrt(contrasts**2 @ variances[tissue]).clip(1e-300)
    # The t-test allows for a tissue whose lines vary more than others', but a few extreme lines can fool it. So the
    # tissue must also stand out if the lines are dealt at random: in its mean, or else in its ranks.
    ranks = rankdata(y) - (len(y) + 1) / 2
    dealt = [
        _chance_if_dealt(np.sign(effect)[:, None] * contrasts, values, indicators @ (fitting @ values), freedom, binary)
        for values in (y, ranks)[: 1 if binary else 2]
    ]
    p_value = 2 * np.maximum(stdtr(freedom, -np.abs(effect) / error), np.min(dealt, axis=0))
    margin = stdtrit(freedom, 0.975) * error
    return TissueEffects(
        tissues[kept], sizes, contrasts, weights, effect, trust * effect, margin, p_value, float(np.sqrt(pooled))
    )


def _shrinkage(means: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each tissue's weight in the typical one, and the share of its distance from that which is believed.

    The true means are taken to be normal about the typical one with an SD of s, but for a tenth whose variance is
    1 + 9 s². So one tissue that stands out is neither shrunk away, nor makes all the others look resistant. The share
    is the posterior mean of ``variance / (variance + noise)``, over s and the two kinds (Efron and Morris 1975).
    """
    prior = np.stack([_SPREADS**2, 1 + 9 * _SPREADS**2])[..., None]  # (kinds, spreads, 1)
    total = prior + noise
    log_odds = np.log([1 - _OUTLYING, _OUTLYING])[:, None, None] - np.log(total) / 2
    centre = np.median(means)
    for _ in range(_ROUNDS):
        log_density = log_odds - (means - centre) ** 2 / total / 2
        either = np.logaddexp(*log_density)
        posterior = np.exp(log_density - either) * softmax(either.sum(axis=1))[:, None]
        precision = (posterior / total).sum(axis=(0, 1))
        weights = precision / precision.sum()
        centre = weights @ means
    return weights, (posterior * prior / total).sum(axis=(0, 1))


def _chance_if_dealt(
    contrasts: np.ndarray, y: np.ndarray, fitted: np.ndarray, freedom: int, binary: bool
) -> np.ndarray:
    """Return the chance that each contrast is as high if values like ``y`` are dealt at random, by the saddlepoint."""
    half_a_line = binary * np.abs(contrasts).max(axis=1) / 2  # the correction for continuity
    lengths = np.linalg.norm(contrasts, axis=1).clip(1e-300)
    spread = max(np.linalg.norm(y - fitted) / np.sqrt(freedom), 1e-3 * y.std())
    z = (contrasts @ y - half_a_line).clip(0) / lengths / spread
    response = response_shapes(y[None] / y.std(), np.ones((1, len(y))))
    rate = tail_rate(z[None], feature_shapes(contrasts / lengths[:, None]), response, np.ones((1, len(z))))
    return ndtr(-np.sqrt(2 * rate[0]))
