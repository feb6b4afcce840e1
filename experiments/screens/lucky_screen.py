"""How often does a gene that acts in one screen alone become a finding, and how often one that acts in all three?

    python -m experiments.screens.lucky_screen --gdsc DIR [--trials 20]

Three screens of one drug are simulated on GDSC's expression. They correlate 0.4 for reasons that no gene tells. One
random gene is given each scenario's effects, in SDs. It counts as found if its q-value is at most 0.1.
"""

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.gdsc_screen import Screen, parser_for
from experiments.common.markdown_tables import show

SCENARIOS = {"one screen": (-0.42, -0.09, 0.02), "all screens": (-0.2, -0.2, -0.2), "none": (0, 0, 0)}
LINES = 600
GENES = 2000
AGREEMENT = 0.4


def trial(screen: Screen, effects: tuple[float, ...], rng: np.random.Generator) -> dict[str, bool]:
    X = screen.table("expression").sample(LINES, random_state=rng).sample(GENES, axis=1, random_state=rng)
    tissue = screen.tissue[X.index]
    gene = X.iloc[:, 0] - X.iloc[:, 0].groupby(tissue).transform("mean")
    shared = rng.normal(0, np.sqrt(AGREEMENT), LINES)
    screens = {}
    for number, effect in enumerate(effects, 1):
        y = effect * gene / gene.std() + shared + rng.normal(0, np.sqrt(1 - AGREEMENT - effect**2), LINES)
        screens[f"screen {number}"] = pcs.Dataset({"rna": X}, y.rename("drug"), tissue.to_frame(), measure="AUC")
    found = {}
    for name, data in {"first screen": screens["screen 1"], "pool": pcs.pool(screens)}.items():
        q_values = pcs.discover(data, progress=False).evidence().set_index("feature")["q_value"]
        found[name] = q_values.get(X.columns[0], 1) <= 0.1 if any(effects) else q_values.min() <= 0.1
    return found


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--trials", type=int, default=20)
    args = parser.parse_args()
    screen = Screen.read(args.gdsc)
    rng = np.random.default_rng(args.seed)
    counts = {
        name: pd.DataFrame([trial(screen, effects, rng) for _ in range(args.trials)]).sum()
        for name, effects in SCENARIOS.items()
    }
    show(f"Trials of {args.trials} in which the gene is found; with none, in which any is", pd.DataFrame(counts).T)


if __name__ == "__main__":
    main()
