"""What the probes say of a fitted encoder, and its figures."""

from pathlib import Path
from typing import Any

import numpy as np

from srl.core.errors import UserError
from srl.core.observations import ObservationSpec
from srl.data.frames import FrameSet, Split
from srl.encoders.base import Encoder
from srl.encoders.fit_log import Columns
from srl.envs.grids import Board
from srl.evaluation import probes
from srl.features.scaling import Statistics

EXAMPLES = 4


class Examination:
    def __init__(
        self, encoder: Encoder, split: Split, spec: ObservationSpec, model: str, encoded: np.ndarray | None
    ) -> None:
        """`encoded` is the features of all the held-out frames, if the caller has them."""
        self.encoder, self.split, self.spec, self.model = encoder, split, spec, model
        train = probes.Sample.of(encoder, split.train)
        if not np.isfinite(train.features).all():
            raise UserError(f"encoder={encoder.option} gives features that are NaN or infinite.")
        self.statistics = Statistics.of(train.features)
        self.train, self.test = train, probes.Sample.of(encoder, split.test, encoded)
        self.positions, self.velocities = probes.probe_factors(train, self.test, spec.factor_names, model)

    def summary(self) -> dict[str, Any]:
        test, states = self.test, self.split.test.states
        slowness, countable = probes.slowness(test), self.spec.n_states and states is not None
        summary = {
            "encoder/features": self.encoder.n_features,
            "encoder/frames": self.encoder.frames_seen,
            "encoder/effective_rank": probes.effective_rank(test.features),
            "encoder/slowness": float(np.mean(slowness)) if len(slowness) else None,
            "encoder/distinct_states": probes.distinct_share(test, np.asarray(states)) if countable else None,
            "features/frames": len(self.split.train),
            **{f"probe/r2/{name}": probe.r2 for name, probe in self.positions.items()},
            **{f"probe/train_r2/{name}": probe.train_r2 for name, probe in self.positions.items()},
            **{f"probe/velocity_r2/{name}": probe.r2 for name, probe in self.velocities.items()},
            "probe/gtc": probes.ground_truth_correlation(test),
            "probe/knn_mse": probes.knn_mse(test),
        }
        return {key: value for key, value in summary.items() if value is not None}

    def refitted(self, frames: FrameSet) -> dict[str, float]:
        """The scores of probes that are fitted on these frames instead."""
        train = probes.Sample.of(self.encoder, frames)
        positions, _ = probes.probe_factors(train, self.test, self.spec.factor_names, self.model)
        return {f"probe/refit_r2/{name}": probe.r2 for name, probe in positions.items()}

    def draw(self, folder: Path, board: Board | None, losses: Columns, pdf_frames: int) -> None:
        from srl.reporting import encoder_figures

        examples = self._examples(EXAMPLES)
        encoder_figures.save_encoder_figures(folder, self.encoder, board, *examples, self.positions, losses)
        if pdf_frames and self.encoder.n_pixels:
            encoder_figures.save_sample_pages(folder / "frames_and_features.pdf", *self._examples(pdf_frames))

    def _examples(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Held-out frames and their features, one from each stretch. Even steps could match an episode."""
        rows = self.test.rows
        stretches = np.array_split(np.arange(len(rows)), min(count, len(rows)))
        picks = np.array(list(map(np.random.default_rng(0).choice, stretches)))
        return self.split.test.frames[rows[picks]], self.test.features[picks]
