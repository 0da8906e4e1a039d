"""A recurrent policy in DCT coefficients (Koutník et al., 2013), found by separable CMA-ES."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from cmaes import SepCMA

from srl.agents.base import Agent, Budget, Report, Task, best_actions
from srl.core import checks
from srl.core.errors import UserError
from srl.core.memory import EMULATOR_BYTES
from srl.core.seeds import derive_seed
from srl.networks.cosine import CosineNetwork

ROUNDS_PER_REPORT = 200
LARGEST_SIGMA = 1000  # every unit is saturated long before


class Evolved(Agent):
    """Each genome plays in a game of its own. The greedy policy is the mean of their distribution."""

    action_kinds = "discrete", "continuous"
    has_values = follows_refits = False

    def __init__(
        self,
        task: Task,
        seed: int,
        width: int = 8,
        image_coefficients: int = 15,
        code_coefficients: int = 64,
        population: int = 32,
        trials: int = 8,
        trial_steps: int | None = None,
        sigma: float = 0.5,
    ) -> None:
        super().__init__(task, seed)
        self.n_games = checks.count("agent.population", population, minimum=4)
        self.trials = checks.count("agent.trials", trials)
        self.trial_steps = math.inf if trial_steps is None else checks.count("agent.trial_steps", trial_steps)
        self.network = _network(
            task,
            checks.count("agent.width", width),
            checks.count("agent.image_coefficients", image_coefficients),
            checks.count("agent.code_coefficients", code_coefficients),
        )
        n_genes = self.network.n_genes
        checks.fits_in_memory(
            f"A population of {self.n_games:,} genomes with {n_genes:,} genes",
            self.n_games * (48 * n_genes + 12 * task.features.size + EMULATOR_BYTES),
            "Lower agent.population or agent.width.",
        )
        if checks.positive("agent.sigma", sigma) > LARGEST_SIGMA:
            raise UserError(f"agent.sigma can be at most {LARGEST_SIGMA:,}, not {sigma:g}.")
        self.search = SepCMA(np.zeros(n_genes), sigma, population_size=self.n_games)
        self.search._funhist_values.fill(0)  # or uninitialised memory would go into checkpoints
        self.metrics: dict[str, float] = {}
        self._generation_start = 0, 0  # the episodes and env steps before it

    def act(
        self,
        features: np.ndarray,
        memory: Any,
        first: np.ndarray,
        explore: bool,
        allowed: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        hidden = np.zeros((len(features), self.network.width), np.float32)
        if memory is not None:
            hidden[~first] = memory[~first]
        genomes = self._genomes if explore else self.search.mean[None].astype(np.float32)
        outputs, hidden = self.network(genomes, features, hidden)
        return np.tanh(outputs) if self.task.continuous else best_actions(outputs, allowed), hidden

    def fit(self, budget: Budget, report: Report, accelerator: str = "auto") -> None:
        """A generation depends on its number alone, so one that was interrupted is played again."""
        if budget.spent(self.log):
            return
        episodes, self.log.env_steps = self._generation_start
        for column in self.log.columns.values():
            del column[episodes:]
        self.task.cores = 1
        with self.shared_loop.running(budget, self.seed):
            while not budget.spent(self.log):
                for rounds, _ in enumerate(self._generation(), 1):
                    if budget.spent(self.log):
                        break
                    if rounds % ROUNDS_PER_REPORT == 0:
                        report(self.metrics)
                report(self.metrics)

    def state_dict(self) -> dict[str, Any]:
        return {"search": self.search.__getstate__(), "generation_start": self._generation_start}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        search = state["search"].items()
        self.search.__setstate__({k: v.numpy() if torch.is_tensor(v) else v for k, v in search})
        self._generation_start = state["generation_start"]

    def _generation(self) -> Iterator[None]:
        """Yields after each round."""
        seed = derive_seed(self.seed, "generation", self.search.generation)
        self.search.reseed_rng(seed)
        genomes = [self.search.ask() for _ in range(self.n_games)]
        self._genomes, fitness = np.array(genomes, np.float32), np.zeros(self.n_games)
        for trial in range(self.trials):
            for rewards in self._trial(derive_seed(seed, "trial", trial)):
                fitness += rewards / self.trials
                yield
        self.search.tell(list(zip(genomes, -fitness, strict=True)))
        self._generation_start = len(self.log), self.log.env_steps
        self.metrics = {
            "generation": self.search.generation,
            "mean_fitness": float(fitness.mean()),
            "best_fitness": float(fitness.max()),
        }

    def _trial(self, seed: int) -> Iterator[np.ndarray]:
        """Each round's rewards in one episode. All games share a seed, so luck does not rank the genomes."""
        loop, games, steps = self.shared_loop, self.shared_loop.games, 0
        games.over, games.seeds, games.resting = [True] * games.count, [seed] * games.count, set()
        while steps <= self.trial_steps and len(games.resting) < games.count:
            loop.begin_round()
            played, steps = loop.finish_round().played, steps + 1
            games.resting.update(ending.game for ending in played.endings)
            yield played.rewards


def _network(task: Task, width: int, image_coefficients: int, code_coefficients: int) -> CosineNetwork:
    n_plain = task.n_extras + task.features.bias
    n_values, n_outputs = task.features.size - n_plain, task.n_actions
    shape: tuple[int, ...]
    if task.image_shape is None or n_values % math.prod(task.image_shape):
        shape, count, planes, channels = (n_values,), code_coefficients, 1, 1
    else:
        shape, count, channels = task.image_shape[:2], image_coefficients, task.image_shape[2]
        planes = n_values // math.prod(task.image_shape)
    cells = math.prod(shape)
    checks.fits_in_memory(
        f"A basis of {count:,} cosines",
        24 * cells * min(cells, count),
        "Lower agent.image_coefficients or agent.code_coefficients.",
    )
    return CosineNetwork(shape, count, width, n_outputs, planes, channels, n_plain)
