"""What the models that fit each drug of a screen on its own, but from shared matrix products, have in common."""

from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.errors import InputError
from pcs_drug.models.joint import JointRegressor
from pcs_drug.models.regressor import Matrix
from pcs_drug.models.rows import leave_out_units
from pcs_drug.solvers.form_builders import chain
from pcs_drug.solvers.forms import Clip, Form
from pcs_drug.solvers.gappy_ridge import MOST_EXACT_ROWS
from pcs_drug.solvers.kernels import Scaling

#: Drugs are fitted so many at a time, so that memory does not grow with drugs times features.
CHUNK = 320
#: A larger table is multiplied in single precision, which takes half the time.
_MOST_DOUBLES = 2**19
T = TypeVar("T")


class Responses(NamedTuple):
    """The training data of such a model. All but ``matrix`` and ``Y`` cover only the rows that have weight."""

    matrix: Matrix
    Y: np.ndarray  #: (rows, drugs), NaN where missing
    mean: np.ndarray  #: of each drug
    rows: np.ndarray
    weight: np.ndarray
    units: np.ndarray  #: a number that a row shares with its copies and the rest of its group

    @property
    def X(self) -> np.ndarray:
        return self.matrix.values

    def shared(self, compute: Callable[[], T], name: str, *labels: np.ndarray) -> T:
        """Return ``compute()`` once for the fits on these rows. It may read no response, and only these ``labels``."""
        key = tuple(each.tobytes() for each in (self.rows, self.weight, *labels))
        return self.matrix.recent(name, key, compute)

    def standardised(self) -> tuple[Scaling, np.ndarray]:
        """Return the scaling of the columns, and the rows after it: in single precision if there are many values."""
        is_large = len(self.rows) * self.X.shape[1] > _MOST_DOUBLES or len(self.rows) > MOST_EXACT_ROWS
        precision = np.float32 if is_large else np.float64
        return self.shared(lambda: Scaling.standardise(self.X, self.rows, self.weight, 0, precision), "standardised")

    def chunks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield (drugs, rows) responses less their means, and their weights. Both are 0 where a response is missing."""
        for start in range(0, len(self.mean), CHUNK):
            span = slice(start, start + CHUNK)
            centred = np.ascontiguousarray((self.Y[self.rows, span] - self.mean[span]).T)
            missing = np.isnan(centred)
            yield np.where(missing, 0.0, centred), self.weight * ~missing


class ManyDrugRegressor(JointRegressor):
    """A model of a (rows, drugs) response with missing values, in which no drug learns from another's responses.

    The predictions of a drug whose responses are 0 and 1 are probabilities. A drug without any response is predicted as
    the mean of the other drugs' means.
    """

    #: The engine may fit the drugs in several parts.
    separable: ClassVar[bool] = True

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return a row of predictions for each row of ``X``, or a vector if the response was one."""
        prediction = self._predict_drugs(X if isinstance(X, Matrix) else Matrix(self._validate_predict(X)))
        prediction[:, self.binary_] = prediction[:, self.binary_].clip(0, 1)
        return prediction.reshape(len(prediction), *self._response_shape)

    def saved_form(self, rows: np.ndarray) -> Form:
        form = self._drugs_form(rows)
        if not self.binary_.any():
            return form
        return chain(form, Clip(np.where(self.binary_, 0, -np.inf), np.where(self.binary_, 1, np.inf)))

    def _drugs_form(self, rows: np.ndarray) -> Form:
        """Return the form of `_predict_drugs`."""
        raise NotImplementedError

    def _predict_drugs(self, matrix: Matrix) -> np.ndarray:
        raise NotImplementedError

    def _responses(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        alike_are_copies: bool = True,
    ) -> Responses:
        """Validate the input of ``fit``, and note which responses are binary."""
        matrix, y, weight = self._training_data(X, y, sample_weight)
        self._response_shape = y.shape[1:]
        Y = y.reshape(len(y), -1)
        known = ~np.isnan(Y) & (weight > 0)[:, None]
        if not known.any():
            raise InputError("Every response is missing (NaN) in the rows that have weight.")
        self.binary_ = ((Y == 0) | (Y == 1) | ~known).all(axis=0)
        first = Y[known.argmax(axis=0), np.arange(Y.shape[1])]  # so that a constant response centres to exactly zero
        mass = weight @ known
        mean = first + weight @ np.where(known, Y - first, 0) / np.where(mass > 0, mass, 1)
        mean[mass == 0] = mean[mass > 0].mean()
        self.binary_[mass == 0] = False
        rows = np.flatnonzero(weight)
        groups = np.arange(len(Y)) if groups is None and not alike_are_copies else groups
        return Responses(matrix, Y, mean, rows, weight[rows], leave_out_units(matrix.values, Y, weight, groups))
