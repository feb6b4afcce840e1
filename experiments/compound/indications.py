"""Do the tissues' intervals cover, does shrinking help, and how many of the tissues that stand out are false?

Each made-up drug has a real drug's responses, dealt at random among the lines, and then known tissue effects. Real
drugs are also studied on some lines, and checked on the others.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control, ttest_ind

from experiments.common.markdown_tables import show
from experiments.compound.screens import Screens, parser_for, study_of, tissue_of

LEVEL = 0.1
N_DRUGS = 100


def each_tissue_against_the_rest(response: pd.Series, tissue: pd.Series) -> pd.Series:
    """Return the q-values of plain t-tests, as reports of screens give them."""
    response, tissue = response.dropna(), tissue[response.notna()]
    names = tissue.value_counts().loc[lambda n: n >= 3].index
    p_values = [ttest_ind(response[tissue == name], response[tissue != name]).pvalue for name in names]
    return pd.Series(false_discovery_control(p_values), names)


def planted(screens: Screens, name: str, n_lines: int, rng: np.random.Generator) -> Iterator[dict]:
    real = screens.response(name).sample(n_lines, random_state=rng).dropna(axis=1, thresh=0.7 * n_lines)
    real = real.sample(N_DRUGS, axis=1, replace=True, random_state=rng).set_axis(range(N_DRUGS), axis=1)
    noise = ((real - real.mean()) / real.std()).transform(rng.permutation).add_prefix("drug ")
    tissue = tissue_of(noise.index)
    sizes = tissue.value_counts()
    none = pd.DataFrame(0.0, sizes.index, noise.columns)
    one = none.copy()
    for drug in one:
        one.loc[rng.choice(sizes.index[sizes >= 5]), drug] = -1.0
    spread = none + rng.normal(0, 0.4, none.shape)
    for kind, truth in {"none": none, "one by 1 SD": one, "all, SD 0.4": spread - spread.mean()}.items():
        response = noise + truth.loc[tissue].to_numpy()
        study = study_of(screens.dataset(response, name))
        table = pd.concat(study.select(drugs=drug).indications() for drug in study.drugs)
        keys = list(zip(table["tissue"], table["drug"], strict=True))
        true = truth.stack()[keys].to_numpy()
        plain = response.apply(each_tissue_against_the_rest, tissue=tissue).stack().reindex(keys).to_numpy()
        covers = (table["lower"] <= true) & (true <= table["upper"])
        row = {"screen": name, "lines": n_lines, "effects": kind, "covers": covers.mean()}
        row["covers real"] = covers[true != 0].mean()
        row["error kept"] = np.mean((table["effect"] - true) ** 2) / np.mean((table["unshrunk"] - true) ** 2)
        for method, q_value in {"ours": table["q_value"].to_numpy(), "t-tests": plain}.items():
            is_right = np.sign(table["unshrunk"].to_numpy()) == np.sign(true)
            calls = pd.DataFrame({"all": q_value <= LEVEL, "false": (q_value <= LEVEL) & ~is_right})
            by_drug = calls.groupby(table["drug"].to_numpy()).sum()
            row[f"false, {method}"] = (by_drug["false"] / by_drug["all"].clip(lower=1)).mean()
            row[f"found, {method}"] = (calls["all"] & is_right)[true != 0].mean()
        yield row


def on_other_lines(screens: Screens, name: str, n_lines: int, rng: np.random.Generator) -> dict:
    response = screens.response(name)
    some = response.sample(n_lines, random_state=rng)
    first, second = (study_of(screens.dataset(each, name)).indications() for each in (some, response.drop(some.index)))
    both = first.merge(second[second["n_lines"] >= 3], on=["drug", "tissue"], suffixes=("", "_new"))
    margin = np.hypot(both["upper"] - both["lower"], both["upper_new"] - both["lower_new"]) / 2
    called = both[both["q_value"] <= LEVEL]
    errors = {column: np.mean((both[column] - both["unshrunk_new"]) ** 2) for column in ("effect", "unshrunk")}
    return {
        "screen": name,
        "agree": ((both["unshrunk"] - both["unshrunk_new"]).abs() <= margin).mean(),
        "error kept": errors["effect"] / errors["unshrunk"],
        "called": len(called),
        "same sign": (called["effect"] * called["unshrunk_new"] > 0).mean(),
        "shown of shrunk": (called["unshrunk_new"] / called["effect"]).median(),
        "shown of unshrunk": (called["unshrunk_new"] / called["unshrunk"]).median(),
    }


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    screens, rng = Screens(arguments.data, with_omics=False), np.random.default_rng(arguments.seed)
    rows = [row for name in ("GDSC2", "GDSC2 AUC") for n in (100, 300) for row in planted(screens, name, n, rng)]
    show("Planted effects", pd.DataFrame(rows), 2)
    rows = [on_other_lines(screens, name, 200, rng) for name in ("GDSC2", "PRISM")]
    show("Real drugs, on other lines", pd.DataFrame(rows), 2)


if __name__ == "__main__":
    main()
