"""Open a user's file: tell its format, hold it to the size limits, and give its text."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat, takewhile
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np

from pcs_drug.errors import InputError
from pcs_drug.io import limits
from pcs_drug.io.outputs import protect
from pcs_drug.wording import some

FilePath = str | PathLike[str]
Lines = Iterator[tuple[int, str]]

# By content, as a ".xls" file is often plain text, and a browser may unpack a ".gz" without renaming it.
_SIGNATURES = {
    b"\x1f\x8b": "gzip", b"\xfd7zXZ": "xz", **{b"BZh%d1AY" % level: "bz2" for level in range(1, 10)},
    b"PK\x03\x04": "zip", b"\xd0\xcf\x11\xe0": "xls", b"PAR1\x15": "parquet", b"\x89HDF": "h5ad",
}  # fmt: skip
_OPENERS: dict[str, Callable[..., Any]] = {"text": open, "gzip": gzip.open, "xz": lzma.open, "bz2": bz2.open}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_WORKBOOK_PARTS = ("xl/", "content.xml")
_LINES_IN_A_CELL = 1000


class InputFile:
    """A file that exists and is within the size limits.

    Attributes
    ----------
    name
        Its base name, for messages and records.
    format
        ``text``, ``gzip``, ``xz``, ``bz2``, ``zip``, ``xlsx``, ``xls``, ``parquet`` or ``h5ad``.
    n_lines
        The number of line breaks in its text.
    """

    def __init__(self, path: FilePath, encoding: str, member: str | None = None) -> None:
        self.path = Path(path).expanduser()
        self.encoding = encoding
        self.n_lines = 0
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
        protect(self.path)
        limits.check(self.name, self.size, limits.MAX_BYTES, "bytes")
        self.format = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "text")
        self._member = self._choose_member(member) if self.format == "zip" else ""
        self.is_text = self.format in (*_OPENERS, "zip")
        if self.is_text:
            self._scan()

    def _choose_member(self, wanted: str | None) -> str:
        """Return the file to read in a zip archive, unless the archive is a workbook."""
        try:
            with zipfile.ZipFile(self.path) as archive:
                names = archive.namelist()
        except _DAMAGE as error:
            raise InputError(
                f"{self.name} is a truncated or damaged zip archive or Excel workbook ({error}). Download it again."
            ) from error
        if any(name.startswith(_WORKBOOK_PARTS) for name in names):
            self.format = "xlsx"
            return ""
        files = [name for name in names if not name.endswith("/") and not Path(name).name.startswith(".")]
        tables = [name for name in files if not Path(name).name.lower().startswith(("readme", "licen", "manifest"))]
        found = [name for name in files if wanted in (name, Path(name).name)] if wanted else tables
        if len(found) != 1:
            raise InputError(f"{self.name} holds {some(files, 25)}. Name the one to read with sheet=, or unpack it.")
        if found[0].lower().endswith((".xlsx", ".xls", ".parquet", ".h5ad", ".gz")):
            raise InputError(f"{self.name} holds {found[0]!r}, which is not plain text. Unpack it, and read that file.")
        return found[0]

    def _open(self) -> IO[bytes]:
        if self.format != "zip":
            return _OPENERS[self.format](self.path, "rb")
        with zipfile.ZipFile(self.path) as archive:  # the member keeps the file open
            return archive.open(self._member)

    def _scan(self) -> None:
        """Go through the bytes without parsing, so that a damaged or enormous file costs little time and no memory."""
        counts = np.zeros(4, dtype=np.int64)
        try:
            with self._open() as file:
                for content in iter(partial(file.read, 2**18), b""):
                    block = np.frombuffer(content, dtype=np.uint8)
                    counts += [np.count_nonzero(block == byte) for byte in b"\n,\t;"]
                    limits.check_expansion(self.name, self.size, file.tell())
                    limits.check(self.name, counts[0], limits.MAX_LONG_ROWS, "rows")
                    limits.check(self.name, counts[1:].max(), limits.MAX_VALUES, "values")
        except _DAMAGE as error:
            cause = f"{self.name} is a truncated or damaged {self.format} file ({error})."
            raise InputError(f"{cause} Download it again.") from error
        self.n_lines = int(counts[0])

    def blocks(self, size: int, first: int = 0) -> Iterator[tuple[int, int, str]]:
        """Yield blocks of whole lines, each after the number of its first line and how many it has.

        A block has about ``size`` characters, and the first about ``first``, if that is given.
        """
        advice = "If it is text, state its encoding, such as encoding='cp1252' or 'utf-16', or save it as UTF-8."
        number = 1
        try:
            with self._open() as raw, io.TextIOWrapper(raw, self.encoding) as file:
                for block in takewhile(bool, map(file.read, chain([first or size], repeat(size)))):
                    block = self._completed(block, file).removeprefix("\ufeff").removesuffix("\n")
                    if "\0" in block:
                        number += block.count("\n", 0, block.index("\0"))
                        raise InputError(f"{self.name}, line {number}: zero bytes are not text. {advice}")
                    n_lines = block.count("\n") + 1
                    yield number, n_lines, block
                    number += n_lines
                    limits.check(self.name, number - 1, limits.MAX_LONG_ROWS, "rows")
        except UnicodeError as error:
            raise InputError(f"{self.name} is not {self.encoding} text ({error}). {advice}") from error
        except LookupError as error:
            raise InputError(f"Cannot read {self.name}: {self.encoding!r} is not a known text encoding.") from error

    def _completed(self, block: str, file: IO[str]) -> str:
        """Read on to the end of the line, and further while a quoted cell is open."""
        parts = [block]
        quotes = block.count('"') if '"' in block else 0
        while len(parts) == 1 or (quotes % 2 and parts[-1] and len(parts) < _LINES_IN_A_CELL):
            parts.append(file.readline(limits.MAX_LINE_LENGTH + 1))
            limits.check(self.name, len(parts[-1]), limits.MAX_LINE_LENGTH, "characters in a line")
            quotes += parts[-1].count('"')
        return "".join(parts)

    def lines(self) -> Lines:
        """Yield each line with its number, from 1."""
        for first, _, block in self.blocks(min(2**16, limits.MAX_LINE_LENGTH)):
            yield from enumerate(block.split("\n"), first)
