"""The compiled core of every linear learner: the action choice, the TD step, and whole finite episodes.

A feature vector is `values` and `columns`. For dense features `columns` is None, and numba compiles the
sparse branches away. Likewise `allowed` is None with no action mask.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from srl.envs.play import hold_steps

DIVERGED = -1  # in place of an action
LARGEST_ERROR = 1e12
SMALLEST_TRACE = 1e-10

# Reordering sums lets loops use SIMD. The other fast-math flags would break the test for NaN.
# Kernels allocate nothing, and counting references to their arrays would cost more than the maths.
kernel = njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy", _nrt=False)  # type: ignore[call-overload]
_hold_steps = kernel(hold_steps)


class Rule(NamedTuple):
    gamma: float
    trace_decay: float
    initial_value: float
    off_policy: bool
    longest_hold: int = 1


class Memory(NamedTuple):
    weights: np.ndarray  # (actions, features)
    traces: np.ndarray  # (actions, features)
    live: np.ndarray  # for sparse features: a count, then the flat indices of the traces above zero
    held: np.ndarray  # an exploring action, and for how many more steps it is held
    q: np.ndarray  # scratch, one value an action

    @classmethod
    def around(cls, weights: np.ndarray) -> Memory:
        live, held = np.zeros(weights.size + 1, np.int64), np.zeros(2, np.int64)
        return cls(weights, np.zeros_like(weights), live, held, np.zeros(len(weights)))


@kernel
def choose_action(q: np.ndarray, epsilon: float, draw: float) -> int:
    """ε-greedy with ties broken evenly, from one uniform draw in [0, 1)."""
    if draw < epsilon:
        return min(int(draw / epsilon * len(q)), len(q) - 1)
    best, ties = 0, 1
    for action in range(1, len(q)):
        if q[action] > q[best]:
            best, ties = action, 1
        elif q[action] == q[best]:
            ties += 1
    if ties > 1:
        skip = min(int((draw - epsilon) / (1 - epsilon) * ties), ties - 1)
        for action in range(best + 1, len(q)):
            if skip > 0 and q[action] == q[best]:
                best, skip = action, skip - 1
    return best


@kernel
def _count(allowed: np.ndarray | None, n_actions: int) -> int:
    if allowed is None:
        return n_actions
    count = 0
    for flag in allowed:
        count += flag
    return count


@kernel
def _nth_allowed(allowed: np.ndarray | None, n: int) -> int:
    if allowed is None:
        return n
    action = -1
    while n >= 0:
        action += 1
        n -= allowed[action]
    return action


@kernel
def _act(memory: Memory, rule: Rule, epsilon: float, draw: float, allowed: np.ndarray | None) -> int:
    """`choose_action`, but an exploring action is held for a log-uniform 1 to `longest_hold` steps."""
    held = memory.held
    if allowed is not None and not allowed[held[0]]:
        held[1] = 0
    if held[1] > 0:
        held[1] -= 1
        return held[0]
    if draw >= epsilon:
        held[0] = choose_action(memory.q, epsilon, draw)
        return held[0]
    count = _count(allowed, len(memory.q))
    drawn = choose_action(memory.q[:count], epsilon, draw)
    held[0] = _nth_allowed(allowed, drawn)
    if rule.longest_hold > 1:
        unused = draw / epsilon * count - drawn  # uniform, whichever action was drawn
        held[1] = _hold_steps(rule.longest_hold, unused) - 1
    return held[0]


@kernel
def _value(weights: np.ndarray, action: int, values: np.ndarray, columns: np.ndarray | None) -> float:
    total = 0.0
    for k in range(len(values)):
        total += weights[action, k if columns is None else columns[k]] * values[k]
    return total


@kernel
def _evaluate(
    memory: Memory, rule: Rule, values: np.ndarray, columns: np.ndarray | None, allowed: np.ndarray | None
) -> float:
    """Fill `memory.q` with Q(s, a) = initial value + w[a]·φ(s), or −∞ if forbidden. Returns the largest."""
    largest = -np.inf
    for action in range(len(memory.q)):
        memory.q[action] = rule.initial_value + _value(memory.weights, action, values, columns)
        if allowed is not None and not allowed[action]:
            memory.q[action] = -np.inf
        largest = max(largest, memory.q[action])
    return largest


@kernel
def _clear_traces(memory: Memory, columns: np.ndarray | None) -> None:
    traces = memory.traces
    if columns is None:
        for action in range(traces.shape[0]):
            for column in range(traces.shape[1]):
                traces[action, column] = 0.0
    else:
        for slot in range(1, memory.live[0] + 1):
            traces.flat[memory.live[slot]] = 0.0
        memory.live[0] = 0


@kernel
def _update(
    memory: Memory, action: int, values: np.ndarray, columns: np.ndarray | None, step: float, decay: float
) -> None:
    """z[a] += φ;  w += step · z;  z *= decay."""
    weights, traces, live = memory.weights, memory.traces, memory.live
    if decay == 0:
        for k in range(len(values)):
            weights[action, k if columns is None else columns[k]] += step * values[k]
    elif columns is None:
        for k in range(len(values)):
            traces[action, k] += values[k]
        for row in range(weights.shape[0]):
            for k in range(weights.shape[1]):
                trace = traces[row, k]
                weights[row, k] += step * trace
                traces[row, k] = trace * decay if abs(trace) > SMALLEST_TRACE else 0.0
    else:
        for k in range(len(values)):
            if traces[action, columns[k]] == 0:
                live[0] += 1
                live[live[0]] = action * weights.shape[1] + columns[k]
            traces[action, columns[k]] += values[k]
        kept = 0
        for slot in range(1, live[0] + 1):
            index = live[slot]
            trace = traces.flat[index]
            weights.flat[index] += step * trace
            traces.flat[index] = trace * decay if abs(trace) > SMALLEST_TRACE else 0.0
            if traces.flat[index] != 0:
                kept += 1
                live[kept] = index
        live[0] = kept


@kernel
def begin_episode(
    memory: Memory,
    rule: Rule,
    values: np.ndarray,
    columns: np.ndarray | None,
    epsilon: float,
    draw: float,
    allowed: np.ndarray | None = None,
) -> int:
    """Forget the traces and choose the first action."""
    memory.held[1] = 0
    _clear_traces(memory, columns)
    _evaluate(memory, rule, values, columns, allowed)
    return _act(memory, rule, epsilon, draw, allowed)


@kernel
def td_step(
    memory: Memory,
    rule: Rule,
    values: np.ndarray,
    columns: np.ndarray | None,
    action: int,
    reward: float,
    next_values: np.ndarray,
    next_columns: np.ndarray | None,
    terminated: bool,
    lr: float,
    epsilon: float,
    draw: float,
    allowed: np.ndarray | None = None,
) -> int:
    """Learn from one transition, and return the next action a′.

        δ = r + γ Q(s′, ·) − Q(s, a);   z ← γλ z + ∇Q(s, a);   w ← w + α δ z

    Q(s′, ·) is Q(s′, a′) for SARSA, the maximum for Q-learning, and 0 after a terminal state. Q-learning
    chooses a′ after the update, and cuts its traces when a′ is not greedy (Watkins). `allowed` is for s′.
    """
    bootstrap = _evaluate(memory, rule, next_values, next_columns, allowed)
    next_action = 0
    if not rule.off_policy:
        next_action = _act(memory, rule, epsilon, draw, allowed)
        bootstrap = memory.q[next_action]
    target = reward if terminated else reward + rule.gamma * bootstrap
    error = target - rule.initial_value - _value(memory.weights, action, values, columns)
    if not abs(error) < LARGEST_ERROR:
        return DIVERGED
    _update(memory, action, values, columns, lr * error, rule.gamma * rule.trace_decay)
    if rule.off_policy:
        largest = _evaluate(memory, rule, next_values, next_columns, allowed)
        next_action = _act(memory, rule, epsilon, draw, allowed)
        if rule.trace_decay > 0 and memory.q[next_action] < largest:
            _clear_traces(memory, columns)
    return next_action


@kernel
def _part(array: np.ndarray | None, bounds: np.ndarray, state: int) -> np.ndarray | None:
    if array is None:
        return None
    return array[bounds[state] : bounds[state + 1]]


@kernel
def run_episodes(
    memory: Memory,
    rule: Rule,
    next_state: np.ndarray,
    rewards: np.ndarray,
    terminal: np.ndarray,
    won: np.ndarray,
    starts: np.ndarray,
    max_steps: int,
    timeout_reward: float,
    values: np.ndarray,
    columns: np.ndarray | None,
    bounds: np.ndarray,
    lrs: np.ndarray,
    epsilons: np.ndarray,
    pause_after: int,
    steps_left: int,
    random: np.random.Generator,
    env_random: np.random.Generator,
    results: np.ndarray,
) -> tuple[int, int, bool]:
    """Play an episode for each α and ε, writing its steps, return and win into a column of `results`.

    State s has the features `values[bounds[s]:bounds[s + 1]]`. Stops between episodes once `pause_after`
    steps are taken, and at once at `steps_left`. Returns episodes finished, steps taken, and divergence.
    """
    taken = 0
    for episode in range(len(epsilons)):
        if taken >= pause_after or taken == steps_left:
            return episode, taken, False
        epsilon, steps, total = epsilons[episode], 0, 0.0
        state = starts[int(env_random.random() * len(starts))]
        here, where = _part(values, bounds, state), _part(columns, bounds, state)
        action = begin_episode(memory, rule, here, where, epsilon, random.random(), None)
        while not terminal[state] and steps < max_steps:
            if taken == steps_left:
                return episode, taken, False
            reward, state = rewards[state, action], next_state[state, action]
            steps, taken = steps + 1, taken + 1
            if steps == max_steps and not terminal[state]:
                reward += timeout_reward
            total += reward
            there, next_where = _part(values, bounds, state), _part(columns, bounds, state)
            action = td_step(
                memory, rule, here, where, action, reward, there, next_where, terminal[state],
                lrs[episode], epsilon, random.random(), None,
            )  # fmt: skip
            if action == DIVERGED:
                return episode, taken, True
            here, where = there, next_where
        results[0, episode], results[1, episode], results[2, episode] = steps, total, won[state]
    return len(epsilons), taken, False
