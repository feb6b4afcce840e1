"""Read a report's page without a browser."""

import gzip
import json
import re
from base64 import b64decode
from html import unescape


def words(page):
    page = re.sub(r"<(style|script|noscript|button)\b.*?</\1>", "", page, flags=re.S)
    return " ".join(unescape(re.sub(r"<[^>]*>", "", re.sub(r"</(td|th|li)>", " ", page))).split())


def parts(path):
    """A page's markup, and all that it carries compressed."""
    markup, _, rest = path.read_text(encoding="utf-8").partition('<script id="data" type="application/json">')
    data = json.loads(rest.partition("</script>")[0])
    return {"markup": markup} | {name: gzip.decompress(b64decode(text)) for name, text in data.items()}


def read(path):
    """The words of a page, and then those of its entries."""
    page = parts(path)
    return words(page["markup"] + "".join(json.loads(page["entries"]).values()))
