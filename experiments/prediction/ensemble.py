"""Compare `Ensemble` with staDRIP's five models, on its proteins and on expression with proteins.

    python -m experiments.prediction.ensemble --stadrip DIR --expression FILE [FILE ...] --out DIR [--test]
    python -m experiments.prediction.ensemble --gdsc DIR --out DIR [--test]

With --gdsc, it is compared on GDSC2's expression with every per-drug model instead.
The random splits redivide the paper's training and validation lines. Only --test reads its test lines.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

import pcs_drug as pcs
from experiments.common.completeness import require_complete
from experiments.common.markdown_tables import show

PAPER = pcs.protocols.stadrip_models()
MODELS = PAPER | {"ensemble": pcs.models.Ensemble()}
PER_DRUG = {
    "ridge": pcs.models.RidgeCV(),
    "panel_ridge": pcs.models.PanelRidge(),
    "kernel_ridge": pcs.models.KernelRidge(),
    "elastic_net": pcs.models.ElasticNetCV(),
    "random_forest": pcs.models.RandomForest(100, max_features="sqrt"),
}


def gain(scores: pd.DataFrame, paired_by: str) -> dict[str, str]:
    """Describe one view's mean R², and the ensemble's gain over the best other model."""
    r2 = scores.pivot_table("r2", paired_by, "model", observed=True, sort=False)
    best = r2.drop(columns="ensemble").mean().idxmax()
    difference = r2["ensemble"] - r2[best]
    return {
        **r2.mean().map("{:.3f}".format),
        "gain ± SE": f"{difference.mean():.3f} ± {difference.sem():.3f}",
        "relative": f"{difference.mean() / r2[best].mean():+.0%}",
        f"{paired_by}s won": f"{(difference > 0).sum()} of {len(difference)}",
    }


def compare(title: str, study: pcs.Study, scores: pd.DataFrame, paired_by: str) -> None:
    require_complete(study)
    rows = [{"view": view, **gain(part, paired_by)} for view, part in scores.groupby("view", observed=True, sort=False)]
    show(title, pd.DataFrame(rows))


def large_screen(folder: Path, test: bool, **options: Any) -> None:
    """The split is the default one. The model was chosen on its validation lines, and on those of another split."""
    samples = pcs.read_samples(folder / "covariates.csv.gz", tissue_column="TISSUE_FACTOR")
    response = pcs.read_response(folder / "gdsc2_ln_ic50.csv.gz", measure="ln IC50")
    data = pcs.Dataset({"rna": pcs.read_omics(folder / "expression.csv.gz")}, response, samples)
    study = pcs.Study(data, models=PER_DRUG | {"ensemble": pcs.models.Ensemble()}, progress=False, **options)
    print(study.roles().iloc[:, 0].value_counts().to_dict())
    for lines, scores in {"validation": study.scores, **({"test": study.test} if test else {})}.items():
        compare(f"Mean R² on GDSC2's {lines} lines", study, scores(), paired_by="drug")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stadrip", type=Path, help="the folder of the paper's six files; fetched by default")
    parser.add_argument("--expression", type=Path, nargs="*", default=[], help="tables to join, each to the proteins")
    parser.add_argument("--gdsc", type=Path, help="the folder of GDSC's expression, ln IC50 and covariates")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--seed", type=int, default=2, help="the model was developed on the splits of 0, 1 and 77")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--test", action="store_true", help="also score the test lines")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    if args.gdsc:
        return large_screen(args.gdsc, args.test, store=args.out / "ensemble_gdsc.pcs", n_jobs=args.jobs)

    paper = pcs.datasets.load_stadrip(args.stadrip)
    expression = {path.name.split(".")[0]: pcs.read_omics(path) for path in args.expression}
    data = pcs.Dataset({**paper.omics, **expression}, paper.response, paper.samples)
    views = {"protein": "protein"} | {f"{name} + protein": (name, "protein") for name in expression}
    options = {"views": views, "models": MODELS, "store": args.out / "ensemble.pcs", "n_jobs": args.jobs}

    study = pcs.Study(data, splits=pcs.splits(repeats=args.repeats), seed=args.seed, **options)
    compare(f"Mean R² over {args.repeats} random splits", study, study.scores(), paired_by="split")
    if args.test:
        study = pcs.Study(data, **options)
        compare("Mean R² on the paper's test lines", study, study.test(), paired_by="drug")


if __name__ == "__main__":
    main()
