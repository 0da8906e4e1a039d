"""Learning curves: a condition's finished runs on one grid, as far as all of them reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from srl.evaluation import statistics
from srl.reporting.report.runs import Run

FEWEST_POINTS, POINTS = 20, 125
EPISODES_PER_POINT = 30  # over all seeds; with fewer, noise hides the curve
EARLY_EPISODES = 100
Series = Callable[[Run], np.ndarray]


@dataclass(frozen=True)
class Curve:
    x: np.ndarray
    runs: np.ndarray  # (runs, points)


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    x: Series
    y: Series
    last: float = np.inf
    is_running_total: bool = False  # sampled at each window's end, since a mean over the window would lag

    def curve(self, runs: Sequence[Run]) -> Curve:
        """It ends with the shortest run, so that no point averages only the slow or the fast ones."""
        series = [(self.x(run), self.y(run)) for run in runs]
        start = min(x[0] for x, _ in series)
        end = min(self.last, *(x[-1] for x, _ in series))
        episodes = sum(np.count_nonzero(x <= end) for x, _ in series)
        points = int(np.clip(episodes // EPISODES_PER_POINT, FEWEST_POINTS, POINTS))
        in_full = self.is_running_total or self.last <= POINTS
        grid = np.linspace(start, end, (POINTS if in_full else points) + 1)
        grid = np.unique(grid.round() if self.x is _episode else grid)
        sample = _latest if self.is_running_total else statistics.window_means
        return Curve(grid, np.array([sample(x, y, grid) for x, y in series]))


def _latest(positions: np.ndarray, values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return values[np.searchsorted(positions, grid, side="right") - 1]


def _column(name: str) -> Series:
    return lambda run: getattr(run.episodes, name)


_returns, _steps, _env_steps, _seconds = map(_column, ("returns", "steps", "env_steps", "seconds"))


def _episode(run: Run) -> np.ndarray:
    return np.arange(1, len(_returns(run)) + 1)


def _all_frames(run: Run) -> np.ndarray:
    return _env_steps(run) + np.nan_to_num(run.number("encoder/frames"))


def _cumulative(run: Run) -> np.ndarray:
    return np.cumsum(_returns(run))


def _smoothed(run: Run) -> np.ndarray:
    """The factors of Brkic (2020), equations 19 and 20."""
    return statistics.smoothed(_returns(run), 0.9 if run.config["agent.name"] == "q_table" else 0.99)


PANELS = (
    Panel("Return by episode", "episode", "return", _episode, _returns),
    Panel("Return by env step", "env steps", "return", _env_steps, _returns),
    Panel("Pretraining included", "pretraining frames + env steps", "return", _all_frames, _returns),
    Panel("Return by wall time", "seconds of agent training", "return", _seconds, _returns),
    Panel("Steps per episode", "episode", "steps", _episode, _steps),
    Panel(f"First {EARLY_EPISODES} episodes", "episode", "steps", _episode, _steps, last=EARLY_EPISODES),
    Panel("Cumulative reward", "episode", "total reward", _episode, _cumulative, is_running_total=True),
    Panel("Smoothed reward", "episode", "smoothed reward", _episode, _smoothed, is_running_total=True),
)
