"""The errors that a user can act on. The command line shows these without a traceback."""

from numbers import Integral


class PcsError(Exception):
    """A failure whose message names its cause."""


class InputError(PcsError, ValueError):
    """A file, table or argument cannot be used as given."""


class StoreError(PcsError):
    """The result store cannot be opened or written."""


class FitError(PcsError):
    """A question has no answer, because every task that it needs has failed."""


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Return an argument as an int, or raise an `InputError` that names it."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
