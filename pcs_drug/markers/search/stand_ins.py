"""The features that the data cannot tell from a lead."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

#: A feature that correlates this strongly with a lead stands in for it, whatever the response says.
_ALIKE = 0.7
#: A less alike one needs a share of the lead's z: by correlation, and never below the first of these.
_CORRELATIONS, _SHARES = (0.3, 0.5), (0.9, 0.7)
#: A table names so many stand-ins. In copy number, a lead can have a whole chromosome's genes.
_NAMED = 20


class StandIns(NamedTuple):
    """One lead's stand-ins. Each array has an entry for each."""

    columns: np.ndarray
    correlations: np.ndarray  #: with the lead
    strengths: np.ndarray  #: its z in the lead's place, as a share of the lead's

    def only(self, kept: np.ndarray) -> "StandIns":
        return StandIns(*(each[kept] for each in self))

    def closest_first(self, names: np.ndarray) -> "StandIns":
        """Order them by correlation, and equal ones by name. ``names`` are those of all features."""
        return self.only(np.lexsort((names[self.columns], -np.abs(self.correlations).round(5))))

    def as_text(self, names: np.ndarray) -> str:
        """List the first ones with their correlations, and count the rest."""
        first = zip(names[self.columns[:_NAMED]], self.correlations[:_NAMED], strict=True)
        text = ", ".join(f"{name} ({r:.2f})" for name, r in first)
        return text if len(self.columns) <= _NAMED else f"{text}, and {len(self.columns) - _NAMED} more"


def stand_ins(
    x: np.ndarray, y: np.ndarray, present: np.ndarray, leads: np.ndarray, correlations: np.ndarray, at: int
) -> StandIns:
    """Return the features that are more like one lead than like the drug's others, and could take its place.

    Parameters
    ----------
    x
        (features, lines) levels, each row of length 1.
    y, present
        (lines,) residuals of the response, and 1 where there is one.
    leads
        The columns of the drug's leads.
    correlations
        (leads, features).
    at
        The position in ``leads`` of the one in question.
    """
    r = correlations[at]
    near = np.setdiff1d(np.flatnonzero(np.abs(r) >= _CORRELATIONS[0]), leads)
    near = near[np.abs(correlations[:, near]).round(5).argmax(axis=0) == at]
    others = orth((x[np.delete(leads, at)] * present).T)
    rivals = x[np.append(near, leads[at])]
    left = 1 - np.square(rivals @ others).sum(axis=1)
    z = rivals @ (y - others @ (y @ others)) / np.sqrt(left.clip(min=1e-3))
    strengths = z[:-1] * np.sign(r[near] * z[-1]) / max(abs(z[-1]), 1e-12)
    as_strong = strengths >= np.interp(np.abs(r[near]), _CORRELATIONS, _SHARES)
    return StandIns(near, r[near], strengths).only(as_strong | (np.abs(r[near]) >= _ALIKE))
