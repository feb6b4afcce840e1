"""Match the drugs of two screens, which seldom name them alike."""

from collections.abc import Callable, Hashable, Sequence

import pandas as pd

from pcs_drug.data.drugs import describe_drugs, parent_compound
from pcs_drug.data.ids import extend_matches, keyed, match_names
from pcs_drug.data.labels import drug_names


def match_drugs(ours: Sequence[str], theirs: Sequence[str], drug_info: pd.DataFrame | None = None) -> dict[str, str]:
    """Return their name for each of our drugs that they have.

    Names are matched as they are spelled, then without an id or a salt, then through the synonyms of ``drug_info``
    (a table from `read_drugs`), and then through well-known codes and brands. A match must be unique on both sides.

    Examples
    --------
    >>> match_drugs(["Selumetinib", "Erlotinib (1168)", "Aspirin"], ["AZD-6244", "erlotinib HCl"])
    {'Selumetinib': 'AZD-6244', 'Erlotinib (1168)': 'erlotinib HCl'}
    """
    keys: list[Callable[[str], Hashable]] = [parent_compound]
    if drug_info is not None:
        names = list(dict.fromkeys([*ours, *theirs]))
        entries = describe_drugs(names, drug_info.assign(entry=drug_info.index))["entry"].dropna()
        keys.append(entries.to_dict().get)
    keys.append(lambda name: drug_names(parent_compound(name))[0])
    matches = match_names(ours, theirs)
    for key_of in keys:
        extend_matches(matches, keyed(ours, key_of), keyed(theirs, key_of))
    return {name: matches[name] for name in ours if name in matches}
