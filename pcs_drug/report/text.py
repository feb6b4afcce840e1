"""Running text with styles, links and folded lists. Each format escapes it in its own way."""

import re
from collections.abc import Container, Iterable, Sequence
from html import escape
from typing import Literal, NamedTuple, TypeAlias

_LONG = 60  #: items and their separators
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# An underscore within a word is no emphasis, and stays readable. A list's marker counts only at the start.
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]|$#~{}]|(?<![^\W_])_|_(?![^\W_])|(?:^|(?<=^ ))[-+=]")
_LIST_NUMBER = re.compile(r"^( ?\d+)([.)])(?= |$)")
_TAGS = {
    "plain": "{}",
    "strong": "<strong>{}</strong>",
    "flag": '<strong class="flag">{}</strong>',
    "code": "<code>{}</code>",
    "aside": '<span class="aside">{}</span>',
    "grade": '<span class="grade {0}">{0}</span>',
}


class Span(NamedTuple):
    """Text with a style, or a link to the section or entry whose anchor is ``target``.

    With ``rest``, the text is a button on the screen, which unfolds the rest in its place. Print has only the rest,
    unless that is long.
    """

    text: str
    style: Literal["plain", "strong", "flag", "code", "aside", "grade"] = "plain"
    target: str = ""
    rest: Sequence["str | Span"] = ()


Text: TypeAlias = str | Span | list[str | Span]


def strong(text: str) -> Span:
    return Span(text, "strong")


def flag(text: str) -> Span:
    """Mark what a reviewer should not miss."""
    return Span(text, "flag")


def aside(text: str, target: str = "") -> Span:
    """Set a remark below the text of a table's cell."""
    return Span(text, "aside", target)


def folded(items: Iterable[str | Span], limit: int = 8, separator: str = ", ") -> list[str | Span]:
    """List some items, and fold away those beyond the first few."""
    parts: list[str | Span] = [part for item in items for part in (separator, item)][1:]
    hidden = (len(parts) + 1) // 2 - limit
    if hidden < 2:
        return parts
    return [*parts[: 2 * limit], Span(f"and {hidden:,} more", rest=parts[2 * limit :])]


def as_plain(text: Text) -> str:
    """Return the words alone, with every list unfolded and every aside in brackets."""
    if isinstance(text, str):
        return text
    if isinstance(text, Span) and text.style == "aside" and text.text[:1] not in ("(", ""):
        return f"({text.text})"
    if isinstance(text, Span):
        return as_plain(list(text.rest)) if text.rest else text.text
    return "".join(map(as_plain, text))


def as_html(text: Text, live: bool = True) -> str:
    """Return HTML. Unless it is ``live``, it has neither links nor buttons."""
    if isinstance(text, str):
        return escape(text)
    if not isinstance(text, Span):
        return "".join([as_html(part, live) for part in text])
    if text.rest and live:
        classes = "more long" if len(text.rest) > _LONG else "more"
        rest = as_html(list(text.rest))
        return f'<button class="{classes}">{escape(text.text)}</button><span class="rest">{rest}</span>'
    styled = _TAGS[text.style].format(escape(text.text))
    return f'<a href="#{escape(text.target)}">{styled}</a>' if text.target and live else styled


def as_markdown(text: Text, anchors: Container[str]) -> str:
    """Return Markdown. A link to anything but the ``anchors`` becomes plain text."""

    def convert(part: Text) -> str:
        if isinstance(part, list):
            return "".join(map(convert, part))
        span = Span(part) if isinstance(part, str) else part
        if len(span.rest) > _LONG:
            return f"<details><summary>{convert(span.text)}</summary>{convert(list(span.rest))}</details>"
        if span.rest:
            return convert(list(span.rest))
        inert = _MARKDOWN_SIGNS.sub(r"\\\g<0>", re.sub(r"\s+", " ", span.text)).translate(_ENTITIES)
        inert = _LIST_NUMBER.sub(r"\1\\\2", inert)
        if span.style in ("strong", "flag"):
            inert = f"**{inert.strip()}**"
        elif span.style == "aside" and inert.strip():
            inert = f"*{inert.strip()}*"
        return f"[{inert}](#{span.target})" if span.target in anchors else inert

    return convert(text).strip()
