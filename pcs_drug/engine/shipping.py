"""Send work to another process, so that it runs the code that this process has."""

import importlib
import pickle
import sys
from contextlib import ExitStack
from functools import cached_property
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakValueDictionary

import cloudpickle

from pcs_drug.engine.libraries import is_installed, library_versions, version
from pcs_drug.engine.work import Work
from pcs_drug.errors import InputError

_MAIN = {"__main__", "__mp_main__", "pcs_drug"}


class OtherCodeError(InputError):
    """A worker cannot get the code that the study has."""


class Packed:
    """A pickled batch. A worker that is a thread of this process takes the items themselves.

    Unpickling a class where it was pickled would cut its methods off from their module's variables.
    """

    def __init__(self, items: list[Any], content: bytes) -> None:
        self.items = items
        self.content = content
        self.token = uuid4().hex
        _under_way[self.token] = self

    def __getstate__(self) -> dict[str, Any]:
        return {"content": self.content, "token": self.token}


_under_way: WeakValueDictionary[str, Packed] = WeakValueDictionary()
#: In a worker, the study whose own code it ran last.
_latest_study = [b""]


class Manifest(NamedTuple):
    """The code that a run needs."""

    versions: dict[str, str]
    user_modules: set[str]
    study: bytes

    @classmethod
    def of(cls, work: Work) -> "Manifest":
        return cls(library_versions() | work.code.libraries, work.code.user_modules, work.study)

    def unpack(self, packed: Packed) -> list[Any]:
        """Load a batch in a worker."""
        differing = [f"{name} {version(name)} for {v}" for name, v in self.versions.items() if version(name) != v]
        if differing:
            raise OtherCodeError(
                f"A worker has {', '.join(differing)}. Its results could differ: start the workers from the same "
                "environment, and restart Python after upgrading or editing a package."
            )
        if packed.token in _under_way:
            return _under_way[packed.token].items
        if self.user_modules and _latest_study[0] != self.study:
            _latest_study[0] = self.study
            _forget(self.user_modules | set(_uninstalled_modules()))
        try:
            return pickle.loads(packed.content)
        except Exception as error:
            raise InputError(
                f"A worker cannot load a model, preprocessing step or perturbation ({type(error).__name__}: {error}). "
                "Install its code where the workers run, or run without workers (n_jobs=1)."
            ) from error


class Packer:
    """Pickles batches here, where an error can be traced to a choice.

    The user's modules travel as they are in memory, like the code of a notebook. If they cannot, workers that
    ``may_import`` take them from their own files.
    """

    def __init__(self, work: Work, may_import: bool) -> None:
        self._work = work
        self._may_import = may_import

    def __call__(self, batch: list[Any]) -> Packed:
        try:
            with ExitStack() as registered:
                for module in self._modules:
                    cloudpickle.register_pickle_by_value(module)
                    registered.callback(cloudpickle.unregister_pickle_by_value, module)
                return Packed(batch, cloudpickle.dumps(batch))
        except Exception as error:
            packed = self._by_reference(batch)
            if not self._may_import:
                raise OtherCodeError(f"A module of yours cannot be sent to them as it is now ({error}).") from error
            return packed

    @cached_property
    def _modules(self) -> list[Any]:
        names = set(_uninstalled_modules()) if self._work.code.user_modules else set()
        return [sys.modules[name] for name in names - cloudpickle.list_registry_pickle_by_value()]

    def _by_reference(self, batch: list[Any]) -> Packed:
        try:
            return Packed(batch, cloudpickle.dumps(batch))
        except Exception as error:
            choices = (each for item in batch for each in self._work.choices(item).items())
            culprit = next((name for name, choice in choices if not _can_be_pickled(choice)), "A task")
            raise InputError(
                f"{culprit} cannot be pickled, so it cannot be sent to a worker ({error}). Keep locks, open files and "
                "connections out of it and of the global variables that it reads, or run without workers (n_jobs=1)."
            ) from error


def _can_be_pickled(value: Any) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:
        return False
    return True


def _files() -> dict[str, str]:
    """Return the file of each loaded module that is neither the script's nor ours."""
    modules = {name: getattr(module, "__dict__", {}) for name, module in list(sys.modules.items())}
    return {
        name: members["__file__"]
        for name, members in modules.items()
        if isinstance(members.get("__file__"), str) and members.get("__name__") == name and _package(name) not in _MAIN
    }


def _uninstalled_modules() -> list[str]:
    return [name for name, file in _files().items() if file.endswith(".py") and not is_installed(file)]


def _forget(modules: set[str]) -> None:
    """Make a worker that we cannot start anew, such as Dask's, import the packages of these modules again."""
    files = _files()
    compiled = {_package(name) for name, file in files.items() if not file.endswith(".py")}  # these load only once
    packages = set(map(_package, modules)) - compiled - sys.stdlib_module_names
    for name in files:
        if _package(name) in packages:
            del sys.modules[name]
    importlib.invalidate_caches()


def _package(module: str) -> str:
    return module.partition(".")[0]
