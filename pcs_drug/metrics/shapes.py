"""The handling of shapes and missing values that all scores share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.errors import InputError

#: A float for one vector of predictions, an array for a stack of them.
Score: TypeAlias = Any


def paired(observed: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return both as float arrays that cover the same lines and broadcast, with NaN for infinite predictions."""
    y = np.asarray(observed, dtype=np.float64)
    p = np.asarray(predicted, dtype=np.float64)
    stacks_fit = all(a == b or 1 in (a, b) for a, b in zip(y.shape[::-1], p.shape[::-1], strict=False))
    if not (y.ndim and p.ndim and y.shape[-1] == p.shape[-1] and stacks_fit):
        raise InputError(
            f"Observed values of shape {y.shape} do not match predictions of shape {p.shape}. "
            "Give both with the same cell lines along the last axis."
        )
    if np.isinf(y).any():
        raise InputError("Some observed values are infinite. Set them to NaN to leave them out.")
    infinite = np.isinf(p)
    return y, np.where(infinite, np.nan, p) if infinite.any() else p


def as_score(value: ArrayLike) -> Score:
    """Return a lone value as a float."""
    array = np.asarray(value)
    return array if array.ndim else float(array)


def ratio(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    """Divide, with NaN where ``bottom`` is not positive."""
    return top / np.where(np.greater(bottom, 0), bottom, np.nan)


def centred(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Centre the seen values along the last axis, and set the others to zero."""
    values = np.where(seen, values, np.nan)
    # Subtracting one of the values first makes a constant exactly zero, which subtracting its rounded mean does not.
    values -= np.fmax.reduce(values, axis=-1, keepdims=True, initial=-np.inf)
    values -= ratio(values.sum(axis=-1, where=seen), seen.sum(axis=-1))[..., None]
    return np.where(seen, values, 0.0)


def ranks(values: np.ndarray) -> np.ndarray:
    """Mean ranks along the last axis, from zero. NaN stays NaN."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    last_tied = values.shape[-1] - 1 - first_tied(ordered[..., ::-1])[..., ::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first_tied(ordered) + last_tied) / 2, axis=-1)
    return np.where(np.isnan(values), np.nan, ranks)


def first_tied(ordered: np.ndarray) -> np.ndarray:
    """For each position, where its run of equal values starts."""
    starts = np.zeros(ordered.shape, dtype=np.intp)
    starts[..., 1:] = (ordered[..., 1:] != ordered[..., :-1]) * np.arange(1, ordered.shape[-1])
    return np.maximum.accumulate(starts, axis=-1)
