"""A pretrained vision model as an encoder."""

import numpy as np
import torch
from torch.nn import functional
from xxhash import xxh3_128_digest

from srl.core import checks
from srl.core.errors import IncompatibleError, UserError
from srl.core.observations import ObservationSpec
from srl.data.datamodule import FrameBatch, Schedule
from srl.encoders.base import Encoder
from srl.encoders.pca import MAX_SAMPLE_VALUES, fit_components
from srl.encoders.pretrained.backbone import import_transformers, load_backbone
from srl.encoders.pretrained.model_files import find_model

SAMPLE_FRAMES, PIXELS_AT_ONCE, LARGEST_SIZE = 2000, 200_000, 1024


class Pretrained(Encoder):
    """The principal components of a frozen model's output. Only those are fitted and stored."""

    mean: torch.Tensor
    components: torch.Tensor

    def __init__(
        self,
        spec: ObservationSpec,
        model: str = "microsoft/resnet-18",
        revision: str | None = None,
        output: str = "grid",
        size: int = 112,
        grid: int = 4,
        features: int | None = 64,
    ) -> None:
        """The model sees the whole frame at `size`×`size`. With no `features` its output is not reduced."""
        super().__init__(spec)
        self.automatic_optimization = False
        self.pooled = checks.choice("encoder.output", output, ("grid", "pooled")) == "pooled"
        size, self.grid = checks.count("encoder.size", size), checks.count("encoder.grid", grid)
        if size > LARGEST_SIZE:
            raise UserError(f"encoder.size is at most {LARGEST_SIZE}, not {size}.")
        self.reduces = features is not None
        features = checks.count("encoder.features", features) if self.reduces else None
        if (channels := spec.frame_shape[2]) not in (1, 3):
            raise IncompatibleError(
                f"encoder=pretrained takes grey or RGB frames, not {channels} channels. Try encoder=pca."
            )
        import_transformers()
        files = find_model(model, revision)
        self.revision = files.revision
        self.arguments |= {"model": files.model, "revision": files.revision}  # its file names these weights
        self.backbone = load_backbone(files)
        self.size = size + -size % self.backbone.stride  # or the last patch's pixels would be dropped
        self.width = self._through_model(torch.zeros(1, *spec.frame_shape)).shape[1]
        self.n_features = min(features or self.width, self.width)
        if self.reduces:
            checks.fits_in_memory("PCA", 4 * self.n_features * self.width, "Lower encoder.features.")
            self.register_buffer("mean", torch.zeros(self.width))
            self.register_buffer("components", torch.zeros(self.n_features, self.width))

    def schedule(self, n_frames: int) -> Schedule | None:
        if not self.reduces:
            return None
        most = MAX_SAMPLE_VALUES // max(self.width, self.n_pixels)
        return Schedule(batch_size=max(2 * self.n_features, min(SAMPLE_FRAMES, most)), random_batches=1)

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, batch: FrameBatch) -> None:
        distinct, rows = _distinct(batch.frames)
        outputs = torch.cat([self._through_model(part) for part in self._parts(distinct)])
        fit_components(outputs[rows], self.mean, self.components)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        distinct, rows = _distinct(frames)
        return torch.cat([self._reduced(self._through_model(part)) for part in self._parts(distinct)])[rows]

    def _parts(self, frames: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return frames.split(max(1, PIXELS_AT_ONCE // self.size**2))

    def _through_model(self, frames: torch.Tensor) -> torch.Tensor:
        pixels, shrinks = frames.permute(0, 3, 1, 2).float(), max(frames.shape[1:3]) > self.size
        resized = functional.interpolate(pixels, (self.size, self.size), mode="bilinear", antialias=shrinks)
        patches, pooled = self.backbone(resized)
        if self.pooled:
            return pooled
        if patches.shape[-1] > self.grid:
            patches = functional.adaptive_avg_pool2d(patches, self.grid)
        return patches.flatten(1)

    def _reduced(self, outputs: torch.Tensor) -> torch.Tensor:
        return (outputs - self.mean) @ self.components.T if self.reduces else outputs


def _distinct(frames: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each different frame once, and every frame's row among them. A board repeats a few hundred."""
    hashes = [xxh3_128_digest(frame.tobytes()) for frame in frames.cpu().numpy()]
    _, firsts, rows = np.unique(hashes, return_index=True, return_inverse=True)
    return frames[torch.from_numpy(firsts)], torch.from_numpy(rows)
