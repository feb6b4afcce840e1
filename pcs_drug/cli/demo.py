"""The command that writes a simulated compound's files, and runs a study on them as a user would."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

import pcs_drug as pcs
from pcs_drug.cli import options
from pcs_drug.cli.printing import heading, say
from pcs_drug.cli.run import check_results, run

if TYPE_CHECKING:
    import pandas as pd

#: Each example file, and the option of `run` that takes it.
_OPTIONS = {
    "our_compound.csv": "--response",
    "expression.csv": "--omics",
    "mutations.csv": "--omics",
    "samples.csv": "--samples",
    "reference.csv": "--reference",
    "drugs.csv": "--drug-info",
}
_TITLE = "Demo: a simulated compound"


@click.command()
@options.out
@options.jobs
def demo(out: Path, jobs: int) -> None:
    """Follow a simulated compound from its files to the lines to test, offline.

    The example files are left in DIR/inputs, for you to look at and to run again.
    """
    check_results(out, (), pathways=False)
    job = pcs.datasets.simulate_compound()
    folder = out / "inputs"
    _write_examples(job, folder)

    arguments = [(option, _argument(option, folder / name)) for name, option in _OPTIONS.items()]
    arguments += [("--title", _TITLE), ("--out", str(out))]
    click.echo(f"Wrote a simulated compound's files to {folder}. The demo runs this command on them:\n")
    click.echo(" \\\n    ".join(["pcs-drug run", *map(shlex.join, arguments)]))
    words = [word for argument in arguments for word in argument]
    with run.make_context("run", [*words, "--jobs", str(jobs)]) as context:
        run.invoke(context)
    _show_truth(job, out)


def _write_examples(job: "pcs.datasets.SimulatedCompound", folder: Path) -> None:
    from pcs_drug.io.export import csv_bytes
    from pcs_drug.io.outputs import write_files

    panel = job.reference
    tables = {
        "our_compound.csv": _long(job.data.response, "ln_IC50"),
        "expression.csv": panel.omics["expression"].rename_axis("cell_line"),
        "mutations.csv": panel.omics["mutations"].astype(int).rename_axis("cell_line"),
        "samples.csv": panel.samples[["tissue"]].rename_axis("cell_line"),
        "reference.csv": _long(panel.response, "AUC"),
        "drugs.csv": job.drug_info.rename_axis("drug"),
    }
    files = {folder / name: csv_bytes(table) for name, table in tables.items()}
    write_files({path: text for path, text in files.items() if not path.is_file() or path.read_bytes() != text})


def _long(response: "pd.DataFrame", measure: str) -> "pd.DataFrame":
    """Return a (lines, drugs) response with a row for each measured pair."""
    table = response.reset_index(names="cell_line")
    return table.melt("cell_line", var_name="drug", value_name=measure).dropna()


def _argument(option: str, file: Path) -> str:
    return f"{file.stem}={file}" if option == "--omics" else str(file)


def _show_truth(job: "pcs.datasets.SimulatedCompound", out: Path) -> None:
    """Do the proposed experiment in the simulation, and count the planted markers that were found."""
    import pandas as pd

    heading("The truth, which only a simulation knows")
    lines = pd.read_csv(out / "lines_to_test.csv")
    lines["ln_ic50"] = lines["cell_line"].map(job.untested)
    pairs = lines.pivot_table("ln_ic50", index="pair", columns="expected")
    as_expected = (pairs["sensitive"] < pairs["resistant"]).sum()
    say(f"Of the {len(pairs)} pairs of lines to test, {as_expected} would come out as expected.", "")
    found = job.markers.merge(pd.read_csv(out / "signature.csv"))
    say(f"Found {len(found)} of the {len(job.markers)} planted markers.", "")
