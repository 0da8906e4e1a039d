"""Brings other people's images to our form: uint8, channels last, and small."""

import math
from collections.abc import Sequence

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.core.observations import ObservationSpec, Preprocessing

NOISE_WIDTHS = 7  # the largest change that is sensor noise, in median absolute deviations: about 4.7 σ

DEFAULT_SIDE, MAX_FRAME_SIDE, MAX_RAW_SIDE = 80, 512, 8192
LUMA = np.array([[0.299], [0.587], [0.114]])  # RGB @ LUMA is grey


def is_channels_first(shape: Sequence[int]) -> bool:
    """The channel axis of an image is the shorter of its first and last."""
    return len(shape) == 3 and shape[0] < shape[2] and shape[2] not in (1, 3)


def to_bytes(image: np.ndarray, black: float, white: float) -> np.ndarray:
    if image.dtype == np.uint8:
        return image
    return np.rint((image.astype(np.float32) - black) * (255 / (white - black))).clip(0, 255).astype(np.uint8)


def count_tiles(shape: Sequence[int]) -> int:
    """How many pictures `lay_out` finds in an array of this shape."""
    if len(shape) == 2:
        return 1
    channels = shape[-3] if is_channels_first(shape[-3:]) else shape[-1]
    return math.prod(shape[:-3]) * (1 if channels == 3 else channels)


def lay_out(image: np.ndarray) -> np.ndarray:
    """As (height, width) or (height, width, 3). Frames of a stack, and planes but colours, go in a row."""
    if image.ndim == 2:
        return image
    if image.ndim > 3:
        return np.hstack([lay_out(frame) for frame in image])
    planes = image if is_channels_first(image.shape) else image.transpose(2, 0, 1)
    return planes.transpose(1, 2, 0) if len(planes) == 3 else np.hstack(list(planes))


def join_images(images: Sequence[np.ndarray]) -> np.ndarray:
    """Side by side on black, and in colour if any is."""
    if len(images) == 1:
        return images[0]
    height, channels = max(map(len, images)), max(np.atleast_3d(image).shape[2] for image in images)
    tiles = [np.zeros((height, image.shape[1], channels), np.uint8) for image in images]
    for tile, image in zip(tiles, images, strict=True):
        tile[: len(image)] = np.atleast_3d(image)
    return np.hstack(tiles) if channels == 3 else np.hstack(tiles)[..., 0]


def flatten_alpha(image: np.ndarray) -> np.ndarray:
    """RGBA over mid grey, on which black and white both show. An alpha that is even means nothing."""
    colours, alpha = image[..., :3], image[..., 3:]
    if alpha.min() == alpha.max():
        return colours
    return np.rint(128 + (colours - np.float32(128)) * (alpha / np.float32(255))).astype(np.uint8)


def check_raw_size(source: object, size: Sequence[int]) -> None:
    if max(size) > MAX_RAW_SIDE:
        raise UserError(
            f"{source} has {size[1]}×{size[0]} frames, and the limit is {MAX_RAW_SIDE:,} a side. Shrink them."
        )


def plan_frames(
    group: str, raw_size: tuple[int, int], colour: bool, size: Sequence[int] | int | None, grey: bool | None
) -> ObservationSpec:
    """With no `size`, a side over 80 shrinks to 80. With no `grey`, only shrunken frames lose colour."""
    if size is None:
        size = [min(side, DEFAULT_SIDE) for side in raw_size]
    height, width = checks.pair(f"{group}.size", size)
    if max(height, width) > MAX_FRAME_SIDE:
        raise UserError(f"{group}.size={size} is past the limit of {MAX_FRAME_SIDE} a side.")
    shrunken = height < raw_size[0] or width < raw_size[1]
    grey = (shrunken if grey is None else checks.flag(f"{group}.grey", grey)) or not colour
    return ObservationSpec(
        (height, width, 1 if grey else 3),
        preprocessing=Preprocessing(raw_size, grey=grey, size=(height, width)),
    )
