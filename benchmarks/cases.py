"""The commands and API calls that `timings.py` times, and how each is set up at a given size."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
from recordings import positions, write_recording
from report import write_sweep
from robot_datasets import write_dataset

import srl
from srl import cli
from srl.core.errors import UserError
from srl.experiments.config import CONF_DIR, compose_config
from srl.experiments.encoder_stage import EncoderStage
from srl.experiments.experiment import Experiment

QUIET = ("wandb.mode=disabled", "cache_dir=cache")
ENVS_BY_SIZE = ("nav20", "nav80", "pong")
DQN_CASES = (
    "encoder=objects",
    "encoder=pca encoder.update=refit refit.every=150",
    "encoder=vae encoder.steps=5 encoder.update=joint",
)
FRAMES = 2000  # mdp needs about as many on nav20
Work = Callable[[], object]


@dataclass(frozen=True)
class Case:
    name: str
    size: int
    unit: str
    prepare: Callable[[int], Work]  # takes the size, is not timed, and runs in an empty folder


def options(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF_DIR / group).glob("*.yaml"))


def command(entry: Callable[[], None], *arguments: str) -> None:
    sys.argv = [entry.__name__, *arguments]
    entry()


def train(*overrides: str, entry: Callable[[], None] = cli.train_agent) -> Work:
    return partial(command, entry, *overrides, *QUIET)


def encoder_overrides(encoder: str, frames: int) -> list[str]:
    """On the smallest env that the encoder takes, with one training step for each 40 frames."""
    for env in ENVS_BY_SIZE:
        overrides = [f"encoder={encoder}", f"env={env}", "data=random_play", f"data.frames={frames}"]
        config = compose_config("train_encoder", overrides)
        with contextlib.suppress(UserError):
            Experiment(config)
            return overrides + [f"encoder.steps={frames // 40}"] * ("steps" in config["encoder"])
    raise UserError(f"encoder={encoder} takes none of {', '.join(ENVS_BY_SIZE)}.")


def fit_encoder(encoder: str, kept: Path, frames: int) -> Work:
    folder = f"hydra.run.dir={kept / f'{encoder}-{frames}'}"
    return train(*encoder_overrides(encoder, frames), folder, entry=cli.train_encoder)


def encode(encoder: str, kept: Path, frames: int) -> Work:
    if not (file := kept / f"{encoder}-{FRAMES}" / "encoder.pt").exists():
        fit_encoder(encoder, kept, FRAMES)()
    stage = EncoderStage(compose_config("train_encoder", [*encoder_overrides(encoder, frames), *QUIET]))
    inputs = stage.load_frames(lambda *_: None).train.channel(stage.encoder.reads)[:]
    return lambda: srl.load_encoder(file).encode(inputs)


def agent_keys(agent: str) -> dict[str, object]:
    return compose_config(overrides=[f"agent={agent}"])["agent"]


def fit_agent(agent: str, steps: int, *more: str) -> Work:
    early = ["agent.learning_starts=20"] * ("learning_starts" in agent_keys(agent))
    env = (
        ("env=gym", "env.id=Pendulum-v1", "encoder=state")
        if agent == "sac"
        else ("env=nav20", "encoder=pixels")
    )
    sizes = ("data.frames=200", "figures.clip_steps=0", f"budget.steps={steps}")
    return train(f"agent={agent}", *env, *sizes, *early, *more)


def fit_dqn(words: str, steps: int) -> Work:
    return fit_agent("dqn", steps, *words.split())


def play_env(env: str, steps: int, *more: str) -> Work:
    member = {"gym": ["env.id=FrozenLake-v1"], "dmc": ["agent=sac"]}.get(env, [])
    sizes = (f"data.frames={steps}", f"budget.steps={steps}", "eval.episodes=1", "figures.clip_steps=50")
    return train(f"env={env}", *member, "encoder=random", "data=random_play", *sizes, *more)


def fit_objective(objective: str, frames: int) -> Work:
    return train(*encoder_overrides("conv", frames), f"objective={objective}", entry=cli.train_encoder)


def fit_on_policy(frames: int) -> Work:
    train("env=nav20", "encoder=fourier", "budget.episodes=20", "hydra.run.dir=run")()
    words = ("env=nav20", "encoder=pca", "data=policy", "data.run=run", f"data.frames={frames}")
    return train(*words, entry=cli.train_encoder)


def call(name: str, frames: int) -> Work:
    collect = partial(srl.collect, "nav20", frames=frames)
    encoder = srl.fit("pca", data := collect())
    return {
        "collect": collect,
        "fit": partial(srl.fit, "pca", data),
        "probe": partial(srl.probe, encoder, data),
        "save_encoder": partial(srl.save_encoder, encoder, "encoder.pt"),
        "run": partial(
            srl.run, env="nav20", encoder="pca", data={"frames": frames}, budget={"steps": frames}
        ),
    }[name]


def distract(word: str, steps: int) -> Work:
    return play_env("nav20", steps, word)


def with_wandb(episodes: int) -> Work:
    overrides = ("encoder=fourier", f"budget.episodes={episodes}", "cache_dir=cache", "wandb.mode=offline")
    return partial(command, cli.train_agent, *overrides)


def resume(episodes: int) -> Work:
    train("encoder=fourier", f"budget.episodes={episodes}", "hydra.run.dir=run")()
    return train("resume=run", f"budget.episodes={2 * episodes}")


def sweep(jobs: int) -> Work:
    return train("-m", "encoder=fourier", f"seed=range({jobs})")


def fit_recording(frames: int) -> Work:
    write_recording(Path("take.mkv"), positions(frames))
    return train("data=recording", "data.path=take.mkv", "encoder=sfa", entry=cli.train_encoder)


def fit_dataset(form: str, frames: int) -> Work:
    keys = write_dataset(form, Path.cwd(), frames)
    words = [f"data={keys.pop('data')}", *(f"data.{key}={value}" for key, value in keys.items())]
    return train(*words, "encoder=inverse", f"encoder.steps={frames // 40}", entry=cli.train_encoder)


def report(runs: int) -> Work:
    write_sweep(Path("sweep"), runs, seeds=10, episodes=1000)
    return partial(command, cli.report, "sweep")


def play(games: int) -> Work:
    play_env("pong", 100, "hydra.run.dir=run")()
    return partial(command, cli.play, "run", f"--episodes={games}", "--clip-steps=50")


def series(rows: int) -> Work:
    walks = np.random.default_rng(0).normal(size=(rows, 20)).cumsum(axis=0)
    return lambda: srl.SFA(5).fit_transform(walks)


def wrapped_steps(steps: int) -> Work:
    fit_encoder("sfa", Path.cwd(), FRAMES)()
    env = srl.FeatureObservation(gymnasium.make("srl.envs:srl/Nav20-v0"), f"sfa-{FRAMES}/encoder.pt")

    def walk() -> None:
        env.reset(seed=0)
        for action in np.random.default_rng(0).integers(4, size=steps):
            if any(env.step(action)[2:4]):
                env.reset()

    return walk


def nothing(size: int) -> Work:
    return lambda: None


def cases(kept: Path) -> Iterator[Case]:
    for name in options("encoder"):
        yield Case(f"`train_encoder.py encoder={name}`", FRAMES, "frames", partial(fit_encoder, name, kept))
    for name in options("objective"):
        yield Case(f"`train_encoder.py objective={name}`", FRAMES, "frames", partial(fit_objective, name))
    yield Case("`train_encoder.py data=policy`: `pca`", FRAMES, "frames", fit_on_policy)
    yield Case("`train_encoder.py data=recording`: a video, `sfa`", 500, "frames", fit_recording)
    for name, form in (("minari", "hdf5"), ("lerobot", "video")):
        title = f"`train_encoder.py data={name}`: {form}, `inverse`"
        yield Case(title, 500, "frames", partial(fit_dataset, form))
    for name in options("agent"):
        steps = 300_000 if "trace_decay" in agent_keys(name) else 300
        yield Case(f"`train_agent.py agent={name}`", steps, "steps", partial(fit_agent, name))
    for words in DQN_CASES:
        yield Case(f"`train_agent.py agent=dqn {words}`", 300, "steps", partial(fit_dqn, words))
    for name in options("env"):
        yield Case(f"`train_agent.py env={name}`", 200, "frames and steps", partial(play_env, name))
    for word in ("env.distractors=[background,shapes,shake]", "+eval_env.distractors=shapes"):
        yield Case(f"`train_agent.py env=nav20 {word}`", 2000, "frames and steps", partial(distract, word))
    yield Case("`train_agent.py wandb.mode=offline`", 1000, "episodes", with_wandb)
    yield Case("`train_agent.py resume=`", 10_000, "episodes, doubled", resume)
    yield Case("`train_agent.py -m`, with its report", 1, "job", sweep)
    yield Case("`srl-report`", 20, "runs", report)
    yield Case("`srl-play` on Pong", 1, "game", play)
    for name in options("encoder"):
        yield Case(f"`load_encoder` and `encode`: `{name}`", FRAMES, "frames", partial(encode, name, kept))
    for name in ("collect", "fit", "probe", "save_encoder", "run"):
        yield Case(f"`srl.{name}`: `pca` on `nav20`", FRAMES, "frames", partial(call, name))
    yield Case("`FeatureObservation.step`: `sfa`", 2000, "steps", wrapped_steps)
    yield Case("`SFA.fit_transform`: 20 columns", 100_000, "rows", series)
