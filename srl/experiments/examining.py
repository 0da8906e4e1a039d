"""What the probes say of a fitted encoder, and its figures."""

from pathlib import Path
from typing import Any

import numpy as np

from srl.core.errors import UserError
from srl.core.observations import ObservationSpec
from srl.core.seeds import derive_seed
from srl.data import overlap
from srl.data.frames import FrameSet, Split
from srl.data.offline import OfflineSource
from srl.data.sources import FrameSource
from srl.encoders.base import Encoder
from srl.encoders.fit_log import Columns
from srl.envs.base import FrameEnv
from srl.envs.grids import Board
from srl.envs.wrapper import FrameWrapper
from srl.evaluation import probes
from srl.evaluation.actions import probe_actions
from srl.evaluation.atari_ari import AtariAri, check_kinds
from srl.experiments.eval_env import of_train_env
from srl.experiments.parts import check_keys, section_class
from srl.features.scaling import Statistics
from srl.reporting.terminal import Display
from srl.runs.configs import Config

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


class Examiner:
    """Runs the probes that a config asks for, on frames of one env and source."""

    def __init__(
        self,
        config: Config,
        env: FrameEnv,
        source: FrameSource,
        spec: ObservationSpec,
        encoder: Encoder,
        seed: int,
    ) -> None:
        self.env, self.spec, self.seed = env, spec, derive_seed(seed, "probes")
        self.model, self.checkpoint = config["probe"]["model"], config["encoder"]["checkpoint"]
        self.offline = isinstance(source, OfflineSource)
        self.board = env if isinstance(env, Board) and not self.offline else None
        protocol = config["probe"].get("atari_ari")
        self.atari_ari = None if protocol is None else AtariAri(env, source, encoder, **protocol)

    @staticmethod
    def check(probe: Config, env: Config, source: type) -> None:
        """What can be refused before the env is made."""
        if (protocol := probe.get("atari_ari")) is not None:
            check_keys("probe.atari_ari", protocol, AtariAri)
            check_kinds(section_class("env", env, FrameEnv), source)

    def examine(self, encoder: Encoder, split: Split, display: Display) -> tuple[Examination, dict[str, Any]]:
        """With the summary of all that the probes say."""
        more = {}
        if self.checkpoint and self.offline and len(encoder.frame_hashes):
            test = self._unseen(encoder, split)
            split, more = Split(split.train, test), {"probe/frames_left_out": len(split.test) - len(test)}
        encoded = encoder.encode(split.test.channel(encoder.reads)) if self.atari_ari else None
        examination = Examination(encoder, split, self.spec, self.model, encoded)
        summary = examination.summary() | more
        if isinstance(self.env, FrameWrapper):  # a state then has no one frame to compare
            summary.pop("encoder/distinct_states", None)
        if self.offline and self.spec.n_actions:
            summary |= probe_actions(examination.train, examination.test, split, self.model)
        if self.atari_ari and encoded is not None:
            with display.stage("AtariARI's probes") as advance:
                summary |= self.atari_ari.score(split.test, encoded, self.seed, advance)
        return examination, summary

    def examine_transfer(
        self, encoder: Encoder, train: FrameSet, frames: Split, summary: dict[str, Any], display: Display
    ) -> tuple[Examination, dict[str, Any]]:
        """Score probes of another env's `train` on this one's `frames`. `summary` has their own scores."""
        examination, scores = self.examine(encoder, Split(train, frames.test), display)
        own = {key: value for key, value in summary.items() if key.startswith("probe/")}
        return examination, {
            **{key: value for key, value in summary.items() if key not in own},
            **{key: value for key, value in scores.items() if key.startswith("probe/")},
            **examination.refitted(frames.train),
            **of_train_env({key: value for key, value in own.items() if "/train_r2/" not in key}),
        }

    def _unseen(self, encoder: Encoder, split: Split) -> FrameSet:
        test = overlap.unseen(split, encoder.frame_hashes)
        if len(test) < min(len(split.test), probes.MIN_PROBE_ROWS):
            raise UserError(
                f"encoder.checkpoint={self.checkpoint} was fitted on the frames that are held out here. "
                "Probe it on another recording, or end this one with frames that it has not seen."
            )
        return test
