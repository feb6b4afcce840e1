"""The predictor that we recommend when accuracy is the aim."""

from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from pcs_drug.models.forest import RandomForest
from pcs_drug.models.joint import JointRegressor, Panel, fit_each_drug, predict_each_drug
from pcs_drug.models.linear import ElasticNetCV
from pcs_drug.models.multitask_gp import Processes
from pcs_drug.models.regressor import as_generator
from pcs_drug.solvers.form_builders import chain, linear
from pcs_drug.solvers.forms import Beside, Clip, Form, Scale, Sum

_MEMBERS = ("processes", "elastic_net", "random_forest")
_SHARPNESS = 20  # a member whose error is 3.5% higher gets half the weight
_LEAST_WEIGHT = 0.05  # below it, a member is not worth its size and its time
_MOST_DRAWS = 200  # features at a node: a third of a wide table costs far more, for little
_FEWEST_GROUPS = 10  # with fewer, a held-out error says nothing, and the processes predict alone


class Ensemble(JointRegressor):
    """A blend of multi-task Gaussian processes, an elastic net and a random forest.

    The processes learn from all drugs, and from the tissues, which features matter, and carry most of the weight on
    real screens. The other two take over for a drug where their held-out error is as low.

    Parameters
    ----------
    n_estimators
        The number of trees for each drug.
    random_state
        Seeds the trees, and the elastic net's folds.

    Attributes
    ----------
    member_weights_
        For ``processes``, ``elastic_net`` and ``random_forest``, the member's weight in each drug's prediction.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> X = np.random.default_rng(0).normal(size=(150, 40))
    >>> Y = X[:, :3] + X[:, 3:4]
    >>> pcs.models.Ensemble(random_state=0).fit(X[:100], Y[:100]).score(X[100:], Y[100:]) > 0.9
    True
    """

    _nets: list[ElasticNetCV]
    _forests: list[RandomForest]

    def __init__(self, n_estimators: int = 50, *, random_state: Any = None) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        tables: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        tissue: ArrayLike | None = None,
    ) -> Self:
        """Fit all drugs. ``tables`` labels the columns, and ``groups`` and ``tissue`` the rows."""
        self._require_counts("n_estimators")
        panel = self._panel(X, y, sample_weight, tables, groups, tissue)
        self._range = panel.X.min(axis=0), panel.X.max(axis=0)
        weights = np.zeros((len(_MEMBERS), len(self._sd)))
        if panel.Y.size:
            self._blend = _blend(self._fit_members(panel), panel)
            weights[:, self._sd > 0] = self._blend
            self._nets = list(compress(self._nets, self._blend[1, self._ample]))
            self._forests = list(compress(self._forests, self._blend[2, self._ample]))
        self.member_weights_ = dict(zip(_MEMBERS, weights, strict=True))
        return self

    def summary(self) -> dict[str, Any]:
        """Each member's weight, averaged over the drugs."""
        return {"member_weights": {name: float(weights.mean()) for name, weights in self.member_weights_.items()}}

    def _fit_members(self, panel: Panel) -> np.ndarray:
        """Return each member's held-out error for each drug."""
        self._ample = np.array([len(set(panel.groups[seen])) >= _FEWEST_GROUPS for seen in ~np.isnan(panel.Y.T)])
        Y = panel.Y[:, self._ample]
        rng = as_generator(self.random_state)
        self._processes = Processes(panel)
        self._nets = fit_each_drug(ElasticNetCV(), panel.X, Y, panel.weight, rng, groups=panel.groups)
        forest = RandomForest(self.n_estimators, max_features=int(np.clip(panel.X.shape[1] // 3, 1, _MOST_DRAWS)))
        self._forests = fit_each_drug(forest, panel.X, Y, panel.weight, rng, groups=panel.groups)
        out_of_bag = np.transpose([forest.oob_prediction_ for forest in self._forests]).reshape(Y.shape)
        errors = np.full((len(_MEMBERS), panel.Y.shape[1]), np.inf)
        errors[0] = _mean_squares(panel.Y - self._processes.left_out, panel.weight)
        errors[1, self._ample] = [net.mse_path_.mean(axis=1).min() for net in self._nets]
        errors[2, self._ample] = _mean_squares(Y - out_of_bag, panel.weight)
        return errors

    def _standardised_form(self, rows: np.ndarray) -> Form:
        members = [chain(self._processes.saved_form(rows), Scale(0.0, self._blend[0]))]
        for weights, models in zip(self._blend[1:], (self._nets, self._forests), strict=True):
            by_drug = Beside(tuple(model.saved_form(rows) for model in models))
            members.append(chain(by_drug, linear(np.diag(weights)[weights > 0])))
        return chain(Clip(*self._range), Sum(tuple(members)))

    def _predict_standardised(self, X: np.ndarray) -> np.ndarray:
        X = np.clip(X, *self._range)  # one wild value must not run away with a linear term
        prediction = self._blend[0] * self._processes.predict(X)
        for weights, models in zip(self._blend[1:], (self._nets, self._forests), strict=True):
            prediction[:, weights > 0] += weights[weights > 0] * predict_each_drug(models, X)
        return prediction


def _blend(errors: np.ndarray, panel: Panel) -> np.ndarray:
    """Weigh the members for each drug by their errors on it, and on all drugs.

    Where a handful of lines respond, a member's error rests on those few. So a drug's own errors count for less as its
    tails get heavier, and for half if it is Gaussian.
    """
    behind = np.ma.masked_invalid(np.log(errors + 1e-12) - np.log(errors[0] + 1e-12))
    credibility = 1 / np.maximum(_mean_squares(panel.Y**2, panel.weight) - 1, 1)
    pooled = credibility * behind + (1 - credibility) * np.ma.median(behind, axis=1, keepdims=True)
    weights = softmax(-_SHARPNESS * pooled.filled(np.inf), axis=0)
    weights[1:][weights[1:] < _LEAST_WEIGHT] = 0
    return weights / weights.sum(axis=0)


def _mean_squares(residuals: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Average each column's squares. Large groups are never out of bag, and a column with no value gives infinity."""
    counted = weight @ ~np.isnan(residuals)
    return np.divide(
        weight @ np.nan_to_num(residuals) ** 2, counted, out=np.full(len(counted), np.inf), where=counted > 0
    )
