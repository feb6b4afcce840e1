"""Train on GDSC2's cell lines, and predict which of Novartis' xenografts (PDXE) respond.

    python -m experiments.prediction.xenografts --gdsc DIR --pdxe DIR

The treatments are sorted by name and dealt alternately into two halves. The first half chooses among the candidates.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from pcs_drug.markers.transfer import correlation_within

#: For each single agent, GDSC2's same drug or else one of the same target. The pairs are model-labelled, from general
#: knowledge, and were fixed before any was scored. LFA102 and TAS266 have no counterpart.
COUNTERPARTS = {
    "5FU": "5-Fluorouracil", "abraxane": "Paclitaxel", "BGJ398": "AZD4547", "binimetinib": "Trametinib",
    "binimetinib-3.5mpk": "Trametinib", "BKM120": "Buparlisib", "BYL719": "Alpelisib", "cetuximab": "Erlotinib",
    "CGM097": "Nutlin-3a (-)", "CKX620": "SCH772984", "CLR457": "Pictilisib", "dacarbazine": "Dacarbazine",
    "encorafenib": "Dabrafenib", "erlotinib": "Erlotinib", "figitumumab": "Linsitinib",
    "gemcitabine-50mpk": "Gemcitabine", "HDM201": "Nutlin-3a (-)", "HSP990": "Luminespib", "INC280": "Savolitinib",
    "INC424": "Ruxolitinib", "LDE225": "Vismodegib", "LDK378": "Crizotinib", "LEE011": "Ribociclib",
    "LGH447": "AZD1208", "LGW813": "LCL161", "LJC049": "XAV939", "LJM716": "Sapitinib", "LKA136": "GW441756",
    "LLM871": "AZD4547", "paclitaxel": "Paclitaxel", "tamoxifen": "Tamoxifen", "trametinib": "Trametinib",
    "trastuzumab": "Lapatinib", "WNT974": "LGK974",
}  # fmt: skip
HALF = {name: ("choosing", "reported")[n % 2] for n, name in enumerate(sorted(COUNTERPARTS, key=str.casefold))}
MODELS = {"ridge": pcs.models.RidgeCV(), "panel_ridge": pcs.models.PanelRidge(), "stepwise": pcs.models.Stepwise()}
RESPONSES = {"as measured": None, "relative": "relative"}


def correlations(predictions: pd.DataFrame, observed: pd.DataFrame) -> pd.Series:
    """Low is sensitive on both sides, so a positive correlation is agreement."""
    pairs = observed.merge(predictions, left_on=["model", "drug"], right_on=["cell_line", "drug"])
    return pd.Series(
        {
            name: correlation_within(rows["prediction"], rows["best_avg_response"], rows["tissue"], ranks=True)
            for name, rows in pairs.groupby("treatment")
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gdsc", type=Path, required=True)
    parser.add_argument("--pdxe", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    new = pcs.read_omics(args.pdxe / "expression_log2_fpkm.csv.gz")
    observed = pd.read_csv(args.pdxe / "response_long.csv.gz").assign(drug=lambda t: t["treatment"].map(COUNTERPARTS))
    observed = observed[observed["model"].isin(new.index)].dropna(subset=["drug", "best_avg_response"])
    data = pcs.Dataset(
        {"rna": pcs.read_omics(args.gdsc / "expression.csv.gz")},
        pcs.read_response(args.gdsc / "gdsc2_ln_ic50.csv.gz", measure="ln IC50"),
        pcs.read_samples(args.gdsc / "covariates.csv.gz", tissue_column="TISSUE_FACTOR"),
    )
    splits = pcs.splits(validation=0.25, test=0)
    study = pcs.Study(data, splits=splits, models=MODELS, responses=RESPONSES, n_jobs=args.jobs)
    study = study.select(drugs=set(COUNTERPARTS.values()))
    scores = pd.DataFrame(
        {
            f"{model}, {response}": correlations(
                study.select(models=model).predict({"rna": new}, response=response, align=True, n_boot=10), observed
            )
            for model in MODELS
            for response in RESPONSES
        }
    )
    halves = scores.groupby(HALF)
    chosen = halves.mean().loc["choosing"].idxmax()
    summary = halves.agg(lambda each: f"{each.mean():.3f} ± {each.sem():.3f}").T
    show(f"Mean rank correlation within tissues ± SE over treatments. Chosen: {chosen}", summary)

    n = observed.groupby("treatment").size()
    table = pd.DataFrame({"half": HALF, "GDSC2 drug": COUNTERPARTS, "models": n, "correlation": scores[chosen]})
    table["over 2 SE"] = table["correlation"].abs() > 2 / np.sqrt(n - observed.groupby("treatment")["tissue"].nunique())
    show("Each treatment", table.sort_values(["half", "correlation"], ascending=[False, False]), digits=2)


if __name__ == "__main__":
    main()
