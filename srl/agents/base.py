"""The contract that every agent keeps, and what it is given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import gymnasium
import numpy as np

from srl.agents.acting import Step, Training
from srl.core import checks
from srl.core.observations import Channel, FrameShape
from srl.core.seeds import derive_seed
from srl.envs.finite import TransitionTable
from srl.envs.games import Games, Round


class Features(Protocol):
    depth: int  # how many frames' codes make one vector
    size: int
    sparse: bool
    bias: bool

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Map (batch, depth, code), newest frame first, to (batch, size)."""


class Task(Protocol):
    """An env behind an encoder. `feature_env` is the simple way in; the rest are faster ones."""

    n_actions: int  # to choose from, or if `continuous`, the numbers from −1 to 1 that make one
    continuous: bool
    action_type: np.dtype
    channel: Channel  # of what `games` show
    code_size: int
    code_type: np.dtype
    image_shape: FrameShape | None  # if codes are raw pixels
    set_shape: tuple[int, int] | None  # if features start with a set: its most members, and their features
    action_parts: np.ndarray | None  # (parts, actions) flags, if actions combine parts, as a joystick's do
    table: TransitionTable | None
    front: Any  # under encoder.update=joint, a module to train as the start of the agent's network
    cores: int  # with several, a slow env steps in other processes
    joint: Any  # the `joint.*` keys
    witness: Callable[[Round], None] | None  # must be shown every round of training
    n_extras: int  # how many features come from other parts of the observation than its frames
    masks_actions: bool  # whether `feature_env` gives `info["action_mask"]`

    @property
    def features(self) -> Features: ...

    def feature_env(self) -> gymnasium.Env: ...

    def feature_table(self) -> Any: ...

    def games(self, count: int, seed: int) -> Games: ...

    def coder(self, n_games: int) -> Callable[[np.ndarray], np.ndarray]: ...

    def allowed(self, codes: np.ndarray) -> np.ndarray | None:
        """Map (batch, depth, code) to a flag for each action, or to None if there is no action mask."""


def best_actions(values: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
    return (values if allowed is None else np.where(allowed, values, -np.inf)).argmax(axis=-1)


@dataclass
class EpisodeLog:
    """Finished episodes by column, and the env steps taken, which include unfinished episodes."""

    env_steps: int = 0
    columns: dict[str, list[Any]] = field(
        default_factory=lambda: {"env_steps": [], "steps": [], "return": []}
    )

    def __len__(self) -> int:
        return len(self.columns["steps"])

    def add(self, steps: int, episode_return: float, **outcome: Any) -> None:
        """Record an episode that ended at the current `env_steps`."""
        row = {"env_steps": self.env_steps, "steps": steps, "return": episode_return, **outcome}
        self.extend({name: [value] for name, value in row.items()})

    def extend(self, columns: dict[str, Sequence[Any]]) -> None:
        before, added = len(self), len(columns["steps"])
        for name in columns:
            if name not in self.columns:
                self.columns[name] = [None] * before
        for name, column in self.columns.items():
            column.extend(columns[name] if name in columns else [None] * added)


class Budget:
    """Training ends at whichever limit comes first."""

    def __init__(self, episodes: int | None = None, steps: int | None = None) -> None:
        self.episodes = math.inf if episodes is None else checks.count("budget.episodes", episodes)
        self.steps = math.inf if steps is None else checks.count("budget.steps", steps)
        self.report_at = math.inf  # an env step soon after which a very fast agent should call `report`

    def share(self, episodes: int, env_steps: int) -> float:
        return max(episodes / self.episodes, env_steps / self.steps)

    def used(self, log: EpisodeLog) -> float:
        return self.share(len(log), log.env_steps)

    def spent(self, log: EpisodeLog) -> bool:
        return self.used(log) >= 1


Report = Callable[[dict[str, float]], None]


class Agent:
    """A subclass takes `task`, `seed` and plain keyword arguments, and checks them with no real work.

    It gives `act` and `update`, and the shared loop trains it. Or it has a `fit` of its own.
    """

    takes_sparse_features = False  # whether `action_values` also takes a SciPy sparse array
    takes_sets = False  # whether it reads an encoder's set as one, or else takes its vector
    action_kinds: tuple[str, ...] = ("discrete",)  # or "continuous", or both
    trains_encoders = False  # whether it learns through `task.front`
    follows_refits = True  # whether it can go on learning when its encoder changes
    has_values = True  # whether `action_values` gives its policy; if not, only `act` does
    n_games = 1  # played at once
    replay: Any = None  # a `ReplayBuffer` for the shared loop to fill

    def __init__(self, task: Task, seed: int) -> None:
        self.task, self.seed = task, seed
        self.log = EpisodeLog()
        self.shared_loop = Training(self)

    def load_kernels(self) -> None:
        """Load or compile code before the clock starts, so that every job of a sweep is timed alike."""

    def act(
        self,
        features: np.ndarray,
        memory: Any,
        first: np.ndarray,
        explore: bool,
        allowed: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        """An action for each game, and the `memory` that the next call gets. It is None at the first.

        `first` marks the games whose episode starts here. Evaluation never asks to `explore`.
        Checkpoints keep a `memory` that is an array.
        """
        return self.act_greedily(features, memory, first, explore, allowed)

    def act_greedily(
        self, features: np.ndarray, memory: Any, first: np.ndarray, explore: bool, allowed: np.ndarray | None
    ) -> tuple[np.ndarray, Any]:
        return best_actions(self.action_values(features), allowed), memory

    def update(self, step: Step) -> dict[str, float]:
        """Learn from the newest step, and return any metrics."""
        raise NotImplementedError

    def fit(self, budget: Budget, report: Report, accelerator: str = "auto") -> None:
        """Learn until the budget is spent, recording steps and episodes in `self.log`.

        Call `report` with any metrics a few times a second, at moments when `state_dict` is whole.
        It shows progress, evaluates, saves checkpoints, and raises to stop the run.
        """
        with self.shared_loop.running(budget, derive_seed(self.seed, "env", len(self.log))):
            while not budget.spent(self.log):
                report(self.learn_episode())

    def learn_episode(self) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for step in self.shared_loop.episode():
            metrics = self.update(step)
        return metrics

    def on_reencoded(self) -> None:
        """Called when a refitted encoder has replaced the codes in `replay`."""
        self.shared_loop.recall()

    def action_values(self, features: np.ndarray) -> np.ndarray:
        """Map (batch, features) to (batch, actions). The greedy policy takes the largest that is allowed."""
        raise NotImplementedError

    def state_dict(self) -> dict[str, Any]:
        """Arrays, tensors and plain values from which training continues. The log is saved separately."""
        raise NotImplementedError

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Arrays come back as tensors."""
        raise NotImplementedError
