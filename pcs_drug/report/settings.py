"""An estimator's or a split's settings, in one line."""

import inspect
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from pcs_drug.wording import portable

_ITEMS_SHOWN, _LONGEST = 6, 200


def describe(value: Any) -> str:
    """Name an object with the parameters that differ from their defaults. Long collections are only counted.

    >>> from sklearn.linear_model import LassoCV
    >>> describe(LassoCV(cv=3, alphas=np.arange(1, 100)))
    'LassoCV(alphas=[99 values], cv=3)'
    """
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__name__
    if hasattr(value, "get_params") or is_dataclass(value):
        return f"{type(value).__name__}({', '.join(f'{name}={describe(v)}' for name, v in _changed(value).items())})"
    if isinstance(value, Mapping | list | tuple | np.ndarray) or hasattr(value, "iloc"):
        if isinstance(value, list | tuple | np.ndarray) and len(value) <= _ITEMS_SHOWN:
            return f"[{', '.join(map(describe, value))}]"
        return f"[{len(value):,} {'entries' if isinstance(value, Mapping) else 'values'}]"
    return f"{value:.4g}" if isinstance(value, float) else portable(repr(value))[:_LONGEST]


def _changed(value: Any) -> dict[str, Any]:
    if is_dataclass(value):  # all its fields, since a split's shares are of interest even at their defaults
        return {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
    defaults = {name: each.default for name, each in inspect.signature(type(value)).parameters.items()}
    return {
        name: given for name, given in value.get_params(deep=False).items() if repr(given) != repr(defaults.get(name))
    }
