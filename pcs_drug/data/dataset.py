"""Omics tables, a drug response and a sample table, lined up by cell line."""

import copy
import hashlib
import json
from collections.abc import Iterable, Mapping
from html import escape
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.data.alignment import Recorded, align, orient, tissues_in_tables
from pcs_drug.data.batches import settle_batches
from pcs_drug.data.drugs import measure_of, needs_log, note_scale, unusable_drugs
from pcs_drug.data.duplicates import with_duplicates_grouped
from pcs_drug.data.feature_names import Symbols, symbols_of
from pcs_drug.data.ids import Aliases, Directory, clashing_keys, match_lines, match_names, simplify
from pcs_drug.data.kinds import Correction, check_kinds, describe_correction, learn_correction
from pcs_drug.data.measure import Measure
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.responders import read_classes
from pcs_drug.data.samples import UNUSED, SampleTable, tissue_known, with_split
from pcs_drug.data.splitting import read_roles
from pcs_drug.data.tables import canonical_bytes, clean, clean_table, is_anndata
from pcs_drug.decisions import Decision
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

__all__ = ["Dataset", "clean_table"]


class Dataset:
    """Omics tables and drug responses of the same cell lines. Immutable.

    Ids are matched exactly, then through the sample table, then by a simplified key that is unique on both sides.
    A line is kept if it has a response and at least one omics table. `decisions` records all that was matched,
    dropped or repaired, and displaying the dataset shows it.

    What is true whatever the preprocessing is settled here: read counts are divided by each line's depth, gaps under a
    detection limit become low levels, counts of mutations become events, one line under two names is one ``group``,
    and a batch is held fixed. The last three parameters overrule that.

    Parameters
    ----------
    omics
        Tables by name, with cell lines as rows and features as columns.
    response
        Cell lines by drugs, with NaN where a pair was not measured. A Series is one drug.
    samples
        Indexed by cell line. It may hold ``tissue``, ``group`` (lines that stay together), ``split`` (``train``,
        ``validation`` or ``test``) and columns of other ids, as DepMap's and CCLE's tables do. Every other column,
        such as a batch or a growth rate, is kept too.
    measure
        What the response holds: a `Measure`, or a name such as ``"AUC"``. By default, what `read_response` found.
    kinds
        By table, what it holds, if its values mislead: ``"counts"`` of reads, ``"censored"`` levels whose gaps are all
        under a limit, ``"events"``, or ``"levels"`` to take as they are.
    batches
        The sample columns that every study holds fixed. By default, those whose name says batch or plate.
    group_duplicates
        Whether lines with the same or nearly the same profile form one group.

    Examples
    --------
    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> rna = pd.DataFrame({"EGFR (1956)": [1.0, 5.0]}, index=["X5637_URINARY_TRACT", "A549_LUNG"])
    >>> auc = pd.Series({"5637_URINARY_TRACT": 0.9, "A549_LUNG": 0.4}, name="Erlotinib")
    >>> data = pcs.Dataset({"rna": rna}, auc, measure="AUC")
    >>> data.samples["tissue"].to_dict()
    {'5637_URINARY_TRACT': 'URINARY_TRACT', 'A549_LUNG': 'LUNG'}
    >>> data.symbols("rna"), data.measure.higher_is_sensitive
    ((('EGFR',),), False)
    """

    def __init__(
        self,
        omics: Mapping[str, pd.DataFrame],
        response: pd.DataFrame | pd.Series,
        samples: pd.DataFrame | None = None,
        *,
        measure: Measure | str | None = None,
        kinds: Mapping[str, str] | None = None,
        batches: str | Iterable[str] | None = None,
        group_duplicates: bool = True,
    ) -> None:
        _check_names(omics)
        self._kinds = check_kinds(kinds, omics)
        if samples is not None and is_anndata(samples):
            samples = samples.obs
        sample_record = Provenance.of(samples, "samples")
        self._sample_table = SampleTable(samples, sample_record)
        directory = self._sample_table.directory
        (response, record), tables = orient(
            _cleaned(_as_frame(response), "response", "drug"),
            {name: _cleaned(frame, name, "feature") for name, frame in omics.items()},
            directory,
        )
        self._aliases = record.aliases
        tables = {name: (_without_empty_lines(frame, notes), notes) for name, (frame, notes) in tables.items()}
        matches = align((response, record), tables, directory)
        response = response.loc[_lines_with_omics(response, matches, record)]
        self._skipped = unusable_drugs(response, record)
        response = _without_empty_lines(response.drop(columns=list(self._skipped)), record)
        tissues = tissues_in_tables((response, record), tables, matches)
        self._samples = self._sample_table.describe(response.index.tolist(), self._aliases, tissues, sample_record)
        self._response = frozen(response.loc[self._samples.index])
        self._measure = measure_of(measure, self._response, record)
        note_scale(self._response, self._measure, record)
        self._given = {name: _on_lines(table, matches[name], self.lines) for name, table in tables.items()}
        self._correct(self.lines)
        self.groups_duplicates = group_duplicates
        if group_duplicates:
            self._samples = with_duplicates_grouped(self._samples, self._omics, sample_record)
        self._samples, self._batches = settle_batches(self._samples, batches, sample_record)
        self._symbols = {name: notes.symbols for name, (_, notes) in tables.items()}
        records = [*(notes for _, notes in tables.values()), record, sample_record]
        self._decisions = tuple(decision for notes in records for decision in notes.decisions)

    def _correct(self, lines: pd.Index) -> None:
        """Learn from these lines what each table needs, and do it to all lines."""
        self._omics = dict(self._given)
        self._corrections: dict[str, Correction] = {}
        self._corrected: list[Decision] = []
        self._fingerprints: dict[str, str] = {}
        for name, table in self._given.items():
            seen = table if len(lines) == len(self.lines) else table[table.index.isin(lines)]
            correction = learn_correction(name, seen, self._kinds.get(name))
            if correction is not None:
                self._corrections[name] = correction
                self._omics[name] = frozen(correction(table, name))
            if correction is not None or name in self._kinds:
                self._corrected.append(describe_correction(name, seen, correction, self._kinds.get(name)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._response = frozen(self._response)  # a pickled array comes back writable
        self._given = {name: frozen(frame) for name, frame in self._given.items()}
        self._omics = self._given | {name: frozen(self._omics[name]) for name in self._corrections}

    @property
    def lines(self) -> pd.Index:
        """The cell lines, sorted, under the response's ids."""
        return self._response.index.view()

    @property
    def omics(self) -> Mapping[str, pd.DataFrame]:
        """The omics tables, each with those of `lines` that it has, in that order, after `corrections`."""
        return MappingProxyType({name: _view(frame) for name, frame in self._omics.items()})

    @property
    def omics_as_given(self) -> dict[str, tuple[pd.DataFrame, str | None]]:
        """Each omics table before `corrections`, with the kind that was stated for it, if any."""
        return {name: (_view(frame), self._kinds.get(name)) for name, frame in self._given.items()}

    @property
    def corrections(self) -> Mapping[str, Correction]:
        """What was done to each line of the tables of counts, of censored levels and of mutation counts."""
        return MappingProxyType(self._corrections)

    @property
    def batches(self) -> tuple[str, ...]:
        """The sample columns that every study holds fixed, unless one of its adjustments names them."""
        return self._batches

    @property
    def response(self) -> pd.DataFrame:
        """`lines` by `drugs`, with NaN where a pair was not measured."""
        return _view(self._response)

    @property
    def even_response(self) -> pd.DataFrame:
        """The `response`, or its log if it holds widely spread concentrations. Drugs are compared on this scale."""
        return np.log(self.response) if needs_log(self._measure, self._response) else self.response

    @property
    def samples(self) -> pd.DataFrame:
        """Each line's ``group``, its ``tissue`` and ``split`` if they are known, and the sample table's other columns.

        Those hold floats if all their values are numbers, and otherwise text, with NaN where a value is missing. Ids
        and pandas categoricals are always text.
        """
        return self._samples.copy()

    @property
    def tissue_known(self) -> pd.Series:
        """For each line, whether its tissue is known. The others have the tissue ``"unknown"``, if any has one."""
        return pd.Series(tissue_known(self._samples), self.lines, name="tissue_known")

    @property
    def binary(self) -> bool:
        """Whether the response has two classes, held as 0 and 1. ``measure.classes`` names them."""
        return self._measure.classes is not None

    @property
    def drugs(self) -> tuple[str, ...]:
        """The drugs that can be modelled."""
        return tuple(self._response.columns.tolist())

    @property
    def skipped_drugs(self) -> Mapping[str, str]:
        """The other drugs, each with the reason."""
        return MappingProxyType(self._skipped)

    @property
    def measure(self) -> Measure:
        """What the response holds, and which end of it is sensitive."""
        return self._measure

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """What was read, matched, dropped, repaired or noticed."""
        return (*self._decisions, *self._corrected)

    @property
    def fingerprints(self) -> Mapping[str, str]:
        """SHA-256 of the ids, columns and values of each omics table, of ``response`` and of ``samples``."""
        if not self._fingerprints:
            tables = self._omics | {"response": self._response}
            hashes = {name: _hash(frame, map(canonical_bytes, frame.to_numpy())) for name, frame in tables.items()}
            labels = json.dumps(self._samples.to_numpy().tolist()).encode()
            self._fingerprints = hashes | {"samples": _hash(self._samples, [labels])}
        return MappingProxyType(self._fingerprints)

    def symbols(self, table: str) -> tuple[Symbols, ...]:
        """Return the gene symbols of each column of an omics table."""
        if table not in self._omics:
            raise InputError(f"There is no omics table {table!r}. The tables are {some(self._omics, 20)}.")
        known = self._symbols[table]
        return tuple(tuple(known[key]) if key in known else symbols_of(key) for key in self._omics[table].columns)

    def aligned(
        self, response: pd.DataFrame | pd.Series, name: str = "second response"
    ) -> tuple[pd.DataFrame, Measure, tuple[Decision, ...]]:
        """Line another response table up with `lines` and `drugs`, matching ids as the dataset's own tables were.

        Returns
        -------
        DataFrame
            `lines` by `drugs`, with NaN where the table has no value.
        Measure
            What it holds.
        tuple of Decision
            What was read, matched and left out.

        Examples
        --------
        >>> import pandas as pd
        >>> import pcs_drug as pcs
        >>> rna = pd.DataFrame({"EGFR": [1.0, 5.0]}, index=["A549", "MCF7"])
        >>> data = pcs.Dataset({"rna": rna}, pd.Series({"A549": 0.9, "MCF7": 0.4}, name="Nutlin-3"))
        >>> data.aligned(pd.DataFrame({"nutlin.3": {"MCF-7": 2.5, "HELA": 1.0}}))[0]
              Nutlin-3
        A549       NaN
        MCF7       2.5
        """
        ours = self._response, Provenance("response", aliases=self._aliases)
        directory = self._sample_table.directory
        table = orient(ours, {name: _cleaned(_as_frame(response), name, "drug")}, directory)[1][name]
        matches = align(ours, {name: table}, directory)[name]
        frame, record = table
        measure = measure_of(None, frame, record)
        drugs = match_names(self.drugs, frame.columns)
        if not drugs and isinstance(response, pd.Series) and len(self.drugs) == 1:
            drugs = {self.drugs[0]: frame.columns[0]}  # a Series is as often named for its measure as for its drug
        if not drugs:
            raise InputError(
                f"{name!r} and the response have no drug in common. {name!r} has {some(frame.columns)}; "
                f"the response has {some(self.drugs)}. Give the drugs the same names in both."
            )
        absent = [drug for drug in self.drugs if drug not in drugs]
        if absent:
            record.note(f"It lacks {count(len(absent), 'drug')} of the response.", absent)
        absent = [line for line in self.lines if line not in matches]
        if absent:
            record.note(f"It lacks {count(len(absent), 'cell line')} of the response.", absent)
        found = frame.loc[list(matches.values()), list(drugs.values())].to_numpy()
        aligned = pd.DataFrame(found, list(matches), list(drugs)).reindex(self.lines, columns=list(self.drugs))
        return frozen(aligned), measure, tuple(record.decisions)

    def with_split(self, roles: Mapping[str, str] | pd.Series | pd.DataFrame) -> "Dataset":
        """Return the dataset with a ``split`` column, which fixes the test set of every study of it.

        Parameters
        ----------
        roles
            ``train``, ``validation`` or ``test`` by cell line; all other lines train. Of a table, such as
            ``study.roles()`` or a report's ``roles.csv``, the first column is used.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> pcs.datasets.simulate(n_lines=40).with_split({"SIM001": "test"}).samples["split"].value_counts().to_dict()
        {'train': 39, 'test': 1}
        """
        if isinstance(roles, pd.DataFrame):
            roles = (roles.set_index(roles.columns[0]) if isinstance(roles.index, pd.RangeIndex) else roles).iloc[:, 0]
        split = pd.Series(read_roles("given", roles, self.lines), self.lines)
        if (split == UNUSED).all():
            raise InputError(f"The split names none of the cell lines, whose ids are {some(self.lines)}.")
        record = Provenance("samples")
        record.note(f"Kept a given split, with {count((split == 'test').sum(), 'test line')}.", by="user")
        data = copy.copy(self)
        data._samples = with_split(self._samples, split.replace(UNUSED, "train"), record)
        data._decisions = (*self._decisions, *record.decisions)
        data._fingerprints = {}
        return data

    def feature_called(self, name: str) -> tuple[str, str] | None:
        """Return the table and the feature that a name means, or None if there is none.

        The name is a feature's or, failing that, its gene's, as ``TP53`` is for ``TP53_mut``. ``table:name`` says where
        to look. It is an error if several features fit.
        """
        table, _, rest = name.partition(":")
        tables, key = ([table], rest) if table in self._omics else (list(self._omics), name)
        found = []
        for table in tables:
            columns = self._omics[table].columns
            named = [(key, ())] if key in columns else zip(columns, self.symbols(table), strict=True)
            found += [(table, each) for each, genes in named if key in (each, *genes) or each.startswith(f"{key}_")]
        if len(found) > 1:
            raise InputError(f"{name!r} could be any of {some(map(':'.join, found))}. Write the one that you mean.")
        return found[0] if found else None

    def with_features_as_columns(self, features: Mapping[str, tuple[str, str]]) -> "Dataset":
        """Return the dataset with more columns of `samples`: by name, the table and the feature that each holds."""
        if not features:
            return self
        levels = {name: self._omics[table][feature].astype(float) for name, (table, feature) in features.items()}
        data = copy.copy(self)
        data._samples = self._samples.join(pd.DataFrame(levels))
        data._fingerprints = {}
        return data

    def blind_to(self, test: np.ndarray) -> "Dataset":
        """Return the dataset with `corrections` that have learnt nothing from the `lines` marked in ``test``."""
        if not test.any():
            return self
        data = copy.copy(self)
        data._correct(self.lines[~test])
        return data if data._corrections or self._corrections else self

    def shared_lines(self, other: "Dataset") -> dict[str, str]:
        """Return the other dataset's id for each of our cell lines that it has."""
        of_table, of_lines = self.directories
        directories = [of_table, of_lines, *other.directories]
        return match_lines(self.lines.tolist(), other.lines.tolist(), directories, aliases=of_lines.aliases)[0]

    def relatives_in(self, other: "Dataset", lines: Iterable[str]) -> list[str]:
        """Return the other dataset's lines that are one of our ``lines``, or come from the same patient."""
        ours = _with_groups(self._samples, lines)
        if not ours:
            return []
        shared = self.shared_lines(other)
        related = {shared[line] for line in ours if line in shared}
        our_names, their_names = self._names(), other._names()
        for table in (self._sample_table, other._sample_table):
            patients = set(table.patients(ours, our_names).values())
            theirs = table.patients(other.lines.tolist(), their_names)
            related.update(line for line, patient in theirs.items() if patient in patients)
        return _with_groups(other._samples, related)

    def names_and_relatives(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """Return each line's names, and those of its patient's other lines, whether or not the dataset has them."""
        return self._sample_table.names_and_relatives(self.lines.tolist(), self._aliases)

    @property
    def directories(self) -> tuple[Directory, Directory]:
        """All that it knows of cell lines' other names: the whole sample table's, and its own lines'."""
        return self._sample_table.directory, Directory(self._names())

    def _names(self) -> Aliases:
        return self._sample_table.names(self.lines.tolist(), self._aliases)

    def summary(self) -> pd.DataFrame:
        """Return a row for each table: its name, its numbers of lines and columns, and its share of gaps as given."""
        tables = self._given | {"response": self._response}
        rows = [(name, *frame.shape, np.isnan(frame.to_numpy()).mean()) for name, frame in tables.items()]
        return pd.DataFrame(rows, columns=["table", "lines", "columns", "missing"])

    def _headline(self) -> str:
        parts = [count(len(self.lines), "cell line"), count(len(self.drugs), "drug"), str(self._measure)]
        return f"Dataset: {', '.join(parts)}"

    def _record(self) -> list[str]:
        return [
            f"{each.topic}: {each.choice}{f' [{some(each.items, 3)}]' if each.items else ''}" for each in self.decisions
        ]

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False, float_format="{:.1%}".format)
        return "\n".join([self._headline(), table, *(f"- {entry}" for entry in self._record())])

    def _repr_html_(self) -> str:
        table = self.summary().to_html(index=False, border=0, float_format="{:.1%}".format)
        entries = "".join(f"<li>{escape(entry)}</li>" for entry in self._record())
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(self._headline())}</strong></p>{table}'
            f"<details open><summary>Read, matched, dropped and repaired</summary><ul>{entries}</ul></details></div>"
        )


def _check_names(omics: Mapping[str, pd.DataFrame]) -> None:
    if not isinstance(omics, Mapping) or not omics:
        raise InputError("omics must be a dict of at least one table by name, such as {'rna': expression}.")
    for name in omics:
        if not isinstance(name, str) or name in ("", "response", "samples"):
            raise InputError(f"{name!r} cannot name an omics table. Use text other than 'response' and 'samples'.")


def _as_frame(response: pd.DataFrame | pd.Series) -> pd.DataFrame:
    if isinstance(response, pd.Series):
        return response.to_frame("drug" if response.name is None else response.name)
    return response


def _cleaned(frame: pd.DataFrame, name: str, noun: str) -> Recorded:
    record = Provenance.of(frame, name)
    was_read = bool(record.decisions)
    frame = clean(read_classes(frame, record) if noun == "drug" else frame, record, noun)
    if not was_read:
        shape = f"{count(len(frame), 'cell line')} by {count(frame.shape[1], noun)}"
        record.note(f"Given as a table of {shape}.", stage="collection", by="user")
    for ids in frame.axes if noun == "drug" else [frame.index]:
        clashes = clashing_keys(ids)
        alike = sorted(each for each in ids if simplify(each) in clashes)
        if alike:
            record.note(f"Kept {len(alike):,} names apart that differ only in case or punctuation.", alike)
    return frame, record


def _without_empty_lines(frame: pd.DataFrame, record: Provenance) -> pd.DataFrame:
    empty = np.isnan(frame.to_numpy()).all(axis=1)
    if empty.all():
        raise InputError(f"{record.topic} holds no measurements: all its values are missing.")
    if empty.any():
        record.note(f"Left out {count(empty.sum(), 'cell line')} with no usable value.", sorted(frame.index[empty]))
    return frame[~empty] if empty.any() else frame


def _lines_with_omics(response: pd.DataFrame, matches: Mapping[str, dict[str, str]], record: Provenance) -> list[str]:
    lines = set().union(*matches.values())
    unmatched = sorted(set(response.index) - lines)
    if unmatched:
        why = "There is nothing to predict their responses from."
        record.note(
            f"Left out {count(len(unmatched), 'cell line')} with no match in any omics table.", unmatched, why=why
        )
    return sorted(lines)


def _on_lines(table: Recorded, matches: dict[str, str], lines: pd.Index) -> pd.DataFrame:
    frame, record = table
    present = lines[lines.isin(list(matches))]
    if present.empty:
        raise InputError(f"None of the cell lines of {record.topic!r} has a usable response. Leave that table out.")
    rows = frame.index.get_indexer([matches[line] for line in present])
    return frozen(pd.DataFrame(frame.to_numpy()[rows], present, frame.columns, copy=False))


def frozen(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a table whose values cannot be written to."""
    values = np.ascontiguousarray(frame.to_numpy())
    values.flags.writeable = False
    return pd.DataFrame(values, frame.index, frame.columns, copy=False)


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    """Share the read-only values but not the axes, whose names a shallow copy shares before pandas 3."""
    view = frame.copy(deep=False)
    view.index, view.columns = frame.index.view(), frame.columns.view()
    return view


def _hash(frame: pd.DataFrame, rows: Iterable[bytes]) -> str:
    digest = hashlib.sha256(json.dumps([axis.tolist() for axis in frame.axes]).encode())
    for row in rows:
        digest.update(row)
    return digest.hexdigest()


def _with_groups(samples: pd.DataFrame, lines: Iterable[str]) -> list[str]:
    groups = samples["group"]
    lines = list(lines)
    unknown = [line for line in lines if line not in groups.index]
    if unknown:
        raise InputError(f"The dataset has no cell line {some(unknown)}. Its ids are {some(groups.index)}.")
    return groups.index[groups.isin(groups[lines])].tolist()
