"""Splits any Gymnasium observation into its parts, and reads the numbers among them."""

import math
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from srl.core.errors import UserError
from srl.core.observations import numbered

MAX_STATES = 100_000
SMALLEST_PICTURE = 8  # a smaller matrix is a table of numbers, unless it is uint8
OVERSHOOT = 2  # in spans of a space's bounds: less is noise, and more is another scale
UNBOUNDED = 1e9  # envs often write the largest float32 for "no bound"
LARGEST = float(np.finfo(np.float32).max)


def shown(value: Any) -> str:
    """Short enough for a one-line message."""
    if isinstance(value, np.ndarray) and value.size > 4:
        return f"an array shaped {value.shape}"
    return " ".join(reprlib.repr(value.tolist() if hasattr(value, "tolist") else value).split())


def as_numbers(value: Any) -> np.ndarray | None:
    """None if the value is not an array of real numbers, nor anything that NumPy reads as one."""
    try:
        array = np.asarray(value)
    except TypeError, ValueError:
        return None
    return array if array.dtype.kind in "biuf" else None


@dataclass(frozen=True)
class Leaf:
    """One part of an observation, which may lie inside dicts and tuples."""

    keys: tuple[Any, ...]

    @property
    def name(self) -> str:
        named = self.keys and isinstance(self.keys[0], str)
        return "_".join(map(str, self.keys if named else ("obs", *self.keys)))

    def find(self, observation: Any, label: str) -> Any:
        value = observation
        try:
            for key in self.keys:
                value = value[key]
        except LookupError, TypeError:
            raise UserError(
                f"{label} gave an observation with no part {self.name}, which its observation space has. "
                "Make the two agree."
            ) from None
        return value


@dataclass(frozen=True)
class Part(Leaf):
    """A leaf that is an array. Others hold text, or have no fixed shape."""

    low: np.ndarray
    high: np.ndarray
    categorical: bool = False

    def read(self, observation: Any, label: str) -> np.ndarray:
        """In the space's shape. It may still be the env's own array."""
        value = self.find(observation, label)
        array, shape = as_numbers(value), self.low.shape
        if array is None:
            raise UserError(
                f"{label} gave {shown(value)} as {self.name}. Give the numbers that its space says."
            )
        if array.shape == shape:
            return array
        if array.squeeze().shape == self.low.squeeze().shape or (
            array.size == self.low.size and not self.is_image()
        ):
            return array.reshape(shape)
        raise UserError(
            f"{label} gave {self.name} shaped {array.shape}, but its observation space says {shape}. "
            "Declare the space's true shape, and give each step one size."
        )

    def is_image(self, colour_stacks: bool = True) -> bool:
        shape = self.low.shape
        if len(shape) == 2:
            return min(shape) >= (2 if self.low.dtype == np.uint8 else SMALLEST_PICTURE)
        return len(shape) == 3 or (len(shape) > 3 and colour_stacks)


def leaves_of(space: spaces.Space, keys: tuple[Any, ...] = ()) -> Iterator[Leaf]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from leaves_of(inner, (*keys, key))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        yield Part(keys, np.asarray(space.start), np.asarray(space.start + counts - 1), categorical=True)
    elif isinstance(space, spaces.MultiBinary):
        yield Part(keys, np.zeros(space.shape, int), np.ones(space.shape, int))
    elif isinstance(space, spaces.Box):
        yield Part(keys, space.low, space.high)
    else:
        yield Leaf(keys)


class StateReader:
    """Every number of an observation that is not a pixel, checked against its space."""

    def __init__(self, parts: list[Part], whole: bool, label: str, bounds: bool) -> None:
        """With `whole`, these parts are the whole state. Without `bounds`, a Box's are not held to."""
        self.parts, self._label = parts, label
        self.names = [name for part in parts for name in numbered(part.name, part.low.size)]
        self.low = np.concatenate([[], *(part.low.ravel() for part in parts)])
        self.high = np.concatenate([[], *(part.high.ravel() for part in parts)])
        self.n_states: int | None = None
        if parts and whole and all(part.low.dtype.kind in "biu" for part in parts):
            counts = [int(count) for count in self.high - self.low + 1]
            if math.prod(counts) <= MAX_STATES:
                self.n_states = math.prod(counts)
                self._strides = self.n_states / np.cumprod(counts)
        exact = [part.categorical or (bounds and bool(self.n_states)) for part in parts]
        self._exact = np.repeat(exact, [part.low.size for part in parts]).astype(bool)
        self._any_exact = any(exact)
        slack = np.where(
            self._exact, 0, OVERSHOOT * np.maximum(self.high - self.low, 1) if bounds else np.inf
        )
        self._floor, self._ceiling = np.clip([self.low - slack, self.high + slack], -LARGEST, LARGEST)
        lone = len(self.names) == 1 and self.n_states and not parts[0].keys
        self._lone_states = range(int(self.low[0]), int(self.high[0]) + 1) if lone else range(0)

    def __call__(self, observation: Any) -> np.ndarray:
        """A new float64 vector."""
        if type(observation) is int and observation in self._lone_states:  # the usual case, 20 times faster
            return np.array([observation], float)
        if not self.parts:
            return np.empty(0)
        values = np.concatenate(
            [part.read(observation, self._label).ravel() for part in self.parts], dtype=float
        )
        right = (self._floor <= values) & (values <= self._ceiling)
        if self._any_exact:
            right &= ~self._exact | (values == values.round())
        if np.count_nonzero(right) < len(right):
            raise self._misfit(values, int(right.argmin()))
        return values

    def index(self, values: np.ndarray) -> int:
        if self._lone_states:
            return int(values[0]) - self._lone_states.start
        return int((values - self.low) @ self._strides)

    def _misfit(self, values: np.ndarray, at: int) -> UserError:
        gave = f"{self._label} gave {self.names[at]} = {values[at]:.10g}"
        if not abs(values[at]) <= LARGEST:
            return UserError(f"{gave}. An observation must not be NaN or infinite.")
        kind = "whole numbers" if self._exact[at] else "numbers"
        return UserError(
            f"{gave}, but its observation space holds {kind} from {self.low[at]:.10g} to "
            f"{self.high[at]:.10g}. Declare the space that the env really uses."
        )
