"""The choices of the ``responses`` axis: ways to define the outcome, each learnt from training lines alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug import metrics
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.general import FEWEST_DRUGS, GeneralSensitivity
from pcs_drug.data.measure import Measure
from pcs_drug.decisions import Decision
from pcs_drug.engine.schema import AS_MEASURED
from pcs_drug.engine.worker import isolated
from pcs_drug.errors import InputError, PcsError
from pcs_drug.metrics.outcomes import Outcome, outcome_of

LOG = "log"
#: A function's output runs with or against the response if their mean rank correlation is this share of the most.
_SAME_ORDER = 0.5

#: From the (lines, drugs) responses of all lines and the positions of the training lines, to all lines' new values.
Rescale = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Response:
    """One way to define the outcome."""

    measure: Measure
    outcome: Outcome
    sealed: np.ndarray  #: (lines, drugs), without the test lines' responses
    whole: np.ndarray
    rescale: Rescale | None = None
    decisions: tuple[Decision, ...] = ()
    _rescaled: dict[bytes, np.ndarray] = field(default_factory=dict)

    @property
    def logged(self) -> bool:
        """Whether it is the log of the dataset's response, in whose units users give thresholds and get predictions."""
        return self.rescale is _logs

    def values(self, train: np.ndarray, *, open_test: bool = False) -> np.ndarray:
        """Return (lines, drugs) responses on the scale learnt from the lines at the positions ``train``.

        Another line's values depend on those lines and on itself alone. Test lines have none unless ``open_test``.
        """
        if self.rescale is None:
            return self.whole if open_test else self.sealed
        with isolated():  # tasks are known by these values, so not a digit may depend on the number of threads
            if open_test:
                return self.rescale(self.whole, train)
            key = train.tobytes()
            if key not in self._rescaled:
                self._rescaled[key] = self.rescale(self.sealed, train)
                self._rescaled[key].flags.writeable = False
        return self._rescaled[key]


def read_response(label: str, choice: Any, data: Dataset, sealed: np.ndarray, train: np.ndarray) -> Response:
    """Read a choice of the axis. ``sealed`` is the response without the test lines; ``train`` is some training set."""
    whole = data.response.to_numpy()
    name = data.measure.name
    sensitive = data.measure.higher_is_sensitive
    made = partial(Response, sealed=sealed, whole=whole)
    noted = partial(_noted, label)
    if isinstance(choice, Dataset | pd.DataFrame | pd.Series):
        return _second_table(label, choice, data, np.isnan(sealed).all(axis=1))
    if callable(choice):
        function = _Function(label, choice, data.lines, list(data.drugs))
        with isolated():
            values = function.on(sealed, train)
        measure = Measure(label, _direction(sealed[train], values, sensitive))
        rule = noted("A function of the training lines' responses. A held-out line gets the value it has beside them.")
        return made(measure, outcome_of(values), rescale=function, decisions=rule)
    if choice is None or choice == AS_MEASURED:
        return made(data.measure, outcome_of(whole))
    if choice == LOG:
        if (whole <= 0).any():
            raise InputError(f"The response {LOG!r} needs positive values, and {name} reaches {np.nanmin(whole):g}.")
        rule = noted("Each response is replaced by its natural log.")
        return made(Measure(f"ln {name}", sensitive), Outcome(), rescale=_logs, decisions=rule)
    if choice == "ranks":
        rule = noted("Each response is replaced by its quantile among the training lines.")
        return made(Measure(f"{name} quantile", sensitive), Outcome(), rescale=_quantiles, decisions=rule)
    if choice == "relative":
        if len(data.drugs) < FEWEST_DRUGS:
            raise InputError(
                f"The response 'relative' takes away what the other drugs share, so it needs at least {FEWEST_DRUGS} "
                f"drugs; the dataset has {len(data.drugs)}. Give it the whole screen, and then select(drugs=...)."
            )
        rule = noted("Each response is taken less what the line's general sensitivity to the other drugs accounts for.")
        return made(Measure(f"relative {name}", sensitive), Outcome(), rescale=_relative, decisions=rule)
    raise InputError(
        f"Response {label!r} must be None, 'ranks', 'log', 'relative', a function or a table, not {choice!r:.80}."
    )


def _noted(label: str, choice: str) -> tuple[Decision, ...]:
    return (Decision("modelling", f"response {label}", choice),)


def _second_table(label: str, choice: Dataset | pd.DataFrame | pd.Series, data: Dataset, test: np.ndarray) -> Response:
    frame, measure, decisions = data.aligned(choice.response if isinstance(choice, Dataset) else choice, label)
    measure = choice.measure if isinstance(choice, Dataset) else measure
    whole = frame.to_numpy()
    sealed = np.where(test[:, None], np.nan, whole)
    return Response(
        Measure.named(label) if measure == Measure() else measure, outcome_of(sealed), sealed, whole, None, decisions
    )


def _quantiles(table: np.ndarray, train: np.ndarray) -> np.ndarray:
    """The share of the training lines below each value, a tie counting half."""
    quantiles = np.full(table.shape, np.nan)
    for drug, (ordered, values) in enumerate(zip(np.sort(table[train].T), table.T, strict=True)):
        n = np.count_nonzero(~np.isnan(ordered))
        if n:
            quantiles[:, drug] = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (2 * n)
    return np.where(np.isnan(table), np.nan, quantiles)


def _logs(table: np.ndarray, train: np.ndarray) -> np.ndarray:
    return np.log(table)


def _relative(table: np.ndarray, train: np.ndarray) -> np.ndarray:
    return GeneralSensitivity.learn(table[train]).relative(table)


def _direction(measured: np.ndarray, values: np.ndarray, higher_is_sensitive: bool | None) -> bool | None:
    measured = np.where(np.isnan(values), np.nan, measured).T
    values = values.T
    most = metrics.spearman(np.sort(values), np.sort(measured))  # less than one if the values have ties, as classes do
    agreement = np.ma.masked_invalid(metrics.spearman(values, measured) / most).mean()
    if higher_is_sensitive is None or agreement is np.ma.masked or abs(agreement) < _SAME_ORDER:
        return None
    return higher_is_sensitive == bool(agreement > 0)


@dataclass(frozen=True, eq=False)
class _Function:
    """A user's ``function(responses) -> responses``. It may learn from the lines that it is given, as a median does."""

    label: str
    function: Callable[[pd.DataFrame], Any]
    lines: pd.Index
    drugs: list[str]

    def __call__(self, table: np.ndarray, train: np.ndarray) -> np.ndarray:
        others = np.setdiff1d(np.flatnonzero(~np.isnan(table).all(axis=1)), train)
        values = np.full(table.shape, np.nan)
        values[train] = self.on(table, train)
        together = self.on(table, np.concatenate([train, others]))
        if np.array_equal(together[: len(train)], values[train], equal_nan=True):  # it learns nothing from other lines
            values[others] = together[len(train) :]
        else:
            for line in others:
                values[line] = self.on(table, np.append(train, line))[-1]
        return values

    def on(self, table: np.ndarray, lines: np.ndarray) -> np.ndarray:
        given = pd.DataFrame(table[lines], self.lines[lines], self.drugs)
        np.random.seed(0)  # noqa: NPY002  (it may draw from the global generator)
        try:
            output = self.function(given.copy())
            output = (
                output.to_frame(self.drugs[0]) if isinstance(output, pd.Series) and len(self.drugs) == 1 else output
            )
            if isinstance(output, pd.DataFrame) and output.index.isin(given.index).all():
                output = output.reindex(given.index, columns=self.drugs).astype(float)
            values = np.array(output, dtype=float).reshape(len(lines), -1)
        except PcsError:
            raise
        except Exception as error:
            raise InputError(f"The function of response {self.label!r} failed: {error!r}. {_CONTRACT}") from error
        if values.shape != given.shape or np.isinf(values).any() or np.isnan(values).all():
            problem = "infinite or no values" if values.shape == given.shape else f"the shape {np.shape(output)}"
            raise InputError(f"The function of response {self.label!r} gave {problem}. {_CONTRACT}")
        return np.where(given.isna(), np.nan, values)  # a comparison turns a missing response into False


_CONTRACT = "It gets a DataFrame of lines by drugs, and must return numbers for the same lines and drugs."
