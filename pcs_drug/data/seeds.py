"""Seeds that depend on labels alone, never on position or on the order of work."""

from hashlib import blake2b

import numpy as np


def seed_from(*labels: str | int) -> int:
    """Return a 32-bit seed for these labels."""
    return int.from_bytes(blake2b(repr(labels).encode(), digest_size=4).digest())


def generator(*labels: str | int) -> np.random.Generator:
    """Return a random generator for these labels."""
    return np.random.default_rng(seed_from(*labels))
