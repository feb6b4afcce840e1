"""What an omics table holds, and the correction that makes its lines comparable whatever is done with it next."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcs_drug.data.depth import (
    FEWEST_GENES,
    RAW_LEVEL,
    count_columns,
    has_uneven_depth,
    holds_counts,
    reference_counts,
    size_factors,
)
from pcs_drug.data.detection import floors, under_limit
from pcs_drug.data.feature_names import match_features
from pcs_drug.decisions import Decision
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

COUNTS = "counts"
CENSORED = "censored"
EVENTS = "events"
LEVELS = "levels"
KINDS = (COUNTS, CENSORED, EVENTS, LEVELS)

#: Calls of gain (1) and amplification (2) look just like counts of mutations, so the table's name must tell.
COPY_NUMBER = re.compile(r"copy|gistic|(?<![a-z])s?cn[av]?s?(?![a-z])", re.IGNORECASE)
#: What a table holds shows in this many of its lines.
_LINES_TO_JUDGE = 1000


@dataclass(frozen=True, eq=False)
class Correction:
    """What is done to each line of a table, by itself. A predictor keeps it, and does the same to new lines.

    Attributes
    ----------
    kind
        ``"counts"`` are divided by the line's depth, the gaps of ``"censored"`` features get a low level, and
        ``"events"`` become 0 or 1.
    features
        The features that it changes.
    values
        For each of them, its count in the typical line (0 if it is not used to measure depth), or its gaps' level.
    """

    kind: str
    features: tuple[str, ...]
    values: np.ndarray

    def __call__(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """Return a corrected copy of a table of lines by features, which may lack some or spell them otherwise."""
        columns = table.columns.get_indexer(pd.Index(self.features))
        if (columns < 0).any():
            matches = match_features(self.features, table.columns.tolist())
            columns = table.columns.get_indexer(pd.Index([matches.get(feature) for feature in self.features]))
        values = self.values[columns >= 0]
        columns = columns[columns >= 0]
        X = table.to_numpy(copy=True)
        part = X[:, columns]
        if self.kind == COUNTS:
            self._require_reference(values, name)
            raw = (part > RAW_LEVEL).any(axis=1) | _is_whole(part).all(axis=1)  # a logged line must not pass as counts
            part[raw] /= size_factors(part[raw], values)[:, None]
        elif self.kind == CENSORED:
            measured = ~np.isnan(X).all(axis=1, keepdims=True)
            part = np.where(np.isnan(part) & measured, values, part)
        else:
            part[(part > 1) & _is_whole(part)] = 1
        X[:, columns] = part
        return pd.DataFrame(X, table.index, table.columns, copy=False)

    def _require_reference(self, present: np.ndarray, name: str) -> None:
        n_used = int(np.count_nonzero(self.values))
        if np.count_nonzero(present) < min(FEWEST_GENES, n_used / 2):
            raise InputError(
                f"The table {name!r} has {np.count_nonzero(present)} of the {count(n_used, 'gene')} by which a line's "
                f"depth is measured, such as {some(np.array(self.features)[self.values > 0], 3)}. Give the counts of "
                "all genes, with cell lines as rows."
            )


def check_kinds(kinds: Mapping[str, str] | None, tables: Mapping[str, object]) -> dict[str, str]:
    """Return the kinds that a user states, after checking the names in them."""
    if kinds is not None and not isinstance(kinds, Mapping):
        raise InputError(f"kinds is a dict by table, such as {{{next(iter(tables))!r}: {LEVELS!r}}}, not {kinds!r}.")
    for name, kind in (kinds or {}).items():
        if name not in tables:
            raise InputError(f"A kind is stated for {name!r}, but the omics tables are {some(tables, 20)}.")
        if kind not in KINDS:
            raise InputError(f"The kind of {name!r} cannot be {kind!r}. Choose from {some(KINDS)}.")
    return dict(kinds or {})


def learn_correction(name: str, table: pd.DataFrame, stated: str | None = None) -> Correction | None:
    """Return the correction that a table of lines by features needs, if any. ``stated`` overrules what it looks like.

    >>> table = pd.DataFrame({"TP53": [0.0, 2.0, 1.0, 0.0], "BRAF": [0.0, 0.0, 0.0, 1.0]})
    >>> learn_correction("mutations", table)(table, "mutations")["TP53"].tolist()
    [0.0, 1.0, 1.0, 0.0]
    """
    X = table.to_numpy()
    if stated == LEVELS or not len(X):
        return None
    sample = X[:: -(-len(X) // _LINES_TO_JUDGE)]
    kind = stated or (COUNTS if holds_counts(sample) else EVENTS if _holds_mutation_counts(name, X) else CENSORED)
    if stated in (COUNTS, EVENTS) and np.mean(X < 0) > 0.01:
        raise InputError(f"The table {name!r} cannot hold {kind}: it has negative values, down to {np.nanmin(X):.3g}.")
    if kind == COUNTS:
        changed = count_columns(X)
    elif kind == EVENTS:
        changed = (_is_whole(X) & ~(X < 0)).all(axis=0) if stated else _is_mutation_count(X)
    else:
        changed = ~np.isnan(X).all(axis=0) if stated else under_limit(sample)
    if not changed.any():
        return None
    features = tuple(table.columns[changed])
    part = X[:, changed]
    if kind != COUNTS:
        return Correction(kind, features, floors(part) if kind == CENSORED else np.ones(len(features)))
    reference = reference_counts(part)
    return Correction(kind, features, reference) if stated or has_uneven_depth(part, reference) else None


def describe_correction(name: str, table: pd.DataFrame, correction: Correction | None, stated: str | None) -> Decision:
    """Say what a correction does to a table as it was given, why, and how to overrule it."""
    items: tuple[str, ...] = ()
    if correction is None:
        return Decision("cleaning", name, "Took the values as they are.", why="You said what they are.", by="user")
    part = table[list(correction.features)]
    if correction.kind == COUNTS:
        depths = size_factors(part.to_numpy(), correction.values)
        choice = (
            "Took the values as read counts, and divided each line's by its depth in steady genes, which runs "
            f"from {depths.min():.2g} to {depths.max():.2g} times the typical line's."
        )
        why = "Otherwise every gene is high in the lines that were sequenced deeply."
    elif correction.kind == CENSORED:
        n_gaps = part.isna().sum()
        items = tuple(n_gaps.index[n_gaps > 0])
        choice = (
            f"Took {count(n_gaps.sum(), 'gap')} in {count(len(items), 'feature')} as levels under the detection limit, "
            "and set each just below its feature's lowest value."
        )
        why = "These gaps follow low levels, so a gap is evidence that there is little or none."
    else:
        items = tuple(part.columns[(part > 1).any()])
        choice = f"Took the values as counts of mutations, and any count above 1 as 1, in {count(len(items), 'gene')}."
        why = "A second mutation seldom doubles the effect of the first, and the few lines with many would decide."
    if stated:
        return Decision("cleaning", name, choice, why=f"You said that the table is of the kind {stated!r}.", by="user")
    overrule = (
        f"To take the values as they are: Dataset(..., kinds={{{name!r}: {LEVELS!r}}}), or --kind {name}={LEVELS}."
    )
    return Decision("cleaning", name, choice, why=f"{why} {overrule}", items=items)


def _is_whole(X: np.ndarray) -> np.ndarray:
    """Mark the whole numbers, and the gaps."""
    return ~(np.abs(X - np.rint(X)) > 0)


def _is_mutation_count(X: np.ndarray) -> np.ndarray:
    """Mark the columns of small whole numbers that are often 0, unlike a line's ploidy or its total of mutations."""
    n_measured = (~np.isnan(X)).sum(axis=0)
    return (_is_whole(X) & ~(X < 0)).all(axis=0) & ((X == 0).sum(axis=0) >= n_measured / 20)


def _holds_mutation_counts(name: str, X: np.ndarray) -> bool:
    """Mostly 0, and else mostly 1. Absolute copy number is mostly 2, and GISTIC's calls are signed."""
    n_none = np.count_nonzero(X == 0)
    if 2 * n_none <= X.size - np.count_nonzero(np.isnan(X)) or COPY_NUMBER.search(name):
        return False
    counts = _is_mutation_count(X)
    part = X[:, counts]
    found = part[part > 0]
    if counts.mean() < 0.9 or np.mean(X < 0) > 0.001 or not (found > 1).any():
        return False
    return bool(np.mean(found <= 5) > 0.9 and (np.mean(found == 1) >= 0.5 or n_none > 3 * len(found)))
