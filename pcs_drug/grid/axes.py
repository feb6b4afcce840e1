"""Declare the axes of a study. Each function returns a real vflow Vset that carries its reason."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from vflow import Vset

from pcs_drug.data.dataset import Dataset
from pcs_drug.data.perturbations import Perturbation
from pcs_drug.data.splitting import Fold, RandomSplit, TissueOut
from pcs_drug.decisions import Author, Decision
from pcs_drug.errors import InputError


@dataclass(frozen=True, eq=False)
class Value:
    """Holds a choice that vflow would reject, such as a string or None."""

    value: Any

    def __call__(self) -> Any:
        return self.value


@dataclass(frozen=True)
class View:
    """What a model sees together: omics tables, single features of them, or columns of the sample table.

    Attributes
    ----------
    tables
        Their names. Several are joined side by side, on the lines that have them all.
    requires
        Further tables that a line must have, so that views can be compared on the same lines.
    """

    tables: tuple[str, ...]
    requires: tuple[str, ...] = ()

    def __call__(self) -> tuple[str, ...]:  # vflow takes only callables and estimators as choices
        return self.tables


def vset(
    name: str,
    choices: Mapping[Any, Any] | Iterable[Any],
    why: str = "",
    *,
    by: Author = "user",
    decisions: Iterable[Decision] = (),
) -> Vset:
    """Declare a judgment call and its reasonable alternatives.

    Parameters
    ----------
    name
        The axis's name in vflow's results.
    choices
        The alternatives by label. Those of a list are labelled by their text.
    why
        The reason, which the report prints.
    by
        Who made the call.
    decisions
        Further judgment calls that come with these choices, which the report lists.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> len(pcs.vset("preprocessing", {"all": None, "2k": pcs.TopVariance(2000)}, why="The cut-off is arbitrary."))
    2
    """
    if not isinstance(choices, Mapping):
        listed = [choices] if isinstance(choices, str) else list(choices)
        choices = {label_of(choice): choice for choice in listed}
        if len(choices) < len(listed):
            raise InputError(f"Some choices of {name!r} have the same text. Pass a dict that labels each of them.")
    if not choices:
        raise InputError(f"The axis {name!r} needs at least one choice.")
    declared = Vset(name, {label: _for_vflow(choice) for label, choice in choices.items()})
    declared.why = why
    declared.by = by
    declared.decisions = tuple(decisions)
    return declared


def splits(
    repeats: int = 1, *, validation: float = 0.25, test: float = 0.25, min_tissue: int = 1, why: str = ""
) -> Vset:
    """Random splits within tissue. All repeats share one test set, and redivide the other lines.

    Parameters
    ----------
    repeats
        The number of splits.
    validation, test
        Shares of the lines. A ``split`` column in the samples fixes the test set instead.
    min_tissue
        Tissues with fewer lines are left out, unless they hold most of the lines. By default every line is used.
    why
        The reason, which the report prints.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> len(pcs.splits(repeats=5, why="Lineages cluster, so stratify by tissue."))
    5
    """
    _check(validation > 0 and test >= 0 and validation + test < 1, "validation and test must leave lines to train on")
    choices = {
        f"split {repeat}": RandomSplit(validation=validation, test=test, min_tissue=min_tissue, repeat=repeat)
        for repeat in _count(repeats, "repeats")
    }
    return vset("split", choices, why)


def kfold(n_folds: int = 5, *, repeats: int = 1, test: float = 0.25, min_tissue: int = 1, why: str = "") -> Vset:
    """Cross-validation within tissue, of the lines outside the test set. ``test=0`` gives nested cross-validation.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> len(pcs.kfold(5, test=0))
    5
    """
    _check(n_folds >= 2 and 0 <= test < 1, "n_folds must be at least 2, and test at least 0 and below 1")
    choices = {
        f"fold {fold}" + (f" of repeat {repeat}" if repeat > 1 else ""): Fold(
            fold=fold, n_folds=n_folds, repeat=repeat, test=test, min_tissue=min_tissue
        )
        for repeat in _count(repeats, "repeats")
        for fold in _count(n_folds, "n_folds")
    }
    return vset("split", choices, why)


def leave_tissue_out(data: Dataset, *, test: float = 0.25, min_tissue: int = 8, why: str = "") -> Vset:
    """A split for each tissue of at least ``min_tissue`` lines, which validates on it and trains on the others.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> len(pcs.leave_tissue_out(pcs.datasets.simulate()))
    5
    """
    _check("tissue" in data.samples, "leave_tissue_out needs a tissue column in the samples")
    _check(0 <= test < 1, "test must be at least 0 and below 1")
    sizes = data.samples["tissue"][data.tissue_known].value_counts()
    tissues = sorted(sizes.index[sizes >= min_tissue])
    _check(len(tissues) >= 2, f"leave_tissue_out needs two tissues of at least {min_tissue} lines")
    return vset("split", {f"without {t}": TissueOut(tissue=t, test=test) for t in tissues}, why)


def views(data: Dataset, *, joined: bool = False, common_lines: bool = False, why: str = "") -> Vset:
    """A view for each omics table.

    Parameters
    ----------
    data
        The dataset.
    joined
        Add the view of all tables side by side, labelled ``joined``.
    common_lines
        Keep every view to the lines that have all tables, so that their scores are comparable.
    why
        The reason, which the report prints.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> [key[0].value for key in pcs.views(pcs.datasets.simulate(), joined=True).keys()]
    ['rna', 'protein', 'joined']
    """
    tables = tuple(data.omics)
    choices = {name: View((name,), tables if common_lines else ()) for name in tables}
    if joined and len(tables) > 1:
        _check("joined" not in choices, "a table is called 'joined', which is the joined view's label")
        choices["joined"] = View(tuple(sorted(tables)))
    return vset("view", choices, why)


def bootstrap(n: int = 100, *, copies_together: bool = True, why: str = "") -> Vset:
    """Draw the training lines with replacement, ``n`` times. The lines of a group are drawn together.

    Each hundred bootstraps are balanced: together they draw every line equally often.

    ``copies_together=False`` lets copies of a line fall in different inner folds, as staDRIP's authors did. That
    tunes a model on lines that it has seen, and selects far too many features.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> len(pcs.bootstrap(100))
    100
    """
    why = why or "Another panel of cell lines could as well have been screened."
    return _repeated("bootstrap", n, Perturbation(replace=True, copies_together=copies_together), why)


def subsample(n: int = 100, fraction: float = 0.5, *, why: str = "") -> Vset:
    """Draw a ``fraction`` of the training lines without replacement, ``n`` times.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> len(pcs.subsample(50, fraction=0.8))
    50
    """
    _check(0 < fraction <= 1, "fraction must be above 0 and at most 1")
    why = why or "A finding should not hang on a few cell lines."
    return _repeated(f"{fraction:.0%} subsample", n, Perturbation(fraction=fraction), why)


def noise(n: int = 100, features: float = 0.1, response: float = 0.0, *, why: str = "") -> Vset:
    """Add Gaussian noise to the training rows, ``n`` times, in SDs of each preprocessed feature and of each response.

    Of a response with two classes, so many labels are redrawn that they correlate with the true ones as numbers would.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> len(pcs.noise(20, features=0.2, response=0.2))
    20
    """
    _check(min(features, response) >= 0 and max(features, response) > 0, "noise must be positive")
    why = why or "The assays have measurement error."
    perturbation = Perturbation(feature_noise=features, response_noise=response)
    return _repeated(f"noise {features:g}/{response:g}", n, perturbation, why)


def _for_vflow(choice: Any) -> Any:
    return choice if callable(choice) or hasattr(type(choice), "fit") else Value(choice)


def _repeated(kind: str, n: int, perturbation: Perturbation, why: str) -> Vset:
    series = {f"{kind} {number}": replace(perturbation, number=number - 1) for number in _count(n, "n")}
    return vset("perturbation", series, why)


def _count(n: int, name: str) -> Sequence[int]:
    _check(n >= 1 and n == int(n), f"{name} must be a whole number of at least 1, not {n}")
    return range(1, int(n) + 1)


def _check(holds: bool, problem: str) -> None:
    if not holds:
        raise InputError(f"{problem}.")


def label_of(choice: Any) -> str:
    """Label a choice that was given in a list."""
    if isinstance(choice, list | tuple):
        return "+".join(map(label_of, choice))
    return getattr(choice, "__name__", None) or " ".join(str(choice).split())
