"""Random forests and extremely randomised trees."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.errors import InputError, whole_number
from pcs_drug.models.regressor import Regressor, as_generator
from pcs_drug.solvers import form_builders, trees
from pcs_drug.solvers.forms import Form
from pcs_drug.solvers.ranks import rank_columns, rank_rows

_MOST_COPIES = 1024  # a heavier row is drawn as this many heavier copies, so that huge weights cost no time


class RandomForest(Regressor):
    """A regression forest (Breiman 2001) with exact splits, tuned by its out-of-bag error.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt", "log2", None, or a tuple of candidates
        How many features each node draws: a number, a share of them (rounded down), or all for None.
    min_samples_split : int, or a tuple of candidates
        The fewest in-bag rows that a node needs to be split. As in scikit-learn, a row that the tree drew twice counts
        once. ranger counts it twice, so its node sizes 3 and 5 come nearest to 3 and 4 here.
    splitter : "best" or "random"
        "random" tries one uniform threshold for each drawn feature: extremely randomised trees (Geurts et al. 2006),
        which are usually grown with ``bootstrap=False``.
    bootstrap : bool
        Whether each tree draws its own sample of the rows. Tuning needs it.
    random_state : int, Generator, RandomState or None
        The seed.

    Attributes
    ----------
    feature_importances_ : ndarray
        Each feature's share of the squared error that the splits remove; all zero if no tree has a split.
    oob_prediction_ : ndarray
        Each training row's prediction by the trees that drew no copy of it and no row of its group. NaN where there is
        no such tree, or the row has no weight.
    max_features_, min_samples_split_ : int
        The values used: of the candidates, those with the least out-of-bag squared error.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> X = np.random.default_rng(0).normal(size=(100, 10))
    >>> forest = pcs.models.RandomForest(100, min_samples_split=(3, 40), random_state=0).fit(X, X[:, 4])
    >>> int(forest.feature_importances_.argmax()), forest.min_samples_split_
    (4, 3)
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        max_features: float | str | tuple[float | str | None, ...] | None = 1 / 3,
        min_samples_split: int | tuple[int, ...] = 4,
        splitter: str = "best",
        bootstrap: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.splitter = splitter
        self.bootstrap = bootstrap
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Grow the forest. A row of weight w acts as w copies; ``groups`` labels rows that are not independent."""
        matrix, y, weight = self._training_data(X, y, sample_weight)
        X = matrix.values
        draws, sizes = self._settings(X.shape[1])
        ranks = matrix.once("column ranks", lambda: rank_columns(X)) if self.splitter == "best" else None
        original = _originals(matrix.once("row ranks", lambda: rank_rows(X)), y, weight)
        sample = _sample(original, y, weight)
        seed = int(as_generator(self.random_state).integers(2**63))
        options: dict[str, Any] = {"n_trees": self.n_estimators, "bootstrap": bool(self.bootstrap), "seed": seed}
        least_error = None
        for n_draws in draws:
            forest = trees.grow_forest(X, ranks, sample, n_draws=n_draws, min_split=min(sizes), **options)
            voters = _out_of_bag(forest.in_bag, original, groups)
            for size in sizes:
                prediction = trees.predict(forest.nodes, forest.roots, X, size, voters)
                error = _tuning_error(y, prediction, weight) if len(draws) * len(sizes) > 1 else 0.0
                if least_error is None or error < least_error:
                    least_error = error
                    chosen = forest
                    self.max_features_ = n_draws
                    self.min_samples_split_ = size
                    self.oob_prediction_ = prediction
        self.nodes_ = chosen.nodes
        self.roots_ = chosen.roots
        self.feature_importances_ = trees.importances(chosen, self.min_samples_split_, X.shape[1])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the mean of the trees' predictions."""
        X = self._validate_predict(X)
        every_tree = np.ones((1, len(X)), dtype=bool)
        return trees.predict(self.nodes_, self.roots_, X, self.min_samples_split_, every_tree)

    def saved_form(self, rows: np.ndarray) -> Form:
        nodes = self.nodes_
        sizes = np.diff(self.roots_).tolist()
        left = np.where(nodes["size"] >= self.min_samples_split_, nodes["left"].astype(int), -1)
        pruned = form_builders.Nodes(
            left, left + 1, nodes["feature"], nodes["threshold"], nodes["value"], gaps_right=np.empty(0, bool)
        )
        return form_builders.trees(pruned, sizes, 1 / len(sizes), np.float64)

    def summary(self) -> dict[str, Any]:
        """The settings that the fit used."""
        return {"max_features": self.max_features_, "min_samples_split": self.min_samples_split_}

    def _settings(self, n_features: int) -> tuple[list[int], list[int]]:
        """Check the parameters, and return the distinct candidates for the features drawn and for the node size."""
        whole_number("n_estimators", self.n_estimators, 1)
        if self.splitter not in ("best", "random"):
            raise InputError(f'splitter must be "best" or "random", not {self.splitter!r}.')
        draws = {_feature_count(value, n_features) for value in _candidates(self.max_features)}
        sizes = {whole_number("min_samples_split", value, 2) for value in _candidates(self.min_samples_split)}
        return sorted(draws), sorted(sizes)


def _candidates(value: Any) -> list[Any]:
    # An empty sequence is passed on whole, to be refused as a value.
    return list(value) if isinstance(value, tuple | list) and value else [value]


def _feature_count(value: Any, n_features: int) -> int:
    if isinstance(value, Integral):
        return min(whole_number("max_features", value, 1), n_features)
    if isinstance(value, Real) and 0 < float(value) <= 1:
        return max(1, int(float(value) * n_features))
    for name, count in (("sqrt", math.isqrt(n_features)), ("log2", int(math.log2(n_features))), (None, n_features)):
        if isinstance(value, str | None) and value == name:
            return max(1, count)
    raise InputError(f'max_features must be a count, a share in (0, 1], "sqrt", "log2" or None, not {value!r}.')


class _Originals(NamedTuple):
    """The rows that have weight, and for each the one row that stands for all that are identical to it."""

    rows: np.ndarray
    stand_in: np.ndarray


def _originals(row_rank: np.ndarray, y: np.ndarray, weight: np.ndarray) -> _Originals:
    """Order the rows by content, so that neither their order nor the way that copies are given changes the forest."""
    rows = np.flatnonzero(weight)
    rows = rows[np.lexsort((y[rows], row_rank[rows]))]
    is_new = np.ones(len(rows), dtype=bool)
    is_new[1:] = (row_rank[rows[1:]] != row_rank[rows[:-1]]) | (y[rows[1:]] != y[rows[:-1]])
    return _Originals(rows, rows[is_new][is_new.cumsum() - 1])


def _sample(original: _Originals, y: np.ndarray, weight: np.ndarray) -> trees.Sample:
    total = np.bincount(original.stand_in, weight[original.rows], len(y))
    n_copies = np.ceil(total.clip(max=_MOST_COPIES)).astype(np.intp)
    copies = np.repeat(original.rows, n_copies[original.rows]).astype(np.uint32)
    return trees.Sample(np.array(y, dtype=np.float64), total / n_copies.clip(min=1), copies)


def _out_of_bag(in_bag: np.ndarray, original: _Originals, groups: ArrayLike | None) -> np.ndarray:
    """Return the (trees, rows) mask of the trees that saw neither a row, nor a copy of it, nor its group."""
    seen = in_bag.T[original.stand_in]
    if groups is not None:
        labels = np.asarray(groups)
        if labels.shape != in_bag.shape[1:]:
            raise InputError(f"groups must have one label for each of the {in_bag.shape[1]} rows, not {labels.shape}.")
        _, first, group = np.unique(labels[original.rows], return_index=True, return_inverse=True)
        for row in np.flatnonzero(first[group] != np.arange(len(group))):
            seen[first[group[row]]] |= seen[row]
        seen = seen[first[group]]
    voters = np.zeros_like(in_bag)
    voters.T[original.rows] = ~seen
    return voters


def _tuning_error(y: np.ndarray, prediction: np.ndarray, weight: np.ndarray) -> float:
    known = ~np.isnan(prediction)
    if not known.any():
        raise InputError(
            f"No row is ever out of bag (n_samples={np.count_nonzero(weight)}), so the forest cannot be tuned. Give "
            "max_features and min_samples_split one value each, or use bootstrap=True, smaller groups or more trees."
        )
    return float(weight[known] @ (y[known] - prediction[known]) ** 2)
