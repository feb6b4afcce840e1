"""A dataset as plain arrays, which workers map or receive once instead of with every task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.engine.fingerprint import fingerprint

#: The origin of a part of a view that is a column of the sample table.
SAMPLES = "samples"


@dataclass(frozen=True, eq=False)
class OmicsArray:
    """One omics table, or another part of a view. Text is in fixed-width arrays, which can be memory-mapped too."""

    values: np.ndarray
    row_of_line: np.ndarray  #: -1 for a line that the table lacks
    features: np.ndarray
    symbols: np.ndarray  #: each feature's gene symbols, joined by tabs
    digest: bytes
    origin: str  #: the omics table that it comes from, or `SAMPLES`
    column: str | None = None  #: the one column that it takes from there, if not all

    def rows(self, lines: np.ndarray) -> np.ndarray:
        return self.values[self.row_of_line[lines]]


@dataclass(frozen=True, eq=False)
class Arrays:
    """Everything that a fit may see. Lines and drugs are positions; test lines have no response here."""

    lines: np.ndarray
    drugs: tuple[str, ...]
    tables: Mapping[str, OmicsArray]
    response: np.ndarray  #: as measured
    tissue: np.ndarray
    groups: np.ndarray
    digest: bytes  #: of the lines, with their tissues and groups
    #: By the labels of a response and a split, what the tasks that are about to run are to be fitted to.
    responses: Mapping[tuple[str, str], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Dataset, test: np.ndarray) -> "Arrays":
        """Unpack ``data``, hiding the responses of the lines marked in ``test``."""
        tables = {}
        for name, frame in data.omics.items():
            symbols = np.array(["\t".join(genes) for genes in data.symbols(name)])
            tables[name] = OmicsArray(
                values=frame.to_numpy(),
                row_of_line=frame.index.get_indexer(data.lines),
                features=np.array(list(frame.columns)),
                symbols=symbols,
                digest=fingerprint(name, data.fingerprints[name], symbols),
                origin=name,
            )
        lines = np.array(list(data.lines))
        response = np.where(test[:, None], np.nan, data.response.to_numpy())
        tissue = pd.factorize(data.samples["tissue"])[0] if "tissue" in data.samples else np.zeros(len(lines), np.intp)
        groups = pd.factorize(data.samples["group"])[0]
        return cls(lines, data.drugs, tables, response, tissue, groups, fingerprint(lines, tissue, groups))

    def measured(self, tables: Sequence[str]) -> np.ndarray:
        """Mark the lines that all of these tables have."""
        return np.all([self.tables[name].row_of_line >= 0 for name in tables], axis=0)

    def features(self, tables: Sequence[str]) -> np.ndarray:
        """Name a view's features: plainly for one table, and as ``table:feature`` for several."""
        if len(tables) == 1:
            return self.tables[tables[0]].features
        return np.concatenate(
            [np.char.add(f"{part.origin}:", part.features) for part in map(self.tables.__getitem__, tables)]
        )

    def by_table(self, tables: Sequence[str], lines: np.ndarray) -> dict[str, np.ndarray]:
        """Return a view's features for these lines, as a fitted pipeline takes them."""
        return {name: self.tables[name].rows(lines) for name in tables}

    def with_features(self, features: Mapping[str, Sequence[str]]) -> "Arrays":
        """Keep only these features of the named tables."""
        tables = dict(self.tables)
        for name, kept in features.items():
            old = tables[name]
            columns = pd.Index(old.features).get_indexer(kept)
            narrow = {part: getattr(old, part).take(columns, axis=-1) for part in ("values", "features", "symbols")}
            tables[name] = replace(old, **narrow, digest=fingerprint(old.digest, columns))
        return replace(self, tables=tables)
