"""Each job: what all programs are given, who runs it, and which answers must agree."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import ClassVar
from unittest.mock import patch

import agreement
import numpy as np
import with_pcs
from agreement import Check
from cases import Case, Effort
from processes import Arrays
from sklearn.model_selection import PredefinedSplit

from pcs_drug.models import ElasticNetCV, LassoESCV, RandomForest
from pcs_drug.models.regressor import as_generator, held_out_masks

#: ranger counts a row each time that it is drawn, and the others once. These settings give the closest tree sizes.
NODE_SIZE = {"node_size": 5, "min_split": 4}
#: The Python peers standardise once and not within each fold, so their problem is slightly different.
PYTHON_SLACK = 3
_LINEAR_MODELS = LassoESCV, ElasticNetCV  # of the study, in the order of with_pcs.STUDY_MODELS


@dataclass
class Job(ABC):
    title: str
    target: int
    effort: dict[str, Effort]  # at each size at which it runs
    r_peer: str
    python_peers: list[str]

    kind: ClassVar[str]  # the function that does it in each program

    def inputs(self, case: Case, effort: Effort) -> Arrays:
        return {"X": case.X, "Y": case.Y[:, : effort.drugs], "fold": np.arange(len(case.X)) % 5}

    def inputs_of_r(self, inputs: Arrays, ours: Arrays, effort: Effort) -> Arrays:
        """What R is also given, once our answers are known."""
        return {}

    def describe(self, inputs: Arrays) -> str:
        counts = {"drugs": inputs["Y"].shape[1]} | {name: inputs.get(name) for name in ("bootstraps", "trees")}
        return ", ".join(f"{name}: {count}" for name, count in counts.items() if count)

    def slack(self, peer: str) -> float:
        return 1 if peer == self.r_peer else PYTHON_SLACK

    @abstractmethod
    def check(self, inputs: Arrays, ours: Arrays, peers: dict[str, Arrays]) -> dict[str, list[Check]]:
        """Compare each peer's answers with ours."""


@dataclass
class Linear(Job):
    l1_ratio: float = 1.0
    escv: bool = False
    kind = "linear"

    def inputs(self, case, effort):
        return super().inputs(case, effort) | {"l1_ratio": self.l1_ratio, "escv": self.escv}

    def check(self, inputs, ours, peers):
        return {name: agreement.paths(ours, theirs, self.slack(name)) for name, theirs in peers.items()}


@dataclass
class Forest(Job):
    draws: Callable[[int], int]
    kind = "forest"

    def inputs(self, case, effort):
        return super().inputs(case, effort) | NODE_SIZE | {"trees": effort.trees, "draws": self.draws(case.X.shape[1])}

    def check(self, inputs, ours, peers):
        reseeded = with_pcs.forest(inputs, seed=1)()
        return {name: agreement.forests(ours, theirs, reseeded) for name, theirs in peers.items()}


def resamples_and_folds(Y: np.ndarray, sample: int, bootstraps: int) -> Arrays:
    """Return the Study's own counts, (bootstraps, rows), and folds, (linear models, sample, bootstraps, rows).

    A task's seed depends on its labels alone. So a study with the same labels, whose one feature is the row's number
    and whose response holds the drug's, is dealt the same rows, and its fits can note them.
    """
    (n, n_drugs), notes = Y.shape, defaultdict(list)

    def note_rows(self, X, y, sample_weight=None, *, groups=None, tissue=None):
        _, held_out = held_out_masks(self.cv, y, sample_weight, groups, tissue, as_generator(self.random_state))
        note = np.zeros((2, n), dtype=int)
        note[:, X.values[:, 0].astype(int)] = sample_weight, held_out.argmax(axis=0)
        notes[type(self), int(y.max())].append(note)
        self.coef_, self.intercept_ = np.ones(1), 0.0
        return self

    rows, drugs = np.arange(n, dtype=float)[:, None], range(n_drugs)
    with patch.object(LassoESCV, "fit", note_rows), patch.object(ElasticNetCV, "fit", note_rows):
        with_pcs.new_study(rows, rows / n + drugs + 0 * Y, RandomForest(1), bootstraps).stability()
    table = np.array([[notes[model, drug] for drug in drugs[:sample]] for model in _LINEAR_MODELS])
    return {"counts": table[0, :, :, 0].max(axis=0), "folds": table[:, :, :, 1]}


class Stability(Job):
    """R runs the first few drugs, and its time is scaled to all of them."""

    kind = "study"

    def inputs(self, case, effort):
        inputs = super().inputs(case, effort) | NODE_SIZE
        inputs |= {"trees": effort.trees, "draws": math.isqrt(case.X.shape[1]), "bootstraps": effort.bootstraps}
        return inputs | resamples_and_folds(inputs["Y"], effort.sample, effort.bootstraps)

    def inputs_of_r(self, inputs, ours, effort):
        """A Study does not keep each fit's penalty, so the linear fits are made again."""
        penalties, Y = np.empty(inputs["folds"].shape[:3]), inputs["Y"]
        for model, drug, bootstrap in np.ndindex(penalties.shape):
            estimator = _LINEAR_MODELS[model](cv=PredefinedSplit(inputs["folds"][model, drug, bootstrap]))
            estimator.fit(inputs["X"], *_weighted(Y[:, drug], inputs["counts"][bootstrap]))
            penalties[model, drug, bootstrap] = estimator.alpha_
        responses = np.count_nonzero(~np.isnan(Y), axis=0)  # a fit's time is about in proportion to these
        return {"our_penalties": penalties, "time_factor": responses.sum() / responses[: penalties.shape[1]].sum()}

    def describe(self, inputs):
        scaled = f"; R's time is scaled up from {inputs['folds'].shape[1]} drugs" if inputs["time_factor"] > 1 else ""
        return super().describe(inputs) + scaled

    def check(self, inputs, ours, peers):
        X, counts = inputs["X"], inputs["counts"]
        forest = with_pcs.new_forest(inputs, np.random.default_rng(1))
        sample = inputs["Y"].T[: inputs["folds"].shape[1]]
        reseeded = np.mean([[forest.fit(X, *_weighted(y, w)).feature_importances_ for y in sample] for w in counts], 0)
        column_class = np.unique(X[counts.any(axis=0)], axis=1, return_inverse=True)[1].ravel()
        checks = {}
        for name, theirs in peers.items():
            escv, net, trees = zip(ours["scores"][:, : len(sample)], theirs["scores"], strict=True)
            checks[name] = [
                agreement.selections("elastic net", *net, column_class, self.slack(name)),
                agreement.beyond_seed_noise("forest", *trees, reseeded),
            ]
            if name == self.r_peer:
                checks[name].append(agreement.selections("ESCV", *escv, column_class, self.slack(name)))
                checks[name].append(agreement.penalty_choice(theirs["excess"], 1))
        return checks


def _weighted(y: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.nan_to_num(y), counts * ~np.isnan(y)


class Round(Job):
    kind = "sgsr"

    def inputs(self, case, effort):
        return super().inputs(case, effort._replace(drugs=1)) | {"sets": case.sets}

    def inputs_of_r(self, inputs, ours, effort):
        """R runs our winner and a sample of the rest. Its time is scaled to all of them and the starting lasso."""
        usable, winner = np.flatnonzero(~np.isnan(ours["errors"])), np.nanargmin(ours["errors"])
        tried = np.append(winner, _evenly(usable[usable != winner], effort.sample))
        return {"tried": tried, "time_factor": (len(usable) + 1) / len(tried)}

    def describe(self, inputs):
        return f"BioCarta sets: {len(inputs['sets'])}; R's time is scaled up from {len(inputs['tried'])} of them"

    def check(self, inputs, ours, peers):
        errors = ours["errors"][inputs["tried"]]
        return {name: agreement.sgsr_round(errors, theirs["errors"]) for name, theirs in peers.items()}


def _evenly(items: np.ndarray, count: int) -> np.ndarray:
    count = min(count, len(items))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count)]


_LINEAR = {"small": Effort(drugs=8), "narrow": Effort(drugs=8), "medium": Effort(drugs=6), "large": Effort()}
_SQRT = {"small": Effort(drugs=8), "medium": Effort(drugs=4), "large": Effort()}
_THIRD = {"small": Effort(drugs=4), "medium": Effort(trees=50), "large": Effort(trees=4)}
_STUDY = {
    "small": Effort(drugs=4, sample=4, bootstraps=5, patience=35),
    "medium": Effort(drugs=4, sample=4, bootstraps=3),
    "large": Effort(),
}
_SCREEN = {"screen": Effort(drugs=120, sample=20, bootstraps=2)}
_ROUND = {"small": Effort(sample=10), "medium": Effort(sample=8), "large": Effort()}
_NETS = ["scikit-learn", *(["adelie"] if find_spec("adelie") else [])]

#: (kind of job, size, peer) left out by default: costly here, and several times slower than R at the other sizes.
SLOW = {("linear", "large", "scikit-learn"), ("study", "large", "vflow")}

JOBS = {
    "lasso": Linear("CV lasso", 20, _LINEAR, "glmnet", _NETS),
    "escv": Linear("ESCV lasso", 20, _LINEAR, "glmnet", [], escv=True),
    "elastic-net": Linear("CV elastic net", 20, _LINEAR, "glmnet", _NETS, l1_ratio=0.5),
    "forest-sqrt": Forest("Forest, sqrt(p)", 5, _SQRT, "ranger", ["scikit-learn"], math.isqrt),
    "forest-third": Forest("Forest, p/3", 5, _THIRD, "ranger", ["scikit-learn"], lambda p: p // 3),
    "study": Stability("Stability study", 10, _STUDY, "glmnet and ranger", ["vflow"]),
    "screen": Stability("Stability study of a screen", 40, _SCREEN, "glmnet and ranger", []),
    "sgsr": Round("SGSR round", 30, _ROUND, "glmnet", []),
}
