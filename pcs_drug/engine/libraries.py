"""Tell the code of libraries from a user's own, and say which version of a library this process has.

Being installed does not make a package a library: a lab's own is edited and installed again under the same version,
and reads files of its own. So libraries are known by name.
"""

import sys
import sysconfig
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from pcs_drug.engine.source import LOADED

#: Every fit depends on these.
_FOUNDATIONS = ("pcs_drug", "numpy", "scipy", "sklearn", "numba")
#: Public packages whose estimators give the same for the same data, parameters and version.
_LIBRARIES = {
    "numpy", "scipy", "pandas", "sklearn", "xgboost", "lightgbm", "catboost", "skglm", "celer", "glum", "imblearn",
    "feature_engine", "mlxtend", "imodels", "ngboost", "pygam",
}  # fmt: skip
#: The parts of Python that hold plain values and functions.
_PYTHON = {"builtins", "collections", "copyreg", "datetime", "functools", "itertools", "math", "operator", "_operator"}
#: What our modules import only during a fit.
_LATE_IMPORTS = {"pcs_drug.models.xvae": "torch"}


def library_versions() -> dict[str, str]:
    """Return the versions that every task depends on."""
    return {name: version(name) for name in _FOUNDATIONS}


def library_module(code: Any) -> str | None:
    """Return the module of ours, of Python or of a library that offers this very function or class, if any does."""
    if not (callable(code) and isinstance(getattr(code, "__name__", None), str)):
        return None
    module = getattr(code, "__module__", None) or "scipy.special"  # its ufuncs name no module
    if not _is_library(module.partition(".")[0]):
        return None
    # A user's wrapper may have taken over the name and the module of what it wraps.
    found: Any = sys.modules.get(module)
    for name in getattr(code, "__qualname__", code.__name__).split("."):
        found = getattr(found, name, None)
    return module if getattr(found, "__func__", found) is code else None


def _is_library(package: str) -> bool:
    if package in _LIBRARIES:  # but not a checkout of one, or a user's file of the same name
        return is_installed(getattr(sys.modules.get(package), "__file__", None) or "")
    return package == "pcs_drug" or package in _PYTHON


@cache
def is_installed(file: str) -> bool:
    """Tell whether a file belongs to Python or to an installed package."""
    path = Path(file)
    homes = (sysconfig.get_path(name) for name in ("purelib", "stdlib", "platstdlib"))
    return bool({"site-packages", "dist-packages"} & {*path.parts}) or any(map(path.is_relative_to, homes))


@cache
def version(module: str) -> str:
    """Return what identifies the code of a library's module. Ours counts by its source."""
    package = module.partition(".")[0]
    if module == "pcs_drug":
        return LOADED.digest(LOADED.fitting())
    if package == "pcs_drug":
        late = version(_LATE_IMPORTS[module]) if module in _LATE_IMPORTS else ""
        return version(package) + LOADED.digest(LOADED.reached([module])) + late
    if package in _PYTHON:
        return ""
    # What is loaded counts, if an upgrade has replaced the files since.
    loaded = getattr(sys.modules.get(package), "__version__", None)
    return loaded or metadata.version({"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}.get(package, package))
