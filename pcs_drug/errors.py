"""The errors that a user can act on. The command line shows these without a traceback."""


class PcsError(Exception):
    """A failure whose message names its cause."""


class InputError(PcsError, ValueError):
    """A file, table or argument cannot be used as given."""


class StoreError(PcsError):
    """The result store cannot be opened or written."""


class FitError(PcsError):
    """A question has no answer, because every task that it needs has failed."""
