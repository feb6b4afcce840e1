"""Stepwise group sparse regression: a lasso that takes in whole gene sets, one at a time."""

from collections.abc import Collection, Sequence
from itertools import count
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pcs_drug.data.feature_names import symbols_of
from pcs_drug.data.gene_sets import GeneSets, MatchedSets, match_sets
from pcs_drug.errors import InputError
from pcs_drug.models.regressor import Matrix, Regressor, as_generator
from pcs_drug.models.rows import label_codes
from pcs_drug.models.sgsr_rounds import ROUNDS, Rounds, Training
from pcs_drug.solvers.form_builders import linear
from pcs_drug.solvers.forms import Form
from pcs_drug.solvers.set_tests import ORDERS, SetScan

#: A set must lower the error by more than this share, which is the solver's precision.
_LEAST_GAIN = 1e-6


class SGSR(Regressor):
    """Stepwise group sparse regression: a sparse model that takes in the gene sets that help it to predict.

    It starts as the lasso or an elastic net, whichever cross-validates better. Each round tests all sets against what
    the strong single genes and the earlier sets leave unexplained. The likeliest set that passes enters as a ridge on
    its genes, and stays if the cross-validated error falls. `as_published` gives the paper's algorithm.

    Parameters
    ----------
    gene_sets
        The genes of each set by its name, as from `read_gmt`. They match the columns' symbols in any letter case. The
        columns of a bare array are called ``"x0"``, ``"x1"``, ... or 0, 1, ...
    max_rounds
        The most sets to accept. By default it goes on until no set helps.
    alpha
        The level of the permutation test that a set must pass: at most this share of responses that depend on nothing
        but the tissue get any set. None makes every set a candidate.
    set_penalty
        ``"ridge"`` is as above. ``"none"`` starts from the lasso, and frees the genes of a set from its penalty.
    min_size, max_size
        Sets that match fewer or more columns are left out.
    cv
        A number of folds, or a scikit-learn splitter. All rounds use the same folds.
    random_state
        Seeds the folds and the permutations. None is seed 0, or the task's seed in a Study.

    Attributes
    ----------
    selected_sets_ : list of str
        The accepted sets, in order.
    errors_ : ndarray
        The cross-validated mean squared error of the starting model, and after each accepted set. The sets were
        chosen on these rows, so all but the first are optimistic.
    candidate_errors_ : DataFrame
        That error with each set (column) added in each round (row); NaN where it was not computed. With
        ``set_penalty="none"``, the errors of sets that are far behind the best are estimates.
    p_values_ : DataFrame
        Each set's p-value in each round, adjusted for the number of sets; NaN if ``alpha`` is None.
    coef_, intercept_
        The linear model, in the units of the data.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(150, 200))).add_prefix("G")
    >>> sets = {f"set {k}": X.columns[20 * k : 20 * k + 20] for k in range(10)}
    >>> y = X[sets["set 3"]].sum(axis=1) + rng.normal(scale=4, size=150)
    >>> pcs.models.SGSR(sets).fit(X, y).selected_sets_
    ['set 3']
    """

    def __init__(
        self,
        gene_sets: GeneSets,
        *,
        max_rounds: int | None = None,
        alpha: float | None = 0.02,
        set_penalty: Literal["ridge", "none"] = "ridge",
        min_size: int = 2,
        max_size: int | None = None,
        cv: Any = 5,
        random_state: Any = None,
    ) -> None:
        self.gene_sets = gene_sets
        self.max_rounds = max_rounds
        self.alpha = alpha
        self.set_penalty = set_penalty
        self.min_size = min_size
        self.max_size = max_size
        self.cv = cv
        self.random_state = random_state

    @classmethod
    def as_published(cls, gene_sets: GeneSets, **parameters: Any) -> Self:
        """Return the paper's algorithm: each round frees the set that lowers the cross-validated error most.

        It overfits, and usually predicts worse than the lasso. ``parameters`` are the constructor's.

        >>> import pcs_drug as pcs
        >>> pcs.models.SGSR.as_published({"MAPK": ["BRAF", "MAP2K1"]}, max_rounds=3).set_penalty
        'none'
        """
        paper: dict[str, Any] = {"alpha": None, "set_penalty": "none", "min_size": 1}
        return cls(gene_sets, **paper | parameters)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        tissue: ArrayLike | None = None,
        symbols: Sequence[Collection[str]] | None = None,
    ) -> Self:
        """Choose the sets and fit.

        Weights count copies, and the rows of a group count as one line. With ``tissue``, a set must say more than the
        tissue does. ``symbols`` holds each column's gene symbols; by default they are read from the column names.
        """
        keys = X.columns if isinstance(X, pd.DataFrame) else None
        matrix, y, weight = self._training_data(X, y, sample_weight)
        X = matrix.values
        self._check_parameters()
        sets = self._match(matrix, keys, symbols)
        strata = np.zeros(len(X), dtype=np.intp) if tissue is None else label_codes("tissue", tissue, len(X))
        rng = as_generator(0 if self.random_state is None else self.random_state)
        data = Training.with_folds(matrix, y, weight, groups, tissue, self.cv, rng)
        rounds = ROUNDS[self.set_penalty](data)
        self._search(
            rounds, sets, None if self.alpha is None or self.max_rounds == 0 else _scan(data, strata, sets, rng)
        )
        self.coef_ = rounds.coef(len(sets.names))
        self.intercept_ = data.intercept(self.coef_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the response of each row."""
        return self._validate_predict(X) @ self.coef_ + self.intercept_

    def saved_form(self, rows: np.ndarray) -> Form:
        return linear(self.coef_, self.intercept_)

    def summary(self) -> dict[str, Any]:
        """Return the accepted sets, the errors before and after each, and how many features the sets hold."""
        return {"sets": self.selected_sets_, "errors": self.errors_.tolist(), "set_features": self._set_features}

    def _search(self, rounds: Rounds, sets: MatchedSets, scan: SetScan | None) -> None:
        chosen: list[int] = []
        errors = [rounds.fit.error]
        tried = []
        tested = []
        for _ in count() if self.max_rounds is None else range(self.max_rounds):
            candidates, p_values = self._candidates(rounds, len(sets.names), scan)
            candidates = candidates[~np.isin(candidates, chosen)]
            tested.append(p_values)
            tried.append(np.full(len(sets.names), np.nan))
            if len(candidates):
                tried[-1][candidates] = rounds.errors([sets.columns[i] for i in candidates])
            if not (tried[-1] < errors[-1] * (1 - _LEAST_GAIN)).any():
                break
            chosen.append(int(np.nanargmin(tried[-1])))
            errors.append(tried[-1][chosen[-1]])
            rounds.accept(sets.columns[chosen[-1]])
        self.selected_sets_ = [sets.names[i] for i in chosen]
        self.errors_ = np.array(errors)
        self.candidate_errors_ = _by_round(tried, sets)
        self.p_values_ = _by_round(tested, sets)
        self._set_features = len({column for i in chosen for column in sets.columns[i]})

    def _candidates(self, rounds: Rounds, n_sets: int, scan: SetScan | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the sets that may enter, the most promising first, and the p-values of all."""
        if scan is None:
            return np.arange(n_sets), np.full(n_sets, np.nan)
        z, p_values = scan.test(rounds.data.unit_means @ rounds.data.residual(rounds.fit.markers))
        order = np.argsort(-z, kind="stable")
        return order[p_values[order] <= self.alpha], p_values

    def _match(self, matrix: Matrix, keys: pd.Index | None, symbols: Sequence[Collection[str]] | None) -> MatchedSets:
        def match() -> tuple[Any, MatchedSets]:
            genes = _column_symbols(matrix.values, keys, symbols)
            matched = match_sets(self.gene_sets, genes, self.min_size, self.max_size)
            return (self.gene_sets, symbols), matched  # held, so that no other object takes their ids

        return matrix.once(("gene sets", id(self.gene_sets), id(symbols), self.min_size, self.max_size), match)[1]

    def _check_parameters(self) -> None:
        for name in ("max_rounds", "min_size", "max_size"):
            value = getattr(self, name)
            if not ((isinstance(value, Integral) and int(value) >= 0) or (value is None and name != "min_size")):
                raise InputError(f"{name} must be a whole number, not negative; got {value!r}.")
        if self.alpha is not None and not (isinstance(self.alpha, Real) and 1 / ORDERS <= self.alpha <= 1):
            raise InputError(f"alpha must be None or lie between 1/{ORDERS}, the least p-value, and 1: {self.alpha!r}.")
        if self.set_penalty not in list(ROUNDS):
            raise InputError(f"set_penalty must be 'ridge' or 'none', not {self.set_penalty!r}.")
        if self.set_penalty == "ridge" and self.alpha is None:
            raise InputError("set_penalty='ridge' needs the test to rank the sets. To let all pass, use alpha=1.")


def _column_symbols(
    X: np.ndarray, keys: pd.Index | None, symbols: Sequence[Collection[str]] | None
) -> Sequence[Collection[str]]:
    if symbols is None:
        if keys is None:
            return [(f"x{column}", str(column)) for column in range(X.shape[1])]
        return [symbols_of(str(key)) for key in keys]
    if len(symbols) != X.shape[1]:
        raise InputError(f"symbols has {len(symbols)} entries for {X.shape[1]} features: give one tuple for each.")
    return [(genes,) if isinstance(genes, str) else genes for genes in symbols]


def _scan(data: Training, tissue: np.ndarray, sets: MatchedSets, rng: np.random.Generator) -> SetScan:
    """Test on one row for each unit, since copies of a line are no new evidence."""
    strata = pd.factorize(tissue[data.rows][np.unique(data.units, return_index=True)[1]])[0]
    return SetScan(data.unit_means @ data.X[data.rows], strata, sets.membership(data.X.shape[1]), rng)


def _by_round(values: list[np.ndarray], sets: MatchedSets) -> pd.DataFrame:
    table = np.reshape(values, (len(values), len(sets.names)))
    return pd.DataFrame(table, pd.RangeIndex(1, len(values) + 1, name="round"), pd.Index(sets.names, name="set"))
