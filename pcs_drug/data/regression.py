"""Least squares for many responses at once, each on its own lines. Every array has the lines last."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit


class Projection(NamedTuple):
    """What is held fixed, for each of several responses."""

    present: np.ndarray  #: (rows, lines): 1 where the row has a response
    strata: np.ndarray  #: (strata, lines): 1 where the line belongs
    sizes: np.ndarray  #: (rows, strata): the numbers of lines with a response
    basis: np.ndarray  #: (rows, terms, lines): orthonormal or zero, and centred within strata

    @classmethod
    def of(cls, present: np.ndarray, strata: np.ndarray, covariates: np.ndarray) -> "Projection":
        """Hold fixed each line's stratum and its (lines, terms) covariates."""
        member = (strata == np.unique(strata)[:, None]).astype(present.dtype)
        bare = cls(present, member, present @ member.T, np.empty((len(present), 0, len(strata)), present.dtype))
        return bare.holding(np.broadcast_to(covariates.T, (len(present), *covariates.T.shape)))

    @property
    def within(self) -> np.ndarray:
        """The degrees of freedom that each row has within its strata."""
        return np.maximum(self.sizes - 1, 0).sum(axis=1)

    @property
    def freedom(self) -> np.ndarray:
        """The degrees of freedom that each row has left."""
        return self.within - self.basis.any(axis=2).sum(axis=1)

    def rows(self, kept: np.ndarray) -> "Projection":
        return Projection(self.present[kept], self.strata, self.sizes[kept], self.basis[kept])

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Return what is left of (rows, lines) or (rows, terms, lines) values: zero where a row has no response."""
        present = self.present[:, None, :]
        left = np.multiply(values if values.ndim == 3 else values[:, None, :], present, dtype=present.dtype, order="C")
        sums = (left.reshape(-1, left.shape[2]) @ self.strata.T).reshape(*left.shape[:2], len(self.strata))
        means = sums / np.maximum(self.sizes, 1)[:, None, :]
        left -= (means.reshape(-1, len(self.strata)) @ self.strata).reshape(left.shape)
        left *= present
        if self.basis.shape[1]:
            left -= left @ self.basis.transpose(0, 2, 1) @ self.basis
        return left if values.ndim == 3 else left[:, 0]

    def holding(self, terms: np.ndarray) -> "Projection":
        """Also hold fixed (rows, terms, lines) values. One that says nothing new to a row counts for nothing there."""
        if not terms.shape[1]:
            return self
        terms = np.multiply(terms, self.present[:, None, :], order="C")
        terms /= np.maximum(np.sqrt(np.vecdot(terms, terms)), 1e-30)[:, :, None]
        left = self.residuals(terms)
        values, vectors = np.linalg.eigh(left @ left.transpose(0, 2, 1))
        scales = np.where(values > 1e-5, 1 / np.sqrt(np.maximum(values, 1e-5)), 0)
        added = (vectors * scales[:, None, :]).transpose(0, 2, 1) @ left
        return self._replace(basis=np.concatenate([self.basis, added.astype(self.basis.dtype, copy=False)], axis=1))


class Moments:
    """Sums over (features, lines) values, for any responses' lines. Responses on the same lines share the work."""

    def __init__(self, x: np.ndarray) -> None:
        self.x = np.ascontiguousarray(x.T)
        self.squares = self.x * self.x
        self.cubes = self.squares * self.x
        self._fourth = self.cubes * self.x
        self._by_lines: dict[bytes, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
        self._by_terms: dict[bytes, np.ndarray] = {}

    def left(self, projection: Projection) -> np.ndarray:
        """Return the (rows, features) sums of squares that a projection leaves."""
        whole, within, _ = self._on_lines(projection)
        key = projection.present.tobytes() + projection.basis.tobytes()
        if key not in self._by_terms:
            left = within - sum(np.square(term @ self.x) for term in projection.basis.transpose(1, 0, 2))
            self._by_terms[key] = left * (left > 1e-5 * whole)
        return self._by_terms[key]

    def fourth_powers(self, projection: Projection) -> np.ndarray:
        """Return the (rows, features) sums of x⁴."""
        return self._on_lines(projection)[2]

    def _on_lines(self, projection: Projection) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        present = projection.present
        if present.tobytes() not in self._by_lines:
            whole = present @ self.squares
            within = whole.copy()
            for member, size in zip(projection.strata > 0, projection.sizes.T, strict=True):
                within -= np.square(present[:, member] / np.sqrt(np.maximum(size, 1))[:, None] @ self.x[member])
            self._by_lines[present.tobytes()] = whole, within, present @ self._fourth
        return self._by_lines[present.tobytes()]


class Slopes(NamedTuple):
    """Simple regressions, from the sums of squares and products of residuals. NaN where a feature does not vary."""

    xy: np.ndarray
    xx: np.ndarray
    yy: np.ndarray
    sandwich: np.ndarray  #: the variance of ``xy``, from each line's own error
    freedom: np.ndarray  #: before the slope takes one
    spread: np.ndarray  #: the feature's SD

    @classmethod
    def paired(cls, x: np.ndarray, y: np.ndarray, projection: Projection) -> "Slopes":
        """Regress each row of (rows, lines) ``y`` on the same row of ``x``."""
        whole = np.vecdot(x * projection.present, x)
        x, y = projection.residuals(x), projection.residuals(y)
        xy, xx, yy = np.vecdot(x, y), np.vecdot(x, x), np.vecdot(y, y)
        xx = xx * (xx > 1e-10 * whole)
        errors = y - x * (xy / _positive(xx))[:, None]
        squares = x * x
        leverage = squares / _positive(xx)[:, None]
        sandwich = np.vecdot(squares / np.maximum(1 - leverage, 1e-6), errors * errors)
        freedom = projection.freedom
        sandwich *= projection.sizes.sum(axis=1) / _positive(freedom)
        return cls(xy, xx, yy, sandwich, freedom, np.sqrt(xx / _positive(freedom)))

    @classmethod
    def crossed(cls, x: np.ndarray | Moments, y: np.ndarray, projection: Projection) -> "Slopes":
        """Regress every row of ``y`` on every row of ``x``, as (responses, features) arrays.

        ``x`` is already centred within strata. The sandwich takes it as it is, which errs on the wide side. Its
        `Moments` may serve several calls with the same strata.
        """
        moments = x if isinstance(x, Moments) else Moments(x)
        y = projection.residuals(y)
        xy, xx = y @ moments.x, moments.left(projection)
        slope = xy / _positive(xx)
        sandwich = (y * y) @ moments.squares - 2 * slope * (y @ moments.cubes)
        sandwich += slope**2 * moments.fourth_powers(projection)
        freedom = projection.freedom[:, None].astype(xy.dtype)
        spread = np.sqrt(xx / _positive(freedom))
        freedom = np.broadcast_to(freedom, xy.shape)
        return cls(xy, xx, np.broadcast_to((y * y).sum(axis=1)[:, None], xy.shape), sandwich, freedom, spread)

    @property
    def slope(self) -> np.ndarray:
        return self.xy / _positive(self.xx)

    @property
    def correlation(self) -> np.ndarray:
        return (self.xy / np.sqrt(_positive(self.xx * self.yy))).clip(-1, 1)

    @property
    def error(self) -> np.ndarray:
        """The slope's standard error: that of least squares or, if it is larger, the sandwich estimate.

        The second is sqrt(sum x² e² / (1 - h)) / sum x² (HC2; MacKinnon and White 1985). It stays right when the
        feature changes how much the response varies.
        """
        plain = self.yy * np.maximum(1 - self.correlation**2, 1e-12) / _positive((self.freedom - 1) * self.xx)
        return np.sqrt(np.maximum(plain, self.sandwich / _positive(self.xx) ** 2))

    @property
    def t(self) -> np.ndarray:
        return self.slope / self.error

    @property
    def margin(self) -> np.ndarray:
        """Half the width of the slope's 95% interval."""
        freedom = np.fmax(self.freedom - 1, 1).astype(np.intp)
        return self.error * stdtrit(np.arange(1, freedom.max(initial=1) + 1), 0.975)[freedom - 1]

    def p_value(self, sign: np.ndarray | float) -> np.ndarray:
        """Return the one-sided p-value for a slope of this sign."""
        return stdtr(np.maximum(self.freedom - 1, 1), -sign * self.t)


def _positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, np.nan)
