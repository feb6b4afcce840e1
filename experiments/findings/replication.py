"""Find expression markers in CCLE, and count those that hold on other cell lines in GDSC.

    python -m experiments.findings.replication --ccle-expression FILE --ccle-response FILE
        --gdsc-expression FILE --gdsc-response FILE --samples FILE

The findings are for the drugs and the genes that GDSC also has.
"""

import argparse
from pathlib import Path

import pandas as pd

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from experiments.common.rivals import distinct, scan
from experiments.common.selection import FINDING
from pcs_drug.markers.replication import check
from pcs_drug.markers.second_dataset import SecondDataset

CCLE_NAMES = {
    "Crizotinib": "PF2341066",
    "Nutlin-3a (-)": "Nutlin-3",
    "Palbociclib": "PD-0332991",
    "Selumetinib": "AZD6244",
    "Tanespimycin": "17-AAG",
}


def read(expression: Path, response: Path, samples: pd.DataFrame, measure: str) -> pcs.Dataset:
    drugs = pcs.read_response(response, measure=measure).rename(columns=CCLE_NAMES)
    return pcs.Dataset({"rna": pcs.read_omics(expression)}, drugs, samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ccle-expression", type=Path, required=True)
    parser.add_argument("--ccle-response", type=Path, required=True, help="with ActArea")
    parser.add_argument("--gdsc-expression", type=Path, required=True)
    parser.add_argument("--gdsc-response", type=Path, required=True, help="ln IC50")
    parser.add_argument("--samples", type=Path, required=True, help="DepMap's Model.csv, for tissues and patients")
    parser.add_argument("--n-boot", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    samples = pcs.read_samples(args.samples)
    ccle = read(args.ccle_expression, args.ccle_response, samples, "ActArea")
    gdsc = read(args.gdsc_expression, args.gdsc_response, samples, "ln IC50")
    shared = SecondDataset(pcs.Study(ccle).grid, gdsc).tables["rna"].columns
    ccle = pcs.Dataset({"rna": ccle.omics["rna"][shared]}, ccle.response, ccle.samples, measure=ccle.measure)
    options = {"seed": args.seed, "n_jobs": args.jobs}
    study = pcs.discover(ccle, **options)
    second = SecondDataset(study.grid, gdsc)
    drugs = list(second.drugs)
    sizes = {"genes": len(shared), "drugs": len(drugs), "CCLE lines": len(ccle.lines)}
    show("Data", pd.DataFrame([sizes | {"other GDSC lines": len(second.new)}]))

    ours = study.findings().query("drug in @drugs")
    X, tissue = ccle.omics["rna"], ccle.samples["tissue"]
    ranked = scan(X, ccle.response[drugs], tissue).assign(view="rna").sort_values("p_value")
    # No model is chosen or scored here, so most lines can train.
    paper = pcs.stadrip(ccle, n_boot=args.n_boot, splits=pcs.splits(validation=0.1, test=0), **options)
    found = {
        "discover": ours,
        "scan, as many": ranked.head(len(ours)),
        "scan, as many distinct signals": distinct(ranked, X, tissue).head(len(ours)),
        "staDRIP's checked signature": paper.select(drugs=drugs).signature(),
        "random genes": ranked.sample(500, random_state=args.seed),
    }
    checked = {method: check(second, table[FINDING])[0].dropna(subset="holds") for method, table in found.items()}
    summary = (
        pd.concat(checked, names=["method"])
        .groupby("method", sort=False)
        .agg(findings=("holds", "size"), drugs=("drug", "nunique"), hold=("holds", "sum"), share=("holds", "mean"))
    )
    show("Findings that hold in GDSC", summary, digits=2)
    show("Our findings", checked["discover"].drop(columns="view").reset_index(drop=True))


if __name__ == "__main__":
    main()
