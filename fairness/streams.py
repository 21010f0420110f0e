"""Named random streams, so that neither the worker count nor another analysis changes a result."""

import hashlib
import json

import numpy as np


def create_random_stream(seed: int, *names: str | int) -> np.random.Generator:
    """Return the generator that `seed` and `names` determine, identically on every machine."""
    digest = hashlib.sha256(json.dumps([seed, *names]).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(digest)))
