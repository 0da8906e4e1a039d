"""Any task of the suite, behind our contract."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.core.images import MAX_FRAME_SIDE
from srl.core.observations import NO_FRAME, Extra, ObservationSpec
from srl.envs.base import FrameEnv
from srl.envs.dmc.factors import Factors
from srl.envs.dmc.simulator import Simulator, split_task

USUAL_CAMERAS = {"quadruped": 2}
EPISODE_STEPS = 1000


class ControlSuite(FrameEnv):
    # A run makes dozens of copies of its env, and a simulator's renderer takes a fifth of a second to start.
    _idle: ClassVar[dict[Any, list[Simulator]]] = defaultdict(list)
    _factors: ClassVar[dict[str, Factors]] = {}

    def __init__(
        self,
        task: str = "cartpole_swingup",
        action_repeat: int = 1,
        frames: str = "auto",
        size: int = 84,
        camera: int | str = "auto",
        plain: bool = True,
        last_action: bool = False,
        max_steps: int = EPISODE_STEPS,
    ) -> None:
        """docs/control.md explains each."""
        domain, _ = split_task(task)
        self.action_repeat = checks.count("env.action_repeat", action_repeat)
        self._draws = checks.choice("env.frames", frames, ["auto", "none"]) == "auto"
        self.max_steps = checks.count("env.max_steps", max_steps)
        if checks.count("env.size", size) > MAX_FRAME_SIDE or max_steps > EPISODE_STEPS:
            raise UserError(
                f"env=dmc takes env.size up to {MAX_FRAME_SIDE}, and env.max_steps up to {EPISODE_STEPS:,}."
            )
        camera = checks.count(
            "env.camera", USUAL_CAMERAS.get(domain, 0) if camera == "auto" else camera, minimum=0
        )
        self._design = task, size, camera, checks.flag("env.plain", plain)
        if task not in self._factors:
            self._factors[task] = Factors(self._simulator)
        self._read = factors = self._factors[task]
        shape = self._simulator.draw().shape if self._draws else NO_FRAME.shape
        ranges = tuple(factors.low.tolist()), tuple(factors.high.tolist())
        spec = ObservationSpec((shape[0], shape[1], shape[2]), factors.names, *ranges, continuous=True)
        super().__init__(spec, self._simulator.n_actions)
        if checks.flag("env.last_action", last_action) and self._draws:
            self.observation_extras = [Extra("last_action", (0,) * self.n_actions, self.n_actions * 2.0)]
        seconds = self._simulator.control_seconds * self.action_repeat
        self.metadata = self.metadata | {"render_fps": min(50, max(1, round(1 / seconds)))}
        self.ends_by_time, self._episode_seed = max_steps == EPISODE_STEPS, 0
        self._taken: list[np.ndarray] = []

    def published_scores(self) -> tuple[None, float]:
        return None, float(self.max_steps)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode_seed, self._taken = int(self.np_random.integers(2**32)), []
        return self._observation(self._simulator.reset(self._episode_seed))

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        time_step, reward = self._advance(np.array(action, np.float32))
        terminated = bool(time_step.discount == 0)
        late = time_step.last() or len(self._taken) * self.action_repeat >= self.max_steps
        frame, info = self._observation(time_step)
        return frame, reward, terminated, late and not terminated, info

    def render(self) -> Any:
        """None on a machine that cannot draw: a run that needs no frames goes without a clip."""
        with suppress(UserError):
            return self._simulator.draw()

    def snapshot(self) -> dict[str, Any]:
        """Tasks also change their models, so an episode is restored by playing it again."""
        random = self.np_random.bit_generator.state
        return {"seed": self._episode_seed, "actions": np.array(self._taken), "random": random}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.np_random.bit_generator.state = snapshot["random"]
        self._episode_seed, self._taken = snapshot["seed"], []
        self._simulator.reset(self._episode_seed)
        for action in np.asarray(snapshot["actions"]):
            self._advance(action)

    def close(self) -> None:
        if simulator := vars(self).pop("_simulator", None):
            self._idle[self._design].append(simulator)

    @cached_property
    def _simulator(self) -> Simulator:
        for other in self._idle.keys() - {self._design}:  # or a sweep would hold every task's textures
            for simulator in self._idle.pop(other):
                simulator.physics.free()
        idle = self._idle[self._design]
        return idle.pop() if idle else Simulator(*self._design)

    def _advance(self, action: np.ndarray) -> tuple[Any, float]:
        reward, left = 0.0, self.max_steps - len(self._taken) * self.action_repeat
        for _ in range(min(self.action_repeat, left)):
            time_step = self._simulator.step(action)
            reward += time_step.reward
            if time_step.last():
                break
        self._taken.append(action)
        return time_step, float(reward)

    def _observation(self, time_step: Any) -> tuple[np.ndarray, dict[str, Any]]:
        last_action = self._taken[-1] if self._taken else np.zeros(self.n_actions, np.float32)
        info = {"factors": self._read(time_step), "extras": last_action}
        return self._simulator.draw() if self._draws else NO_FRAME, info
