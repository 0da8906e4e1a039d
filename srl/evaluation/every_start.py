"""Exact evaluation of any agent on a finite env. One with no action values plays `act` from every start."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from srl.agents.base import Agent
from srl.core.chunks import even_chunks
from srl.core.history import push
from srl.evaluation import boards
from srl.features.task import FeatureTask


class Rollouts(Protocol):
    """The greedy policy from each start."""

    @property
    def steps(self) -> np.ndarray: ...

    @property
    def returns(self) -> np.ndarray: ...

    @property
    def won(self) -> np.ndarray: ...

    @property
    def cut(self) -> np.ndarray: ...

    def path(self, start: int) -> np.ndarray: ...


def roll_out(agent: Agent, task: FeatureTask, most_played: int | None = None) -> Rollouts:
    """If the agent must play, it does so from at most `most_played` starts, which are always the same."""
    if agent.has_values:
        return boards.roll_out_every_start(agent, task)
    table = task.table
    assert table is not None
    starts = table.starts[np.sort(np.random.default_rng(0).permutation(len(table.starts))[:most_played])]
    chunks = even_chunks(starts, task.features.size)
    totals = (_play_out(_Episodes(agent, task, chunk)) for chunk in chunks)
    steps, returns, ends = map(np.concatenate, zip(*totals, strict=True))
    cut = ~table.terminal[ends]
    return _Played(steps, returns + cut * table.timeout_reward, table.won[ends], cut, starts, agent, task)


class _Episodes:
    """Games that are played on the table, with no frames drawn."""

    def __init__(self, agent: Agent, task: FeatureTask, starts: np.ndarray) -> None:
        assert task.table is not None
        self.agent, self.task, self.table = agent, task, task.table
        self.first = np.ones(len(starts), bool)
        self.history = push(None, starts, self.first, task.features.depth)
        self.memory: Any = None

    @property
    def states(self) -> np.ndarray:
        return self.history[:, 0]

    def step(self) -> np.ndarray:
        """Returns the rewards."""
        features, states = self.task.features(self.task.codes_of(self.history)), self.states
        actions, self.memory = self.agent.act(features, self.memory, self.first, False, None)
        self.first = np.zeros_like(self.first)
        moved = self.table.next_state[states, actions]
        self.history = push(self.history, moved, self.first, self.task.features.depth)
        return self.table.reward[states, actions]

    def situations(self) -> np.ndarray:
        """A row for each game, with all that its future depends on."""
        parts = [self.history] if self.memory is None else [self.history, self.memory]
        return np.hstack([part.reshape(len(part), -1) for part in parts])

    def keep(self, games: np.ndarray) -> None:
        self.history, self.first = self.history[games], self.first[games]
        self.memory = None if self.memory is None else self.memory[games]


def _play_out(episodes: _Episodes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Steps, returns and last states. A game that is back in its situation at the last mark
    will loop for ever, so its whole laps are added unplayed. Marks are set after 1, 2, 4, … steps."""
    table, ends = episodes.table, episodes.states.copy()
    games, steps, returns = np.arange(len(ends)), np.zeros(len(ends), int), np.zeros(len(ends))
    mark, mark_returns, played, marked_at = np.empty(0), returns, 0, 0
    while len(games):
        returns[games] += episodes.step()
        steps[games] += 1
        ends[games], played, now = episodes.states, played + 1, episodes.situations()
        if marked_at:
            looping, lap = games[(now == mark).all(axis=1)], played - marked_at
            laps = (table.max_steps - steps[looping]) // lap
            steps[looping] += laps * lap
            returns[looping] += laps * (returns[looping] - mark_returns[looping])
        if played >= 2 * marked_at:
            mark, mark_returns, marked_at = now, returns.copy(), played
        if not (going := ~table.terminal[episodes.states] & (steps[games] < table.max_steps)).all():
            games, mark = games[going], mark[going]
            episodes.keep(going)
    return steps, returns, ends


@dataclass(frozen=True)
class _Played:
    steps: np.ndarray
    returns: np.ndarray
    won: np.ndarray
    cut: np.ndarray
    starts: np.ndarray
    agent: Agent
    task: FeatureTask

    def path(self, start: int) -> np.ndarray:
        """The states visited from the start of that number, which is played again."""
        episode = _Episodes(self.agent, self.task, self.starts[[start]])
        states = [episode.states[0]]
        while len(states) <= self.steps[start]:
            episode.step()
            states.append(episode.states[0])
        return np.array(states)
