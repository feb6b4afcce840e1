"""Real features and real responses, shuffled within tissues, to which markers can be added."""

from typing import Any

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.gdsc_screen import Screen
from experiments.common.rivals import within


class Planted:
    """Some of a screen's lines, drugs and genes. Whole rows of responses are shuffled, so drugs stay related."""

    def __init__(self, screen: Screen, n_lines: int, n_drugs: int, n_genes: int, rng: np.random.Generator) -> None:
        lines = screen.table("expression").index.intersection(screen.table("events").index)
        self.tissue = screen.tissue[lines].sample(min(n_lines, len(lines)), random_state=rng)
        lines = self.tissue.index
        expression = screen.omics["expression"].loc[lines]
        self.expression = expression.sample(min(n_genes, expression.shape[1]), axis=1, random_state=rng)
        self.events = screen.omics["events"].loc[lines]
        order = np.arange(len(lines))
        for rows in self.tissue.groupby(self.tissue).indices.values():
            order[rows] = rng.permutation(rows)
        response = screen.response.loc[lines[order]].set_axis(lines)
        response = response.loc[:, response.notna().mean() > 0.9].sample(n_drugs, axis=1, random_state=rng)
        self.response = within(response, self.tissue) / within(response, self.tissue).std()

    def add(self, drug: str, level: pd.Series, share: float, inside: pd.Series | None = None) -> None:
        """Let a level account for a share of the response's variance within tissues, among the lines ``inside``."""
        inside = pd.Series(True, level.index) if inside is None else inside
        centred = within(level[inside], self.tissue[inside])
        self.response.loc[inside, drug] += centred / centred.std() * np.sqrt(share / (1 - share))

    def study(self, omics: dict[str, pd.DataFrame], **options: Any) -> pcs.Study:
        data = pcs.Dataset(omics, self.response, self.tissue.to_frame(), measure="ln IC50")
        return pcs.discover(data, n_jobs=1, progress=False, **options)
