"""Which of another dataset's omics tables stands for each of ours."""

from typing import NamedTuple

import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.data.feature_names import match_features
from pcs_drug.data.ids import match_names
from pcs_drug.data.responders import is_binary


class Counterpart(NamedTuple):
    """Another dataset's table that stands for one of ours."""

    table: str
    features: dict[str, str]  #: its name for each of our features that it has


def pair_tables(ours: Dataset, theirs: Dataset) -> dict[str, Counterpart]:
    """Return the counterpart of each of our tables that has one.

    Tables pair by name. Of those that are left, two pair if both hold events or neither does, they share features, and
    neither could pair with a third in that way: expression and copy number both name genes.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> data = pcs.datasets.simulate(n_lines=40)
    >>> other = pcs.Dataset({"expression": data.omics["rna"]}, data.response)
    >>> {name: each.table for name, each in pair_tables(data, other).items()}
    {'rna': 'expression'}
    """
    named = match_names(list(ours.omics), list(theirs.omics))
    unnamed = [
        (our_table, their_table)
        for our_table, our_values in ours.omics.items()
        for their_table, their_values in theirs.omics.items()
        if our_table not in named
        and their_table not in named.values()
        and _holds_events(our_values) == _holds_events(their_values)
    ]
    shared = {pair: _shared_features(ours, theirs, *pair) for pair in [*named.items(), *unnamed]}
    possible = [pair for pair, features in shared.items() if features]
    return {
        our_table: Counterpart(their_table, shared[our_table, their_table])
        for our_table, their_table in possible
        if sum(first == our_table or second == their_table for first, second in possible) == 1
    }


def _shared_features(ours: Dataset, theirs: Dataset, our_table: str, their_table: str) -> dict[str, str]:
    our_features = ours.omics[our_table].columns.tolist()
    their_features = theirs.omics[their_table].columns.tolist()
    if our_features == their_features:
        return dict(zip(our_features, their_features, strict=True))
    return match_features(our_features, their_features, ours.symbols(our_table), theirs.symbols(their_table))


def _holds_events(table: pd.DataFrame) -> bool:
    return is_binary(table.to_numpy()[:20])
