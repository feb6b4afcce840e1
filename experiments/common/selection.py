"""The ways of naming features that the experiments compare."""

import pandas as pd

import pcs_drug as pcs
from experiments.common.completeness import require_complete

FINDING = ["drug", "view", "feature"]


def findings_by_method(study: pcs.Study) -> dict[str, pd.DataFrame]:
    """Return each method's findings. All of them read the same bootstrap fits."""
    net = study.select(models="elastic_net")
    found = {
        "checked signature": study.signature(),
        "plain intersection": study.signature(alpha=None),
        "elastic net, top 10": net.signature(alpha=None),
        "elastic net, in 80% of fits": net.stability().query("score >= 0.8"),
    }
    require_complete(study)
    return {method: table[FINDING] for method, table in found.items()}
