"""From the last three sets of things to what a network reads of each: its look, motion and relations."""

from typing import Any

import numpy as np
from numba import njit

from srl.core import checks
from srl.core.errors import IncompatibleError, UserError
from srl.core.things import (
    BLUE,
    CONTROLLED,
    FILL,
    GREEN,
    LEAN_X,
    N_COLUMNS,
    PRESENT,
    RED,
    WIDTH,
    X,
)
from srl.encoders.objects.tracking import match

N_LOOK, N_AXIS = 16, 20  # features of a thing's look, and of each of its two axes
N_FEATURES = N_LOOK + 2 * N_AXIS
N_WAVES = 16  # of the controlled thing's place
MOST_DEPTH = 3
# Lengths are in halves of the frame. The factors below bring each feature to a spread of about 1.
USUAL_SPEED, USUAL_SIZE = 0.05, 0.07
NEAR, CLOSE = 0.25, 0.06
SOON = 8.0  # steps
# What is known of a thing along one axis. The offset is from the controlled thing.
PLACE, SIZE, LEAN, GROWTH, SPEED, LAST_SPEED, OFFSET = range(7)

kernel = njit(cache=True, fastmath=True, error_model="numpy")


@kernel
def _squash(value: float, scale: float) -> float:
    return value / (scale + abs(value))


@kernel
def _bump(value: float, scale: float) -> float:
    return scale * scale / (scale * scale + value * value)


@kernel
def _wave(turns: float) -> float:
    """A triangle wave from −1 to 1, which costs a tenth of a cosine."""
    return 4 * abs(turns - np.floor(turns + 0.5)) - 1


@kernel
def _look(things: np.ndarray, row: int, is_new: bool, axes: np.ndarray) -> tuple[float, ...]:
    """Waves set apart colours that are close."""
    red, green, blue = things[RED, row], things[GREEN, row], things[BLUE, row]
    pace, distance = abs(axes[0, SPEED]) + abs(axes[1, SPEED]), abs(axes[0, OFFSET]) + abs(axes[1, OFFSET])
    return (
        *(1.0, 2.0 * things[CONTROLLED, row], 1.0 * is_new, 2.0 * things[FILL, row] - 1),
        *(3.0 * red - 1.5, 3.0 * green - 1.5, 3.0 * blue - 1.5),
        *(_wave(1.5 * red), _wave(1.5 * green), _wave(1.5 * blue)),
        *(_wave(3.7 * red), _wave(3.7 * green), _wave(3.7 * blue)),
        1.5 * _squash(pace, USUAL_SPEED / 10),
        *(2 * _bump(distance, NEAR), 2 * _bump(distance, 2 * NEAR)),
    )


@kernel
def _along(axes: np.ndarray, axis: int, own: np.ndarray) -> tuple[float, ...]:
    """Waves of the offset keep it sharp at arm's length.
    The last two say, if the thing keeps its course, how soon and how far off it will pass by."""
    place, size, speed, offset = axes[axis, PLACE], axes[axis, SIZE], axes[axis, SPEED], axes[axis, OFFSET]
    gap, across = -axes[1 - axis, OFFSET], axes[1 - axis, SPEED]
    steps, nears = (gap / across, 2.0) if gap * across > 0 else (0.0, 0.0)
    fade = 2 * _bump(abs(offset) + abs(gap), 3 * NEAR)
    return (
        *(fade * _wave(2 * offset), fade * _wave(2 * offset + 0.25)),
        *(fade * _wave(5 * offset), fade * _wave(5 * offset + 0.25)),
        *(1.5 * place, _wave(place + 0.25)),
        3 * _squash(size, USUAL_SIZE) - 1.5,
        2 * _squash(axes[axis, LEAN], CLOSE / 2),
        2 * _squash(axes[axis, GROWTH], USUAL_SPEED),
        2.5 * _squash(speed, USUAL_SPEED),
        2.5 * _squash(axes[axis, LAST_SPEED], USUAL_SPEED),
        2 * _squash(speed - own[axis, SPEED], USUAL_SPEED),
        *(offset, 2 * _squash(offset, NEAR), 1.5 * _squash(offset, CLOSE)),
        *(2 * _bump(offset, NEAR) - 0.5, 2 * _bump(offset, CLOSE)),
        _squash(abs(offset) - (size + own[axis, SIZE]) / 2, CLOSE / 2),  # below 0 where they overlap
        nears * _bump(steps, SOON),
        nears * _squash(offset + steps * speed, 2 * CLOSE) * _bump(steps, 4 * SOON),
    )


@kernel
def _measure(sets: np.ndarray, matches: np.ndarray, row: int, own: np.ndarray, axes: np.ndarray) -> None:
    """Fills `axes` for one thing. One that has just appeared is at rest."""
    was = matches[0, row]
    had_been = matches[1, was] if was >= 0 else -1
    for axis in range(2):
        place, size = sets[0, X + axis, row], sets[0, WIDTH + axis, row]
        axes[axis, PLACE], axes[axis, SIZE], axes[axis, LEAN] = place, size, sets[0, LEAN_X + axis, row]
        axes[axis, OFFSET] = place - own[axis, PLACE]
        axes[axis, GROWTH] = size - sets[1, WIDTH + axis, was] if was >= 0 else 0
        axes[axis, SPEED] = axes[axis, LAST_SPEED] = place - sets[1, X + axis, was] if was >= 0 else 0
        if had_been >= 0:
            axes[axis, LAST_SPEED] = sets[1, X + axis, was] - sets[2, X + axis, had_been]


@kernel
def describe(histories: np.ndarray) -> np.ndarray:
    """Map (batch, depth, columns, things), newest first, to each thing's features, then those of the
    controlled thing again, and waves of its place."""
    batch, depth, _, most = histories.shape
    end = most * N_FEATURES
    vectors = np.zeros((batch, end + N_FEATURES + N_WAVES), np.float32)
    costs, matches = np.empty(most, np.float32), np.full((MOST_DEPTH - 1, most), -1)
    own, axes = np.empty((2, OFFSET + 1)), np.empty((2, OFFSET + 1))
    for index in range(batch):
        sets, out = histories[index], vectors[index]
        now = sets[0]
        for age in range(depth - 1):
            match(sets[age], sets[age + 1], costs, matches[age])
        own[:] = 0
        for age in range(depth - 1, -1, -1):  # where it was last seen
            for axis in range(2 if sets[age, CONTROLLED, 0] else 0):
                own[axis, PLACE], own[axis, SIZE] = sets[age, X + axis, 0], sets[age, WIDTH + axis, 0]
        for row in range(int(now[PRESENT].sum())):
            _measure(sets, matches, row, own, axes)
            if now[CONTROLLED, row]:
                own[:, SPEED] = axes[:, SPEED]
            features = (
                _look(now, row, matches[0, row] < 0, axes) + _along(axes, 0, own) + _along(axes, 1, own)
            )
            for column in range(N_FEATURES):
                out[row * N_FEATURES + column] = features[column]
        if now[CONTROLLED, 0]:
            out[end : end + N_FEATURES] = out[:N_FEATURES]
        for wave in range(N_WAVES):
            turns = 0.75 * (1 << wave // 4) * own[wave % 2, PLACE] + wave // 2 % 2 / 4
            out[end + N_FEATURES + wave] = _wave(turns)
    return vectors


class SetFeatures:
    """Takes the place of a `FeatureMap`. Absent things' features are zeros."""

    scaling, difference, sparse, bias = "none", None, False, False

    def __init__(
        self,
        most_things: int,
        stack: int = MOST_DEPTH,
        difference: float | None = None,
        current: bool = True,
        relative: bool = False,
        **scaling_and_bias: Any,
    ) -> None:
        """Every feature has a fixed scale, and the network has its own biases."""
        if difference is not None or relative or not current:
            raise IncompatibleError(
                "Each thing of a set already comes with its place, velocity and offsets. "
                "Leave out features.difference, features.current and features.relative."
            )
        self.most_things, self.depth = most_things, checks.count("features.stack", stack)
        if self.depth > MOST_DEPTH:
            raise UserError(
                f"A set's things are followed over at most {MOST_DEPTH} frames. Lower features.stack."
            )
        self.size = (most_things + 1) * N_FEATURES + N_WAVES

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Map (batch, depth, code), newest first, to (batch, size)."""
        return describe(np.ascontiguousarray(codes).reshape(len(codes), -1, N_COLUMNS, self.most_things))
