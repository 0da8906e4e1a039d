"""One of the suite's simulators, and its camera. Only this module imports dm_control."""

import logging
import os
import sys
from ctypes.util import find_library
from functools import cache, cached_property
from typing import Any

import numpy as np

from srl.core import checks
from srl.core.errors import UserError

NO_RENDERER = (
    "env=dmc cannot draw on this machine. On Debian or Ubuntu, run "
    "apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri."
)
PLAIN_QUALITY = {"shadowsize": 0, "numslices": 8, "numstacks": 4, "numquads": 1}
PLAIN_FLAGS = {"shadow": False, "reflection": False}


@cache
def _suite() -> Any:
    """MuJoCo fixes its renderer when it is imported. EGL draws with no screen, and with or without a GPU."""
    if sys.platform == "linux":
        windowed = "glfw" if os.environ.get("DISPLAY") else "off"
        os.environ.setdefault("MUJOCO_GL", "egl" if find_library("EGL") else windowed)
        os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's threads only slow frames this small
    try:
        from dm_control import suite
    except ModuleNotFoundError as error:
        raise UserError(
            "env=dmc needs its extra. Run pip install 'srl-lab[dmc]' && pip install --no-deps dm_control."
        ) from error
    except (ImportError, AttributeError, RuntimeError) as error:
        raise UserError(f"{NO_RENDERER} MUJOCO_GL={os.environ.get('MUJOCO_GL')} gave: {error}") from error
    logging.getLogger("absl").setLevel(logging.ERROR)  # MuJoCo warns of the suite's own model files
    return suite


def split_task(task: str) -> tuple[str, str]:
    """The domain and its task. Both may hold underscores."""
    tasks = {f"{domain}_{name}": (domain, name) for domain, name in _suite().ALL_TASKS}
    return tasks[checks.choice("env.task", task, tasks)]


class Simulator:
    def __init__(self, task: str, size: int, camera: int, plain: bool) -> None:
        self._env = _suite().load(*split_task(task), task_kwargs={"random": 0})
        self.physics, self._size, self._camera_id, self._plain = self._env.physics, size, camera, plain
        visual = self.physics.model.vis
        visual.global_.offwidth = visual.global_.offheight = size
        for name, value in PLAIN_QUALITY.items() if plain else ():
            setattr(visual.quality, name, value)
        if camera >= (count := self.physics.model.ncam):
            raise UserError(f"env.task={task} has {count} cameras. Set env.camera from 0 to {count - 1}.")
        bounds = self._env.action_spec()
        low, high = bounds.minimum.clip(min=-1e3), bounds.maximum.clip(max=1e3)  # lqr's are unbounded
        self._middle, self._reach = (high + low) / 2, (high - low) / 2
        self.n_actions, self.control_seconds = len(low), self._env.control_timestep()

    def reset(self, seed: int) -> Any:
        self._env.task.random.seed(seed)
        return self._env.reset()

    def step(self, action: np.ndarray) -> Any:
        return self._env.step(self._middle + self._reach * action.clip(-1, 1))

    def draw(self) -> np.ndarray:
        return self._camera.render(render_flag_overrides=PLAIN_FLAGS if self._plain else None).copy()

    @cached_property
    def _camera(self) -> Any:
        """`physics.render` would build a scene for each frame."""
        from dm_control.mujoco import Camera

        try:
            return Camera(self.physics, self._size, self._size, self._camera_id)
        except Exception as error:  # each renderer has errors of its own
            raise UserError(NO_RENDERER) from error
