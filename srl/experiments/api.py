"""srl's functions for notebooks and scripts, over the stages that the commands run. docs/python.md."""

import shutil
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lightning.pytorch.utilities.seed import isolate_rng

from srl.core.errors import Interrupted, UserError
from srl.core.memory import explaining_shortage
from srl.core.observations import ObservationSpec
from srl.data.frames import FrameSet, Split
from srl.encoders.base import Encoder
from srl.encoders.files import load_encoder, save_encoder
from srl.envs.gym import GymEnv
from srl.experiments.encoder_checks import check_fit
from srl.experiments.encoder_stage import EncoderStage
from srl.experiments.experiment import Experiment, Summary
from srl.experiments.keywords import Choices, check_current
from srl.experiments.resuming import follow_resume
from srl.reporting.terminal import Display, Terminal
from srl.runs.cache import Cache, file_digest
from srl.runs.configs import Config
from srl.runs.folder import RunFolder
from srl.runs.interrupts import handling, interrupt

_TURN = threading.RLock()  # seeding and Hydra are global, so calls from several threads take turns


@dataclass(frozen=True, eq=False)
class Collected:
    """Steps to fit on, and held-out ones. Each part has the true factors too, which only probes read."""

    spec: ObservationSpec
    train: FrameSet = field(repr=False)
    test: FrameSet = field(repr=False)
    keywords: dict[str, Any]
    _holders: object = field(repr=False)  # the frames' files last as long as these do


def collect(
    env: Any = None,
    data: str = "random_play",
    *,
    seed: int = 0,
    settings: str = "tuned",
    progress: bool = False,
    **keys: Any,
) -> Collected:
    """Play an env, or read a recording or a dataset. `keys` are the data's, such as `frames`."""
    keywords = {"env": env, "data": {"name": data, **keys}, "seed": seed, "settings": settings}
    with _calling():
        choices, scratch = Choices(keywords | {"encoder": _Unused}), TemporaryDirectory()
        stage = EncoderStage(_config(choices, "train_encoder", Path(scratch.name)))
        with _display(progress).stage("Collecting frames") as advance:
            split = stage.load_frames(advance)
    return Collected(stage.spec, split.train, split.test, keywords, (stage.cache, scratch))


def fit(
    encoder: Any,
    data: Collected,
    *,
    objective: Any = None,
    seed: int | None = None,
    accelerator: str = "auto",
    progress: bool = False,
    **keys: Any,
) -> Encoder:
    """A frozen encoder, with its losses by step as `fit_losses`. `keys` are its own, such as `features`."""
    keywords = {"encoder": _with_keys(encoder, keys), "objective": objective, "accelerator": accelerator}
    with _calling() as scratch:
        stage = _stage_for(data, keywords | ({} if seed is None else {"seed": seed}))
        losses = stage.fit(Split(data.train, data.test), _display(progress))
        fitted = load_encoder(_saved(stage.encoder, scratch))
    vars(fitted)["fit_losses"] = losses
    return fitted


def probe(
    encoder: Encoder, data: Collected, *, model: str = "ridge", eval_env: Config | None = None
) -> Summary:
    """What the features hold of the true factors, as the `encoder/` and `probe/` keys of a summary.

    With `eval_env`, the probes are scored on the data's env with those keys changed.
    """
    if not isinstance(encoder, Encoder):
        raise UserError(f"probe takes an encoder from srl.fit or srl.load_encoder, not {encoder!r}.")
    with _calling() as scratch:
        keywords = {"encoder": _saved(encoder, scratch), "probe.model": model, "cache_dir": scratch}
        stage = _stage_for(data, keywords | ({} if eval_env is None else {"eval_env": eval_env}))
        check_fit(encoder, data.spec, f"encoder={encoder.option}")
        _, summary = stage.examiner.examine(stage.encoder, split := Split(data.train, data.test), Display())
        if stage.shifted:
            _, summary = stage.examine_shifted(split, summary, Display())
            stage.cache.release()
    return {key: value for key, value in summary.items() if key.startswith(("encoder/", "probe/"))}


def run(*, folder: str | Path | None = None, progress: bool = False, **keywords: Any) -> Summary:
    """As `train_agent.py` or, with `agent=None`, `train_encoder.py`. Returns the summary and its `folder`."""
    name = "train_encoder" if keywords.get("agent", True) is None else "train_agent"
    with _calling() as scratch, ExitStack() as stack:
        chosen = _with_keys(keywords.get("encoder"), {})
        if isinstance(chosen.get("name"), Encoder):
            cache = Cache(Path(_cache_dir(keywords)).expanduser())
            stack.callback(cache.release)
            keywords["encoder"] = chosen | {"name": _stored(chosen["name"], cache, scratch)}
        choices = Choices({"wandb.mode": "disabled", **keywords})
        config, resumed = follow_resume(_config(choices, name, scratch), choices.words)
        experiment = Experiment(config, resumed)
        path = Path(folder or f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S_%f}").expanduser().resolve()
        own = resumed or RunFolder(path)
        if choices.definitions and not resumed and own.has_ended():
            raise UserError(
                f"{path} holds a result, and your objects may have changed since. Use a new folder."
            )
        return experiment.run(own, _display(progress), choices.words) | {"folder": str(own.path)}


@contextmanager
def _calling() -> Iterator[Path]:
    """Yields a scratch folder. The caller keeps its random state, and gets a signal once a run is saved."""
    try:
        with _TURN, isolate_rng(include_cuda=False), handling(interrupt), TemporaryDirectory() as scratch:
            GymEnv._surveys.clear()  # a notebook may have registered another env under the same id
            with explaining_shortage():
                yield Path(scratch)
    except Interrupted as stop:
        signal.raise_signal(stop.signal_number)
        raise


def _config(choices: Choices, name: str, scratch: Path) -> Config:
    config = choices.config(name)
    return config if choices.is_all_on_disk else config | {"cache_dir": str(scratch)}


def _display(progress: bool) -> Display:
    return Terminal() if progress else Display()


def _with_keys(option: Any, keys: Config) -> Config:
    return {**option, **keys} if isinstance(option, Mapping) else {"name": option, **keys}


def _cache_dir(keywords: Config) -> str | Path:
    return keywords.get("cache_dir") or Choices({}).config("train_encoder")["cache_dir"]


def _saved(encoder: Encoder, scratch: Path) -> Path:
    check_current(type(encoder))
    save_encoder(encoder, file := scratch / "encoder.pt")
    return file


def _stored(encoder: Encoder, cache: Cache, scratch: Path) -> Path:
    """Its file, at a path that only its content decides, so that a report joins the seeds that share it."""
    file = _saved(encoder, scratch)

    def fill(empty: Path) -> None:
        shutil.copy(file, empty)

    entry, _ = cache.folder("encoders", file_digest(file), fill)
    return entry / file.name


class _Unused(Encoder):
    """Stands in while frames are only collected."""

    reads = "factors"
    n_features = 1


def _stage_for(data: Collected, keywords: Config) -> EncoderStage:
    """With the env and the data as they were collected, whatever settings the encoder would choose."""
    if not isinstance(data, Collected):
        raise UserError(f"data must come from srl.collect, and this is a {type(data).__name__}.")
    collected = Choices(data.keywords).config("train_encoder")
    config = Choices(data.keywords | keywords).config("train_encoder")
    return EncoderStage(config | {key: collected[key] for key in ("env", "data")})
