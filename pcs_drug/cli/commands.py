"""The commands: demo, run, predict and fetch."""

import warnings
from pathlib import Path
from typing import Any

import click

import pcs_drug as pcs
from pcs_drug.cli.inputs import PUBLIC_DATA, Inputs, named_files, takes_inputs
from pcs_drug.errors import FitError, PcsError

STORE = "study.pcs"
_FINDINGS_SHOWN = 30
_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


class _Commands(click.Group):
    """Shows warnings, and failures that a user can act on, as plain messages."""

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except (PcsError, OSError) as problem:
                raise click.ClickException(str(problem)) from problem
            except KeyboardInterrupt:
                click.echo("\nInterrupted. Finished fits are stored; the same command resumes.", err=True)
                ctx.exit(130)


def _workers(context: click.Context, option: click.Parameter, jobs: int) -> int:
    if jobs == 0:
        raise click.BadParameter("Use a positive number, or -1 for all cores.")
    return jobs


_out = click.option(
    "--out",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results.",
)
_jobs = click.option("--jobs", default=-1, callback=_workers, help="Worker processes; by default one for each core.")
_seed = click.option("--seed", default=0, show_default=True, help="Fixes everything that is random.")
_drugs = click.option("--drug", "drugs", metavar="NAME", multiple=True, help="Only this drug. Repeatable.")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(pcs.__version__)
def main() -> None:
    """Learn which features predict a drug's effect, and whether that would survive other reasonable choices."""


@main.command()
@_out
@_jobs
def demo(out: Path, jobs: int) -> None:
    """Run a whole study on simulated data with planted markers."""
    data = pcs.datasets.simulate()
    cut_offs = {f"top {k}": [pcs.Log("counts"), pcs.TopVariance(k)] for k in (200, 400)}
    models = pcs.protocols.stadrip_models() | {"sgsr": pcs.models.SGSR(pcs.datasets.simulated_gene_sets())}
    study = pcs.stadrip(
        data,
        n_boot=20,
        splits=pcs.splits(2, why="Lines of a tissue resemble each other, so each tissue is divided alike."),
        preprocessing=pcs.vset("preprocessing", cut_offs, why="How many variable features to keep is arbitrary."),
        models=pcs.vset("model", models, why="staDRIP's five models, and SGSR for pathways of many weak genes."),
        store=out / STORE,
        n_jobs=jobs,
    )
    signature = _document(study, out, title="Demo: simulated drugs with planted markers")
    planted = pcs.datasets.planted_markers()
    found = planted.merge(signature, on=["drug", "view", "feature"])
    click.echo(f"Found {len(found)} of the {len(planted)} planted markers.")


@main.command()
@takes_inputs
@_out
@_drugs
@click.option(
    "--gene-sets",
    metavar="NAME=GMT",
    multiple=True,
    callback=named_files,
    help="Add SGSR on these pathways. Repeatable.",
)
@click.option("--joined", is_flag=True, help="Add the view of all omics tables side by side.")
@click.option("--splits", type=click.IntRange(1), help="Random splits; by default the samples' own, or one.")
@click.option("--bootstraps", type=click.IntRange(1), default=100, show_default=True, help="Resamples of each split.")
@click.option(
    "--top", type=click.IntRange(1), default=10, show_default=True, help="Features that each model puts forward."
)
@click.option(
    "--alpha",
    type=_SHARE,
    default=0.1,
    show_default=True,
    help="The chance of a false finding, per drug and view.",
)
@click.option("--open-test-set", is_flag=True, help="Score the screened models on the test set. This is recorded.")
@_seed
@_jobs
def run(
    inputs: Inputs,
    *,
    out: Path,
    drugs: tuple[str, ...],
    gene_sets: dict[str, Path],
    joined: bool,
    splits: int | None,
    bootstraps: int,
    top: int,
    alpha: float,
    open_test_set: bool,
    seed: int,
    jobs: int,
) -> None:
    """Run the staDRIP study on your files, and write its report and tables.

    Fits are kept in the --out folder, so the same command resumes an interrupted run, and a changed one fits only
    what is new.
    """
    data = inputs.dataset()
    axes = {"splits": splits and pcs.splits(splits), "views": pcs.views(data, joined=True) if joined else None}
    if gene_sets:
        pathways = {
            f"sgsr {name}": pcs.models.SGSR(pcs.read_gmt(file, encoding=inputs.encoding))
            for name, file in gene_sets.items()
        }
        axes["models"] = pcs.vset(
            "model", pcs.protocols.stadrip_models() | pathways, "staDRIP's five models, and SGSR for pathways."
        )
    click.echo(data)
    study = pcs.stadrip(data, n_boot=bootstraps, seed=seed, store=out / STORE, n_jobs=jobs, **axes)
    _document(study.select(drugs=drugs or None), out, open_test_set, top=top, alpha=alpha)


@main.command()
@takes_inputs
@click.option(
    "--new",
    metavar="NAME=FILE",
    multiple=True,
    required=True,
    callback=named_files,
    help="A table of the new cell lines, named like the --omics table. Repeatable.",
)
@_out
@_drugs
@click.option(
    "--level",
    type=_SHARE,
    default=0.9,
    show_default=True,
    help="The share of responses that the intervals should cover.",
)
@click.option(
    "--bootstraps", type=click.IntRange(10), default=30, show_default=True, help="Refits behind each interval."
)
@_seed
@_jobs
def predict(
    inputs: Inputs,
    *,
    new: dict[str, Path],
    out: Path,
    drugs: tuple[str, ...],
    level: float,
    bootstraps: int,
    seed: int,
    jobs: int,
) -> None:
    """Train the Ensemble on your files, and predict new cell lines with intervals."""
    from pcs_drug.io import write_table

    data = inputs.dataset(f"new.{name}" for name in new)
    if len(new) == len(data.omics) == 1:
        new = dict(zip(data.omics, new.values(), strict=True))
    frames = {name: inputs.table(pcs.read_omics, f"new.{name}", file) for name, file in new.items()}
    study = pcs.Study(
        data,
        splits=pcs.kfold(3, test=0, min_tissue=1),
        views=pcs.views(data, joined=True),
        models={"ensemble": pcs.models.Ensemble()},
        seed=seed,
        store=out / STORE,
        n_jobs=jobs,
    )
    predictions = study.select(drugs=drugs or None).predict(frames, level=level, n_boot=bootstraps)
    write_table(predictions, out / "predictions.csv")
    if unpredicted := [drug for drug, views in predictions.attrs["views"].items() if not views]:
        click.echo(f"Nothing predicts these drugs, so each line gets the mean: {', '.join(unpredicted)}.")
    click.echo(f"Wrote {out / 'predictions.csv'}")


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
    """Download the staDRIP paper's split or CCLE's original files, and print their paths."""
    for path in pcs.datasets.fetch(name, cache=cache, mirror=mirror).values():
        click.echo(path)


def _document(
    study: "pcs.Study", out: Path, open_test_set: bool = False, *, top: int = 10, alpha: float = 0.1, **report: Any
) -> Any:
    """Screen the study, write its report and tables, and print and return its findings."""
    if study.scores().empty:
        reasons = [*study.failures()["error"], *study.skipped()["reason"]]
        raise FitError(f"No model could be fitted for any drug: {reasons[0]}")
    kept = study.screen()
    findings = kept.findings(top, alpha)
    if open_test_set:
        kept.test()
    path = kept.report(out / "report.html", top=top, alpha=alpha, tables=out, **report)
    shown = findings[["drug", "view", "feature", "direction", "p_value"]].head(_FINDINGS_SHOWN)
    click.echo(f"\n{shown.to_string(index=False)}" if len(shown) else "\nNo feature passed the null check.")
    if len(findings) > len(shown):
        click.echo(f"... and {len(findings) - len(shown)} more")
    click.echo(f"\nWrote {path}, with the tables beside it.")
    return findings
