"""The choices of what to hold fixed: the tissue, other sample columns, features, and general sensitivity."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.data.design import Design
from pcs_drug.errors import InputError
from pcs_drug.wording import some

#: Among a choice's names, this one stands for the first factor of the other drugs' responses.
GENERAL = "general sensitivity"
_GENERAL_NAMES = {GENERAL, "general", "general_sensitivity"}


@dataclass(frozen=True)
class Adjustment:
    """One choice of what to hold fixed, so that a marker cannot be a mere sign of it.

    Attributes
    ----------
    columns
        Columns of the sample table, numeric or categorical, or features such as ``BRAF_mut``.
    general
        How many factors of the other drugs' responses to hold fixed too. The first is general sensitivity.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.Adjustment(("tissue", "batch"), general=1).words
    'tissue, batch and general sensitivity'
    """

    columns: tuple[str, ...] = ()
    general: int = 0

    def __call__(self) -> "Adjustment":  # vflow takes only callables and estimators as choices
        return self

    @property
    def words(self) -> str:
        """What it holds fixed, for a sentence."""
        shared = [GENERAL if self.general == 1 else f"{self.general} patterns that drugs share"] if self.general else []
        *others, last = [*self.columns, *shared] or ["nothing"]
        return f"{', '.join(others)} and {last}" if others else last

    def on(self, samples: pd.DataFrame, training: np.ndarray | None = None) -> Design:
        """Read its columns from a Dataset's samples, as `Design.of` does."""
        return Design.of(self.columns, samples, training)


def read_adjustments(
    choices: Mapping[str, Any], samples: pd.DataFrame, batches: tuple[str, ...] = ()
) -> dict[str, Adjustment]:
    """Read and check the choices of the axis: each is an `Adjustment`, a name, several names or None.

    Every choice holds the tissue and each of ``batches`` fixed too, unless one of them names it: then it is being
    varied on purpose.
    """
    read = {label: _read(label, choice, samples) for label, choice in choices.items()}
    named = {name for each in read.values() for name in each.columns}
    always = tuple(name for name in ("tissue", *batches) if name in samples and name not in named)
    read = {label: replace(each, columns=(*always, *each.columns)) for label, each in read.items()}
    for columns in {each.columns for each in read.values()}:
        Design.of(columns, samples)
    return read


def held_features(choices: Mapping[str, Any], data: Dataset) -> dict[str, tuple[str, str]]:
    """Return the table and the feature for each name in the choices that is no sample column, but names a feature.

    `Dataset.with_features_as_columns` makes sample columns of them, so that they are held fixed wherever one is.
    """
    names = (name for label, choice in choices.items() for name in _as_adjustment(label, choice).columns)
    others = dict.fromkeys(name for name in names if name not in {*data.samples.columns, *_GENERAL_NAMES})
    found = {name: data.feature_called(name) for name in others}
    return {name: feature for name, feature in found.items() if feature is not None}


def _as_adjustment(label: str, choice: Any) -> Adjustment:
    if not isinstance(choice, Adjustment):
        choice = Adjustment(choice() if callable(choice) else choice or ())
    given = [choice.columns] if isinstance(choice.columns, str) else choice.columns
    if not (isinstance(given, list | tuple | set) and all(isinstance(name, str) for name in given)):
        raise InputError(f"Adjustment {label!r} must name sample columns or features, not be {given!r:.80}.")
    if not (isinstance(choice.general, Integral) and int(choice.general) >= 0):
        raise InputError(f"Adjustment {label!r}: general is a number of factors, not {choice.general!r}.")
    return Adjustment(tuple(dict.fromkeys(sorted(given) if isinstance(given, set) else given)), int(choice.general))


def _read(label: str, choice: Any, samples: pd.DataFrame) -> Adjustment:
    given = _as_adjustment(label, choice)
    general = [name for name in given.columns if name in _GENERAL_NAMES and name not in samples]
    columns = tuple(name for name in given.columns if name not in general)
    unknown = [name for name in columns if name not in samples]
    if unknown:
        raise InputError(
            f"Cannot hold {some(unknown)} fixed: the samples have no such column, and no table has such a feature. "
            f"The columns are {some(samples.columns, 30)}; {GENERAL!r} can be named too."
        )
    return Adjustment(columns, max(given.general, int(bool(general))))
