"""Forests on the latent code of an X-shaped variational autoencoder."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from pcs_drug.errors import InputError
from pcs_drug.models.forest import RandomForest
from pcs_drug.models.joint import JointRegressor, fit_each_drug, predict_each_drug
from pcs_drug.models.regressor import as_generator
from pcs_drug.solvers.form_builders import chain, linear
from pcs_drug.solvers.forms import Beside, Columns, Elu, Form, Scale
from pcs_drug.solvers.kernels import Scaling

_NO_TORCH = 'XVAE needs PyTorch. In the checkout of pcs_drug, run: pip install ".[torch]"'


class XVAE(TransformerMixin, JointRegressor):
    """Compress the omics tables into one code (Simidjievski et al. 2019), and predict each drug from it by a forest.

    Each table has its own branch in the encoder and in the decoder. Fitting needs the ``torch`` extra.

    Parameters
    ----------
    latent_dim
        The length of the code.
    max_features
        How many of each table's columns to keep, by variance. Give the tables unscaled; they are standardised here.
    epochs, batch_size
        The passes over the training lines, and the most lines in a step of Adam.
    n_estimators
        The number of trees for each drug.
    random_state
        Seeds the network and the forests. torch's own generator is not used.

    Attributes
    ----------
    columns_
        The positions of the columns kept, by table.
    loss_curve_
        Each epoch's squared error plus divergence, per line.

    Examples
    --------
    >>> import numpy as np
    >>> import pcs_drug as pcs
    >>> X = np.random.default_rng(0).normal(size=(60, 30))
    >>> model = pcs.models.XVAE(8, epochs=20).fit(X, X[:, :2], tables=["rna"] * 20 + ["protein"] * 10)  # doctest: +SKIP
    >>> model.transform(X).shape, model.predict(X).shape  # doctest: +SKIP
    ((60, 8), (60, 2))
    """

    def __init__(
        self,
        latent_dim: int = 32,
        *,
        max_features: int = 2000,
        epochs: int = 500,
        batch_size: int = 60,
        n_estimators: int = 100,
        random_state: Any = None,
    ) -> None:
        self.latent_dim = latent_dim
        self.max_features = max_features
        self.epochs = epochs
        self.batch_size = batch_size
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, tables: ArrayLike | None = None
    ) -> Self:
        """Fit all drugs. ``tables`` labels each column, by default with the first level of a MultiIndex."""
        try:
            from pcs_drug.solvers.autoencoder import train_encoder
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(_NO_TORCH, name="torch") from error

        self._require_counts("latent_dim", "max_features", "epochs", "batch_size", "n_estimators")
        panel = self._panel(X, y, sample_weight, tables)
        rng = as_generator(self.random_state)
        if len(panel.X) < 2:
            raise InputError("XVAE needs at least two different lines with a response; got n_samples=1.")
        self._scaling = Scaling.of(panel.X, panel.weight)
        self.columns_ = {name: self._most_variable(columns) for name, columns in panel.tables.items()}
        inputs = self._inputs(panel.X)
        self._encoder, self.loss_curve_ = train_encoder(
            inputs,
            panel.weight,
            latent_dim=self.latent_dim,
            epochs=self.epochs,
            batch_size=self.batch_size,
            seed=int(rng.integers(2**63)),
        )
        self._forests = fit_each_drug(
            RandomForest(self.n_estimators), self._encoder(inputs), panel.Y, panel.weight, rng
        )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the mean of each row's latent code."""
        inputs = self._inputs(self._validate_predict(X))
        return self._encoder(inputs)

    def summary(self) -> dict[str, Any]:
        """The last epoch's loss."""
        return {"loss": float(self.loss_curve_[-1])}

    def _most_variable(self, columns: np.ndarray) -> np.ndarray:
        inverse_sd = self._scaling.inverse_sd[columns]
        order = np.argsort(np.where(inverse_sd > 0, inverse_sd, np.inf), kind="stable")
        return columns[np.sort(order[: self.max_features])]

    def _inputs(self, X: np.ndarray) -> list[np.ndarray]:
        Z = self._scaling(X)
        return [Z[:, columns] for columns in self.columns_.values()]

    def _standardised_form(self, rows: np.ndarray) -> Form:
        tables = zip(self.columns_.values(), self._encoder.branches, strict=True)
        branches = Beside(tuple(chain(Columns(columns), linear(*branch)) for columns, branch in tables))
        code = chain(Scale(*self._scaling), branches, Elu(), linear(*self._encoder.mean))
        return chain(code, Beside(tuple(forest.saved_form(rows) for forest in self._forests)))

    def _predict_standardised(self, X: np.ndarray) -> np.ndarray:
        return predict_each_drug(self._forests, self._encoder(self._inputs(X)))
