"""Puts replay, its datamodule and a Lightning module together as an agent."""

from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from srl.agents.base import Agent, Budget, Report, Task
from srl.agents.deep.datamodule import ReplayDataModule
from srl.agents.deep.module import Learner
from srl.agents.deep.options import ReplayOptions
from srl.core.seeds import derive_seed
from srl.data.replay import ReplayBuffer
from srl.data.trainer import fit_quietly

SMALL_NETWORK = 500_000  # weights; below this a second thread costs more than it gives


class DeepAgent(Agent):
    """A subclass builds its `module` after this constructor, and gives `act`."""

    options_type: type[ReplayOptions] = ReplayOptions
    data_type = ReplayDataModule
    replay: ReplayBuffer
    module: Learner

    def __init__(self, task: Task, seed: int, **settings: Any) -> None:
        super().__init__(task, seed)
        self.options = options = self.options_type(**settings)
        self.n_games = options.games
        self.random = np.random.default_rng(derive_seed(seed, "actions"))
        self.replay = ReplayBuffer(
            options.replay_size,
            options.games,
            task.code_size,
            task.code_type,
            task.features.depth,
            options.n_step,
            options.gamma,
            options.priority,
            options.clip_rewards,
            task.action_type,
            options.episodic_life,
        )
        self.data = self.data_type(self.replay, task, self.shared_loop, options, derive_seed(seed, "replay"))

    def metrics(self) -> dict[str, float]:
        return self.module.metrics

    def fit(self, budget: Budget, report: Report, accelerator: str = "auto") -> None:
        """Lightning drives the shared loop, through the datamodule."""
        module, data, log, metrics = self.module, self.data, self.log, self.metrics

        class AfterBlock(Callback):
            def on_train_batch_end(
                self, trainer: Trainer, _: LightningModule, outputs: Any, *__: Any
            ) -> None:
                if outputs:
                    data.prioritise(outputs["errors"])
                report(dict(metrics()))
                trainer.should_stop = budget.spent(log)

        threads = torch.get_num_threads()
        if not module.joint and sum(weights.numel() for weights in module.trained_weights()) < SMALL_NETWORK:
            torch.set_num_threads(1)
        try:
            with self.shared_loop.running(budget, derive_seed(self.seed, "env", self.replay.rounds)):
                if not budget.spent(log):
                    fit_quietly(module, data, 1, AfterBlock(), accelerator)
        finally:
            torch.set_num_threads(threads)

    def state_dict(self) -> dict[str, Any]:
        module = self.module
        return {
            "networks": dict(module.state_dict()),
            "adam": module.adam.state_dict() if hasattr(module, "adam") else module.adam_state,
            "updates": module.updates,
            "replay": self.data.state_dict(),
            "actor": {"random": self.random.bit_generator.state, **self.shared_loop.state_dict()},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.module.load_state_dict(state["networks"])
        self.module.adam_state, self.module.updates = state["adam"], state["updates"]
        self.data.load_state_dict(state["replay"])
        self.random.bit_generator.state = state["actor"]["random"]
        self.shared_loop.load_state_dict(state["actor"])
