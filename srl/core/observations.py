"""What an env or a recording shows: frames and, for controls and probes alone, the truth behind them."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from PIL import Image

Channel = Literal["frames", "factors", "state"]
FrameShape = tuple[int, int, int]
Levels = tuple[float, float]  # the values of black and of white
NO_FRAME = np.zeros((0, 0, 1), np.uint8)  # what an env gives that shows none


def numbered(stem: str, count: int) -> tuple[str, ...]:
    """Names for the numbers of one vector."""
    return (stem,) if count == 1 else tuple(f"{stem}_{index}" for index in range(count))


def describe_shape(shape: tuple[int, ...]) -> str:
    height, width, channels = shape
    return f"{width}×{height} {'grey' if channels == 1 else 'colour'}"


@dataclass(frozen=True)
class Preprocessing:
    """Turns a raw image into a frame: crop, keep every `step`-th pixel, drop colour, resize."""

    raw_size: tuple[int, int]  # height, width
    crop: tuple[int, int, int, int] | None = None  # top, bottom, left, right
    step: int = 1
    grey: bool = False
    size: tuple[int, int] | None = None  # height, width
    # The images of a gym env that make up the raw one, with their levels where their spaces give none.
    levels: tuple[tuple[str, Levels | None], ...] = ()

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """Map uint8 (height, width) or (height, width, 3) to a new (height, width, channels) array."""
        top, bottom, left, right = self.crop or (None, None, None, None)
        image = image[top : bottom : self.step, left : right : self.step]
        if self.grey and image.ndim == 3:
            image = np.asarray(Image.fromarray(image).convert("L"))
        if self.size is not None and image.shape[:2] != self.size:
            image = np.asarray(Image.fromarray(image).resize(self.size[::-1], Image.Resampling.BOX))
        return np.atleast_3d(image).copy()


@dataclass(frozen=True)
class Extra:
    """A part of an observation that the agent gets beside the code, and that no encoder sees."""

    name: str
    classes: tuple[int, ...]  # for each of its values: how many classes it indexes, or 0 if it is a quantity
    squared_norm: float  # roughly, with its classes one-hot


@dataclass(frozen=True)
class ObservationSpec:
    """The shapes and ranges of observations. It holds no observed value."""

    frame_shape: FrameShape  # height, width, channels
    factor_names: tuple[str, ...] = ()
    factor_low: tuple[float, ...] = ()
    factor_high: tuple[float, ...] = ()
    n_states: int | None = None
    preprocessing: Preprocessing | None = None
    n_actions: int | None = None  # if each frame comes with the one action that led to it
    continuous: bool = False  # an action is then `n_actions` numbers from −1 to 1

    @property
    def action_type(self) -> np.dtype:
        """Of one action. NumPy adds its shape to that of an array of them."""
        return np.dtype((np.float32, (self.n_actions,)) if self.continuous and self.n_actions else np.int64)

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> ObservationSpec:
        preprocessing = plain["preprocessing"] and Preprocessing(**plain["preprocessing"])
        return cls(**{**plain, "preprocessing": preprocessing})
