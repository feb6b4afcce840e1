"""The design of a comparison: what is held fixed, and which lines count as one observation."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pcs_drug.data.regression import Projection, Slopes
from pcs_drug.data.samples import UNKNOWN
from pcs_drug.decisions import Decision
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

#: Whole numbers with so many lines to a value are labels, such as plate numbers. Nothing says that they run in order.
_LINES_TO_A_LABEL = 4
#: From so many lines on, a numeric column may act along a curve.
_LINES_FOR_A_CURVE = 50
#: Labels are crossed with the tissue while that leaves this share of the comparisons.
_KEPT_BY_CROSSING = 0.8
_FEWEST_GROUPS = 10
_COLUMNS_AT_ONCE = 500


@dataclass(frozen=True, eq=False)
class Design:
    """Sample columns as strata, within which lines are compared and shuffled, and as covariates to regress out.

    Every comparison of a feature with a response goes through one: the search, effects, survival, replication and
    the pictures. Its arrays have an entry for each line of the sample table, and ``lines`` are positions in it.

    Examples
    --------
    >>> samples = pd.DataFrame({"tissue": list("aaabbb"), "group": list("uvwxyz")})
    >>> x = np.array([[0.0], [1], [2], [10], [11], [12]])
    >>> y = np.array([[5.0], [7], [9], [0], [2], [4]])
    >>> Design.of(("tissue",), samples).slopes(np.arange(6), x, y).slope
    array([2.])
    """

    known: np.ndarray  #: the lines that have every value; the others give no evidence
    strata: np.ndarray
    covariates: np.ndarray  #: (lines, terms) that the strata do not cover
    units: np.ndarray  #: lines with the same number are one observation
    tissue: np.ndarray
    terms: np.ndarray  #: (lines, terms) for every column but the tissue
    decisions: tuple[Decision, ...]

    @classmethod
    def of(cls, columns: tuple[str, ...], samples: pd.DataFrame, training: np.ndarray | None = None) -> "Design":
        """Only the lines marked in ``training``, by default all, decide how a column is held fixed."""
        notes: list[Decision] = []
        known = np.ones(len(samples), dtype=bool)
        for name in columns:
            known &= _has_value(samples[name], notes)
        others = [name for name in columns if name != "tissue"]
        if others and known.sum() < min(_FEWEST_GROUPS, len(samples) / 2):
            raise InputError(
                f"Only {known.sum()} of the {len(samples)} cell lines have a value for {some(columns)}, so that cannot "
                "be held fixed. Fill in the sample table, or leave the column out of it."
            )
        tissue = _codes(samples["tissue"]) if "tissue" in columns else np.zeros(len(samples), dtype=np.intp)
        seen = known if training is None else known & training
        strata = _pooling_loners(tissue, seen, known & ~seen, samples.index, notes)
        units = _codes(samples["group"])
        if "group" in columns or _few_large(units[seen], notes):
            strata = _codes(strata * len(units) + units)
            units = np.arange(len(units))
        covariates, terms = [np.empty((len(samples), 0))], [np.empty((len(samples), 0))]
        for name in (name for name in others if name != "group"):
            labels, term = _terms(samples[name], known, seen)
            terms.append(term)
            crossed = strata if labels is None else _codes(strata * len(labels) + labels)
            if not centred_within(term[seen], strata[seen]).any():
                notes.append(
                    _note(name, f"{name!r} never differs between lines that are compared, so it adds nothing.")
                )
            elif labels is not None and _can_cross(strata[seen], crossed[seen], units[seen]):
                strata = crossed
            else:
                covariates.append(term)
        design = cls(known, strata, np.hstack(covariates), units, tissue, np.hstack(terms), tuple(notes))
        if others and design.freedom(np.flatnonzero(known)) < min(5, known.sum() / 4):
            raise InputError(
                f"With {some(columns)} held fixed, too few cell lines are left to compare with each other. "
                "A column that names nearly every line apart, such as an id, cannot be held fixed."
            )
        return design

    def freedom(self, lines: np.ndarray) -> int:
        """Count the comparisons that remain among these lines."""
        return len(set(self.units[lines])) - len(set(self.strata[lines])) - self.basis(lines).shape[1]

    def basis(self, lines: np.ndarray) -> np.ndarray:
        """Return orthonormal columns that span the covariates of these lines, within strata."""
        if not self.covariates.shape[1]:
            return np.empty((len(lines), 0))
        left, sizes, _ = np.linalg.svd(centred_within(self.covariates[lines], self.strata[lines]), full_matrices=False)
        return left[:, sizes > 1e-8 * sizes.max(initial=0)]

    def residuals(self, values: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """Return what is left of (lines, columns) values. Each is fitted where it has values, and is 0 elsewhere."""
        centred = centred_within(values, self.strata[lines])
        basis = self.basis(lines).astype(centred.dtype)
        if not basis.size:
            return centred
        left = centred - basis @ (basis.T @ centred)
        gappy = np.flatnonzero(np.isnan(values).any(axis=0))
        for start in range(0, len(gappy), _COLUMNS_AT_ONCE):
            columns = gappy[start : start + _COLUMNS_AT_ONCE]
            projection = Projection.of(np.isfinite(values[:, columns]).T.astype(float), self.strata[lines], basis)
            left[:, columns] = projection.residuals(centred[:, columns].T).T
        return left * (np.square(left).sum(axis=0) > 1e-8 * np.square(centred).sum(axis=0))

    def pairs(self, lines: np.ndarray, x: np.ndarray, y: np.ndarray, also: np.ndarray | None = None) -> "Pairs":
        """Set each column of ``x`` against that of ``y``, on the lines that have both.

        Parameters
        ----------
        lines
            Positions of lines, which may repeat, as in a resample.
        x, y
            (lines, pairs) levels and responses, with NaN where one is missing.
        also
            (lines, pairs, terms) further values to hold fixed for each pair, without gaps.
        """
        design, member = self.by_unit(lines)
        x, y = unit_means(member, x).T.copy(), unit_means(member, y).T.copy()
        missing = np.isnan(x) | np.isnan(y)
        x[missing] = y[missing] = 0
        projection = Projection.of((~missing).astype(float), design.strata, design.basis(np.arange(len(design.strata))))
        spread = None
        if also is not None and also.shape[2]:
            spread = np.sqrt(np.square(projection.residuals(x)).sum(axis=1) / np.maximum(projection.freedom, 1))
            terms = unit_means(member, also.reshape(len(lines), -1)).reshape(-1, *also.shape[1:])
            projection = projection.holding(terms.transpose(1, 2, 0))
        return Pairs(x, y, projection, spread, member)

    def slopes(self, lines: np.ndarray, x: np.ndarray, y: np.ndarray, also: np.ndarray | None = None) -> Slopes:
        """Regress each column of ``y`` on that of ``x``. The arguments are those of `pairs`."""
        return self.pairs(lines, x, y, also).slopes()

    def baseline(self, y: np.ndarray, train: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Predict ``target`` lines from what is held fixed alone. ``y`` has a value or NaN for every line.

        A tissue that has no training line gets the overall mean, and a missing covariate counts as an average one.
        """
        train = train[~np.isnan(y[train])]
        columns = np.column_stack([y, self.terms])
        sizes = np.bincount(self.tissue[train], minlength=self.tissue.max() + 1)[:, None]
        totals = _membership(self.tissue[train], len(sizes)) @ columns[train]
        means = np.where(sizes > 0, totals / np.maximum(sizes, 1), columns[train].mean(axis=0))[self.tissue]
        terms = (self.terms - means[:, 1:]) * self.known[:, None]
        gram = terms[train].T @ terms[train] + np.eye(terms.shape[1])  # steadies a label that few lines have
        return means[target, 0] + terms[target] @ np.linalg.solve(gram, terms[train].T @ (y[train] - means[train, 0]))

    def by_unit(self, lines: np.ndarray) -> tuple["Design", csr_array]:
        """Return the same for the units of these lines, and the (units, lines) matrix of who belongs to which.

        A line that a resample lists again starts another unit.
        """
        return self._by_unit(np.asarray(lines, dtype=np.intp).tobytes())

    @lru_cache(maxsize=64)  # noqa: B019  (designs are small, and trials ask for the same resamples again and again)
    def _by_unit(self, positions: bytes) -> tuple["Design", csr_array]:
        lines = np.frombuffer(positions, dtype=np.intp)
        order = np.argsort(lines, kind="stable")
        copy = np.empty(len(lines), dtype=np.intp)
        copy[order] = np.arange(len(lines)) - lines[order].searchsorted(lines[order])
        _, first, unit = np.unique(self.units[lines] + copy * len(self.units), return_index=True, return_inverse=True)
        member = _membership(unit, len(first))
        rows = lines[first]
        covariates, terms = (
            member @ each[lines] / np.bincount(unit)[:, None] for each in (self.covariates, self.terms)
        )
        numbers = np.arange(len(first))
        strata = _codes(self.strata[rows])
        return Design(numbers >= 0, strata, covariates, numbers, self.tissue[rows], terms, self.decisions), member


class Pairs(NamedTuple):
    """Features and responses by unit, with what is held fixed for each pair."""

    x: np.ndarray  #: (pairs, units), 0 where either is missing
    y: np.ndarray
    projection: Projection
    spread: np.ndarray | None  #: if further terms are held fixed, each feature's SD without them
    member: csr_array  #: (units, lines): which lines make up each unit

    def slopes(self) -> Slopes:
        slopes = Slopes.paired(self.x, self.y, self.projection)
        return slopes if self.spread is None else slopes._replace(spread=self.spread)


def unit_means(member: csr_array, values: np.ndarray) -> np.ndarray:
    """Average the rows of (lines, columns) values within each unit, skipping missing values."""
    if member.shape[0] == member.shape[1]:
        return values[member.indices]
    present = ~np.isnan(values)
    counts = member @ present
    return member @ np.where(present, values, 0) / np.where(counts > 0, counts, np.nan)


def shuffled(strata: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return a permutation for each row of uniform random ``keys``, which moves a line only within its stratum.

    ``strata`` are whole numbers: one row for all shuffles, or a row for each.
    """
    orders = np.empty(keys.shape, dtype=np.intp)
    places = np.broadcast_to(np.argsort(strata, axis=-1, kind="stable"), keys.shape)
    np.put_along_axis(orders, places, np.argsort(strata + keys, axis=1), axis=1)
    return orders


def _has_value(column: pd.Series, notes: list[Decision]) -> np.ndarray:
    absent = column.isna() | column.isin([np.inf, -np.inf, *[UNKNOWN] * (column.name == "tissue")])
    if absent.any():
        choice = f"Left {count(absent.sum(), 'cell line')} with no known {column.name} out of the evidence for markers."
        why = "Lines that may differ in what is held fixed cannot be compared fairly."
        notes.append(_note(str(column.name), choice, why, tuple(column.index[absent])))
    return ~absent.to_numpy()


def _pooling_loners(
    tissue: np.ndarray, seen: np.ndarray, held_out: np.ndarray, lines: pd.Index, notes: list[Decision]
) -> np.ndarray:
    """Held-out lines are compared among themselves, so they are counted apart."""
    alone, alone_held_out = (
        side & (np.bincount(tissue[side], minlength=tissue.max() + 1)[tissue] == 1) for side in (seen, held_out)
    )
    if alone.sum() > 1:
        choice = f"{count(alone.sum(), 'cell line')} are each alone in their tissue, and are compared with each other."
        why = "No two share a tissue, so none can pass for a marker."
        notes.append(_note("tissue", choice, why, tuple(lines[alone])))
    return _codes(np.where(alone | alone_held_out, -1, tissue))


def _few_large(units: np.ndarray, notes: list[Decision]) -> bool:
    n_groups = len(set(units))
    if n_groups >= min(_FEWEST_GROUPS, len(units) / 2):
        return False
    choice = f"Lines are compared only within their group, since there are only {n_groups} groups."
    notes.append(_note("group", choice, "So few groups cannot be compared with each other."))
    return True


def _terms(column: pd.Series, known: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Return a column's labels, unless it is a quantity, and its terms in a regression."""
    values = column[seen]
    is_number = pd.api.types.is_numeric_dtype(column)
    repeats = len(values) >= _LINES_TO_A_LABEL * values.nunique()
    if not is_number or values.nunique() <= 2 or (repeats and (values % 1 == 0).all()):
        labels = _codes(column)
        return labels, (labels[:, None] == np.unique(labels[known])).astype(float)
    numbers = column.where(known, 0).to_numpy(float)
    ordered = np.sort(values)
    ranks = (ordered.searchsorted(numbers) + ordered.searchsorted(numbers, "right") + 1) / (2 * len(ordered)) - 0.5
    curves = np.column_stack([numbers, *([ranks, ranks**2, ranks**3] if len(values) >= _LINES_FOR_A_CURVE else [])])
    return None, (curves - curves[seen].mean(axis=0)) / curves[seen].std(axis=0, ddof=1) * known[:, None]


def _can_cross(strata: np.ndarray, crossed: np.ndarray, units: np.ndarray) -> bool:
    n_units = len(set(units))
    divides_a_unit = len(set(zip(units, crossed, strict=True))) > len(set(zip(units, strata, strict=True)))
    return not divides_a_unit and n_units - len(set(crossed)) >= _KEPT_BY_CROSSING * (n_units - len(set(strata)))


def centred_within(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Subtract from (lines, columns) values their mean in each stratum. A missing value becomes 0."""
    present = ~np.isnan(values)
    member = _membership(strata, strata.max(initial=0) + 1).astype(values.dtype)
    values = np.where(present, values, 0)
    centred = (values - ((member @ values) / np.maximum(member @ present, 1))[strata]) * present
    # What rounding leaves of a column that is constant within strata is not variation.
    return centred * (np.abs(centred) > 1000 * np.finfo(np.float64).eps * np.abs(values))


def _membership(labels: np.ndarray, n_labels: int) -> csr_array:
    starts = np.append(0, np.bincount(labels, minlength=n_labels).cumsum())
    return csr_array((np.ones(len(labels)), np.argsort(labels, kind="stable"), starts), shape=(n_labels, len(labels)))


def _codes(labels: Any) -> np.ndarray:
    return pd.factorize(labels, use_na_sentinel=False)[0]


def _note(topic: str, choice: str, why: str = "", items: tuple[str, ...] = ()) -> Decision:
    return Decision("modelling", f"holding {topic} fixed", choice, why=why, items=items)
