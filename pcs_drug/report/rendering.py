"""Render a document through the package's templates."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from pcs_drug.report import text
from pcs_drug.report.document import Block, Document, Figure, Section, printed
from pcs_drug.report.glossary import HINTS
from pcs_drug.report.packing import Assets, packed_json
from pcs_drug.report.tables import Table


def as_page(document: Document, assets: Assets, lookup: Mapping[str, Any]) -> str:
    """Return the HTML page. ``lookup`` is what its search knows, and may point into the ``assets``."""
    options = {"assets": assets, "live": True}
    blocks: Any = _environment().get_template("blocks.html").make_module(options)
    sections = [blocks.section(section, 2) for section in document.sections]
    entries = {entry.anchor: str(blocks.section(entry, 2)) for entry in document.entries}
    data = assets.packed() | {"entries": packed_json(entries), "lookup": packed_json(lookup)}
    return _environment().get_template("report.html").render(document=document, sections=sections, data=data)


def as_fragment(blocks: Sequence[Block]) -> str:
    """Return HTML for a notebook's cell, which runs no script: matplotlib draws its figures."""
    return _environment().get_template("notebook.html").render(blocks=blocks, live=False, image=_image)


def as_markdown(document: Document, figure_links: Mapping[Figure, str]) -> str:
    """Return Markdown, without the figures that have no link."""
    anchors = {block.anchor for block in printed([*document.sections, *document.entries]) if isinstance(block, Section)}
    inert = partial(text.as_markdown, anchors=anchors - {""})
    page = _environment().get_template("report.md").render(document=document, links=figure_links, text=inert)
    return re.sub(r"\n{3,}", "\n\n", page)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pcs_drug.report"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "html": lambda content, live: Markup(text.as_html(content, live)),
        "body": _body,
        "hint": HINTS.get,
    }
    return environment


def _body(table: Table, live: bool) -> Markup:
    """Return a table's rows. A template would take several times as long over the cells of a large screen."""
    starts = ['<td class="n">' if column.numeric else "<td>" for column in table.shown]
    rows = (
        "".join([f"{start}{text.as_html(cell, live)}</td>" for start, cell in zip(starts, row, strict=True)])
        for row in table.rows
    )
    return Markup("".join(f"<tr>{row}</tr>\n" for row in rows))


def _image(figure: Figure) -> str:
    from pcs_drug.report.pictures import image_file  # it loads matplotlib, which the page does without

    suffix, content = image_file(figure.chart)
    return f"data:image/{'png' if suffix == '.png' else 'svg+xml'};base64,{b64encode(content).decode()}"
