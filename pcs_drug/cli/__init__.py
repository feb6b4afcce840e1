"""The ``pcs-drug`` command. Each command imports what it needs when it runs, so that ``--help`` is instant."""

from pcs_drug.cli.commands import main

__all__ = ["main"]
