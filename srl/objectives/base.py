"""The contract that every objective keeps."""

from typing import Any, Protocol

import torch
from torch import nn
from torch.nn import functional

from srl.core.errors import IncompatibleError
from srl.core.observations import ObservationSpec
from srl.data.steps import Steps

Losses = dict[str, torch.Tensor]


class Network(Protocol):
    """An encoder, as its objectives see it."""

    spec: ObservationSpec
    n_features: int

    def __call__(self, frames: torch.Tensor, /) -> torch.Tensor:
        """Features (..., n_features) of uint8 frames (..., height, width, channels)."""

    def shifted(self, frames: torch.Tensor, most: int) -> torch.Tensor: ...

    def network_only(self) -> Any: ...

    def log(self, name: str, value: Any) -> None: ...


class Objective(nn.Module):
    """A loss on an encoder's features, with the heads, targets and augmentation that it needs.

    A subclass takes `encoder` and plain keyword arguments, sets `window`, and implements `forward`. It does
    not keep the encoder. All that it learns must be in its `state_dict`.
    """

    window = 1  # how many consecutive steps it reads
    needs_actions = False  # and rewards

    def __init__(self, encoder: Network) -> None:
        super().__init__()
        self.spec, self.n_features = encoder.spec, encoder.n_features

    @property
    def n_actions(self) -> int:
        return self.require_actions()

    def require_actions(self) -> int:
        """Call it, or read `n_actions`, in the constructor, to refuse data with no actions at once."""
        if self.spec.n_actions is None:
            raise IncompatibleError(
                "It learns from actions or rewards, and these frames have none. "
                "Use data=random_play, or a dataset or labels with actions, at data.every=1."
            )
        self.needs_actions = True
        return self.spec.n_actions

    def action_vectors(self, actions: torch.Tensor) -> torch.Tensor:
        """(..., n_actions): discrete actions one-hot, and continuous ones as they are."""
        return actions if self.spec.continuous else functional.one_hot(actions, self.n_actions).float()

    def prepare(self, frames: torch.Tensor) -> None:
        """Take any statistics that the first step needs, from a random sample of frames."""

    def forward(self, encoder: Network, steps: Steps) -> Losses:
        """Named scalars, which are logged and summed. `steps` is shaped (batch, window, ...)."""
        raise NotImplementedError

    def decode(self, features: torch.Tensor) -> torch.Tensor | None:
        """The uint8 frames that these features stand for, if this objective can draw them."""
        return None
