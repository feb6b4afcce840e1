"""Open a user's file: tell its format, hold it to the size limits, and give its text line by line."""

import gzip
import zlib
from collections.abc import Callable, Generator
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np

from pcs_drug.errors import InputError
from pcs_drug.io import limits

FilePath = str | PathLike[str]
Lines = Generator[tuple[int, str], None, None]

# By content, as a ".xls" file is often plain text, and a browser may unpack a ".gz" without renaming it.
_SIGNATURES = {b"\x1f\x8b": "gzip", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls", b"PAR1\x15": "parquet"}


class Source:
    """A file that exists and is within the size limits.

    Attributes
    ----------
    name
        Its base name, for messages and records.
    format
        ``text``, ``gzip``, ``xlsx``, ``xls`` or ``parquet``.
    """

    def __init__(self, path: FilePath, encoding: str) -> None:
        self.path, self.encoding = Path(path).expanduser(), encoding
        self.name = self.path.name
        try:
            if not self.path.is_file():
                cause = "it is not a regular file" if self.path.exists() else "there is no such file"
                raise InputError(f"Cannot read {path}: {cause}. Check the path.")
            self.size = self.path.stat().st_size
            with self.path.open("rb") as file:
                start = file.read(8)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        limits.check(self.name, self.size, limits.MAX_BYTES, "bytes")
        self.format = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "text")
        self._open: Callable[..., IO] = gzip.open if self.format == "gzip" else open
        if self.format in ("text", "gzip"):
            self._scan()

    def _scan(self) -> None:
        """Go through the bytes without parsing, so that a damaged or enormous file costs little time and no memory."""
        counts = np.zeros(4, dtype=np.int64)
        try:
            with self._open(self.path, "rb") as file:
                while (block := np.frombuffer(file.read(2**18), dtype=np.uint8)).size:
                    counts += [np.count_nonzero(block == byte) for byte in b"\n,\t;"]
                    limits.check_expansion(self.name, self.size, file.tell())
                    limits.check(self.name, counts[0], limits.MAX_ROWS, "rows")
                    limits.check(self.name, counts[1:].max(), limits.MAX_VALUES, "values")
        except (EOFError, OSError, zlib.error) as error:
            cause = f"{self.name} is a truncated or damaged {self.format} file ({error})."
            raise InputError(f"{cause} Download it again.") from error

    def lines(self) -> Lines:
        """Yield each line with its number, from 1."""
        advice = "If it is text, state its encoding, such as encoding='cp1252' or 'utf-16', or save it as UTF-8."
        try:
            with self._open(self.path, "rt", encoding=self.encoding) as file:
                for number, line in enumerate(iter(lambda: file.readline(limits.MAX_LINE_LENGTH + 1), ""), 1):
                    limits.check(self.name, number, limits.MAX_ROWS, "rows")
                    limits.check(self.name, len(line), limits.MAX_LINE_LENGTH, "characters in a line")
                    if "\0" in line:
                        raise InputError(f"{self.name}, line {number}: zero bytes are not text. {advice}")
                    yield number, line.removeprefix("\ufeff")
        except UnicodeError as error:
            raise InputError(f"{self.name} is not {self.encoding} text ({error}). {advice}") from error
        except LookupError as error:
            raise InputError(f"Cannot read {self.name}: {self.encoding!r} is not a known text encoding.") from error
