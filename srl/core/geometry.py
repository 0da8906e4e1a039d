"""The shape of a hierarchical SFA network: how fields tile each layer's input, and what that costs.

Pairs are (height, width). A layer's input is a grid of cells: pixels, or the nodes of the layer below.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from srl.core import checks
from srl.core.errors import UserError
from srl.core.observations import FrameShape

Pair = tuple[int, int]
LayerPlan = Mapping[str, Any]  # any of LAYER_KEYS

LAYER_KEYS = ("field", "stride", "outputs", "inner", "degree")
HIDDEN_OUTPUTS, TOP_OUTPUTS = 32, 64
WIDEST_DEFAULT_INNER = 40
MOST_NODES_UNDER_TOP = 36
BLOCK_BYTES = 1_000_000_000  # frames are fitted in blocks that stay under this even if no patch repeats
KEPT_BYTES = 300_000_000  # of fitted layers' outputs, from one pass to the next
MATRICES_TO_SOLVE = 8  # two sums, and the eigensolver's copies of them
ROWS_PER_PRODUCT = 2048

PRESETS: dict[str, list[LayerPlan]] = {
    "table5": [{"field": 10, "stride": 2}, {}],
    "table6": [{"field": 15, "stride": 5}, {"field": 6, "stride": 2}, {}],
    "shallow": [{"field": 20, "stride": 10}, {}],
    "legenstein": [{"field": 10, "stride": 5}, {"field": 4, "stride": 2}, {"field": 4, "stride": 2}, {}],
}


def valid_strides(size: int, field: int) -> list[int]:
    """The strides at which a field covers `size` cells, with no gap and no remainder."""
    if field == size:
        return [1]
    return [stride for stride in range(1, min(field, size - field) + 1) if (size - field) % stride == 0]


def valid_fields(size: int, stride: int = 1) -> list[int]:
    """The fields that cover `size` cells at this stride."""
    return [field for field in range(min(stride, size), size + 1) if (size - field) % stride == 0]


def expanded_size(n_inputs: int, degree: int) -> int:
    """How many monomials of degree 1 to `degree` there are."""
    return math.comb(n_inputs + degree, degree) - 1


@dataclass(frozen=True)
class Tiling:
    """Receptive fields laid along one axis with no cell left out."""

    size: int
    field: int
    stride: int

    @property
    def nodes(self) -> int:
        return (self.size - self.field) // self.stride + 1

    def problem(self, cells: str) -> str | None:
        """Why the fields do not tile the axis, and what would. `cells` names what the axis counts."""
        size, field, stride = self.size, self.field, self.stride
        if field > size:
            return f"a field of {field} exceeds the {size} {cells}. Fields that fit: 1 to {size}."
        if field in valid_fields(size, stride):
            return None
        uncovered = size - field - (self.nodes - 1) * min(field, stride)
        return (
            f"a field of {field} with stride {stride} leaves {uncovered} of {size} {cells} uncovered. "
            f"Strides that fit: {_listed(valid_strides(size, field))}. "
            f"Fields that fit stride {stride}: {_listed(valid_fields(size, stride))}."
        )


@dataclass(frozen=True)
class Layer:
    """Nodes that share weights. Each maps a patch to `inner` values, expands those, and keeps `outputs`."""

    down: Tiling
    across: Tiling
    channels: int  # values in each input cell
    inner: int
    degree: int
    outputs: int

    @property
    def field(self) -> Pair:
        return self.down.field, self.across.field

    @property
    def stride(self) -> Pair:
        return self.down.stride, self.across.stride

    @property
    def nodes(self) -> Pair:
        return self.down.nodes, self.across.nodes

    @property
    def n_nodes(self) -> int:
        return math.prod(self.nodes)

    @property
    def patch_size(self) -> int:
        return math.prod(self.field) * self.channels

    @property
    def expanded_size(self) -> int:
        return expanded_size(self.inner, self.degree)

    @property
    def stages(self) -> tuple[Pair, Pair]:
        """Inputs and outputs of the linear SFA before the expansion, and of the one after it."""
        return (self.patch_size, self.inner), (self.expanded_size, self.outputs)


@dataclass(frozen=True)
class Network:
    frame_shape: FrameShape
    layers: tuple[Layer, ...]

    @property
    def n_features(self) -> int:
        return self.layers[-1].n_nodes * self.layers[-1].outputs

    @property
    def receptive_fields(self) -> list[Pair]:
        """For each layer, the pixels that one node sees."""
        fields = []
        for top in range(len(self.layers)):
            height = width = 1
            for layer in self.layers[top::-1]:
                height = (height - 1) * layer.down.stride + layer.down.field
                width = (width - 1) * layer.across.stride + layer.across.field
            fields.append((height, width))
        return fields

    @property
    def n_weights(self) -> int:
        return sum((inputs + 1) * outputs for layer in self.layers for inputs, outputs in layer.stages)

    @property
    def frames_per_block(self) -> int:
        return max(2, BLOCK_BYTES // self._bytes_per_frame)

    def memory_bytes(self, n_frames: int) -> int:
        """An estimate of the peak while fitting, if no patch repeats. It stops growing after one block."""
        widest = max(inputs for layer in self.layers for inputs, _ in layer.stages)
        matrices = 8 * widest * (MATRICES_TO_SOLVE * widest + 5 * ROWS_PER_PRODUCT)
        kept = KEPT_BYTES if n_frames > self.frames_per_block else 0
        return matrices + kept + min(n_frames, self.frames_per_block) * self._bytes_per_frame

    @property
    def patch_bytes(self) -> list[int]:
        """For each layer, the memory for one distinct patch: its cells, values, indices and counts."""
        return [
            (4 * math.prod(layer.field) if index else layer.patch_size)
            + 4 * max(layer.inner, layer.outputs)
            + 64
            for index, layer in enumerate(self.layers)
        ]

    @property
    def _bytes_per_frame(self) -> int:
        patches = (layer.n_nodes * size for layer, size in zip(self.layers, self.patch_bytes, strict=True))
        return math.prod(self.frame_shape) + sum(patches)


def build_network(
    frame_shape: FrameShape,
    layers: str | Sequence[LayerPlan] = "auto",
    outputs: int = TOP_OUTPUTS,
    degree: int = 2,
    hidden_degree: int | None = None,
    inner: int | None = None,
) -> Network:
    """Lay `layers` (auto, a preset's name, or plans) over a frame.

    The other arguments fill in what a plan leaves out: `outputs` for the top layer, and `hidden_degree`,
    if given, in place of `degree` for the layers below it.
    """
    outputs, degree = checks.count("encoder.outputs", outputs), checks.count("encoder.degree", degree)
    hidden_degree = degree if hidden_degree is None else checks.count("encoder.hidden_degree", hidden_degree)
    inner = None if inner is None else checks.count("encoder.inner", inner)
    plans: Any = layers
    if isinstance(layers, str):
        name = checks.choice("encoder.layers", layers, ["auto", *PRESETS])
        plans = automatic_layers(frame_shape) if name == "auto" else PRESETS[name]
    if not isinstance(plans, Sequence) or not plans or not all(isinstance(p, Mapping) for p in plans):
        raise UserError(
            f"encoder.layers must be auto, {', '.join(PRESETS)}, or a list such as "
            f"[{{field:10,stride:2,outputs:32}},{{outputs:64}}], not {layers!r}."
        )
    built: list[Layer] = []
    shape = frame_shape
    for number, plan in enumerate(plans, start=1):
        usual = (degree, outputs) if number == len(plans) else (hidden_degree, HIDDEN_OUTPUTS)
        built.append(_build_layer(number, shape, {"inner": inner, **plan}, *usual))
        shape = (*built[-1].nodes, built[-1].outputs)
    return Network(frame_shape, tuple(built))


def automatic_layers(frame_shape: FrameShape) -> list[LayerPlan]:
    """The thesis's fields and strides, with each field trimmed until it tiles its input."""
    size = frame_shape[:2]
    if max(size) <= 12:
        return [{}]
    field, stride = (10, 2) if max(size) <= 20 else (15, 5) if max(size) <= 128 else (15, 8)
    plans: list[LayerPlan] = []
    while not plans or math.prod(size) > MOST_NODES_UNDER_TOP:
        down, across = (
            Tiling(cells, field - (field - cells) % stride if cells > field else cells, stride)
            for cells in size
        )
        if down.nodes * across.nodes == 1:
            break
        plans.append({"field": [down.field, across.field], "stride": stride})
        size = down.nodes, across.nodes
        field, stride = (6, 2) if max(size) <= 16 else (6, 3)
    return [*plans, {}]


def _build_layer(number: int, shape: FrameShape, plan: LayerPlan, degree: int, usual_outputs: int) -> Layer:
    name = f"Layer {number}"
    for key in plan:
        checks.choice(f"A key of layer {number}", key, LAYER_KEYS)
    height, width, channels = shape
    field = checks.pair(f"{name}'s field", plan.get("field", (height, width)))
    stride = checks.pair(f"{name}'s stride", plan.get("stride", 1))
    down, across = map(Tiling, (height, width), field, stride, strict=True)
    cells = "pixels" if number == 1 else "nodes"
    for axis, tiling in (("down", down), ("across", across)):
        if problem := tiling.problem(cells if down == across else f"{cells} {axis}"):
            raise UserError(f"{name}: {problem}")

    outputs = checks.count(f"{name}'s outputs", plan.get("outputs", usual_outputs))
    degree = checks.count(f"{name}'s degree", plan.get("degree", degree))
    usual_inner = outputs if degree == 1 else min(outputs, WIDEST_DEFAULT_INNER)
    inner = usual_inner if plan["inner"] is None else checks.count(f"{name}'s inner", plan["inner"])
    inner = min(inner, math.prod(field) * channels)
    available = expanded_size(inner, degree)
    if outputs > available and "outputs" in plan:
        raise UserError(
            f"{name}: an inner width of {inner} at degree {degree} gives at most {available} outputs, "
            f"not {outputs}. Lower outputs, or raise inner, degree or field."
        )
    return Layer(down, across, channels, inner, degree, min(outputs, available))


def _listed(values: list[int], most: int = 16) -> str:
    shown = values if len(values) <= most else [*values[: most - 1], "…", values[-1]]
    return ", ".join(map(str, shown))
