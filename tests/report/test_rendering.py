import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pcs_drug.report.document import Bullets, Document, Paragraph, Section
from pcs_drug.report.packing import Assets
from pcs_drug.report.rendering import as_markdown, as_page
from pcs_drug.report.tables import text_table
from pcs_drug.report.text import Span, folded
from pcs_drug.wording import portable

PIECES = [*"\\`*_[]()<>|$#~&!-+=.:1aé \n", "<script>", "&lt;", "1. ", "![", "---"]


def document(*blocks):
    return Document("T", "S", [Section("part", "Part", blocks)])


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_any_text_stays_text_in_both_formats(text):
    content = document(
        Paragraph(text), Bullets([text]), text_table("name", "", ["H"], [[text], [Span(text, target="part")]])
    )
    pages = (
        as_page(content, Assets(), {}),
        MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(content, {})),
    )
    for page in pages:
        body = page.partition("Part</h2>")[2].partition("</table>")[0]
        found = re.findall(r"<(?:p|li|td)\b[^>]*>(?:<a [^>]*>)?([^<]*)</", body)
        assert [unescape(each).split() for each in found] == [text.split()] * 4


@pytest.mark.parametrize("n", [3, 4, 12, 100])
def test_a_folded_list_loses_no_item(n):
    content = document(Paragraph(folded((f"<item{each}>" for each in range(n)), 2)))
    for page in (as_page(content, Assets(), {}), as_markdown(content, {})):
        assert re.findall(r"&lt;item(\d+)&gt;", page) == list(map(str, range(n)))
    assert (f">and {n - 2} more</button>" in as_page(content, Assets(), {})) == (n > 3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"at C:\Users\me\x.csv", "at x.csv"),
        ("in /a/b.py and /c/d.py", "in b.py and d.py"),
        ("see https://example.org/a/b", "see https://example.org/a/b"),
        ("3 / 4 of n/p", "3 / 4 of n/p"),
    ],
)
def test_only_folders_are_removed(text, expected):
    assert portable(text) == expected
