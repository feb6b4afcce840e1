"""The command that runs a study on a user's files."""

import gc
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import pcs_drug as pcs
from pcs_drug.cli import options, printing
from pcs_drug.cli.inputs import Inputs, named_files, takes_inputs

_REPORT = "report.html"
_TEST_SHARE = 0.25


@click.command()
@takes_inputs
@options.out
@options.drugs
@click.option("--adjust", metavar="NAME", multiple=True, help="Hold this sample column or feature fixed. Repeatable.")
@click.option(
    "--gene-sets", metavar="NAME=GMT", multiple=True, callback=named_files, help="Search these pathways. Repeatable."
)
@click.option(
    "--protocol",
    type=click.Choice(["discover", "stadrip"]),
    default="discover",
    show_default=True,
    help="Our own protocol, or the staDRIP paper's, which is much slower.",
)
@click.option(
    "--log-response/--no-log-response", default=True, help="Whether to log IC50s that are given as concentrations."
)
@click.option("--joined", is_flag=True, help="Add the view of all omics tables side by side.")
@click.option("--splits", type=click.IntRange(1), help="Check prediction on so many random splits, in place of folds.")
@click.option("--bootstraps", type=click.IntRange(1), help="Resamples; by default 20, or 100 for stadrip.")
@click.option(
    "--top", type=click.IntRange(1), default=10, show_default=True, help="The most findings for a drug in a table."
)
@click.option("--alpha", type=options.SHARE, default=0.1, show_default=True, help="The study's false discovery rate.")
@click.option(
    "--test-set", metavar="SHARE", type=click.FloatRange(0, 1, max_open=True), help="Seal this share of the lines."
)
@click.option(
    "--keep-split",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Seal the test set of an earlier study, given its study.pcs or roles.csv.",
)
@click.option(
    "--open-test-set",
    is_flag=True,
    help="Test the models and the findings on the sealed lines, by default a quarter. This is recorded.",
)
@click.option("--title", help="The report's title.")
@options.seed
@options.jobs
def run(
    inputs: Inputs,
    *,
    out: Path,
    drugs: tuple[str, ...],
    gene_sets: dict[str, Path],
    protocol: str,
    top: int,
    alpha: float,
    test_set: float | None,
    keep_split: Path | None,
    open_test_set: bool,
    title: str | None,
    jobs: int,
    **design: Any,
) -> None:
    """Find the markers in your files, and write the report and its tables.

    \b
    One compound, with public omics and a public reference:
      pcs-drug run --response our_compound.csv --data depmap --out results
    Your own omics:
      pcs-drug run --response our_compound.csv --omics rna=expression.csv --samples samples.csv --out results

    Results are kept in the --out folder, so the same command resumes an interrupted run, and a changed one computes
    only what is new.
    """
    from pcs_drug.engine.worker import reuse_freed_memory

    if open_test_set and test_set == 0:
        raise click.UsageError("--test-set 0 gives the test set up, so there would be none to open.")
    files = [*inputs.files, *gene_sets.values()]
    check_results(out, files, pathways=bool(gene_sets))
    reuse_freed_memory()
    data = inputs.dataset()
    if keep_split is not None:
        is_store = keep_split.suffix == Path(options.STORE).suffix
        data = data.with_split(pcs.read_store(keep_split).roles(data) if is_store else _roles(keep_split, out))
    if test_set is not None and "split" in data.samples:
        raise click.UsageError("The samples' split already names the test lines. Leave out --test-set.")
    printing.show_data(data)
    reference = inputs.reference()
    if reference is not None:
        printing.show_reference(data, reference)
    share = (_TEST_SHARE if open_test_set or protocol == "stadrip" else 0) if test_set is None else test_set
    collections = {name: pcs.read_gmt(file, encoding=inputs.encoding) for name, file in gene_sets.items()}
    settings: dict[str, Any] = {"store": out / options.STORE, "n_jobs": jobs, "responses": inputs.responses()}
    settings |= {"reference": reference, "drug_info": inputs.drugs()}

    def declare(test: float) -> "pcs.Study":
        return _study(data, protocol, collections, test, **design, **settings).select(drugs=drugs or None)

    study = _under_the_seal(declare, share, test_set)
    click.get_current_context().with_resource(_without_idle_work())
    if open_test_set:
        _check_test_set(study)
    printing.show_findings(study, top, alpha)
    if protocol == "stadrip":
        study = study.screen()
    if open_test_set:
        study.test()
    titled: dict[str, Any] = {"title": title} if title else {}
    report = study.report(out / _REPORT, top=top, alpha=alpha, tables=out, inputs=files, **titled)
    printing.show_briefs(study, top, alpha)
    click.echo(f"\nWrote {report}, with markers.csv and the other tables beside it.")


@contextmanager
def _without_idle_work() -> Iterator[None]:
    """BLAS threads spin between small products, and a full garbage collection walks a whole report to free nothing."""
    from threadpoolctl import threadpool_limits

    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 100 * old)
    try:
        with threadpool_limits(1):
            yield
    finally:
        gc.set_threshold(young, middle, old)


def _study(
    data: "pcs.Dataset",
    protocol: str,
    gene_sets: dict[str, Any],
    test: float,
    *,
    adjust: tuple[str, ...],
    joined: bool,
    log_response: bool,
    splits: int | None,
    bootstraps: int | None,
    responses: dict[str, Any],
    **given: Any,
) -> "pcs.Study":
    given["views"] = pcs.views(data, joined=True) if joined else None
    if responses or not log_response:
        from pcs_drug.grid.defaults import plain_response

        plain = plain_response(data) if log_response else {"as measured": None}
        why = "How to summarise a dose-response curve is a judgment call."
        given["responses"] = pcs.vset("response", plain | responses, why)
    if splits or (protocol == "stadrip" and test != _TEST_SHARE):
        given["splits"] = pcs.splits(splits or 1, test=test)
    if protocol == "discover":
        given["perturbations"] = bootstraps and pcs.bootstrap(bootstraps)
        return pcs.discover(data, adjust=adjust, test=0 if splits else test, gene_sets=gene_sets, **given)
    if gene_sets:
        pathways = {f"sgsr {name}": pcs.models.SGSR(sets) for name, sets in gene_sets.items()}
        why = "staDRIP's five models, and SGSR for pathways."
        given["models"] = pcs.vset("model", pcs.protocols.stadrip_models() | pathways, why)
    if adjust:
        given["adjustments"] = {", ".join(adjust): adjust}
    return pcs.stadrip(data, n_boot=bootstraps or 100, **given)


def _roles(file: Path, out: Path) -> Any:
    if file.resolve() == (out / "roles.csv").resolve():
        raise click.UsageError(f"This run would write over {file}. Copy it elsewhere, and name the copy.")
    return pcs.read_samples(file)


def _under_the_seal(declare: Callable[[float], "pcs.Study"], share: float, asked: float | None) -> "pcs.Study":
    """Declare a study with this test share. A test set in its folder takes its place, unless ``asked`` is 0."""
    from pcs_drug.engine.seal import LineRecord
    from pcs_drug.grid.roles import KEEPING

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", KEEPING)
        study = declare(share)  # first, so that a mistyped option costs no test set
        store = study.grid.store
        record = LineRecord(store, study.data)
        if asked == 0 and store.path is not None and store.format:
            pcs.unseal(store.path)
            study = declare(0)
        elif asked is None and record.sealed.any() and (study.grid.test & record.trained_on).any():
            study = declare(0)  # the default share is more than was sealed
    if study.grid.sealing:
        click.echo("Keeping the test set that an earlier run sealed in this folder. To give it up, add --test-set 0.")
    return study


def check_results(out: Path, inputs: Iterable[Path], pathways: bool) -> None:
    """Refuse, before any work is done, a folder in which the results would replace a file of the user's."""
    from pcs_drug.engine.schema import SINCE
    from pcs_drug.engine.store import Store
    from pcs_drug.report.targets import check_targets

    try:
        check_targets(out / _REPORT, out, inputs, pathways=pathways)
    except pcs.InputError as refusal:
        if (out / "roles.csv").is_file() and 0 < Store(out / options.STORE).format < SINCE["sealed"]:
            raise pcs.InputError(
                f"{refusal} But keep {out / 'roles.csv'}: it is the only record of an earlier release's test set. To "
                f"keep that sealed in another --out, add --keep-split {out / 'roles.csv'}."
            ) from refusal
        raise


def _check_test_set(study: "pcs.Study") -> None:
    """Refuse a spent test set before any work is done. One that is partly spent is warned of when it is opened."""
    from pcs_drug.engine.seal import LineRecord

    with warnings.catch_warnings(action="ignore"):
        LineRecord(study.grid.store, study.data).to_score(study.grid.test)
