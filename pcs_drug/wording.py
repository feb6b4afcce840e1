"""Numbers and lists as a reader expects them."""

import re
from collections.abc import Iterable

import numpy as np

_FOLDERS = re.compile(r"""(?<![\w/.:)\]<])(?:[A-Za-z]:\\+|~?/)(?:[^\s/\\'"][^/\\'"\n,;:]*(?<! )[/\\]+)+""")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def number(value: float, digits: int = 2) -> str:
    """Round a number. What rounds to zero has no sign.

    >>> number(-0.126), number(-0.001), number(float("nan"))
    ('−0.13', '0.00', '–')
    """
    return f"{value:z.{digits}f}".replace("-", "−") if np.isfinite(value) else "–"


def significant(value: float) -> str:
    """Give two significant digits of a number whose scale is not known.

    >>> significant(-0.000123), significant(1234.5), significant(0.5)
    ('−0.00012', '1234', '0.50')
    """
    return number(value, _decimals(value))


def with_error(value: float, error: float, digits: int = 2) -> str:
    return number(value, digits) + f"\xa0±\xa0{number(error, digits)}" * bool(np.isfinite(error))


def with_interval(value: float, low: float, high: float, digits: int | None = 3) -> str:
    """Without ``digits``, the value has two significant ones, and the interval as many decimals.

    >>> with_interval(-0.554, -1.04, -0.071, None)
    '−0.55 (−1.04 to −0.07)'
    """
    digits = _decimals(value) if digits is None else digits
    return number(value, digits) + f" ({number(low, digits)} to {number(high, digits)})" * bool(np.isfinite(low + high))


def _decimals(value: float) -> int:
    return max(0, 1 - int(np.floor(np.log10(abs(value))))) if value and np.isfinite(value) else 0


def percent(share: float) -> str:
    """Give a share, with a decimal where it would otherwise look like none. Nor is it rounded up to all.

    >>> percent(0.25), percent(0.004), percent(0.00001), percent(0), percent(0.998), percent(1)
    ('25%', '0.4%', 'under 0.1%', '0%', 'over 99%', '100%')
    """
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.{1 if 0 < share < 0.095 else 0}%}" if np.isfinite(share) else "–"


def p_value(value: float) -> str:
    """Give a third decimal where rounding could carry a p-value across a usual level.

    >>> p_value(0.025), p_value(0.05), p_value(0.104), p_value(0.428), p_value(0.0000234)
    ('0.025', '0.05', '0.104', '0.43', '2e-5')
    """
    if value < 0.00095:
        return f"{value:.0e}".replace("e-0", "e-") if value else "0"
    return number(value, 3).removesuffix("0") if value < 0.11 else number(value)


def listed(names: Iterable[object], limit: int | None = None) -> str:
    """Join names as in a sentence. A document lists many with `folded`, which a reader can open.

    >>> listed("abc"), listed("abcde", 2)
    ('a, b and c', 'a, b and 3 more')
    """
    texts = [str(name) for name in names]
    if limit is not None and len(texts) > limit + 1:
        texts = [*texts[:limit], f"{len(texts) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def count(number: int, noun: str) -> str:
    """Return a number with its noun.

    >>> count(1, "drug"), count(1200, "cell line")
    ('1 drug', '1,200 cell lines')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[object], limit: int = 5) -> str:
    """Quote the first few names, for a message."""
    names = list(names)
    shown = ", ".join(repr(str(name)[:60]) for name in names[:limit]) or "none"
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def portable(text: str) -> str:
    """Remove what speaks of the machine: the folders of absolute paths, and memory addresses.

    >>> portable("No file '/home/a b/x.csv' for <function f at 0x7f00>; 1/2 or a/b/c")
    "No file 'x.csv' for <function f>; 1/2 or a/b/c"
    """
    return _ADDRESS.sub("", _FOLDERS.sub("", text))
