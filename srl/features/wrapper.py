"""A Gymnasium wrapper whose observations are features."""

from collections.abc import Callable
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from srl.core.history import push
from srl.core.observations import Channel
from srl.envs.base import read_channel
from srl.features.feature_map import FeatureMap


class MappedFeatures(gymnasium.Wrapper):
    def __init__(
        self,
        env: gymnasium.Env,
        channel: Channel,
        code: Callable[[np.ndarray], np.ndarray],
        features: FeatureMap,
    ) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (features.size,), np.float32)
        self._channel, self._code, self._features = channel, code, features
        self._history: np.ndarray | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        frame, info = self.env.reset(seed=seed, options=options)
        return self._observe(frame, info, first=True), info

    def step(self, action: Any) -> tuple[np.ndarray, SupportsFloat, bool, bool, dict[str, Any]]:
        frame, reward, terminated, truncated, info = self.env.step(action)
        return self._observe(frame, info, first=False), reward, terminated, truncated, info

    def _observe(self, frame: np.ndarray, info: dict[str, Any], first: bool) -> np.ndarray:
        code = self._code(read_channel(self._channel, frame, info)[None])
        self._history = push(self._history, code, np.array([first]), self._features.depth)
        return self._features(self._history)[0]
