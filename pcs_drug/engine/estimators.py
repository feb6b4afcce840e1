"""Fresh, seeded copies of users' estimators, whose inner cross-validation keeps the copies of a line together."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from pcs_drug.data.folds import deal_folds
from pcs_drug.engine.fingerprint import Versioned
from pcs_drug.engine.importance import Explained
from pcs_drug.errors import InputError
from pcs_drug.models.regressor import Regressor
from pcs_drug.models.rows import first_copies
from pcs_drug.preprocessing import Step

_IMMUTABLE = {type(None), bool, int, float, str}


@dataclass(frozen=True, eq=False)
class WholeLines:
    """A scikit-learn splitter that keeps the rows of a group in one fold, and balances strata."""

    n_splits: int
    groups: np.ndarray
    strata: np.ndarray
    seed: int

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        fold = self._folds(X)
        for k in range(fold.max() + 1):
            yield np.flatnonzero(fold != k), np.flatnonzero(fold == k)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return min(self.n_splits, len(np.unique(self.groups))) if X is None else int(self._folds(X).max()) + 1

    def _folds(self, X: Any) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        if len(X) == len(self.groups):
            return deal_folds(self.groups, self.strata, self.n_splits, rng)
        # A search within a search sees only some of the rows; there, copies are known by being identical.
        return deal_folds(first_copies(np.asarray(X), np.zeros(len(X))), None, self.n_splits, rng)


class Template:
    """An unfitted estimator, inspected once so that each copy of it is cheap."""

    def __init__(self, estimator: Any, version: str | None = None) -> None:
        self.estimator = clone(estimator, safe=False)
        #: What identifies it: the estimator, with the version of the user's code in it if one was declared.
        self.declared = self.estimator if version is None else Versioned(self.estimator, version)
        parameters = self.estimator.get_params() if hasattr(estimator, "get_params") else {}
        if any(isinstance(value, Versioned) and hasattr(value.code, "fit") for value in parameters.values()):
            raise InputError(f"Put versioned() around the whole {type(estimator).__name__}, not around a part of it.")
        last = {name: name.rpartition("__")[2] for name in parameters}
        self._seeds = [name for name, value in parameters.items() if last[name] == "random_state" and value is None]
        self._folds = {
            name: value for name, value in parameters.items() if last[name] == "cv" and not isinstance(value, str)
        }
        #: Whether it holds other estimators, which may pick columns by name.
        self.composite = any(hasattr(value, "fit") for value in parameters.values())
        #: Ours have a faster interface. A user's subclass may have overridden it, and goes the scikit-learn way.
        self.built_in = isinstance(estimator, Regressor | Step) and type(estimator).__module__.startswith("pcs_drug.")
        #: Any step but our own unsupervised ones may look at the response, and is fitted for each drug.
        self.supervised = not self.built_in or getattr(estimator, "supervised", True)
        tags = _tags(estimator)
        self.takes_missing_values = tags is not None and bool(tags.input_tags.allow_nan)
        selects = hasattr(estimator, "get_support") and not {"score_func", "estimator"}.isdisjoint(parameters)
        #: Whether it is a step of scikit-learn's kind that needs one drug's response, as ``SelectKBest`` does.
        self.needs_response = not self.built_in and (selects or (tags is not None and tags.target_tags.required))
        if self.built_in:  # given a number of folds, these keep groups whole by themselves
            self._folds = {name: cv for name, cv in self._folds.items() if not (cv is None or isinstance(cv, Integral))}

    def fresh(self, seed: int, groups: np.ndarray, strata: np.ndarray) -> Any:
        """Return a copy to be fitted on rows with these groups, and these tissues or classes."""
        estimator = self._copy()
        settings: dict[str, Any] = dict.fromkeys(self._seeds, seed)
        for name, cv in self._folds.items():
            if len(np.unique(groups)) < len(groups) or "Group" in type(cv).__name__:
                n_splits = check_cv(cv).get_n_splits(groups[:, None], groups, groups)
                settings[name] = WholeLines(max(n_splits, 2), groups, strata, seed)
        if self.composite:
            return estimator.set_params(**settings)
        for name, value in settings.items():
            setattr(estimator, name, value)
        return estimator

    def _copy(self) -> Any:
        """Share the parameters if a fit cannot change them: ``deepcopy`` would cost more than the rest of a task."""
        original = self.estimator
        plain = isinstance(original, BaseEstimator) and _IMMUTABLE.issuperset(map(type, vars(original).values()))
        if not (plain or (self.built_in and not self.composite)):
            return deepcopy(original)
        estimator = original.__new__(type(original))
        for name, value in vars(original).items():  # a random generator changes as it is used, even inside a splitter
            lasting = type(value) in _IMMUTABLE or isinstance(value, np.ndarray | Mapping | tuple)
            setattr(estimator, name, value if lasting else deepcopy(value))
        return estimator


def _tags(estimator: Any) -> Any:
    try:
        return get_tags(estimator)
    except AttributeError:  # it does not derive from scikit-learn's base class
        return None


@dataclass(frozen=True, eq=False)
class Model:
    """A choice of the model axis. A Pipeline is held as its leading steps and its final estimator."""

    label: str
    steps: tuple[Template, ...]
    final: Template
    importance: Callable[..., Any] | None

    @property
    def declared(self) -> list[Any]:
        """All that identifies it."""
        return [self.label, self.importance, *(step.declared for step in (*self.steps, self.final))]

    @property
    def joint(self) -> bool:
        return getattr(self.final.estimator, "joint", False) is True

    @property
    def separable(self) -> bool:
        """Whether a joint model's result for a drug is the same whichever other drugs it is given."""
        return getattr(self.final.estimator, "separable", False) is True

    @cached_property
    def classifier(self) -> bool:
        estimator = self.final.estimator
        return is_classifier(estimator) if isinstance(estimator, BaseEstimator) else hasattr(estimator, "predict_proba")

    @cached_property
    def method(self) -> str:
        """The estimator's method that tells most."""
        offered = ("predict_proba", "decision_function") if self.classifier else ()
        return next((name for name in offered if hasattr(self.final.estimator, name)), "predict")

    @property
    def chooses_gene_sets(self) -> bool:
        """Whether it has ``gene_sets`` of at least ``min_size`` genes, and a summary that names those it chose."""
        return all(hasattr(self.final.estimator, name) for name in ("gene_sets", "min_size", "summary"))

    @property
    def interpretable(self) -> bool:
        """False if it is known, before any fit, to say nothing about single features."""
        return self.importance is not None or getattr(self.final.estimator, "interpretable", True)


def as_steps(choice: Any, version: str | None = None) -> tuple[Template, ...]:
    """Flatten a preprocessing choice (None, a transformer, a function, a Pipeline or a list) into templates."""
    choice, version = _unwrapped(choice, version)
    if choice is None or (isinstance(choice, str) and choice == "passthrough"):
        return ()
    if type(choice) is Pipeline:
        choice = [step for _, step in choice.steps]
    if isinstance(choice, list | tuple):
        return tuple(step for part in choice for step in as_steps(part, version))
    if hasattr(choice, "transform") and not isinstance(choice, type):
        return (Template(choice, version),)
    if callable(choice) and not isinstance(choice, type):
        return (Template(FunctionTransformer(choice), version),)
    raise InputError(f"A preprocessing step must be a transformer instance or a function, not {choice!r}.")


def _unwrapped(choice: Any, version: str | None) -> tuple[Any, str | None]:
    """Return a choice without its declared version, and that version joined to any from further out."""
    if not isinstance(choice, Versioned):
        return choice, version
    return _unwrapped(choice.code, choice.version if version is None else f"{version}/{choice.version}")


@dataclass(frozen=True)
class TwoSettings:
    """A model for the unperturbed fits, and another in its place for the perturbed ones."""

    unperturbed: Any
    perturbed: Any

    def __call__(self) -> Any:  # vflow takes only callables and estimators as choices
        return self.unperturbed


def when_perturbed(model: Any, cheaper: Any) -> TwoSettings:
    """Score ``model``, but fit ``cheaper`` in its place on the many perturbed training sets.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> forest = pcs.when_perturbed(pcs.models.RandomForest(500), pcs.models.RandomForest(100, max_features="sqrt"))
    """
    return TwoSettings(model, cheaper)


def as_model(label: str, choice: Any, perturbed: bool) -> Model:
    """Read a choice of the model axis."""
    estimator, version = _unwrapped(choice, None)
    if isinstance(estimator, TwoSettings):
        estimator, version = _unwrapped(estimator.perturbed if perturbed else estimator.unperturbed, version)
    importance = None
    if isinstance(estimator, Explained):
        importance = estimator.importance if version is None else Versioned(estimator.importance, version)
        estimator, version = _unwrapped(estimator.estimator, version)
    steps: tuple[Template, ...] = ()
    while type(estimator) is Pipeline and importance is None:
        steps += as_steps([step for _, step in estimator.steps[:-1]], version)
        estimator, version = _unwrapped(estimator[-1], version)
    final = None if isinstance(estimator, type) else Template(estimator, version)
    if final is None or not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"Model {label!r} must be an estimator instance with fit and predict, not {estimator!r}.")
    return Model(label, steps, final, importance)
