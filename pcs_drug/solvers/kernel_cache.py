"""Keep compiled kernels for later processes.

numba's own cache looks only at the file that defines a kernel, though it compiles in what the kernel calls, so an
upgrade can run old code. It also needs a writable folder, and numbers its files in a way that two processes can race
on. Here each compiled kernel is one file, named by all that went into it, which is written whole or not at all.
"""

import ast
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

#: Beyond this many bytes, the kernels that were used longest ago are deleted. One release's take about 1 MB.
CACHE_BYTES = 50_000_000
_ROOT = Path(__file__).parent.parent.parent
_DIGEST_BYTES = 16
#: numba's settings that change the machine code, besides those that name the processor.
_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


def cache_folder() -> Path:
    """Return the folder of compiled kernels: under ``NUMBA_CACHE_DIR`` if that is set, or else the user's cache."""
    chosen = numba.config.CACHE_DIR
    return Path(chosen, "pcs_drug_kernels") if chosen else user_cache_path("pcs_drug", appauthor=False) / "kernels"


class KernelCache(NullCache):
    """The files of one kernel. Where they cannot be read or written, the kernel is compiled for this process alone."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._sources = _sources(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            file = self._file(signature, context.codegen())
            content = file.read_bytes()
            if self._is_current() and content[:_DIGEST_BYTES] == _digest(content[_DIGEST_BYTES:]):
                with suppress(OSError):
                    os.utime(file)
                return CompileResult._rebuild(context, *pickle.loads(content[_DIGEST_BYTES:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            if result.library.has_dynamic_globals or not self._is_current():
                return
            file = self._file(signature, result.codegen)
            content = dumps(result._reduce())
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=file.parent, suffix=file.suffix, delete=False) as draft:
                draft.write(_digest(content) + content)
            os.chmod(draft.name, file.parent.stat().st_mode & 0o666)  # an image's cache may be filled by another user
            os.replace(draft.name, file)
            _prune(file.parent)

    def _file(self, signature: Any, codegen: Any) -> Path:
        code = sorted(_parse(text)[0] for text in self._sources.values())
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        settings = [getattr(numba.config, name, None) for name in _SETTINGS]
        key = _digest(repr((code, versions, settings, codegen.magic_tuple(), str(signature))).encode())
        return cache_folder() / f"{self._name}-{key.hex()}.kernel"

    def _is_current(self) -> bool:
        """After an edit under a running process, nobody knows which of its modules were loaded before the edit."""
        return all(file.read_bytes() == text for file, text in self._sources.items())


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=_DIGEST_BYTES).digest()


def _sources(file: Path) -> dict[Path, bytes]:
    """Return the text of a module, and of all the modules of this package that it imports, however indirectly."""
    sources = {}
    pending = [file]
    while pending:
        file = pending.pop()
        if file not in sources:
            sources[file] = _first_seen(file)
            pending += _parse(sources[file])[1]
    return sources


@cache
def _first_seen(file: Path) -> bytes:
    return file.read_bytes()


@cache
def _parse(text: bytes) -> tuple[bytes, list[Path]]:
    """Return a digest of a module's code, without its comments and docstrings, and our files that it imports."""
    tree = ast.parse(text)
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
    files = [_ROOT / f"{name.replace('.', '/')}.py" for name in names if name.startswith("pcs_drug.")]
    return _digest(ast.dump(tree).encode()), [file for file in files if file.exists()]


def _prune(folder: Path) -> None:
    total = 0
    for file in sorted(folder.glob("*.kernel"), key=os.path.getmtime, reverse=True):
        total += file.stat().st_size
        if total > CACHE_BYTES:
            file.unlink()
