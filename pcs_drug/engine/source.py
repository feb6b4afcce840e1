"""Hash the part of our own source that decides a result. A version number would miss an edit."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
#: A fit may run any code in or under these, and whatever they import.
_FITTING = "pcs_drug.solvers", "pcs_drug.models", "pcs_drug.preprocessing", "pcs_drug.engine.attempt"
#: Imports of these are not followed: what they give is hashed by its content, or they only carry work and results.
_NEUTRAL = {"pcs_drug", "pcs_drug.errors", "pcs_drug.data.dataset"} | {
    f"pcs_drug.engine.{name}" for name in ("execution", "fingerprint", "jobs", "store")
}

# Parsing would take a hundred times as long, and its result differs between versions of Python.
_STRING = r'''"""(?:\\.|[^\\])*?"""|\'\'\'(?:\\.|[^\\])*?\'\'\'|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\''''
_COMMENT = re.compile(rf"({_STRING})|#[^\n]*", re.DOTALL)
_DOCSTRING_OR_SPACE = re.compile(
    rf'(\A|:)\s*^ *r?"""(?:\\.|[^\\])*?"""|({_STRING})|\s+(?=\n)', re.DOTALL | re.MULTILINE
)
_IMPORT = re.compile(r"^ *(?:from (pcs_drug[\w.]*) import (\([^)]*\)|.*)|import (pcs_drug[\w.]*))", re.MULTILINE)


class Sources:
    """The modules of a copy of the package, as they are now."""

    def __init__(self, package: Path) -> None:
        self._texts: dict[str, str] = {}
        self._code: dict[str, str] = {}
        for file in package.rglob("*.py"):
            parts = file.relative_to(package).with_suffix("").parts
            if all(map(str.isidentifier, parts)):  # editors leave files such as .#path.py
                name = ".".join(("pcs_drug", *parts)).removesuffix(".__init__")
                self._texts[name] = file.read_text(encoding="utf-8")

    def fitting(self) -> list[str]:
        """Name the modules whose code a task may run."""
        return self.reached(name for name in self._texts if f"{name}.".startswith(tuple(f"{f}." for f in _FITTING)))

    def reached(self, modules: Iterable[str]) -> list[str]:
        """Name these modules, and all of ours that they import, directly or not."""
        found = set()
        waiting = list(modules)
        while waiting:
            name = waiting.pop()
            if name in self._texts and name not in found:
                found.add(name)
                waiting += set(self._imports(name)) - _NEUTRAL
        return sorted(found)

    def digest(self, modules: Iterable[str]) -> str:
        """Return a hash of these modules' code, wherever they lie and however their lines end."""
        return blake2b("\0".join(map(self.code, modules)).encode(), digest_size=8).hexdigest()

    def code(self, module: str) -> str:
        """Return a module's text without comments, docstrings and blank lines."""
        if module not in self._code:
            self._code[module] = _DOCSTRING_OR_SPACE.sub(r"\1\2", _COMMENT.sub(r"\1", self._texts[module])).strip()
        return self._code[module]

    def _imports(self, module: str) -> Iterator[str]:
        for origin, names, whole in _IMPORT.findall(self.code(module)):
            yield origin or whole
            yield from (f"{origin}.{name}" for name in re.findall(r"\w+", names))


#: Read at import, because a process goes on running what it loaded, whatever happens to the files.
LOADED = Sources(PACKAGE)
