"""The meaning of every term that the report uses. The search finds each, and a column's title shows its own."""

from collections.abc import Iterator

from pcs_drug.markers.opened import HOLDS_BELOW
from pcs_drug.report.document import Block, Bullets, Fold
from pcs_drug.report.text import Text, strong

#: By a term and its other names.
TERMS = {
    "Adjustment, held fixed": "What is held fixed while lines are compared, such as their tissue or batch. A feature "
    "that only reflects it is then no finding.",
    "AUROC": "The chance that a responder gets a higher prediction than a non-responder. Guessing gives 0.5.",
    "Axis, judgment call": "A decision that another careful analyst could have made differently, with its "
    "alternatives, or choices.",
    "Baseline": "The best prediction that uses no omics, such as the mean response of the line's tissue.",
    "Bootstrap, resample, perturbation": "The lines drawn again at random, some twice and some not at all, or "
    "otherwise disturbed, to mimic a repeat of the screen.",
    "Breaks under, survival": "The other choices under which a finding's effect no longer holds. It has nothing to do "
    "with patients' survival.",
    "Carriers, event": "The lines that have a mutation, or any other feature that a line either has or lacks.",
    "Correlation, r": "From −1 to 1, how closely a feature goes with the response as measured. Where a low value "
    "means sensitive, as for an IC50, a marker of sensitivity has a negative one.",
    "Cut-off": "The level of a marker that best parts the responders from the other lines.",
    "Disagreement, I²": "The share of the differences between pooled screens' effects that chance does not explain.",
    "Direction": "What a high level of the feature, or having the event, goes with.",
    "Effect, Effect (95% interval)": "The change in response for one standard deviation (SD) more of the feature, or "
    "the difference that an event makes. Its interval makes no allowance for the search.",
    "Expected, expected effect": "The effect that new lines should show. It is smaller than the measured one, because "
    "the search picks features that were lucky.",
    "False discovery rate, FDR": "The share of a list's entries that is expected to be false.",
    "Feature": "One column of an omics table, such as a gene's expression.",
    "Finding": "A feature that goes with a drug's response beyond chance, and beyond its stronger findings.",
    "General sensitivity, general": "A line's tendency to respond to most drugs. A general finding marks that, and "
    "says little of any one drug.",
    "Grade": "How far to believe a finding: strong, moderate or tentative. The findings' section gives the rule.",
    "Grid": "All combinations of the study's choices.",
    "Indication, typical tissue": "A tissue whose lines are more sensitive than those of the typical, or middle, one.",
    "Marker": "One reason why lines differ in response. It gathers a drug's findings that tell the same story, from "
    "all tables.",
    "Near miss": "The feature that came closest to being a finding. Chance may well have produced it.",
    "Omission": "Leaving some lines out, such as one tissue's or the most influential.",
    "PCS": "Predictability, computability and stability: three tests of a result (Yu and Kumbier 2020).",
    "Prevalence": "The share of the lines that are on the sensitive side of a cut-off.",
    "q-value, q": "The lowest false discovery rate at which an entry would still be listed. Smaller is surer.",
    "R²": "The share of the variance in response that predictions explain. Below 0, they are worse than a constant.",
    "Reference, borrowed": "A screen of other drugs. Features that mark its similar drugs need less evidence to be a "
    "finding, and a finding says what it borrowed.",
    "Responder": "A line on the sensitive side of a threshold on the response, by default the most sensitive third.",
    "Shadow": "A finding that is real, but only reflects a stronger one. It joins that one's marker.",
    "Shared patterns": "Ways in which many drugs' responses vary together. The first is general sensitivity, and "
    "later ones often match a class of drugs.",
    "Shared with": "The other drugs that have the same marker. That supports it.",
    "Shuffle": "The responses dealt out again at random among like lines, to see what chance alone would find.",
    "Signature": "staDRIP's answer: the features that several models all choose consistently.",
    "Split, validation": "A division of the lines into those that train the models, and those that score them.",
    "Stability": "How often the models choose a signal, across resamples.",
    "Stand-in": "A feature so like a finding's own that it could be the true marker instead.",
    "Subgroup": "The lines of one tissue or genotype, searched by themselves.",
    "Test set": "Lines that are sealed, and read only once, at the end. A finding holds there if its effect has the "
    f"same direction, with the same things held fixed, at a one-sided p below {HOLDS_BELOW}.",
    "View": "What a search or a model sees: one omics table, or several joined.",
    "WPC-index": "How well predictions rank the lines, over all drugs. Guessing gives 0.5.",
}
#: By the title of a column.
HINTS = {name: meaning for names, meaning in TERMS.items() for name in names.split(", ")}


def glossary(_: object) -> Iterator[Block]:
    entries: list[Text] = [[strong(f"{names.split(', ')[0]}."), f" {meaning}"] for names, meaning in TERMS.items()]
    yield Fold(f"The {len(TERMS)} terms that this report uses", [Bullets(entries)])
