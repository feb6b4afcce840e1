"""Read Vsets as labelled choices, and let vflow form their Cartesian product lazily."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Any, NamedTuple

from vflow import Subkey, Vfunc, Vset, base_dict, init_args

from pcs_drug.decisions import Author, Decision
from pcs_drug.errors import InputError
from pcs_drug.grid.axes import Value, vset
from pcs_drug.wording import some

#: vflow holds a promise for each point, so a large product is formed in parts.
_POINTS_PER_PART = 20_000
#: What `perturb` and `with_signature` put on a Vset.
_DECLARED = "scope", "signature"


class Reason(NamedTuple):
    """Why a choice was declared, and by whom."""

    why: str
    by: Author


@dataclass(frozen=True, eq=False)
class Axis:
    """A Vset, read as a declaration: how it asks vflow to run, cache or track is of no concern here."""

    name: str
    vset: Vset
    choices: Mapping[str, Any]
    subkeys: Mapping[str, Subkey]
    reasons: Mapping[str, Reason]  #: each choice's, which it keeps when it is joined to others

    @classmethod
    def of(cls, name: str, declared: Any) -> "Axis":
        """Read a Vset, a list of Vsets to be merged, a dict or list of choices, or a single choice."""
        if isinstance(declared, list | tuple) and declared and all(isinstance(part, Vset) for part in declared):
            parts = [cls.of(name, part) for part in declared]
            merged = reduce(cls.joined, parts)
            if len(merged.choices) < sum(len(part.choices) for part in parts):
                raise InputError(f"The Vsets given for the {name} axis share a label. Label each choice once.")
            return merged
        if not isinstance(declared, Vset):
            declared = vset(name, declared if isinstance(declared, Mapping | list | tuple) else [declared])
        subkeys = {_label(key[0].value): key[0] for key in declared.vfuncs}
        if not subkeys or len(subkeys) < len(declared):
            raise InputError(f"The {name} axis needs at least one choice, and labels that differ as text.")
        values = [vfunc.vfunc for vfunc in declared.vfuncs.values()]
        choices = dict(zip(subkeys, (v.value if isinstance(v, Value) else v for v in values), strict=True))
        shared = Reason(getattr(declared, "why", ""), getattr(declared, "by", "user"))
        reasons = {label: getattr(declared, "reasons", {}).get(label, shared) for label in choices}
        return cls(name, declared, choices, subkeys, reasons)

    @property
    def varies(self) -> bool:
        return len(self.choices) > 1

    @property
    def users_choices(self) -> list[str]:
        """The labels of the choices that the user declared, and not a protocol or a default."""
        return [label for label, reason in self.reasons.items() if reason.by == "user"]

    @property
    def why(self) -> str:
        """The choices' reason or, if they differ in it, each reason after the labels that it is for."""
        labels_by_reason: dict[str, list[str]] = {}
        for label, reason in self.reasons.items():
            labels_by_reason.setdefault(reason.why, []).append(label)
        if len(labels_by_reason) == 1:
            return next(iter(labels_by_reason))
        return " ".join(
            f"For {some(labels, 3)}: {why or 'No reason given.'}" for why, labels in labels_by_reason.items()
        )

    @property
    def by(self) -> Author:
        """Who made the call: the user, if any choice is theirs."""
        return "user" if self.users_choices else next(iter(self.reasons.values())).by

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """Further judgment calls that come with these choices, for the report."""
        return getattr(self.vset, "decisions", ())

    def declaring(self, **attributes: Any) -> "Axis":
        """Return the same choices, in a copy of the Vset that has these attributes."""
        declared = copy(self.vset)
        vars(declared).update(attributes)
        return Axis.of(self.name, declared)

    def with_choices(self, choices: Mapping[str, Any]) -> "Axis":
        """Put other values under the same labels."""
        return self.declaring(vfuncs=vset(self.vset.name, choices).vfuncs)

    def narrowed(self, labels: Collection[str]) -> "Axis":
        """Keep these choices, in their declared order."""
        labels = set(labels)
        if not labels or not labels <= set(self.choices):
            unknown = sorted(labels - set(self.choices), key=str)
            known = list(self.choices)[:20]
            raise InputError(f"The {self.name} axis has no choice {unknown}. Its choices include {known}.")
        keys = {(self.subkeys[label],) for label in labels}
        return self.declaring(vfuncs={key: vfunc for key, vfunc in self.vset.vfuncs.items() if key in keys})

    def joined(self, other: "Axis") -> "Axis":
        """Add another axis's choices and declarations. A choice takes the place of ours of the same label."""
        declared = vset(self.name, {**self.choices, **other.choices})
        for part in (self, other):
            vars(declared).update({name: getattr(part.vset, name) for name in _DECLARED if hasattr(part.vset, name)})
        declared.reasons = {**self.reasons, **other.reasons}
        declared.decisions = self.decisions + other.decisions
        joined = Axis.of(self.name, declared)
        return joined.declaring(why=joined.why, by=joined.by)


def perturb(perturbations: Any, *, each_split: bool = True, responses: Iterable[str] | None = None) -> Vset:
    """Say what some perturbations apply to. Without this, they apply to each split and each response.

    Parameters
    ----------
    perturbations
        Anything that `Study` takes for that axis.
    each_split
        False perturbs all training and validation lines once, in place of each split's training lines.
    responses
        The labels of the responses that are refitted on the perturbations. By default, all.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> once = pcs.perturb(pcs.bootstrap(20), each_split=False, responses=["as measured"])
    """
    scope = Scope(each_split, _labels(responses))
    return Axis.of("perturbation", perturbations).declaring(scope=scope).vset


def with_signature(models: Any, labels: Iterable[str]) -> Vset:
    """Name the models whose most stable features `Study.signature` intersects. Without this, all that rank features.

    Parameters
    ----------
    models
        Anything that `Study` takes for that axis.
    labels
        Those of the signature's models. With none, the report shows no signature, and `Study.replicate` tests the
        findings instead.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> models = pcs.with_signature({"lasso": pcs.models.LassoCV(), "ridge": pcs.models.RidgeCV()}, ["lasso"])
    """
    return Axis.of("model", models).declaring(signature=_labels(labels)).vset


def _labels(given: Iterable[str] | None) -> tuple[str, ...] | None:
    if given is None:
        return None
    return (given,) if isinstance(given, str) else tuple(given)


class Scope(NamedTuple):
    """What the perturbations apply to; see `perturb`."""

    each_split: bool = True
    responses: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Axes:
    """A study's axes. An adjustment changes no fit, and the others' product is the grid of fits."""

    view: Axis
    split: Axis
    preprocessing: Axis
    perturbation: Axis
    model: Axis
    response: Axis
    adjustment: Axis

    @property
    def scope(self) -> Scope:
        """What the perturbations apply to."""
        return getattr(self.perturbation.vset, "scope", Scope())

    @property
    def signature_models(self) -> list[str]:
        """The models that were named for the signature, as far as the axis has them."""
        return [label for label in getattr(self.model.vset, "signature", None) or () if label in self.model.choices]

    @property
    def has_signature(self) -> bool:
        """Whether the study's answer is a signature, as staDRIP's is, besides its findings."""
        return getattr(self.model.vset, "signature", None) != ()

    def __iter__(self) -> Iterator[Axis]:
        """Yield the axes that results show: the response and the adjustment only where they vary."""
        yield from (self.view, self.split, self.preprocessing, self.perturbation, self.model)
        yield from (axis for axis in (self.response, self.adjustment) if axis.varies)


class _Choice(Subkey, Vfunc):
    """One label, as its own key and as the vfunc that adds it to a recipe.

    vflow copies and hashes both for each promise. There is only one of each choice, so it need do neither by value.
    """

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __init__(self, label: str, axis: str) -> None:
        Subkey.__init__(self, label, axis)
        Vfunc.__init__(self, label, lambda recipe: (*recipe, label))

    def __deepcopy__(self, memo: Any) -> "_Choice":
        return self


def recipes(axes: Sequence[Axis]) -> Iterator[tuple[str, ...]]:
    """Yield a label from each axis for every point of their product. The first axis varies fastest."""
    yield from _recipes({axis.name: list(axis.choices) for axis in axes})


def _recipes(labels: dict[str, list[str]]) -> Iterator[tuple[str, ...]]:
    if prod(map(len, labels.values())) > _POINTS_PER_PART:
        name, choices = next((name, choices) for name, choices in reversed(labels.items()) if len(choices) > 1)
        for half in (choices[: len(choices) // 2], choices[len(choices) // 2 :]):
            yield from _recipes(labels | {name: half})
        return
    # One argument at each step keeps vflow from matching keys pairwise, and what flows is a recipe, never data.
    (flow,) = init_args([()], names=["recipe"])
    for name, choices in labels.items():
        vfuncs = (_Choice(label, name) for label in choices)
        flow = Vset(name, {(choice,): choice for choice in vfuncs}, lazy=True)(flow)
    for promise in base_dict(flow).values():
        yield promise()


def _label(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
