"""Put the leads that have passed into words: their names, directions, stand-ins and what each holds fixed."""

from typing import Any

import numpy as np
import pandas as pd

from pcs_drug.markers.leads import ViewSearch
from pcs_drug.markers.search.stepwise import VISIBLE

#: The columns of a signal that users do not see. ``sign`` is the direction on the study's first response, ``given``
#: the columns of the earlier leads that it holds fixed, ``alike`` its `StandIns`, and ``marked`` the drugs of a
#: general finding.
INTERNAL: dict[str, Any] = dict.fromkeys(["column", "sign", "comparison", "found_in"], int)
INTERNAL |= dict.fromkeys(["surprisal", "score", "log_weight", "plain_z", "interval_p", "unit", "expected"], float)
INTERNAL |= dict.fromkeys(["given", "alike", "stand_in_columns", "marked"], object)


def signals_of(found: ViewSearch, leads: pd.DataFrame) -> pd.DataFrame:
    """Add the columns of `findings` that need no fit and no other choice to some of a view's judged leads."""
    comparisons, levels = found.view.comparisons, found.view.levels
    names = levels.features
    drugs = np.array(comparisons.grid.arrays.drugs)
    labels = [comparisons.labels[comparisons[position]] for position in leads["comparison"]]
    stand_ins = found.stand_ins(leads)
    general = leads[leads["scope"] == "general"]
    visible = found.z_of_all_drugs(general).T >= VISIBLE
    marked = {label: found.searched.drugs[row] for label, row in zip(general.index, visible, strict=True)}
    return leads.assign(
        view=levels.name,
        feature=names[leads["column"]].tolist(),
        rank=leads.groupby("drug").cumcount() + 1,
        direction=list(map(comparisons.direction, leads["effect"], leads["comparison"])),
        units=list(map(comparisons.units, leads["comparison"])),
        adjustment=[adjustment for adjustment, _ in labels],
        response=[response for _, response in labels],
        also_fixed=[", ".join(names[list(given)]) for given in leads["given"]],
        alike=pd.Series(stand_ins, dtype=object),
        stand_in_columns=pd.Series({label: each.columns for label, each in stand_ins.items()}, dtype=object),
        stand_ins=[stand_ins[label].as_text(names) for label in leads.index],
        marked=pd.Series(marked, dtype=object),
        drugs=[", ".join(drugs[marked.get(label, [])]) for label in leads.index],
    )
