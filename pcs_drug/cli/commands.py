"""The ``pcs-drug`` group: its commands, and how their failures are shown."""

import warnings
from typing import Any

import click

import pcs_drug as pcs
from pcs_drug.cli.check import check
from pcs_drug.cli.demo import demo
from pcs_drug.cli.inputs import PUBLIC_DATA
from pcs_drug.cli.predict import predict
from pcs_drug.cli.run import run
from pcs_drug.errors import PcsError


class _Commands(click.Group):
    """Shows warnings, and failures that a user can act on, as plain messages."""

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except PcsError as problem:
                raise click.ClickException(str(problem)) from problem
            except OSError as problem:
                message = f"{problem.filename}: {problem.strerror}." if problem.filename else str(problem)
                raise click.ClickException(message) from problem
            except KeyboardInterrupt:
                click.echo("\nInterrupted. Finished fits are stored; the same command resumes.", err=True)
                ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(pcs.__version__)
def main() -> None:
    """Learn which features predict a drug's effect, and whether that would survive other reasonable choices."""


@main.command()
@click.argument("name", type=click.Choice(PUBLIC_DATA), default="stadrip")
@click.option(
    "--cache",
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="Keep the files in DIR/NAME; by default under PCS_DRUG_CACHE, or your cache folder.",
)
@click.option("--mirror", metavar="URL", help="Download from URL/NAME/ instead; by default PCS_DRUG_MIRROR.")
def fetch(name: str, cache: str | None, mirror: str | None) -> None:
    """Download DepMap with PRISM, the staDRIP paper's split or CCLE's original files, and print their paths."""
    for path in pcs.datasets.fetch(name, cache=cache, mirror=mirror).values():
        click.echo(path)
    if name == "depmap":
        from pcs_drug.datasets.depmap import DEPMAP_CREDIT, PRISM_CREDIT

        click.echo(f"Cite these with what you publish: {DEPMAP_CREDIT}; and {PRISM_CREDIT}.", err=True)


for command in (demo, check, run, predict):
    main.add_command(command)
