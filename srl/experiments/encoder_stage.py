"""The first half of every run: frames, a fitted encoder, and what the probes say of it."""

import itertools
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from srl.core.errors import IncompatibleError
from srl.core.files import replacing
from srl.core.observations import ObservationSpec
from srl.core.progress import Advance, ignore_progress
from srl.core.seeds import derive_seed, seed_globals
from srl.data import overlap
from srl.data.frames import Split
from srl.data.offline import OfflineSource
from srl.data.sources import AllStates, FrameSource, RandomPlay
from srl.data.trainer import check_accelerator, seed_torch
from srl.encoders.base import Encoder
from srl.encoders.files import load_encoder, save_encoder
from srl.encoders.fit_log import HELD_OUT, Columns
from srl.encoders.objective_encoder import ObjectiveEncoder
from srl.encoders.pretrained.encoder import Pretrained
from srl.encoders.sfa.encoder import SlowFeatures
from srl.envs.base import FrameEnv, make_seeded
from srl.envs.distractors import Distracted
from srl.evaluation import atari_ari, probes
from srl.evaluation.agent_play import AgentPlay
from srl.experiments import sizes
from srl.experiments.encoder_checks import check_fit, checked_schedule, import_own_class
from srl.experiments.eval_env import check_same_interface, eval_section, naming_eval_env
from srl.experiments.examining import Examination, Examiner
from srl.experiments.objectives import attach_objectives, objective_fingerprints, objective_parts
from srl.experiments.options import Options
from srl.experiments.parts import env_factory, factory, fingerprint, section_class
from srl.experiments.user_files import UserFiles
from srl.reporting.terminal import Display
from srl.runs.cache import MANIFEST, Cache, file_digest
from srl.runs.configs import Config
from srl.runs.folder import RunFolder
from srl.runs.losses import write_losses


class EncoderStage:
    """Building one checks its whole config and does no real work."""

    def __init__(self, config: Config, original: EncoderStage | None = None) -> None:
        """With an `original`, this one only shows that stage's encoder other frames."""
        self.config = config
        self.cache: Cache = original.cache if original else Cache(Path(config["cache_dir"]).expanduser())
        options = Options(config)
        self.seed, self.pdf_frames = options.encoder_seed, options.pdf_frames
        check_accelerator(config["accelerator"])
        env_section = config["env"] | config["encoder_env"]
        data_kind = section_class("data", config["data"], FrameSource)
        Examiner.check(config["probe"], env_section, data_kind)
        if not issubclass(data_kind, RandomPlay):
            env_section["flicker"] = 0  # nothing is played
        self.env: FrameEnv = make_seeded(
            env_factory(env_section), self.seed, original.spec if original else None
        )
        self.source = factory("data", config["data"], FrameSource)()
        self.spec: ObservationSpec = self.source.describe(self.env)
        self.checkpoint = config["encoder"]["checkpoint"]
        n_train, n_test = self.source.n_frames(self.env), getattr(self.source, "test_frames", 0)
        sizes.check(needs := list(sizes.of_frames(self.spec, n_train, n_test, self.pdf_frames)))
        self.encoder: Encoder
        if original:
            self.encoder = original.encoder
            check_fit(self.encoder, self.spec, f"encoder={self.encoder.option}")
            check_same_interface(original.env, self.env)
        else:
            self.encoder = self._load() if self.checkpoint else self._build()
            self._new_objectives = attach_objectives(self.encoder, config)
        schedule = None if self.checkpoint else checked_schedule(self.encoder, self.source, n_train)
        sizes.check([*needs, *sizes.of_encoding(self.spec, n_train, self.encoder.n_features, schedule)])
        self.examiner = Examiner(config, self.env, self.source, self.spec, self.encoder, self.seed)
        self.shifted = None if original else self._on_eval_env()
        parts = objective_parts(config) | ({"eval_env": self.shifted.env} if self.shifted else {})
        self.user_files = UserFiles(
            config | {"env": env_section}, env=self.env, encoder=self.encoder, **parts
        )
        self.frames_key = {
            "env": fingerprint(env_section, section_class("env", env_section, FrameEnv)),
            # env=gym runs code of the user's.
            "game": fingerprint(
                UserFiles({"env": env_section}, env=self.env).definitions(), type(self.env.unwrapped)
            ),
            "data": fingerprint(config["data"], type(self.source)),
            "content": self.source.fingerprint(),
            "seed": self.seed,
            "shape": self.spec.frame_shape,
            "preprocessing": self.spec.to_plain()["preprocessing"],  # which an encoder may have chosen
        }
        # What the config names but does not hold.
        revision = self.encoder.revision if isinstance(self.encoder, Pretrained) else None
        weights = file_digest(Path(self.checkpoint)) if self.checkpoint else revision
        self.inputs = [self.frames_key["content"], weights]

    def run(self, run: RunFolder, display: Display) -> dict[str, Any]:
        """Put the encoder's files into the run folder, from the cache if possible. Returns its summary."""
        key = {
            "frames": self.frames_key,
            "encoder": fingerprint(self.config["encoder"] | {"update": None}, type(self.encoder)),
            "objectives": objective_fingerprints(self.encoder, self.config),
            "inputs": self.inputs,
            "probe": fingerprint(self.config["probe"], probes.Probe),
            "pdf_frames": self.pdf_frames,
        }
        started = time.perf_counter()
        for line in self.source.notes:
            display.note(line)
        folder, cached = self._entry("encoders", key, lambda empty: self._fill(RunFolder(empty), display))
        entry = RunFolder(folder)
        run.add_user_files(entry.user_files())
        _copy_files(entry, run)
        if self.shifted:  # an entry of its own, so that one fit serves every eval_env
            fill = partial(self._fill_shifted, entry, display)
            entry = RunFolder(
                self.shifted._entry("encoders", [folder.name, self.shifted.frames_key], fill)[0]
            )
            _copy_files(entry, run)
        return {
            **entry.summary(),
            "encoder/cached": cached,
            "time/encoder_stage_s": time.perf_counter() - started,
        }

    def load_frames(self, advance: Advance, fitted: RunFolder | None = None) -> Split:
        """An encoder that is being `fitted` depends on the user's files that made the frames."""

        def store(fill: Callable[[Path], None]) -> Path:
            folder, _ = self._entry("frames", self.frames_key, fill, groups=["env"])
            if fitted:
                fitted.add_user_files(RunFolder(folder).user_files())
            return folder

        seed_globals(derive_seed(self.seed, "data"))
        return self.source.load(self.env, derive_seed(self.seed, "data"), store, advance)

    def fit(self, split: Split, display: Display) -> Columns:
        """Returns what the fit logged. A stored encoder stays as it is."""
        seed_torch(derive_seed(self.seed, "fit"))
        seed_globals(derive_seed(self.seed, "fit"))
        if self.checkpoint:
            if isinstance(self.encoder, ObjectiveEncoder):
                self.encoder.prepare_objectives(split.train.frames, self._new_objectives)
            return {}
        if isinstance(self.source, OfflineSource):  # an env's held-out episodes are played anew
            self.encoder.frame_hashes = overlap.frame_hashes(split.train.frames)
        with display.stage("Fitting the encoder") as advance:
            train, held_out = (part.episodes(self.encoder.reads) for part in (split.train, split.test))
            seed = derive_seed(self.seed, "batches")
            return self.encoder.fit(train, seed, self.config["accelerator"], advance, held_out)

    def examine_shifted(
        self, split: Split, summary: dict[str, Any], display: Display
    ) -> tuple[Examination, dict[str, Any]]:
        """Score the probes of `split` on `eval_env`'s held-out frames. `summary` has their own scores."""
        assert self.shifted
        with display.stage("Frames of eval_env") as advance:
            frames = self.shifted.load_frames(advance)
        return self.shifted.examiner.examine_transfer(self.encoder, split.train, frames, summary, display)

    def _on_eval_env(self) -> EncoderStage | None:
        """None unless `eval_env` changes the frames that score the probes."""
        config, section = self.config, eval_section(self.config)
        if not isinstance(self.source, RandomPlay | AllStates):
            if "agent" not in config and (config["eval_env"] or isinstance(self.env, Distracted)):
                raise IncompatibleError(
                    f"data={config['data']['name']} plays no env, so env.distractors and eval_env would "
                    "change nothing. Leave them out, or use data=random_play."
                )
            return None
        if not config["eval_env"] or section == config["env"] | config["encoder_env"]:
            return None
        with naming_eval_env():
            return EncoderStage(config | {"env": section, "encoder_env": {}}, self)

    def _entry(
        self,
        kind: str,
        key: Any,
        fill: Callable[[Path], None],
        groups: Sequence[str] = ("env", "encoder", "objective"),
    ) -> tuple[Path, bool]:
        """The first cache entry for `key` that was not made from another version of a user's file."""

        def fill_and_record(folder: Path) -> None:
            fill(folder)
            loaded = self.user_files.loaded()
            RunFolder(folder).add_user_files({group: loaded[group] for group in groups if group in loaded})

        for version in itertools.count():
            folder, cached = self.cache.folder(kind, [key, version], fill_and_record)
            if not cached or not self.user_files.edited(RunFolder(folder).user_files()):
                break
        return folder, cached

    def _build(self) -> Encoder:
        seed_torch(derive_seed(self.seed, "encoder"))
        seed_globals(derive_seed(self.seed, "encoder"))
        name = self.config["encoder"]["name"]
        encoder = factory("encoder", self.config["encoder"], Encoder)(self.spec)
        encoder.option = name
        return encoder

    def _load(self) -> Encoder:
        import_own_class(self.config)
        encoder = load_encoder(self.checkpoint)
        self.env.adopt_frames(encoder.spec)
        self.spec = self.source.describe(self.env)
        check_fit(encoder, self.spec, f"encoder.checkpoint={self.checkpoint}")
        # Objectives learn from this env's actions.
        encoder.spec = replace(encoder.spec, n_actions=self.spec.n_actions, continuous=self.spec.continuous)
        seed_torch(derive_seed(self.seed, "encoder"))
        return encoder

    def _fill(self, entry: RunFolder, display: Display) -> None:
        started = time.perf_counter()
        with display.stage("Collecting frames") as advance:
            split = self.load_frames(advance, entry)
        if self.examiner.atari_ari:
            atari_ari.split_episodes(split.test.first)  # if there are too few, say so before the fit
        collected = time.perf_counter()
        losses = self.fit(split, display)
        fitted = time.perf_counter()
        save_encoder(self.encoder, entry.encoder_file)
        if losses:
            write_losses(entry.losses_file, losses)
        examination, summary = self.examiner.examine(self.encoder, split, display)
        examination.statistics.save(entry.statistics_file)
        examination.draw(entry.figures, self.examiner.board, losses, self.pdf_frames)
        times = {"collect": collected - started, "encoder_fit": fitted - collected}
        times["encoder_probes"] = time.perf_counter() - fitted
        seconds = {f"time/{name}_s": value for name, value in times.items()}
        entry.write_summary(summary | self._fit_summary(losses) | seconds)

    def _fill_shifted(self, fitted: RunFolder, display: Display, empty: Path) -> None:
        assert self.shifted
        entry, self.encoder = RunFolder(empty), load_encoder(fitted.encoder_file)
        split = self.load_frames(ignore_progress)
        examination, summary = self.examine_shifted(split, fitted.summary(), display)
        examination.draw(entry.figures, self.shifted.examiner.board, {}, self.pdf_frames)
        entry.write_summary(summary)

    def _fit_summary(self, losses: Columns) -> dict[str, Any]:
        summary: dict[str, Any] = {}
        if isinstance(self.source, AgentPlay):
            summary["encoder/policy_steps"] = self.source.agent.log.env_steps
        if isinstance(self.encoder, SlowFeatures):
            summary |= {f"encoder/chosen_{name}": value for name, value in self.encoder.chosen.items()}
        if isinstance(self.encoder, Pretrained):
            summary["encoder/revision"] = self.encoder.revision
        for key, name, count in (("final_loss", "loss", 10), ("held_out_loss", HELD_OUT + "loss", 1)):
            if logged := [value for value in losses.get(name, ()) if not np.isnan(value)]:
                summary[f"encoder/{key}"] = float(np.mean(logged[-count:]))
        return summary


def _copy_files(entry: RunFolder, run: RunFolder) -> None:
    records = MANIFEST, entry.summary_file.name, entry.user_files_file.name
    for file in entry.path.rglob("*"):
        if file.is_file() and file.name not in records:
            copy = run.path / file.relative_to(entry.path)
            copy.parent.mkdir(exist_ok=True)
            with replacing(copy) as unfinished:
                shutil.copyfile(file, unfinished)
