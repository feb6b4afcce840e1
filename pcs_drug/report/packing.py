"""The charts, tables and numbers of a page, in the few bytes in which it carries them. ``packing.js`` reads them."""

import gzip
import json
import re
from base64 import b64encode
from collections import Counter
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.plot.chart import COORDINATES, Axis, CellLines, Chart, Layer
from pcs_drug.report.tables import CellLineTable, Table

#: Excel refuses a cell of more than 32,767 characters.
LONGEST_CELL = 32_000
_PICTURE_STEPS = 250
_DIGITS = 6
_LONGEST_NAME = 90


class Assets:
    """Collects what the page's scripts draw, sort and export. Each method returns the place of what it was given."""

    def __init__(self) -> None:
        self._charts: list[dict[str, Any]] = []
        self._tables: list[dict[str, Any]] = []
        self._file_names: Counter[str] = Counter()
        self._coordinates: list[np.ndarray] = [np.zeros(0, np.float32)]
        self._n_coordinates = 0
        self._vectors: list[np.ndarray] = []
        self._vector_places: dict[bytes, int] = {}
        self._exact: set[int] = set()

    def chart(self, chart: Chart) -> int:
        parts = {"x": _axis(chart.x), "y": _axis(chart.y), "layers": [self._layer(layer) for layer in chart.layers]}
        self._charts.append(vars(chart) | parts | {"name": self._file_name(chart.title)})
        return len(self._charts) - 1

    def table(self, table: Table) -> int:
        fields = table.fields
        places = {name: place for place, name in enumerate(fields)}
        columns = [
            {"title": column.title, "field": places[next(iter(column.fields))], "order": list(column.order)}
            | {"numeric": column.numeric, "menu": column.menu, "shown": column.cells is not None}
            for column in table.columns
            if column.cells is not None or column.menu
        ]
        values = [[_plain(value) for value in field] for field in fields.values()]
        self._tables.append(
            {"name": self._file_name(table.name), "fields": list(fields), "values": values, "columns": columns}
        )
        return len(self._tables) - 1

    def cell_line_table(self, table: CellLineTable) -> int:
        columns = [[field, title, self.vector(values)] for field, (title, values) in table.columns.items()]
        self._tables.append(vars(table) | {"name": self._file_name(table.name), "columns": columns})
        return len(self._tables) - 1

    def vector(self, values: Any, exact: bool = True) -> int:
        """Keep a number for each cell line: to six digits if ``exact``, or else as finely as a picture shows it."""
        values = np.asarray(values, float)
        place = self._vector_places.setdefault(values.tobytes(), len(self._vectors))
        if place == len(self._vectors):
            self._vectors.append(values)
        if exact:
            self._exact.add(place)
        return place

    def packed(self) -> dict[str, str]:
        """Return all that was collected, compressed."""
        scaled = [_as_steps(values, place in self._exact) for place, values in enumerate(self._vectors)]
        scales = [scale for scale, _ in scaled]
        return {
            "assets": packed_json({"charts": self._charts, "tables": self._tables, "scales": scales}),
            "coordinates": packed(np.concatenate(self._coordinates), "f4"),
            "vectors": packed(np.array([steps for _, steps in scaled]), "u4"),
        }

    def _layer(self, layer: Layer) -> dict[str, Any]:
        packed_layer = vars(layer) | {"kind": type(layer).__name__}
        if isinstance(layer, CellLines):
            return packed_layer | {"tissues": None, "x": self.vector(layer.x, False), "y": self.vector(layer.y, False)}
        if "texts" in packed_layer:
            packed_layer["texts"] = list(packed_layer["texts"])
        for name in COORDINATES:
            if packed_layer.get(name) is not None:
                values = np.array(packed_layer[name], np.float32, ndmin=1)
                if len(values) > _PICTURE_STEPS:
                    values = _coarse(values)
                packed_layer[name] = self._n_coordinates, len(values)
                self._coordinates.append(values)
                self._n_coordinates += len(values)
        return packed_layer

    def _file_name(self, title: str) -> str:
        name = re.sub(r"[\W_]+", "-", title).strip("-")[:_LONGEST_NAME] or "untitled"
        self._file_names[name.casefold()] += 1
        uses = self._file_names[name.casefold()]
        return name if uses == 1 else f"{name}_{uses}"


def packed(array: np.ndarray, dtype: str) -> str:
    """Compress an array as little-endian numbers of a type such as ``"f4"``: all first bytes, then all second ones."""
    numbers = np.ascontiguousarray(array, f"<{dtype}").ravel()
    return _compressed(numbers.view(np.uint8).reshape(-1, numbers.itemsize).T.tobytes())


def packed_json(content: object) -> str:
    """Compress what JSON can hold."""
    return _compressed(json.dumps(content, separators=(",", ":"), allow_nan=False, default=_plain).encode())


def _compressed(content: bytes) -> str:
    return b64encode(gzip.compress(content, 4, mtime=0)).decode()


def _axis(axis: Axis) -> dict[str, Any]:
    lists = {name: list(getattr(axis, name)) for name in ("names", "bold", "notes", "covers")}
    return lists | {"title": axis.title, "ticks": None if axis.ticks is None else list(axis.ticks.items())}


def _plain(value: Any) -> Any:
    """Return a value as JSON holds it."""
    if isinstance(value, str):
        return value[:LONGEST_CELL]
    if isinstance(value, float):
        return float(f"{value:.{_DIGITS}g}") if isfinite(value) else None
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, int):
        return value
    return None if value is None or value is pd.NA else str(value)


def _coarse(values: np.ndarray) -> np.ndarray:
    """Round to a power of two that no picture can show, which leaves most bytes zero."""
    step = 2.0 ** np.floor(np.log2(np.ptp(np.nan_to_num(values)) / _PICTURE_STEPS or 1e-30))
    return (np.rint(values / step) * step).astype(np.float32)


def _as_steps(values: np.ndarray, exact: bool) -> tuple[tuple[float, float], np.ndarray]:
    """Return an offset and a scale, and whole numbers such that ``values = (steps + offset) / scale``; 0 is missing."""
    known = np.isfinite(values)
    if not known.any():
        return (0, 1), np.zeros(len(values))
    present = values[known]
    if exact:
        finest = _DIGITS - np.ceil(np.log10(np.abs(present).max() or 1))
        scales = 10.0 ** np.arange(finest - _DIGITS, finest + 1)
        multiples = present * scales[:, None]
        whole = np.abs(multiples - np.rint(multiples)).max(axis=1) < scales / scales[-1] / 2
        scale = scales[whole.argmax()] if whole.any() else scales[-1]  # the coarsest that loses nothing
    else:
        scale = _PICTURE_STEPS / (np.ptp(present) or np.abs(present[0]) or 1)
    steps = np.rint(values * scale)
    offset = steps[known].min() - 1
    return (float(offset), float(scale)), np.where(known, steps - offset, 0)
