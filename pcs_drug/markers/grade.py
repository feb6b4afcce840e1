"""One grade for each finding, from its evidence, its survival and the models' stability."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pcs_drug.markers.shared import fewest_patterns
from pcs_drug.markers.trials import KEPT
from pcs_drug.markers.view import MarkerView

#: The best first.
GRADES = ("strong", "moderate", "tentative")
_MOST_Q = 0.05
_STRONG_T = 4.75
_MODERATE_T = 3.0
#: So clear a finding is more than general sensitivity, and replicates even if it acts in one tissue or at the extremes.
_OVERWHELMING_T = 6.0
_LEAST_STABILITY = 0.05

RULE = (
    f"A finding is strong if its q-value is at most {_MOST_Q:g}, the feature by itself is {_STRONG_T:g} standard "
    "errors from no effect with general sensitivity held fixed, no choice breaks it, and a model chooses it in at "
    f"least {_LEAST_STABILITY:.0%} of the resamples, if any ranks features. From {_OVERWHELMING_T:g} standard errors "
    "on, it need only survive your own choices and the loss of its most influential lines. Where general sensitivity "
    f"cannot be held fixed, it must reach those {_OVERWHELMING_T:g}. A finding is tentative if its q-value is above "
    f"{_MOST_Q:g}, if it is under {_MODERATE_T:g} standard errors, or if a sample column or a choice of your own "
    "takes its effect away. The others are moderate."
)


def grades(findings: pd.DataFrame) -> pd.DataFrame:
    """Return each finding's ``grade`` by the `RULE`, and the ``grade_reason`` for which it is no higher.

    ``findings`` has the columns of `clearness` and `survival.verdicts`, ``q_value``, ``explained_by``, and the
    ``best_stability`` of any model.
    """
    q = findings["q_value"]
    t = findings["t_alone"].fillna(0)
    adjusted = findings["t_is_adjusted"]
    ordinary = t < _OVERWHELMING_T
    broken = findings["is_fragile"] | (ordinary & (findings["breaks_under"] != ""))
    alone = "By itself" + adjusted.map({True: ", with general sensitivity held fixed,", False: ""})
    _, moderate, tentative = GRADES
    shortfalls = [
        (findings["explained_by"] != "", tentative, "A sample column explains it: " + findings["explained_by"] + "."),
        (findings["undone_by"] != "", tentative, "Your own choices take it away: " + findings["undone_by"] + "."),
        (q > _MOST_Q, tentative, f"Its q-value is above {_MOST_Q:g}."),
        (t < _MODERATE_T, tentative, alone + f" it is under {_MODERATE_T:g} standard errors from no effect."),
        (broken, moderate, "These choices break it: " + findings["breaks_under"] + "."),
        (ordinary & ~adjusted, moderate, "General sensitivity was not held fixed, and may be part of its effect."),
        (t < _STRONG_T, moderate, alone + f" it is under {_STRONG_T:g} standard errors from no effect."),
        (ordinary & (findings["best_stability"] < _LEAST_STABILITY), moderate, "The models hardly ever choose it."),
    ]
    applies, grade, reason = zip(*shortfalls, strict=True)
    columns = {"grade": np.select(applies, grade, GRADES[0]), "grade_reason": np.select(applies, reason, "")}
    return pd.DataFrame(columns, findings.index)


def by_evidence(q_value: ArrayLike, t: ArrayLike) -> np.ndarray:
    """Return the best grades that such evidence allows.

    >>> by_evidence([0.001, 0.001, 0.08], [7.0, 3.5, 7.0]).tolist()
    ['strong', 'moderate', 'tentative']
    """
    q, t = np.asarray(q_value), np.asarray(t)
    enough = [(q <= _MOST_Q) & (t >= _STRONG_T), (q <= _MOST_Q) & (t >= _MODERATE_T)]
    return np.select(enough, GRADES[:2], GRADES[2])


def lower_of(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Return the lower of each pair of grades.

    >>> lower_of(["strong", "tentative"], ["moderate", "strong"]).tolist()
    ['moderate', 'tentative']
    """
    places = [pd.Index(GRADES).get_indexer(np.ravel(each)) for each in (first, second)]
    return np.array(GRADES)[np.maximum(*places)]


def clearness(view: MarkerView, signals: pd.DataFrame) -> pd.DataFrame:
    """Return ``t_alone``: each signal's t without the earlier leads, and with general sensitivity held fixed.

    ``t_is_adjusted`` is false where the grid has no such choice. Where a class of drugs shares the marker, and is
    itself the panel's first pattern, the t is that with no pattern held fixed.
    """
    table = pd.DataFrame({"t_alone": np.nan, "t_is_adjusted": False}, signals.index)
    alone = signals.assign(given=[()] * len(signals))
    for comparison, part in view.by_comparison(alone):
        n_factors = fewest_patterns(view, comparison.design)
        slopes = view.pairs(comparison._replace(n_factors=n_factors), part).slopes()
        t = slopes.t
        if n_factors and part["of_class"].any():
            plain = view.pairs(comparison._replace(n_factors=0), part).slopes()
            t = np.where(part["of_class"] & ~(slopes.slope / plain.slope >= KEPT), plain.t, t)
        table.loc[part.index, "t_alone"] = t * np.sign(part["effect"])
        table.loc[part.index, "t_is_adjusted"] = n_factors > 0
    return table
