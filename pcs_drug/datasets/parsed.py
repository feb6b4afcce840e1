"""Keep a large file's parsed matrix, so that its text is read only once."""

import hashlib
import json
import os
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import pcs_drug


def recall(source: Path, folder: Path) -> pd.DataFrame | None:
    """Return the matrix that `keep` stored in ``folder``, unless ``source`` or the package has changed since."""
    with (
        suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
        _entry(source, folder).open("rb") as file,
        np.load(file) as arrays,
    ):
        labels = json.loads(arrays["labels"].tobytes())
        if labels["stamp"] == stamp_of(source):
            matrix = pd.DataFrame(arrays["values"], labels["index"], labels["columns"], copy=False)
            matrix.attrs = labels["attrs"]
            return matrix
    return None


def keep(matrix: pd.DataFrame, source: Path, stamp: list[object], folder: Path) -> None:
    """Store a matrix with its ``attrs``, whole or not at all. ``stamp`` is that of ``source`` before it was read.

    A folder that is full or read-only costs only the time to parse again.
    """
    labels = {"stamp": stamp, "index": matrix.index.tolist(), "columns": matrix.columns.tolist(), "attrs": matrix.attrs}
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch, "draft.npz")
            np.savez(draft, values=matrix.to_numpy(), labels=np.frombuffer(json.dumps(labels).encode(), np.uint8))
            os.replace(draft, _entry(source, folder))


def stamp_of(source: Path) -> list[object]:
    """Return what changes when a file is edited or replaced, or when it would be parsed by other code."""
    status = source.stat()
    return [pcs_drug.__version__, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _entry(source: Path, folder: Path) -> Path:
    place = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:12]
    return folder / f"{source.stem}-{place}.npz"
