"""A reference screen, lined up with a study's cell lines."""

from functools import cached_property

import numpy as np
import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.grid.grid import Grid
from pcs_drug.markers.questions import remembered

#: Two measurements of one drug do not correlate this well, on at least so many lines, unless they are the same.
_COPY_CORRELATION = 0.999
_COPY_LINES = 15


class Reference:
    """Other drugs' responses beside a study's. The study's sealed lines, and their patients', stay sealed here too.

    Attributes
    ----------
    data
        The reference as it was given.
    shared
        Its name for each of the study's lines that it has.
    is_open
        Marks those of its lines whose responses may be read.
    responses
        (the study's lines, its drugs) as its `even_response`, with NaN for a line that it lacks or that is sealed.
    sign
        1 if its measure runs like the study's, -1 if against it, and None if either direction is unknown.
    """

    @classmethod
    def of(cls, grid: Grid) -> "Reference | None":
        data = grid.reference
        return None if data is None else remembered(grid, "reference", lambda: cls(grid, data))

    def __init__(self, grid: Grid, data: Dataset) -> None:
        self.grid = grid
        self.data = data
        self.shared = grid.data.shared_lines(data)
        sealed = grid.data.relatives_in(data, grid.data.lines[grid.test]) if grid.test.any() else []
        self.is_open = ~data.lines.isin(sealed)
        self.responses = self.on_our_lines(data.even_response[self.is_open])
        directions = grid.data.measure.higher_is_sensitive, data.measure.higher_is_sensitive
        self.sign = None if None in directions else 1 if directions[0] == directions[1] else -1

    @cached_property
    def is_copy(self) -> np.ndarray:
        """Marks those of its drugs that are one of the study's own measurements, under any name."""
        lines = self.grid.development
        tables = [np.ma.masked_invalid(each[lines]) for each in (self.grid.data.even_response.values, self.responses)]
        x, y = ((each - each.mean(axis=0)).filled(0) for each in tables)
        has_x, has_y = (1.0 - np.ma.getmaskarray(each) for each in tables)
        n = has_x.T @ has_y
        sum_x, sum_y = x.T @ has_y, has_x.T @ y
        covariance = n * (x.T @ y) - sum_x * sum_y
        squares_x, squares_y = n * (np.square(x).T @ has_y), n * (has_x.T @ np.square(y))
        variances = (squares_x - sum_x**2) * (squares_y - sum_y**2)
        can_tell = (n >= _COPY_LINES) & (variances > 1e-9 * squares_x * squares_y)  # neither is constant there
        return (can_tell & (covariance**2 > _COPY_CORRELATION**2 * variances)).any(axis=0)

    def on_our_lines(self, table: pd.DataFrame) -> np.ndarray:
        """Put the rows of one of its tables in the order of the study's lines, with NaN for those that it lacks."""
        return table.reindex([self.shared.get(line) for line in self.grid.data.lines]).to_numpy(dtype=float)
