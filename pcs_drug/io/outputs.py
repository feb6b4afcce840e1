"""Write a set of result files, all or none, without ever replacing a file of the user's.

A file is ours for as long as it has the content that we gave it. Its hash is kept in a hidden folder beside it.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pandas as pd

from pcs_drug.errors import InputError
from pcs_drug.io.export import csv_bytes

RECORDS = ".pcs_drug"

_inputs: set[tuple[int, ...]] = set()


def protect(path: str | os.PathLike[str]) -> None:
    """Note that a file was read as an input. This process will not replace it under any name, even if we wrote it."""
    _inputs.add(_identity(Path(path)))


def check_targets(paths: Iterable[str | os.PathLike[str]]) -> None:
    """Raise `InputError` unless `write_files` may write all of these files. Call it before the long work."""
    refusals = []
    for path in map(Path, paths):
        with _naming(path):
            reason = _refusal(path)
        if reason:
            refusals.append(f"{path} {reason}")
    if refusals:
        advice = "Move or delete what is in the way, or write somewhere else."
        raise InputError(
            f"Cannot write the results: {'; '.join(dict.fromkeys(refusals))}. No file was changed. {advice}"
        )


def write_files(files: Mapping[Path, bytes | pd.DataFrame], *, outdated: Iterable[Path] = ()) -> None:
    """Write all of these files or, after an `InputError`, none. Tables become CSV, and folders are made.

    Parameters
    ----------
    files
        The content of each file. They appear in this order.
    outdated
        Files that an earlier run may have left, and that would contradict this one. Those that are ours, unedited
        and not among ``files`` are removed.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for content in (b"first", b"second"):
    ...         write_files({Path(folder, "notes.txt"): content})
    ...     Path(folder, "notes.txt").read_text()
    'second'
    """
    contents = {path: each if isinstance(each, bytes) else csv_bytes(each) for path, each in files.items()}
    check_targets(contents)
    removed = [path for path in dict.fromkeys(outdated) if path not in contents and _is_ours(path)]
    old = [path for path in (*removed, *contents) if path.exists()]
    drafts = {path: _scratch(path) for path in contents}
    aside = {path: _scratch(path) for path in old}
    with ExitStack() as undo:
        for path, content in contents.items():
            with _naming(path):
                drafts[path].parent.mkdir(parents=True, exist_ok=True)
                undo.callback(_discard, drafts[path])
                with drafts[path].open("wb") as file:
                    file.write(content)
                    os.fsync(file.fileno())
        # Every old file leaves before a new one comes, so that not even kill -9 leaves the two mixed.
        for path in old:
            with _naming(path):
                path.replace(aside[path])
                undo.callback(aside[path].replace, path)
        for path, content in contents.items():
            with _naming(path):
                undo.callback(_restore_record, path, _recorded(path))
                _record(path).write_text(hashlib.sha256(content).hexdigest())
                drafts[path].replace(path)
                undo.callback(path.unlink)
        undo.pop_all()
    for path in (*aside.values(), *map(_record, removed)):
        _discard(path)


def _refusal(path: Path) -> str | None:
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir():
        return f"needs the folder {folder}, and a file is in its place"
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"would go in {folder}, which you have no permission to write to"
    if not os.path.lexists(path):
        return None
    if path.exists() and _identity(path) in _inputs:
        return "is an input of this study"
    if not _is_ours(path):
        return "has changed since pcs_drug wrote it" if _recorded(path) else "exists, and pcs_drug did not write it"
    path.replace(path)  # changes nothing, but fails on Windows while another program has the file open
    return None


def _is_ours(path: Path) -> bool:
    with _naming(path):
        if path.is_symlink() or not path.is_file() or _identity(path) in _inputs:
            return False
        recorded = _recorded(path)
        if recorded is None:
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == recorded


def _identity(path: Path) -> tuple[int, ...]:
    """The same through any link. Size and time tell a file from a later one that is given its number."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _record(path: Path) -> Path:
    return path.parent / RECORDS / f"{path.name}.sha256"


def _recorded(path: Path) -> str | None:
    return _record(path).read_text("ascii", "replace") if _record(path).exists() else None


def _restore_record(path: Path, recorded: str | None) -> None:
    if recorded is None:
        _discard(_record(path))
    else:
        _record(path).write_text(recorded)


def _scratch(path: Path) -> Path:
    return path.parent / RECORDS / f"{uuid4().hex}.partial"


def _discard(path: Path) -> None:
    """Remove a file of the hidden folder, and the folder with the last of them."""
    with suppress(OSError):
        path.unlink(missing_ok=True)
        path.parent.rmdir()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = " If another program, such as Excel, has it open, close it." * isinstance(error, PermissionError)
        raise InputError(f"Cannot write {path}: {error.strerror or error}. No file was changed.{advice}") from error
