"""The one loop that plays: for collecting frames, for training, for evaluation and for clips."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from srl.envs.games import Games, Round


class Policy(Protocol):
    def observe(self, played: Round) -> None: ...

    def choose(self) -> np.ndarray:
        """An action for each game. Before the first round, any will do."""


class Player:
    """Iterate over it for rounds without end, or do other work between `begin` and `finish`."""

    def __init__(self, games: Games, policy: Policy, once: bool = False) -> None:
        """With `once`, each game rests after its first episode, and iteration ends when all do."""
        self.games, self.policy, self.once = games, policy, once

    def begin(self) -> None:
        self.games.send(self.policy.choose())

    def finish(self) -> Round:
        played = self.games.receive()
        self.policy.observe(played)
        if self.once:
            self.games.resting.update(ending.game for ending in played.endings)
        return played

    def __iter__(self) -> Iterator[Round]:
        while len(self.games.resting) < self.games.count:
            self.begin()
            yield self.finish()


def hold_steps(longest: int, draw: float) -> int:
    """From a uniform draw in [0, 1), 1 to `longest` steps. Log-uniform, so that short holds stay common."""
    return int((longest + 1) ** draw)


class RandomPolicy:
    """Uniform over the allowed actions from `first_action` up, each held for 1 to `longest_hold` steps."""

    def __init__(self, games: Games, seed: int, first_action: int = 0, longest_hold: int = 1) -> None:
        self.games, self.longest_hold = games, longest_hold
        self.random = np.random.default_rng(seed)
        env = games.envs[0]
        self._choices, self._masked = range(first_action, env.n_actions), env.masks_actions
        self._continuous, self._idle = env.observed.continuous, np.zeros(1, env.observed.action_type)[0]
        self._held: list[tuple[Any, int]] = [(self._idle, 0)] * games.count  # and for how many more steps

    def observe(self, played: Round) -> None:
        pass

    def choose(self) -> np.ndarray:
        return np.array([self._action(game) for game in range(self.games.count)])

    def _action(self, game: int) -> Any:
        (action, left), choices = self._held[game], self._choices
        if self.games.over[game]:
            action, left = self._idle, 1
        elif self._masked:
            mask = self.games.latest[game][1]["action_mask"]
            choices = [choice for choice in choices if mask[choice]] or np.flatnonzero(mask).tolist()  # type: ignore[assignment]
            left *= action in choices
        if not left:
            if self._continuous:
                action = self.random.uniform(-1, 1, len(self._idle)).astype(np.float32)
            else:
                action = choices[int(self.random.random() * len(choices))]
            left = hold_steps(self.longest_hold, self.random.random()) if self.longest_hold > 1 else 1
        self._held[game] = action, left - 1
        return action


class Perturbed:
    """A policy that takes a random action in a share `epsilon` of its steps."""

    def __init__(self, policy: Policy, chance: RandomPolicy, epsilon: float) -> None:
        self.policy, self.chance, self.epsilon = policy, chance, epsilon

    def observe(self, played: Round) -> None:
        self.policy.observe(played)

    def choose(self) -> np.ndarray:
        actions = self.policy.choose()
        exploring = self.chance.random.random(len(actions)) < self.epsilon
        return np.where(exploring, self.chance.choose().T, actions.T).T if exploring.any() else actions
