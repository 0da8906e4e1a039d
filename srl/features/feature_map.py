"""Turns the encoder's last few outputs into the vector that an agent sees."""

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.features.relations import Axes, Offsets
from srl.features.scaling import SCALINGS, Statistics, offset_and_gain

# A frame unlike those that set the scale can give a huge vector, which would derail a linear learner.
LONGEST_VECTOR = 2.5
LARGEST_CHANGE = 3.0  # for positions, which leap when an object comes or goes


class FeatureMap:
    """Scale, then stack or difference, then append a bias.

    Its input is codes: what the encoder gave for a frame, as replay stores it. One unit of a code is
    `code_unit` units of the statistics, which lets pixels stay uint8.
    """

    def __init__(
        self,
        statistics: Statistics,
        code_unit: float = 1.0,
        axes: Axes = (),
        scaling: str = "unit_norm",
        stack: int = 1,
        difference: float | None = None,
        current: bool = True,
        relative: bool = False,
        bias: bool = True,
    ) -> None:
        """`stack` frames are joined, newest first. With `difference`, older frames give way to that
        multiple of each change, and `current` says whether the newest frame stays. With `relative`, codes
        are positions: those that never moved are dropped, changes are bounded, and `Offsets` are added."""
        self.scaling = checks.choice("features.scaling", scaling, SCALINGS)
        self.depth = checks.count("features.stack", stack)
        self.difference = None if difference is None else checks.positive("features.difference", difference)
        self.current = checks.flag("features.current", current)
        self.bias = checks.flag("features.bias", bias)
        if self.difference is not None and self.depth < 2:
            raise UserError("features.difference needs features.stack of 2 or more.")
        if self.difference is None and not current:
            raise UserError("features.current=false needs features.difference.")
        self.offsets = Offsets(axes, statistics) if checks.flag("features.relative", relative) else None
        self.kept = statistics.varying if relative and len(statistics.varying) else slice(None)
        statistics = statistics.select(self.kept)
        offset, gain = offset_and_gain(scaling, statistics)
        self.offset, self.gain = offset / np.float32(code_unit), gain * np.float32(code_unit)
        if code_unit != 1 and (statistics.sparse or scaling == "binary"):
            self.offset = self.offset.round()  # so that resting pixels come out as exactly zero
        self.sparse = statistics.sparse
        self.planes = self.depth - (not current)
        self.size = self.planes * len(offset) + (self.offsets.size if self.offsets else 0) + bias

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Map (batch, depth, code) with the newest frame first to float32 (batch, size)."""
        scaled = codes[..., self.kept] - self.offset
        if self.scaling == "binary":
            scaled = (scaled != 0).astype(np.float32)
        else:
            scaled *= self.gain
        if self.difference is not None:
            scaled[:, 1:] = self.difference * (scaled[:, :-1] - scaled[:, 1:])
            if self.offsets:
                scaled[:, 1:] = LARGEST_CHANGE * np.tanh(scaled[:, 1:] / LARGEST_CHANGE)
        vectors = scaled[:, self.depth - self.planes :].reshape(len(codes), -1)
        if self.offsets:
            vectors = np.hstack([vectors, self.offsets(codes[:, 0])])
        if self.scaling == "unit_norm":
            norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
            vectors *= (LONGEST_VECTOR / np.maximum(norms, LONGEST_VECTOR))[:, None]
        return np.hstack([vectors, np.ones((len(codes), 1), np.float32)]) if self.bias else vectors
