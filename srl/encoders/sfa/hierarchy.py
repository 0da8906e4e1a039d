"""Runs frames up the layers, computing each distinct patch once."""

from collections.abc import Sequence

import numpy as np

from srl.core.geometry import Layer
from srl.encoders.sfa.expansion import expand
from srl.encoders.sfa.linear import Projection
from srl.encoders.sfa.patches import PatchTable

ROWS_IN_CACHE = 256
BRIGHTEST = 255


def patch_values(patches: np.ndarray, below: np.ndarray | None) -> np.ndarray:
    """Float32 rows: pixels scaled to [0, 1], or the outputs `below` that the patch numbers stand for."""
    if below is None:
        return np.divide(patches, BRIGHTEST, dtype=np.float32)
    return below.take(patches, axis=0).reshape(len(patches), -1)


def project(rows: np.ndarray, projection: Projection) -> np.ndarray:
    """Overwrites `rows`. Centring comes first because a folded bias would cancel in float32."""
    rows -= projection.mean
    return rows @ projection.weights


def in_pieces(start: int, stop: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


class Hierarchy:
    """The lowest layers of a network, with a memory of the patches they have seen and their outputs."""

    def __init__(
        self,
        layers: Sequence[Layer],
        projections: Sequence[Projection],
        clip: Sequence[float],
        n_frames: int,
        n_games: int = 1,
        spare_patches: int = 0,
    ) -> None:
        """Take up to `n_frames` a call. Each layer has two float32 projections and a bound to clip at."""
        self.layers, self.projections, self.clip = layers, projections, clip
        self.tables = [
            PatchTable(layer, index == 0, n_games, n_frames * layer.n_nodes + spare_patches)
            for index, layer in enumerate(layers)
        ]
        self.outputs = [
            np.empty((table.capacity, layer.outputs), np.float32)
            for table, layer in zip(self.tables, layers, strict=True)
        ]

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """The top layer's outputs, a row for each frame."""
        return patch_values(*self.climb(frames))

    def climb(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The top layer's grids of patch numbers and the outputs they index; with no layers, the frames."""
        grids, below, forgotten = frames, None, False
        for index, (layer, table) in enumerate(zip(self.layers, self.tables, strict=True)):
            # Once a layer forgets, its numbers change their meaning for all the layers above it.
            forgotten = forgotten or table.count + len(frames) * layer.n_nodes > table.capacity
            if forgotten:
                table.clear()
            known = table.count
            grids = table.number(grids)
            reduction, selection = self.projections[2 * index : 2 * index + 2]
            for new in in_pieces(known, table.count, ROWS_IN_CACHE):
                inner = project(patch_values(table.patches[new], below), reduction)
                slow = project(expand(inner, layer.degree), selection)
                self.outputs[index][new] = slow.clip(-self.clip[index], self.clip[index])
            below = self.outputs[index]
        return grids, below
