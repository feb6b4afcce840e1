"""Plant markers on real expression, and count the further findings and markers that they cast.

python -m experiments.markers.shadows --gdsc DIR [--studies N] [--share 0.4] [--lines N]
"""

import numpy as np
import pandas as pd

from experiments.common.gdsc_screen import Screen, parser_for
from experiments.common.markdown_tables import show
from experiments.common.rivals import within
from experiments.markers.planting import Planted

CASES = (
    "in another table",
    "in another table, on half of the lines",
    "measured with noise",
    "lowest 30% missing",
    "acts in some tissues only",
    "two independent markers",
)
N_DRUGS = 10
_INDEPENDENT = 0.1


def plant(planted: Planted, case: str, share: float, rng: np.random.Generator) -> tuple[dict, dict[str, list[str]]]:
    """Return the tables, and each drug's markers."""
    X, tissue = planted.expression, planted.tissue
    genes = rng.choice(X.columns, N_DRUGS, replace=False).tolist()
    markers = {drug: [gene] for drug, gene in zip(planted.response, genes, strict=True)}
    centred = within(X, tissue)
    for drug, (gene,) in markers.items():
        some = tissue.isin(rng.permutation(tissue.unique())[: tissue.nunique() // 2])
        planted.add(drug, X[gene], share, some if case == "acts in some tissues only" else None)
        if case == "two independent markers":
            unrelated = X.columns[centred.corrwith(centred[gene]).abs() < _INDEPENDENT]
            markers[drug] = [gene, rng.choice(unrelated)]
            planted.add(drug, X[markers[drug][1]], share / 2)
    if case.startswith("in another table"):
        other = X[genes].sample(frac=0.5 if "half" in case else 1, random_state=rng)
        return {"expression": X.drop(columns=genes), "other": other}, markers
    X = X.copy()
    if case == "measured with noise":  # as much noise as signal
        X[genes] += rng.normal(size=(len(X), N_DRUGS)) * centred[genes].std().to_numpy()
    if case == "lowest 30% missing":
        X[genes] = X[genes].where(X[genes].rank(pct=True) > 0.3)
    return {"expression": X}, markers


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--studies", type=int, default=3, help=f"of {N_DRUGS} drugs, for each case")
    parser.add_argument("--share", type=float, default=0.4, help="of the variance, that a marker accounts for")
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--genes", type=int, default=6000)
    args = parser.parse_args()

    screen, rows = Screen.read(args.gdsc), []
    for number, case in enumerate(CASES):
        for study_number in range(args.studies):
            rng = np.random.default_rng([args.seed, number, study_number])
            planted = Planted(screen, args.lines, N_DRUGS, args.genes, rng)
            omics, truth = plant(planted, case, args.share, rng)
            study = planted.study(omics)
            findings, markers = study.findings(), study.markers()
            for drug, genes in truth.items():
                listed = markers[markers["drug"] == drug]
                named = [set(features.split(", ")) & set(genes) for features in listed["features"]]
                rows.append(
                    {
                        "case": case,
                        "further findings": max((findings["drug"] == drug).sum() - len(genes), 0),
                        "further markers": max(len(listed) - len(genes), 0),
                        "above tentative": max((listed["grade"] != "tentative").sum() - len(genes), 0),
                        "planted ones listed apart": sum(map(bool, named)) / len(genes),
                    }
                )
    show("For each drug", pd.DataFrame(rows).groupby("case", sort=False).mean(), 2)


if __name__ == "__main__":
    main()
