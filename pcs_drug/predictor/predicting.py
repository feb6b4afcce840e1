"""The predictor that a study hands over."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri
from threadpoolctl import threadpool_limits

from pcs_drug.caution import caution
from pcs_drug.data.ids import match_names
from pcs_drug.data.kinds import Correction
from pcs_drug.data.measure import Measure
from pcs_drug.errors import FitError, InputError
from pcs_drug.io.outputs import write_files
from pcs_drug.predictor import foreign, model_file
from pcs_drug.predictor.foreign import Estimator
from pcs_drug.predictor.intake import Align, Batch, Intake, Source
from pcs_drug.predictor.intervals import Calibration, conformal_quantile
from pcs_drug.predictor.scales import Profile
from pcs_drug.solvers.forms import Form, Known
from pcs_drug.wording import count, some

#: The number of made-up values by which the cost of a missing feature is measured.
_DRAWS = 8
#: Models shrink effects, and a few draws miss the tails, so a missing feature costs more than it moves a prediction.
_UNSHRUNK = 1.35


@dataclass(frozen=True, eq=False)
class Fit:
    """The models of one training set, from a view's sources side by side to a column for each of ``drugs``."""

    view: str
    bootstrapped: bool
    form: Form
    drugs: tuple[str, ...]  #: a drug is listed once for each of its models


@dataclass(frozen=True, eq=False)
class Drug:
    """What is known of one drug's responses, and of the errors of its predictions."""

    views: Mapping[str, Calibration]  #: those that predict it, the best first
    mean: float
    errors_of_mean: np.ndarray
    limits: tuple[float, float]


class Fitted(NamedTuple):
    """One drug's predictions by one view, for the lines that the view was given."""

    lines: np.ndarray
    whole: np.ndarray  #: (fits, lines)
    bootstrapped: np.ndarray
    gaps: np.ndarray  #: how far each line's prediction could move with the values that it lacks, as an SD


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """Fitted models that predict new lines with intervals. `Study.predictor` makes one, and `load_predictor` opens one.

    Attributes
    ----------
    measure
        The scale of the predictions. Where it has ``classes``, they are probabilities of the second.
    level
        The default share of responses that the intervals should cover.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> data = pcs.datasets.simulate(n_drugs=2)
    >>> predictor = pcs.Study(data, views="protein", models=pcs.models.LassoCV()).predictor(n_boot=10)
    >>> predictor.predict({"protein": data.omics["protein"][:3]}).columns.tolist()
    ['cell_line', 'drug', 'prediction', 'lower', 'upper']
    """

    intake: Intake
    fits: tuple[Fit, ...]
    by_drug: Mapping[str, Drug]
    training_features: Mapping[str, np.ndarray]
    measure: Measure
    level: float
    logged: bool = False  #: the models predict the log of the measure, which is turned back
    #: For a user's own step, which may look lines up by id. No file holds these, or such a step.
    training_ids: np.ndarray | None = field(default=None, metadata={"saved": False})

    @property
    def drugs(self) -> list[str]:
        """The drugs that it predicts."""
        return list(self.by_drug)

    @property
    def features(self) -> dict[str, list[str]]:
        """The features that it takes of each omics table."""
        return {name: list(each.features) for name, each in self.intake.sources.items() if each.column is None}

    @property
    def scale(self) -> str:
        """What a prediction is, in words."""
        return f"probability of {self.measure.classes[1]}" if self.measure.classes else str(self.measure)

    @property
    def holds_training_features(self) -> bool:
        """Whether it holds the training lines' measurements, as a kernel model must. Its file never has their ids."""
        return bool(self.training_features) or any(foreign.keeps_rows(each.estimator) for each in self._estimators())

    def __repr__(self) -> str:
        takes = [
            f"{name} ({count(len(source.features), 'feature')})" if source.column is None else name
            for name, source in self.intake.sources.items()
        ]
        lines = [
            f"Predictor of {count(len(self.drugs), 'drug')}: {some(self.drugs)}",
            f"  scale: {self.scale}",
            f"  takes: {', '.join(takes)}",
            f"  holds: {'the' if self.holds_training_features else 'only summaries of the'} training lines' features",
        ]
        unpredicted = [name for name, drug in self.by_drug.items() if not drug.views]
        if unpredicted:
            lines.append(f"  gives the mean, as nothing predicts them: {some(unpredicted)}")
        return "\n".join(lines)

    def predict(
        self,
        omics: Mapping[str, pd.DataFrame],
        samples: pd.DataFrame | None = None,
        *,
        level: float | None = None,
        max_missing: float = 0.2,
        align: Align = False,
        check_scale: bool = True,
    ) -> pd.DataFrame:
        """Return ``cell_line``, ``drug``, ``prediction``, ``lower`` and ``upper`` for new lines.

        The result's ``attrs`` give the ``scale`` and ``level``, the ``views`` used for each drug, the tables that were
        ``aligned`` or ``unchecked``, the features that were ``missing``, and how many extreme values were ``bounded``.

        Parameters
        ----------
        omics
            Tables by name, like the dataset's. Features are matched by name. A table on another scale is refused.
        samples
            The new lines' sample table, for views that use its columns.
        level
            The share of responses that the intervals should cover.
        max_missing
            The share of a table's features that may be missing. They get their training means, and widen the intervals.
        align
            True, or names of tables: map each feature's ranks in this cohort to its training distribution. It is for
            a cohort from another platform, and keeps only the order of the lines.
        check_scale
            False takes the tables as they are, however unlike the training ones.
        """
        level = checked_level(self.level if level is None else level)
        batch = self.intake.read(omics, samples, max_missing=max_missing, align=align, check_scale=check_scale)
        return self.table(batch, level)

    def select(self, drugs: str | Iterable[str]) -> "Predictor":
        """Return a predictor that reports only these drugs. It holds the same models."""
        wanted = [drugs] if isinstance(drugs, str) else list(drugs)
        found = match_names(wanted, self.drugs)
        unknown = [drug for drug in wanted if drug not in found] if wanted else ["nothing"]
        if unknown:
            raise InputError(f"Cannot select {some(unknown)}. The predictor's drugs include {some(self.drugs, 20)}.")
        return replace(self, by_drug={name: drug for name, drug in self.by_drug.items() if name in found.values()})

    def save(self, path: str | PathLike[str]) -> Path:
        """Write it to one file, which `load_predictor` opens, and return the path. It replaces no file of yours."""
        path = Path(path).expanduser()
        write_files({path: self.to_bytes()})
        if self.holds_training_features:
            caution(
                f"{path.name} holds the training lines' measurements, without their ids, because a kernel model "
                "predicts from them. Share it only as you would share those tables."
            )
        return path

    def to_bytes(self) -> bytes:
        """Return the content of its file."""
        about = {"scale": self.scale, "holds_training_features": self.holds_training_features}
        return model_file.dumps(self, _PARTS, about, self.examples() if any(self._estimators()) else None)

    def table(self, batch: Batch, level: float) -> pd.DataFrame:
        """Predict a batch that `intake` has read."""
        with threadpool_limits(1):  # the products are small, and no digit may depend on the number of threads
            fitted = self.fitted(batch)
        columns = np.hstack([self._bounds(drug, fitted[drug], len(batch.lines), level) for drug in self.by_drug])
        columns = np.exp(columns) if self.logged else columns
        ids = {"cell_line": np.tile(batch.lines, len(self.drugs)), "drug": np.repeat(self.drugs, len(batch.lines))}
        table = pd.DataFrame(ids | dict(zip(("prediction", "lower", "upper"), columns, strict=True)))
        views = {drug: list(by_view) for drug, by_view in fitted.items()}
        table.attrs = {"scale": self.scale, "level": level, "views": views, **batch.record}
        return table

    def fitted(self, batch: Batch) -> dict[str, dict[str, Fitted]]:
        """Return the predictions of all fits, by drug and view. Each line goes to the best view that it has."""
        assigned = {name: assign_lines(drug.views, batch) for name, drug in self.by_drug.items()}
        found = {}
        for view in {view for by_view in assigned.values() for view in by_view}:
            lines = np.flatnonzero(batch.served[view])
            X = np.hstack([batch.values[name][lines] for name in self.intake.views[view]])
            ids = batch.lines.to_numpy()[lines]
            whole, bootstrapped = (self._run(view, X, ids, bootstrapped) for bootstrapped in (False, True))
            gaps = self._cost_of_gaps(view, X, ids, whole)
            for drug, by_view in assigned.items():
                if view in by_view:
                    mine = np.isin(lines, by_view[view])
                    found[drug, view] = Fitted(
                        lines[mine], *(each[drug][..., mine] for each in (whole, bootstrapped, gaps))
                    )
        return {drug: {view: found[drug, view] for view in by_view} for drug, by_view in assigned.items()}

    def _run(self, view: str, X: np.ndarray, ids: np.ndarray | None, bootstrapped: bool) -> dict[str, np.ndarray]:
        known = Known(cache(partial(self._training_features, view)), ids, self.training_ids)
        rows: dict[str, list[np.ndarray]] = {}
        for fit in self.fits:
            if (fit.view, fit.bootstrapped) == (view, bootstrapped):
                predicted = fit.form(X, known)
                if not np.isfinite(predicted).all():
                    raise FitError(f"A model of view {view!r} predicted missing or infinite values for these lines.")
                for drug, column in zip(fit.drugs, predicted.T, strict=True):
                    rows.setdefault(drug, []).append(column)
        return {drug: np.array(each) for drug, each in rows.items()}

    def _training_features(self, view: str) -> np.ndarray:
        return np.hstack([self.training_features[name] for name in self.intake.views[view]], dtype=float)

    def _made_up(self, view: str) -> np.ndarray:
        return np.hstack([self.intake.sources[name].profile.draws(_DRAWS) for name in self.intake.views[view]])

    def _cost_of_gaps(
        self, view: str, X: np.ndarray, ids: np.ndarray, whole: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Put plausible values in each line's gaps, and see how far its predictions move."""
        gappy = np.isnan(X).any(axis=1)
        squares = {drug: np.zeros(len(X)) for drug in whole}
        for values in self._made_up(view) if gappy.any() else ():
            filled = np.where(np.isnan(X[gappy]), values, X[gappy])
            for drug, moved in self._run(view, filled, ids[gappy], False).items():
                squares[drug][gappy] += (moved - whole[drug][:, gappy]).mean(axis=0) ** 2
        return {drug: _UNSHRUNK * np.sqrt(total / _DRAWS) for drug, total in squares.items()}

    def _bounds(self, name: str, by_view: Mapping[str, Fitted], n_lines: int, level: float) -> np.ndarray:
        """Return a row of predictions, a row of lower bounds and a row of upper ones."""
        drug = self.by_drug[name]
        z = ndtri((1 + level) / 2)
        bounds = np.tile(self._around_mean(drug, level)[:, None], n_lines)
        for view, fits in by_view.items():
            # A bootstrap sees two lines in three, so the fits to all lines get half the weight.
            centre = (fits.bootstrapped.mean(axis=0) + fits.whole.mean(axis=0)) / 2
            if self.measure.classes:  # an interval for a 0 or a 1 would say nothing, so this is for the probability
                width = z * np.vstack([fits.whole, fits.bootstrapped]).std(axis=0, ddof=1)
            else:
                width = drug.views[view].half_width(fits.bootstrapped, level)
            width = np.hypot(width, z * fits.gaps)
            bounds[:, fits.lines] = centre, centre - width, centre + width
        return bounds.clip(*drug.limits)

    def _around_mean(self, drug: Drug, level: float) -> np.ndarray:
        if not self.measure.classes:
            width = conformal_quantile(drug.errors_of_mean, level)
            return drug.mean + np.array([0, -width, width])
        n = len(drug.errors_of_mean)  # Jeffreys' interval for a share
        low, high = betaincinv(n * drug.mean + 0.5, n * (1 - drug.mean) + 0.5, [(1 - level) / 2, (1 + level) / 2])
        return np.array([drug.mean, min(low, drug.mean), max(high, drug.mean)])

    def _estimators(self) -> Iterator[Estimator]:
        return (form for fit in self.fits for form in fit.form.walk() if isinstance(form, Estimator))

    def examples(self) -> np.ndarray:
        """Predict made-up lines, by which to tell later whether another version of scikit-learn computes the same."""
        views = dict.fromkeys(fit.view for fit in self.fits)
        by_view = [self._run(view, self._made_up(view), None, False) for view in views]
        return np.vstack([predicted for by_drug in by_view for predicted in by_drug.values()])

    def verify(self) -> None:
        """Raise an exception if the parts do not fit together, as they may not in a file that has no checksum."""
        for source in self.intake.sources.values():
            source.verify()
        lines = pd.RangeIndex(_DRAWS)
        values = {name: source.profile.draws(_DRAWS) for name, source in self.intake.sources.items()}
        for view in self.intake.views:
            self.table(Batch(lines, values, {view: np.ones(_DRAWS, dtype=bool)}, {}, {}), self.level)
        used = {view for drug in self.by_drug.values() for view in drug.views}
        if not (0 < self.level < 1 and used.issubset(self.intake.views)):
            raise ValueError("its level or a drug's view is impossible")


#: With the forms, all that a file may name. Their names and fields are part of the format.
_PARTS = (Predictor, Fit, Drug, Calibration, Intake, Source, Profile, Measure, Correction)


def load_predictor(path: str | PathLike[str]) -> Predictor:
    """Open a file that `Predictor.save` wrote. It needs no training data, and no code in it is run.

    Raises
    ------
    InputError
        If the file is missing, damaged, edited, too large, of another kind, or from a newer version of pcs_drug.

    Examples
    --------
    >>> import tempfile
    >>> import pcs_drug as pcs
    >>> study = pcs.Study(pcs.datasets.simulate(n_drugs=2), views="protein", models=pcs.models.LassoCV())
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pcs.load_predictor(study.predictor(n_boot=10).save(f"{folder}/model.pcsm")).drugs
    ['MarkerDrug1', 'MarkerDrug2']
    """
    return model_file.load(Path(path).expanduser(), _PARTS)


def assign_lines(ranked_views: Iterable[str], batch: Batch) -> dict[str, np.ndarray]:
    """Give each new line to the first view that has it."""
    assigned = {}
    free = np.ones(len(batch.lines), dtype=bool)
    for view in ranked_views:
        lines = np.flatnonzero(free & batch.served.get(view, False))
        if len(lines):
            assigned[view] = lines
            free[lines] = False
    return assigned


def checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.9; got {level}.")
    return float(level)
