"""An encoder and its transforms: observations become codes, and a history of codes becomes features.

The kind of code that the encoder declares decides how codes are made and stored.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from srl.core.things import N_COLUMNS
from srl.encoders.base import Encoder
from srl.features.extras import Coder
from srl.features.feature_map import FeatureMap
from srl.features.scaling import Statistics
from srl.features.sets import N_FEATURES, SetFeatures


class Alignment(NamedTuple):
    """codes @ matrix + shift: puts a refitted encoder's codes where the agent learned to find them."""

    matrix: np.ndarray
    shift: np.ndarray


class Representation:
    code_type: np.dtype = np.dtype(np.float32)
    code_unit = 1.0
    holds_pixels = False
    alignment: Alignment | None = None
    set_shape: tuple[int, int] | None = None

    def __init__(self, encoder: Encoder, statistics: Statistics, **options: Any) -> None:
        """`options` go to `FeatureMap`."""
        self.encoder, self.width = encoder, len(statistics.mean)
        self.features: Any = FeatureMap(statistics, self.code_unit, encoder.axes, **options)
        self.front: Any = None  # a module that the agent trains, and runs on the features first

    def encode(self, seen: np.ndarray) -> np.ndarray:
        return self._aligned(self.encoder.encode(seen))

    def stream(self, n_games: int) -> Coder:
        """Encodes the current observation of each running game, with the encoder of the moment."""
        encoder, code = self.encoder, self.encoder.stream(n_games)

        def current(seen: np.ndarray) -> np.ndarray:
            nonlocal encoder, code
            if encoder is not self.encoder:
                encoder, code = self.encoder, self.encoder.stream(n_games)
            return self._aligned(code(seen))

        return current

    def _aligned(self, codes: np.ndarray) -> np.ndarray:
        return codes if self.alignment is None else codes @ self.alignment.matrix + self.alignment.shift


class PixelRepresentation(Representation):
    """Codes are the frames themselves, and stay bytes."""

    code_type = np.dtype(np.uint8)
    code_unit = 1 / 255
    holds_pixels = True

    def encode(self, seen: np.ndarray) -> np.ndarray:
        return seen.reshape(len(seen), -1)

    def stream(self, n_games: int) -> Coder:
        return self.encode


class Indicators(Representation):
    """Codes are one-hot over countable states. They are too wide to keep one for each state."""

    rows: Callable[[], np.ndarray] | None = None  # each state's place, if some states share one

    def encode(self, seen: np.ndarray) -> np.ndarray:
        codes = np.zeros((seen.size, self.width), np.float32)
        codes[np.arange(seen.size), (self.rows()[seen] if self.rows else seen).ravel()] = 1
        return codes.reshape(*seen.shape, self.width)

    def stream(self, n_games: int) -> Coder:
        return self.encode


class SetRepresentation(Representation):
    """Codes are the encoder's sets, column after column, and not its vector of features."""

    def __init__(self, encoder: Encoder, statistics: Statistics, **options: Any) -> None:
        most_things = encoder.sets(np.zeros((0, *encoder.spec.frame_shape), np.uint8)).shape[1]
        self.encoder, self.width = encoder, most_things * N_COLUMNS
        self.features, self.front = SetFeatures(most_things, **options), None
        self.set_shape = most_things, N_FEATURES

    def encode(self, seen: np.ndarray) -> np.ndarray:
        return self.encoder.sets(seen).swapaxes(1, 2).reshape(len(seen), -1)

    def stream(self, n_games: int) -> Coder:
        return self.encode


def representation_type(encoder: Encoder, takes_sets: bool = False) -> type[Representation]:
    if takes_sets and encoder.code_kind == "set":
        return SetRepresentation
    kinds: dict[str, type[Representation]] = {"pixels": PixelRepresentation, "one_hot": Indicators}
    return kinds.get(encoder.code_kind, Representation)
