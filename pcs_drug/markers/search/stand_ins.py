"""The features that the data cannot tell from a lead."""

import numpy as np
from scipy.linalg import orth

#: A feature that correlates this strongly with a lead stands in for it, whatever the response says.
_ALIKE = 0.7
#: A less alike one needs a share of the lead's z: by correlation, and never below the first of these.
_CORRELATIONS, _SHARES = (0.3, 0.5), (0.9, 0.7)


def stand_ins(
    x: np.ndarray, y: np.ndarray, present: np.ndarray, leads: np.ndarray, correlations: np.ndarray, at: int
) -> np.ndarray:
    """Return the features that are more like lead ``at`` than like the drug's others, and could take its place.

    ``x`` is (features, lines) with rows of length 1, ``y`` the residuals, and ``correlations`` (leads, features).
    """
    r = correlations[at]
    near = np.setdiff1d(np.flatnonzero(np.abs(r) >= _CORRELATIONS[0]), leads)
    near = near[np.abs(correlations[:, near]).round(5).argmax(axis=0) == at]
    others, rivals = orth((x[np.delete(leads, at)] * present).T), x[np.append(near, leads[at])]
    left = 1 - np.square(rivals @ others).sum(axis=1)
    z = rivals @ (y - others @ (y @ others)) / np.sqrt(left.clip(min=1e-3))
    as_strong = z[:-1] * np.sign(r[near] * z[-1]) >= np.interp(np.abs(r[near]), _CORRELATIONS, _SHARES) * abs(z[-1])
    return near[as_strong | (np.abs(r[near]) >= _ALIKE)]
