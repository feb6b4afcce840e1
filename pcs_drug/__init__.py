"""Which features predict a drug's effect, and would that finding survive other reasonable choices?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `--help` and worker processes pay only for what they touch.
_HOMES = {
    "data.dataset": ["Dataset"],
    "data.measure": ["Measure"],
    "decisions": ["Decision"],
    "engine.archive": ["read_store"],
    "engine.estimators": ["when_perturbed"],
    "engine.importance": ["with_importance"],
    "errors": ["InputError", "StoreError"],
    "grid.axes": ["View", "bootstrap", "kfold", "leave_tissue_out", "noise", "splits", "subsample", "views", "vset"],
    "grid.grid": ["Conventions"],
    "io": ["read_gmt", "read_omics", "read_response", "read_samples"],
    "preprocessing": [
        "DropIncomplete",
        "Impute",
        "Log",
        "MinVariance",
        "Scale",
        "TopCorrelation",
        "TopLasso",
        "TopVariance",
    ],
    "protocols.stadrip": ["stadrip"],
    "study": ["Study"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_SUBPACKAGES = ["datasets", "metrics", "models", "plot", "protocols"]
__all__ = sorted([*_HOME_OF, *_SUBPACKAGES])


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOME_OF:
        return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
