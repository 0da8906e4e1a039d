import math

import numpy as np

from srl.core.observations import ObservationSpec
from srl.envs.base import FrameEnv


class Puck(FrameEnv):
    """Continuous actions in an env that resumes exactly, with no simulator to install."""

    def __init__(self, max_steps, render_mode=None):
        spec = ObservationSpec((30, 24, 3), ("puck_x", "puck_y"), (0.0, 0.0), (20.0, 20.0), continuous=True)
        super().__init__(spec, 2, render_mode)
        self.max_steps, self.place, self.steps = max_steps, np.zeros(2), 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(0, 20, 2), 0
        return self.render(), {"factors": self.place.astype(np.float32)}

    def step(self, action):
        self.place, self.steps = (self.place + 3 * action).clip(0, 20), self.steps + 1
        reward, info = -math.dist(self.place, (10, 10)), {"factors": self.place.astype(np.float32)}
        return self.render(), reward, False, self.steps >= self.max_steps, info

    def render(self):
        frame, (x, y) = np.zeros(self.observed.frame_shape, np.uint8), self.place.astype(int)
        frame[y : y + 4, x : x + 4] = 255, 128, 0
        return frame

    def snapshot(self):
        return {
            "place": self.place.tolist(),
            "steps": self.steps,
            "random": self.np_random.bit_generator.state,
        }

    def restore(self, snapshot):
        self.place, self.steps = np.array(snapshot["place"]), snapshot["steps"]
        self.np_random.bit_generator.state = snapshot["random"]
