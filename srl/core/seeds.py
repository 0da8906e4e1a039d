"""Independent random streams from one seed."""

import zlib

import numpy as np


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A 31-bit seed for one purpose, so that no two purposes or neighbouring seeds share a stream."""
    entropy = [seed, *(zlib.crc32(str(part).encode()) for part in purpose)]
    return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)
