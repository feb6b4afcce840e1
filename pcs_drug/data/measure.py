"""What a drug response measures, and which end of it means sensitive."""

from dataclasses import dataclass

from pcs_drug.data.ids import simplify

_HIGH_IS_SENSITIVE = {"actarea", "activityarea", "aac", "aacrecomputed", "aoc", "pic50", "dss"}
_LOW_IS_SENSITIVE = {"auc", "amax", "viability", "zscore"} | {
    f"{log}{dose}{unit}"
    for log in ("", "ln", "log", "log2", "log10")
    for dose in ("ic50", "ec50", "gi50")
    for unit in ("", "um", "nm", "μm")
}


@dataclass(frozen=True)
class Measure:
    """A measure of drug response.

    Attributes
    ----------
    name
        What to call it in a report.
    higher_is_sensitive
        True if a high value means that the drug works, False if a low one does, None if that is unknown.

    Examples
    --------
    >>> Measure.named("LN_IC50")
    Measure(name='LN_IC50', higher_is_sensitive=False)
    """

    name: str = "response"
    higher_is_sensitive: bool | None = None

    @classmethod
    def named(cls, name: str) -> "Measure":
        """Return the measure of this name, with its direction if that is common knowledge."""
        key = simplify(name)
        if name.strip().startswith(("-", "−")) or key not in _HIGH_IS_SENSITIVE | _LOW_IS_SENSITIVE:
            return cls(name)
        return cls(name, key in _HIGH_IS_SENSITIVE)

    def __str__(self) -> str:
        direction = {True: "high is sensitive", False: "low is sensitive", None: "direction not stated"}
        return f"{self.name} ({direction[self.higher_is_sensitive]})"
