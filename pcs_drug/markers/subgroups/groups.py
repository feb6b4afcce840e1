"""The subgroups that are searched. They are chosen, and weighed, without a look at any response."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pcs_drug.data.labels import COPY_CHANGES, feature_label
from pcs_drug.data.samples import UNKNOWN
from pcs_drug.markers.comparisons import Comparisons
from pcs_drug.markers.levels import Levels
from pcs_drug.markers.view import MarkerView

#: A subgroup needs so many lines, and so many elsewhere to be set against.
FEWEST_LINES, _FEWEST_ELSEWHERE = 15, 10
#: A driver is carried by at least this share of the lines, and there are at most so many.
_COMMON, _MOST_DRIVERS = 0.05, 8
#: The share of the error that goes to genotypes, if there are tissues too.
_FOR_GENOTYPES = 0.25


class Subgroup(NamedTuple):
    name: str
    kind: str  #: ``tissue``, ``carriers`` or ``wild type``
    inside: np.ndarray  #: a mask over all lines
    elsewhere: np.ndarray  #: the lines that are known not to belong
    weight: float = 0.0  #: its share of the error


def subgroups_of(comparisons: Comparisons, views: Mapping[str, MarkerView]) -> list[Subgroup]:
    """Return each tissue that is large enough, and the carriers and the wild type of each common driver."""
    usable = np.isin(np.arange(len(comparisons.known)), comparisons.lines)
    families = [_tissues(comparisons, usable), _genotypes([view.levels for view in views.values()], usable)]
    tissues, genotypes = ([each for each in family if _is_large_enough(each)] for family in families)
    share = _FOR_GENOTYPES if tissues and genotypes else float(not tissues)
    return [*_weighed(tissues, 1 - share), *_weighed(genotypes, share)]


def _tissues(comparisons: Comparisons, usable: np.ndarray) -> Iterator[Subgroup]:
    samples = comparisons.grid.data.samples
    if "tissue" not in samples:
        return
    tissue = samples["tissue"].to_numpy()
    known = usable & (tissue != UNKNOWN)
    for name in sorted(set(tissue[known])):
        yield Subgroup(str(name), "tissue", known & (tissue == name), known & (tissue != name))


def _genotypes(views: list[Levels], usable: np.ndarray) -> Iterator[Subgroup]:
    """Mutations come before changes in copy number, which serve only if there are none."""
    events = sorted((event for levels in views for event in _common_events(levels, usable)), key=lambda each: each[:2])
    mutations = [event for event in events if not event[1].endswith(COPY_CHANGES)]
    drivers: dict[str, np.ndarray] = {}
    for _, label, values in mutations or events:
        drivers.setdefault(label.removesuffix(" mutation"), values)
    for label, values in list(drivers.items())[:_MOST_DRIVERS]:
        is_named = label.endswith((*COPY_CHANGES, " fusion"))
        carriers, others = usable & (values == 1), usable & (values == 0)
        yield Subgroup(label if is_named else f"{label} mutant", "carriers", carriers, others)
        yield Subgroup(f"no {label}" if is_named else f"{label} wild type", "wild type", others, carriers)


def _common_events(levels: Levels, usable: np.ndarray) -> Iterator[tuple[float, str, np.ndarray]]:
    """Yield each one's place in the order, its label and its values.

    A long gene is hit by chance in lines that have many mutations, so each line has one vote to share among its events.
    """
    columns = np.flatnonzero(levels.is_event)
    values = levels.values[np.ix_(usable, columns)]
    has = values == 1
    labels = [feature_label(name) for name in levels.features[columns].tolist()]
    votes = np.empty(len(columns))
    for kind in (levels.is_mutation[columns], ~levels.is_mutation[columns]):
        votes[kind] = 1 / has[:, kind].sum(axis=1).clip(min=1) @ has[:, kind]
    fewest = np.maximum(_COMMON * np.isfinite(values).sum(axis=0), _FEWEST_ELSEWHERE)
    for at in np.flatnonzero(np.minimum(has.sum(axis=0), (values == 0).sum(axis=0)) >= fewest):
        yield -round(votes[at], 6), labels[at], levels.values[:, columns[at]]


def _is_large_enough(subgroup: Subgroup) -> bool:
    return subgroup.inside.sum() >= FEWEST_LINES and subgroup.elsewhere.sum() >= _FEWEST_ELSEWHERE


def _weighed(subgroups: list[Subgroup], total: float) -> list[Subgroup]:
    """Weigh each by the precision with which it can be set against the other lines: 1 / sqrt(1/n + 1/m)."""
    sizes = [(1 / each.inside.sum() + 1 / each.elsewhere.sum()) ** -0.5 for each in subgroups]
    return [each._replace(weight=total * size / sum(sizes)) for each, size in zip(subgroups, sizes, strict=True)]
