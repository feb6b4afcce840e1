"""Run the staDRIP paper's analysis, and print its Tables 1 to 6 and its comparison of preprocessing pipelines.

    python -m experiments.papers.stadrip [FOLDER] --out DIR
    python -m experiments.papers.stadrip --omics rna=FILE --omics protein=FILE --response FILE --samples FILE --out DIR

FOLDER holds the paper's split of the proteins, which is fetched if no data is named. If it has the authors' saved
results in published/, they are shown beside ours. Fits are stored under --out, so a second run resumes.
"""

import argparse
import importlib.util
from pathlib import Path
from typing import Any

import pandas as pd

import pcs_drug as pcs
from experiments.common.completeness import require_complete
from experiments.common.markdown_tables import show
from pcs_drug.protocols import stadrip_models, stadrip_pipelines

MODES = {"published": True, "default": False}
AUTHORS_NAMES = {
    "Lasso": "lasso",
    "Lasso (ESCV)": "lasso_escv",
    "Elastic Net": "elastic_net",
    "Kernel": "kernel_ridge",
    "RF": "random_forest",
}


class Analysis:
    """The paper's studies in one mode. They share a store, and the lines that have every table."""

    def __init__(self, data: pcs.Dataset, as_published: bool, args: argparse.Namespace) -> None:
        self.data, self.as_published, self.args = data, as_published, args
        self.tables = tuple(data.omics)
        self.study = self.declare(views=pcs.views(data, joined=True, common_lines=True))

    def declare(self, **axes: Any) -> pcs.Study:
        args = self.args
        options = {"seed": args.seed, "store": args.out / "stadrip.pcs", "n_jobs": args.jobs}
        study = pcs.stadrip(self.data, n_boot=args.bootstraps, as_published=self.as_published, **options, **axes)
        return study.select(drugs=args.drug)

    def joint_studies(self) -> list[pcs.Study]:
        """BMTMKL takes all tables. X-VAE takes expression and proteins, where tables have such names."""
        if len(self.tables) < 2:
            return []
        studies = [
            self.declare(
                views={"joined": tuple(sorted(self.tables))},
                models={"bmtmkl": pcs.models.BMTMKL(align=not self.as_published)},
            )
        ]
        if importlib.util.find_spec("torch") is None:
            print("X-VAE is left out, because torch is not installed.")
            return studies
        pair = tuple(table for table in ("rna", "protein") if table in self.tables)
        view = pcs.View(pair if len(pair) == 2 else self.tables, requires=self.tables)
        return [*studies, self.declare(views={"joined": view}, models={"xvae": pcs.models.XVAE()})]

    def accuracy(self) -> pd.DataFrame:
        """Print Tables 2 to 4, and return the figures of Table 2."""
        studies = [self.study, *self.joint_studies()]
        summaries = [study.compare().assign(study=number) for number, study in enumerate(studies)]
        summary = pd.concat(summaries, ignore_index=True)
        for metric, name in (("wpc_index", "WPC-index"), ("r2", "mean R²")):
            show(f"Table 2: validation {name}", summary.pivot_table(metric, "model", "view", sort=False))
        scores = pd.concat([study.scores() for study in studies], ignore_index=True).dropna(subset="r2")
        winners = scores.loc[scores.groupby(["drug", "view"])["r2"].idxmax()]
        show("Table 3: drugs on which each model is best", pd.crosstab(winners["model"], winners["view"]))
        best = summary.loc[summary["r2"].idxmax()]
        test = studies[best["study"]].select(views=best["view"], models=best["model"]).test()
        test = test.set_index("drug")[["r2", "pc_index"]]
        test.loc["mean"] = test.mean()
        show(f"Table 4: test scores of the best model, {best['model']} on {best['view']}", test)
        return summary

    def signatures(self) -> pd.DataFrame:
        """Print Tables 1, 5 and 6, and return the plain intersection."""
        study = self.study.select(views=self.args.signature or self.tables)
        plain = study.signature(alpha=None)
        show("Table 1: the most stable feature", by_drug(plain[plain["rank"] == 1], study))
        show("Table 5: the plain intersection", by_drug(plain, study))
        net = study.select(models="elastic_net").signature(top=1, alpha=None)
        show("Table 6: the elastic net's most stable feature", by_drug(net, study))
        if not self.as_published:
            show("The features that pass the null check", by_drug(study.signature(), study))
        require_complete(study)
        return plain

    def preprocessing(self) -> None:
        """Compare the pipelines on the tables that are wide enough to be filtered."""
        genes, sites = self.args.keep
        pipelines = stadrip_pipelines(self.data, genes=genes, sites=sites)
        wide = [table for table, frame in self.data.omics.items() if frame.shape[1] > min(genes, sites)]
        if not wide:
            print(f"\nNo table has over {min(genes, sites)} features, so the filters cannot differ. Lower --keep.")
            return
        views = {table: pcs.View((table,), self.tables) for table in wide}
        scores = self.declare(views=views, preprocessing=pipelines).scores()
        table = scores.pivot_table("r2", ["view", "preprocessing"], "model", sort=False)
        show(f"Preprocessing: mean validation R², keeping {genes} genes or {sites} sites", table)


def by_drug(signature: pd.DataFrame, study: pcs.Study) -> pd.DataFrame:
    if signature.empty:
        return pd.DataFrame({"features": ""}, pd.Index(study.drugs, name="drug"))
    names = signature.groupby(["drug", "view"], sort=False)["feature"].agg(", ".join).unstack()
    return names.reindex(study.drugs).fillna("")


def against_the_authors(folder: Path, data: pcs.Dataset, results: dict[str, tuple[pd.DataFrame, ...]]) -> None:
    """Print our results beside the authors' saved ones."""
    theirs = pd.read_csv(folder / "protein_validation_scores.csv").groupby("model")["r2"].mean().rename(AUTHORS_NAMES)
    ours = {mode: summary.set_index("model")["r2"] for mode, (summary, _) in results.items()}
    show("Mean validation R² on the proteins", pd.DataFrame({"paper": theirs, **ours}).loc[list(stadrip_models())])

    proteins = pd.read_csv(folder / "protein_signatures.csv").rename(columns={"protein": "feature"})
    firsts = proteins[proteins["rank"] == 1]
    overlap = {
        mode: {
            "proteins named": len(plain),
            f"of the authors' {len(proteins)}": len(proteins.merge(plain, on=["drug", "feature"])),
            f"same first protein, of {len(firsts)} drugs": len(firsts.merge(plain, on=["drug", "feature", "rank"])),
        }
        for mode, (_, plain) in results.items()
    }
    show("The plain intersection against the authors'", pd.DataFrame(overlap))

    predicted = pd.read_csv(folder / "rnaseq_kernel_test_predictions.csv", index_col=0)
    observed, metrics = data.response.loc[predicted.index, predicted.columns], pcs.metrics
    rules = {"pc_index as published": (metrics.stadrip_pair_score, True), "pc_index": (metrics.dream_pair_score, False)}
    table = pd.DataFrame({"r2": {drug: metrics.r2(observed[drug], predicted[drug]) for drug in predicted}})
    table.loc["mean R², WPC-index"] = table.mean()
    for name, (score, by_model) in rules.items():
        by_drug = [metrics.pc_index(observed[drug], predicted[drug], pair_score=score) for drug in predicted]
        table[name] = [*by_drug, metrics.wpc_index(observed, predicted, pair_score=score, weigh_by_model=by_model)]
    show("The paper's Table 4, from the authors' stored predictions", table.rename_axis("drug"))


def read(args: argparse.Namespace) -> pcs.Dataset:
    """Read the user's tables, cut to the lines that have them all, as the paper does."""
    if not args.omics:
        return pcs.datasets.load_stadrip(args.folder)
    omics = {name: pcs.read_omics(file) for name, _, file in (argument.partition("=") for argument in args.omics)}
    samples = args.samples and pcs.read_samples(args.samples)
    data = pcs.Dataset(omics, pcs.read_response(args.response, measure=args.measure), samples)
    complete = [line for line in data.lines if all(line in frame.index for frame in data.omics.values())]
    return pcs.Dataset(dict(data.omics), data.response.loc[complete], data.samples, measure=data.measure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--omics", metavar="NAME=FILE", action="append", default=[])
    parser.add_argument("--response", type=Path)
    parser.add_argument("--samples", type=Path)
    parser.add_argument("--measure", help="the response's column or name")
    parser.add_argument("--out", type=Path, default=Path("results/stadrip"))
    parser.add_argument("--mode", choices=MODES, nargs="+", default=list(MODES))
    parser.add_argument("--drug", action="append", help="only this drug; repeatable")
    parser.add_argument(
        "--signature", metavar="TABLE", nargs="+", help="the tables to find signatures in; all by default"
    )
    parser.add_argument("--bootstraps", type=int, default=100)
    parser.add_argument(
        "--keep",
        metavar=("GENES", "SITES"),
        type=int,
        nargs=2,
        default=(5000, 4000),
        help="for the comparison of filters",
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    if bool(args.omics) != bool(args.response) or (args.omics and args.folder):
        parser.error("give either FOLDER, or --omics with --response")

    data = read(args)
    show("Data", data.summary().set_index("table"))
    results = {}
    for mode in args.mode:
        print(f"\n# {'As published' if MODES[mode] else 'Our defaults'}")
        analysis = Analysis(data, MODES[mode], args)
        results[mode] = analysis.accuracy(), analysis.signatures()
        analysis.preprocessing()
    if args.folder and (args.folder / "published").is_dir():
        print("\n# Beside the paper")
        against_the_authors(args.folder / "published", data, results)


if __name__ == "__main__":
    main()
