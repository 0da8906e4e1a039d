"""Things in the frame that do not matter: a changing background, moving shapes and camera shake.

Each is a function of an episode's seed and the step's number alone, so it tells nothing of the task.
Lengths are shares of the frame's sides, so each looks alike at any size.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.core.images import LUMA
from srl.envs.base import FrameEnv
from srl.envs.wrapper import FrameWrapper

OPACITY = 0.6  # so that what they cover still shows
MOST_STRENGTH = 5

Distractor = Callable[[np.ndarray, int], np.ndarray]  # of a float32 image, which it may change, and a step


@cache
def _centres(pixels: int) -> np.ndarray:
    return (np.arange(pixels, dtype=np.float32) + 0.5) / pixels


def _in_channels(colours: np.ndarray, channels: int) -> np.ndarray:
    return colours if channels == 3 else colours @ LUMA.astype(np.float32)


class Background:
    """Drifting waves of colour, on the pixels that are near the frame's median colour."""

    WAVES, MOST_CYCLES, FASTEST = 2, 2.0, 0.4  # in each channel; across the frame; radians a step
    NEAR = 96  # a pixel this far from the median, in any channel, is left as it is

    def __init__(self, random: np.random.Generator, strength: float) -> None:
        self.opacity = 1 - (1 - OPACITY) ** strength
        draws = random.uniform(-1, 1, (4, 3, self.WAVES, 1)).astype(np.float32)
        self.down, self.across = math.tau * self.MOST_CYCLES * draws[:2]
        self.phases, self.speeds = math.pi * draws[2], self.FASTEST * draws[3]

    def __call__(self, image: np.ndarray, step: int) -> np.ndarray:
        height, width, channels = image.shape
        down = self.down * _centres(height) + self.phases + step * self.speeds
        across = self.across * _centres(width)
        # cos(a + b), with no cosine for each pixel
        waves = np.cos(down).mT @ np.cos(across) - np.sin(down).mT @ np.sin(across)
        pattern = _in_channels(127.5 * (1 + waves.transpose(1, 2, 0) / self.WAVES), channels)
        sample = np.sort(image[:: 1 + height // 16, :: 1 + width // 16].reshape(-1, channels), axis=0)
        gaps = np.abs(image - sample[len(sample) // 2])
        nearness = np.maximum(1 - np.maximum.reduce(list(gaps.T)).T / self.NEAR, 0)
        return image + self.opacity * nearness[..., None] * (pattern - image)


class Shapes:
    """Translucent discs, squares and diamonds of random hues, which bounce off the frame's edges."""

    COUNT, RADII, SPEEDS = 4, (0.06, 0.14), (0.02, 0.06)

    def __init__(self, random: np.random.Generator, strength: float) -> None:
        count = math.ceil(self.COUNT * strength)
        draws = random.random((7, count, 1), np.float32)
        self.starts = draws[:2, :, 0].T
        self.radii = np.interp(draws[2], (0, 1), self.RADII).astype(np.float32)[..., None]
        heading = math.tau * draws[3] - np.array([0, math.pi / 2])
        self.velocities = np.interp(draws[4], (0, 1), self.SPEEDS) * np.cos(heading)
        self.colours = 255 * (np.abs((6 * draws[5] + np.array([0, 4, 2], np.float32)) % 6 - 3) - 1).clip(0, 1)
        self.outlines = [(np.hypot, np.maximum, np.add)[int(3 * draw)] for draw in draws[6, :, 0]]

    def __call__(self, image: np.ndarray, step: int) -> np.ndarray:
        height, width, channels = image.shape
        places = 1 - np.abs((self.starts + step * self.velocities) % 2 - 1).astype(np.float32)
        down, across = np.abs(_centres(height) - places[:, :1]), np.abs(_centres(width) - places[:, 1:])
        distances = np.array(
            [outline(y[:, None], x) for outline, y, x in zip(self.outlines, down, across, strict=True)]
        )
        # Edges are a pixel wide, so that motions of less than a pixel show.
        covers = OPACITY * ((self.radii - distances) * min(height, width) + 0.5).clip(0, 1)
        planes = np.ascontiguousarray(image.transpose(2, 0, 1))
        for cover, colour in zip(covers, _in_channels(self.colours, channels), strict=True):
            planes += cover * (colour[:, None, None] - planes)
        return planes.transpose(1, 2, 0)


class Shake:
    """The view moves anew at each step, by fractions of a pixel too. Edge pixels fill what comes in."""

    REACH, CYCLE = 0.05, 1009  # steps until the moves repeat

    def __init__(self, random: np.random.Generator, strength: float) -> None:
        self.moves = self.REACH * strength * random.uniform(-1, 1, (self.CYCLE, 2))

    def __call__(self, image: np.ndarray, step: int) -> np.ndarray:
        for axis, move in enumerate(self.moves[step % self.CYCLE].tolist()):
            whole, part = divmod(move * image.shape[axis], 1)
            sources = np.arange(image.shape[axis]) + int(whole)
            near, far = (image.take(sources + offset, axis, mode="clip") for offset in (0, 1))
            image = near + part * (far - near)
        return image


KINDS: dict[str, Callable[[np.random.Generator, float], Distractor]] = {
    "background": Background,  # in the order in which they are drawn
    "shapes": Shapes,
    "shake": Shake,
}


class Distractors:
    """The keys `env.distractors` and `env.distractor_strength`. False if they ask for nothing."""

    def __init__(self, names: str | Sequence[str] | None, strength: float = 1.0) -> None:
        listed = names if isinstance(names, list | tuple) else [] if names is None else [names]
        self.names = {checks.choice("env.distractors", name, KINDS) for name in listed}
        self.strength = checks.number("env.distractor_strength", strength, minimum=0)
        if self.strength > MOST_STRENGTH:
            raise UserError(f"env.distractor_strength is at most {MOST_STRENGTH}, not {strength}.")

    def __bool__(self) -> bool:
        return bool(self.names and self.strength)

    def episode(self, seed: int) -> Distractor:
        """What draws one episode's on uint8 frames. Each kind's course is the same with or without others."""
        chosen = [
            kind(np.random.default_rng([seed, stream]), self.strength)
            for stream, (name, kind) in enumerate(KINDS.items())
            if name in self.names
        ]

        def draw(frame: np.ndarray, step: int) -> np.ndarray:
            image = frame.astype(np.float32)
            for distractor in chosen:
                image = distractor(image, step)
            return np.rint(image).astype(np.uint8, order="C")

        return draw


class Distracted(FrameWrapper):
    """Each episode has new distractors, in its frames and in its clip."""

    key = "distractors"

    def __init__(self, env: FrameEnv, distractors: Distractors) -> None:
        super().__init__(env)
        self.distractors = distractors
        self._go_to(0, 0)

    def render(self) -> Any:
        image: Any = self.env.render()
        return image if image is None else self._draw(np.atleast_3d(image), self._step).reshape(image.shape)

    def snapshot(self) -> dict[str, Any] | None:
        inner = super().snapshot()
        return inner and inner | {"seed": self._seed, "step": self._step}

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        self._go_to(snapshot["seed"], snapshot["step"])

    def _begin_episode(self) -> None:
        self._go_to(int(self._random.integers(2**63)), -1)

    def _shown(self, frame: np.ndarray) -> np.ndarray:
        self._step += 1
        return self._draw(frame, self._step)

    def _go_to(self, seed: int, step: int) -> None:
        self._seed, self._step, self._draw = seed, step, self.distractors.episode(seed)
