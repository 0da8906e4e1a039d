"""Exact evaluation on a finite env, from every state in which an episode can start."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from srl.agents.base import Agent
from srl.core.chunks import even_chunks
from srl.envs.finite import TransitionTable
from srl.features.task import FeatureTask

NEGLIGIBLE = 1e-9  # a share of episodes


def state_values(agent: Agent, task: FeatureTask, histories: np.ndarray) -> np.ndarray:
    """Action values for (batch, depth) histories of a finite env's states."""
    table = task.feature_table()
    if isinstance(table, sparse.csr_array) and agent.takes_sparse_features:
        return agent.action_values(table)[histories[:, 0]]

    def features(chunk: np.ndarray) -> np.ndarray:
        if table is None:
            return task.features(task.codes_of(chunk))
        return table[chunk[:, 0]] if isinstance(table, np.ndarray) else table[chunk[:, 0]].toarray()

    chunks = even_chunks(histories, task.features.size)
    return np.vstack([agent.action_values(features(chunk)) for chunk in chunks])


class Moves(NamedTuple):
    """A deterministic policy as a graph. A node is a history of states, and has one successor."""

    states: np.ndarray  # each node's newest
    actions: np.ndarray
    successors: np.ndarray
    starts: np.ndarray


def _greedy_moves(agent: Agent, task: FeatureTask, table: TransitionTable) -> Moves:
    if task.features.depth == 1:
        states = np.arange(len(table.terminal))
        actions = state_values(agent, task, states[:, None]).argmax(axis=1)
        return Moves(states, actions, table.next_state[states, actions], table.starts)
    # Most histories never occur, so only those that the policy reaches are valued.
    new = [(state,) * task.features.depth for state in table.starts.tolist()]
    nodes = {history: node for node, history in enumerate(new)}
    levels: list[tuple[np.ndarray, np.ndarray, list[int]]] = []
    while new and len(levels) <= table.max_steps:
        histories, known = np.array(new), len(nodes)
        actions = state_values(agent, task, histories).argmax(axis=1)
        moved = np.column_stack([table.next_state[histories[:, 0], actions], histories[:, :-1]])
        later = list(map(tuple, np.where(table.terminal[histories[:, :1]], histories, moved).tolist()))
        successors = [nodes.setdefault(history, len(nodes)) for history in later]
        new = [history for history in dict.fromkeys(later) if nodes[history] >= known]
        levels.append((histories[:, 0], actions, successors))
    states, actions, following = map(np.concatenate, zip(*levels, strict=True))
    # The last level lies at the step limit, and is never left.
    return Moves(states, actions, following.clip(max=len(states) - 1), np.arange(len(table.starts)))


@dataclass(frozen=True)
class Rollouts:
    """The greedy policy from each start."""

    steps: np.ndarray
    returns: np.ndarray
    won: np.ndarray
    cut: np.ndarray  # ended by the step limit
    moves: Moves

    def path(self, start: int) -> np.ndarray:
        """The states visited from the start of that number."""
        nodes = [self.moves.starts[start]]
        for _ in range(self.steps[start]):
            nodes.append(self.moves.successors[nodes[-1]])
        return self.moves.states[nodes]


def roll_out_every_start(agent: Agent, task: FeatureTask) -> Rollouts:
    """Leaps of 1, 2, 4, … steps make up the step limit, so a policy that loops costs no more than another."""
    table = task.table
    assert table is not None
    moves = _greedy_moves(agent, task, table)
    going = ~table.terminal[moves.states]
    leap = np.where(going, moves.successors, np.arange(len(going)))
    gains = going * np.stack([np.ones(len(going)), table.reward[moves.states, moves.actions]])
    nodes, totals = moves.starts, np.zeros((2, len(moves.starts)))
    for bit in range(table.max_steps.bit_length()):
        if table.max_steps >> bit & 1:
            nodes, totals = leap[nodes], totals + gains[:, nodes]
        leap, gains = leap[leap], gains + gains[:, leap]
    steps, returns = totals
    won, cut = table.won[moves.states[nodes]], going[nodes]
    return Rollouts(steps.astype(int), returns + cut * table.timeout_reward, won, cut, moves)


def steps_over_optimal(table: TransitionTable, steps: np.ndarray) -> float | None:
    """For the `steps` taken from each start. None where few steps may be a loss, or a start cannot win."""
    shortest = table.shortest_paths()[table.starts].sum()
    return (
        None if (table.terminal & ~table.won).any() or np.isinf(shortest) else float(steps.sum() / shortest)
    )


def random_play(table: TransitionTable) -> tuple[float, float]:
    """The expected return and success rate of uniformly random actions."""
    n_states, n_actions = table.next_state.shape
    pairs = table.next_state.ravel(), np.arange(n_states).repeat(n_actions)
    step = sparse.csr_array((np.full(n_states * n_actions, 1 / n_actions), pairs), (n_states, n_states))
    playing = np.bincount(table.starts, minlength=n_states) / len(table.starts)
    rewards, total, lost = table.reward.mean(axis=1), 0.0, 0.0
    losing = np.flatnonzero(table.terminal & ~table.won)
    for _ in range(table.max_steps):
        total += float(playing @ rewards)
        playing = step @ playing
        lost += playing[losing].sum()
        playing[table.terminal] = 0
        if playing.sum() < NEGLIGIBLE:
            return float(total), float(1 - lost)
    return float(total + playing.sum() * table.timeout_reward), float(1 - lost - playing.sum())


def optimal_return(table: TransitionTable) -> float:
    """By value iteration, with no discount and within the step limit."""
    values = ~table.terminal * float(table.timeout_reward)
    for _ in range(table.max_steps):
        before, values = values, ~table.terminal * (table.reward + values[table.next_state]).max(axis=1)
        if np.array_equal(before, values):
            break
    return float(values[table.starts].mean())
