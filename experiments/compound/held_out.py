"""Do the cut-offs' rates come true on other lines, and do the chosen lines confirm a marker as often as is stated?

A study sees some of a screen's lines: half of them with all the drugs, or 200 with one drug at a time and GDSC2's
other drugs as the reference. The rest of the screen is the truth, and the lines to choose from.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr
from sklearn.linear_model import RidgeCV

import pcs_drug as pcs
from experiments.common.markdown_tables import show
from experiments.compound.screens import Screens, parser_for, study_of, tissue_of
from pcs_drug.data.ids import simplify

N_LINES = 12
N_ALONE = 200
N_RANDOM = 20


class Case(NamedTuple):
    """A study, and its drugs' responses on the lines that it has not seen. Low is sensitive."""

    study: pcs.Study
    new: pd.DataFrame


def halves(screens: Screens, name: str, n_draws: int, rng: np.random.Generator) -> Iterator[Case]:
    response = screens.response(name).dropna(axis=1, thresh=400)
    for _ in range(n_draws):
        seen = response.sample(frac=0.5, random_state=rng)
        yield Case(study_of(screens.dataset(seen, name)), response.drop(seen.index))


def alone(screens: Screens, name: str, n_drugs: int, rng: np.random.Generator) -> Iterator[Case]:
    response = screens.response(name).dropna(axis=1, thresh=450).sample(n_drugs, axis=1, random_state=rng)
    others = screens.response("GDSC2")
    others = others.loc[:, ~others.columns.map(simplify).isin(response.columns.map(simplify))]
    reference = screens.dataset(others, "GDSC2")
    for drug in response:
        seen = response[drug].dropna().sample(N_ALONE, random_state=rng)
        yield Case(study_of(screens.dataset(seen, name), reference=reference), response[[drug]].drop(seen.index))


def rates(case: Case, screens: Screens) -> Iterator[dict]:
    """Yield each side of each cut-off: its stated rate, the rate in the study's own lines, and that in new ones."""
    for row in case.study.cutoffs().itertuples():
        level = screens.omics[row.view][row.feature].dropna()
        positive = level > row.cutoff if row.side == "above" else level < row.cutoff
        for side, lines in {"positive": level.index[positive], "negative": level.index[~positive]}.items():
            seen, new = (
                table[row.drug].reindex(lines).dropna() <= row.responder
                for table in (case.study.data.response, case.new)
            )
            stated, lower, upper = (getattr(row, f"rate_{side}{end}") for end in ("", "_lower", "_upper"))
            # The new lines' rate has a sampling error of its own.
            noise = 1.96 * np.sqrt(max(stated * (1 - stated), 0.01) / max(len(new), 1))
            reach = np.hypot(upper - stated if new.mean() > stated else stated - lower, noise)
            if len(new) >= 5:
                figures = {"stated": stated, "as seen": seen.mean(), "new lines": new.mean()}
                figures |= {"error": abs(stated - new.mean()), "error as seen": abs(seen.mean() - new.mean())}
                yield {"side": side, **figures, "covers": abs(new.mean() - stated) <= reach}


def within_tissues(x: pd.Series, y: pd.Series) -> float:
    """Return the one-sided p-value of a rising slope, with a mean for each tissue."""
    tissue = tissue_of(x.index)
    x, y = (each - each.groupby(tissue).transform("mean") for each in (x, y))
    freedom = len(x) - tissue.nunique() - 1
    if freedom < 1 or min(x @ x, y @ y) < 1e-12:
        return 1.0
    r = np.clip(x @ y / np.sqrt((x @ x) * (y @ y)), -0.999999, 0.999999)
    return stdtr(freedom, -r * np.sqrt(freedom / (1 - r**2)))


def experiments(case: Case, screens: Screens, rng: np.random.Generator) -> Iterator[dict]:
    """Yield whether each way of choosing lines confirms each drug's marker within tissues."""
    study, expression = case.study, screens.omics["expression"].fillna(0)
    pool = case.new.index.intersection(expression.index)
    pool = pool[case.new.loc[pool].notna().mean(axis=1) >= 0.8]
    chosen = study.lines_to_test(N_LINES, omics={name: x.loc[pool] for name, x in screens.omics.items()})
    seen = study.data.response.reindex(expression.index).dropna(how="all")
    ridge = RidgeCV(np.geomspace(10, 1e5, 9), alpha_per_target=True)
    ridge.fit(expression.loc[seen.index], seen.fillna(seen.mean()))
    predictions = pd.DataFrame(ridge.predict(expression.loc[pool]).reshape(len(pool), -1), pool, seen.columns)
    for drug, rows in chosen.groupby("drug"):
        y = -case.new.loc[pool, drug].dropna()
        lines = pd.Index(rows["cell_line"])
        if len(lines) < N_LINES or not lines.isin(y.index).all():
            continue
        first = rows.iloc[0]
        x = screens.omics[first["view"]].loc[y.index, first["feature"]].dropna()
        x *= np.sign(first["level"] - rows["level"].iloc[1])
        y = y[x.index]
        left = (y - y.groupby(tissue_of(y.index)).transform("mean")) / y.std()
        ways = {"ours": [lines], "random": [rng.choice(x.index, N_LINES, replace=False) for _ in range(N_RANDOM)]}
        for way, score in {"top predictions": predictions.loc[x.index, drug], "the marker's extremes": x}.items():
            ways[way] = [score.sort_values().index[np.r_[: N_LINES // 2, -N_LINES // 2 : 0]]]
        differences = y[lines[::2]].to_numpy() - y[lines[1::2]].to_numpy()
        t = differences.mean() / max(differences.std(ddof=1), 1e-12) * np.sqrt(len(differences))
        row = {"is true": within_tissues(x, y) < 0.05, "stated chance": first["chance"]}
        row["paired test"] = stdtr(len(differences) - 1, -t) < 0.05
        row["difference"] = (left[lines[::2]].mean() - left[lines[1::2]].mean()) / left.std()
        yield row | {way: np.mean([within_tissues(x[n], y[n]) < 0.05 for n in draws]) for way, draws in ways.items()}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--screen", default="GDSC2")
    parser.add_argument("--alone", type=int, help="the number of drugs to study one at a time")
    parser.add_argument("--draws", type=int, default=1, help="the number of halvings")
    arguments = parser.parse_args()
    screens, rng = Screens(arguments.data), np.random.default_rng(arguments.seed)
    name = arguments.screen
    sides, tests = [], []
    cases = (
        alone(screens, name, arguments.alone, rng) if arguments.alone else halves(screens, name, arguments.draws, rng)
    )
    for case in cases:
        sides += rates(case, screens)
        tests += experiments(case, screens, np.random.default_rng(arguments.seed))
    summarise(pd.DataFrame(sides), pd.DataFrame(tests))


def summarise(sides: pd.DataFrame, tests: pd.DataFrame) -> None:
    show(f"The rates of {len(sides) // 2} cut-offs", sides.groupby("side").mean())
    positive = sides[sides["side"] == "positive"].drop(columns="side")
    show("Positive lines, by the stated rate", positive.groupby(pd.qcut(positive["stated"], 3).rename("third")).mean())
    groups = {"all": tests, "true in all new lines": tests[tests["is true"]]}
    groups |= {
        f"stated {part}": rows
        for part, rows in tests.groupby(pd.qcut(tests["stated chance"], 3, ["low", "middle", "high"]))
    }
    table = pd.DataFrame({label: rows.mean() for label, rows in groups.items()}).T
    show(f"Experiments that confirm the marker, of {len(tests)}", table, 2)


if __name__ == "__main__":
    main()
