"""How alike two drugs' responses are, and whether that is beyond chance."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from pcs_drug.data.design import Design, shuffled
from pcs_drug.data.general import FEWEST_DRUGS, GeneralSensitivity
from pcs_drug.markers.comparisons import gappy_residuals
from pcs_drug.markers.compound.screen import standardised
from pcs_drug.markers.search.error_rate import Null

#: A response counts as at most this many SDs in the test, so that one line cannot make two drugs alike.
_LIMIT = 3.0
#: The share of its z-score that a pair must show with general sensitivity left free.
_PLAIN_SHARE = 0.5
#: For ranking, lines count as equal from this many SDs on the resistant side: the sensitive ones tell the mechanism.
_RESISTANT = 0.5
#: The numbers of shared patterns that the ranking holds fixed in turn. Each needs so many drugs and lines for itself.
_PATTERNS = (3, 10)
_ROOM_FOR_A_PATTERN = 10


class Tested(NamedTuple):
    """(other drugs,) arrays for one drug."""

    correlation: np.ndarray
    plain_correlation: np.ndarray  #: with general sensitivity left free
    z: np.ndarray  #: of the evidence that the two are alike
    q_value: np.ndarray


class WithinTissues:
    """Tests a drug against others, with the design and general sensitivity held fixed.

    General sensitivity is each line's mean over the other drugs. Unlike their first factor, that does not become the
    target of the largest class in a small screen.

    Parameters
    ----------
    design
        By unit.
    others : ndarray of shape (units, drugs)
        Their responses, with NaN where one is missing.

    Attributes
    ----------
    shared_variance
        The share of the others' variance that general sensitivity accounts for.
    """

    def __init__(self, design: Design, others: np.ndarray) -> None:
        self._design = design
        scores = standardised(gappy_residuals(design, others, np.arange(len(others)))).clip(-_LIMIT, _LIMIT)
        self._present = np.isfinite(scores).astype(np.float32)
        self._scores = np.nan_to_num(scores).astype(np.float32)
        self._totals = self._scores.sum(axis=1)
        self._counts = self._present.sum(axis=1)
        general = self._totals / np.maximum(self._counts, 1)
        self.shared_variance = float(np.mean(_correlations(general, self._scores, self._present) ** 2))
        self._redundancy = _mean_squared_correlation(_without(general, self._scores, self._present), design)

    def test(
        self, response: np.ndarray, itself: int | None, two_sided: bool, n_shuffles: int, rng: np.random.Generator
    ) -> Tested:
        """Test one drug's (units,) ``response``. ``itself`` is its column among the others, if it is one of them.

        A q-value is how many drugs as alike chance would give, from the best one in each shuffle of the lines.
        """
        rows = np.flatnonzero(np.isfinite(response))
        plain, present = self._scores[rows], self._present[rows]
        totals, counts = self._totals[rows], self._counts[rows]
        if itself is not None:
            totals = totals - plain[:, itself]
            counts = counts - present[:, itself]
            plain[:, itself] = 0
        general = totals / np.maximum(counts, 1) * holds_general(plain.shape[1] - (itself is not None))
        measured, general = self._design.residuals(np.column_stack([response[rows], general]), rows).T
        measured = np.nan_to_num(standardised(measured[:, None])).clip(-_LIMIT, _LIMIT)
        measured = self._design.residuals(measured, rows)
        y = _without(general, measured, np.ones_like(measured))[:, 0].astype(np.float32)
        x = _unit_length(_without(general.astype(np.float32), plain, present))

        strata = self._design.strata[rows]
        n_within = len(rows) - len(set(strata))
        freedom = max(self._design.freedom(rows) - general.any(), 1)
        length = max(float(np.linalg.norm(y)), 1e-12)
        products = y @ x
        z = products / length * np.sqrt(freedom)
        allowance = self._allowance(measured[:, 0], general, plain, present)
        allowance *= np.sqrt(freedom * present.mean(axis=0))
        null = y[shuffled(strata, rng.random((n_shuffles, len(rows))))] @ x / length * np.sqrt(n_within)
        sign = np.sign(z) if two_sided else 1
        # Two drugs that only go together once general sensitivity is held fixed are not alike.
        plain_correlation = _correlations(measured[:, 0], plain, present).clip(-1, 1)
        plain_z = sign * plain_correlation * np.sqrt(present.sum(axis=0))
        z = np.minimum(sign * z - (sign * allowance).clip(0), plain_z / _PLAIN_SHARE)
        best = (np.abs(null) if two_sided else null).max(axis=1).astype(float)
        q_value = np.minimum(Null.of(-log_ndtr(-best)).expected(-log_ndtr(-z)), 1)
        return Tested((products / np.sqrt((y**2 @ present).clip(1e-12))).clip(-1, 1), plain_correlation, z, q_value)

    def _allowance(self, y: np.ndarray, general: np.ndarray, x: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Return the partial correlations that general sensitivity alone could leave, as its measure has an error.

        If drugs correlate ``a`` and ``b`` with a mean whose error variance is a share ``e`` of its own, that is about
        ``a b e / sqrt((1 - a²)(1 - b²))``. ``e`` is larger with few drugs, and with many of one class.
        """
        loadings = _correlations(general, x, present)
        varies = x.any(axis=0)
        if not (general.any() and varies.any()):
            return np.zeros(len(loadings))
        explained = np.mean(loadings[varies] ** 2)
        error = self._redundancy * (1 - explained) / explained
        # A drug that follows general sensitivity goes with nearly all the others, and not with one class alone.
        weakest = np.quantile(np.abs(loadings[varies]), 0.25)
        plain = _correlations(y, x, present)[varies]
        loading = _correlations(general, y[:, None], np.ones((len(y), 1)))[0]
        breadth = np.clip(np.quantile(np.sign(loading) * plain, 0.25) / max(weakest, 0.05), 0, abs(loading))
        spreads = np.sqrt(((1 - loading**2) * (1 - loadings**2)).clip(0.01))
        return np.sign(loading) * breadth * loadings * error / spreads


def holds_general(n_others: int) -> bool:
    """Tell whether so many other drugs can show a line's general sensitivity."""
    return n_others >= FEWEST_DRUGS


def across_tissues(design: Design, drugs: np.ndarray, others: np.ndarray, has_direction: bool) -> np.ndarray:
    """Return (drugs, others) z-scores of likeness for ranking, in which drugs that work in the same tissues gain.

    Each is the mean of several: with general sensitivity held fixed, and with more of the patterns that the others
    share. ``design`` leaves the tissue free, and ``drugs`` and ``others`` are (units, drugs) responses.
    """
    units = np.arange(len(drugs))
    values = standardised(gappy_residuals(design, np.hstack([drugs, others]), units))
    if has_direction:
        values = standardised(gappy_residuals(design, values.clip(min=-_RESISTANT), units))
    panel = values[:, drugs.shape[1] :]
    mean = np.nansum(panel.clip(-_LIMIT, _LIMIT), axis=1) / np.maximum(np.isfinite(panel).sum(axis=1), 1)
    held_fixed = [mean[:, None] * holds_general(panel.shape[1] - 1)]
    numbers = [n for n in _PATTERNS if n * _ROOM_FOR_A_PATTERN <= min(panel.shape)]
    if numbers:
        patterns = GeneralSensitivity.learn(panel, max(numbers)).scores(panel).factors
        held_fixed += [patterns[:, :n] for n in numbers]
    present = np.isfinite(values)
    z = np.zeros((drugs.shape[1], others.shape[1]))
    for terms in held_fixed:
        left = _unit_length(_regressed(terms, np.nan_to_num(values), present))
        z += left[:, : drugs.shape[1]].T @ left[:, drugs.shape[1] :]
    ours, theirs = np.split(present.astype(float), [drugs.shape[1]], axis=1)
    # Columns of unit length have shares of it on the lines that the two have in common.
    scale = np.outer(ours.sum(axis=0), theirs.sum(axis=0)) / np.maximum(ours.T @ theirs, 1)
    return z * np.sqrt(scale) / len(held_fixed)


def _regressed(terms: np.ndarray, values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return what (units, terms) leave of each column of centred values, on its own units."""
    products = (terms[:, :, None] * terms[:, None, :]).reshape(len(terms), -1)
    grams = (present.T @ products).reshape(-1, terms.shape[1], terms.shape[1]) + 1e-6 * np.eye(terms.shape[1])
    slopes = np.linalg.solve(grams, (values.T @ terms)[..., None])[..., 0]
    return (values - terms @ slopes.T) * present


def _without(general: np.ndarray, values: np.ndarray, present: np.ndarray) -> np.ndarray:
    slopes = general @ values / (general**2 @ present).clip(1e-12)
    return values - np.outer(general, slopes) * present


def _unit_length(values: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->j", values, values))
    return values / np.where(lengths > 1e-3, lengths, np.inf)


def _correlations(y: np.ndarray, x: np.ndarray, present: np.ndarray) -> np.ndarray:
    y = y.astype(x.dtype)
    return (y @ x / np.sqrt((y**2 @ present * np.einsum("ij,ij->j", x, x)).clip(1e-12))).astype(float)


def _mean_squared_correlation(values: np.ndarray, design: Design) -> float:
    """Return it over all pairs of columns, less what chance gives: one over the effective number of columns."""
    x = _unit_length(values)
    n_columns = max(int(x.any(axis=0).sum()), 1)
    gram = x @ x.T if len(x) < x.shape[1] else x.T @ x
    chance = 1 / max(design.freedom(np.arange(len(x))), 1)
    return max(float(np.square(gram).sum()) / n_columns**2 - chance, 1 / n_columns)
