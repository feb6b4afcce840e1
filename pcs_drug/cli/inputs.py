"""The options that name a user's files, and how they become a Dataset."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pcs_drug as pcs
from pcs_drug.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PUBLIC_DATA = ("stadrip", "ccle", "depmap")
_PUBLIC_REFERENCES = ("prism", "crispr")
_NO_REFERENCE = "none"
_LISTS = ("where", "ignore", "missing", "responds", "variants")  # given twice, these add up
_SWITCHES = {"true": True, "false": False}


def named_files(context: click.Context, option: click.Parameter, values: Iterable[str]) -> dict[str, Path]:
    """Parse ``NAME=FILE`` arguments. A bare ``FILE`` is named after its stem."""
    files: dict[str, Path] = {}
    for value in values:
        name, separator, file = value.partition("=")
        if not separator or Path(value).expanduser().is_file():
            name = Path(value).name.partition(".")[0]
            file = value
        if not name or not file:
            raise click.BadParameter(f"{value!r} is not of the form NAME=FILE.")
        if name in files:
            raise click.BadParameter(f"Two files are called {name!r}. Give each its own NAME=.")
        files[name] = Path(file).expanduser()
    return files


def _response_files(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, Path]:
    """Parse the screens to pool. A single ``FILE`` is named ``response``, even if its path holds an equals sign."""
    if len(values) == 1:
        name, separator, _ = values[0].partition("=")
        path = Path(values[0]).expanduser()
        if not separator or path.exists() or Path(name).name != name:
            return {"response": path}
    return named_files(context, option, values)


def _reference_source(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    """Take PRISM for prism, and so on."""
    return value.lower() if value and value.lower() in (*_PUBLIC_REFERENCES, _NO_REFERENCE) else value


def _kinds(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    malformed = [value for value in values if "=" not in value]
    if malformed:
        raise click.BadParameter(f"{malformed[0]!r} is not of the form TABLE=KIND, such as rna=levels.")
    return dict(value.rsplit("=", 1) for value in values)


def _reader_options(context: click.Context, option: click.Parameter, values: Iterable[str]) -> dict[str, Any]:
    options: dict[str, dict[str, Any]] = {}
    for value in values:
        target, separator, setting = value.partition("=")
        table, _, name = target.rpartition(".")
        if not separator or not table:
            raise click.BadParameter(f"{value!r} is not of the form TABLE.OPTION=VALUE, such as rna.lines=columns.")
        if name == "higher_is_sensitive" and setting.lower() not in _SWITCHES:
            raise click.BadParameter(f"{target} is true or false, not {setting!r}.")
        if name == "header" and not setting.isdecimal():
            raise click.BadParameter(f"{target} is the number of a line, not {setting!r}.")
        given = options.setdefault(table, {})
        if name in _LISTS and name in given:
            setting = f"{given[name]},{setting}"
        if name == "header":
            given[name] = int(setting)
        elif name == "higher_is_sensitive":
            given[name] = _SWITCHES[setting.lower()]
        else:
            given[name] = setting
    return options


@dataclass(frozen=True)
class Inputs:
    """The values of the options below, and the tables that they name. Each file is read once."""

    omics: Mapping[str, Path]
    response: Mapping[str, Path]  #: several are pooled
    pool_screens: bool
    samples: Path | None
    data: str | None
    data_folder: Path | None
    reference_source: str | None  #: a file, a public screen, or "none"
    measure: str | None
    encoding: str
    read: Mapping[str, Mapping[str, Any]]
    also_response: Mapping[str, Path]
    drug_info: Path | None
    kinds: Mapping[str, str]
    batches: tuple[str, ...]
    no_batch: bool
    group_duplicates: bool

    @property
    def files(self) -> list[Path]:
        """Every file that these options name, which a command must not overwrite."""
        symbols = [Path(options["symbols"]).expanduser() for options in self.read.values() if "symbols" in options]
        single = [file.expanduser() for file in (self.samples, self.drug_info, self.reference_file) if file]
        return [*self.omics.values(), *self.response.values(), *single, *self.also_response.values(), *symbols]

    @property
    def reference_file(self) -> Path | None:
        """The user's own reference screen, if there is one."""
        if self.reference_source is None or self.reference_source in (*_PUBLIC_REFERENCES, _NO_REFERENCE):
            return None
        return Path(self.reference_source)

    def dataset(self, other_tables: Iterable[str] = ()) -> "pcs.Dataset":
        """Read and match the files. ``other_tables`` may have reader options too."""
        self.verify(other_tables)
        return self.joined({name: self.table(reader, name, file) for name, (reader, file) in self.sources().items()})

    def reference(self) -> "pcs.Dataset | None":
        """Return the reference screen, on every line of the omics tables that it has; None if there is none."""
        if self.reference_file is not None:
            screen = self.table(pcs.read_response, "reference", self.reference_file)
        elif self._public_reference is not None:
            screen = self._depmap.screen
        else:
            return None
        omics = {name: self.table(pcs.read_omics, name, file) for name, file in self.omics.items()}
        options: dict[str, Any] = self._dataset_options | {"batches": () if self.no_batch else None}
        if self.data == "depmap":
            return pcs.Dataset(self._depmap.omics | omics, screen, self._depmap.samples, **options)
        if self.samples is None:
            return pcs.Dataset(omics, screen, **options)
        # A split is of the study's own lines. It would drop every other line from the reference.
        samples = self.table(pcs.read_samples, "samples", self.samples)
        splits = [name for name in samples.columns if name.strip().lower() == "split"]
        return pcs.Dataset(omics, screen, samples.drop(columns=splits), **options)

    def responses(self) -> dict[str, Any]:
        """Read the further response tables, by name."""
        return {name: self.table(pcs.read_response, name, file) for name, file in self.also_response.items()}

    def drugs(self) -> "pd.DataFrame | None":
        """Return the drugs' targets and pathways: the user's table, and then the public reference's other drugs."""
        import pandas as pd

        from pcs_drug.data.ids import match_names
        from pcs_drug.io import read_drugs

        given = None if self.drug_info is None else self.table(read_drugs, "drugs", self.drug_info)
        public = None if self._public_reference is None else self._depmap.drug_info
        if given is None or public is None:
            return public if given is None else given
        described = match_names(public.index, given.index)
        gaps_filled = given.fillna(public.loc[list(described)].rename(index=described))
        return pd.concat([gaps_filled, public.drop(index=list(described))])

    def verify(self, other_tables: Iterable[str] = ()) -> None:
        """Refuse options that do not go together."""
        named = [*self.omics, *(name for name in self.response if name != "response"), *self.also_response]
        tables = [
            *named,
            "response",
            "samples",
            "drugs",
            *(["reference"] if self.reference_file else []),
            *other_tables,
        ]
        taken = [name for name in named if tables.count(name) > 1]
        if taken:
            raise click.UsageError(f"Two tables are called {taken[0]!r}. Give one of them another NAME=.")
        unknown = sorted(set(self.read) - set(tables))
        if unknown:
            raise click.UsageError(f"--read names {unknown}, but the tables are {tables}.")
        if self.batches and self.no_batch:
            raise click.UsageError("Give either --batch or --no-batch.")
        if self.data_folder and self.data is None and self._public_reference is None:
            raise click.UsageError("--data-folder holds the files of a public dataset. Name that with --data.")
        if self.data == "depmap":
            if not self.response:
                raise click.UsageError("--data depmap brings the omics. Give your own screen with --response FILE.")
        elif self.data is not None:
            if self.omics or self.response or self.samples or self.measure or self.kinds or self.batches:
                raise click.UsageError("--data brings its own files. Give either it, or --omics and --response.")
            if self.reference_source not in (None, _NO_REFERENCE):
                raise click.UsageError(f"--data {self.data} takes no reference. Name its files with --omics.")
        elif not self.omics or not self.response:
            raise click.UsageError(
                "Give --response FILE, with --omics NAME=FILE for your own omics or --data depmap for public ones."
            )

    def sources(self) -> dict[str, tuple[Any, Path]]:
        """Return the reader and the file of each table of the user's that the Dataset is made of."""
        sources: dict[str, tuple[Any, Path]] = {name: (pcs.read_omics, file) for name, file in self.omics.items()}
        if not self.pool_screens:
            sources |= {name: (pcs.read_response, file) for name, file in self.response.items()}
        if self.samples is not None:
            sources["samples"] = pcs.read_samples, self.samples
        return sources

    def joined(self, tables: Mapping[str, Any]) -> "pcs.Dataset":
        """Match the tables that were read from `sources`, and pool the screens if there are several."""
        if self.data not in (None, "depmap"):
            return getattr(pcs.datasets, f"load_{self.data}")(self.data_folder)
        omics = {name: tables[name] for name in self.omics}
        samples = tables.get("samples")
        responses = self._screens_in_files() if self.pool_screens else {name: tables[name] for name in self.response}
        screens = {}
        for name, response in responses.items():
            if self.data == "depmap":
                screens[name] = self._depmap.dataset(response, samples, omics=omics, **self._dataset_options)
            else:
                screens[name] = pcs.Dataset(omics, response, samples, **self._dataset_options)
        return next(iter(screens.values())) if len(screens) == 1 else pcs.pool(screens, drug_info=self.drugs())

    def _screens_in_files(self) -> dict[str, "pd.DataFrame"]:
        from pcs_drug.io import read_screens

        screens: dict[str, pd.DataFrame] = {}
        for name, file in self.response.items():
            prefix = f"{name} " if len(self.response) > 1 else ""
            screens |= {prefix + screen: table for screen, table in self.table(read_screens, name, file).items()}
        return screens

    def table(self, reader: Any, name: str, file: Path) -> Any:
        """Read one file with the options given for it. Those for ``response`` hold for every pooled screen."""
        if name not in self._tables:
            options: dict[str, Any] = {"encoding": self.encoding}
            if name in self.response:
                options |= {"measure": self.measure, **self.read.get("response", {})}
            table = _read(reader, name, file, options | dict(self.read.get(name, {})))
            if reader is pcs.read_response and name != "reference" and _names_no_drug(table):
                table = _with_drug(table, self._compound(name, file))
            self._tables[name] = table
        return self._tables[name]

    def _compound(self, name: str, file: Path) -> str:
        """Name the drug of a table that names none: as the first response's lone drug, or else after its own file."""
        first = next(iter(self.response), name)
        if name != first and not self.pool_screens:
            drugs = self.table(pcs.read_response, first, self.response[first]).columns
            if len(drugs) == 1:
                return str(drugs[0])
        return Path(file.name.removesuffix(".gz")).stem

    @property
    def _dataset_options(self) -> dict[str, Any]:
        batches = self.batches or (() if self.no_batch else None)
        return {"kinds": self.kinds, "batches": batches, "group_duplicates": self.group_duplicates}

    @cached_property
    def _tables(self) -> dict[str, Any]:
        return {}

    @property
    def _public_reference(self) -> Any:
        if self.reference_source is None and self.data == "depmap":
            return "prism"
        return self.reference_source if self.reference_source in _PUBLIC_REFERENCES else None

    @cached_property
    def _depmap(self) -> "pcs.datasets.DepMap":
        return pcs.datasets.load_depmap(self.data_folder, reference=self._public_reference)


def _read(reader: Any, name: str, file: Path, options: Mapping[str, Any]) -> Any:
    """Call a reader, and word its advice for the command line."""
    known = list(reader.__kwdefaults__)
    if "screen_column" in known:  # it passes the others on
        known += pcs.read_response.__kwdefaults__ or ()
    unknown = sorted(set(options) - set(known))
    if unknown:
        raise InputError(f"--read {name}: there is no option {unknown}. Choose from {known}.")
    try:
        return reader(file, **options)
    except InputError as problem:
        example = re.search(rf"\b({'|'.join(known)})=(?:'([^']*)'|(\d+))?", str(problem))
        if not example:
            raise
        setting = shlex.quote(f"{name}.{example[1]}={example[2] or example[3] or 'VALUE'}")
        raise InputError(f"{problem} On the command line, write an option as --read {setting}") from problem


def _names_no_drug(response: "pd.DataFrame") -> bool:
    """Tell whether a table has one column, which is called after its measure, such as "IC50 (uM)"."""
    from pcs_drug.io.headings import is_measure

    return response.shape[1] == 1 and is_measure(str(response.columns[0]))


def _with_drug(response: "pd.DataFrame", drug: str) -> "pd.DataFrame":
    from pcs_drug.data.drugs import landmarks_of
    from pcs_drug.data.provenance import Provenance

    record = Provenance.of(response, "response")
    named = response.set_axis([drug], axis=1)
    record.landmarks = landmarks_of(named)
    record.note(f"The file names no drug, so it is called {drug!r}. To name it, add a column 'drug'.")
    return record.attach(named)


_OPTIONS = (
    click.option(
        "--omics", metavar="NAME=FILE", multiple=True, callback=named_files, help="An omics table. Repeatable."
    ),
    click.option(
        "--response",
        metavar="[NAME=]FILE",
        multiple=True,
        callback=_response_files,
        help="The drug responses, as a matrix or a long table. Repeat it to pool several screens.",
    ),
    click.option("--pool-screens", is_flag=True, help="Each --response file holds several screens: pool them all."),
    click.option(
        "--reference",
        "reference_source",
        metavar="FILE",
        callback=_reference_source,
        help="A screen of other drugs to compare with and borrow from: a file, prism, crispr or none. "
        "With --data depmap it is prism.",
    ),
    click.option(
        "--also-response",
        metavar="NAME=FILE",
        multiple=True,
        callback=named_files,
        help="Another measure of the same drugs, such as AUC beside IC50, to check the findings under. Repeatable.",
    ),
    click.option("--drug-info", metavar="FILE", type=Path, help="The drugs' targets and pathways."),
    click.option(
        "--samples", metavar="FILE", type=Path, help="Cell lines' other ids, tissue, patient group and split."
    ),
    click.option(
        "--data",
        type=click.Choice(PUBLIC_DATA),
        help="Public data, downloaded once. depmap gives omics and a reference for your --response; the others are "
        "whole datasets.",
    ),
    click.option("--data-folder", metavar="DIR", type=Path, help="Take the public files from here, and download none."),
    click.option("--measure", help="The response's column or name, such as ActArea, AUC or LN_IC50."),
    click.option(
        "--kind",
        "kinds",
        metavar="TABLE=KIND",
        multiple=True,
        callback=_kinds,
        help="What an omics table holds, if its values mislead: counts, censored, events or levels. Repeatable.",
    ),
    click.option(
        "--batch",
        "batches",
        metavar="COLUMN",
        multiple=True,
        help="A sample column of batches; by default, those whose name says batch or plate. Repeatable.",
    ),
    click.option("--no-batch", is_flag=True, help="Hold no column fixed for its name alone."),
    click.option(
        "--group-duplicates/--no-group-duplicates",
        default=True,
        help="Whether lines with the same or nearly the same profile count as one. By default they do.",
    ),
    click.option("--encoding", default="utf-8", show_default=True, help="The encoding of text files."),
    click.option(
        "--read",
        metavar="TABLE.OPTION=VALUE",
        multiple=True,
        callback=_reader_options,
        help="A reader's option, such as rna.lines=columns or response.repeats=mean. Repeatable.",
    ),
)


def takes_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Add the file options to a command, which gets them as its first argument."""

    @wraps(command)
    def gathered(**options: Any) -> None:
        command(Inputs(**{field.name: options.pop(field.name) for field in fields(Inputs)}), **options)

    decorated: Callable[..., None] = gathered
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
