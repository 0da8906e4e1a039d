"""A network for sets: one small MLP reads each member, and its outputs are summed (Zaheer et al., 2017)."""

import torch
from torch import nn

PASSING_SCALE = 0.3  # so that what passes by starts no larger than the sums


class SetNetwork(nn.Module):
    """Reads a flat vector that starts with its members, and returns a flat vector. The rest passes by.

    A member's first feature says whether it is present. Absent ones cost nothing.
    """

    def __init__(self, most_members: int, n_features: int, width: int) -> None:
        super().__init__()
        self.shape = most_members, n_features
        self.member = nn.Sequential(
            nn.Linear(n_features, width, bias=False),
            nn.ReLU(inplace=True),
            nn.Linear(width, width, bias=False),
            nn.ReLU(inplace=True),
        )

    def output_size(self, n_inputs: int) -> int:
        return self(torch.zeros(1, n_inputs)).shape[1]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        end = self.shape[0] * self.shape[1]
        members = inputs[:, :end].unflatten(1, self.shape)
        owners, places = members[..., 0].nonzero(as_tuple=True)
        each = self.member(members[owners, places])
        sums = each.new_zeros(len(inputs), each.shape[1]).index_add_(0, owners, each)
        # The logarithm keeps a crowd from drowning out a single thing.
        return torch.hstack([sums.log1p(), PASSING_SCALE * inputs[:, end:].to(sums.dtype)])
