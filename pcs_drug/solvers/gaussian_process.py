"""A Gaussian process for many drugs at once, with a few linear effects for each. Responses are standardised."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax

# The share of a response's variance that the kernel explains has a flat prior on this grid.
_SHARES = np.linspace(0.02, 0.98, 25)
_TYPICAL_SHARE = 0.6
_EFFECT_VARIANCE = 0.05  # of a standardised feature's coefficient
_ODDS_OF_NO_EFFECT = 2
_N_EFFECTS = 5
_SWEEPS = 3
_NEGLIGIBLE = 1e-4  # a standardised coefficient below it is set to zero
#: The drugs have a general factor if their first component has this share of the variance, and that of so many drugs.
_GENERAL_SHARE, _GENERAL_DRUGS = 0.15, 3
_LOCAL_NOISE = 0.25  # the share of a feature's noise level that is measured on the lines where it stands out


class Process(NamedTuple):
    """Predicts ``K @ dual + Z @ coef + intercept``. ``left_out`` does so for each line without its own dual term."""

    dual: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    left_out: np.ndarray


def fit_process(K: np.ndarray, Z: np.ndarray, Y: np.ndarray, weight: np.ndarray) -> Process:
    """Fit complete responses as a smooth function with kernel ``K``, plus a few columns of ``Z`` for each drug.

    The smooth part is shrunk along each principal component of the responses apart, so what the drugs have in common
    is learnt from all of them, and a component that is only noise is dropped from all of them.
    """
    values, basis, scale = _contrasts(K, weight)
    # Of all ways to whiten, this one keeps each row closest to its own line.
    whiten = basis / np.sqrt(weight)[:, None] @ (basis / np.sqrt(_TYPICAL_SHARE * values + 1 - _TYPICAL_SHARE)).T
    coef = _markers(whiten @ Z, whiten @ Y)
    rest = Y - Z @ coef
    rotated = basis.T @ rest
    spread, axes = np.linalg.svd(rotated, full_matrices=False)[1:]
    axes = axes[spread > spread[0] * 1e-8]
    components = rotated @ axes.T
    signal, noise = _posterior_filters(values, components)
    dual = basis @ (signal * components) @ axes / scale
    residual = basis @ (noise * components) / (basis**2 @ noise) @ axes
    return Process(dual, coef, np.average(rest - K @ dual, axis=0, weights=weight), Y - residual)


def _contrasts(K: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Find contrasts of the lines that are blind to the mean, have unit noise, and are independent under ``K``.

    Returns their variances under ``K / scale``, which average 1, the contrasts as columns, and the scale.
    """
    root = np.sqrt(weight)
    basis = root[:, None] * np.linalg.qr(root[:, None], mode="complete")[0][:, 1:]
    values, vectors = np.linalg.eigh(basis.T @ K @ basis)
    scale = max(values.mean(), 1e-6)  # zero if no feature varies
    return np.maximum(values, 0) / scale, basis @ vectors, scale


def _posterior_filters(values: np.ndarray, components: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average, over the kernel's share of each component, the factors that give its dual and its residual."""
    variance = values[:, None] * _SHARES + 1 - _SHARES
    deviance = len(values) * np.log((1 / variance).T @ components**2) + np.log(variance).sum(axis=0)[:, None]
    posterior = softmax(-deviance / 2, axis=0)
    return _SHARES / variance @ posterior, (1 - _SHARES) / variance @ posterior


def _markers(A: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Look apart for markers of what all drugs share, and of what is left of each.

    On a large screen, general sensitivity is much of each drug's noise, and would hide the drug's own markers.
    """
    left, spread, right = np.linalg.svd(Y, full_matrices=False)
    if spread[0] ** 2 <= max(_GENERAL_SHARE, _GENERAL_DRUGS / Y.shape[1]) * (spread**2).sum():
        coef = sparse_effects(A, Y)
    else:
        parts = np.column_stack([left[:, 0], Y - np.outer(left[:, 0], spread[0] * right[0])])
        size = np.sqrt(np.mean(parts**2, axis=0)) + 1e-6
        effects = sparse_effects(A, parts / size) * size
        coef = np.outer(effects[:, 0], spread[0] * right[0]) + effects[:, 1:]
    return np.where(np.abs(coef) < _NEGLIGIBLE, 0, coef)


def sparse_effects(A: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Return the posterior mean coefficients of a sum of single effects, each of which may be absent.

    Among thousands of skewed features, some are high in just the one or two lines that respond most. Under Gaussian
    noise that would be overwhelming evidence, so a feature's noise is raised towards that of the lines that carry it.
    """
    leverage = A**2
    squares = leverage.sum(axis=0)[:, None] + 1e-12
    effects = np.zeros((_N_EFFECTS, A.shape[1], Y.shape[1]))
    no_effect = np.full((1, Y.shape[1]), np.log(_ODDS_OF_NO_EFFECT * A.shape[1]))
    residual = Y.copy()
    for _ in range(_SWEEPS):
        overall = np.maximum(np.mean(residual**2, axis=0), 1e-6)
        for effect in effects:
            residual += A @ effect
            noise = overall + _LOCAL_NOISE * np.maximum(leverage.T @ residual**2 / squares - overall, 0)
            variance = 1 / (squares / noise + 1 / _EFFECT_VARIANCE)
            mean = variance * (A.T @ residual) / noise
            log_odds = np.vstack([(np.log(variance / _EFFECT_VARIANCE) + mean**2 / variance) / 2, no_effect])
            effect[:] = softmax(log_odds, axis=0)[:-1] * mean
            residual -= A @ effect
    return effects.sum(axis=0)


def fill_missing(K: np.ndarray, Y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Predict each missing response from the line's features and from its responses to the other drugs."""
    known = np.nan_to_num(Y)
    filled = Y.copy()
    all_drugs = K + 1 + known @ known.T / Y.shape[1]
    for drug in np.flatnonzero(np.isnan(Y).any(axis=0)):
        y = known[:, drug]
        seen = ~np.isnan(Y[:, drug])
        kernel = all_drugs[:, seen] - np.outer(y, y[seen]) / Y.shape[1]
        noise = np.diag((1 - _TYPICAL_SHARE) / weight[seen])
        filled[~seen, drug] = kernel[~seen] @ cho_solve(cho_factor(kernel[seen] + noise), y[seen])
    return filled
