"""Assess SGSR as its paper does (Tables 1 and 2, Figures 2 to 5), with R² beside the paper's WRMSE.

    python -m experiments.papers.sgsr --omics expression.csv --response drug_data.csv --gene-sets kegg.gmt ... --out DIR

The omics table may be expression or copy number, and the responses CCLE's or GDSC's. It assesses our SGSR, or with
--as-published the paper's. Fits are kept in DIR/fits.pcs, so a second run resumes; tables and figures go to DIR/ours
or DIR/published.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from pcs_drug.errors import PcsError
from pcs_drug.io import write_table
from pcs_drug.plot.sgsr_figures import sgsr_against, sgsr_gains, sgsr_nulls, sgsr_scores
from pcs_drug.protocols import SGSRAssessment, null_tests


def save_figure(path: Path, plot, *tables: pd.DataFrame) -> None:
    figure, axes = plt.subplots(2, figsize=(9, 9), layout="constrained")
    for ax, metric in zip(axes, ("wrmse", "r2"), strict=True):
        plot(*tables, metric=metric, ax=ax)
    figure.savefig(path, dpi=120)
    plt.close(figure)


def compare(assessment: SGSRAssessment, out: Path) -> None:
    scores, pairs, tests = assessment.scores(), assessment.pairs(), assessment.tests()
    write_table(scores, out / "scores.csv")
    write_table(tests, out / "table_1.csv")
    show("Means over drugs", scores.groupby("model", sort=False).mean(numeric_only=True))
    tests = tests.assign(**tests.filter(regex="^p_").map("{:.1g}".format))
    show("Table 1", tests[tests["model"].str.startswith("sgsr_")].reset_index(drop=True))
    fits = assessment.study.summaries()
    chosen = fits.assign(gene_set=fits["summary"].str.get("sets")).explode("gene_set")
    counts = chosen.value_counts(["drug", "model", "gene_set"]).reset_index(name="folds")
    write_table(counts, out / "sets.csv")
    show("The sets chosen in most folds", counts.head(10))
    save_figure(out / "figure_2.png", sgsr_against, pairs)
    save_figure(out / "figure_3_scores.png", sgsr_scores, scores)
    save_figure(out / "figure_3_gains.png", sgsr_gains, pairs)


def check_nulls(assessment: SGSRAssessment, database: str, n: int, drugs: list[str] | None, out: Path) -> None:
    scores, nulls = assessment.scores(), assessment.null_scores(database, n, drugs=drugs)
    write_table(nulls, out / "null_scores.csv")
    show(f"Null models, {n} each", null_tests(scores, nulls))
    save_figure(out / "figure_5.png", sgsr_nulls, scores, nulls)


def rank_genes(assessment: SGSRAssessment, database: str, n_boot: int, drugs: list[str] | None, out: Path) -> None:
    ranks = assessment.gene_ranks(database, n_boot, drugs=drugs)
    write_table(ranks, out / "table_2.csv")
    show("Table 2", ranks.groupby("drug").head(7))


def run(arguments: argparse.Namespace) -> None:
    response = pcs.read_response(arguments.response)
    unknown = sorted(set(arguments.drugs or ()) - set(response.columns))
    if unknown:
        raise pcs.InputError(f"{arguments.response} lacks the drugs {unknown}.")
    samples = pcs.read_samples(arguments.samples) if arguments.samples else None
    data = pcs.Dataset(
        {"omics": pcs.read_omics(arguments.omics)}, response[arguments.drugs or response.columns], samples
    )
    databases = {path.stem: pcs.read_gmt(path) for path in arguments.gene_sets}
    if len(databases) < len(arguments.gene_sets):
        raise pcs.InputError("A GMT file's name is its database's name, so each needs a different one.")
    out = arguments.out / ("published" if arguments.as_published else "ours")
    out.mkdir(parents=True, exist_ok=True)
    options = {name: getattr(arguments, name) for name in ("as_published", "max_rounds", "seed", "n_jobs")}
    assessment = SGSRAssessment(data, databases, store=arguments.out / "fits.pcs", **options)
    print(f"{len(data.lines)} lines, {len(data.drugs)} drugs, {data.omics['omics'].shape[1]} features")
    compare(assessment, out)
    first = next(iter(databases))
    if arguments.nulls:
        check_nulls(assessment, arguments.null_database or first, arguments.nulls, arguments.null_drugs, out)
    if arguments.bootstraps:
        rank_genes(assessment, arguments.rank_database or first, arguments.bootstraps, arguments.rank_drugs, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("--omics", "--response", "--out"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--gene-sets", type=Path, nargs="+", required=True, metavar="GMT")
    parser.add_argument("--samples", type=Path, help="a sample table, for tissues, patients and other ids")
    parser.add_argument("--drugs", nargs="+", help="default: all")
    parser.add_argument("--as-published", action="store_true")
    parser.add_argument("--max-rounds", type=int, help="default: until no set helps")
    parser.add_argument("--nulls", type=int, default=50, help="draws of each null model; 0 skips them (default: 50)")
    parser.add_argument("--bootstraps", type=int, default=20, help="for each fold in Table 2; 0 skips it (default: 20)")
    for part in ("null", "rank"):
        parser.add_argument(f"--{part}-database", help="a GMT file's name without its suffix (default: the first)")
        parser.add_argument(f"--{part}-drugs", nargs="+", help="default: all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n-jobs", type=int, default=1)
    try:
        run(parser.parse_args())
    except PcsError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
