"""Read counts, and each line's sequencing depth."""

import numpy as np

#: No logged count reaches 30 (2**30 is a billion reads), and copy numbers do so only in rare amplifications.
RAW_LEVEL = 30
#: The least share of a raw table's values that lie above `RAW_LEVEL`.
RAW_SHARE = 0.01
#: With fewer genes, a line's depth cannot be told from its biology.
FEWEST_GENES = 30
_EXPRESSED_GENES = 4000
#: A gene is steady if its SD is at most this multiple of the genes' lower quartile.
_UNSTEADY = 1.5
#: In a line, a gene is left out if it lies so many median absolute deviations (3 SDs) from the line's other genes.
_OUTLYING = 4.4
#: No gene counts for more than this share of a line's reads.
_MOST_SHARE = 0.05
#: Depth that correlates less than this with the genes does no harm.
_HARMLESS = 0.15
#: Counts that RSEM or Salmon estimate are whole only for the genes whose reads map to one place.
_WHOLE_SHARE = 0.3
_HIGHEST_PERCENTAGE = 100
#: A mass spectrometer's intensities are whole numbers too, but even the least of them is larger than this.
_LOWEST_INTENSITY = 1000


def count_columns(X: np.ndarray) -> np.ndarray:
    """Mark the columns of (lines, features) that can hold counts: not signed scores, fractions or 0/1 events."""
    return (np.fmin.reduce(X, axis=0) >= 0) & (np.fmax.reduce(X, axis=0) > 1)


def holds_counts(X: np.ndarray) -> bool:
    """Tell whether (lines, features) are read counts: many features, on a raw scale, and often whole numbers.

    >>> counts = np.random.default_rng(0).poisson(200, (5, 40)).astype(float)
    >>> holds_counts(counts), holds_counts(np.log2(counts)), holds_counts(counts[:, :5])
    (True, False, False)
    """
    if not (X > _HIGHEST_PERCENTAGE).any() or np.mean(X < 0) >= RAW_SHARE:
        return False
    counts = X[:, count_columns(X)]
    positive = counts[counts > 0]
    return bool(
        counts.shape[1] >= FEWEST_GENES
        and np.mean(positive > RAW_LEVEL) > RAW_SHARE
        and np.mean(positive == np.rint(positive)) > _WHOLE_SHARE
        and positive.min() < _LOWEST_INTENSITY
    )


def reference_counts(counts: np.ndarray) -> np.ndarray:
    """Return the typical line, against which depth is measured.

    Parameters
    ----------
    counts : ndarray of shape (lines, genes)

    Returns
    -------
    ndarray of shape (genes,)
        The geometric mean of each reference gene, and 0 for the others. The reference genes are well expressed and
        steady, so a programme that is on in some lines does not pass for their depth.
    """
    logs = np.log1p(counts)
    typical = np.expm1(np.nansum(logs, axis=0) / np.maximum((~np.isnan(logs)).sum(axis=0), 1))
    n_wanted = np.clip(len(typical) // 2, 5 * FEWEST_GENES, _EXPRESSED_GENES)
    expressed = np.flatnonzero((typical >= np.sort(typical)[-n_wanted:][0]) & (typical > 0))
    centred = logs[:, expressed] - np.log1p(typical[expressed])
    centred = centred[~np.isnan(centred).all(axis=1)]
    spread = np.nanstd(centred - np.nanmedian(centred, axis=1, keepdims=True), axis=0)
    steady = expressed[spread <= _UNSTEADY * np.quantile(spread, 0.25)]
    return np.where(np.isin(np.arange(len(typical)), steady), typical, 0.0)


def has_uneven_depth(counts: np.ndarray, reference: np.ndarray) -> bool:
    """Tell whether the typical reference gene rises and falls with the lines' `size_factors`.

    If not, those are only noise, and dividing by them would only mix the genes with each other.
    """
    depth = np.log(size_factors(counts, reference))
    depth -= depth.mean()
    logs = np.log1p(counts[:, reference > 0])
    logs = np.nan_to_num(logs - np.nanmean(logs, axis=0))
    correlations = depth @ logs / (np.linalg.norm(depth) * np.linalg.norm(logs, axis=0) + 1e-12)
    return bool(np.median(correlations) > max(_HARMLESS, 2 / np.sqrt(logs.shape[1])))


def size_factors(counts: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return each line's depth: its reads in the reference genes, over the typical line's.

    As in TMM (Robinson and Oshlack 2010), that is a trimmed mean of ``count / reference`` in which a gene counts by
    its reads, so a few very abundant genes cannot move it. Each line's factor depends on no other line.

    Parameters
    ----------
    counts : ndarray of shape (lines, genes)
    reference : ndarray of shape (genes,)
        From `reference_counts`.

    Examples
    --------
    >>> size_factors(np.array([[20.0, 40.0, 9000.0], [5.0, 10.0, 15.0]]), np.array([10.0, 20.0, 30.0]))
    array([2. , 0.5])
    """
    typical = reference[reference > 0]
    ratios = counts[:, reference > 0] / typical
    has_reads = (ratios > 0).any(axis=1)
    factors = np.ones(len(counts))
    if has_reads.any():
        ratios = ratios[has_reads]
        logs = np.log(np.where(ratios > 0, ratios, np.nan))
        distance = np.abs(logs - np.nanmedian(logs, axis=1, keepdims=True))
        outlying = distance > _OUTLYING * np.nanmedian(distance, axis=1, keepdims=True) + 1e-9
        weights = np.minimum(typical, _MOST_SHARE * typical.sum()) * ~(outlying | np.isnan(ratios))
        factors[has_reads] = np.nansum(weights * ratios, axis=1) / weights.sum(axis=1)
    return factors
