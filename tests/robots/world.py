"""The steps that every test dataset holds: a white square that its actions move over a black ground."""

from typing import NamedTuple

import numpy as np

HEIGHT, WIDTH, SIDE, STRIDE = 64, 80, 12, 6
LENGTHS = (14, 9, 17, 12, 13)  # frames
MOVES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


class Episode(NamedTuple):
    """Row t holds a frame, the action taken on seeing it, and the reward and the end that followed."""

    frames: np.ndarray
    places: np.ndarray  # x, y
    choices: np.ndarray  # indices into MOVES
    pushes: np.ndarray  # the same moves, in pixels
    rewards: np.ndarray
    ended: np.ndarray


def episodes(lengths=LENGTHS):
    random = np.random.default_rng(0)
    for number, length in enumerate(lengths):
        choices = random.integers(4, size=length)
        places, frames = np.empty((length, 2), np.float32), np.zeros((length, HEIGHT, WIDTH, 3), np.uint8)
        place = random.integers(10, 40, size=2)
        for step, choice in enumerate(choices):
            x, y = places[step] = place
            frames[step, y : y + SIDE, x : x + SIDE] = 255
            place = (place + STRIDE * MOVES[choice]).clip(0, [WIDTH - SIDE, HEIGHT - SIDE])
        rewards = (number + np.arange(1, length + 1) / 32).astype(np.float32)
        ended = (np.arange(length) >= length - 2) & (number % 2 == 0)
        yield Episode(frames, places, choices, (STRIDE * MOVES[choices]).astype(np.float32), rewards, ended)


def from_the_wrist(frames):
    """A second camera: mirrored, and in colour."""
    return (frames[..., ::-1, :] // 255 * [200, 90, 0] + [10, 20, 70]).astype(np.uint8)
