"""Merge several datasets' cell lines, sample tables and omics tables. `pool` adds the consensus of their responses."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pcs_drug.data.dataset import Dataset
from pcs_drug.data.ids import match_lines, simplify
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import UNKNOWN
from pcs_drug.wording import count

#: Two copies of a table may differ by this share of its SD, as by rounding.
_ROUNDING = 0.02


class Lines(NamedTuple):
    """The cell lines of several datasets, each under the id of the first that has it."""

    ids: dict[str, dict[str, str]]  #: by screen, the common id of each of its lines
    names: dict[str, list[str]]  #: by common id, all that the line is called

    @classmethod
    def of(cls, datasets: Mapping[str, Dataset], record: Provenance) -> "Lines":
        """Match the lines by any name that any of the datasets knows."""
        directories = [each for data in datasets.values() for each in data.directories]
        lines = cls({}, {})
        for screen, data in datasets.items():
            matches = match_lines(list(lines.names), data.lines.tolist(), directories, aliases=lines.names)[0]
            common = {theirs: ours for ours, theirs in matches.items()}
            lines.ids[screen] = {line: common.get(line, line) for line in data.lines}
            for line, names in data.names_and_relatives()[0].items():
                known = lines.names.setdefault(lines.ids[screen][line], [])
                known += [name for name in names if name not in known]
            if len(lines.ids) > 1:
                choice = (
                    f"{screen} shares {len(common):,} of its {count(len(data.lines), 'cell line')} with those before."
                )
                renamed = [f"{theirs} = {ours}" for theirs, ours in common.items() if theirs != ours]
                record.note(choice, renamed, stage="collection")
        return lines

    @property
    def index(self) -> pd.Index:
        return pd.Index(sorted(self.names))

    def renamed(self, screen: str, table: pd.DataFrame) -> pd.DataFrame:
        """Return one of a screen's tables under the common ids."""
        return table.set_axis(table.index.map(self.ids[screen]))


def merged_samples(datasets: Mapping[str, Dataset], lines: Lines, record: Provenance) -> tuple[pd.DataFrame, list[str]]:
    """Return one sample table without a split, and the batches that are the same in all screens.

    A column on which the screens disagree, such as each one's plates, is kept for each, under its name.
    """
    tables = {screen: lines.renamed(screen, data.samples).reindex(lines.index) for screen, data in datasets.items()}
    merged = pd.DataFrame({"group": _groups([table["group"] for table in tables.values()])})
    tissues = [table["tissue"].mask(table["tissue"] == UNKNOWN) for table in tables.values() if "tissue" in table]
    if tissues:
        merged["tissue"] = _tissues(tissues)
    columns = dict.fromkeys(name for table in tables.values() for name in table)
    for name in (name for name in columns if name not in ("group", "tissue", "split")):
        versions = pd.DataFrame(
            {screen: table[name] for screen, table in tables.items() if name in table}, dtype=object
        )
        if versions.nunique(axis=1).max() > 1:
            record.note(f"The screens disagree on the sample column {name!r}, so each one's is kept apart.")
            merged = merged.join(versions.rename(columns=lambda screen, name=name: f"{name} ({screen})"))
        else:
            merged[name] = versions.to_numpy()[np.arange(len(versions)), versions.notna().to_numpy().argmax(axis=1)]
    batches = dict.fromkeys(name for data in datasets.values() for name in data.batches)
    return merged, [name for name in batches if name in merged]


def merged_split(datasets: Mapping[str, Dataset], lines: Lines, groups: pd.Series) -> pd.Series | None:
    """Return each line's role, if any screen has a split. A group with a test line in any of them stays sealed."""
    splits = [
        lines.renamed(screen, data.samples)["split"] for screen, data in datasets.items() if "split" in data.samples
    ]
    if not splits:
        return None
    given = pd.concat(splits)
    roles = given[~given.index.duplicated()].reindex(groups.index, fill_value="train")
    return roles.mask(groups.isin(groups[groups.index.isin(given.index[given == "test"])]), "test")


def merged_omics(
    datasets: Mapping[str, Dataset], lines: Lines, record: Provenance
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Return the omics tables as they were given, and the kinds that were stated for them.

    Tables of one name are joined, unless they give a line different values: two platforms are never spliced.
    """
    tables: dict[str, pd.DataFrame] = {}
    symbols: dict[str, dict] = {}
    kinds = {}
    for screen, data in datasets.items():
        for name, (given, kind) in data.omics_as_given.items():
            table = lines.renamed(screen, given)
            label = name
            if name in tables and not _are_one_table(tables[name], table):
                label = f"{name} ({screen})"
                record.note(
                    f"{screen}'s table {name!r} is not the earlier screens', so it is searched apart, as {label!r}.",
                    why="Values from two platforms do not compare. To search one table, give it to every screen.",
                )
            tables[label] = _joined(tables[label], table) if label in tables else table
            symbols[label] = dict(zip(table.columns, data.symbols(name), strict=True)) | symbols.get(label, {})
            if kind is not None:
                kinds[label] = kind
    return {name: Provenance(name, symbols=symbols[name]).attach(table) for name, table in tables.items()}, kinds


def _groups(columns: list[pd.Series]) -> pd.Series:
    """Join the groups that share a line. A line alone gets none, and so is a group under its own id."""
    index = columns[0].index
    labels = pd.concat([column.dropna() for column in columns], keys=range(len(columns)))
    rows = index.get_indexer(labels.index.get_level_values(1))
    groups = pd.factorize(pd.MultiIndex.from_arrays([labels.index.get_level_values(0), labels]))[0]
    member = coo_array((np.ones(len(rows)), (rows, groups))).tocsr()
    merged = connected_components(member @ member.T, directed=False)[1]
    names = pd.Series(labels.to_numpy()).groupby(merged[rows]).first()
    repeats = names.groupby(names).cumcount()  # two screens may each have a "patient 1"
    names = names.where(repeats == 0, names + " #" + (repeats + 1).astype(str))
    return pd.Series(names.to_numpy()[merged], index).where(np.bincount(merged)[merged] > 1)


def _tissues(columns: list[pd.Series]) -> pd.Series:
    """Take each line's tissue from the first screen that knows it, in the first one's words where shared lines tell."""
    merged = columns[0].astype(object)
    for column in columns[1:]:
        both = merged.notna() & column.notna()
        spelling = {simplify(tissue): tissue for tissue in merged.dropna()}
        words = {tissue: spelling.get(simplify(tissue), tissue) for tissue in column.dropna()}
        for tissue, ours in merged[both].groupby(column[both]):
            if simplify(tissue) not in spelling:
                words[tissue] = ours.mode().iloc[0]
        merged = merged.where(merged.notna(), column.map(words))
    return merged


def _are_one_table(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Tell by the lines that both have or, if there are none, by the features' means."""
    features = first.columns.intersection(second.columns)
    if 2 * len(features) < min(first.shape[1], second.shape[1]):
        return False
    features = features[:: max(1, len(features) // 500)]
    first, second = first[features], second[features]
    spread = np.nanstd(first.to_numpy())
    shared = first.index.intersection(second.index)
    if shared.empty:
        return not (first.mean() - second.mean()).abs().median() > spread
    return not ((first.loc[shared] - second.loc[shared]).abs() > _ROUNDING * spread).to_numpy().mean() > 0.001


def _joined(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    rows = first.index.union(second.index)
    columns = first.columns.append(second.columns.difference(first.columns, sort=False))
    ours, theirs = (table.reindex(rows, columns=columns).to_numpy() for table in (first, second))
    return pd.DataFrame(np.where(np.isnan(ours), theirs, ours), rows, columns, copy=False)
