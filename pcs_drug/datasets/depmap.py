"""DepMap's omics and sample table for the lines of a user's own screen, with a public screen as the reference."""

import difflib
import hashlib
import io
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.ids import Directory, as_text, simplify
from pcs_drug.data.measure import Measure
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import SampleTable
from pcs_drug.datasets import depmap_files, parsed
from pcs_drug.datasets.download import FILES, cache_folder, fetch
from pcs_drug.errors import InputError
from pcs_drug.io import read_drugs, read_samples
from pcs_drug.io.source import FilePath
from pcs_drug.wording import count, some

_NAME = "depmap"
_SAMPLES = "Model.csv"
_PRISM = "secondary-screen-dose-response-curve-parameters.csv"
_OMICS = {
    "rna": ("OmicsExpressionProteinCodingGenesTPMLogp1.csv", depmap_files.read_expression),
    "hotspot": ("OmicsSomaticMutationsMatrixHotspot.csv", depmap_files.read_genotypes),
    "damaging": ("OmicsSomaticMutationsMatrixDamaging.csv", depmap_files.read_genotypes),
}
_SCREENS = {
    "prism": (_PRISM, depmap_files.read_prism),
    "crispr": ("CRISPRGeneEffect.csv", depmap_files.read_knockouts),
}
DEPMAP_CREDIT = "DepMap 24Q4 Public (Broad DepMap 2024, doi:10.25452/figshare.plus.27993248), under CC BY 4.0"
PRISM_CREDIT = (
    "PRISM Repurposing 19Q4 (Corsello et al. 2020, Nature Cancer 1:235; doi:10.6084/m9.figshare.9393293), with the "
    "Drug Repurposing Hub's targets and mechanisms, under CC BY 4.0"
)
#: The topic of the decisions that say whose data a table is, and on what terms.
CREDIT = "Credit and terms"
_INSTITUTE = re.compile(r"^(NCI-?(?=H\d)|NIH:)")  # papers write H1975 for NCI-H1975, and OVCAR-3 for NIH:OVCAR-3
_LINES_LISTED = 50


def load_depmap(folder: FilePath | None = None, *, reference: Literal["prism", "crispr"] | None = "prism") -> "DepMap":
    """Return DepMap's expression, mutations and sample table, with a public screen to compare a compound with.

    A file is downloaded when it is first needed, checked against its checksum, and parsed only once.

    Parameters
    ----------
    folder
        Where the files are, under DepMap's names, if you downloaded them yourself. Nothing is then downloaded, and
        nothing is written there.
    reference
        ``"prism"`` for the drugs of PRISM's secondary screen, ``"crispr"`` for gene knockouts, or None.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> public = pcs.datasets.load_depmap()  # doctest: +SKIP
    >>> data = public.dataset(pcs.read_response("our_compound.csv"))  # doctest: +SKIP
    >>> study = pcs.discover(data, reference=public.reference, drug_info=public.drug_info)  # doctest: +SKIP
    """
    return DepMap(folder, reference)


class DepMap:
    """DepMap's tables, each read when it is first used. `load_depmap` gives one, and explains the arguments."""

    def __init__(self, folder: FilePath | None, reference: str | None) -> None:
        if reference is not None and reference not in _SCREENS:
            raise InputError(f"reference must be {some(_SCREENS)} or None, not {reference!r}.")
        self._folder = None if folder is None else Path(folder).expanduser()
        self._reference = reference
        if self._folder is not None and not self._folder.is_dir():
            raise InputError(f"There is no folder {self._folder}. Name the one that holds DepMap's files.")

    def __repr__(self) -> str:
        return f"DepMap in {self._folder or cache_folder(_NAME)}, with the reference {self._reference!r}"

    def dataset(
        self,
        response: pd.DataFrame | pd.Series,
        samples: pd.DataFrame | None = None,
        *,
        omics: Mapping[str, pd.DataFrame] | None = None,
        measure: Measure | str | None = None,
        **options: Any,
    ) -> Dataset:
        """Return a `Dataset` of your responses and DepMap's omics. A warning lists the lines that DepMap lacks.

        Parameters
        ----------
        response
            Cell lines by drugs. A line may go by its usual name, its CCLE name, or its DepMap, COSMIC, Sanger or
            Cellosaurus id.
        samples
            Your own sample table, such as of batches. Its columns join DepMap's, and replace any of the same name.
        omics
            Further tables of your own. One named like DepMap's replaces it.
        measure, **options
            As in `Dataset`.
        """
        table = self.samples if samples is None else self._with_columns(samples)
        data = Dataset({**self.omics, **(omics or {})}, response, table, measure=measure, **options)
        self._list_unmatched(response, data)
        return data

    @cached_property
    def samples(self) -> pd.DataFrame:
        """``Model.csv``: every line's names, tissue and patient."""
        path = self._path(_SAMPLES)
        samples = read_samples(path)
        record = self._credited(samples, path)
        names = SampleTable(samples, Provenance.of(samples, "samples")).directory.aliases
        taken = {simplify(name) for known in names.values() for name in known}
        for line, known in names.items():
            shortened = {_INSTITUTE.sub("", name) for name in known}
            unused = sorted(name for name in shortened if simplify(name) not in taken)
            if unused:
                record.aliases[line] = [*record.aliases.get(line, ()), *unused]
        return record.attach(samples)

    @cached_property
    def omics(self) -> dict[str, pd.DataFrame]:
        """``rna`` as log2(TPM + 1), and ``hotspot`` and ``damaging`` mutations as 0 and 1, of all DepMap's lines.

        Of a folder, these are the tables that it has.
        """
        absent = [file for file, _ in _OMICS.values() if self._folder and not (self._folder / file).is_file()]
        if len(absent) == len(_OMICS):
            raise InputError(f"{self._folder} has none of DepMap's omics tables: {', '.join(absent)}.")
        if absent:
            caution(f"{self._folder} has no {' or '.join(absent)}, so the study does without.")
        return {name: self._matrix(file, read) for name, (file, read) in _OMICS.items() if file not in absent}

    @cached_property
    def reference(self) -> Dataset | None:
        """The public screen with DepMap's omics, for ``discover(reference=)``."""
        return None if self.screen is None else Dataset(self.omics, self.screen, self.samples)

    @property
    def screen(self) -> pd.DataFrame | None:
        """The reference's responses alone, to line up with omics of your own. Low is sensitive."""
        if self._reference is None:
            return None
        screen = self._annotated_screen.copy(deep=False)
        del screen.attrs[depmap_files.ANNOTATIONS]
        return screen

    @cached_property
    def drug_info(self) -> pd.DataFrame | None:
        """The targets and mechanisms of the reference's drugs, as `read_drugs` gives them."""
        if self._reference is None:
            return None
        text = self._annotated_screen.attrs[depmap_files.ANNOTATIONS]
        return read_drugs(pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False))

    @cached_property
    def _annotated_screen(self) -> pd.DataFrame:
        return self._matrix(*_SCREENS[str(self._reference)])

    @cached_property
    def _directory(self) -> Directory:
        return SampleTable(self.samples, Provenance.of(self.samples, "samples")).directory

    def _path(self, file: str) -> Path:
        """Return where a file is, after downloading it if there is no folder of the user's."""
        if self._folder is None:
            return fetch(_NAME, files=[file])[file]
        if not (self._folder / file).is_file():
            is_screen = any(file == name for name, _ in _SCREENS.values())
            otherwise = ", or do without a reference (reference=None, or --reference none)" if is_screen else ""
            raise InputError(f"{self._folder} has no {file}. Save it there from {FILES[_NAME][file].url}{otherwise}.")
        return self._folder / file

    def _matrix(self, file: str, read: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
        kept = cache_folder(_NAME) / "parsed"
        matrix = parsed.recall((self._folder or cache_folder(_NAME)) / file, kept)
        if matrix is None:
            path = self._path(file)
            stamp = parsed.stamp_of(path)
            matrix = read(path)
            self._credited(matrix, path).attach(matrix)
            parsed.keep(matrix, path, stamp, kept)
        return matrix

    def _credited(self, table: pd.DataFrame, path: Path) -> Provenance:
        """Return a table's record, with whose data it is. A file in the user's folder may be of any release."""
        credit = PRISM_CREDIT if path.name == _PRISM else DEPMAP_CREDIT
        if self._folder is None or _is_published(path):
            statement = f"{path.name} is from {credit}. Cite it with what you publish."
        else:
            statement = (
                f"{path.name} is not the file of {credit}: its checksum differs. It is of another release, edited or "
                "incomplete. Cite the release that you downloaded, and check its terms."
            )
            caution(statement)
        note = Provenance(CREDIT)
        note.note(statement, stage="collection")
        record = Provenance.of(table, path.name)
        record.decisions += note.decisions
        return record

    def _with_columns(self, samples: pd.DataFrame) -> pd.DataFrame:
        """Return DepMap's sample table with the columns of the user's, whose lines may go by any name."""
        theirs = Provenance.of(samples, "samples")
        table = SampleTable(samples, theirs).table
        entries = self._directory.find(table.index.tolist(), theirs.aliases)
        if not entries:
            raise InputError(f"DepMap knows none of the sample table's cell lines, which are {some(table.index)}.")
        columns = table.loc[list(entries)].rename(index=entries)
        if columns.index.has_duplicates:
            twice = [name for name, entry in entries.items() if entry in columns.index[columns.index.duplicated()]]
            raise InputError(f"The sample table lists a cell line under several names: {some(twice)}. Keep one.")
        record = Provenance.of(self.samples, "samples")
        record.decisions += theirs.decisions
        return record.attach(self.samples.drop(columns=columns.columns, errors="ignore").join(columns))

    def _list_unmatched(self, response: pd.DataFrame | pd.Series, data: Dataset) -> None:
        axes = [[as_text(name) for name in axis] for axis in response.axes]
        given = max(axes, key=lambda names: data.lines.isin(names).sum())  # Dataset may have transposed it
        left_out = [name for name in given if name not in data.lines]
        known = self._directory.find(given, Provenance.of(response, "response").aliases)
        profiled = set().union(*(table.index for table in self.omics.values()))
        unknown = [name for name in left_out if name not in known]
        unprofiled = [name for name in left_out if name in known and known[name] not in profiled]
        if unknown:
            listed = ", ".join(self._with_likely_name(name) for name in unknown[:_LINES_LISTED])
            caution(
                f"Left out {count(len(unknown), 'cell line')} that no single line of DepMap is named after: {listed}"
                f"{', ...' if len(unknown) > _LINES_LISTED else ''}. If DepMap has one, give its id (ACH-...) instead."
            )
        if unprofiled:
            caution(
                f"Left out {count(len(unprofiled), 'cell line')} of which DepMap has no omics: "
                f"{some(unprofiled, _LINES_LISTED)}."
            )

    def _with_likely_name(self, name: str) -> str:
        """Quote a name, with the nearest that DepMap has. Only the user can tell whether that is the same line."""
        usual = self.samples.get("CellLineName", pd.Series()).dropna()
        spelled = {simplify(usual[line]): f"{usual[line]}, {line}" for line in usual.index}
        nearest = difflib.get_close_matches(simplify(name), spelled, n=1, cutoff=0.75)
        return f"{name!r} (nearest: {spelled[nearest[0]]})" if nearest else repr(name)


def _is_published(path: Path) -> bool:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    return f"md5:{digest.hexdigest()}" == FILES[_NAME][path.name].checksum
