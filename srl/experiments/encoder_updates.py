"""The record of an encoder that changes while its agent learns: its files, its losses and its last probes."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from srl.agents.base import Agent
from srl.core.errors import UserError
from srl.core.files import replacing
from srl.core.progress import Advance
from srl.encoders.files import save_encoder
from srl.evaluation import probes
from srl.evaluation.agent_play import AgentPlay
from srl.experiments.eval_env import of_train_env
from srl.experiments.refitting import Refitter
from srl.features.task import FeatureTask
from srl.reporting.agent_figures import encoder_losses_figure
from srl.reporting.plotting import save
from srl.runs.folder import RunFolder, as_columns, write_csv

MOST_PROBED_FRAMES = 5000
PREFIX = "encoder/"


class EncoderUpdates:
    def __init__(self, task: FeatureTask, agent: Agent, refitter: Refitter | None) -> None:
        self.task, self.agent, self.refitter = task, agent, refitter
        self.rows: list[dict[str, Any]] = []

    def note(self, metrics: dict[str, float]) -> None:
        """Keep the encoder's losses among an agent's metrics."""
        losses = {key.removeprefix(PREFIX): value for key, value in metrics.items() if key.startswith(PREFIX)}
        if losses:
            self.rows.append({"env_steps": self.agent.log.env_steps, **losses})

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "refit": self.refitter and self.refitter.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows = state["rows"]
        if self.refitter:
            self.refitter.load_state_dict(state["refit"])

    def write(self, run: RunFolder) -> None:
        """encoder.pt follows the training. The start is kept, for a run that loses its checkpoint."""
        if not run.initial_encoder_file.exists():
            with replacing(run.initial_encoder_file) as partial:
                shutil.copyfile(run.encoder_file, partial)
        save_encoder(self.task.encoder, run.encoder_file)
        if self.rows:
            write_csv(run.update_losses_file, as_columns(self.rows))

    def conclude(
        self,
        run: RunFolder,
        eval_task: FeatureTask,
        frames: int | None,
        model: str,
        seed: int,
        advance: Advance,
    ) -> dict[str, Any]:
        """Probe the final encoder on new episodes of the agent's own. They are scored on `eval_task`'s."""
        if self.rows:
            save(encoder_losses_figure(as_columns(self.rows)), run.figures / "encoder_updates.png")
        summary: dict[str, Any] = {"train/refits": self.refitter.refits} if self.refitter else {}
        count = min(frames or MOST_PROBED_FRAMES, MOST_PROBED_FRAMES)
        try:
            train, test = self._samples(self.task, count, seed, advance)
            shifted = None if eval_task is self.task else self._samples(eval_task, count, seed, advance)[1]
        except UserError:  # a policy that never changes the picture leaves nothing to probe
            return summary

        def scores(held_out: probes.Sample) -> dict[str, float]:
            results, _ = probes.probe_factors(train, held_out, self.task.env.observed.factor_names, model)
            return {f"probe/final_r2/{name}": probe.r2 for name, probe in results.items()}

        summary["encoder/final_effective_rank"] = probes.effective_rank(test.features)
        return summary | (scores(shifted) | of_train_env(scores(test)) if shifted else scores(test))

    def _samples(self, task: FeatureTask, frames: int, seed: int, advance: Advance) -> list[probes.Sample]:
        """To fit on, and held out."""
        source = AgentPlay(self.agent, frames=frames)
        source.task = task
        with tempfile.TemporaryDirectory() as folder, closing(task.make_env()) as env:

            def store(fill: Callable[[Path], None]) -> Path:
                fill(Path(folder))
                return Path(folder)

            split = source.load(env, seed, store, advance)
            return [probes.Sample.of(task.encoder, part) for part in (split.train, split.test)]
