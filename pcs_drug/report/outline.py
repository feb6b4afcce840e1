"""The order of the document: the briefs or the strongest markers, the findings, and the six parts of PCS."""

import re
from collections.abc import Callable, Iterable, Mapping

from pcs_drug.errors import InputError
from pcs_drug.report.data_parts import cleaning, collection, question
from pcs_drug.report.document import Block, Document, Paragraph, Section
from pcs_drug.report.drug_sections import drug_index, drug_sections
from pcs_drug.report.exploration_part import exploration
from pcs_drug.report.finding_sections import finding_sections
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.glossary import glossary
from pcs_drug.report.interpretation import interpretation
from pcs_drug.report.modelling import modelling
from pcs_drug.report.record import record
from pcs_drug.report.summary import strongest_markers, summary
from pcs_drug.wording import count, listed, some

#: By the key that is both its anchor and its name in a narrative: each section's title and writer.
SECTIONS: dict[str, tuple[str, Callable[[Evidence], Iterable[Block]]]] = {
    "drugs": ("Drug by drug", drug_index),
    "findings": ("Findings", summary),
    "question": ("1. Domain question", question),
    "collection": ("2. Data collection", collection),
    "cleaning": ("3. Cleaning and preprocessing", cleaning),
    "exploration": ("4. Exploration", exploration),
    "modelling": ("5. Modelling", modelling),
    "interpretation": ("6. Interpretation", interpretation),
    "record": ("Record", record),
    "glossary": ("Glossary", glossary),
}


def check_narrative(narrative: Mapping[str, str]) -> None:
    if not isinstance(narrative, Mapping) or not all(isinstance(text, str) for text in narrative.values()):
        raise InputError("narrative must be a dict of text by section, such as {'question': 'Why we ask.'}.")
    unknown = [key for key in narrative if key not in SECTIONS]
    if unknown:
        raise InputError(f"The report has no section {some(unknown)}. Its sections are {some(SECTIONS, 20)}.")


def compose(evidence: Evidence, title: str, narrative: Mapping[str, str]) -> Document:
    """Write the document. The user's narrative opens its section."""
    grid = evidence.grid
    drugs = drug_sections(evidence)
    findings = list(finding_sections(evidence))
    sections = [
        Section(key, heading, [*_paragraphs(narrative.get(key, "")), *write(evidence)])
        for key, (heading, write) in SECTIONS.items()
        if key != "drugs" or len(drugs) > 1 or key in narrative
    ]
    sizes = count(len(grid.data.lines), "cell line"), count(len(grid.drugs), "drug")
    subtitle = " · ".join(["PCS documentation", *sizes, listed(evidence.views)])
    if evidence.is_few:
        return Document(title, subtitle, [*drugs, *sections], findings)
    opening = Section("strongest", "Strongest markers", list(strongest_markers(evidence)))
    return Document(title, subtitle, [opening, *sections], [*drugs, *findings])


def _paragraphs(text: str) -> list[Paragraph]:
    return [Paragraph(" ".join(part.split()), "narrative") for part in re.split(r"\n\s*\n", text) if part.strip()]
