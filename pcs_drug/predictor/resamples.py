"""Reduce the pipelines of a resample, as they are fitted, to forms and out-of-bag predictions."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pcs_drug.engine.arrays import Arrays
from pcs_drug.engine.pipeline import Preprocessor
from pcs_drug.grid.planning import UNPERTURBED
from pcs_drug.grid.refitting import Refit, Use
from pcs_drug.predictor import model_file
from pcs_drug.predictor.conversion import model_form, step_forms
from pcs_drug.predictor.foreign import Estimator
from pcs_drug.predictor.predicting import Fit
from pcs_drug.solvers.forms import Beside, Chain, Columns, Form


@dataclass(frozen=True, eq=False)
class Resample:
    """What is left of the models of one view, preprocessing and resample."""

    view: str
    fits: tuple[Fit, ...]  #: none, unless the resample is one of those that are kept
    drugs: tuple[str, ...]  #: of each row of ``out_of_bag``
    out_of_bag: np.ndarray  #: for the training lines, NaN where the resample drew the line
    errors: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Reduction(Use):
    """It goes to the workers, so it holds only plain data.

    Attributes
    ----------
    lines
        The training and validation lines.
    measured
        By view, marks those of them that it uses.
    columns
        By view and part, the positions of the part's features among the view's sources.
    chosen
        The (drug, view, model) triples. A joint model is fitted for all drugs, whichever it was chosen for.
    kept
        The labels of the resamples whose fits are kept.
    """

    lines: np.ndarray
    measured: Mapping[str, np.ndarray]
    columns: Mapping[tuple[str, str], np.ndarray]
    chosen: frozenset[tuple[str, str, str]]
    kept: tuple[str, ...]

    def __call__(self, arrays: Arrays, refits: Iterator[Refit]) -> list[Resample]:
        heads: dict[Preprocessor, list[tuple[Form, list[str]]]] = {}
        drugs = []
        out_of_bag = []
        errors = []
        prepared = {}
        for labels, model, names, drawn, weight, pipeline, error in refits:
            if pipeline is None:
                errors.append(f"{model} on {labels.view}: {error}")
                continue
            wanted = [n for n, drug in enumerate(names) if (drug, labels.view, model) in self.chosen]
            steps = pipeline.preprocessor
            chosen = [names[n] for n in wanted]
            if labels.perturbation in self.kept:
                head = model_form(pipeline, self.lines.searchsorted(drawn), weight)
                head = head if len(chosen) == len(names) else Chain((head, Columns(np.array(wanted, np.int32))))
                heads.setdefault(steps, []).append((head, chosen))
            unseen = self.measured[labels.view] & ~np.isin(self.lines, drawn)
            if unseen.any():
                ids = arrays.lines[self.lines[unseen]]
                if steps not in prepared:
                    prepared = {steps: steps.apply(arrays.by_table(list(steps.features), self.lines[unseen]), ids)}
                predicted = np.full((len(chosen), len(unseen)), np.nan)
                predicted[:, unseen] = pipeline.predict_prepared(prepared[steps], ids).T[wanted]
                drugs += chosen
                out_of_bag += list(predicted)
        fits = tuple(
            Fit(
                labels.view,
                labels.perturbation not in UNPERTURBED,
                Chain((self._form(labels.view, steps), Beside(tuple(head for head, _ in sharing)))),
                tuple(drug for _, chosen in sharing for drug in chosen),
            )
            for steps, sharing in heads.items()
        )
        return [Resample(labels.view, fits, tuple(drugs), np.array(out_of_bag), tuple(errors))]

    def _form(self, view: str, steps: Preprocessor) -> Form:
        """Return the form that leads from a view's sources, side by side, to what its models take."""
        tables = (Chain((Columns(self.columns[view, name]), step_forms(each))) for name, each in steps.by_table.items())
        return Chain((Beside(tuple(tables)), step_forms(steps.joined)))

    def dumps(self, results: list[Resample]) -> bytes | None:
        """Failed fits are tried again, and a store holds no scikit-learn objects."""
        (resample,) = results
        if resample.errors or any(isinstance(form, Estimator) for fit in resample.fits for form in fit.form.walk()):
            return None
        return model_file.dumps(resample, (Resample, Fit), {}, None)

    def loads(self, content: bytes) -> list[Resample]:
        return [model_file.read(io.BytesIO(content), (Resample, Fit))]
