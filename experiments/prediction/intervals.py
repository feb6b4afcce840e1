"""Measure the coverage and the width of prediction intervals on staDRIP's proteins.

    python -m experiments.prediction.intervals --stadrip DIR [--repeats N] [--ensemble]

Each repeat divides the lines 50/25/25 anew. Its test lines are predicted as new lines, from their proteins alone.
"""

import argparse
from pathlib import Path

import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from pcs_drug.analysis.held_out import open_test_set, predictions_table
from pcs_drug.predictor.intervals import conformal_quantile

KEY, BOUNDS = ["cell_line", "drug"], ["lower", "upper"]


def split_conformal(study: pcs.Study, level: float) -> pd.DataFrame:
    """The model that is best over all drugs, fitted on the training lines and calibrated on the validation lines."""
    best = study.select(models=study.scores().groupby("model")["r2"].mean().idxmax())
    validation = best.predictions().dropna(subset="observed")
    errors = (validation["observed"] - validation["prediction"]).abs().groupby(validation["drug"])
    test = predictions_table(best.grid, open_test_set(best.grid)).set_index(KEY)["prediction"]
    width = errors.apply(lambda e: conformal_quantile(e.to_numpy(), level)).reindex(test.index, level="drug")
    return pd.DataFrame({"lower": test - width, "upper": test + width})


def intervals(study: pcs.Study, level: float, n_boot: int) -> dict[str, pd.DataFrame]:
    """Return each method's bounds for the test lines."""
    roles = study.roles().iloc[:, 0]
    omics = {name: table.loc[roles.index[roles == "test"]] for name, table in study.data.omics.items()}
    ours = study.predictor(level=level, n_boot=n_boot).predict(omics).set_index(KEY)[BOUNDS]
    return {"split conformal": split_conformal(study, level), "predictor": ours}


def assess(bounds: pd.DataFrame, observed: pd.Series) -> pd.DataFrame:
    """Return each drug's coverage and mean width."""
    table = bounds.join(observed.rename("y").rename_axis(KEY)).dropna(subset="y")
    columns = {"coverage": table["y"].between(table["lower"], table["upper"]), "width": table["upper"] - table["lower"]}
    return pd.DataFrame(columns).groupby("drug").mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stadrip", type=Path, help="the folder of the paper's six files; fetched by default")
    parser.add_argument("--ensemble", action="store_true", help="use the Ensemble instead of the default models")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--level", type=float, default=0.9)
    parser.add_argument("--n-boot", type=int, default=50)
    parser.add_argument("--seed", type=int, default=500, help="of the first repeat")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    data, models = pcs.datasets.load_stadrip(args.stadrip), pcs.models.Ensemble() if args.ensemble else None
    results = {}
    for seed in range(args.seed, args.seed + args.repeats):
        study = pcs.Study(data, splits=pcs.splits(), models=models, seed=seed, n_jobs=args.jobs)
        for method, bounds in intervals(study, args.level, args.n_boot).items():
            results[method, seed] = assess(bounds, data.response.stack())
    table = pd.concat(results, names=["method", "seed"])
    by_split = table.groupby(["method", "seed"], sort=False).mean()
    by_split["relative width"] = by_split["width"].div(by_split.loc["split conformal", "width"], level="seed")
    summary = by_split.groupby("method", sort=False).agg(lambda values: f"{values.mean():.3f} ± {values.sem():.3f}")
    by_drug = table["coverage"].groupby(["method", "drug"]).mean().groupby("method")
    summary["coverage by drug"] = by_drug.agg(lambda values: f"{values.min():.2f} to {values.max():.2f}")
    show(f"{args.level:.0%} intervals: means over drugs, ± SE over {args.repeats} splits", summary)


if __name__ == "__main__":
    main()
