"""The documents' three board games: an agent, a goal, and moves that walls block."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.core.observations import ObservationSpec
from srl.envs.finite import MAX_STATES, FiniteEnv, TransitionTable

MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (0, 0)])  # up, down, left, right, stay, as (x, y)
AGENT_SHADE, GOAL_SHADE = 255, 128

Cell = tuple[int, int]


def _cell(key: str, value: Sequence[int], size: Cell) -> Cell:
    x, y = checks.pair(key, value, minimum=0)
    if x >= size[0] or y >= size[1]:
        raise UserError(f"{key}=[{x},{y}] is off the grid: x is 0 to {size[0] - 1}, y 0 to {size[1] - 1}.")
    return x, y


def disc(cell_pixels: Cell) -> np.ndarray:
    """Which of a cell's pixels a disc covers, as (height, width, 1)."""
    across, down = ((np.arange(pixels) + 0.5) * 2 / pixels - 1 for pixels in cell_pixels)
    return (down[:, None] ** 2 + across**2 <= 1)[..., None]


class Board(FiniteEnv):
    """A state is (goal, y, x) in row-major order. The origin is the top left cell."""

    def __init__(
        self,
        size: Cell,
        cell_pixels: Cell,
        goals: Sequence[Cell],
        start: Cell | None,
        n_actions: int,
        reward: Callable[[np.ndarray, np.ndarray], np.ndarray],
        max_steps: int,
        timeout_reward: float = 0.0,
        render_mode: str | None = None,
    ) -> None:
        """`reward` maps the distances to the goal before and after each move to the move's reward."""
        self.size, self.cell_pixels, self.goals = size, cell_pixels, list(goals)
        layout = (len(goals), size[1], size[0])
        n_states = len(goals) * size[0] * size[1]
        if not len(goals) < n_states <= MAX_STATES:
            raise UserError(f"env.size gives {n_states:,} states. A grid has 2 to {MAX_STATES:,}.")
        goal_index, y, x = np.unravel_index(np.arange(n_states), layout)
        agent, goal = np.stack([x, y], axis=1), np.array(goals)[goal_index]
        moved = np.clip(agent[:, None] + MOVES[:n_actions], 0, np.array(size) - 1)
        next_state = np.ravel_multi_index((goal_index[:, None], moved[..., 1], moved[..., 0]), layout)
        distance = np.abs(agent - goal).sum(axis=1)
        may_start = (distance > 0) if start is None else (agent == start).all(axis=1)
        table = TransitionTable(
            next_state=np.ascontiguousarray(next_state),
            reward=reward(distance[:, None], distance[next_state]).astype(np.float64),
            terminal=distance == 0,
            starts=np.flatnonzero(may_start),
            max_steps=checks.count("env.max_steps", max_steps),
            timeout_reward=timeout_reward,
        )
        n_factors = 4 if len(goals) > 1 else 2
        observed = ObservationSpec(
            frame_shape=(size[1] * cell_pixels[1], size[0] * cell_pixels[0], 1),
            factor_names=("agent_x", "agent_y", "goal_x", "goal_y")[:n_factors],
            factor_low=(0.0,) * n_factors,
            factor_high=((size[0] - 1.0, size[1] - 1.0) * 2)[:n_factors],
            n_states=n_states,
        )
        factors = np.hstack([agent, goal])[:, :n_factors].astype(np.float32)
        super().__init__(observed, table, factors, render_mode)

    @cached_property
    def _disc(self) -> np.ndarray:
        return (AGENT_SHADE * disc(self.cell_pixels)).astype(np.uint8)

    def frame_of(self, state: int) -> np.ndarray:
        goal_index, cell = divmod(state, self.size[0] * self.size[1])
        return self.draw((cell % self.size[0], cell // self.size[0]), self.goals[goal_index])

    def draw(self, agent: Cell, goal: Cell) -> np.ndarray:
        """A white disc for the agent and a grey cell for the goal, on black."""
        frame = np.zeros(self.observed.frame_shape, np.uint8)
        width, height = self.cell_pixels
        for (x, y), sprite in ((goal, GOAL_SHADE), (agent, self._disc)):
            frame[y * height : (y + 1) * height, x * width : (x + 1) * width] = sprite
        return frame


class GridWorld(Board):
    """Barth-Maron's grid: a fixed start and goal, and a reward of −1 a step."""

    def __init__(
        self,
        size: Sequence[int] = (10, 2),
        start: Sequence[int] | None = (0, 0),
        goal: Sequence[int] | None = None,
        cell_pixels: Sequence[int] = (8, 10),
        max_steps: int = 10_000,
        render_mode: str | None = None,
    ) -> None:
        """Pairs are (x, y). With no `start` it is random; with no `goal` that is the far corner."""
        cells = checks.pair("env.size", size)
        goal_cell = (cells[0] - 1, cells[1] - 1) if goal is None else _cell("env.goal", goal, cells)
        start_cell = None if start is None else _cell("env.start", start, cells)
        if start_cell == goal_cell:
            raise UserError(f"env.start and env.goal are both {list(goal_cell)}. Move one of them.")
        super().__init__(
            cells,
            checks.pair("env.cell_pixels", cell_pixels),
            [goal_cell],
            start_cell,
            n_actions=4,
            reward=lambda before, after: np.full(after.shape, -1),
            max_steps=max_steps,
            render_mode=render_mode,
        )


class SignpostGrid(Board):
    """Brkic's 5×5 example: +1 for a move towards the far corner, −1 for any other."""

    def __init__(self, size: int = 5, max_steps: int = 100, render_mode: str | None = None) -> None:
        side = checks.count("env.size", size, minimum=2)
        super().__init__(
            (side, side),
            (4, 4),
            [(side - 1, side - 1)],
            start=None,
            n_actions=4,
            reward=lambda before, after: np.where(after < before, 1, -1),
            max_steps=max_steps,
            render_mode=render_mode,
        )


class Navigation(Board):
    """Brkic's navigation game: a pixel a cell, the goal in any corner, +10 to win and −1 to time out."""

    def __init__(
        self, size: int = 20, actions: int = 5, max_steps: int = 1000, render_mode: str | None = None
    ) -> None:
        last = checks.count("env.size", size, minimum=2) - 1
        super().__init__(
            (last + 1, last + 1),
            (1, 1),
            [(0, 0), (last, 0), (last, last), (0, last)],
            start=None,
            n_actions=checks.choice("env.actions", actions, [4, 5]),
            reward=lambda before, after: 10 * (after == 0),
            max_steps=max_steps,
            timeout_reward=-1.0,
            render_mode=render_mode,
        )
