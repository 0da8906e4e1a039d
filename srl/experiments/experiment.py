"""One run from start to end. Commands, sweeps and the designer all come through here."""

import itertools
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from srl.core.errors import DivergedError, Interrupted, UserError
from srl.core.memory import explaining_shortage
from srl.data.trainer import check_accelerator
from srl.encoders.files import load_encoder
from srl.experiments import resuming
from srl.experiments.agent_stage import AgentStage
from srl.experiments.encoder_checks import import_own_class
from srl.experiments.encoder_stage import EncoderStage
from srl.reporting import tracking
from srl.reporting.terminal import Display
from srl.runs.cache import digest
from srl.runs.configs import Config, flatten, identity, pins_encoder_seed, seedless
from srl.runs.folder import RunFolder
from srl.runs.interrupts import Interrupts
from srl.runs.losses import read_losses

Summary = dict[str, Any]
SUMMARY_ORDER = ("status", "error", "encoder", "features", "probe", "train", "eval", "time")


def label(config: Config) -> str:
    """What was run, less the seed."""
    shared = seedless(flatten(config))
    return "-".join(shared[key] for key in ("env.name", "encoder.name", "agent.name") if key in shared)


class Experiment:
    """Building one checks its whole config, so that bad input fails before any work or any file."""

    @explaining_shortage()
    def __init__(self, config: Config, resumed: RunFolder | None = None) -> None:
        """A `resumed` run that has its encoder needs none of what the encoder was fitted on."""
        self.config, self.resumed = config, resumed
        import_own_class(config)
        check_accelerator(config["accelerator"])  # a resumed run may have come from another machine
        has_encoder = resumed is not None and resumed.has_encoder()
        encoder = (
            load_encoder(resumed.encoder_file) if resumed and has_encoder else self.encoder_stage.encoder
        )
        self.user_files = (
            AgentStage(config, encoder) if "agent" in config else self.encoder_stage
        ).user_files
        if resumed and has_encoder:
            self.inputs = resuming.resumed_inputs(resumed, self.user_files, config.get("allow_edits", False))
        else:
            code = self.user_files.definitions()
            self.inputs = self.encoder_stage.inputs + ([code] if code else [])
        self.identity = identity(config, self.inputs)
        self.name = f"{label(config)}-seed{config['seed']}"
        self.tracking_hint: str | None = None

    @cached_property
    def encoder_stage(self) -> EncoderStage:
        return EncoderStage(self.config)

    def run(
        self, run: RunFolder, display: Display, overrides: Sequence[str] = (), group: str | None = None
    ) -> Summary:
        """Run in a new folder, or in one that holds this same run, which is continued or, if ended, kept."""
        with run.locked():
            if not self.resumed:
                resuming.check_not_taken(run, self.config, self.identity, self.user_files)
            if resuming.result_stands(run, self.identity):
                display.note("This run has already ended. Its result stands.")
                return run.summary()
            stage = resuming.agent_to_continue(self.config, run) if "agent" in self.config else None
            interrupts = Interrupts()
            with interrupts.installed():
                kept = resuming.start(run, self.config, self.identity, self.inputs, overrides)
                with self._tracker(run, group) as tracker:
                    summary = self._record(run, display, tracker, interrupts, kept, stage)
                self.tracking_hint = tracker.hint
            return summary

    def job_folder(self, parent: Path) -> RunFolder:
        """Named by content, so that a job whose config or files changed never meets the old job's folder."""
        name = re.sub(r"[^\w.-]", "_", f"{self.name}-{self.identity[:8]}")
        names = itertools.chain([name], (f"{name}-{version}" for version in itertools.count(2)))
        folders = (RunFolder(parent / name) for name in names)
        return next(run for run in folders if not self.user_files.edited(run.user_files()))

    def condition(self, run: RunFolder) -> str:
        """A name that the seeds of one condition share, and no other run."""
        flat = flatten(self.config)
        pinned = flat["encoder.seed"] if pins_encoder_seed(flat, run.overridden()) else None
        shared = [seedless(flat), self.inputs, self.user_files.known_at_start(), pinned]
        return f"{label(self.config)[:56]}-{digest(shared)[:6]}"

    def _record(
        self,
        run: RunFolder,
        display: Display,
        tracker: tracking.Tracker,
        interrupts: Interrupts,
        summary: Summary,
        stage: AgentStage | None,
    ) -> Summary:
        """Do the work, and write how it ended whatever happens."""
        origin = time.perf_counter() - summary.get("time/total_s", 0)

        def write(status: str, **more: Any) -> Summary:
            summary.update(more, status=status)
            summary["time/total_s"] = time.perf_counter() - origin
            ordered = dict(
                sorted(summary.items(), key=lambda item: SUMMARY_ORDER.index(item[0].split("/")[0]))
            )
            run.add_user_files(self.user_files.loaded())
            run.write_summary(ordered)
            if status != "running":
                tracker.log_results(ordered, run.figures, run.encoder_file)
                tracker.failed = status != "finished"
            return ordered

        try:
            with interrupts.allowed(), explaining_shortage():
                if not run.has_encoder():
                    write("running", **self.encoder_stage.run(run, display))
                    self.encoder_stage.cache.release()
                if run.losses_file.exists():
                    tracker.log_losses(read_losses(run.losses_file))
                if "agent" in self.config:
                    stage = stage or AgentStage.in_folder(self.config, run)
                    try:
                        stage.train(run, display, tracker, interrupts)
                    finally:
                        summary.update(stage.training_summary())
                    summary.update(stage.conclude(run, display, tracker))
        except DivergedError as error:
            return write("diverged", error=str(error))
        except Interrupted:
            write("interrupted")
            raise
        except (Exception, SystemExit) as error:
            with suppress(OSError):  # a full disk takes no summary either, and the first error says more
                write("failed", error=str(error) if isinstance(error, UserError | OSError) else repr(error))
            raise
        return write("finished")

    def _tracker(self, run: RunFolder, group: str | None) -> tracking.Tracker:
        """Seeds of one condition share a job type, and so average. A sweep's runs share a group."""
        config, condition = self.config, self.condition(run)
        return tracking.Tracker(
            config["wandb"]["mode"],
            run.path,
            project=config["wandb"]["project"],
            entity=config["wandb"]["entity"],
            name=self.name,
            group=config["wandb"]["group"] or group or condition,
            job_type=condition,
            config=config,
        )
