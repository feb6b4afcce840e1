"""Make compact forms from what a fit has learnt. Models and steps call these in their ``saved_form``."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.solvers.forms import Chain, Columns, Form, Kernel, Linear, Scale, Trees


def chain(*parts: Form) -> Form:
    """Return the forms one after another, without nesting. With none, it changes nothing."""
    flat = tuple(each for part in parts for each in (part.forms if isinstance(part, Chain) else [part]))
    return flat[0] if len(flat) == 1 else Chain(flat)


def indices(positions: np.ndarray) -> np.ndarray:
    """Return positions in the smallest type that the file keeps them in."""
    return positions.astype(np.int16 if positions.max(initial=0) < 2**15 else np.int32)


def columns(kept: np.ndarray | None) -> Form:
    """Return the form that keeps these columns, or all for None."""
    return chain() if kept is None else Columns(indices(kept))


def plus(intercept: ArrayLike) -> Form:
    """Return the form that adds a number, or one for each column."""
    return Scale(-np.atleast_1d(intercept).astype(float), 1.0)


def linear(coef: np.ndarray, intercept: ArrayLike = 0.0) -> Form:
    """Return ``X @ coef + intercept``, for ``coef`` of shape (inputs,) or (inputs, outputs)."""
    coef = coef[:, None] if coef.ndim == 1 else coef
    used = np.flatnonzero(coef.any(axis=1))
    return Linear(indices(used), coef[used].astype(float), np.atleast_1d(intercept).astype(float))


def gaussian_expansion(rows: np.ndarray, factor: np.ndarray, dual: np.ndarray) -> Form:
    """Return ``exp(-|(x - r) * factor|^2) @ dual``, where r runs over ``rows`` of the predictor's training lines."""
    dual = dual.reshape(len(rows), -1)
    # Under a small penalty, large coefficients cancel, and need all their digits.
    precision = np.float32 if abs(dual).max() < 100 else np.float64
    return Kernel(indices(rows), factor.astype(np.float32), dual.astype(precision))


class Nodes(NamedTuple):
    """Trees laid end to end. ``left`` and ``right`` count from the tree's root, and ``left`` is -1 at a leaf."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray
    gaps_right: np.ndarray  #: empty if the trees take no missing values


def trees(nodes: Nodes, sizes: Sequence[int], factor: float, precision: type[np.floating]) -> Form:
    """Return ``factor`` times the sum of some trees.

    Parameters
    ----------
    nodes, sizes
        The nodes, and how many of them each tree has.
    precision
        The type in which the model compares a feature with a threshold. In any other, a value next to a threshold
        could take the wrong branch.
    """
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.column_stack([nodes.left, nodes.right]) + roots.repeat(sizes)[:, None]
    levels = [roots]
    while len(levels[-1]):
        splits = levels[-1][nodes.left[levels[-1]] >= 0]
        levels.append(children[splits].ravel())
    order = np.concatenate(levels)
    is_leaf = nodes.left[order] < 0
    # Rounded down, a threshold divides the values of that precision just as it did.
    threshold = nodes.threshold[order].astype(precision)
    rounded_up = threshold > nodes.threshold[order]
    threshold[rounded_up] = np.nextafter(threshold[rounded_up], precision(-np.inf))
    leaves = (factor * nodes.value[order]).astype(np.float32)  # their last digits would only swell the file
    value = np.where(is_leaf, leaves, threshold).astype(precision)
    feature = np.where(is_leaf, -1, nodes.feature[order].astype(int))
    return Trees(indices(feature), value, nodes.gaps_right[order] if len(nodes.gaps_right) else nodes.gaps_right)
