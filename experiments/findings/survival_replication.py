"""Do findings replicate more often than a scan's, and those that survive the grid more often than those that break?

    python -m experiments.findings.survival_replication --gdsc DIR [--halves N]

GDSC2's lines are halved at random within tissues. Each half in turn makes findings, which are tested on the other
half's lines: in GDSC2, and in GDSC1, another experiment. A finding replicates if it goes the same way there, within
tissues, at a one-sided p below 0.05. The strict test also holds fixed each line's mean response to the other drugs, so
that a marker of general sensitivity does not pass for one of this drug.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtr

from experiments.common.gdsc_screen import TABLES, Screen, parser_for
from experiments.common.markdown_tables import show
from experiments.common.rivals import TOP, distinct, scan, within
from experiments.common.selection import FINDING

_FEWEST_LINES = 30
_BANDS = [0, 1e-4, 1e-3, 0.01, 0.03, 0.06, 0.1]
_RESAMPLES = 1000


def replicates(table: pd.DataFrame, other: Screen, strict: bool) -> pd.Series:
    """Test each row, whose ``sign`` is that of its effect. NaN where the other screen lacks the drug."""
    Z, holds = within(other.response, other.tissue), pd.Series(np.nan, table.index)
    Z /= Z.std()
    for view, of_view in table.groupby("view"):
        X = other.table(view)[of_view["feature"].unique()]
        for drug, rows in of_view[of_view["drug"].isin(Z.columns)].groupby("drug"):
            lines = X.index[Z.loc[X.index, drug].notna()]
            if len(lines) < _FEWEST_LINES:
                continue
            held = pd.get_dummies(other.tissue[lines], dtype=float)
            if strict:
                held["general"] = Z.loc[lines].drop(columns=drug).mean(axis=1).fillna(0)
            values = np.column_stack([Z.loc[lines, drug], X.loc[lines, rows["feature"]]])
            left = values - held.to_numpy() @ np.linalg.lstsq(held, values, rcond=None)[0]
            left /= np.linalg.norm(left, axis=0).clip(min=1e-6)
            r, freedom = left[:, 0] @ left[:, 1:] * rows["sign"], len(lines) - held.shape[1] - 1
            holds[rows.index] = (stdtr(freedom, -r * np.sqrt(freedom / (1 - r * r))) < 0.05).astype(float)
    return holds


def named(screen: Screen, seed: int) -> Iterator[pd.DataFrame]:
    """Yield our findings, and for each table as many of the scan's strongest pairs, and of random ones."""
    found = screen.discover(seed=seed).findings()
    found = found.assign(sign=np.sign(found["effect"]), survives=found["breaks_under"] == "")
    yield found.assign(method="discover, " + found["scope"])
    for view in TABLES:
        X, n = screen.table(view), ((found["view"] == view) & (found["scope"] == "specific")).sum()
        ranked = scan(X, screen.response, screen.tissue).sort_values("p_value").assign(view=view)
        ranked["sign"] = np.sign(ranked["correlation"])
        yield ranked[ranked["rank"] <= TOP].head(n).assign(method="scan")
        yield distinct(ranked, X, screen.tissue).head(n).assign(method="scan, distinct signals")
        yield ranked.sample(n, random_state=seed).assign(method="random pairs")


def at_equal_q(table: pd.DataFrame, test: str, better: pd.Series, rng: np.random.Generator) -> dict[str, object]:
    """Compare two kinds of findings within bands of q and tables, by Mantel and Haenszel's weights.

    The interval resamples whole features, since one feature marks many drugs and is found in several halves.
    """
    table = table.assign(better=better).dropna(subset=test)
    band = table.groupby(["view", pd.cut(table["q_value"], _BANDS, include_lowest=True)], observed=True).ngroup()
    cell, feature = (2 * band + table["better"]).to_numpy(), pd.factorize(table["feature"])[0]

    def rates(weights: np.ndarray) -> np.ndarray:
        n, held = (np.bincount(cell, w, 2 * band.max() + 2).reshape(-1, 2) for w in (weights, weights * table[test]))
        return np.average(held / n.clip(min=1), axis=0, weights=n.prod(axis=1) / n.sum(axis=1).clip(min=1))

    worse, good = rates(np.ones(len(table)))
    gaps = [np.diff(rates(rng.poisson(size=feature.max() + 1)[feature])) for _ in range(_RESAMPLES)]
    gap = "{:+.2f} ({:+.2f} to {:+.2f})".format(good - worse, *np.quantile(gaps, [0.025, 0.975]))
    return {
        "with": table["better"].sum(),
        "without": (~table["better"]).sum(),
        "replicate with": good,
        "replicate without": worse,
        "difference (95%)": gap,
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--halves", type=int, default=4, help="each halving gives two")
    args = parser.parse_args()
    gdsc2 = Screen.read(args.gdsc)
    screens = {"GDSC2": gdsc2, "GDSC1": Screen.read(args.gdsc, "gdsc1_ln_ic50", gdsc2.omics)}
    tests = {
        f"{name}{', strict' * strict}": (each, strict) for strict in (False, True) for name, each in screens.items()
    }
    parts = []
    for half in range(args.halves):
        order = gdsc2.tissue.sample(frac=1, random_state=args.seed + half // 2).sort_values(kind="stable")
        used = order.index[half % 2 :: 2]
        table = pd.concat(named(gdsc2.only(lines=used), args.seed), ignore_index=True)
        for test, (screen, strict) in tests.items():
            table[test] = replicates(
                table[[*FINDING, "sign"]], screen.only(screen.tissue.index.difference(used)), strict
            )
        parts.append(table)
    table = pd.concat(parts, ignore_index=True)

    groups = table.groupby(["view", "method"])
    shares = groups[list(tests)].mean().assign(findings=groups.size(), features=groups["feature"].nunique())
    show(f"The share that replicates, over {args.halves} halves", shares, digits=2)
    own, rng = table[table["method"] == "discover, specific"], np.random.default_rng(args.seed)
    broken = own["breaks_under"].str
    kinds = {
        "survives every choice": own["survives"].astype(bool),
        "survives the adjustments": ~broken.contains("adjustment:"),
        "survives the ranks": ~broken.contains("ranks"),
        "survives its influential lines": ~broken.contains("influential"),
        "survives the bootstraps": ~broken.contains("perturbation:"),
        "stability above the median": own["stability"] > own["stability"].median(),
    }
    rows = {(kind, test): at_equal_q(own, test, better, rng) for kind, better in kinds.items() for test in tests}
    show("Specific findings at equal q, with and without each merit", pd.DataFrame.from_dict(rows, orient="index"), 2)


if __name__ == "__main__":
    main()
