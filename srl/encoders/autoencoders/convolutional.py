"""Convolutional autoencoders with tied weights and no pooling, which would discard position."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from srl.core import checks
from srl.core.errors import IncompatibleError, UserError
from srl.core.observations import ObservationSpec
from srl.encoders.autoencoders.base import Autoencoder, Stage
from srl.networks.images import as_images

AUTOMATIC_MAPS, AUTOMATIC_CELLS = 8, 32


class TiedConvolution(Stage):
    """Decodes with the transpose of its own kernels. Pads right and below where strides leave pixels out."""

    def __init__(
        self, input_shape: tuple[int, ...], maps: int, kernel: tuple[int, int], stride: tuple[int, int]
    ) -> None:
        super().__init__()
        channels, self.height, self.width = input_shape
        self.stride = stride
        below, right = ((k - side) % s for side, k, s in zip(input_shape[1:], kernel, stride, strict=True))
        self.padding = (0, right, 0, below)
        self.output_shape = (
            maps,
            (self.height + below - kernel[0]) // stride[0] + 1,
            (self.width + right - kernel[1]) // stride[1] + 1,
        )
        self.down = nn.Conv2d(channels, maps, kernel, stride)
        nn.init.zeros_(self.down.bias)  # type: ignore[arg-type]
        self.up_bias = nn.Parameter(torch.zeros(channels))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.down(functional.pad(values, self.padding) if any(self.padding) else values)

    def decode(self, code: torch.Tensor) -> torch.Tensor:
        weight = self.down.weight
        if weight.shape[1:] == (1, *self.stride):  # grey tiles: a product is 2 to 4 times as fast
            decoded = torch.einsum("bmyx,mcij->bcyixj", code, weight).flatten(4).flatten(2, 3) + self.up_bias
        else:
            decoded = functional.conv_transpose2d(code, weight, self.up_bias, self.stride)
        return decoded[:, :, : self.height, : self.width]


def _stage(number: int, layer: Any, input_shape: tuple[int, ...]) -> TiedConvolution:
    if not isinstance(layer, dict) or not {"maps"} <= set(layer) <= {"maps", "kernel", "stride"}:
        raise UserError(f"Layer {number} must look like {{maps:8,kernel:5,stride:3}}, not {layer!r}.")
    _, height, width = input_shape
    kernel = checks.pair(f"Layer {number}'s kernel", layer.get("kernel", (height, width)))
    stride = checks.pair(f"Layer {number}'s stride", layer.get("stride", 1))
    if kernel[0] > height or kernel[1] > width:
        raise IncompatibleError(
            f"Layer {number}: a kernel of {list(kernel)} does not fit its input of [{height}, {width}]. "
            "Change encoder.layers, or use encoder=scae, which fits any frame."
        )
    if stride[0] > kernel[0] or stride[1] > kernel[1]:
        raise UserError(
            f"Layer {number}: a stride of {list(stride)} skips pixels. Keep it within the kernel."
        )
    return TiedConvolution(input_shape, checks.count(f"Layer {number}'s maps", layer["maps"]), kernel, stride)


def _automatic_stages(shape: tuple[int, ...]) -> list[TiedConvolution]:
    """Shrink each side by 4, then by 2 a layer, until the maps are small."""
    stages: list[TiedConvolution] = []
    while not stages or shape[1] * shape[2] > AUTOMATIC_CELLS:
        kernel, stride = (3, 2) if stages else (4, 4)
        kernels = min(kernel, shape[1]), min(kernel, shape[2])
        stages.append(TiedConvolution(shape, AUTOMATIC_MAPS, kernels, (stride, stride)))
        shape = stages[-1].output_shape
    return stages


class ConvolutionalAutoencoder(Autoencoder):
    def __init__(
        self,
        spec: ObservationSpec,
        layers: Sequence[dict[str, Any]] | None = None,
        activation: str = "tanh",
        pretrain: bool = False,
        pyramid: bool = False,
        steps: int = 1000,
        batch_size: int = 32,
        lr: float = 0.003,
    ) -> None:
        """Kernels and strides are one number or [height, width]; a layer with no kernel covers its input."""
        height, width, channels = spec.frame_shape
        shape: tuple[int, ...] = (channels, height, width)
        if layers is not None and (not isinstance(layers, list | tuple) or not layers):
            raise UserError(f"encoder.layers must be null or a list of layers, not {layers!r}.")
        stages = [] if layers else _automatic_stages(shape)
        for number, layer in enumerate(layers or (), start=1):
            stages.append(_stage(number, layer, shape))
            shape = stages[-1].output_shape
        super().__init__(spec, stages, activation, pretrain, pyramid, steps, batch_size, lr)

    def kernels(self) -> np.ndarray:
        first = self.stages[0]
        assert isinstance(first, TiedConvolution)
        return as_images(first.down.weight)
