"""Pool several screens into one dataset, whose response is their consensus."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.consensus import Consensus, agreement
from pcs_drug.data.dataset import Dataset, frozen
from pcs_drug.data.design import Design
from pcs_drug.data.drugs import MIN_LINES, is_concentration
from pcs_drug.data.ids import as_text
from pcs_drug.data.measure import Measure
from pcs_drug.data.merging import Lines, merged_omics, merged_samples, merged_split
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import UNKNOWN
from pcs_drug.data.synonyms import match_drugs
from pcs_drug.decisions import Decision
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

#: Screens whose typical drug correlates less than this run against each other.
_OPPOSED = -0.15


def pool(datasets: Mapping[str, Dataset] | Sequence[Dataset], *, drug_info: pd.DataFrame | None = None) -> "Pool":
    """Return a `Dataset` of several screens' consensus, which remembers the screens.

    It has every line and every drug of any of them. Each screen is standardised within tissues, and counts for a drug
    by how well it agrees with the others. The consensus is in SDs within tissues, and runs as the first screen does.

    Parameters
    ----------
    datasets
        The screens by name. They may differ in measure and direction, and in their names for lines and drugs. A test
        line of any of them is a test line of the pool.
    drug_info
        A table from `read_drugs`, whose synonyms match drugs that well-known names do not.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> first = pcs.datasets.simulate(n_drugs=2)
    >>> second = pcs.Dataset(dict(first.omics), -first.response[:100], first.samples, measure="ln IC50")
    >>> pooled = pcs.pool({"ours": first, "theirs": second})
    >>> list(pooled.screens), str(pooled.measure)
    (['ours', 'theirs'], 'consensus (high is sensitive)')
    """
    if isinstance(datasets, list | tuple):
        datasets = {f"screen {number}": data for number, data in enumerate(datasets, 1)}
    if not (
        isinstance(datasets, Mapping) and datasets and all(isinstance(each, Dataset) for each in datasets.values())
    ):
        raise InputError("pool takes a dict of Datasets by name, such as {'GDSC1': first, 'GDSC2': second}.")
    if not isinstance(drug_info, pd.DataFrame | None):
        raise InputError(f"drug_info is a table from read_drugs, not a {type(drug_info).__name__}.")
    return Pool({str(name): data for name, data in datasets.items()}, drug_info)


class Pool(Dataset):
    """A dataset whose response is the consensus of several screens. `pool` makes one.

    Attributes
    ----------
    consensus
        Each screen on the pool's `lines` and `drugs`, in units that compare, with its weight.
    """

    def __init__(self, screens: Mapping[str, Dataset], drug_info: pd.DataFrame | None = None) -> None:
        record = Provenance("pool")
        self._screens = dict(screens)
        self._common = Lines.of(screens, record)
        self._drug_names = _common_drugs(screens, drug_info, record)
        omics, kinds = merged_omics(screens, self._common, record)
        samples, batches = merged_samples(screens, self._common, record)
        self._turned = {name: self._turned_response(name, record) for name in screens}

        # The consensus needs the tissues and groups, so the first screen's values stand in until those are settled.
        stacked = pd.concat(self._turned.values())
        draft = Provenance("response", aliases=dict(self._common.names)).attach(stacked.groupby(level=0).first())
        measure = Measure("consensus", next(iter(screens.values())).measure.higher_is_sensitive)
        grouped = all(data.groups_duplicates for data in screens.values())
        super().__init__(omics, draft, samples, kinds=kinds, batches=batches, group_duplicates=grouped)
        self._measure = measure
        roles = merged_split(screens, self._common, self._samples["group"])
        if roles is not None:
            self._samples = self.with_split(roles)._samples
            record.note(f"Kept {count((roles == 'test').sum(), 'test line')} sealed, which some screen had sealed.")
        self._learn(np.ones(len(self.lines), dtype=bool) if roles is None else (roles != "test").to_numpy())
        self._describe(record)
        self._decisions = (*self._screens_decisions(), *record.decisions, *self._of_samples())

    @property
    def screens(self) -> Mapping[str, Dataset]:
        """The datasets that were pooled, by name."""
        return MappingProxyType(self._screens)

    def agreement(self) -> pd.DataFrame:
        """Return a row for each drug and each screen that has it.

        ``name`` is what the screen calls the drug, ``correlation`` its agreement with the other screens' consensus
        within tissues, and ``weight`` its share in the consensus. Test lines take no part.
        """
        consensus = self.consensus
        parts = []
        for position, screen in enumerate(self._screens):
            both = np.array([consensus.scores[position], consensus.within_tissues(without=position)])
            correlations, n_lines = agreement(both[:, consensus.training])
            columns = {
                "drug": self.drugs,
                "screen": screen,
                "name": pd.Series({ours: name for name, ours in self._drug_names[screen].items()}).reindex(self.drugs),
                "n_lines": n_lines[0, 0].astype(int),
                "correlation": np.where(n_lines[0, 1] >= MIN_LINES, correlations[0, 1], np.nan),
                "weight": consensus.shares[position],
            }
            parts.append(pd.DataFrame(columns).reset_index(drop=True))
        return pd.concat(parts).sort_index(kind="stable").dropna(subset="name").reset_index(drop=True)

    def blind_to(self, test: np.ndarray) -> "Pool":
        """Return the pool with a consensus, and `corrections`, that have learnt nothing from the lines in ``test``."""
        data = super().blind_to(test)
        assert isinstance(data, Pool)
        if (self.consensus.training != ~test).any():
            data = copy.copy(data)
            data._learn(~test)
        return data

    def relatives_in(self, other: Dataset, lines: Iterable[str]) -> list[str]:
        """Return the other dataset's lines that are one of our ``lines``, or that any screen knows to be related."""
        lines = list(lines)
        related = set(super().relatives_in(other, lines))
        for screen, data in self._screens.items():
            wanted = pd.Series(self._common.ids[screen]).isin(lines)
            related.update(data.relatives_in(other, wanted.index[wanted]))
        return sorted(related)

    def names_and_relatives(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """Return each line's names, and those of its patient's other lines, as any screen knows them."""
        names, relatives = super().names_and_relatives()
        for screen, data in self._screens.items():
            for line, others in data.names_and_relatives()[1].items():
                ours = self._common.ids[screen][line]
                if others and ours in relatives:
                    relatives[ours] = sorted({*relatives[ours], *others} - set(names[ours]))
        return names, relatives

    def _turned_response(self, screen: str, record: Provenance) -> pd.DataFrame:
        """Return a screen's response under the common names, running as the first one's does."""
        first = next(iter(self._screens.values()))
        data = self._screens[screen]
        directions = first.measure.higher_is_sensitive, data.measure.higher_is_sensitive
        if None in directions and first.measure != data.measure:
            raise InputError(
                f"Cannot tell whether {screen} runs the same way as the first screen: {data.measure} against "
                f"{first.measure}. State both, as in Dataset(..., measure='AUC'), or with "
                "Measure('score', higher_is_sensitive=True); on the command line, --read NAME.higher_is_sensitive=true."
            )
        response = self._common.renamed(screen, data.response).rename(columns=self._drug_names[screen])
        if is_concentration(data.measure, response):
            record.note(f"Took the log of {screen}'s {data.measure.name}.", why="Its few largest values would decide.")
            response = np.log(response)
        return response if directions[0] == directions[1] else -response

    def _learn(self, training: np.ndarray) -> None:
        """Set the response to the consensus, as the lines marked in ``training`` have it."""
        # Every line needs a consensus, so a tissue or a batch that is not known counts as one more.
        tissue = self._samples["tissue"].replace(UNKNOWN, "") if "tissue" in self._samples else ""
        samples = pd.DataFrame({"tissue": tissue, "group": self.lines}, self.lines)
        tissues = Design.of(("tissue",), samples, training)
        designs = []
        for screen, data in self._screens.items():
            batches = self._common.renamed(screen, data.samples[list(data.batches)]).reindex(self.lines).map(as_text)
            designs.append(
                Design.of(("tissue", *batches), samples.join(batches), training) if data.batches else tissues
            )
        responses = [table.reindex(self.lines, columns=list(self.drugs)).to_numpy() for table in self._turned.values()]
        self.consensus = Consensus.of(np.array(responses), designs, tissues, training)
        self._response = frozen(pd.DataFrame(self.consensus.values, *self._response.axes))
        self._fingerprints = {}

    def _describe(self, record: Provenance) -> None:
        table = self.agreement()
        record.note(
            f"The response is the consensus of {some(self._screens, 20)}, in SDs within tissues. It runs as the first "
            f"does. They share {(table['drug'].value_counts() > 1).sum():,} of {count(len(self.drugs), 'drug')}.",
            why="A screen counts for a drug by how well it agrees with the others. data.agreement() has the weights.",
            stage="collection",
        )
        for screen, rows in table.dropna().groupby("screen", sort=False):
            typical = rows["correlation"].median()
            fact = f"{screen} correlates {typical:.2f} with the others"
            fact += f", at the median of {len(rows):,} drugs." if len(rows) > 1 else "."
            record.note(fact, stage="collection")
            if typical < min(_OPPOSED, -3 / np.sqrt(rows["n_lines"].median())):
                caution(f"{fact} One of them may run the other way: check each screen's measure.")

    def _screens_decisions(self) -> list[Decision]:
        """What each screen's own dataset decided. A file that several share is told of once."""
        screens_by_decision: dict[Decision, list[str]] = {}
        for screen, data in self._screens.items():
            for decision in data._decisions:
                screens_by_decision.setdefault(decision, []).append(screen)
        return [
            each if len(screens) == len(self._screens) else replace(each, topic=f"{each.topic} ({', '.join(screens)})")
            for each, screens in screens_by_decision.items()
        ]

    def _of_samples(self) -> list[Decision]:
        """What merging showed of the samples, such as one line under two screens' names. The rest was said before."""
        said = {each.choice for data in self._screens.values() for each in data.decisions}
        return [each for each in self._decisions if each.topic == "samples" and each.why and each.choice not in said]


def _common_drugs(
    screens: Mapping[str, Dataset], drug_info: pd.DataFrame | None, record: Provenance
) -> dict[str, dict[str, str]]:
    """Return, by screen, each drug's name in the first screen that has it."""
    common: dict[str, dict[str, str]] = {}
    known: list[str] = []
    for screen, data in screens.items():
        matches = {theirs: ours for ours, theirs in match_drugs(known, data.drugs, drug_info).items()}
        common[screen] = {drug: matches.get(drug, drug) for drug in data.drugs}
        known += [drug for drug in data.drugs if drug not in matches]
        renamed = [f"{theirs} = {ours}" for theirs, ours in matches.items() if theirs != ours]
        if renamed:
            record.note(
                f"Matched {count(len(renamed), 'drug')} of {screen} by another name.", renamed, stage="collection"
            )
    if len(screens) > 1 and len(known) == sum(len(data.drugs) for data in screens.values()):
        caution(
            f"The screens have no drug in common, so no drug has a consensus: they have {some(known, 8)}. Give a drug "
            "the same name in each, or list its synonyms in drug_info=."
        )
    return common
