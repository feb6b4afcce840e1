"""Content hashes, and the one rule about code.

Our code and that of the known `libraries` counts by name and version. Any other code is a user's own. No hash can
cover all that such code may read, so what it gave is reused within one study only, unless it is `versioned`.
"""

import os
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from types import BuiltinFunctionType, FunctionType, MappingProxyType, MethodType, NoneType
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.engine.libraries import library_module, version
from pcs_drug.errors import InputError

DIGEST_BYTES = 16
_SCALARS = {str, NoneType, bool, int, float, bytes, complex}


@dataclass(frozen=True, eq=False)
class Versioned:
    """A choice, or a part of one, with the version that the user has declared for all of their code in it."""

    code: Any
    version: str

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.code(*args, **keywords)

    def __repr__(self) -> str:
        return getattr(self.code, "__name__", None) or repr(self.code)


def versioned(code: Any, version: str | int) -> Any:
    """Let a study resume what your own model, step or perturbation gave in an earlier one.

    Without this, your code runs again in every new `Study`. With it, stored results are used for as long as the
    version, the label, the code's name and its parameters are the same. Change the version whenever you edit the
    code or anything that it reads.

    Parameters
    ----------
    code
        A function, an estimator, a Pipeline or a search, or a list of steps.
    version
        Any text or number.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> step = pcs.versioned(lambda X: X.clip(-3, 3), "1")
    """
    if isinstance(code, type) or not isinstance(version, str | int):
        raise InputError("versioned takes a function or an estimator, and then its version: versioned(Model(), '1').")
    return Versioned(code, str(version))


@dataclass
class Identity:
    """A hash of some values, and an account of the code in them."""

    digest: bytes = b""
    libraries: dict[str, str] = field(default_factory=dict)  #: the version of each library module in use
    user_modules: set[str] = field(default_factory=set)  #: the modules that hold the user's own code
    resumable: bool = True  #: False if some of that code has no version, so that the hash holds for one study only


def identify(*values: Any) -> Identity:
    """Hash values. A user's code counts by its name and parameters alone, so heed ``resumable``."""
    hasher = _Hasher()
    hasher.add(values)
    hasher.identity.digest = hasher.state.digest()[:DIGEST_BYTES]
    return hasher.identity


def fingerprint(*values: Any) -> bytes:
    """Return a hash that is the same in any process, and only for values that would give the same results.

    Values that hold a user's code without a version never get the same hash twice. Hash what that code gave instead.
    """
    identity = identify(*values)
    return identity.digest if identity.resumable else os.urandom(DIGEST_BYTES)


def digest(content: bytes) -> bytes:
    """Return the hash of some bytes."""
    return sha256(content).digest()[:DIGEST_BYTES]


class _Hasher:
    """Breaks values into scalars and arrays, and hashes those."""

    def __init__(self) -> None:
        self.identity = Identity()
        self.state = sha256()
        self._ancestors: list[int] = []
        self._is_versioned = False

    def add(self, value: Any) -> None:
        is_flat = type(value) in (list, tuple) and _SCALARS.issuperset(map(type, value))
        if is_flat or type(value) in _SCALARS or isinstance(value, np.generic):
            self.state.update(f"{value!r};".encode(errors="backslashreplace"))
        elif type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            self.state.update(f"{value.dtype}{value.shape};".encode())
            self.state.update(value.ravel().view(np.uint8))
        elif id(value) in self._ancestors:
            self.add(f"ancestor {self._ancestors.index(id(value))}")
        else:
            self._add_parts(value)

    def _add_parts(self, value: Any) -> None:
        was_versioned = self._is_versioned
        self._is_versioned |= isinstance(value, Versioned)
        self._ancestors.append(id(value))
        self.state.update(b"(")
        for part in self._parts(value):
            self.add(part)
        self.state.update(b")")
        self._ancestors.pop()
        self._is_versioned = was_versioned

    def _parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, MappingProxyType):
            return value.items()
        is_named = isinstance(value, type | FunctionType | BuiltinFunctionType | np.ufunc)
        module = library_module(value)
        if module is not None:
            self.identity.libraries[module] = version(module)
            return [module, getattr(value, "__qualname__", value.__name__), version(module)]
        if is_named or library_module(type(value)) is None:
            return self._user_parts(value, value if is_named else type(value))
        return self._library_parts(value)

    def _library_parts(self, value: Any) -> Iterable[Any]:
        """Return all that an instance of a library's class holds, since a user's code may be anywhere in it."""
        match value:
            case Versioned():
                return [value.version, value.code]
            case list() | tuple():
                return [type(value).__name__, *value]
            case dict():
                return [getattr(value, "default_factory", None), *value.items()]
            case Set() if all(type(member) is str for member in value):
                return ["set", sorted(value)]
            case Set():
                return ["set", *sorted(value, key=lambda member: identify(member).digest)]
            case np.ndarray() if value.dtype.hasobject:
                return [value.shape, value.tolist()]
            case pd.Index():
                return [list(value.names), value.tolist()]
            case pd.Series():
                return [value.index, value.to_numpy(), value.name, str(value.dtype), value.attrs]
            case pd.DataFrame():
                return [*value.axes, value.to_numpy(), repr(value.dtypes.tolist()), value.attrs]
            case partial():
                return [value.func, value.args, value.keywords]
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # it cannot say what it holds
            recipe = None
        if not isinstance(recipe, tuple):
            return self._user_parts(value, type(value))
        return [type(value), *recipe[:3], *(list(items or ()) for items in recipe[3:5])]

    def _user_parts(self, value: Any, code: Any) -> Iterable[Any]:
        """Return the name of a user's function or class, and the parameters of ``value``, which is or has that code."""
        self.identity.user_modules.add(str(getattr(code, "__module__", "")))
        name = getattr(code, "__qualname__", code.__name__)
        if not self._is_versioned:
            self.identity.resumable = False
            has_parameters = value is not code and hasattr(value, "get_params")
            return [name, value.get_params(deep=False) if has_parameters else None]
        return [name, _parameters(value)]


def _parameters(value: Any) -> Any:
    """Return what sets a function or an object apart from others that have the same code."""
    if isinstance(value, FunctionType):
        return [value.__defaults__, value.__kwdefaults__, [cell.cell_contents for cell in value.__closure__ or ()]]
    if isinstance(value, type):
        return None
    try:
        return [list(value.items()) if isinstance(value, Mapping) else None, value.__reduce_ex__(4)[1:3]]
    except Exception:  # a lock, a module or the like
        return None
