"""Steps that change values and keep every feature."""

from typing import Literal, Self

import numpy as np
from sklearn.utils import Tags

from pcs_drug.data.depth import RAW_LEVEL, RAW_SHARE
from pcs_drug.errors import InputError, whole_number
from pcs_drug.preprocessing.columns import filled, means, medians, moments, signed
from pcs_drug.preprocessing.step import Step
from pcs_drug.solvers import forms

#: This many values stay in a core's cache between the passes over them.
_BLOCK = 2**15


class Impute(Step):
    """Fill each feature's missing values with its training mean or median.

    A feature with no training values is filled with zero, and kept.

    Parameters
    ----------
    strategy : {"mean", "median"}

    Attributes
    ----------
    fill_ : ndarray
        Each feature's fill value.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> pcs.Impute().fit([[1.0], [3.0]]).transform([[np.nan], [5.0]]).ravel()
    array([2., 5.])
    """

    def __init__(self, strategy: Literal["mean", "median"] = "mean") -> None:
        self.strategy = strategy

    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        if self.strategy not in ("mean", "median"):
            raise InputError(f"Impute's strategy must be 'mean' or 'median', not {self.strategy!r}.")
        self.fill_ = means(X) if self.strategy == "mean" else medians(X)
        self.kept_ = None
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        return filled(X, self.fill_)

    def saved_form(self) -> forms.Form:
        return forms.Fill(self.fill_)


class Log(Step):
    """Take the natural log(x + 1).

    Parameters
    ----------
    when : {"always", "counts"}
        ``"always"`` logs every table, and refuses negative values. ``"counts"`` logs a table only if it is on a raw
        scale: over 1% of the training values exceed 30, and under 1% are negative. A signed feature in such a table,
        such as a score, passes unchanged; a stray negative count is taken as zero. Use it when one pipeline serves
        several tables: it logs read counts and RPKM, and passes logged expression, RPPA, methylation fractions and
        copy number unchanged.

    Attributes
    ----------
    logged_ : bool
        Whether the step takes the log.
    spared_ : ndarray
        The indices of the signed features, which it passes unchanged even so.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.Log().fit_transform([[0.0, 9.0]]).round(2)
    array([[0. , 2.3]])
    >>> pcs.Log("counts").fit([[0.0, 9.0]]).logged_, pcs.Log("counts").fit([[0.0, 900.0]]).logged_
    (False, True)
    """

    def __init__(self, when: Literal["always", "counts"] = "always") -> None:
        self.when = when

    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        if self.when not in ("always", "counts"):
            raise InputError(f"Log's when must be 'always' or 'counts', not {self.when!r}.")
        if self.when == "always":
            _refuse_negative(X, "Use Log(when='counts') to log only the tables that are on a raw scale.")
        self.logged_ = self.when == "always" or _is_raw(X)
        self.spared_ = np.flatnonzero(signed(X) if self.logged_ and (X < 0).any() else [])
        self.kept_ = None
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        if not self.logged_:
            return np.ascontiguousarray(X)
        if self.when == "always":
            _refuse_negative(X, "The training rows had none: check that these rows are on the same scale.")
        result = np.maximum(X, 0.0, order="C")
        np.log1p(result, out=result)
        result[:, self.spared_] = X[:, self.spared_]
        return result

    def saved_form(self) -> forms.Form:
        return forms.Log(self.spared_) if self.logged_ else forms.Chain(())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.when == "always"
        return tags


class Ranks(Step):
    """Replace each value by its approximate quantile among the feature's training values, from 0 to 1.

    The scale is linear between ``steps + 1`` evenly spaced quantiles, and flat beyond the training range. Quantiles
    that are equal count as one, so an event stays 0 or 1, and a mostly zero feature keeps its other values apart.

    Parameters
    ----------
    steps : int

    Attributes
    ----------
    knots_ : ndarray of shape (steps + 1, n_features)
        The quantiles, from the least training value to the greatest.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> pcs.Ranks(2).fit([[1.0], [3.0], [1000.0]]).transform([[2.0], [3.0], [np.nan], [5000.0]]).ravel()
    array([0.25, 0.5 ,  nan, 1.  ])
    """

    def __init__(self, steps: int = 10) -> None:
        self.steps = steps

    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        whole_number("Ranks' steps", self.steps)
        self.knots_: np.ndarray = np.empty((self.steps + 1, X.shape[1]))
        self.kept_ = None
        levels = np.linspace(0, 1, self.steps + 1)
        width = max(8, _BLOCK // len(X))
        for start in range(0, X.shape[1], width):
            ordered = X[:, start : start + width].T.copy()
            ordered.sort()  # gaps go last
            last = np.maximum(len(X) - 1 - np.isnan(ordered).sum(axis=1), 0)
            places = np.rint(np.outer(last, levels)).astype(np.intp)
            self.knots_[:, start : start + width] = np.take_along_axis(ordered, places, axis=1).T
        np.nan_to_num(self.knots_, copy=False)
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        return forms.ramps(X, self.knots_)

    def saved_form(self) -> forms.Form:
        return forms.Ramps(self.knots_)


class Scale(Step):
    """Centre each feature and divide it by its training SD (divisor n). A constant feature is only centred.

    Attributes
    ----------
    mean_, scale_ : ndarray
        What each feature is centred on, and divided by.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> pcs.Scale().fit_transform([[1.0], [np.nan], [5.0]]).ravel()
    array([-1., nan,  1.])
    """

    def learn(self, X: np.ndarray, y: np.ndarray | None = None, names: np.ndarray | None = None) -> Self:
        self.mean_, variance = moments(X)
        self.scale_ = np.sqrt(np.where(variance > 0, variance, 1.0))
        self.kept_ = None
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        result = np.subtract(X, self.mean_, order="C")
        result /= self.scale_
        return result

    def saved_form(self) -> forms.Form:
        return forms.Standardise(self.mean_, self.scale_)


def _is_raw(X: np.ndarray) -> bool:
    # A few negative values, as a batch correction leaves, must not turn the log on and off between resamples.
    high = np.count_nonzero(X > RAW_LEVEL)
    return bool(high and np.count_nonzero(X < 0) < RAW_SHARE * np.count_nonzero(X >= 0) < high)


def _refuse_negative(X: np.ndarray, advice: str) -> None:
    if (X < 0).any():
        raise InputError(f"Negative values in data passed to Log, down to {np.nanmin(X):.3g}. {advice}")
