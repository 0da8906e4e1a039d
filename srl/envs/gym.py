"""Any Gymnasium env, behind our contract."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar

import gymnasium
import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.core.images import plan_frames
from srl.core.observations import NO_FRAME, ObservationSpec, describe_shape
from srl.core.seeds import seeded_globals
from srl.envs.base import FrameEnv
from srl.envs.gym_images import FRAME_ORIGINS, ImageReader
from srl.envs.gym_steps import explained, import_env
from srl.envs.gym_survey import Request, Survey

HEADLESS = {
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_NO_SIGNAL_HANDLERS": "1",
}


def _names(key: str, value: Any) -> list[str]:
    if not isinstance(value, Sequence):
        raise UserError(f"{key} must be a list of names, as in {key}=[goal], not {value!r}.")
    return [value] if isinstance(value, str) else list(value)


class GymEnv(FrameEnv):
    """Frames come from the images in the observation, or else from `render()`. Other numbers are factors."""

    # A run makes dozens of copies of its env, and a survey takes some play.
    _surveys: ClassVar[dict[str, Survey]] = {}

    def __init__(
        self,
        id: str | None = None,
        kwargs: Mapping[str, Any] | None = None,
        frames: str = "auto",
        size: Sequence[int] | int | str | None = "auto",
        grey: bool | str | None = "auto",
        factors: Sequence[str] | str = (),
        max_steps: int | None = None,
        cut_at: int = 10_000,
        extras: Sequence[str] | str | bool = True,
        action_mask: bool = False,
        action_levels: int | None = None,
        action_repeat: int = 1,
        adapter_version: int = 2,
    ) -> None:
        """docs/gym.md explains each."""
        if not id:
            raise UserError("env=gym needs an id, as in env.id=CartPole-v1 or env.id=PACKAGE:ID.")
        self._request = request = Request(
            str(id),
            kwargs or {},
            checks.choice("env.frames", frames, [*FRAME_ORIGINS, "none"]),
            size,
            grey,
            _names("env.factors", factors),
            None if max_steps is None else checks.count("env.max_steps", max_steps),
            checks.count("env.cut_at", cut_at),
            extras if isinstance(extras, bool) else _names("env.extras", extras),
            checks.flag("env.action_mask", action_mask),
            None if action_levels is None else checks.count("env.action_levels", action_levels, minimum=2),
            checks.choice("env.adapter_version", adapter_version, [1, 2]),
        )
        label, self.action_repeat = request.label, checks.count("env.action_repeat", action_repeat)
        if ".py:" in request.id:
            raise UserError(f"{label} names a file, not a module. Write {label.replace('.py:', ':')}.")
        for name, value in HEADLESS.items():
            os.environ.setdefault(name, value)
        with explained(label):
            # Imports and surveys happen once a process, so what they draw must not depend on the run.
            with seeded_globals(0):
                identity = repr((import_env(request.id), request))
            if identity not in self._surveys:
                with seeded_globals(0):
                    self._surveys[identity] = Survey(request)
            self._survey = survey = self._surveys[identity]
            self._checked = request.open(survey.options)
        self._checked.endings = survey.endings
        self.inner = self._checked.env
        self._image = survey.image_reader(self._checked)
        self._last_image: np.ndarray | None = None
        actions = self._checked.actions
        super().__init__(replace(survey.observed, continuous=actions.continuous), actions.count)
        self.observation_extras, self.masks_actions, self.run_notes = (
            survey.extras.extras,
            action_mask,
            survey.notes,
        )
        self.metadata = self.metadata | {"render_fps": self.inner.metadata.get("render_fps") or 15}

    @property
    def unwrapped(self) -> gymnasium.Env:
        return self.inner.unwrapped

    @property
    def np_random(self) -> np.random.Generator:
        return self.inner.np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self.inner.np_random = value

    def adopt_frames(self, wanted: ObservationSpec) -> None:
        """A size or colour left at `auto` follows an encoder that was fitted on images like these."""
        request, ours, theirs = self._request, self.observed.preprocessing, wanted.preprocessing
        if ours is None or wanted.frame_shape == self.observed.frame_shape:
            return
        # An encoder from elsewhere, such as a recording, fits if it takes one image as `null` shrinks it.
        lone = [part.low.ndim <= 3 for part in self._survey.images] in ([], [True])
        plain = plan_frames("env", ours.raw_size, not ours.grey, None, None).frame_shape
        same_images = theirs is not None and theirs.raw_size == ours.raw_size
        if same_images or (lone and wanted.frame_shape == plain):
            size = wanted.frame_shape[:2] if request.size == "auto" else self.observed.frame_shape[:2]
            grey = ours.grey or (request.grey == "auto" and wanted.frame_shape[2] == 1)
            shape = (*size, 1 if grey else 3)
            preprocessing = replace(ours, size=size, grey=grey)
            self.observed = replace(self.observed, frame_shape=shape, preprocessing=preprocessing)
            self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
            self.run_notes = [f"Frames are {describe_shape(shape)}, as the encoder takes them."]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        return self._translate(*self._checked.reset(seed, options))

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """A repeated action stops early if the episode ends, or if the mask comes to forbid it."""
        checked, reward = self._checked, 0.0
        for _ in range(self.action_repeat):
            observation, paid, terminated, truncated, their_info = checked.step(action)
            reward += paid
            if terminated or truncated or (checked.allowed is not None and not checked.allowed[action]):
                break
        frame, info = self._translate(observation, their_info)
        if terminated or truncated:
            outcome = {"cut": int(checked.cut)} if checked.endless else {}
            if "is_success" in their_info:
                outcome["won"] = int(checked.flag("is_success", their_info["is_success"]))
            if outcome:
                info["outcome"] = outcome
            if truncated and checked.endings:
                checked.endings.check()
        return frame, reward, terminated, truncated, info

    def render(self) -> Any:
        """If the env cannot draw, its last image, or None: a run that needs no frames goes without a clip."""
        with suppress(gymnasium.error.DependencyNotInstalled, UserError):
            if self.inner.render_mode == "rgb_array":
                return ImageReader(self.inner, [], self._request.label, self._image.levels)(None).copy()
        return copy(self._last_image)  # some envs draw each image into one array

    def close(self) -> None:
        self.inner.close()

    def _translate(
        self, observation: Any, their_info: Mapping[str, Any]
    ) -> tuple[np.ndarray, dict[str, Any]]:
        survey, preprocessing = self._survey, self.observed.preprocessing
        state = survey.state(observation)
        info: dict[str, Any] = {"factors": survey.factors(state, their_info)}
        if survey.state.n_states:
            info["state"] = survey.state.index(state)
        if self.observation_extras:
            info["extras"] = survey.extras(observation, state)
        if self._checked.allowed is not None:
            info["action_mask"] = self._checked.allowed.copy()
        if preprocessing is None:
            return NO_FRAME, info
        self._last_image = self._image(observation)
        frame = preprocessing(self._last_image)
        if frame.shape != self.observed.frame_shape:  # a grey image among colour ones
            frame = frame.repeat(3, axis=2)
        return frame, info
