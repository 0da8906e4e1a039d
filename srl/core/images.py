"""Brings other people's images to our form: uint8, channels last, and small."""

from collections.abc import Sequence

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.core.observations import ObservationSpec, Preprocessing

DEFAULT_SIDE, MAX_FRAME_SIDE, MAX_RAW_SIDE = 80, 512, 8192


def is_channels_first(shape: Sequence[int]) -> bool:
    """The channel axis of an image is the shorter of its first and last."""
    return len(shape) == 3 and shape[0] < shape[2] and shape[2] not in (1, 3)


def to_bytes(image: np.ndarray, black: float, white: float) -> np.ndarray:
    if image.dtype == np.uint8:
        return image
    return np.rint((image.astype(np.float32) - black) * (255 / (white - black))).clip(0, 255).astype(np.uint8)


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
