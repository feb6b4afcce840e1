"""Measure the error rate and the power of subgroups(), beside a scan that is run in each tissue.

    python -m experiments.markers.subgroups --gdsc DIR [--studies N] [--lines N] [--drugs N]

Every other drug gets one marker. A row is true if it has that drug's marker, or a feature that correlates with it at
0.5 among the lines that its subgroup shares with the marker's. It is found if that is its own subgroup. The scan
is a t-test of each feature in each tissue. It is shown with Benjamini and Hochberg's rule for each drug and tissue, and
with the one p-value threshold that, knowing the truth, gives it a false discovery rate of 10%.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr
from scipy.stats import false_discovery_control

from experiments.common import rivals
from experiments.common.gdsc_screen import Screen, parser_for
from experiments.common.markdown_tables import show
from experiments.markers.planting import Planted

CASES = ("none", "alike everywhere", "a gene in a tissue", "a mutation in a tissue", "a gene in a genotype")
ALPHA = 0.1
_SMALLEST_SCANNED, _SMALLEST_PLANTED, _FEWEST_CARRIERS = 15, 30, 5
#: A planted marker has this z among its own lines, on average.
_Z = 5.5


class Marker(NamedTuple):
    feature: str
    within: str
    inside: pd.Series


def subgroup(planted: Planted, name: str) -> pd.Series:
    gene, _, state = name.partition(" ")
    if state in ("mutant", "wild type"):
        return planted.events[f"{gene}_mut"] == (state == "mutant")
    return planted.tissue == name


def plant(planted: Planted, case: str, rng: np.random.Generator) -> dict[str, Marker]:
    sizes, markers = planted.tissue.value_counts(), {}
    names = sizes.index[sizes >= _SMALLEST_PLANTED].tolist()
    if case == "a gene in a genotype":
        names = ["TP53 mutant", "TP53 wild type", "KRAS mutant"]
    for drug in planted.response.columns[::2] if case != "none" else ():
        name = "" if case == "alike everywhere" else rng.choice(names)
        inside = subgroup(planted, name) if name else planted.tissue.notna()
        table = planted.expression
        if case == "a mutation in a tissue":
            table = planted.events.filter(like="_mut")
            carriers = table[inside].sum()
            table = table.loc[:, np.minimum(carriers, inside.sum() - carriers) >= min(_FEWEST_CARRIERS, carriers.max())]
        feature = rng.choice(table.columns)
        z = _Z if name else 2 * _Z
        planted.add(drug, table[feature] * rng.choice([-1, 1]), 1 - np.exp(-(z**2) / inside.sum()), inside)
        markers[drug] = Marker(feature, name, inside)
    return markers


def scan(planted: Planted, omics: dict[str, pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Yield the best feature of each drug, table and tissue. That is kind to the scan, which would list more."""
    for name, lines in planted.tissue.groupby(planted.tissue):
        for table in omics.values() if len(lines) >= _SMALLEST_SCANNED else ():
            X = table.loc[lines.index]
            X = X.loc[:, np.minimum((X.min() < X).sum(), (X.max() > X).sum()) >= 3]
            r, freedom = rivals.correlations(X, planted.response, lines)
            p = 2 * stdtr(freedom, -np.abs(r) * np.sqrt(freedom / (1 - r * r)))
            best = {"drug": planted.response.columns, "feature": X.columns[p.argmin(axis=1)], "within": name}
            yield pd.DataFrame(best | {"p": p.min(axis=1), "q": false_discovery_control(p, axis=1).min(axis=1)})


def judged(rows: pd.DataFrame, planted: Planted, markers: dict[str, Marker]) -> pd.DataFrame:
    """Add whether each row is ``true``, and whether it has ``found`` the marker in its own subgroup."""
    levels, true, found = planted.expression.join(planted.events), [], []
    for row in rows.itertuples():
        marker, is_true = markers.get(row.drug), False
        if marker is not None and marker.within:
            shared = marker.inside & subgroup(planted, row.within)
            a, b = (rivals.within(levels.loc[shared, name], planted.tissue) for name in (row.feature, marker.feature))
            is_true = (a @ b) ** 2 > 0.25 * (a @ a) * (b @ b)
        true.append(is_true)
        found.append(is_true and row.within == marker.within)
    return rows.assign(true=np.array(true, bool), found=np.array(found, bool))


def summary(rows: pd.DataFrame, n_studies: int, n_planted: int) -> dict[str, float]:
    return {
        "rows": len(rows),
        "studies with a row": rows["study"].nunique() / n_studies,
        "false discovery rate": (1 - rows.groupby("study")["true"].mean()).sum() / n_studies,
        "found": len(rows[rows["found"]].drop_duplicates(["study", "drug"])) / n_planted if n_planted else np.nan,
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--studies", type=int, default=20, help="for each case")
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--drugs", type=int, default=20)
    parser.add_argument("--genes", type=int, default=1000)
    parser.add_argument("--cases", nargs="*", type=int, default=range(len(CASES)), help="by their places, from 0")
    args = parser.parse_args()

    screen, results = Screen.read(args.gdsc), {}
    for number in args.cases:
        case, ours, theirs, n_planted = CASES[number], [], [], 0
        for study in range(args.studies):
            rng = np.random.default_rng([args.seed, number, study])
            planted = Planted(screen, args.lines, args.drugs, args.genes, rng)
            markers = plant(planted, case, rng)
            n_planted += sum(bool(marker.within) for marker in markers.values())
            omics = {"expression": planted.expression, "events": planted.events}
            ours.append(judged(planted.study(omics, seed=study).subgroups(), planted, markers).assign(study=study))
            theirs.append(judged(pd.concat(scan(planted, omics)), planted, markers).assign(study=study))
        scanned = pd.concat(theirs).sort_values("p", ignore_index=True)
        methods = {"subgroups()": pd.concat(ours), "the scan": scanned[scanned["q"] <= ALPHA]}
        if "tissue" in case:
            within_rate = np.flatnonzero((~scanned["true"]).expanding().mean() <= ALPHA)
            methods["the scan at a true 10%"] = scanned[: within_rate.max(initial=-1) + 1]
        results |= {(case, name): summary(rows, args.studies, n_planted) for name, rows in methods.items()}
    table = pd.DataFrame(results).T.rename_axis(["planted", "method"]).astype({"rows": int})
    show(f"{args.studies} studies of {args.drugs} drugs", table, 2)


if __name__ == "__main__":
    main()
