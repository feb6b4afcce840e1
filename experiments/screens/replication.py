"""How often do the findings of half of GDSC2's lines hold in GDSC1, on the same lines and on the other half?

python -m experiments.screens.replication --gdsc DIR
"""

import numpy as np
import pandas as pd

from experiments.common.gdsc_screen import Screen, parser_for
from experiments.common.markdown_tables import show
from pcs_drug.data.synonyms import match_drugs
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.replication import check
from pcs_drug.markers.second_dataset import SecondDataset


def main() -> None:
    args = parser_for(__doc__).parse_args()
    gdsc2 = Screen.read(args.gdsc)
    gdsc1 = Screen.read(args.gdsc, "gdsc1_ln_ic50", gdsc2.omics).dataset()
    lines = gdsc2.response.index
    half = lines[np.random.default_rng(args.seed).random(len(lines)) < 0.5]
    shared = list(match_drugs(list(gdsc2.response), gdsc1.drugs))
    grid = gdsc2.only(half).discover(seed=args.seed).select(drugs=shared).grid
    discovery = Discovery.of(grid)
    findings = discovery.named(discovery.signals).query("scope == 'specific'")
    tested = pd.concat(check(SecondDataset(grid, gdsc1), findings)).dropna(subset="holds")
    table = tested.groupby(["lines", "view"])["holds"].agg(findings="size", hold="sum", share="mean")
    show(f"Specific findings of {len(half)} lines and {len(shared)} drugs", table, digits=2)


if __name__ == "__main__":
    main()
