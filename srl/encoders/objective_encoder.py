"""An encoder that is only a network. Objectives say what it learns."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, cast

import numpy as np
import torch
from torch import nn

from srl.core import checks
from srl.core.errors import IncompatibleError, UserError
from srl.core.observations import ObservationSpec
from srl.data.datamodule import Schedule, random_frames
from srl.data.frames import Frames
from srl.data.steps import Episodes, Steps
from srl.encoders.base import Encoder
from srl.networks.optimizers import adam, with_final_decay
from srl.objectives.base import Network, Objective

MAX_GRADIENT_NORM = 1.0


class Term(NamedTuple):
    build: Callable[[Network], Objective]
    weight: float


class ObjectiveEncoder(Encoder):
    """A subclass sets `n_features`, implements `forward`, and passes on `steps`, `batch_size` and `lr`."""

    def __init__(
        self, spec: ObservationSpec, steps: int = 1500, batch_size: int = 64, lr: float = 1e-3
    ) -> None:
        super().__init__(spec)
        self.steps = checks.count("encoder.steps", steps, minimum=0)
        self.batch_size = checks.count("encoder.batch_size", batch_size, minimum=2)
        self.lr = checks.positive("encoder.lr", lr)
        self.terms: dict[str, Term] = {}
        self.objective_modules = nn.ModuleDict()  # a bare name such as `forward` cannot be its key
        self._encoded: list[tuple[torch.Tensor, torch.Tensor | None]] = []

    @property
    def objectives(self) -> dict[str, Objective]:
        return {name: cast(Objective, self.objective_modules[f"for_{name}"]) for name in self.terms}

    def add_objective(self, name: str, build: Callable[[Network], Objective], weight: float = 1.0) -> Self:
        """`build` is a subclass of `Objective`, or one with its arguments bound."""
        self.objective_modules[f"for_{name}"] = build(self).to(self.device)
        self.terms[name] = Term(build, checks.number("weight", weight, minimum=0))
        return self

    def fresh(self) -> Self:
        encoder = super().fresh()
        for name, term in self.terms.items():
            encoder.add_objective(name, *term)
        return encoder

    def network_only(self) -> Self:
        replaced = {
            id(self.objective_modules): nn.ModuleDict(),
            id(self.terms): {},
            id(self.stored_objectives): {},
        }
        return copy.deepcopy(self, replaced)

    def schedule(self, n_frames: int) -> Schedule | None:
        if not self.terms:
            return None
        window = max(objective.window for objective in self.objectives.values())
        return Schedule(batch_size=self.batch_size, random_batches=self.steps, window=window)

    def _begin(self, episodes: Episodes, learns: bool) -> None:
        for name, objective in self.objectives.items():
            if objective.needs_actions and episodes.actions is None and self.steps:
                raise IncompatibleError(
                    f"objective={name} learns from actions, and these episodes have none."
                )
        self.prepare(episodes.frames)  # even with no objective, since an agent's loss may train it
        self.prepare_objectives(episodes.frames, self.terms)

    def prepare_objectives(self, frames: Frames, names: Iterable[str]) -> None:
        if objectives := [self.objectives[name] for name in names]:
            sample = random_frames(frames).to(self.device)
            for objective in objectives:
                objective.prepare(sample)

    def configure_optimizers(self) -> Any:
        return with_final_decay(adam(self, self.lr), self.steps)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        nn.utils.clip_grad_norm_(self.parameters(), MAX_GRADIENT_NORM, foreach=True)

    def training_step(self, batch: Steps) -> torch.Tensor:
        """Each objective reads the end of the longest window."""
        objectives = self.objectives
        lengths = {objective.window for objective in objectives.values()}
        windows = {length: Steps(*(column[:, -length:] for column in batch)) for length in lengths}
        self._encoded = [(window.frames, None) for window in windows.values()]
        terms = []
        try:
            for name, objective in objectives.items():
                for part, loss in _checked(name, objective(self, windows[objective.window])).items():
                    self.log(name if part == name else f"{name}/{part}", loss)
                    terms.append(self.terms[name].weight * loss)
        finally:
            self._encoded = []
        total = sum(terms[1:], terms[0])
        if self.training and torch.is_grad_enabled() and not total.requires_grad:
            raise UserError(
                f"The loss of objective={','.join(objectives)} has no gradient. Do not detach it."
            )
        return total

    def __call__(self, frames: torch.Tensor) -> torch.Tensor:
        """Takes any leading dimensions. Objectives that encode the same window share the one pass."""
        if frames.ndim == 4:
            return super().__call__(frames)
        shared = [index for index, (window, _) in enumerate(self._encoded) if window is frames]
        if shared and (known := self._encoded[shared[0]][1]) is not None and torch.is_grad_enabled():
            return known
        features = super().__call__(frames.flatten(0, -4)).unflatten(0, frames.shape[:-3])
        if shared and torch.is_grad_enabled():
            self._encoded[shared[0]] = frames, features
        return features

    def log(self, name: str, value: Any, *_: Any, **__: Any) -> None:
        self._note(name, value)  # Lightning's own record would slow a small step by a tenth

    @torch.no_grad()
    def reconstruct(self, frames: np.ndarray) -> np.ndarray | None:
        features = torch.from_numpy(self.encode(frames)).to(self.device)
        drawn = (objective.decode(features) for objective in self.objectives.values())
        return next((decoded.cpu().numpy() for decoded in drawn if decoded is not None), None)


def _checked(name: str, losses: Any) -> dict[str, torch.Tensor]:
    scalars = isinstance(losses, dict) and all(torch.is_tensor(x) and not x.ndim for x in losses.values())
    if not scalars or not losses:
        raise UserError(
            f"The forward of objective={name} must return named scalar tensors, as in {{'{name}': x.mean()}}."
        )
    return losses
