import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pcs_drug.report.document import MOST_ROWS, Bullets, Document, Paragraph, Section, Span, Table
from pcs_drug.report.rendering import as_html, as_markdown
from pcs_drug.report.wording import portable

PIECES = [*"\\`*_[]()<>|$#~&!-+=.:1aé \n", "<script>", "&lt;", "1. ", "![", "---"]


def document(*blocks):
    return Document("T", "S", [Section("part", "Part", blocks)])


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_any_text_stays_text_in_both_formats(text):
    content = document(Paragraph(text), Bullets([text]), Table("", ["H"], [[text], [Span(text, target="part")]]))
    pages = as_html(content), MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(content, []))
    for page in pages:
        body = page.partition("Part</h2>")[2].partition("</table>")[0]
        found = re.findall(r"<(?:p|li|td)\b[^>]*>(?:<a [^>]*>)?([^<]*)</", body)
        assert [unescape(each).split() for each in found] == [text.split()] * 4


def test_a_cut_table_says_so():
    content = document(Table("Long.", ["N>"], [[f"row{n}"] for n in range(MOST_ROWS + 1)]))
    for page in (as_html(content), as_markdown(content, [])):
        assert page.count("row999") == page.count("the first 1,000 rows") == 1
        assert "row1000" not in page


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
