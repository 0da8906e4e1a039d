"""Plays for a stretch, then fits Q to all transitions so far until it converges (Ernst et al., 2005)."""

from typing import Any

import numpy as np

from srl.agents.base import Agent, Budget, Report, Task
from srl.agents.fitted_q.batch import GrowingBatch, iterate
from srl.agents.fitted_q.exploration import Explorer
from srl.agents.fitted_q.forest import Forest
from srl.agents.fitted_q.options import Options
from srl.core import checks
from srl.core.memory import ENV_BYTES
from srl.core.seeds import derive_seed

ROUNDS_PER_REPORT = 32
WIDEST_INPUT, PROJECTED_WIDTH = 256, 64  # a tree would peel pixels or indicators off one at a time
FIRST_GROWTHS = 3  # with no values to split by, the first trees are nearly random


class FittedQ(Agent):
    options_type = Options
    replay: GrowingBatch

    def __init__(self, task: Task, seed: int, **settings: Any) -> None:
        super().__init__(task, seed)
        self.options = options = Options(**settings)
        self.n_games, size, depth = options.games, task.features.size, task.features.depth
        width = PROJECTED_WIDTH if size > WIDEST_INPUT else size
        # A transition's code, its inputs while they are merged, and its nodes and leaves in each tree.
        slot = task.code_size * task.code_type.itemsize + 16 * width
        slot += options.trees * (150 + 20 * task.n_actions)
        checks.fits_in_memory(
            f"A batch of {options.replay_size:,} transitions",
            options.replay_size * slot + self.n_games * (ENV_BYTES + (depth + 2) * slot) + 4 * size * width,
            "Lower agent.replay_size, agent.trees or agent.games.",
        )
        self.random = np.random.default_rng(derive_seed(seed, "actions"))
        self.projection = self.random.standard_normal((size, width), np.float32) if width < size else None
        self.replay = GrowingBatch(options.replay_size, self.n_games, task.code_size, task.code_type, depth)
        self.forest, self.node_values = Forest.stumps(task.n_actions, options.trees), np.zeros(1)
        self.explorer = Explorer(options, task.n_actions, self.random)
        self.fitted_at = 0
        self.metrics: dict[str, float] = {}

    def load_kernels(self) -> None:
        self._predict(np.zeros((1, max(1, self.forest.features.max() + 1))))

    def act(
        self,
        features: np.ndarray,
        memory: Any,
        first: np.ndarray,
        explore: bool,
        allowed: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        if not explore:
            return self.act_greedily(features, memory, first, explore, allowed)
        values, epsilon = self.action_values(features), self.options.epsilon(self.log.env_steps)
        return self.explorer.choose(features, values, first, allowed, epsilon), memory

    def fit(self, budget: Budget, report: Report, accelerator: str = "auto") -> None:
        loop, log = self.shared_loop, self.log
        with loop.running(budget, derive_seed(self.seed, "env", self.replay.rounds)):
            while not budget.spent(log):
                loop.begin_round()
                loop.finish_round()
                if due := budget.spent(log) or log.env_steps >= self.options.next_fit(self.fitted_at):
                    self.refit(afresh=not self.fitted_at)
                if due or self.replay.rounds % ROUNDS_PER_REPORT == 0:
                    report(self.metrics | {"epsilon": self.options.epsilon(log.env_steps)})

    def refit(self, afresh: bool) -> None:
        """Grow trees on the targets of the Q so far, and iterate with their splits fixed."""
        batch, options = self.replay.merged(self._read), self.options
        values = np.zeros(len(batch.inputs)) if afresh else batch.best(self._predict(batch.inputs))
        for _ in range(FIRST_GROWTHS if afresh else 1):
            rows = batch.inputs[batch.states], batch.actions, batch.targets(values, options.gamma)
            self.forest = self.forest.regrown(*rows, options.candidates, options.leaf_size, self.random)
            self.node_values, values, self.metrics = iterate(
                batch, self.forest, values, options.gamma, options.tolerance
            )
        self.fitted_at = self.log.env_steps

    def on_reencoded(self) -> None:
        super().on_reencoded()
        self.explorer.tried[:] = False
        self.refit(afresh=True)

    def action_values(self, features: np.ndarray) -> np.ndarray:
        return self._predict(self._inputs(features))

    def state_dict(self) -> dict[str, Any]:
        return {
            "forest": self.forest._asdict(),
            "node_values": self.node_values,
            "projection": self.projection,
            "fitted_at": self.fitted_at,
            "metrics": self.metrics,
            "replay": self.replay.state_dict(),
            "held": self.explorer.held,
            "tried": self.explorer.tried,
            "random": self.random.bit_generator.state,
            "games": self.shared_loop.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.forest = Forest(**{name: np.asarray(part) for name, part in state["forest"].items()})
        self.node_values = np.asarray(state["node_values"])
        self.explorer.held, self.explorer.tried = np.asarray(state["held"]), np.asarray(state["tried"])
        if self.projection is not None:
            self.projection = np.asarray(state["projection"])
        self.fitted_at, self.metrics = state["fitted_at"], state["metrics"]
        self.replay.load_state_dict(state["replay"])
        self.random.bit_generator.state = state["random"]
        self.shared_loop.load_state_dict(state["games"])

    def _predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.node_values[self.forest.leaves(inputs)].mean(axis=2)

    def _inputs(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(features if self.projection is None else features @ self.projection, np.float32)

    def _read(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        allowed = self.task.allowed(codes)
        everything = np.ones((len(codes), self.task.n_actions), bool)
        return self._inputs(self.task.features(codes)), everything if allowed is None else allowed
