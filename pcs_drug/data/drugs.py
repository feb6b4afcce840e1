"""Check a drug response: which drugs can be modelled, and what its scale hides."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pcs_drug.data.ids import simplify, unambiguous, without_id
from pcs_drug.data.measure import Measure, meaning_of
from pcs_drug.data.provenance import Provenance
from pcs_drug.data.responders import is_binary
from pcs_drug.errors import InputError
from pcs_drug.wording import count, some

MIN_LINES = 10
_CAP_SHARE = 0.1
_WIDE_RANGE = 1000
_SPREAD_FOR_LOG = 10
_SALT = re.compile(
    r"[-_ ]+\(?((di|tri)?hydrochloride|\d?hcl|(di)?mesylate|(di)?tosylate|(di)?maleate|malate|sulfate|citrate|tartrate"
    r"|succinate|fumarate|(di)?sodium|(mono)?hydrate|free base)\)?$",
    re.IGNORECASE,
)


def unusable_drugs(response: pd.DataFrame, record: Provenance) -> dict[str, str]:
    """Return the drugs that cannot be modelled, each with its reason."""
    needed = min(MIN_LINES, len(response) // 2 + 1)  # in a table of a few lines, a few is all that there is
    measured = response.count()
    constant = response.min() == response.max()
    skipped = {
        drug: f"measured in only {count(measured[drug], 'cell line')}"
        if measured[drug] < needed
        else "its response is constant"
        for drug in response.columns[(measured < needed) | constant]
    }
    if len(skipped) == response.shape[1]:
        reasons = "; ".join(f"{drug!r}: {reason}" for drug, reason in list(skipped.items())[:5])
        raise InputError(
            f"No drug can be modelled on the {count(len(response), 'cell line')} that the tables share ({reasons}). "
            "Check the response's values, and that the tables name their cell lines alike."
        )
    for drug, reason in skipped.items():
        record.note(f"Skipped {drug}: {reason}.", [drug])
    return skipped


def is_concentration(measure: Measure, response: pd.DataFrame) -> bool:
    """Tell whether a response holds IC50s or the like as concentrations, and not as their logs."""
    meaning = meaning_of(measure.name)
    if meaning is None or meaning.quantity != "concentration" or meaning.log_base or meaning.negated:
        return False
    return not (response.to_numpy() <= 0).any()


def needs_log(measure: Measure, response: pd.DataFrame) -> bool:
    """Tell whether a response holds concentrations that spread so widely that the largest few would decide."""
    return is_concentration(measure, response) and (response.max() / response.min()).median() >= _SPREAD_FOR_LOG


def note_scale(response: pd.DataFrame, measure: Measure, record: Provenance) -> None:
    """Record values piled up at a drug's maximum, and values that span orders of magnitude."""
    at_cap = (response == response.max()).sum()
    share = at_cap / response.count()
    capped = response.columns[(share >= _CAP_SHARE) & (at_cap >= 3) & (response.nunique() > 2)]
    if len(capped):
        overall = at_cap[capped].sum() / response[capped].count().sum()
        record.note(
            f"For {count(len(capped), 'drug')}, {overall:.0%} of the values sit at the drug's cap, its highest value. "
            "Nothing was clipped or removed.",
            [f"{drug} ({share[drug]:.0%} at {response[drug].max():g})" for drug in capped],
            why="A value at the top dose is only a bound. An area under the dose-response curve has no such cap.",
        )
    if needs_log(measure, response):
        record.note(
            f"{measure.name} is a concentration, so a study takes its log. A predictor gives concentrations back.",
            why="As concentrations, the few most resistant lines would decide. To take them as they are: "
            "responses={'as measured': None}, or --no-log-response.",
        )
        return
    positive = response.loc[:, response.min() > 0]
    skewed = positive.mean() > 2 * positive.median()
    wide = positive.columns[(positive.max() >= _WIDE_RANGE * positive.min()) & skewed]
    if len(wide):
        record.note(
            f"The response spans three or more orders of magnitude for {count(len(wide), 'drug')} ({some(wide, 3)}). "
            "Its measure is not known to be a concentration, so it was left as it is; consider responses='log'.",
            wide,
            why="On this scale, the few largest values decide a least-squares fit.",
        )


def landmarks_of(response: pd.DataFrame) -> list[tuple[str, str, float]]:
    """Return some responses from all over a table, by which `current_measure` can tell a later transformation."""
    values = response.to_numpy()
    rows, columns = np.nonzero(~np.isnan(values))
    chosen = np.random.default_rng(0).permutation(len(rows))[:2000]
    cells = zip(rows[chosen], columns[chosen], strict=True)
    drugs, lines = response.columns.tolist(), response.index.tolist()
    return [(drugs[column], lines[row], float(values[row, column])) for row, column in cells]


def measure_of(stated: Measure | str | None, response: pd.DataFrame, record: Provenance) -> Measure:
    """Return what a response holds: as stated, or else as it was read. One of 0 and 1 gets names for its classes."""
    measure = Measure.named(stated) if isinstance(stated, str) else stated or current_measure(response, record)
    if not is_binary(response.to_numpy()):
        measure = replace(measure, classes=None)
    elif stated and record.measure.classes and not measure.classes:  # words say more than a name does
        measure = replace(current_measure(response, record), name=measure.name)
    if is_binary(response.to_numpy()) and not measure.classes:
        high = measure.higher_is_sensitive is not False
        measure = Measure(
            measure.name, high, ("non-responder", "responder") if high else ("responder", "non-responder")
        )
    if measure != Measure():
        record.note(f"The measure is {measure}.", stage="collection", by="user" if stated else "default")
    return measure


def describe_drugs(drugs: Sequence[str], table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a table from `read_drugs` for these drugs, found by name or synonym; NaN for the others.

    >>> table = pd.DataFrame({"target": ["EGFR"], "synonyms": ["Tarceva, OSI-774"]}, ["Erlotinib"])
    >>> describe_drugs(["ERLOTINIB (1168)", "OSI774", "Erlotinib HCl", "Aspirin"], table)["target"].tolist()
    ['EGFR', 'EGFR', 'EGFR', nan]
    """
    table = table[~table.index.duplicated()]
    names = [(str(name), name) for name in table.index]
    listed = table["synonyms"].dropna().to_dict() if "synonyms" in table else {}
    synonyms = [(word, name) for name, words in listed.items() for word in words.split(", ")]
    rows: dict[str, object] = {}
    for key in (str, simplify, parent_compound):
        for spellings in (names, synonyms):
            known = unambiguous((key(word), name) for word, name in spellings)
            rows = {drug: known[key(drug)] for drug in drugs if key(drug) in known} | rows
    return table.reindex([rows.get(drug) for drug in drugs]).set_axis(list(drugs))


def parent_compound(name: str) -> str:
    """Return a drug's simplified name without its id, its salt, or the dose and screen that PRISM appends."""
    return simplify(_SALT.sub("", without_id(name.partition("::")[0])))


def current_measure(response: pd.DataFrame, record: Provenance) -> Measure:
    """Return the reader's measure, corrected if the values have since been transformed, as by ``1 - auc``."""
    marks = pd.DataFrame(record.landmarks, columns=["drug", "line", "then"])
    rows, columns = response.index.get_indexer(marks["line"]), response.columns.get_indexer(marks["drug"])
    marks = marks.assign(now=response.to_numpy()[rows, columns])[(rows >= 0) & (columns >= 0)].dropna()
    if 2 * (marks["then"] != marks["now"]).sum() <= len(marks):
        return record.measure
    steps = marks.sort_values("then").groupby("drug")["now"].diff()
    rises, falls = bool((steps > 0).any()), bool((steps < 0).any())
    before = record.measure.higher_is_sensitive
    measure = Measure(
        f"transformed {record.measure.name}", None if before is None or rises == falls else before == rises
    )
    record.note(f"The values changed after they were read as {record.measure}, so they are taken as {measure}.")
    return measure
