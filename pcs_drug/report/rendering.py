"""Render a document through the package's templates."""

import re
from base64 import b64encode
from functools import cache
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from pcs_drug.report.document import Document, Span, Text

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# An underscore within a word is no emphasis, and stays readable. A list's marker counts only at the start.
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]|$#~{}]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def render(template: str, **content: object) -> str:
    """Fill a template. One that is HTML escapes all that it is given."""
    numbering = {"next_table": count(1).__next__, "next_figure": count(1).__next__}
    return _environment().get_template(template).render(content | numbering)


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
        "spans": _spans,
        "base64": lambda content: b64encode(content).decode(),
        "markdown": _markdown,
    }
    return environment


def as_html(document: Document) -> str:
    return render("report.html", document=document)


def as_markdown(document: Document, figure_links: list[str]) -> str:
    return re.sub(r"\n{3,}", "\n\n", render("report.md", document=document, links=figure_links))


def _spans(text: Text) -> list[Span]:
    parts = [text] if isinstance(text, str | Span) else text
    return [Span(part) if isinstance(part, str) else part for part in parts]


def _markdown(text: Text) -> str:
    return "".join(map(_markdown_span, _spans(text))).strip()


def _markdown_span(span: Span) -> str:
    text = _MARKDOWN_SIGNS.sub(r"\\\g<0>", re.sub(r"\s+", " ", span.text)).translate(_ENTITIES)
    text = _LIST_NUMBER.sub(r"\1\\\2", text)
    if span.style in ("strong", "flag"):
        text = f"**{text.strip()}**"
    return f"[{text}](#{span.target})" if span.target else text
