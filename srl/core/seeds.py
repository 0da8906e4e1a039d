"""Independent random streams from one seed."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A 31-bit seed for one purpose, so that no two purposes or neighbouring seeds share a stream."""
    entropy = [seed, *(zlib.crc32(str(part).encode()) for part in purpose)]
    return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)


def seed_globals(seed: int) -> None:
    """Seed `np.random` and `random`, from which users' code often draws."""
    np.random.seed(derive_seed(seed, "np.random"))  # noqa: NPY002
    random.seed(derive_seed(seed, "random"))


@contextmanager
def kept_globals() -> Iterator[None]:
    """After the block, `np.random` and `random` go on from where they were before it."""
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """`seed_globals` for a while."""
    with kept_globals():
        seed_globals(seed)
        yield
