"""What a still camera shows when nothing is in front of it."""

import numpy as np

from srl.core.images import NOISE_WIDTHS

SELDOM = 0.08  # the least share of the frames in which a pixel must show its background
COMMONER = 4
SHADES = 16  # for each channel, when colours are counted
MOST_FLAT_COLOURS = 256


def find_background(frames: np.ndarray) -> tuple[np.ndarray, int]:
    """The background, and how far noise takes a pixel from it.

    A pixel's median would swallow whatever mostly rests in one place, as a player does. So its darkest or
    brightest lasting colour is taken instead, if that colour is far commoner over the whole picture.
    """
    order = np.argsort(frames.sum(axis=3, dtype=np.uint16), axis=0, kind="stable")
    ranks = (np.array([0.5, SELDOM, 1 - SELDOM]) * len(frames)).astype(int)
    candidates = np.take_along_axis(frames, order[ranks, ..., None], axis=0)
    some = frames[:: 1 + len(frames) // 32]
    noise = NOISE_WIDTHS * float(np.median(np.median(_distance(some, candidates[0]), axis=0)))
    shades = np.unique(_colour_numbers(candidates // (256 // SHADES)), return_inverse=True)[1]
    commonness = np.bincount(shades[0].ravel(), minlength=shades.size)[shades]
    commonness[0] *= COMMONER
    commonness[1:] *= _distance(candidates[1:], candidates[0]) > noise
    chosen = commonness.argmax(axis=0)[None, ..., None]
    return np.take_along_axis(candidates, chosen, axis=0)[0], min(255, round(noise))


def has_flat_colours(frames: np.ndarray) -> bool:
    return len(np.unique(_colour_numbers(frames[:: 1 + len(frames) // 8]))) <= MOST_FLAT_COLOURS


def _distance(frames: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (np.maximum(frames, other) - np.minimum(frames, other)).max(axis=-1)


def _colour_numbers(frames: np.ndarray) -> np.ndarray:
    return frames @ 256 ** np.arange(frames.shape[-1])
