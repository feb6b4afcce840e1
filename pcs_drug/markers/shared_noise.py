"""Take out of a reference's evidence the luck that it shares with the study.

Similar drugs on the same lines have much of their noise in common. So a feature that goes with one by chance leans the
same way for the other, and lending it would count that luck twice. If the two z-scores correlate by rho, then

    (z_reference - rho z_study) / sqrt(1 - rho²)

is independent of the study's z, and may weigh it. Here rho is the responses' correlation, times the root of the share
of the reference drug's lines that the study has.
"""

import numpy as np

from pcs_drug.markers.search.prior import unit_length
from pcs_drug.markers.search.rounds import profiles
from pcs_drug.markers.search.space import SearchSpace

#: A study's larger z counts as this, since it needs no help.
_SURE_BY_ITSELF = 5.0
_HIGHEST_CORRELATION = 0.99


def independent_z(
    space: SearchSpace, sources: np.ndarray, n_lines: np.ndarray, columns: np.ndarray, z: np.ndarray
) -> np.ndarray:
    """Return the sizes of a reference's z-scores, less what any of the study's drugs accounts for.

    Parameters
    ----------
    space
        The study's view.
    sources, n_lines
        The reference's drugs as positions in the panel, and the numbers of lines behind their markers.
    columns, z
        Their (drugs, markers) features and signed z-scores.
    """
    drugs = np.arange(len(space.responses[0]))
    least = np.abs(z)
    for patterns in sorted({0, space.patterns_for_likeness}):
        held = space._replace(patterns_for_likeness=patterns)
        ours = unit_length(profiles(held, drugs))
        theirs = unit_length(profiles(held, sources))
        overlap = np.minimum(np.count_nonzero(theirs, axis=1) / np.maximum(n_lines, 1), 1)
        correlations = (ours @ theirs.T * np.sqrt(overlap)).clip(-_HIGHEST_CORRELATION, _HIGHEST_CORRELATION)
        our_z = ours @ space.features[0].x.T * np.sqrt(np.count_nonzero(ours, axis=1, keepdims=True))
        for rho, scores in zip(correlations[:, :, None], our_z.clip(-_SURE_BY_ITSELF, _SURE_BY_ITSELF), strict=True):
            least = np.minimum(least, (z - rho * scores[columns]) * np.sign(z) / np.sqrt(1 - rho**2))
    return least.clip(min=0)
