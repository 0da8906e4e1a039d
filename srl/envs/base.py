"""The contract that every env keeps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from srl.core import checks
from srl.core.observations import Channel, Extra, ObservationSpec
from srl.core.seeds import seeded_globals


class FrameEnv(gymnasium.Env):
    """An env whose observations are uint8 (height, width, channels) frames.

    An action is an index, or if `observed.continuous`, `n_actions` numbers from −1 to 1.
    `info["factors"]` holds the true factors, NaN where one is undefined, and `info["state"]` the state's
    index if states can be counted. At an episode's end, `info["outcome"]` holds extra columns for
    `episodes.csv`; its `won` (0 or 1) feeds the success rates.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}  # noqa: RUF012
    slow_to_step: bool = False  # worth a process of its own, so that stepping overlaps with learning
    observation_extras: Sequence[Extra] = ()  # the parts whose values `info["extras"]` holds, for the agent
    action_repeat: int = 1  # the simulator's steps in each of ours
    ends_by_time: bool = False  # its episodes are whole at their step limit, and so are never cut
    masks_actions: bool = False  # whether `info["action_mask"]` flags the actions that may be taken
    action_parts: np.ndarray | None = None  # (parts, actions) flags, as for a joystick and its button
    run_notes: Sequence[str] = ()  # lines that a run prints about how it sees this env

    def __init__(self, observed: ObservationSpec, n_actions: int, render_mode: str | None = None) -> None:
        self.observed = replace(observed, n_actions=n_actions)
        self.n_actions = n_actions
        spaces = gymnasium.spaces
        self.action_space = (
            spaces.Box(-1, 1, (n_actions,)) if observed.continuous else spaces.Discrete(n_actions)
        )
        self.render_mode = checks.choice("render_mode", render_mode, [None, "rgb_array"])

    def adopt_frames(self, wanted: ObservationSpec) -> None:
        """Give the frames that a fitted encoder takes, if this env has the choice."""

    @cached_property
    def observation_space(self) -> gymnasium.Space:  # type: ignore[override]
        """Only when asked for: it takes four frames' memory, and a frame's size is not yet checked."""
        return gymnasium.spaces.Box(0, 255, self.observed.frame_shape, np.uint8)

    def evaluation_start(self, episode: int, episodes: int) -> dict[str, Any] | None:
        """Options for `reset`, from an env that can spread an evaluation's starts better than chance does."""
        return None

    def published_scores(self) -> tuple[float | None, float] | None:
        """The returns that the field normalises to 0 and to 1. With no first, 0 is the run's random play."""
        return None

    def snapshot(self) -> dict[str, Any] | None:
        """Plain values from which `restore` continues the episode exactly, or None if it cannot."""
        return None

    def restore(self, snapshot: dict[str, Any]) -> None:
        raise NotImplementedError


def make_seeded(
    make_env: Callable[[], FrameEnv], seed: int, frames: ObservationSpec | None = None
) -> FrameEnv:
    """Every copy made from one seed draws the same in its constructor, so that a run has one world."""
    with seeded_globals(seed):
        env = make_env()
    if frames:
        env.adopt_frames(frames)
    return env


def read_channel(channel: Channel, frame: np.ndarray, info: dict[str, Any]) -> np.ndarray:
    """The one part of an observation that an encoder may see."""
    return frame if channel == "frames" else np.asarray(info[channel])


def read_observation(env: FrameEnv, channel: Channel, frame: np.ndarray, info: dict[str, Any]) -> np.ndarray:
    """What a task's coder takes: the channel, in one record with any extras and action mask."""
    seen = read_channel(channel, frame, info)
    if not (env.observation_extras or env.masks_actions):
        return seen
    parts = (
        info["extras"] if env.observation_extras else (),
        info["action_mask"] if env.masks_actions else (),
    )
    beside = np.concatenate(parts)
    return np.array((seen, beside), [("seen", seen.dtype, seen.shape), ("beside", np.float32, beside.shape)])
