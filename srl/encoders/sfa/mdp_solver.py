"""The reference solver: a real mdp `hinet` network. This is the only module that imports mdp."""

import functools
import os
import warnings
from collections.abc import Sequence
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np

from srl.core.errors import UserError
from srl.core.geometry import Network
from srl.encoders.sfa.linear import Projection
from srl.encoders.sfa.node import BRIGHTEST

BATCH_BYTES = 200_000_000


@functools.cache
def import_mdp() -> ModuleType:
    """mdp 3.6 reads `np.typeDict` and inspects `eigh`'s signature, so both are patched while it loads."""
    eigh = np.linalg.eigh
    with (
        mock.patch.dict(os.environ, MDPNUMX="numpy", MDP_DISABLE_SKLEARN="1"),
        mock.patch.object(np, "typeDict", np.sctypeDict, create=True),
        mock.patch.object(np.linalg, "eigh", lambda a, UPLO="L": eigh(a, UPLO)),
        warnings.catch_warnings(action="ignore"),
    ):
        import mdp
    return mdp


def mdp_batch_size(network: Network) -> int:
    """mdp holds every node's input for a whole batch, in float64."""
    widest = max(layer.n_nodes * max(layer.patch_size, layer.expanded_size) for layer in network.layers)
    return max(2, BATCH_BYTES // (8 * widest))


class MdpSolver:
    """Fits one `SFANode` in each pass. Noise is drawn at each layer's input, and only while training."""

    merge = True  # for encoding, which is ours

    def __init__(self, network: Network, noise: Sequence[float], clip: Sequence[float], seed: int) -> None:
        """`noise` holds a variance for each layer, and `clip` a bound."""
        mdp = import_mdp()
        self._random: np.random.Generator | None = np.random.default_rng(seed)
        self._stages: list[Any] = []
        nodes = []
        for layer, variance, bound in zip(network.layers, noise, clip, strict=True):
            # mdp's "pca" and "svd" methods can mistake a live input for a constant one, and drop it.
            stages = [mdp.nodes.SFANode(*sizes, rank_deficit_method="reg") for sizes in layer.stages]
            steps = [
                mdp.nodes.NoiseNode(self._draw_noise, (variance**0.5,), input_dim=layer.patch_size),
                stages[0],
                mdp.nodes.PolynomialExpansionNode(layer.degree, input_dim=layer.inner),
                stages[1],
            ]
            if bound < np.inf:
                steps.append(mdp.nodes.CutoffNode(-bound, bound, input_dim=layer.outputs))
            size = (layer.across.size, layer.down.size)  # mdp's pairs are (x, y)
            nodes += [
                mdp.hinet.Rectangular2dSwitchboard(
                    size, layer.field[::-1], layer.stride[::-1], layer.channels
                ),
                mdp.hinet.CloneLayer(mdp.hinet.FlowNode(mdp.Flow(steps)), layer.n_nodes),
            ]
            self._stages += stages
        self._flow = mdp.hinet.FlowNode(mdp.Flow(nodes))
        self.projections: list[Projection] = []
        self._episode = np.empty((0, *network.frame_shape), np.uint8)  # its frames that are not yet counted

    def add(self, frames: np.ndarray, first: np.ndarray) -> None:
        rest, *started = np.split(frames, np.flatnonzero(first))
        self._episode = np.concatenate([self._episode, rest])
        for episode in started:
            self._train(self._episode, ends=True)
            self._episode = episode
        # Two frames are held back: mdp takes no fewer, and the next batch may end the episode.
        if len(self._episode) > 2:
            self._train(self._episode[:-1], ends=False)
            self._episode = self._episode[-2:]

    def finish_pass(self) -> None:
        self._train(self._episode, ends=True)
        self._episode = self._episode[:0]
        stage = self._stages[len(self.projections)]
        n_outputs, layer = stage.output_dim, len(self.projections) // 2 + 1
        try:
            self._flow.stop_training()
        except (import_mdp().MDPException, ValueError, IndexError) as error:
            raise _unsolved(layer) from error
        if stage.sf.shape[1] != n_outputs:
            raise _unsolved(layer)
        self.projections.append(Projection(stage.avg.ravel(), stage.sf, stage.d))
        if len(self.projections) == len(self._stages):
            self._random = None

    def execute(self, frames: np.ndarray) -> np.ndarray:
        """The features as mdp itself computes them."""
        return self._flow.execute(_as_rows(frames))

    def _train(self, frames: np.ndarray, ends: bool) -> None:
        if len(frames) > 1:
            self._flow.train(_as_rows(frames), include_last_sample=ends)

    def _draw_noise(self, deviation: float, size: tuple[int, ...]) -> np.ndarray:
        return self._random.normal(0, deviation, size) if self._random and deviation else np.zeros(1)


def _as_rows(frames: np.ndarray) -> np.ndarray:
    return frames.reshape(len(frames), -1) / BRIGHTEST


def _unsolved(layer: int) -> UserError:
    return UserError(
        f"mdp could not solve layer {layer}: its input varies in too few directions. "
        "Raise encoder.pixel_noise, encoder.upper_noise or data.frames, or use encoder=sfa."
    )
