"""The second half of a run: an agent learns on the encoder, and its policy is evaluated."""

import os
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch.utilities.seed import isolate_rng

from srl.agents.base import Agent
from srl.agents.deep.agent import DeepAgent
from srl.core.errors import IncompatibleError
from srl.core.seeds import derive_seed, seed_globals
from srl.data.trainer import seed_torch
from srl.encoders.base import Encoder
from srl.encoders.files import load_encoder
from srl.envs.base import FrameEnv, make_seeded
from srl.evaluation import models, policy
from srl.evaluation.curve import Curve
from srl.experiments import sizes
from srl.experiments.encoder_checks import check_fit
from srl.experiments.encoder_updates import EncoderUpdates
from srl.experiments.eval_env import check_same_interface, eval_section, naming_eval_env, of_train_env
from srl.experiments.objectives import attach_objectives, objective_parts
from srl.experiments.options import Options
from srl.experiments.parts import env_factory, factory
from srl.experiments.refitting import Refitter
from srl.experiments.user_files import UserFiles
from srl.features.scaling import Statistics
from srl.features.task import FeatureTask
from srl.reporting import agent_figures
from srl.reporting.outlines import outlined
from srl.reporting.terminal import Display
from srl.reporting.tracking import Tracker
from srl.runs.checkpoint import Clock, load_checkpoint, save_checkpoint
from srl.runs.configs import Config
from srl.runs.folder import RunFolder, as_columns, write_csv
from srl.runs.interrupts import Interrupts

METRICS_SECONDS = 1.0
AGENTS_FOR = {
    "continuous": "Use agent=sac, or with env=gym, env.action_levels=3 for a few fixed values.",
    "discrete": "Use agent=dqn.",
}


def _cores() -> int:
    """A parallel sweep gives each job one thread. OMP_NUM_THREADS=1 says the same."""
    return min(torch.get_num_threads(), os.process_cpu_count() or 1)


class AgentStage:
    def __init__(
        self,
        config: Config,
        encoder: Encoder,
        statistics: Statistics | None = None,
        env: FrameEnv | None = None,
    ) -> None:
        """With no `statistics`, this only checks the config. An `env` takes the place of the config's."""
        self.config, self.options = config, Options(config)
        self.seed, self.budget = self.options.seed, self.options.budget
        self._make_agent: Any = factory("agent", config["agent"], Agent)
        self.task = self._build_task(encoder, statistics, env)
        self.eval_task = self.task if env else self._build_eval_task()
        self.agent = self._build_agent()
        self.plan_depths = models.check_depths(self.agent, self.options.eval.plan_depths)
        self.updates = None
        if self.options.update != "frozen":
            arguments = self.task, self.agent, self.options.refit, config["accelerator"]
            refitter = Refitter(*arguments) if self.options.update == "refit" else None
            self.updates = EncoderUpdates(self.task, self.agent, refitter)
        parts = objective_parts(config) | ({"eval_env": self.eval_task.env} if self.is_shifted else {})
        self.user_files = UserFiles(config, env=self.task.env, encoder=encoder, agent=self.agent, **parts)
        self.clock: Clock = {"env_steps": [0], "seconds": [0.0]}
        self.protocol = policy.Protocol(self.options.eval.episodes, self.seed, self.options.eval.epsilon)
        n_states = len(self.eval_task.table.terminal) if self.eval_task.table else None
        self.curve = Curve(self.options.eval, self.budget, n_states)

    @property
    def is_shifted(self) -> bool:
        """Whether `eval_env` makes evaluation differ from training."""
        return self.eval_task is not self.task

    @classmethod
    def in_folder(cls, config: Config, run: RunFolder, env: FrameEnv | None = None) -> AgentStage:
        """On the run's own encoder, and from its checkpoint if it has one."""
        start = run.initial_encoder_file if run.initial_encoder_file.exists() else run.encoder_file
        stage = cls(config, load_encoder(start), Statistics.load(run.statistics_file), env)
        if run.agent_file.exists():
            stage.clock, updates = load_checkpoint(run.agent_file, stage.agent)
            if stage.updates and updates:
                stage.updates.load_state_dict(updates)
            trained = stage.agent.log.env_steps
            stage.curve.rows = [row for row in run.evaluations() if row["env_steps"] <= trained]
        return stage

    def train(self, run: RunFolder, display: Display, tracker: Tracker, interrupts: Interrupts) -> None:
        self.agent.load_kernels()
        log, self.budget.report_at = self.agent.log, self.curve.earliest_step()
        saved = logged = time.perf_counter()
        origin = saved - self.clock["seconds"][-1]

        def tick() -> float:
            now = time.perf_counter()
            if log.env_steps > self.clock["env_steps"][-1]:
                self.clock["env_steps"].append(log.env_steps)
                self.clock["seconds"].append(round(now - origin, 4))
            return now

        def report(metrics: dict[str, float]) -> None:
            nonlocal saved, logged, origin
            refitter = self.updates and self.updates.refitter
            refitted = refitter.refit_if_due() if refitter and not self.budget.spent(log) else {}
            if self.curve.is_due(log) and not interrupts.pending:
                paused = time.perf_counter()
                self._evaluate_quickly(round(paused - origin, 4))
                tracker.log_evaluations(self._curve_columns())
                origin += time.perf_counter() - paused  # the clock counts training alone
            now = time.perf_counter()
            if refitted or now - logged >= METRICS_SECONDS or self.budget.spent(log):
                logged, metrics = tick(), metrics | refitted
                if self.updates:
                    self.updates.note(metrics)
                tracker.log_episodes(log.columns)
                if metrics:
                    tracker.log({"env_steps": log.env_steps} | {f"agent/{k}": v for k, v in metrics.items()})
            recent = log.columns["return"][-20:]
            detail = f"{len(log):,} episodes, {log.env_steps:,} steps"
            advance(
                self.budget.used(log),
                1,
                detail + (f", return {sum(recent) / len(recent):.1f}" if recent else ""),
            )
            if interrupts.pending or now - saved >= self.options.checkpoint_seconds:
                tick()
                self._save(run)
                saved = time.perf_counter()
                interrupts.raise_pending()

        with display.stage("Training the agent") as advance, interrupts.deferred():
            try:
                self.agent.fit(self.budget, report, self.config["accelerator"])
                tick()
                self._save(run)
            finally:
                run.write_episodes(log.columns)
                tracker.log_episodes(log.columns)
        interrupts.raise_pending()

    def training_summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"time/agent_fit_s": self.clock["seconds"][-1]}
        if (repeat := self.task.env.action_repeat) > 1:
            summary["train/simulator_steps"] = repeat * self.agent.log.env_steps
        if self.task.extras:
            summary["features/extras"] = ", ".join(extra.name for extra in self.task.extras)
        return policy.summarise_training(self.agent.log) | summary

    def evaluate(self, display: Display) -> dict[str, Any]:
        """The summary of the greedy policy and of random play. The curve gets its last point."""
        played, summary = self._score(self._current_eval_task(), "Evaluating", display)
        self.curve.add(self.agent.log, self.clock["seconds"][-1], played.means())
        if self.is_shifted:
            summary |= of_train_env(self._score(self.task, "On the training env", display)[1])
        return summary

    def conclude(self, run: RunFolder, display: Display, tracker: Tracker) -> dict[str, Any]:
        """Evaluate the trained agent, and draw how it learned and plays."""
        summary = self.evaluate(display)
        summary |= models.summarise(self.agent, self.eval_task, self.protocol, self.plan_depths)
        write_csv(run.evaluations_file, self._curve_columns())
        tracker.log_evaluations(self._curve_columns())
        agent_figures.save_agent_figures(run.figures, self.agent, self.task, self._curve_columns(), summary)
        self.film(run.figures / "play.gif")
        if self.updates:
            frames, model = self.config["data"].get("frames"), self.config["probe"]["model"]
            with display.stage("Probing the encoder") as advance:
                summary |= self.updates.conclude(
                    run, self.eval_task, frames, model, derive_seed(self.seed, "probes"), advance
                )
        return summary

    def film(self, path: Path) -> bool:
        """Write a clip of the greedy policy, if the env can be drawn."""
        steps, encoder = self.options.clip_steps, self.task.encoder
        gives_sets = encoder.code_kind == "set"
        images = policy.record_clip(self.agent, self.eval_task, self.seed, steps, gives_sets) if steps else []
        if gives_sets:
            images = [outlined(frame, encoder.sets(frame[None])[0]) for frame in images]
        if images:
            agent_figures.save_clip(path, images, self.eval_task.env.metadata["render_fps"])
        return bool(images)

    def _build_task(
        self, encoder: Encoder, statistics: Statistics | None, env: FrameEnv | None
    ) -> FeatureTask:
        options, configured = self.options, env_factory(self.config["env"])
        statistics = statistics or Statistics.of(np.zeros((1, encoder.n_features), np.float32))
        make_env = (
            (lambda: env) if env else partial(make_seeded, configured, options.encoder_seed, encoder.spec)
        )
        if options.update != "frozen":
            seed_torch(derive_seed(self.seed, "objectives"))
            attach_objectives(encoder, self.config)
        task = FeatureTask(
            make_env,
            encoder,
            statistics,
            _cores(),
            options.update,
            options.joint,
            self._make_agent.func.takes_sets,
            **self.config["features"],
        )
        check_fit(encoder, task.env.observed, f"encoder={encoder.option}")
        return task

    def _build_eval_task(self) -> FeatureTask:
        if (section := eval_section(self.config)) == self.config["env"]:
            return self.task
        encoder = self.task.encoder
        with naming_eval_env():
            make_env = partial(make_seeded, env_factory(section), self.options.encoder_seed, encoder.spec)
            task = self.task.on(make_env)
            check_fit(encoder, task.env.observed, f"encoder={encoder.option}")
            check_same_interface(self.task.env, task.env)
            sizes.check(sizes.of_features(task))
        return task

    def _current_eval_task(self) -> FeatureTask:
        if self.is_shifted and self.options.update == "refit":
            self.eval_task.forget_codes()
        return self.eval_task

    def _score(self, task: FeatureTask, name: str, display: Display) -> tuple[policy.Played, dict[str, Any]]:
        with display.stage(name) as advance:
            played = policy.play(self.agent, task, self.protocol, advance)
        with display.stage("Random play") as advance:
            return played, policy.summarise(played, self.agent, task, self.protocol, advance)

    def _build_agent(self) -> Agent:
        seed_torch(derive_seed(self.seed, "agent"))
        seed_globals(derive_seed(self.seed, "agent"))
        make_agent = self._make_agent
        kind, name = make_agent.func, self.config["agent"]["name"]
        if (actions := "continuous" if self.task.continuous else "discrete") not in kind.action_kinds:
            raise IncompatibleError(
                f"agent={name} cannot take this env's {actions} actions. {AGENTS_FOR[actions]}"
            )
        if self.options.update != "frozen" and not kind.follows_refits:
            raise IncompatibleError(f"agent={name} needs a frozen encoder. Use encoder.update=frozen.")
        if self.task.front and not kind.trains_encoders:
            raise IncompatibleError(
                f"agent={name} cannot train an encoder. "
                f"Use agent={'sac' if self.task.continuous else 'dqn'}, or encoder.update=refit."
            )
        # A user's subclass may take keys of its own.
        ours = issubclass(kind, DeepAgent) and kind.__module__.startswith("srl.")
        deep = kind.options_type(**make_agent.keywords) if ours else None
        needs = [*sizes.of_features(self.task), *(sizes.of_deep_agent(self.task, deep) if deep else ())]
        if self.options.update == "refit":
            needs += sizes.of_refitting(self.task, deep, self.options.refit)
        sizes.check(needs)
        return make_agent(self.task, self.seed)

    def _evaluate_quickly(self, seconds: float) -> None:
        with isolate_rng(include_cuda=False):  # an env may draw from the global generators
            protocol = self.protocol.quick(self.options.eval.quick_episodes)
            played = policy.play(self.agent, self._current_eval_task(), protocol)
            self.curve.add(self.agent.log, seconds, played.means())
        self.budget.report_at = self.curve.earliest_step()

    def _curve_columns(self) -> dict[str, list[Any]]:
        return as_columns(self.curve.rows, absent=0)  # an env may tell of wins only once they happen

    def _save(self, run: RunFolder) -> None:
        if self.curve.rows:  # first, because rows past the checkpoint are dropped, and missing ones are lost
            write_csv(run.evaluations_file, self._curve_columns())
        run.add_user_files(self.user_files.loaded())
        updates = self.updates.state_dict() if self.updates else None
        save_checkpoint(run.agent_file, self.agent, self.clock, updates)
        if self.updates:
            self.updates.write(run)
        run.write_episodes(self.agent.log.columns)
        write_csv(run.clock_file, self.clock)
