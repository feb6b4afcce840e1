"""The main member of the ensemble: Gaussian processes that learn from all drugs which features matter."""

import numpy as np

from pcs_drug.models.joint import Panel
from pcs_drug.solvers.form_builders import chain, gaussian_expansion, indices, linear
from pcs_drug.solvers.forms import Clip, Curves, Form, NormalScores, Scale, Sum
from pcs_drug.solvers.gaussian_process import fill_missing, fit_process
from pcs_drug.solvers.kernels import Scaling, alignments, gaussian_kernel
from pcs_drug.solvers.normal_scores import ScoreCurves, skew_corrections

#: The kernels' widths at two numbers of lines, between which they grow: a large screen rewards a more linear kernel.
#: Two lines are at a squared distance of 2 on average.
_WIDTHS = (200, 450), (1.3, 3.0)
_MOST_SDS = 3.0  # a kernel on values sees none as further from the mean
_MOST_RESTORED = 1.05
_PRIOR_EVIDENCE = 4  # as from 8 unrelated drugs, so that a chance correlation with one moves a feature's share little


class Processes:
    """The average of two multi-task Gaussian processes, bent to the skew of each response.

    One kernel sees ranks, and favours features that correlate with the responses. The other sees values, which keep
    the gap between a gene's off and on, and favours features that differ between tissues.

    Attributes
    ----------
    left_out
        Each training line's prediction without its own term. It flatters a little, as the line helped weigh features.
    """

    def __init__(self, panel: Panel) -> None:
        weight = panel.weight / panel.weight.mean()  # copies shift the balance between lines, but add no evidence
        self.width = float(np.interp(len(panel.X), *_WIDTHS))
        self.scaling = Scaling.of(panel.X, weight)
        self._to_normal = ScoreCurves.to_normal(panel.X)
        self._train = ranked, _ = self._inputs(panel.X)
        scores = Scaling.of(ranked, weight)(ranked)
        varies = scores.std(axis=0) > 0
        tables = _weigh_tables(scores, panel)

        Y = _damped(fill_missing(self._kernel(ranked, ranked, _shares(varies, tables)), panel.Y, weight), weight)
        response = _response_evidence(scores, Y, weight)
        lineage = _lineage_evidence(scores, panel.tissue, weight)
        self.feature_shares = [_shares(varies * each, tables) for each in (response**4, response * lineage**2)]
        self.members = [
            fit_process(self._kernel(train, train, shares), self.scaling(panel.X), Y, weight)
            for train, shares in zip(self._train, self.feature_shares, strict=True)
        ]
        average = np.mean([process.left_out for process in self.members], axis=0)
        self.correction = skew_corrections(average, panel.Y, weight)
        self.left_out = average + self.correction(average)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the standardised responses."""
        Z = self.scaling(X)
        parts = zip(self._inputs(X), self._train, self.feature_shares, self.members, strict=True)
        members = [
            self._kernel(new, train, shares) @ process.dual + Z @ process.coef + process.intercept
            for new, train, shares, process in parts
        ]
        average = np.mean(members, axis=0)
        return average + self.correction(average)

    def saved_form(self, rows: np.ndarray) -> Form:
        """Return the form of `predict`. ``rows`` place the panel's lines among the predictor's training lines."""
        standardise = Scale(*self.scaling)
        inputs = NormalScores(indices(rows)), chain(standardise, Clip(-_MOST_SDS, _MOST_SDS))
        kernels = [
            chain(form, gaussian_expansion(rows, np.sqrt(shares / self.width), process.dual / len(self.members)))
            for form, shares, process in zip(inputs, self.feature_shares, self.members, strict=True)
        ]
        coef = np.mean([process.coef for process in self.members], axis=0)
        intercept = np.mean([process.intercept for process in self.members], axis=0)
        average = Sum((*kernels, chain(standardise, linear(coef, intercept))))
        return chain(average, Sum((chain(), Curves(*self.correction))))

    def _inputs(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._to_normal(X), self.scaling(X).clip(-_MOST_SDS, _MOST_SDS)

    def _kernel(self, new: np.ndarray, train: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return gaussian_kernel(new * np.sqrt(shares), train * np.sqrt(shares), self.width)


def _damped(Y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Halve what lies beyond two SDs, and keep the mean, so that a few extreme lines do not steer the fit."""
    excess = (Y - Y.clip(-2, 2)) / 2
    damped = Y - excess + np.average(excess, axis=0, weights=weight)
    # That shrinks every prediction a little. Give it back, but not so far as to undo the guard for a heavy tail.
    return damped * np.minimum((weight @ Y**2) / (weight @ (damped * Y)), _MOST_RESTORED)


def _response_evidence(scores: np.ndarray, Y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Sum each feature's squared z-scores with the responses, counting drugs that act alike about once."""
    variance, axes = np.linalg.eigh(Y.T * weight @ Y / len(Y))
    covariance = scores.T @ (weight[:, None] * Y @ axes)
    return covariance**2 @ (1 / (variance + 1)) / len(Y) + _PRIOR_EVIDENCE


def _lineage_evidence(scores: np.ndarray, tissue: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return each feature's sum of squares between tissues, plus 1. It is high where biology outweighs noise."""
    membership = (np.unique(tissue)[:, None] == tissue) * weight
    return (1 / membership.sum(axis=1)) @ (membership @ scores) ** 2 + 1


def _weigh_tables(scores: np.ndarray, panel: Panel) -> list[tuple[np.ndarray, float]]:
    """Pair each table's columns with its say, which follows how well it agrees with the responses and not its width."""
    tables = panel.tables.values()
    kernels = np.stack([gaussian_kernel(scores[:, table], scores[:, table], len(table)) for table in tables])
    agreement = alignments(kernels, panel.Y, panel.weight)
    return list(zip(tables, agreement / agreement.sum(), strict=True))


def _shares(evidence: np.ndarray, tables: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """Divide each table's say among its columns, by ``evidence``."""
    shares = np.zeros(len(evidence))
    for columns, say in tables:
        if evidence[columns].any():
            shares[columns] = say * evidence[columns] / evidence[columns].sum()
    return shares
