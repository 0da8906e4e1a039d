"""The base of envs that change what another env shows, and nothing of its task."""

from typing import Any

import numpy as np

from srl.core.errors import IncompatibleError
from srl.core.observations import ObservationSpec
from srl.core.seeds import derive_seed
from srl.envs.base import FrameEnv


class FrameWrapper(FrameEnv):
    """Never a `FiniteEnv`, whatever it wraps, so no fast path can look up a frame by its state."""

    key: str  # the env key that asks for it, which also names its random stream

    def __init__(self, env: FrameEnv) -> None:
        if not all(env.observed.frame_shape):
            raise IncompatibleError(
                f"env.{self.key} changes frames, and this env has none. Use an encoder of frames."
            )
        self.env = env
        self._random = np.random.default_rng(0)
        self._mirror()

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped

    @property
    def np_random(self) -> np.random.Generator:
        return self.env.np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        """A linear learner lends its generator and saves only that, so our draws must follow it too."""
        self.env.np_random = self._random = generator

    def adopt_frames(self, wanted: ObservationSpec) -> None:
        self.env.adopt_frames(wanted)
        self._mirror()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if seed is not None:
            self._random = np.random.default_rng(derive_seed(seed, self.key))
        frame, info = self.env.reset(seed=seed, options=options)
        self._begin_episode()
        return self._shown(frame), info

    def step(self, action: Any) -> tuple[np.ndarray, Any, bool, bool, dict[str, Any]]:
        frame, reward, terminated, truncated, info = self.env.step(action)
        return self._shown(frame), reward, terminated, truncated, info

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def evaluation_start(self, episode: int, episodes: int) -> dict[str, Any] | None:
        return self.env.evaluation_start(episode, episodes)

    def published_scores(self) -> tuple[float | None, float] | None:
        return self.env.published_scores()

    def snapshot(self) -> dict[str, Any] | None:
        inner = self.env.snapshot()
        return inner and {"env": inner, "random": self._random.bit_generator.state}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.env.restore(snapshot["env"])
        self._random.bit_generator.state = snapshot["random"]

    def _begin_episode(self) -> None:
        pass

    def _shown(self, frame: np.ndarray) -> np.ndarray:
        """Called once for each frame, in order."""
        raise NotImplementedError

    def _mirror(self) -> None:
        spaces = "observed", "n_actions", "action_space", "render_mode"
        for name in (*spaces, "metadata", *FrameEnv.__annotations__):
            setattr(self, name, getattr(self.env, name))


def bare(env: FrameEnv) -> FrameEnv:
    """The env inside our wrappers. `unwrapped` would go on, into an env of Gymnasium's."""
    return bare(env.env) if isinstance(env, FrameWrapper) else env
