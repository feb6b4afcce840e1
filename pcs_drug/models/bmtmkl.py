"""Bayesian multi-task multiple kernel learning."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pcs_drug.models.joint import JointRegressor
from pcs_drug.solvers.form_builders import chain, columns, gaussian_expansion, plus
from pcs_drug.solvers.forms import Form, Sum
from pcs_drug.solvers.kernels import Scaling, alignments, gaussian_kernel
from pcs_drug.solvers.mean_field import fit_bmtmkl


class BMTMKL(JointRegressor):
    """The winner of the NCI-DREAM drug sensitivity challenge (Costello et al. 2014).

    Each omics table gives one Gaussian kernel on its standardised columns, whose width is their number. A drug is
    predicted as ``b + sum_m e_m a'k_m``: it has its own ``a`` and ``b``, and all drugs share the kernel weights ``e``.

    Parameters
    ----------
    max_iter
        The number of sweeps of variational inference.
    align
        Whether to scale each kernel first by how well it agrees with the responses. The published method does not,
        and then a wide table of pure noise, whose kernel is nearly the identity, can get as much weight as any.

    Attributes
    ----------
    kernel_weights_
        The weight of each table's kernel in a prediction: the posterior mean of ``e``, times that scale.
    bounds_
        The variational lower bound on the evidence at each sweep.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> X = np.random.default_rng(0).normal(size=(80, 10))
    >>> model = pcs.models.BMTMKL().fit(X, X[:, :2], tables=["rna"] * 5 + ["noise"] * 5)
    >>> max(model.kernel_weights_, key=model.kernel_weights_.get)
    'rna'
    """

    def __init__(self, max_iter: int = 200, *, align: bool = True) -> None:
        self.max_iter = max_iter
        self.align = align

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, tables: ArrayLike | None = None
    ) -> Self:
        """Fit all drugs. ``tables`` labels each column, by default with the first level of a MultiIndex."""
        self._require_counts("max_iter")
        panel = self._panel(X, y, sample_weight, tables)
        self._columns = list(panel.tables.values())
        self._scaling = Scaling.of(panel.X, panel.weight)
        self._train = self._scaling(panel.X)
        kernels = self._kernels(self._train)
        scales = alignments(kernels, panel.Y, panel.weight) if self.align else np.ones(len(kernels))
        posterior = fit_bmtmkl(kernels * scales[:, None, None], panel.Y, panel.weight, self.max_iter)
        self._posterior = posterior._replace(kernel_weights=posterior.kernel_weights * scales)
        self.kernel_weights_ = dict(zip(panel.tables, self._posterior.kernel_weights.tolist(), strict=True))
        self.bounds_ = self._posterior.bounds
        self.n_iter_ = self.max_iter
        return self

    def summary(self) -> dict[str, Any]:
        """The kernel weights, by table."""
        return {"kernel_weights": self.kernel_weights_}

    def _kernels(self, Z: np.ndarray) -> np.ndarray:
        return np.stack([gaussian_kernel(Z[:, table], self._train[:, table], len(table)) for table in self._columns])

    def _standardised_form(self, rows: np.ndarray) -> Form:
        kernels = []
        for table, weight in zip(self._columns, self._posterior.kernel_weights, strict=True):
            factor = self._scaling.inverse_sd[table] / np.sqrt(len(table))
            kernels.append(chain(columns(table), gaussian_expansion(rows, factor, weight * self._posterior.dual)))
        return chain(Sum(tuple(kernels)), plus(self._posterior.bias))

    def _predict_standardised(self, X: np.ndarray) -> np.ndarray:
        kernel = np.tensordot(self._posterior.kernel_weights, self._kernels(self._scaling(X)), axes=1)
        return kernel @ self._posterior.dual + self._posterior.bias
