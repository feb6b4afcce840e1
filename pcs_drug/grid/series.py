"""Sort perturbations into kinds: a hundred bootstraps are one kind, and each of a user's functions is another."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pcs_drug.data.perturbations import Perturbation
from pcs_drug.engine.fingerprint import Versioned

#: The number of a repeat: as vflow's ``build_vset`` writes it, or at the end of a label.
_REPEAT = re.compile(r"(?:, )?\b(?:rep|seed|random_state)=\d+(?:, (?=func))?|[\s_#-]*(?<![\d.=])(\d+)$")


def kinds_of(perturbations: Mapping[str, Any]) -> dict[str, str]:
    """Return each label's kind. Repeats of one thing share their label, less its number; the others keep their own."""
    series: dict[tuple[str, Any], list[str]] = {}
    for label, choice in perturbations.items():
        series.setdefault((_REPEAT.sub("", label), _action(choice)), []).append(label)
    kinds = {label: label for label in perturbations}
    for (stem, action), labels in series.items():
        numbers = sorted(int(found[1]) for found in map(_REPEAT.search, labels) if found and found[1])
        counted = not numbers or (len(numbers) > 1 and numbers[-1] - numbers[0] == len(numbers) - 1)
        if isinstance(action, Perturbation) or counted:  # "drop 5" and "drop 20" are not repeats
            taken = not stem or (stem in kinds.values() and stem not in labels)
            kinds |= dict.fromkeys(labels, labels[0] if taken else stem)
    return kinds


def _action(choice: Any) -> Any:
    if isinstance(choice, Perturbation):
        return replace(choice, number=0)
    if isinstance(choice, Versioned):
        return _action(choice.code)
    if isinstance(choice, partial):
        settings = {name: value for name, value in choice.keywords.items() if name not in ("random_state", "seed")}
        return _action(choice.func), repr((choice.args, settings))
    return getattr(choice, "__code__", type(choice))
