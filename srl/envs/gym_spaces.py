"""Finds the image, the factors and the state index in any Gymnasium observation."""

import functools
import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from srl.core import checks
from srl.core.errors import IncompatibleError, UserError
from srl.core.images import is_channels_first, to_bytes

FRAME_ORIGINS = ("auto", "observation", "render")
MAX_STATES = 100_000
SMALLEST_PICTURE = 8  # a smaller matrix is a table of numbers, unless it is uint8
OVERSHOOT = 2  # in spans of an image's bounds: less is noise, and is clipped; more is another scale
UNBOUNDED = 1e9  # envs often write the largest float32 for "no bound"


@dataclass(frozen=True)
class Part:
    """One array of an observation, which may lie inside dicts and tuples."""

    keys: tuple[Any, ...]
    low: np.ndarray
    high: np.ndarray
    countable: bool

    def of(self, observation: Any) -> np.ndarray:
        return np.asarray(functools.reduce(operator.getitem, self.keys, observation))

    @property
    def is_image(self) -> bool:
        shape = self.low.shape
        if len(shape) == 2:
            return min(shape) >= (2 if self.low.dtype == np.uint8 else SMALLEST_PICTURE)
        return len(shape) == 3

    @property
    def names(self) -> list[str]:
        named = self.keys and isinstance(self.keys[0], str)
        return numbered("_".join(map(str, self.keys if named else ("obs", *self.keys))), self.low.size)


def numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{index}" for index in range(count)]


def parts_of(space: spaces.Space, keys: tuple[Any, ...] = ()) -> Iterator[Part]:
    """Text, such as a mission, and spaces with no fixed shape are left out."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from parts_of(inner, (*keys, key))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        yield Part(keys, np.asarray(space.start), np.asarray(space.start + counts - 1), True)
    elif isinstance(space, spaces.MultiBinary):
        yield Part(keys, np.zeros(space.shape, int), np.ones(space.shape, int), True)
    elif isinstance(space, spaces.Box):
        yield Part(keys, space.low, space.high, space.dtype.kind in "iub")


class StateReader:
    """Every number of an observation that is not a pixel is a factor."""

    def __init__(self, space: spaces.Space) -> None:
        parts = list(parts_of(space))
        self._parts = [part for part in parts if not part.is_image]
        self.names = [name for part in self._parts for name in part.names]
        self.low = np.concatenate([[], *(part.low.ravel() for part in self._parts)])
        self.high = np.concatenate([[], *(part.high.ravel() for part in self._parts)])
        self.n_states: int | None = None
        if parts and all(part.countable and not part.is_image for part in parts):
            counts = [int(count) for count in self.high - self.low + 1]
            if math.prod(counts) <= MAX_STATES:
                self.n_states = math.prod(counts)
                self._strides = self.n_states // np.cumprod(counts)

    def factors(self, observation: Any) -> np.ndarray:
        values = [part.of(observation).ravel() for part in self._parts]
        return np.concatenate(values, dtype=np.float32) if values else np.empty(0, np.float32)

    def index(self, factors: np.ndarray) -> int:
        return int((factors - self.low) @ self._strides)


class ImageReader:
    """Gives uint8 (height, width) or (height, width, 3): the largest observed image, or `render()`."""

    def __init__(self, env: gymnasium.Env, origin: str, label: str) -> None:
        checks.choice("frames", origin, FRAME_ORIGINS)
        self._env, self._label = env, label
        images = [part for part in parts_of(env.observation_space) if part.is_image and origin != "render"]
        self._part = max(images, key=lambda part: part.low.size, default=None)
        if self._part:
            black, white = float(self._part.low.min()), float(self._part.high.max())
            self._bounded = white - black < UNBOUNDED
            self._range = (black, white) if self._bounded else (0.0, 1.0)
        elif origin == "observation" or env.render_mode != "rgb_array":
            raise IncompatibleError(
                f"{label} has no image in its observations"
                + ("" if origin == "observation" else " and does not render with render_mode='rgb_array'")
                + ", so there are no frames. Add one, or use encoder=state, fourier or one_hot."
            )

    def __call__(self, observation: Any) -> np.ndarray:
        if self._part is None:
            return np.asarray(self._env.render(), np.uint8)[..., :3]
        image = self._part.of(observation)
        if image.shape != self._part.low.shape:
            raise UserError(
                f"{self._label} gave an image shaped {image.shape}, but its observation space says "
                f"{self._part.low.shape}. Frames must all have one size."
            )
        if image.dtype != np.uint8:
            self._check_values(image)
            image = to_bytes(image, *self._range)
        if image.ndim == 2:
            return image
        planes = image if is_channels_first(image.shape) else image.transpose(2, 0, 1)
        # Planes that are not colours, such as a stack of frames or one mask an object, go side by side.
        return planes.transpose(1, 2, 0) if len(planes) == 3 else np.hstack(list(planes))

    def _check_values(self, image: np.ndarray) -> None:
        check_finite(self._label, image)
        black, white = self._range
        slack = OVERSHOOT * (white - black) if self._bounded else 0
        if image.min() < black - slack or image.max() > white + slack:
            bounds = f"the bounds {black:g} and {white:g}" if self._bounded else "no bounds to scale them by"
            raise UserError(
                f"{self._label} gave pixels from {image.min():g} to {image.max():g}, and its observation "
                f"space has {bounds}. Declare its low and high, or give values from {black:g} to {white:g}."
            )


def check_finite(label: str, values: Any) -> None:
    if not np.isfinite(values).all():
        raise UserError(f"{label} gave an observation or reward that is NaN or infinite. Mend the env.")
