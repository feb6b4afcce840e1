"""The command that trains a predictor, saves it, or predicts new cell lines with it."""

import json
import warnings
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import pcs_drug as pcs
from pcs_drug.cli import options
from pcs_drug.cli.inputs import Inputs, named_files, takes_inputs

_FOR_TRAINING = ("omics", "response", "samples", "data", "data_folder", "measure", "save", "bootstraps", "seed")
_TABLE, _RECORD = "predictions.csv", "predictions.json"


@click.command()
@takes_inputs
@click.option(
    "--new",
    metavar="NAME=FILE",
    multiple=True,
    callback=named_files,
    help="A table of the new cell lines, named like the --omics table. Repeatable.",
)
@click.option("--new-samples", metavar="FILE", type=Path, help="Their sample table, if the predictor uses its columns.")
@click.option("--save", metavar="FILE", type=Path, help="Save the predictor, such as to model.pcsm.")
@click.option("--model", metavar="FILE", type=Path, help="Predict with a saved predictor, in place of training one.")
@options.out
@options.drugs
@click.option(
    "--level", type=options.SHARE, help="The share of responses that the intervals should cover.  [default: 0.9]"
)
@click.option(
    "--bootstraps", type=click.IntRange(10), default=30, show_default=True, help="Refits behind each interval."
)
@click.option(
    "--max-missing",
    type=click.FloatRange(0, 1),
    default=0.2,
    show_default=True,
    help="The share of a table's features that the new table may lack.",
)
@click.option("--align", is_flag=True, help="Map each feature of a cohort from another platform to the training scale.")
@click.option(
    "--no-scale-check", is_flag=True, help="Take the new tables as they are, however unlike the training ones."
)
@options.seed
@options.jobs
def predict(
    inputs: Inputs,
    *,
    new: dict[str, Path],
    new_samples: Path | None,
    save: Path | None,
    model: Path | None,
    out: Path,
    drugs: tuple[str, ...],
    level: float | None,
    bootstraps: int,
    max_missing: float,
    align: bool,
    no_scale_check: bool,
    seed: int,
    jobs: int,
) -> None:
    """Predict new cell lines with intervals, by training the Ensemble on your files or with a saved predictor."""
    from pcs_drug.io.outputs import check_targets, protect, write_files

    _check_usage(model, bool(new or save or (model and new_samples)))
    readable = ["new.samples", *(f"new.{name}" for name in new)]
    if model:
        unknown = sorted(set(inputs.read) - set(readable))
        if unknown:
            raise click.UsageError(f"--read names {unknown}, but the tables are {readable}.")
        predictor = pcs.load_predictor(model)
        protect(model.expanduser())
        predictor = predictor.select(drugs) if drugs else predictor
        tables = list(predictor.features)
    else:
        data = inputs.dataset(readable)
        tables = list(data.omics)
    frames = {name: inputs.table(pcs.read_omics, f"new.{name}", file) for name, file in new.items()}
    if len(frames) == len(tables) == 1:
        frames = dict(zip(tables, frames.values(), strict=True))
    samples = new_samples and inputs.table(pcs.read_samples, "new.samples", new_samples)
    targets = [out / _TABLE, out / _RECORD] if new or new_samples else []
    save = save and save.expanduser()
    check_targets(targets + ([save] if save else []))
    checks: dict[str, Any] = {"max_missing": max_missing, "align": align, "check_scale": not no_scale_check}

    if model:
        table = predictor.predict(frames, samples, level=level, **checks)
    else:
        study = _study(data, seed=seed, store=out / options.STORE, n_jobs=jobs).select(drugs=drugs or None)
        if save:
            predictor = study.predictor(level=level or 0.9, n_boot=bootstraps)
            write_files({save: predictor.to_bytes()})  # first, so that a refused table does not cost the training
            click.echo(f"Wrote {save}\n{predictor}")
            if not new:
                return
            table = predictor.predict(frames, samples, **checks)
        else:
            table = study.predict(frames, samples, level=level or 0.9, n_boot=bootstraps, **checks)
    write_files({out / _TABLE: table, out / _RECORD: json.dumps(table.attrs, indent=1).encode()})
    _tell(table.attrs)
    click.echo(f"Wrote {out / _TABLE}")


def _study(data: "pcs.Dataset", **settings: Any) -> "pcs.Study":
    from pcs_drug.grid.roles import KEEPING

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", KEEPING)
        study = pcs.Study(
            data,
            splits=pcs.kfold(3, test=0, min_tissue=1),
            views=pcs.views(data, joined=True),
            models={"ensemble": pcs.models.Ensemble()},
            **settings,
        )
    if study.grid.sealing:
        click.echo("Keeping the test set that an earlier run sealed in this folder. The other lines train.")
    return study


def _check_usage(model: Path | None, has_work: bool) -> None:
    source = click.get_current_context().get_parameter_source
    given = [f"--{name.replace('_', '-')}" for name in _FOR_TRAINING if source(name) is not ParameterSource.DEFAULT]
    if source("reference_source") is not ParameterSource.DEFAULT:
        raise click.UsageError("A reference helps to find markers, and a predictor uses none. Leave out --reference.")
    if model and given:
        raise click.UsageError(f"--model is trained already. Give either it, or {', '.join(given)}.")
    if not has_work:
        raise click.UsageError("Give --new NAME=FILE to predict" + ("." if model else ", --save FILE, or both."))


def _tell(record: dict[Any, Any]) -> None:
    click.echo(f"The predictions are on this scale: {record['scale']}.")
    for name, how in record["aligned"].items():
        click.echo(f"Aligned {name}. {how}")
    for name, features in record["missing"].items():
        click.echo(f"The new {name} table lacks {len(features):,} of the features; {_RECORD} lists them.")
    unpredicted = [drug for drug, views in record["views"].items() if not views]
    if unpredicted:
        click.echo(f"Nothing predicts these drugs, so each line gets the mean: {', '.join(unpredicted)}.")
