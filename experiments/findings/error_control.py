"""Measure signature()'s check on staDRIP's proteins: its error rate, its power, and the paper's own markers.

    python -m experiments.findings.error_control {error,power,paper} --stadrip DIR [--trials N] [--n-boot N]

Each trial is one column of a made-up response matrix. The features, the tissues and the split are the paper's.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import pcs_drug as pcs
from experiments.common.completeness import require_complete
from experiments.common.markdown_tables import show
from experiments.common.selection import findings_by_method
from pcs_drug.markers.signature import Signature

#: A false finding is "unrelated" if it correlates with every planted marker by less than this, within tissues.
UNRELATED = 0.15
KNOWN = ["Erlotinib", "Lapatinib", "Nutlin-3", "PD-0325901", "PLX4720"]
Trial = tuple[pd.Series, list[str]]


class Trials:
    """Makes responses for the paper's lines, each with the markers that drive it."""

    def __init__(self, paper: pcs.Dataset, seed: int) -> None:
        self.paper, self.rng = paper, np.random.default_rng(seed)
        self.samples, proteins = paper.samples, paper.omics["protein"]
        self.within = proteins - proteins.groupby(self.samples["tissue"]).transform("mean")
        self.proteins = (proteins - proteins.mean()) / self.within.std()

    def shuffled(self, number: int) -> Trial:
        """Each real drug in turn, shuffled within tissue and within each part of the split."""
        y = self.paper.response.iloc[:, number % len(self.paper.drugs)]
        strata = [self.samples["tissue"], self.samples["split"]]
        return y.groupby(strata).transform(lambda part: self.rng.permutation(part.to_numpy())), []

    def tissue_alone(self, number: int) -> Trial:
        return self._response(number, 0.0, tissue_sd=1.0), []

    def linear(self, number: int, n_markers: int, slope: float, tissue_sd: float = 0.5) -> Trial:
        markers = self.rng.choice(self.proteins.columns, n_markers, replace=False).tolist()
        signal = self.proteins[markers] @ self.rng.choice([-slope, slope], n_markers)
        return self._response(number, signal, tissue_sd), markers

    def rare(self, number: int) -> Trial:
        """The 7% of lines with the most of a skewed protein respond, as lines with an amplified gene do."""
        marker = self.rng.choice(self.within.skew().nlargest(40).index)
        level = self.proteins[marker]
        return self._response(number, 1.6 * (level > level.quantile(0.93)), tissue_sd=0.5), [marker]

    def masked(self, number: int) -> Trial:
        """Two correlated proteins pull in opposite directions, so each hides the other."""
        correlations = self.within.corr().stack()
        a, b = correlations[correlations.between(0.5, 0.7)].sample(random_state=self.rng).index[0]
        return self._response(number, 0.6 * (self.proteins[a] - self.proteins[b]), tissue_sd=0.5), [a, b]

    def _response(self, number: int, signal: pd.Series | float, tissue_sd: float) -> pd.Series:
        """Add tissue effects and noise of SD one. Every other response is then skewed, as most real ones are."""
        tissue, names = pd.factorize(self.samples["tissue"])
        noise = self.rng.normal(0, tissue_sd, len(names))[tissue] + self.rng.normal(size=len(tissue))
        y = pd.Series(noise, self.samples.index) + signal
        return np.exp(0.6 * y / y.std()) if number % 2 else y

    def study(self, make: Callable[[int], Trial], args: argparse.Namespace) -> tuple[pcs.Study, dict[str, list[str]]]:
        trials = {f"trial {number}": make(number) for number in range(args.trials)}
        data = pcs.Dataset(self.paper.omics, pd.DataFrame({name: y for name, (y, _) in trials.items()}), self.samples)
        study = pcs.Study(data, perturbations=pcs.bootstrap(args.n_boot), seed=args.seed, n_jobs=args.jobs)
        return study, {name: markers for name, (_, markers) in trials.items()}


def error(trials: Trials, args: argparse.Namespace) -> None:
    for title, make in {
        "Shuffled within tissue": trials.shuffled,
        "From the tissue alone": trials.tissue_alone,
    }.items():
        study, _ = trials.study(make, args)
        found = findings_by_method(study) | {"checked signature, after screen()": study.screen().signature()}
        rows = []
        for method, table in found.items():
            test = binomtest(table["drug"].nunique(), args.trials)
            rows.append((method, test.k, test.statistic, "{:.3f} to {:.3f}".format(*test.proportion_ci())))
        columns = ["method", "trials with a finding", "share", "95% interval"]
        show(f"{title}: {args.trials} trials", pd.DataFrame(rows, columns=columns))


def power(trials: Trials, args: argparse.Namespace) -> None:
    scenarios = {
        "One weak marker": partial(trials.linear, n_markers=1, slope=0.3),
        "Three weak markers": partial(trials.linear, n_markers=3, slope=0.35),
        "A rare subset": trials.rare,
        "Two markers that mask each other": trials.masked,
        "One strong marker and strong tissue effects": partial(trials.linear, n_markers=1, slope=0.7, tissue_sd=1.0),
    }
    related = trials.within.corr().abs() >= UNRELATED
    for title, make in scenarios.items():
        study, planted = trials.study(make, args)
        rows = []
        for method, table in findings_by_method(study).items():
            pairs = list(zip(table["drug"], table["feature"], strict=True))
            false = [(drug, feature) for drug, feature in pairs if feature not in planted[drug]]
            unrelated = sum(not related.loc[feature, planted[drug]].any() for drug, feature in false)
            found = (len(pairs) - len(false)) / sum(map(len, planted.values()))
            rows.append((method, found, len(false) / args.trials, unrelated / args.trials))
        columns = ["method", "power", "false findings a trial", "of them unrelated"]
        show(f"{title}: {args.trials} trials", pd.DataFrame(rows, columns=columns), digits=2)


def paper(trials: Trials, args: argparse.Namespace) -> None:
    """The real responses of the drugs whose markers are known. A blank is a protein outside the intersection."""
    p_values = {}
    for seed in range(args.seed, args.seed + args.seeds):
        study = pcs.stadrip(trials.paper, n_boot=args.n_boot, seed=seed, n_jobs=args.jobs).select(drugs=KNOWN)
        p_values[f"seed {seed}"] = (
            Signature.of(study.grid, 10, 0.1).candidate_table().set_index(["drug", "feature"])["p_value"]
        )
        require_complete(study)
    show("The p-values of the intersection, on the paper's split", pd.DataFrame(p_values))


def main() -> None:
    parts = {"error": error, "power": power, "paper": paper}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--stadrip", type=Path, help="the folder of the paper's six files; fetched by default")
    parser.add_argument("--trials", type=int, default=200, help="of each kind")
    parser.add_argument("--n-boot", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5, help="how many the part 'paper' tries")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    args = parser.parse_args()
    parts[args.part](Trials(pcs.datasets.load_stadrip(args.stadrip), args.seed), args)


if __name__ == "__main__":
    main()
