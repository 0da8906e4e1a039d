"""Blanks an env's frames at random, so that one frame no longer tells the state."""

import numpy as np

from srl.envs.base import FrameEnv
from srl.envs.wrapper import FrameWrapper


class Flickering(FrameWrapper):
    """Each frame is black with probability `chance`. The truth in `info`, and the clip, stay whole."""

    key = "flicker"

    def __init__(self, env: FrameEnv, chance: float) -> None:
        super().__init__(env)
        self.chance = chance

    def _shown(self, frame: np.ndarray) -> np.ndarray:
        return np.zeros_like(frame) if self._random.random() < self.chance else frame
