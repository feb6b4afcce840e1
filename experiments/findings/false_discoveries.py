"""Measure the false discovery rate and the power of `discover` at its defaults, beside a correlation scan.

    python -m experiments.findings.false_discoveries --gdsc DIR --gene-sets GMT [--only NAME ...] [--scale SHARE]

A marker is found if a finding correlates with it at 0.7 or more within tissues. A finding is false if it correlates
below 0.2 with all of its drug's markers. With no marker, the rate is the share of studies that have any finding.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import pcs_drug as pcs
from experiments.common.gdsc_screen import SCREENS, Screen, parser_for, read_table
from experiments.common.markdown_tables import show
from experiments.common.planted import Scenario, Trial
from experiments.common.rivals import scan
from pcs_drug.markers.discovery import Discovery

ALPHA, FOUND, UNRELATED = 0.1, 0.7, 0.2
_RARE = {"table": "events", "rare": True}
_SMALL = {"worth": 0.35, "per_drug": 1}
#: Each scenario, with its numbers of studies without markers and with them.
SCENARIOS = {
    "expression": (Scenario(), 50, 25),
    "all drugs": (Scenario(drugs=286), 30, 0),
    "all drugs and genes": (Scenario(drugs=286, features=5778), 0, 6),
    "one drug": (Scenario(drugs=1), 300, 200),
    "40 lines": (Scenario(lines=40, **_SMALL), 50, 20),
    "40 lung lines": (Scenario(lines=40, tissue="LUNG", **_SMALL), 0, 20),
    "40 lung lines, one drug": (Scenario(lines=40, tissue="LUNG", drugs=1, **_SMALL), 300, 200),
    "rare mutations": (Scenario(**_RARE), 50, 25),
    "rare mutations, AUC": (Scenario(screen="gdsc2_auc", **_RARE), 50, 25),
    **{
        f"all events, {lines} lines": (Scenario(lines=lines, table="events", features=677, worth=12 / lines), 50, 25)
        for lines in (150, 300, 500)
    },
    "binary": (Scenario(responders=0.3, worth=0.06), 50, 25),
    "5% responders": (Scenario(responders=0.05, worth=0.1), 50, 40),
    "5% responders, rare mutations": (Scenario(responders=0.05, worth=0.1, **_RARE), 50, 40),
    "related lines": (Scenario(related=True, worth=0.06), 50, 80),
    "half the tissues known": (Scenario(known_tissues=0.5, worth=0.06), 50, 25),
    "batch": (Scenario(lines=60, drugs=4, nuisance="batch", **_SMALL), 200, 40),
    "batch, lung lines": (Scenario(lines=60, tissue="LUNG", drugs=4, nuisance="batch", **_SMALL), 0, 40),
    "batch, not adjusted": (Scenario(lines=60, drugs=4, nuisance="batch", adjusted=False), 20, 0),
    "growth rate": (Scenario(lines=200, drugs=4, nuisance="growth_rate", worth=0.1), 200, 40),
    "growth rate, not adjusted": (Scenario(lines=200, drugs=4, nuisance="growth_rate", adjusted=False), 20, 0),
    "a marker of half the drugs": (Scenario(shared=0.5, worth=0.15, per_drug=1), 0, 20),
    "a marker of all drugs but four": (Scenario(shared=20 / 24, worth=0.15, per_drug=1), 0, 20),
    "pathways": (Scenario(pathways="sets", per_drug=1, worth=0.05), 40, 15),
    "pathways, single genes planted": (Scenario(pathways="genes", worth=0.1), 0, 15),
}


def named_by_method(study: pcs.Study, trial: Trial) -> dict[str, pd.DataFrame]:
    """Return the drugs and features that each method names. A general finding names every drug that it lists."""
    discovery = Discovery.of(study.grid, 10, ALPHA)  # findings() without the columns that need model fits
    ours = discovery.named(discovery.signals)
    ours["drug"] = [each.drugs.split(", ") if each.scope == "general" else each.drug for each in ours.itertuples()]
    tissue = trial.samples["tissue"].dropna()
    scanned = scan(trial.X.loc[tissue.index], trial.Y, tissue)
    return {
        "discover": ours.explode("drug"),
        "scan": scanned[scanned["q_study"] <= ALPHA],
        "scan by drug": scanned[scanned["q_value"] <= ALPHA],
    }


def judge(named: pd.DataFrame, trial: Trial, of_sets: bool) -> dict[str, float]:
    """Return one study's share of false findings, and the share of its markers that were found."""
    false, found, levels = 0, 0, trial.levels
    for drug, features in named.groupby("drug")["feature"]:
        r = np.abs(levels[features].to_numpy().T @ levels[trial.markers.get(drug, [])].to_numpy()) / len(levels)
        false += (r.max(axis=1, initial=0) < UNRELATED).sum()
        same_kind = features.isin(trial.X.columns).to_numpy() != of_sets
        found += (r[same_kind].max(axis=0, initial=0) >= FOUND).sum()
    planted = sum(map(len, trial.markers.values()))
    return {"false": false / max(len(named), 1), "found": found / planted if planted else np.nan}


def summary(trials: pd.DataFrame, plant: bool) -> dict[str, str | float]:
    ours, means = trials.loc["discover"], trials.groupby(level=0).mean()
    if not plant:
        test = binomtest(int(ours["false"].sum()), len(ours))
        rate = "{:.2f} ({:.2f} to {:.2f})".format(test.statistic, *test.proportion_ci())
        return {"studies": len(ours), "with a finding (95% interval)": rate, "scan": means.loc["scan", "false"]}
    cells = {name: f"{values.mean():.3f} ± {1.96 * values.sem():.3f}" for name, values in ours.items()}
    rivals = {f"{method}: {name}": means.loc[method, name] for method in means.index[1:] for name in cells}
    return {"studies": len(ours)} | cells | rivals


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--gene-sets", type=Path, required=True, metavar="GMT")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS, metavar="NAME")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of studies")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Only .* have a known")

    first = Screen.read(args.gdsc)
    screens = {name: Screen.read(args.gdsc, name, first.omics) for name in SCREENS}
    growth, sets = read_table(args.gdsc, "covariates")["GROWTH_RATE"], dict(pcs.read_gmt(args.gene_sets))
    rows: dict[bool, dict[str, dict]] = {False: {}, True: {}}
    for name in args.only:
        scenario, *counts = SCENARIOS[name]
        for plant, count in zip(rows, counts, strict=True):
            judged = {}
            for number in range(int(np.ceil(count * args.scale))):
                rng = np.random.default_rng([args.seed, number, plant, *name.encode()])
                trial = scenario.make(screens[scenario.screen], growth, sets, plant, rng)
                for method, named in named_by_method(scenario.study(trial, sets, number), trial).items():
                    judged[method, number] = judge(named, trial, scenario.pathways == "sets")
            if judged:
                rows[plant][name] = summary(pd.DataFrame(judged).T.sort_index(), plant)
                print(f"{time.process_time():.0f} s, {name}:", *rows[plant][name].values(), file=sys.stderr)
    for plant, title in {False: "No marker", True: "Planted markers, with 95% intervals"}.items():
        if rows[plant]:
            show(title, pd.DataFrame.from_dict(rows[plant], orient="index"), digits=2)


if __name__ == "__main__":
    main()
