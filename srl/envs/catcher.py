"""Catcher, as in François-Lavet et al. (2018): a paddle must be under a falling ball when it lands."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.core.observations import ObservationSpec
from srl.envs.finite import MAX_STATES, FiniteEnv, TransitionTable
from srl.envs.grids import disc

MOVES = np.array([-1, 1])  # left, right
BALL_SHADE, PADDLE_SHADE = 255, 128


class Catcher(FiniteEnv):
    """A state is (ball's row, ball's column, paddle's left end), row-major. A catch pays +1, a miss −1."""

    def __init__(
        self,
        size: Sequence[int] = (10, 10),
        paddle_width: int = 3,
        cell_pixels: Sequence[int] = (1, 1),
        render_mode: str | None = None,
    ) -> None:
        """Pairs are (x, y). The ball starts anywhere in the top row, and the paddle in the bottom row."""
        width, height = checks.pair("env.size", size, minimum=2)
        self.paddle_width = checks.count("env.paddle_width", paddle_width)
        self.cell_pixels = checks.pair("env.cell_pixels", cell_pixels)
        if self.paddle_width >= width:
            raise UserError(f"env.paddle_width must be below the grid's width, {width}.")
        last_place = width - self.paddle_width
        self._layout = (height, width, last_place + 1)
        if (n_states := math.prod(self._layout)) > MAX_STATES:
            raise UserError(f"env.size gives {n_states:,} states. Catcher has at most {MAX_STATES:,}.")
        y, x, left = np.unravel_index(np.arange(n_states), self._layout)
        landed, caught = y == height - 1, (left <= x) & (x < left + paddle_width)
        moved = np.clip(left[:, None] + MOVES * ~landed[:, None], 0, last_place)
        next_state = np.ravel_multi_index(((y + ~landed)[:, None], x[:, None], moved), self._layout)
        table = TransitionTable(
            next_state=np.ascontiguousarray(next_state),
            reward=(landed * np.where(caught, 1.0, -1.0))[next_state] * ~landed[:, None],
            terminal=landed,
            starts=np.flatnonzero(y == 0),
            max_steps=height - 1,
            lost=landed & ~caught,
        )
        if np.isinf(table.shortest_paths()[table.starts]).any():
            raise UserError(
                f"With env.size=[{width},{height}] and env.paddle_width={paddle_width}, some balls cannot "
                "be caught. Make the grid higher or the paddle wider."
            )
        to_centre = (paddle_width - 1) / 2
        observed = ObservationSpec(
            frame_shape=(height * self.cell_pixels[1], width * self.cell_pixels[0], 1),
            factor_names=("ball_x", "ball_y", "paddle_x"),
            factor_low=(0.0, 0.0, to_centre),
            factor_high=(width - 1.0, height - 1.0, last_place + to_centre),
            n_states=n_states,
        )
        factors = np.column_stack([x, y, left + to_centre]).astype(np.float32)
        super().__init__(observed, table, factors, render_mode)

    @cached_property
    def _ball(self) -> np.ndarray:
        return disc(self.cell_pixels)

    def frame_of(self, state: int) -> np.ndarray:
        """A white disc over a grey paddle, on black."""
        ball, left = divmod(state, self._layout[2])
        y, x = divmod(ball, self._layout[1])
        width, height = self.cell_pixels
        frame = np.zeros(self.observed.frame_shape, np.uint8)
        frame[-height:, left * width : (left + self.paddle_width) * width] = PADDLE_SHADE
        frame[y * height : (y + 1) * height, x * width : (x + 1) * width][self._ball] = BALL_SHADE
        return frame
