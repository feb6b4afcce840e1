"""The predictor's file: a zip archive of a JSON description and of arrays of numbers.

``predictor.json``
    ``format``, ``version``, a few facts for a human reader, and ``predictor``: a tree of objects, each of which has a
    ``type`` and that class's fields. ``sha256`` is the checksum of all the rest of the file.
``arrays/<dtype>.npy``
    All arrays of one type, end to end. An array in the tree gives its type, its start and its shape.
``estimators.skops``
    The scikit-learn objects that have no plain form, if there are any.

Format 2 added the checksum, the form ``Standardise``, trees in double precision, and an intake's ``corrections``.
Format 1 is the same without those, so one reader opens both.
"""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import numpy as np

import pcs_drug
from pcs_drug.errors import InputError
from pcs_drug.predictor import foreign
from pcs_drug.predictor.foreign import Estimator
from pcs_drug.solvers.forms import Form

FORMAT = "pcs_drug predictor"
VERSION = 2
#: The most that a file may hold once it is unpacked, and the most of that which may be JSON.
MOST_BYTES = 2**31
MOST_JSON_BYTES = 2**27
#: Beyond `ANY_FILE_BYTES`, a file may unpack to only so many times its size.
MOST_GROWTH = 100
ANY_FILE_BYTES = 2**28
_DESCRIPTION = "predictor.json"
_ESTIMATORS = "estimators.skops"
_CHECKSUM = "sha256"


class TooLarge(InputError):
    """A predictor's file is past the stated limits."""


def dumps(predictor: Any, parts: Iterable[type], about: Mapping[str, Any], examples: np.ndarray | None) -> bytes:
    """Return the file of a tree of ``parts`` and forms. ``examples`` are predictions for `load` to check."""
    writer = _Writer(_by_name(parts))
    description = {"format": FORMAT, "version": VERSION, "written_by": pcs_drug.__version__, **about}
    description |= {"predictor": writer.write(predictor), "examples": writer.write(examples)}
    members = {}
    if writer.estimators:
        description["scikit-learn"] = version("scikit-learn")
        members[_ESTIMATORS] = foreign.dumps(writer.estimators)
    for dtype, arrays in writer.arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, np.concatenate(arrays, dtype=np.dtype(dtype)), allow_pickle=False)
        members[f"arrays/{dtype}.npy"] = buffer.getvalue()
    description[_CHECKSUM] = _checksum(description, members)
    members = {_DESCRIPTION: json.dumps(description, allow_nan=False).encode(), **members}
    size = sum(map(len, members.values()))
    if size > MOST_BYTES or len(members[_DESCRIPTION]) > MOST_JSON_BYTES:
        raise TooLarge(
            f"This predictor takes {size / 2**20:,.0f} MiB, and {_limits()}. Save a few drugs at a time, with "
            "study.select(drugs=...), or keep fewer features. Unsaved, the predictor still works."
        )
    content = _zipped(members, zipfile.ZIP_DEFLATED)
    return content if size <= _allowance(len(content)) else _zipped(members, zipfile.ZIP_STORED)


def load(path: Path, parts: tuple[type, ...]) -> Any:
    """Read a file whose root is the first of ``parts``, which has the methods ``examples`` and ``verify``."""
    try:
        members = _unzipped(path, _allowance(path.stat().st_size))
        description = _description(members.pop(_DESCRIPTION), path)
        has_checksum = description["version"] > 1 or _CHECKSUM in description
        if has_checksum and description.get(_CHECKSUM) != _checksum(description, members):
            raise ValueError("it was changed after it was saved, and no longer has its checksum")
        reader = _Reader(_by_name(parts), members)
        predictor = reader.read(description["predictor"])
        if not isinstance(predictor, parts[0]):
            raise ValueError("it holds no predictor")
        if description.get("scikit-learn", version("scikit-learn")) != version("scikit-learn"):
            _require_the_same(predictor, reader.read(description["examples"]), path, description["scikit-learn"])
        if not has_checksum:
            predictor.verify()  # type: ignore[attr-defined]
    except TooLarge as error:
        raise TooLarge(f"{path} is too large for a predictor: {error}, and {_limits()}.") from None
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open the predictor {path}: {error.strerror}.") from error
    except Exception as error:  # zip, zlib, JSON, NumPy and skops each have their own
        if not _names_a_description(path):
            raise _foreign(path) from error
        raise InputError(
            f"{path} is damaged, or holds something that a predictor may not ({type(error).__name__}: "
            f"{str(error)[:200]}). Get a fresh copy, or save the predictor again."
        ) from error
    return predictor


def read(file: IO[bytes], parts: Iterable[type]) -> Any:
    """Read what this very version has written."""
    members = _unzipped(file, MOST_BYTES)
    return _Reader(_by_name(parts), members).read(json.loads(members[_DESCRIPTION])["predictor"])


def _allowance(file_bytes: int) -> int:
    return min(max(ANY_FILE_BYTES, MOST_GROWTH * file_bytes), MOST_BYTES)


def _limits() -> str:
    return (
        f"the limit is {MOST_BYTES / 2**20:,.0f} MiB unpacked, of which {MOST_JSON_BYTES / 2**20:,.0f} MiB of JSON; "
        f"beyond {ANY_FILE_BYTES / 2**20:,.0f} MiB, it is {MOST_GROWTH} times the file's size"
    )


def _zipped(members: Mapping[str, bytes], method: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=3)
    return buffer.getvalue()


def _unzipped(file: Path | IO[bytes], allowance: int) -> dict[str, bytes]:
    """Return an archive's members, whose CRCs are checked. Its sizes are judged before anything is unpacked."""
    with zipfile.ZipFile(file) as archive:
        listed = archive.infolist()
        size = sum(info.file_size for info in listed)
        json_size = sum(info.file_size for info in listed if info.filename.endswith(".json"))
        if size > allowance or json_size > MOST_JSON_BYTES:
            raise TooLarge(f"it would unpack to {size / 2**20:,.0f} MiB")
        members = {}
        for info in listed:
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile cannot bound the others
                raise ValueError(f"{info.filename} is compressed in another way")
            with archive.open(info) as member:
                members[info.filename] = member.read(info.file_size)  # and no more, whatever it really holds
    return members


def _checksum(description: Mapping[str, Any], members: Mapping[str, bytes]) -> str:
    """Hash what a file says, so that packing or indenting it anew changes nothing."""
    content = {key: value for key, value in description.items() if key != _CHECKSUM}
    hashes = {name: hashlib.sha256(member).hexdigest() for name, member in members.items() if not name.endswith("/")}
    return hashlib.sha256(json.dumps([content, hashes], sort_keys=True).encode()).hexdigest()


def _description(text: bytes, path: Path) -> dict[str, Any]:
    description = json.loads(text)
    if description["format"] != FORMAT:
        raise _foreign(path)
    if description["version"] > VERSION:
        raise InputError(
            f"{path} is in predictor format {description['version']}, from a newer pcs_drug "
            f"({description.get('written_by')}). This one reads formats up to {VERSION}: upgrade pcs_drug."
        )
    return description


def _names_a_description(path: Path) -> bool:
    """Whether a file is, or was, one of ours. A zip archive names its first member at its start, and all at its end."""
    with path.open("rb") as file:
        start = file.read(64)
        file.seek(max(path.stat().st_size - 4096, 0))
        return _DESCRIPTION.encode() in start + file.read()


def _foreign(path: Path) -> InputError:
    return InputError(f"{path} is not a pcs_drug predictor. Make one with study.predictor().save(path).")


def _require_the_same(predictor: Any, examples: np.ndarray, path: Path, made_with: str) -> None:
    problem = InputError(
        f"{path} holds models of scikit-learn {made_with}, which give other predictions with the installed "
        f"{version('scikit-learn')}. Run: pip install scikit-learn=={made_with}"
    )
    try:
        same = np.allclose(predictor.examples(), examples, rtol=1e-6, atol=1e-6 * np.abs(examples).max())
    except Exception as error:
        raise problem from error
    if not same:
        raise problem


def _by_name(parts: Iterable[type]) -> dict[str, Any]:
    return {each.__name__: each for each in (*parts, *Form.__subclasses__())}


class _Writer:
    """Turns a tree of objects into JSON values. Equal arrays are kept once."""

    def __init__(self, classes: Mapping[str, Any]) -> None:
        self.arrays: dict[str, list[np.ndarray]] = {}
        self.estimators: list[Any] = []
        self._classes = classes
        self._ends: dict[str, int] = {}
        self._starts: dict[tuple[str, bytes], int] = {}

    def write(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return {"type": "array", "dtype": value.dtype.name, "start": self._start(value), "shape": value.shape}
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):  # JSON has no such numbers
            return {"type": "float", "value": str(value)}
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, tuple | list):
            return [self.write(each) for each in value]
        if isinstance(value, Mapping):
            return {"type": "dict", "items": self.write(list(value.items()))}
        saved = [
            field.name for field in fields(self._classes[type(value).__name__]) if field.metadata.get("saved", True)
        ]
        content = {name: getattr(value, name) for name in saved}
        if isinstance(value, Estimator):
            content["estimator"] = len(self.estimators)
            self.estimators.append(value.estimator)
        return {"type": type(value).__name__} | {name: self.write(each) for name, each in content.items()}

    def _start(self, array: np.ndarray) -> int:
        flat = array.ravel()
        dtype = array.dtype.name
        key = dtype, hashlib.blake2b(flat.tobytes()).digest()
        if key not in self._starts:
            self._starts[key] = self._ends.get(dtype, 0)
            self._ends[dtype] = self._starts[key] + len(flat)
            self.arrays.setdefault(dtype, []).append(flat)
        return self._starts[key]


class _Reader:
    """Turns JSON values back into a tree of objects."""

    def __init__(self, classes: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
        self._classes = classes
        self._arrays = {
            Path(name).stem: np.load(io.BytesIO(content), allow_pickle=False)
            for name, content in members.items()
            if name.endswith(".npy")
        }
        self._estimators = []
        if _ESTIMATORS in members:  # an archive too: we never compress it, and skops would unpack it without a limit
            inner = _unzipped(io.BytesIO(members[_ESTIMATORS]), len(members[_ESTIMATORS]))
            self._estimators = foreign.loads(_zipped(inner, zipfile.ZIP_STORED))

    def read(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self.read, value))
        if not isinstance(value, dict):
            return value
        kind = value["type"]
        content = {name: self.read(each) for name, each in value.items() if name != "type"}
        if kind == "array":
            start, shape = content["start"], content["shape"]
            return self._arrays[content["dtype"]][start : start + math.prod(shape)].reshape(shape)
        if kind == "float":
            return float(content["value"])
        if kind == "dict":
            return dict(content["items"])
        if kind not in self._classes:
            raise ValueError(f"this version of pcs_drug knows no {kind!r}")
        if kind == Estimator.__name__:
            content["estimator"] = self._estimators[content["estimator"]]
        return self._classes[kind](**content)
