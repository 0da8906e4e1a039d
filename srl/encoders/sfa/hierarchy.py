"""Runs frames up the layers, computing each distinct patch once."""

from collections.abc import Sequence

import numpy as np

from srl.core.geometry import Layer
from srl.encoders.sfa.linear import Projection
from srl.encoders.sfa.node import as_stage, run_nodes
from srl.encoders.sfa.patches import PatchTable


class Hierarchy:
    """Consecutive layers of a network, with a memory of the patches they have seen and their outputs."""

    def __init__(
        self,
        layers: Sequence[Layer],
        projections: Sequence[Projection],
        clip: Sequence[float],
        n_frames: int,
        n_games: int = 1,
        spare_patches: int = 0,
        merge: bool = True,
        on_pixels: bool = True,
    ) -> None:
        """Take up to `n_frames` a call. Each layer has two projections and a bound to clip at."""
        self.layers, self.clip = layers, clip
        self.stages = [as_stage(projection) for projection in projections]
        self.tables = [
            PatchTable(
                layer, on_pixels and not index, n_games, n_frames * layer.n_nodes + spare_patches, merge
            )
            for index, layer in enumerate(layers)
        ]
        self.outputs = [
            np.empty((table.capacity, layer.outputs), np.float32)
            for table, layer in zip(self.tables, layers, strict=True)
        ]

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """The top layer's outputs, a row for each frame."""
        numbers, _ = self.climb(frames)
        return self.outputs[-1].take(numbers, axis=0).reshape(len(frames), -1)

    def climb(
        self, grids: np.ndarray, below: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """From frames, or grids of numbers of the rows of `below`, to the top layer's grids and outputs."""
        forgotten = False
        for index, (layer, table) in enumerate(zip(self.layers, self.tables, strict=True)):
            # Once a layer forgets, its numbers change their meaning for all the layers above it.
            forgotten = forgotten or table.count + len(grids) * layer.n_nodes > table.capacity
            if forgotten:
                table.clear()
            known = table.count
            grids = table.number(grids)
            new = slice(known, table.count)
            reduction, selection = self.stages[2 * index : 2 * index + 2]
            outputs, steps = self.outputs[index], (reduction, layer.degree, selection, self.clip[index])
            run_nodes(table.patches[new], below, *steps, table.per_frame, outputs[new])
            below = outputs[: table.count]
        return grids, below
