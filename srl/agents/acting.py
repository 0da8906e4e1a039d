"""An agent as a policy over games, and the training loop that plays, stores and counts for every agent."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from srl.core.history import push
from srl.envs.games import Round
from srl.envs.play import Player

if TYPE_CHECKING:
    from srl.agents.base import Agent, Budget, Task


class Step(NamedTuple):
    """The newest round, for an agent that learns as it goes. Each part has a row for each game."""

    features: np.ndarray
    allowed: np.ndarray | None  # the actions from here, under a mask
    played: Round


class AgentPolicy:
    """Encodes what the games show, keeps the last few codes, and asks the agent."""

    def __init__(self, agent: Agent, n_games: int, explore: bool = False, task: Task | None = None) -> None:
        """`task` is the games', if they are not of the agent's own."""
        self.task, self.n_games, self.explore = task or agent.task, n_games, explore
        self._code = self.task.coder(n_games)
        self._history: np.ndarray | None = None
        self.memory: Any = None
        # An agent with a loop of its own is judged by its values, and may use the name `act` as it likes.
        own_loop = not type(agent).fit.__module__.startswith("srl.")
        self._act = agent.act_greedily if own_loop and agent.has_values else agent.act

    def observe(self, played: Round) -> None:
        self.codes = self._code(played.seen)
        self.recall(push(self._history, self.codes, played.first, self.task.features.depth), played.first)

    def recall(self, history: np.ndarray, first: np.ndarray) -> None:
        self._history, self._first = history, first
        self.features, self.allowed = self.task.features(history), self.task.allowed(history)

    def choose(self) -> np.ndarray:
        if self._history is None:
            return np.zeros(self.n_games, self.task.action_type)
        actions, self.memory = self._act(self.features, self.memory, self._first, self.explore, self.allowed)
        return actions


class Training:
    """Plays an agent's games, fills its replay if it has one, and records its steps and episodes."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self._saved: dict[str, Any] = {"games": None}
        self._player: Player | None = None

    @contextmanager
    def running(self, budget: Budget, seed: int) -> Iterator[None]:
        """Continue the saved games if their env allows, or else start new ones from `seed`."""
        agent, self.budget = self.agent, budget
        self.policy = AgentPolicy(agent, agent.n_games, explore=True)
        if (memory := self._saved.get("memory")) is not None:
            self.policy.memory = np.asarray(memory)
        with closing(agent.task.games(agent.n_games, seed)) as self.games:
            self.games.load_state_dict(self._saved)
            self._player = Player(self.games, self.policy)
            self.recall()
            yield

    def recall(self) -> None:
        """Take each game's history from replay, which was just loaded or encoded again."""
        if self._player and (replay := self.agent.replay) is not None and replay.rounds:
            self.policy.recall(*replay.newest())

    def begin_round(self) -> None:
        assert self._player
        self._player.begin()

    def finish_round(self) -> Step:
        assert self._player
        agent, played = self.agent, self._player.finish()
        if agent.replay is not None:
            agent.replay.add(self.policy.codes, played)
        if agent.task.witness:
            agent.task.witness(played)
        agent.log.env_steps += played.first.tolist().count(False)
        for _, steps, total, outcome in played.endings:
            if len(agent.log) < self.budget.episodes:
                agent.log.add(steps, total, **outcome)
        return Step(self.policy.features, self.policy.allowed, played)

    def episode(self) -> Iterator[Step]:
        """Steps until an episode ends, or the budget does."""
        while self.agent.log.env_steps < self.budget.steps:
            self.begin_round()
            yield (step := self.finish_round())
            if step.played.endings:
                return

    def state_dict(self) -> dict[str, Any]:
        if not self._player:
            return self._saved
        memory = self.policy.memory
        return self.games.state_dict() | ({"memory": memory} if isinstance(memory, np.ndarray) else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._saved = state
