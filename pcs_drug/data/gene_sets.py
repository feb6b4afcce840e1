"""Line gene sets up with the columns of a matrix."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from scipy.sparse import csr_array

from pcs_drug.errors import InputError

GeneSets = Mapping[str, Collection[str | int]]


@dataclass(frozen=True)
class MatchedSets:
    """Gene sets in the order of their names, each with the sorted columns that measure its genes."""

    names: tuple[str, ...]
    columns: tuple[np.ndarray, ...]

    def membership(self, n_features: int) -> csr_array:
        """Return the (sets, features) matrix that is 1 where a set holds a feature."""
        starts = np.cumsum([0, *map(len, self.columns)])
        entries = np.ones(starts[-1], dtype=np.float32), np.concatenate(self.columns), starts
        return csr_array(entries, shape=(len(self.names), n_features))


def _check_gene_sets(gene_sets: GeneSets) -> None:
    if not isinstance(gene_sets, Mapping):
        raise InputError(
            f"gene_sets must map each set's name to its genes, but is a {type(gene_sets).__name__}. "
            "Read a GMT file with pcs_drug.read_gmt."
        )
    if not gene_sets:
        raise InputError("gene_sets is empty: give at least one set.")
    for name, genes in gene_sets.items():
        if isinstance(genes, str) or not isinstance(genes, Collection):
            raise InputError(f"Gene set {name!r} must be a list of genes, not {genes!r}.")


def match_sets(
    gene_sets: GeneSets, symbols: Sequence[Collection[str]], min_size: int = 1, max_size: int | None = None
) -> MatchedSets:
    """Intersect each set with the data, ignoring letter case, and then keep those with a fitting number of columns.

    ``symbols`` holds each column's gene symbols. A column may have several, and a gene several columns.

    >>> matched = match_sets({"ERBB": ["EGFR", "ERBB4"], "p53": ["TP53"]}, [("EGFR",), ("MYC",), ("EGFR",)])
    >>> matched.names, matched.columns
    (('ERBB',), (array([0, 2]),))
    """
    _check_gene_sets(gene_sets)
    columns_of = defaultdict(list)
    for column, genes in enumerate(symbols):
        for gene in genes:
            columns_of[gene.upper()].append(column)
    found = {
        name: {column for gene in gene_sets[name] for column in columns_of.get(str(gene).upper(), ())}
        for name in sorted(gene_sets, key=str)
    }
    sizes = [len(columns) for columns in found.values() if columns]
    if not sizes:
        raise InputError(
            f"No gene set shares a gene with the data. The sets hold ids like {_examples(gene_sets.values())}; "
            f"the features have ids like {_examples(symbols)}. Name the genes in the same way on both sides."
        )
    allowed = range(max(min_size, 1), (len(symbols) if max_size is None else max_size) + 1)
    names = tuple(name for name, columns in found.items() if len(columns) in allowed)
    if not names:
        raise InputError(
            f"The gene sets match {min(sizes)} to {max(sizes)} features each, so none is left by "
            f"min_size={min_size} and max_size={max_size}. Widen these limits."
        )
    return MatchedSets(names, tuple(np.array(sorted(found[name]), dtype=np.intp) for name in names))


def shuffle_sets(gene_sets: GeneSets, genes: Collection[str], rng: np.random.Generator) -> dict[str, tuple[str, ...]]:
    """Relabel ``genes`` at random, so that the sets keep their sizes and overlaps among them but lose their meaning.

    Members that are not in ``genes`` are left out.

    >>> shuffle_sets({"a": ["A", "B"], "b": ["B", "Z"]}, ["A", "B", "C", "D"], np.random.default_rng(0))
    {'a': ('C', 'A'), 'b': ('A',)}
    """
    ordered = sorted({gene.upper() for gene in genes})
    new_label = dict(zip(ordered, rng.permutation(ordered).tolist(), strict=True))
    return {
        name: tuple(new_label[gene] for gene in sorted({str(member).upper() for member in members} & new_label.keys()))
        for name, members in gene_sets.items()
    }


def _examples(collections: Iterable[Collection[str | int]]) -> str:
    return ", ".join(repr(gene) for gene in islice(chain.from_iterable(collections), 4)) or "(none)"
