"""Deal rows into folds that keep groups whole and strata balanced."""

import numpy as np
from numpy.typing import ArrayLike


def deal_folds(groups: ArrayLike, strata: ArrayLike | None, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's fold. A group's stratum is that of its first row.

    With fewer groups than ``n_folds``, each group is a fold.

    >>> deal_folds([0, 0, 1, 2], None, 3, np.random.default_rng(1))
    array([0, 0, 1, 2])
    """
    _, first_row, group_of_row = np.unique(np.asarray(groups), return_index=True, return_inverse=True)
    order = rng.permutation(len(first_row))
    if strata is not None:
        order = order[np.argsort(np.asarray(strata)[first_row][order], kind="stable")]
    fold_of_group = np.empty(len(order), dtype=np.intp)
    fold_of_group[order] = np.arange(len(order)) % n_folds
    return fold_of_group[group_of_row]
