"""A study's definition of the PC-index."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pcs_drug.decisions import Decision
from pcs_drug.metrics import dream_pair_score, stadrip_pair_score

AS_THE_AUTHORS_DID = "As the authors did."


class PcIndex(NamedTuple):
    """How the PC-index and its weights are defined; see `pcs_drug.metrics.wpc_index`.

    Attributes
    ----------
    pair_score
        The score of a pair of cell lines. By default DREAM's, which is a probability.
    weigh_by_model
        Whether each drug is weighted by the model being scored, and not by the true ranking.
    """

    pair_score: Callable[..., np.ndarray] = dream_pair_score
    weigh_by_model: bool = False

    @property
    def decisions(self) -> Iterator[Decision]:
        """Its departures from DREAM's definition."""
        if self.pair_score is stadrip_pair_score:
            choice = "The pair score runs from -0.21 to 1.21."
            usual = "DREAM's pair score, which is a probability."
            yield Decision("modelling", "PC-index", choice, (usual,), AS_THE_AUTHORS_DID, "paper")
        if self.weigh_by_model:
            choice = "Each drug is weighted by the model being scored."
            usual = "Weights from the true ranking."
            yield Decision("modelling", "WPC weights", choice, (usual,), AS_THE_AUTHORS_DID, "paper")
