"""Turns the encoder's last few outputs into the vector that an agent sees."""

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.features.scaling import SCALINGS, Statistics, offset_and_gain

# A frame unlike those that set the scale can give a huge vector, which would derail a linear learner.
LONGEST_VECTOR = 2.5


class FeatureMap:
    """Scale, then stack or difference, then append a bias.

    Its input is codes: what the encoder gave for a frame, as replay stores it. One unit of a code is
    `code_unit` units of the statistics, which lets pixels stay uint8.
    """

    def __init__(
        self,
        statistics: Statistics,
        code_unit: float = 1.0,
        scaling: str = "unit_norm",
        stack: int = 1,
        difference: float | None = None,
        current: bool = True,
        bias: bool = True,
    ) -> None:
        """`stack` frames are joined, newest first. With `difference`, older frames give way to that
        multiple of each change, and `current` says whether the newest frame stays."""
        self.scaling = checks.choice("features.scaling", scaling, SCALINGS)
        self.depth = checks.count("features.stack", stack)
        self.difference = None if difference is None else checks.positive("features.difference", difference)
        self.current = checks.flag("features.current", current)
        self.bias = checks.flag("features.bias", bias)
        if self.difference is not None and self.depth < 2:
            raise UserError("features.difference needs features.stack of 2 or more.")
        if self.difference is None and not current:
            raise UserError("features.current=false needs features.difference.")
        offset, gain = offset_and_gain(scaling, statistics)
        self.offset, self.gain = offset / np.float32(code_unit), gain * np.float32(code_unit)
        if code_unit != 1 and (statistics.sparse or scaling == "binary"):
            self.offset = self.offset.round()  # so that resting pixels come out as exactly zero
        self.sparse = statistics.sparse
        self.planes = self.depth - (not current)
        self.size = self.planes * len(offset) + bias

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Map (batch, depth, code) with the newest frame first to float32 (batch, size)."""
        scaled = codes - self.offset
        if self.scaling == "binary":
            scaled = (scaled != 0).astype(np.float32)
        else:
            scaled *= self.gain
        if self.difference is not None:
            scaled[:, 1:] = self.difference * (scaled[:, :-1] - scaled[:, 1:])
        vectors = scaled[:, self.depth - self.planes :].reshape(len(codes), -1)
        if self.scaling == "unit_norm":
            norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
            vectors *= (LONGEST_VECTOR / np.maximum(norms, LONGEST_VECTOR))[:, None]
        return np.hstack([vectors, np.ones((len(codes), 1), np.float32)]) if self.bias else vectors
