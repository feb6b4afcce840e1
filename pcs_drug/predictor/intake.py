"""New lines' tables: matched to the training features, checked, and laid out as the models take them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.caution import caution
from pcs_drug.data.feature_names import Symbols, match_features, symbols_of
from pcs_drug.data.ids import as_text, simplify
from pcs_drug.data.kinds import COUNTS, Correction
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.samples import UNKNOWN, SampleTable
from pcs_drug.data.tables import clean_table
from pcs_drug.errors import InputError
from pcs_drug.predictor.scales import FEWEST_TO_ALIGN, Profile
from pcs_drug.wording import count, some

_MOSTLY = 0.5
#: Whether to align every omics table, or the names of those to align.
Align = bool | str | Collection[str]


@dataclass(frozen=True, eq=False)
class Source:
    """An omics table or a sample column that some view takes.

    Attributes
    ----------
    features
        The table's features. A column of numbers is one under its own name; one of labels gives ``column=label`` each.
    symbols
        Each feature's gene symbols.
    column
        The sample column. None for an omics table.
    """

    features: tuple[str, ...]
    symbols: tuple[Symbols, ...]
    profile: Profile
    column: str | None = None

    def verify(self) -> None:
        """Raise ValueError if features were added, removed or swapped, which their summaries and symbols show."""
        if len(set(self.features)) != len(self.features) or len(self.features) != self.profile.quantiles.shape[1]:
            raise ValueError("its features do not match their summaries")
        if self.column is None:
            pairs = [(symbols_of(key), kept) for key, kept in zip(self.features, self.symbols, strict=True)]
            spelled = sorted(name for name, kept in pairs if name != kept)
            if spelled and spelled == sorted(kept for name, kept in pairs if name != kept):
                raise ValueError("some features have changed places")

    def matched(self, frame: pd.DataFrame, symbols: Iterable[Symbols]) -> pd.DataFrame:
        """Return the columns of ``frame`` that match our features, named and ordered like those."""
        ours = pd.Index(self.features)
        same = ours.isin(frame.columns)
        if same.sum() in (len(ours), frame.shape[1]):  # parsing every name would take longer than predicting
            return frame[ours[same]]
        matches = match_features(self.features, frame.columns.tolist(), self.symbols, list(symbols))
        return frame[list(matches.values())].set_axis(list(matches), axis=1)

    def encoded(self, samples: pd.DataFrame) -> pd.DataFrame:
        """Return a sample column's features. A label that no training line had counts as missing."""
        given = samples[self.column]
        if self.features == (self.column,):
            if given.dtype.kind != "f":
                raise InputError(f"The sample column {self.column!r} must hold numbers; it has {some(given.dropna())}.")
            return given.to_frame()
        known = [name.removeprefix(f"{self.column}=") for name in self.features]
        labels = given.dropna().map(as_text)
        spelling = {simplify(label): code for code, label in enumerate(known)}
        if len(spelling) < len(known):  # such as ER+ and ER-
            spelling = {}
        codes = labels.map(lambda label: known.index(label) if label in known else spelling.get(simplify(label), -1))
        unknown = sorted(set(labels[codes < 0]) - {UNKNOWN})
        if unknown:
            caution(
                f"No training line has the {self.column} {some(unknown)}, so it counts as missing. "
                f"The models know {some(known, 30)}."
            )
        code = codes.reindex(given.index, fill_value=-1).to_numpy()[:, None]
        return pd.DataFrame(np.where(code < 0, np.nan, code == np.arange(len(known))), given.index, list(self.features))


class Batch(NamedTuple):
    """New lines, ready to predict."""

    lines: pd.Index
    values: dict[str, np.ndarray]  #: by source, (lines, features), with NaN for what is missing
    served: dict[str, np.ndarray]  #: by view, marks the lines that have its sources
    absent: dict[str, np.ndarray]  #: by omics table, marks the features for which it had no column
    record: dict[str, Any]  #: what was done to the tables


@dataclass(frozen=True, eq=False)
class Intake:
    """What a predictor's views are made of. A sample column's source is named ``samples:column``."""

    sources: Mapping[str, Source]
    views: Mapping[str, tuple[str, ...]]
    ignored: tuple[str, ...]  #: the dataset's other tables, which may be given too
    corrections: Mapping[str, Correction] = field(default_factory=dict)  #: by table, what its dataset did to each line

    def read(
        self,
        omics: Mapping[str, pd.DataFrame],
        samples: pd.DataFrame | None,
        *,
        max_missing: float,
        align: Align,
        check_scale: bool,
    ) -> Batch:
        """Match and check the tables. Raise `InputError` for anything that would give a wrong number."""
        if not 0 <= max_missing <= 1:
            raise InputError(f"max_missing is a share between 0 and 1; got {max_missing}.")
        tables = [name for name, source in self.sources.items() if source.column is None]
        if not isinstance(omics, Mapping) or not set(omics) <= {*tables, *self.ignored}:
            raise InputError(f"predict takes a dict of tables by name, like the dataset's, whose names are {tables}.")
        to_align = set(omics) if align is True else {align} if isinstance(align, str) else set(align or ())
        if not to_align <= set(omics):
            raise InputError(f"align is True, or names some of the new tables {list(omics)}; got {align!r}.")
        given = {name: clean_table(name, frame) for name, frame in omics.items()}
        for name, correction in self.corrections.items():
            if name in given and (name not in to_align or correction.kind == COUNTS):  # a limit is one platform's own
                given[name] = Provenance.of(given[name], name).attach(correction(given[name], name))
        lines, described = _lines(given, samples)
        at_hand = {*given, *(name for name, source in self.sources.items() if source.column in described)}
        views = {view: needs for view, needs in self.views.items() if at_hand.issuperset(needs)}
        if not views or lines.empty:
            raise InputError(
                f"The tables {list(omics)} make up none of the study's views, which need {dict(self.views)}."
                + " Give sample columns as samples=." * (len(tables) < len(self.sources))
            )

        batch = Batch(lines, {}, {}, {}, {"aligned": {}, "unchecked": [], "missing": {}, "bounded": {}})
        for name in dict.fromkeys(name for needs in views.values() for name in needs):
            source = self.sources[name]
            if source.column is None:
                frame = _matched(name, source, given[name], max_missing)
                batch.absent[name] = ~pd.Index(source.features).isin(frame.columns)
            else:
                frame = source.encoded(described).dropna(how="all")
            frame = _on_our_scale(name, source, frame, name in to_align, check_scale, batch.record)
            values = frame.reindex(lines).to_numpy()
            batch.values[name] = source.profile.bounded(values)
            bounded = int(np.nansum(np.abs(batch.values[name] - values) > 0))
            if bounded:
                batch.record["bounded"][name] = bounded
            missing = frame.columns[frame.isna().all()].tolist()
            if missing:
                batch.record["missing"][name] = missing
        for view, needs in views.items():
            has = [np.isfinite(batch.values[name]).any(axis=1) | (name not in given) for name in needs]
            batch.served[view] = np.all(has, axis=0)
        unserved = lines[~np.any(list(batch.served.values()), axis=0)]
        if len(unserved):
            raise InputError(
                f"No view can predict {some(sorted(unserved))}: the views need measurements in {dict(self.views)}. "
                "Leave those lines out, or give each line the same id in every table."
            )
        return batch


def _lines(given: Mapping[str, pd.DataFrame], samples: pd.DataFrame | None) -> tuple[pd.Index, pd.DataFrame]:
    """Return the new lines, and their sample columns as a Dataset would hold them."""
    lines = pd.Index(list(dict.fromkeys(line for frame in given.values() for line in frame.index)))
    if samples is None:
        return lines, pd.DataFrame(index=lines)
    record = Provenance("samples")
    table = SampleTable(samples, record)
    table.table = table.table.drop(columns="split", errors="ignore")
    lines = lines if given else table.table.index
    return lines, table.describe(lines.tolist(), {}, {}, record)


def _matched(name: str, source: Source, given: pd.DataFrame, max_missing: float) -> pd.DataFrame:
    """A column without values stays, to be imputed: dropping it would let other lines change a line's prediction."""
    attached = Provenance.of(given, name).symbols
    frame = source.matched(given, (tuple(attached.get(key) or symbols_of(key)) for key in given.columns))
    frame = frame.dropna(how="all")
    ours = pd.Index(source.features)
    gaps = frame.reindex(columns=ours).isna()
    missing = ours[gaps.all()]
    if frame.empty or len(missing) > max_missing * len(ours):
        hint = "Its cell lines must be rows" if given.index.isin(ours).any() else f"It has {some(given.columns)}"
        raise InputError(
            f"The new {name!r} table lacks {len(missing)} of the study's {len(ours)} features, and max_missing "
            f"allows {max_missing:.0%}: {some(missing)}. {hint}."
        )
    sparse = frame.index[gaps.mean(axis=1) > max(max_missing, _MOSTLY)]
    if len(sparse):
        raise InputError(
            f"In the new {name!r} table, most of the study's features are missing for {some(sparse)}. "
            "Leave those lines out, or raise max_missing."
        )
    return frame


def _on_our_scale(
    name: str, source: Source, frame: pd.DataFrame, align: bool, check: bool, record: dict[str, Any]
) -> pd.DataFrame:
    frame = frame.reindex(columns=list(source.features))
    profile = source.profile
    if frame.empty or (source.column is not None and source.features != (source.column,)):
        return frame
    if align and profile.can_align(frame):
        if len(frame) < FEWEST_TO_ALIGN:
            raise InputError(
                f"Aligning ranks each feature within the cohort, which takes at least {FEWEST_TO_ALIGN} lines; the "
                f"new {name!r} table has {len(frame)}. Give the whole cohort, or convert it to the training units."
            )
        record["aligned"][name] = (
            f"Each feature's ranks among {count(len(frame), 'new line')} were mapped to its training quantiles. "
            "Only the order of the predictions means anything, and the intervals are not calibrated."
        )
        return profile.aligned(frame)
    if not check:
        record["unchecked"].append(name)
        return frame
    problem = profile.mismatch(frame)
    if problem:
        remedies = ["Put it on the same scale: one may be logged or standardised and the other not, or in other units."]
        if source.column is None and profile.can_align(frame):
            remedies.append(
                f"For a cohort of {FEWEST_TO_ALIGN} or more lines from another platform, pass align=True (on the "
                "command line, --align), which maps each feature to its training distribution."
            )
        remedies.append("If you know that the difference is biology, pass check_scale=False (--no-scale-check).")
        raise InputError(
            f"The new {name!r} table is not on the training table's scale: {problem}. {' '.join(remedies)}"
        )
    return frame
