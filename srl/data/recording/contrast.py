"""Turns frames into bytes, with one black, one white and one backdrop for a whole recording."""

from collections.abc import Callable

import numpy as np

from srl.core.images import LUMA, to_bytes

WHITES = (1, 255, 1023, 4095, 65535)  # floats, and 8, 10, 12 and 16 bits
NO_READING = (0, -1, -9999, 65535)  # what depth cameras and maps put where they measured nothing
HEADROOM = 0.25  # of the range, so that strays stay apart from the rest
BACKDROPS = (0, 255, 128)


def fit_display(sample: list[np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    layers = list(map(_split_alpha, sample))
    deep = [picture for picture, _ in layers if picture.dtype != np.uint8]
    scale = _black_and_white(deep) if deep else (0, 255)
    cut_outs = [(to_bytes(image, *scale), alpha) for image, alpha in layers if 2 * alpha.min() < alpha.max()]
    backdrop = _backdrop(cut_outs) if cut_outs else None

    def display(frame: np.ndarray) -> np.ndarray:
        image = to_bytes(frame[..., : 3 if frame.shape[2] > 2 else 1], *scale)
        if backdrop is None:
            return image
        return np.rint(backdrop + _split_alpha(frame)[1] * (image - np.float32(backdrop))).astype(np.uint8)

    return display


def _split_alpha(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    picture, alpha = (frame, np.ones(1)) if frame.shape[2] % 2 else (frame[..., :-1], frame[..., -1:])
    opaque = next((white for white in (1, 255) if alpha.max() <= 1.1 * white), 65535)
    return picture, (alpha / np.float32(opaque)).clip(0, 1)


def _backdrop(cut_outs: list[tuple[np.ndarray, np.ndarray]]) -> int:
    """The first grey that hides under 1% of what is drawn, or else the one that hides least."""
    hidden = np.zeros(len(BACKDROPS))
    for picture, alpha in cut_outs:
        grey = picture @ LUMA if picture.shape[2] == 3 else picture
        hidden += (alpha * (np.abs(grey - np.array(BACKDROPS)) < 24)).sum(axis=(0, 1)) / alpha.sum()
    return BACKDROPS[hidden.clip(min=len(cut_outs) / 100).argmin()]


def _black_and_white(pictures: list[np.ndarray]) -> tuple[float, float]:
    """A usual scale if the pictures fill half of it, or else their own range, without far strays."""
    reach = _reach(pictures)
    solid, with_moving_gaps = np.quantile(reach[:2], 0.99, axis=1, method="lower")
    first = pictures[0].astype(float)
    noise = min(np.quantile(np.abs(first - other), 0.25) for other in (np.roll(first, 1, 1), pictures[-1]))
    # On a bare ground, a saturated patch is the picture. On a flat one, even a single pixel is.
    ranges = [solid if solid.sum() > 12 * noise else with_moving_gaps, *reach[2:].max(axis=1)]
    core = next((ends for ends in ranges if ends.sum() > 0), ranges[-1])
    near = reach <= core + core.sum()
    low, high = np.where(near, reach, core).max(axis=(0, 1)) * (-1, 1)
    white = next((white for white in WHITES if high <= 1.01 * white), np.inf)
    on_black = white <= 255 and reach[..., 0].max() == 0 and high - low > white / 8
    filled = high - (0 if on_black else low) >= white / 2 or high == low
    if filled and -0.01 * white <= low <= high <= WHITES[-1]:
        return 0, white
    below, above = HEADROOM * (high - low) * ~near.all(axis=(0, 1))
    return (low - below, high + above) if high > low else (low, low + 1)


def _reach(pictures: list[np.ndarray]) -> np.ndarray:
    """(4, pictures, 2): −lowest and highest of solid areas, then of pixels; each without gaps, then with."""
    reach, before = [], None
    for picture in pictures:
        signed = np.multiply.outer(np.array([-1, 1], np.float32), picture)
        gaps = np.isin(signed[1], NO_READING) | (np.abs(signed) > 1e9)
        pixels = np.stack([np.where(gaps, -np.inf, signed), signed])
        # A value is solid if 2×2 pixels reach it, unless they are among the outer 1% and stuck there.
        pairs = np.minimum(pixels, np.roll(pixels, 1, axis=2))
        blocks = np.minimum(pairs, np.roll(pairs, 1, axis=3))
        bulk = np.quantile(blocks[0], 0.99, axis=(1, 2, 3), method="lower", keepdims=True)
        solid, before = np.where(before is None or blocks == before, np.minimum(blocks, bulk), blocks), blocks
        reach.append(np.vstack([solid.max(axis=(2, 3, 4)), pixels.max(axis=(2, 3, 4))]))
    return np.stack(reach, axis=1)
