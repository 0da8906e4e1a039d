"""Hierarchical slow feature analysis as an encoder."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from srl.core import checks
from srl.core.errors import IncompatibleError, UserError
from srl.core.geometry import LayerPlan, build_network
from srl.core.observations import ObservationSpec
from srl.data.datamodule import FrameBatch, Schedule
from srl.data.frames import Frames
from srl.data.steps import Episodes
from srl.encoders.base import Encoder
from srl.encoders.sfa.candidates import AUTO, Candidate, candidates
from srl.encoders.sfa.hierarchy import Hierarchy
from srl.encoders.sfa.ica import Unmixer
from srl.encoders.sfa.linear import Projection
from srl.encoders.sfa.mdp_solver import MdpSolver, mdp_batch_size
from srl.encoders.sfa.solver import MergingSolver
from srl.encoders.sfa.trial import run_trial

STREAM_MEMORY_BYTES = 48_000_000
SMALLER_NETWORK = "Use smaller fields, fewer outputs, or a lower encoder.inner or encoder.degree."


class StoredProjection(torch.nn.Module):
    mean: torch.Tensor
    weights: torch.Tensor
    delta: torch.Tensor

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        shapes = [(n_inputs,), (n_inputs, n_outputs), (n_outputs,)]
        for name, shape in zip(Projection._fields, shapes, strict=True):
            self.register_buffer(name, torch.zeros(shape))

    def read(self) -> Projection:
        return Projection(*(buffer.cpu().numpy() for buffer in self.buffers()))

    def write(self, projection: Projection) -> None:
        for buffer, values in zip(self.buffers(), projection, strict=True):
            buffer.copy_(torch.from_numpy(values.astype(np.float32)))


class SlowFeatures(Encoder):
    """Layers of noise → linear SFA → polynomial expansion → linear SFA → clipping, and optionally ICA.

    It computes on the CPU wherever its buffers are, because its speed comes from skipping repeated patches.
    """

    needs_ordered_frames = True

    def __init__(
        self,
        spec: ObservationSpec,
        layers: str | Sequence[LayerPlan] = "auto",
        outputs: int = 64,
        degree: int | str = 2,
        hidden_degree: int | None = None,
        inner: int | None = None,
        pixel_noise: float | str = 1e-6,
        upper_noise: float | str = 1e-3,
        expanded_noise: float | str = 1e-5,
        clip: float | None = 10.0,
        clip_below_top: float | None = 0.5,
        solver: str = "merging",
        ica: bool = False,
        ample_frames: int | None = None,
        equal_steps: bool = False,
        merge_patches: bool = True,
    ) -> None:
        """Noises are variances: on the first layer's input, on the other layers', and on each expansion.

        The degree and each noise may be "auto", and `fit` then chooses them by a trial on its frames.
        `clip_below_top` replaces `clip` for the layer that feeds the top one. Slow features fade towards a
        field's edge, and a tight bound evens them out, so that objects at the frame's edge still count.
        With fewer than `ample_frames`, more noise is added, or the top node would learn them by heart.
        With `equal_steps`, each feature is scaled down until its Δ is that of the slowest.
        `fit` sets `merge_patches` by whether its patches repeat. That changes only speed and rounding.
        """
        super().__init__(spec)
        self._build = partial(
            build_network, spec.frame_shape, layers, outputs, hidden_degree=hidden_degree, inner=inner
        )
        given = dict(zip(Candidate._fields, (degree, pixel_noise, upper_noise, expanded_noise), strict=True))
        self._automatic = [name for name, value in given.items() if value == AUTO]
        self._preferred, self._fallback = candidates(given, self._build)
        self._chosen: dict[str, float] = {}
        network = self._build(self._preferred.degree)
        self.n_features, depth = network.n_features, len(network.layers)
        self.ample_frames = ample_frames and checks.count("encoder.ample_frames", ample_frames)
        self.clip = [np.inf if clip is None else checks.positive("encoder.clip", clip)] * depth
        if clip_below_top is not None:
            tight = checks.positive("encoder.clip_below_top", clip_below_top)
            self.clip = [tight if index == depth - 2 else bound for index, bound in enumerate(self.clip)]
        self.equal_steps = checks.flag("encoder.equal_steps", equal_steps)
        self.merge_patches = merge_patches
        self.solver = checks.choice("encoder.solver", solver, ["merging", "mdp"])
        if solver == "mdp" and expanded_noise != 0:
            raise UserError("mdp adds noise only at a layer's input. Set encoder.expanded_noise=0.")
        self._n_ica_weights = self.n_features**2 if checks.flag("encoder.ica", ica) else 0
        self._adopt(self._preferred)
        self.unmixing = StoredProjection(self.n_features, self.n_features) if ica else None
        self.automatic_optimization = False

    @property
    def chosen(self) -> dict[str, float]:
        """What `fit` chose for each argument that was "auto"."""
        return self._chosen

    @property
    def projections(self) -> list[Projection]:
        """Two for each layer, from the bottom up. Their `delta` includes the noise and precedes clipping."""
        return [stage.read() for stage in self.stages if isinstance(stage, StoredProjection)]

    def schedule(self, n_frames: int) -> Schedule:
        if n_frames < 2:
            raise IncompatibleError(f"SFA needs at least 2 frames, not {n_frames}. Raise data.frames.")
        fewest = max(layer.patch_size // layer.n_nodes + 2 for layer in self.network.layers)
        if self.solver == "mdp" and n_frames < fewest:
            raise IncompatibleError(
                f"mdp needs {fewest:,} frames for this network. Raise data.frames, or use encoder=sfa."
            )
        needed = self.network.memory_bytes(n_frames) + 64 * self._n_ica_weights
        try:
            checks.fits_in_memory("Fitting this network", needed, SMALLER_NETWORK)
        except UserError as error:
            raise IncompatibleError(str(error)) from None
        batch_size = mdp_batch_size(self.network) if self.solver == "mdp" else self.network.frames_per_block
        return Schedule(passes=len(self.stages) + (self.unmixing is not None), batch_size=batch_size)

    def fit(
        self,
        episodes: Episodes,
        seed: int = 0,
        accelerator: str = "auto",
        advance: Callable[[int, int], None] = lambda done, total: None,
        held_out: Episodes | None = None,
    ) -> dict[str, list[float]]:
        if self._automatic:
            self.schedule(len(episodes))  # what cannot be fitted is refused before the trial
            advance(0, 1)
            self._adopt(self._choose(episodes.frames, episodes.first))
            self._chosen = {name: getattr(self._values, name) for name in self._automatic}
            self.arguments |= self._chosen  # so that the file holds the network that was fitted
        return super().fit(episodes, seed, accelerator, advance, held_out)

    def _choose(self, frames: Frames, first: np.ndarray) -> Candidate:
        if self._preferred == self._fallback:
            return self._preferred
        network, noise = self._build(self._preferred.degree), self._stage_noise(self._preferred, len(frames))
        trial = run_trial(network, noise, self.clip, frames, first)
        return self._preferred if trial.passed else self._fallback

    def _adopt(self, values: Candidate) -> None:
        self._values, self.network = values, self._build(values.degree)
        self.noise = values.layer_noise(len(self.network.layers))
        checks.fits_in_memory(
            "This network", 4 * (self.network.n_weights + self._n_ica_weights), SMALLER_NETWORK
        )
        self.stages = torch.nn.ModuleList(
            StoredProjection(*sizes) for layer in self.network.layers for sizes in layer.stages
        )

    def _stage_noise(self, values: Candidate, n_frames: int) -> list[float]:
        share_missing = max(0, 1 - n_frames / self.ample_frames) if self.ample_frames else 0
        return values.with_scarce_frames(share_missing).stage_noise(len(self.network.layers))

    def prepare(self, frames: Frames) -> None:
        seed = int(torch.randint(2**31, ()))
        self._unmixer = Unmixer(len(frames), seed)
        self._solver: MergingSolver | MdpSolver
        if self.solver == "mdp":
            self._solver = MdpSolver(self.network, self.noise, self.clip, seed)
        else:
            noise = self._stage_noise(self._values, len(frames))
            self._solver = MergingSolver(self.network, noise, self.clip)

    def configure_optimizers(self) -> None:
        return None

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch

    def training_step(self, batch: FrameBatch) -> None:
        frames, first = batch.frames.numpy(), batch.first.numpy()
        if self.current_epoch < len(self.stages):
            self._solver.add(frames, first)
        else:
            self._unmixer.add(self._hierarchy(len(frames))(frames), first)

    def on_train_epoch_end(self) -> None:
        if self.current_epoch < len(self.stages):
            self._solver.finish_pass()
            self.merge_patches = self.arguments["merge_patches"] = self._solver.merge
            stage = self.stages[self.current_epoch]
            assert isinstance(stage, StoredProjection)
            projection = self._solver.projections[-1]
            is_top = stage is self.stages[-1]
            stage.write(projection.with_equal_steps() if is_top and self.equal_steps else projection)
        elif self.unmixing is not None:
            self.unmixing.write(self._unmixer.solve())

    def on_train_end(self) -> None:
        del self._solver, self._unmixer

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        encode = self._unmixed(self._hierarchy(len(frames)))
        return torch.from_numpy(encode(frames.cpu().numpy())).to(frames.device)

    def stream(self, n_games: int) -> Callable[[np.ndarray], np.ndarray]:
        """Remembers recent patches, so a step computes only those that it has not seen."""
        spare_patches = STREAM_MEMORY_BYTES // sum(self.network.patch_bytes) if self.merge_patches else 0
        return self._unmixed(self._hierarchy(n_games, n_games, spare_patches))

    def _hierarchy(self, n_frames: int, n_games: int = 1, spare_patches: int = 0) -> Hierarchy:
        fitted = self.network.layers, self.projections, self.clip
        return Hierarchy(*fitted, n_frames, n_games, spare_patches, self.merge_patches)

    def _unmixed(self, hierarchy: Hierarchy) -> Callable[[np.ndarray], np.ndarray]:
        if self.unmixing is None:
            return hierarchy
        mean, weights, _ = self.unmixing.read()
        return lambda frames: (hierarchy(frames) - mean) @ weights
