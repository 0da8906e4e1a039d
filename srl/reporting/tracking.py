"""Mirrors a run to Weights & Biases. The run folder is the record, so a failure here never stops a run."""

import math
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from srl.reporting import wandb_client
from srl.reporting.wandb_journal import AXES, Journal
from srl.runs.interrupts import stop_requested

MODES = ("auto", "online", "offline", "disabled")
EPISODES_LOGGED_SINGLY = 2000
LOSS_POINTS = 200
GREEDY_SCORES = ("return", "steps", "success_rate")
RESULT_KEYS = ("error", "eval/")  # which a run that goes on no longer has


def window_end(start: int) -> int:
    """Episodes are logged singly at first, then as means over windows of 0.1% of those so far."""
    return start + (1 if start < EPISODES_LOGGED_SINGLY else start // 1000)


class Tracker:
    """A folder's one W&B run, as a context manager.

    After a failure the whole run is written again, offline. After a second, or with mode `disabled`, the
    tracker does nothing.
    """

    def __init__(self, mode: str, folder: Path, **identity: Any) -> None:
        """`identity` goes to `wandb.init`: project, entity, name, group, job_type and config."""
        self.mode, self.folder, self.identity = mode, folder, identity
        self.hint: str | None = None  # where to see the run
        self.failed = False
        self._run: Any = None
        self._wandb: Any = None
        self._online = self._fallen_back = False
        self._closing_steps: list[Callable[[], None]] = []  # they can wait on the server, so they come last

    def __enter__(self) -> Tracker:
        if self.mode != "disabled":
            with self._guarded():
                self._start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        while self._run:
            with self._guarded():
                self._finish(exit_code=int(self.failed or kind is not None))

    def log(self, row: Mapping[str, Any]) -> None:
        """A point that this folder has logged before, at any start, is left out."""
        if self._run:
            with self._guarded():
                self._append(row)

    def log_losses(self, columns: Mapping[str, Sequence[float]]) -> None:
        """Each point is the mean over a stretch of steps, of the values that are not NaN."""
        n_steps = max(map(len, columns.values())) if self._run else 0
        for steps in np.array_split(np.arange(n_steps), min(LOSS_POINTS, n_steps)) if n_steps else ():
            row = {}
            for name, column in columns.items():
                if values := [value for value in column[steps[0] : steps[-1] + 1] if not math.isnan(value)]:
                    row["encoder/loss" if name == "loss" else f"losses/{name}"] = np.mean(values)
            if row:
                self.log({"encoder_step": int(steps[-1]) + 1} | row)

    def log_episodes(self, columns: Mapping[str, Sequence[Any]]) -> None:
        """`columns` hold all episodes so far."""
        start = max(0, int(self._journal.reached("episodes/*"))) if self._run else 0
        while self._run and (end := window_end(start)) <= len(columns["steps"]):
            row = {"episode": end, "env_steps": columns["env_steps"][end - 1]}
            for name, column in columns.items():
                values = [value for value in column[start:end] if value is not None]
                if name != "env_steps" and values:
                    row[f"episodes/{name}"] = sum(values) / len(values)
            self.log(row)
            start = end

    def log_evaluations(self, columns: Mapping[str, Sequence[Any]]) -> None:
        """`columns` hold all evaluations of the greedy policy so far."""
        for index, env_steps in enumerate(columns.get("env_steps", ())):
            if self._run and env_steps > self._journal.reached("greedy/*"):
                scores = {f"greedy/{name}": columns[name][index] for name in GREEDY_SCORES if name in columns}
                self.log({"env_steps": env_steps} | scores)

    def log_results(self, summary: Mapping[str, Any], figures: Path, encoder: Path | None = None) -> None:
        def media() -> dict[str, Any]:
            shown = {path.stem: self._wandb.Image(str(path)) for path in sorted(figures.glob("*.png"))}
            shown |= {path.stem: self._wandb.Video(str(path), format="gif") for path in figures.glob("*.gif")}
            return {f"figures/{name}": figure for name, figure in shown.items()}

        self._log_media("figures", media)
        self._closing_steps.append(lambda: self._run.summary.update(dict(summary)))
        if encoder and encoder.is_file():
            self._log_artifact("encoder", {encoder: encoder.name}, policy="immutable")

    def log_table(self, key: str, frame: Any) -> None:
        """`frame` is a pandas data frame."""
        self._log_media(key, lambda: {key: self._wandb.Table(list(frame.columns), frame.to_numpy().tolist())})

    def log_images(self, key: str, captioned: Iterable[tuple[str, Any]]) -> None:
        if self._run:
            with self._guarded():
                drawn = list(captioned)
                self._log_media(
                    key, lambda: {key: [self._wandb.Image(im, caption=text) for text, im in drawn]}
                )

    def log_files(self, kind: str, paths: Iterable[Path]) -> None:
        """As one artifact, in which they lie as in the tracker's folder."""
        self._log_artifact(kind, {path: path.relative_to(self.folder).as_posix() for path in paths})

    def _log_media(self, name: str, make: Callable[[], dict[str, Any]]) -> None:
        self._closing_steps.append(lambda: self._append({"media": name}, make()))

    def _log_artifact(self, kind: str, names: Mapping[Path, str], **options: Any) -> None:
        def log() -> None:
            artifact = self._wandb.Artifact(f"{kind}-{self._run.id}", type=kind)
            for path, name in names.items():
                artifact.add_file(str(path), name, skip_cache=True, **options)
            self._run.log_artifact(artifact)

        self._closing_steps.append(log)

    def _append(self, row: Mapping[str, Any], media: Mapping[str, Any] | None = None) -> None:
        """The journal holds no media, so the rest of their row keeps their step."""
        if self._journal.append(row):
            self._run.log({**row, **(media or {})}, step=len(self._journal.rows) - 1, commit=True)

    def _start(self) -> None:
        self._wandb, mode = wandb_client.import_wandb(self.mode)
        if mode == "disabled":
            return
        self._journal = Journal(self.folder / "wandb")
        online = mode == "online" and not wandb_client.outage_known()
        try:
            self._open(online)
        except self._wandb.Error as error:
            if "previously created and deleted" not in str(error):
                raise
            wandb_client.reset(self._wandb)
            self._open(online, renew=True)

    def _open(self, online: bool, renew: bool = False) -> None:
        self._online, journal, group = online, self._journal, self.identity.get("group")
        # A sweep's job stays in the sweep's group when it is resumed alone, with its job type as its group.
        kept = journal.identify(None if group == self.identity.get("job_type") else group, renew)
        patience = wandb_client.start_seconds()
        settings = self._wandb.Settings(
            console="off",
            x_disable_stats=True,
            init_timeout=patience,
            finish_timeout=wandb_client.finish_seconds() if online else 0,
            finish_timeout_raises=True,
        )
        with self._within(1.5 * patience):  # wandb's own timeout comes first, and names the cause
            run = self._wandb.init(
                mode="online" if online else "offline",
                dir=self.folder,
                settings=settings,
                resume="allow" if online and journal.rows else None,
                **self.identity | {"id": kept["id"], "group": kept["group"] or group},
            )
        if run.resumed:
            for key in [key for key in dict(run.summary) if key.startswith(RESULT_KEYS)]:
                del run.summary[key]
            run.summary["status"] = "running"
        for family, axis in AXES.items():
            run.define_metric(family, step_metric=axis)
        for step, row in enumerate(journal.rows):
            run.log(dict(row), step=step, commit=True)
        written = Path(run.dir).parent
        journal.set_aside_all_but(written)
        self._run, self._upload = run, f"`wandb sync {shlex.quote(os.path.relpath(written))}`"
        offline = f"W&B is offline. Upload with {self._upload}, or view with `wandb leet` on that folder."
        self.hint = f"W&B: {run.url}" if online else offline

    def _finish(self, exit_code: int) -> None:
        log = Path(self._run.settings.log_internal)
        with self._within(wandb_client.finish_seconds()):
            for step in self._closing_steps:
                step()
            self._run.finish(exit_code=exit_code)
        if self._online:
            wandb_client.check_upload(log)
        self._run = None

    def _within(self, seconds: float) -> AbstractContextManager[None]:
        return wandb_client.within(seconds, self._wandb) if self._online else nullcontext()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = (str(error) or repr(error)).splitlines()[0]
            self._run = self.hint = None
            if self._wandb:
                wandb_client.reset(self._wandb, self._online)
            if self._online and not stop_requested():
                wandb_client.note_outage()
            if self._fallen_back or not hasattr(self, "_journal"):
                print(f"W&B failed, and the run goes on without it: {cause}", file=sys.stderr)
                return
            self._fallen_back = True
            with self._guarded():
                self._open(online=False)
                kept = f"All of the run is kept offline: upload it with {self._upload}."
                print(f"W&B failed ({cause}). {kept}", file=sys.stderr)
