"""Made-up studies whose truth is known: real features, real responses shuffled within tissue, and planted markers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

import pcs_drug as pcs
from experiments.common.gdsc_screen import Screen
from experiments.common.rivals import within

_RARE = 10
_FEWEST_CARRIERS = 5
_FEWEST_RESPONSES = 10


class Trial(NamedTuple):
    X: pd.DataFrame
    Y: pd.DataFrame
    samples: pd.DataFrame
    #: Every feature and gene set, standardised within tissues and free of what the study should hold fixed.
    levels: pd.DataFrame
    markers: dict[str, list[str]]


@dataclass(frozen=True)
class Scenario:
    """How to make a study. Lines, drugs and features are drawn anew for each."""

    lines: int = 460
    tissue: str = ""  #: if given, all lines are of this one
    drugs: int = 24
    features: int = 500
    table: str = "expression"
    screen: str = "gdsc2_ln_ic50"
    rare: bool = False  #: keep only the events with at most ten carriers
    worth: float = 0.03  #: each marker's share of the variance within tissues
    per_drug: int = 2
    shared: float = 0  #: if given, this share of the drugs have the same markers; otherwise half have their own
    responders: float = 0  #: if given, the outcome is whether a line is among this most sensitive share
    nuisance: str = ""  #: a sample column that moves responses and features: "batch" or "growth_rate"
    adjusted: bool = True
    related: bool = False  #: lines come in families of one to five, named in ``group``
    known_tissues: float = 1
    pathways: str = ""  #: search gene sets too, and plant "sets" or "genes"

    def make(self, screen: Screen, growth: pd.Series, sets: dict, plant: bool, rng: np.random.Generator) -> Trial:
        X, Y, samples = self._drawn(screen, growth, sets, rng)
        if self.related:
            X, Y, samples = _in_families(X, Y, samples, rng)
        tissue = samples["tissue"]
        levels = X.join(_scores(X, sets)) if self.pathways else X
        if self.nuisance == "growth_rate":
            rate = _standardised(samples[["growth_rate"]], tissue)
            levels = levels - rate @ (rate.T @ within(levels, tissue)) / len(rate)
        levels, noise = _standardised(levels, tissue), within(Y, tissue).std()
        markers = self._markers(X, levels, Y.columns, rng) if plant else {}
        slope = np.sqrt(self.worth / (1 - self.per_drug * self.worth))
        for drug, own in markers.items():
            signs = np.ones(len(own)) if self.shared else rng.choice([-1, 1], len(own))
            Y[drug] += noise[drug] * slope * (levels[own] @ signs)
        if self.nuisance == "growth_rate":
            Y -= np.outer(rate, noise)
        if self.nuisance == "batch":
            samples["batch"] = batch = _batches(tissue, rng)
            X = X + rng.normal(size=(batch.max() + 1, X.shape[1]))[batch] * within(X, tissue).std().to_numpy()
            Y += np.outer(batch - 1, noise)
        if self.responders:
            Y = (Y.rank(pct=True) <= self.responders).astype(float).where(Y.notna())
        samples["tissue"] = tissue.where(rng.random(len(tissue)) < self.known_tissues)
        return Trial(X, Y, samples, levels, markers)

    def study(self, trial: Trial, sets: dict, seed: int) -> pcs.Study:
        return pcs.discover(
            pcs.Dataset({self.table: trial.X}, trial.Y, trial.samples, batches=[]),
            adjust=self.nuisance if self.nuisance and self.adjusted else (),
            gene_sets=sets if self.pathways else None,
            seed=seed,
            n_jobs=1,
            progress=False,
        )

    def _drawn(
        self, screen: Screen, growth: pd.Series, sets: dict, rng: np.random.Generator
    ) -> tuple[pd.DataFrame, ...]:
        X = screen.table(self.table)
        samples = screen.tissue[X.index].to_frame()
        if self.nuisance == "growth_rate":
            samples = samples.join(growth.rename("growth_rate")).dropna()
        if self.tissue:
            samples = samples[samples["tissue"] == self.tissue]
        samples = samples.sample(self.lines, random_state=rng)
        X = X.loc[samples.index]
        if self.rare:
            X = X.loc[:, X.sum().between(1, _RARE)]
        if self.pathways:
            X = X[X.columns.intersection(sorted(set().union(*sets.values())))]
        elif self.features < X.shape[1]:
            X = X.sample(self.features, axis=1, random_state=rng)
        order = np.arange(len(X))
        for rows in samples.groupby("tissue").indices.values():
            order[rows] = rng.permutation(rows)
        Y = screen.response.loc[samples.index[order]].dropna(axis=1, thresh=_FEWEST_RESPONSES)
        Y = Y.sample(min(self.drugs, Y.shape[1]), axis=1, random_state=rng)
        names = [f"line{n}" for n in range(len(X))]  # a CCLE name would give the tissue away
        return X.set_axis(names), Y.set_axis(names), samples.set_axis(names)

    def _markers(self, X: pd.DataFrame, levels: pd.DataFrame, drugs: pd.Index, rng: np.random.Generator) -> dict:
        pool = levels.columns.difference(X.columns) if self.pathways == "sets" else X.columns
        pool = pool[X.sum() >= _FEWEST_CARRIERS] if self.table == "events" else pool
        if self.shared:
            same = rng.choice(pool, self.per_drug, replace=False).tolist()
            return dict.fromkeys(drugs[: round(self.shared * len(drugs))], same)
        return {drug: rng.choice(pool, self.per_drug, replace=False).tolist() for drug in drugs[::2]}


def _standardised(values: pd.DataFrame, tissue: pd.Series) -> pd.DataFrame:
    centred = within(values, tissue)
    return (centred / centred.std(ddof=0)).fillna(0)


def _scores(X: pd.DataFrame, sets: dict) -> pd.DataFrame:
    Z, members = (X - X.mean()) / X.std(), {name: X.columns.intersection(list(genes)) for name, genes in sets.items()}
    return pd.DataFrame(
        {name: Z[genes].to_numpy().mean(axis=1) for name, genes in members.items() if len(genes) >= 3}, X.index
    )


def _batches(tissue: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """Deal the lines into three batches. Each tissue has a favourite, as when a laboratory works through them."""
    codes = pd.factorize(tissue)[0]
    favourite = rng.integers(3, size=codes.max() + 1)[codes]
    return np.where(rng.random(len(codes)) < 0.3, favourite, rng.integers(3, size=len(codes)))


def _in_families(
    X: pd.DataFrame, Y: pd.DataFrame, samples: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, ...]:
    """Make each line mostly a copy of its family's first, in both features and responses."""
    founder = np.arange(len(X))
    for rows in samples.groupby("tissue").indices.values():
        for family in np.split(rows, np.cumsum(rng.integers(1, 6, len(rows)))):
            founder[family] = family[:1]
    X, Y = (0.75 * table.iloc[founder].set_axis(table.index) + 0.25 * table for table in (X, Y))
    return X, Y, samples.assign(group=[f"patient{n}" for n in founder])
