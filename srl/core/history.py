"""The last few observations of each running game."""

import numpy as np


def push(history: np.ndarray | None, newest: np.ndarray, first: np.ndarray, depth: int) -> np.ndarray:
    """A new (games, depth, ...) history, newest first. An episode's first frame fills its whole history."""
    filled = newest[:, None].repeat(depth, axis=1)
    if history is not None and depth > 1:
        filled[~first, 1:] = history[~first, :-1]
    return filled
