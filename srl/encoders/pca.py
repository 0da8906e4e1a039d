"""Principal components, by scikit-learn."""

import numpy as np
import torch

from srl.core import checks
from srl.core.observations import ObservationSpec
from srl.data.datamodule import FrameBatch, Schedule
from srl.encoders.base import Encoder

MAX_SAMPLE_VALUES = 64_000_000  # 10,000 frames of 80×80


def fit_components(rows: torch.Tensor, mean: torch.Tensor, components: torch.Tensor) -> None:
    """Fill `mean`, and `components` up to the rank of `rows`, which are overwritten."""
    from sklearn.decomposition import PCA

    seed = int(torch.randint(2**31, ()))
    pca = PCA(min(len(components), len(rows)), copy=False, random_state=seed).fit(rows.cpu().numpy())
    rank = int((pca.explained_variance_ > 1e-6 * pca.explained_variance_[0]).sum())
    mean.copy_(torch.from_numpy(pca.mean_))
    components[:rank] = torch.from_numpy(pca.components_[:rank].copy())


class PrincipalComponents(Encoder):
    """Fitted on a random sample of the frames. Features past the frames' rank are zero."""

    mean: torch.Tensor
    components: torch.Tensor

    def __init__(self, spec: ObservationSpec, features: int = 64) -> None:
        super().__init__(spec)
        self.automatic_optimization = False
        self.n_features = min(checks.count("encoder.features", features), self.n_pixels)
        self.register_buffer("mean", torch.zeros(self.n_pixels))
        self.register_buffer("components", torch.zeros(self.n_features, self.n_pixels))

    def schedule(self, n_frames: int) -> Schedule:
        return Schedule(batch_size=max(2, MAX_SAMPLE_VALUES // self.n_pixels), random_batches=1)

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, batch: FrameBatch) -> None:
        fit_components(batch.frames.flatten(1) / 255, self.mean, self.components)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return (frames.flatten(1) / 255 - self.mean) @ self.components.T

    def reconstruct(self, frames: np.ndarray) -> np.ndarray:
        pixels = self.encode(frames) @ self.components.cpu().numpy() + self.mean.cpu().numpy()
        return (255 * pixels).clip(0, 255).round().astype(np.uint8).reshape(frames.shape)

    def kernels(self) -> np.ndarray:
        return self.components.cpu().numpy().reshape(-1, *self.spec.frame_shape)
