"""The command that shows how files are read, and fits nothing."""

import copy
import textwrap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pcs_drug as pcs
from pcs_drug.cli.inputs import Inputs, takes_inputs
from pcs_drug.cli.printing import heading, say, show_decisions, show_direction, show_reference, show_tables
from pcs_drug.cli.run import run
from pcs_drug.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_CORNER = 3, 5
_COLUMNS_SHOWN = 60


@click.command()
@takes_inputs
def check(
    inputs: Inputs,
    *,
    gene_sets: dict[str, Path] | None = None,
    drugs: Sequence[str] = (),
    adjust: Sequence[str] = (),
    **_: Any,
) -> None:
    """Show how each file is read, what matches, what is left out, and what can be adjusted for.

    It takes the options of run, fits nothing and writes nothing.
    """
    problems: list[str] = []

    def attempt(step: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return step(*arguments)
        except InputError as problem:
            problems.append(str(problem))
            return None

    def read(reader: Any, name: str, file: Path) -> Any:
        frame = attempt(inputs.table, reader, name, file)
        if frame is not None:
            _show_file(name, file, frame)
        return frame

    inputs.verify()
    tables = {name: read(reader, name, file) for name, (reader, file) in inputs.sources().items()}
    others = {name: read(pcs.read_response, name, file) for name, file in inputs.also_response.items()}
    if inputs.reference_file is not None:
        read(pcs.read_response, "reference", inputs.reference_file)
    data = None if problems else attempt(inputs.joined, tables)
    if data is not None:
        _show_matches(data, tables.values())
        drug_info = attempt(inputs.drugs)
        attempt(_show_drugs, data, drugs, drug_info)
        reference = attempt(inputs.reference)
        if reference is not None:
            show_reference(data, reference)
            _show_described(reference.drugs, drug_info)
        for name, frame in others.items():
            attempt(_show_second_response, data, name, frame)
        for name, file in (gene_sets or {}).items():
            attempt(_show_gene_sets, data, name, file, inputs.encoding)
        attempt(_show_adjustments, data, adjust)
    if problems:
        raise InputError("\n\n".join(problems))


def _share_options(source: click.Command, target: click.Command) -> None:
    """Let one word turn a run into a check. Options that are only about fitting are accepted, and not listed."""
    for option in source.params:
        if option.name not in {known.name for known in target.params}:
            option = copy.copy(option)
            option.required = False
            option.hidden = option.name not in ("gene_sets", "drugs", "adjust")  # type: ignore[attr-defined]
            target.params.append(option)


_share_options(run, check)


def _show_file(name: str, file: Path, frame: "pd.DataFrame") -> None:
    from pcs_drug.data.provenance import Provenance

    heading(f"{name}: {file}")
    show_decisions(Provenance.of(frame, name).decisions)
    corner = frame.iloc[: _CORNER[0], : _CORNER[1]]
    click.echo(textwrap.indent(corner.to_string(float_format="{:.4g}".format, max_colwidth=24), "    "))


def _show_matches(data: "pcs.Dataset", tables: Iterable["pd.DataFrame"]) -> None:
    from pcs_drug.data.provenance import Provenance

    show_tables("Matched", data)
    shown = {each for frame in tables for each in Provenance.of(frame, "").decisions}
    show_decisions((each for each in data.decisions if each not in shown), topics=True)
    show_direction(data, "response")


def _show_drugs(data: "pcs.Dataset", wanted: Sequence[str], table: "pd.DataFrame | None") -> None:
    from pcs_drug.data.ids import match_names
    from pcs_drug.wording import some

    heading("Drugs")
    fewest, most = data.response.count().agg(["min", "max"])
    measured = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    say(f"{some(data.drugs, 12)}, {'each ' * (len(data.drugs) > 1)}in {measured} cell lines.")
    _show_described(data.drugs, table)
    absent = [drug for drug in wanted if drug not in match_names(wanted, data.drugs)]
    if absent:
        raise InputError(f"--drug names {some(absent)}, but the drugs that can be modelled are {some(data.drugs, 25)}.")


def _show_described(drugs: Sequence[str], table: "pd.DataFrame | None") -> None:
    from pcs_drug.data.drugs import describe_drugs
    from pcs_drug.wording import some

    if table is not None:
        unknown = describe_drugs(drugs, table).isna().all(axis=1)
        not_found = f" Not found: {some(unknown.index[unknown])}." if unknown.any() else ""
        say(f"The table of targets describes {(~unknown).sum():,} of {len(drugs):,}.{not_found}")


def _show_second_response(data: "pcs.Dataset", name: str, frame: "pd.DataFrame") -> None:
    from pcs_drug.data.provenance import Provenance

    heading(f"Matched with {name}")
    show_decisions(data.aligned(frame, name)[2][len(Provenance.of(frame, name).decisions) :])


def _show_gene_sets(data: "pcs.Dataset", name: str, file: Path, encoding: str) -> None:
    sets = pcs.read_gmt(file, encoding=encoding)
    genes = {gene.upper() for members in sets.values() for gene in members}
    heading(f"{name}: {file}")
    for table in data.omics:
        found = genes.intersection(gene.upper() for symbols in data.symbols(table) for gene in symbols)
        say(f"{table} has {len(found):,} of the {len(genes):,} genes in its {len(sets):,} sets.")


def _show_adjustments(data: "pcs.Dataset", wanted: Sequence[str]) -> None:
    from pcs_drug.data.adjustment import held_features, read_adjustments
    from pcs_drug.data.column_names import ID_COLUMNS, ROLES, VAGUE_ID_COLUMNS, find_columns
    from pcs_drug.wording import some

    samples = data.samples
    names = samples.columns.tolist()
    copies = [
        at for role in ROLES.values() for at in find_columns([n if n not in ROLES else "" for n in names], role)[:1]
    ]
    skipped = {*ROLES, *(names[at] for at in copies + find_columns(names, ID_COLUMNS + VAGUE_ID_COLUMNS))}
    columns = [name for name in names if name not in skipped]
    reasons = {name: _why_not(samples, name) for name in columns[:_COLUMNS_SHOWN]}
    heading("Sample columns that --adjust can hold fixed")
    say(f"tissue (always): {_summary(samples['tissue'])}" if "tissue" in samples else "No tissue is known.")
    for name in (name for name, reason in reasons.items() if not reason):
        say(f"{name}: {_summary(samples[name])}")
    if len(columns) > len(reasons):
        say(f"Not looked at: {some(columns[len(reasons) :])}.")
    for reason in sorted(set(reasons.values()) - {""}):
        say(f"Not these, which {reason}: {some((name for name in reasons if reasons[name] == reason), 25)}.")
    features = held_features({"--adjust": list(wanted)}, data)
    for name, (table, feature) in features.items():
        say(f"{name}: the feature {feature} of {table}.")
    read_adjustments({"--adjust": list(wanted)}, data.with_features_as_columns(features).samples)


def _why_not(samples: "pd.DataFrame", name: str) -> str:
    from pcs_drug.data.adjustment import read_adjustments

    values = samples[name].dropna()
    if 2 * len(values) < len(samples):
        return "are empty for most lines"
    if values.nunique() < 2:
        return "never differ"
    if values.dtype.kind != "f" and 2 * values.nunique() > len(values):
        return "differ for most lines"
    try:
        read_adjustments({name: name}, samples)
    except InputError:
        return "leave too few lines to compare"
    return ""


def _summary(column: "pd.Series") -> str:
    from pcs_drug.wording import count, some

    values = column.dropna()
    gaps = f"; missing for {count(len(column) - len(values), 'line')}" if len(values) < len(column) else ""
    if values.dtype.kind == "f":
        return f"numbers from {values.min():.4g} to {values.max():.4g}{gaps}"
    return f"{count(values.nunique(), 'value')}, {some(values.value_counts().index, 3)}{gaps}"
