"""Gymnasium wrappers whose observations are features."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from srl.core.errors import UserError
from srl.core.history import push
from srl.core.observations import Channel
from srl.encoders.base import Encoder
from srl.encoders.files import load_encoder
from srl.envs.base import FrameEnv, read_observation
from srl.envs.games import Round
from srl.envs.gym_images import RENDERED, ImageReader, choose_images
from srl.envs.gym_spaces import Part, leaves_of
from srl.features.extras import ExtendedFeatures
from srl.features.feature_map import FeatureMap


class FeatureObservation(gymnasium.ObservationWrapper, gymnasium.utils.RecordConstructorArgs):
    """Any Gymnasium env, seen through a frozen encoder: each observation is the current frame's features."""

    def __init__(self, env: gymnasium.Env, encoder: Encoder | str | Path, frames: str = "auto") -> None:
        """`frames` is "observation", "render", or "auto" for the first of those that the env offers."""
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, encoder=encoder, frames=frames, _disable_deepcopy=True
        )
        gymnasium.ObservationWrapper.__init__(self, env)
        self.encoder = encoder if isinstance(encoder, Encoder) else load_encoder(encoder)
        if self.encoder.reads != "frames":
            raise UserError(
                f"encoder={self.encoder.option} reads the true state, and this wrapper gives only frames. "
                "Use an encoder of frames, or the env's own observations."
            )
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (self.encoder.n_features,), np.float32)
        self._image = self._image_reader(frames)
        self._code = self.encoder.stream(1)

    def observation(self, observation: Any) -> np.ndarray:
        return self._code(self.encoder.conform(self._image(observation)[None].copy()))[0]

    def _image_reader(self, origin: str) -> ImageReader:
        """Of the images that the encoder was fitted on if this env has them, or else of its largest."""
        env, preprocessing = self.env, self.encoder.spec.preprocessing
        label = env.spec.id if env.spec else type(env.unwrapped).__name__
        levels = dict(preprocessing.levels if preprocessing else ())
        # An encoder that names no observed image was not fitted on a stack, so a rendering comes first.
        stacks = bool(levels.keys() - {RENDERED}) or origin == "observation" or env.render_mode != "rgb_array"
        leaves = leaves_of(env.observation_space)
        images = [leaf for leaf in leaves if isinstance(leaf, Part) and leaf.is_image(stacks)]
        images = choose_images(images, origin, env, label)
        return ImageReader(env, [part for part in images if part.name in levels] or images[:1], label, levels)


class MappedFeatures(gymnasium.Wrapper):
    """For an agent with a loop of its own: one channel of a `FrameEnv`, encoded, scaled and stacked."""

    env: FrameEnv

    def __init__(
        self,
        env: FrameEnv,
        channel: Channel,
        code: Callable[[np.ndarray], np.ndarray],
        features: FeatureMap | ExtendedFeatures,
        witness: Callable[[Round], None] | None = None,
    ) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (features.size,), np.float32)
        self._channel, self._code, self._features = channel, code, features
        self._witness = witness
        self._history: np.ndarray | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        frame, info = self.env.reset(seed=seed, options=options)
        return self._observe(frame, info, first=True), info

    def step(self, action: Any) -> tuple[np.ndarray, SupportsFloat, bool, bool, dict[str, Any]]:
        frame, reward, terminated, truncated, info = self.env.step(action)
        return (
            self._observe(frame, info, False, action, reward, terminated),
            reward,
            terminated,
            truncated,
            info,
        )

    def _observe(
        self,
        frame: np.ndarray,
        info: dict[str, Any],
        first: bool,
        action: Any = None,
        reward: SupportsFloat = 0.0,
        terminated: bool = False,
    ) -> np.ndarray:
        seen = read_observation(self.env, self._channel, frame, info)[None]
        if self._witness:
            action = np.zeros(1, self.env.observed.action_type)[0] if first else action
            parts: Any = (np.array([part]) for part in (action, reward, first, terminated))
            self._witness(Round._make((seen, *parts, [], False)))
        self._history = push(self._history, self._code(seen), np.array([first]), self._features.depth)
        return self._features(self._history)[0]
