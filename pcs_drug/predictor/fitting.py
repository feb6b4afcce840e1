"""Fit a grid's chosen models on all its training and validation lines, and keep what predicting needs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import takewhile

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.measure import Measure
from pcs_drug.engine.arrays import SAMPLES, OmicsArray
from pcs_drug.errors import FitError
from pcs_drug.grid.axes import bootstrap, vset
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.planning import UNPERTURBED
from pcs_drug.grid.product import Axis
from pcs_drug.grid.refitting import refit
from pcs_drug.predictor.foreign import Estimator
from pcs_drug.predictor.intake import Intake, Source
from pcs_drug.predictor.intervals import Calibration, assay_limits, errors_of_the_mean
from pcs_drug.predictor.predicting import Drug, Fit, Predictor
from pcs_drug.predictor.resamples import Reduction, Resample
from pcs_drug.predictor.scales import Profile
from pcs_drug.preprocessing.columns import ranges
from pcs_drug.solvers.forms import Beside, Columns, Form, Kernel

#: All bootstraps calibrate the intervals, but only so many are kept: more would add size and time, and little else.
KEPT_BOOTSTRAPS = 10


class TrainingTables:
    """A grid's views, as made of omics tables and sample columns. Nothing of the test lines is read."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.lines = np.flatnonzero(grid.development)
        self.parts = {
            name: grid.arrays.tables[name] for view in grid.axes.view.choices for name in grid.view(view).tables
        }
        frames: dict[str, list[pd.DataFrame]] = defaultdict(list)
        for part in self.parts.values():
            values = np.where((part.row_of_line[self.lines] >= 0)[:, None], part.rows(self.lines), np.nan)
            frames[source_of(part)].append(pd.DataFrame(values, columns=part.features))
        self.values = {name: pd.concat(each, axis=1) for name, each in frames.items()}
        self.values = {
            name: x.loc[:, ~x.columns.duplicated() & _informative(name, x)] for name, x in self.values.items()
        }
        sources = {source_of(part): part for part in self.parts.values()}
        views = {
            view: tuple(dict.fromkeys(source_of(self.parts[name]) for name in grid.view(view).tables))
            for view in grid.axes.view.choices
        }
        self.intake = Intake(
            {name: self._source(name, part) for name, part in sources.items()},
            views,
            tuple(name for name in grid.data.omics if name not in sources),
            {name: correction for name, correction in grid.data.corrections.items() if name in sources},
        )

    def _source(self, name: str, part: OmicsArray) -> Source:
        frame = self.values[name]
        profile = Profile.of(frame.dropna(how="all").to_numpy())
        if part.origin == SAMPLES:
            return Source(tuple(frame.columns), (), profile, part.column)
        symbols = dict(zip(self.grid.data.omics[name].columns, self.grid.data.symbols(name), strict=True))
        return Source(tuple(frame.columns), tuple(tuple(symbols[key]) for key in frame.columns), profile)

    def features(self, absent: Mapping[str, np.ndarray]) -> dict[str, list[str]]:
        """Return the features to fit each part of a view with, when the marked ones of some tables are absent.

        A part that would have none left, such as a single gene, keeps them, and they are imputed.
        """
        features = {}
        for name, part in self.parts.items():
            source = source_of(part)
            names = pd.Index(part.features)
            known = self.values[source].columns
            present = known[~absent[source]] if source in absent else known
            features[name] = names[names.isin(present)].tolist() or names[names.isin(known)].tolist()
        return features

    def columns(self, view: str, part: str, features: Sequence[str]) -> np.ndarray:
        """Return where some features of a part stand, when the view's sources are side by side."""
        sources = self.intake.views[view]
        source = source_of(self.parts[part])
        start = sum(self.values[name].shape[1] for name in sources[: sources.index(source)])
        return (start + self.values[source].columns.get_indexer(features)).astype(np.int32)


def _informative(source: str, values: pd.DataFrame) -> pd.Series:
    """Mark the features that a training line has. A label that only test lines carry is not one."""
    labels = source.startswith(f"{SAMPLES}:") and values.shape[1] > 1
    return (values == 1).any() if labels else values.notna().any()


def source_of(part: OmicsArray) -> str:
    """Name the source that a part of a view is taken from."""
    return f"{SAMPLES}:{part.column}" if part.origin == SAMPLES else part.origin


def fit_predictor(
    training: TrainingTables,
    chosen: Mapping[str, Mapping[str, Sequence[str]]],
    n_boot: int,
    level: float,
    absent: Mapping[str, np.ndarray] | None = None,
) -> Predictor:
    """Fit the ``chosen`` models, which are listed by drug and then by view, the best view first."""
    triples = [(drug, view, model) for drug, views in chosen.items() for view in views for model in views[view]]
    grid = training.grid.keeping(triples)
    resamples = bootstrap(n_boot)
    features = training.features(absent or {})
    views = list(training.intake.views)
    reduction = Reduction(
        training.lines,
        {view: grid.measured(view)[training.lines] for view in views},
        {
            (view, part): training.columns(view, part, features[part])
            for view in views
            for part in grid.view(view).tables
        },
        frozenset(triples),
        (*UNPERTURBED, *list(Axis.of("perturbation", resamples).choices)[:KEPT_BOOTSTRAPS]),
    )
    perturbations = [resamples, vset("perturbation", UNPERTURBED)]
    done: list[Resample] = list(refit(grid, perturbations, features=features, use=reduction))
    fits = [fit for each in done for fit in each.fits]
    out_of_bag = defaultdict(list)
    for each in done:
        for drug, predicted in zip(each.drugs, each.out_of_bag, strict=True):
            out_of_bag[drug, each.view].append(predicted)
    _require_fits(chosen, fits, [error for each in done for error in each.errors])

    response = grid.response()
    observed = response.values(training.lines)[training.lines]
    by_drug = {}
    for drug in grid.drugs:
        y = observed[:, grid.arrays.drugs.index(drug)]
        calibrations = {view: Calibration.of(np.array(out_of_bag[drug, view]), y) for view in chosen.get(drug, ())}
        y = y[~np.isnan(y)]
        limits = (0.0, 1.0) if response.outcome.binary else assay_limits(y)
        by_drug[drug] = Drug(calibrations, float(y.mean()) if len(y) else np.nan, errors_of_the_mean(y), limits)
    classes = (response.measure.classes or ("0", "1")) if response.outcome.binary else None
    measure = Measure(
        (grid.data if response.logged else response).measure.name, response.measure.higher_is_sensitive, classes
    )
    ids = grid.arrays.lines[training.lines]
    kept = _training_features(training, fits)
    return Predictor(training.intake, tuple(fits), by_drug, kept, measure, level, response.logged, ids)


def _require_fits(chosen: Mapping[str, Iterable[str]], fits: Sequence[Fit], errors: Sequence[str]) -> None:
    found = {(drug, fit.view, fit.bootstrapped) for fit in fits for drug in fit.drugs}
    for drug, views in chosen.items():
        for view in views:
            if not {(drug, view, False), (drug, view, True)} <= found:
                raise FitError(f"The fits for {drug!r} on view {view!r} failed. {' '.join(errors[:1])}")
    if errors:
        caution(f"{len(errors)} fits failed, and the predictor does without them. The first was {errors[0]}")


def _training_features(training: TrainingTables, fits: Iterable[Fit]) -> dict[str, np.ndarray]:
    """Keep the training lines once for all kernels. A feature that no kernel sees is blanked."""
    seen: dict[str, np.ndarray] = {}
    for fit in fits:
        if any(isinstance(form, Kernel) for form in fit.form.walk()):
            sources = training.intake.views[fit.view]
            ends = np.cumsum([training.values[name].shape[1] for name in sources])
            tables = next(form for form in fit.form.walk() if isinstance(form, Beside)).forms
            used = np.isin(np.arange(ends[-1]), np.concatenate([_passed_on(table) for table in tables]))
            seen |= {
                name: seen.get(name, False) | part for name, part in zip(sources, np.split(used, ends), strict=False)
            }
    return {name: _compact(np.where(used, training.values[name], 0)) for name, used in seen.items()}


def _compact(values: np.ndarray) -> np.ndarray:
    """Halve a table's size by single precision, unless a feature lies so far from 0 that its spread would blur."""
    low, high = ranges(values)
    blurred = (high > low) & (np.maximum(high, -low) > 100 * (high - low))
    return values if blurred.any() else values.astype(np.float32)


def _passed_on(table: Form) -> np.ndarray:
    """Return the columns that get through a table's filters, or that reach a step which may mix them."""
    steps = takewhile(lambda form: not isinstance(form, Estimator), table.walk())
    return reduce(np.take, (form.columns for form in steps if isinstance(form, Columns)))
