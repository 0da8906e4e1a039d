"""The DQN with an LSTM before its head. The LSTM also reads the action that led to each frame."""

from typing import Any

import numpy as np
import torch
from torch import nn

from srl.agents.base import best_actions
from srl.agents.dqn.agent import DQN
from srl.agents.dqn.module import DQNModule
from srl.agents.dqn.networks import QNetwork, hidden_layers, run_hidden
from srl.agents.drqn.windows import NO_ACTION, RecurrentOptions, WindowDataModule, Windows
from srl.core import checks

State = tuple[torch.Tensor, torch.Tensor]


class RecurrentQNetwork(nn.Module):
    def __init__(
        self,
        n_inputs: int,
        n_actions: int,
        options: RecurrentOptions,
        front: Any = None,
        action_parts: np.ndarray | None = None,
    ) -> None:
        super().__init__()
        width, self.n_actions = options.width, n_actions
        self.hidden, n_inputs = hidden_layers(n_inputs, width, options.depth, options.layer_norm, front)
        self.lstm = nn.LSTM(n_inputs + n_actions, width, batch_first=True)
        self.head = QNetwork(
            n_inputs + width, n_actions, width, 0, False, options.dueling, None, action_parts
        )

    def forward(
        self,
        features: torch.Tensor,
        last_actions: torch.Tensor,
        state: State | None = None,
        bfloat16: bool = False,
    ) -> tuple[torch.Tensor, State]:
        """From (batch, time, ...) to (batch × time, actions). With no `state`, the memory starts empty."""
        hidden = run_hidden(self.hidden, features.flatten(0, 1), bfloat16).unflatten(0, last_actions.shape)
        moves = last_actions[..., None] == torch.arange(self.n_actions, device=features.device)
        outputs, state = self.lstm(torch.cat([hidden, moves], dim=2), state)
        assert state
        # The head also reads past the LSTM, whose bounded outputs saturate on large returns.
        return self.head(torch.cat([hidden, outputs], dim=2).flatten(0, 1)), state


class DRQNModule(DQNModule):
    def update(self, batch: Windows) -> torch.Tensor:  # type: ignore[override]
        """One pass of each network over the frames values both ends of every transition."""
        inputs = self._augmented(batch.features), batch.last_actions, None, self.bfloat16_on
        values = self.online(*inputs)[0]
        with torch.no_grad():
            steady = self.target(*inputs)[0] if self.options.target_every else values.detach()
            preferences = (values if self.is_double else steady)[batch.there]
            known = steady[batch.here] if self.options.widen_gaps else None
        errors = self.learn(batch, values[batch.here], steady[batch.there], preferences, known)
        return errors * batch.weights.sqrt()  # so that padding stays out of the logged loss

    @torch.inference_mode()
    def step(self, features: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values, and the LSTM's two states side by side. A row of `memory` is those and the last action."""
        rows, inputs = (torch.from_numpy(part).to(self.device) for part in (memory, features))
        state = tuple(part[None].contiguous() for part in rows[:, :-1].chunk(2, dim=1))
        values, state = (self.average or self.online)(inputs[:, None], rows[:, -1:], state)
        return values.cpu().numpy(), torch.cat(state, dim=2)[0].cpu().numpy()

    def _augmented(self, features: torch.Tensor) -> torch.Tensor:
        """All frames of a window move alike, as each time step repeats the same draws."""
        if not self.joint:
            return features
        generator, moved = self.joint.random.bit_generator, []
        before = generator.state
        for frames in features.unbind(1):
            generator.state = before
            moved.append(self.joint.augment(frames))
        return torch.stack(moved, dim=1)


class DRQN(DQN):
    options_type, data_type, module_type = RecurrentOptions, WindowDataModule, DRQNModule
    has_values = False
    options: RecurrentOptions
    module: DRQNModule

    def build_network(self, front: Any) -> nn.Module:
        task, options = self.task, self.options
        frames, width = options.n_windows * options.n_frames, options.width
        inputs = width if options.depth else task.features.size
        checks.fits_in_memory(
            f"An LSTM of {width:,} cells on {frames:,} frames a batch",
            112 * width * (inputs + width) + frames * (16 * task.features.size + 100 * width),
            "Lower agent.width, agent.batch_size, agent.window or agent.burn_in.",
        )
        return RecurrentQNetwork(task.features.size, task.n_actions, options, front, self.action_parts)

    def act(
        self,
        features: np.ndarray,
        memory: Any,
        first: np.ndarray,
        explore: bool,
        allowed: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        kept = np.zeros((len(features), 2 * self.options.width + 1), np.float32)
        kept[:, -1] = NO_ACTION
        if memory is not None:
            kept[~first] = memory[~first]
        values, kept[:, :-1] = self.module.step(features, kept)
        if explore:
            actions = self.epsilon_greedy(lambda: values, len(values), allowed)
        else:
            actions = best_actions(values, allowed)
        kept[:, -1] = actions
        return actions, kept
