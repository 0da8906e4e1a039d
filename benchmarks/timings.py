"""Time every command and API call on a small and a ten times larger input, with peak memory.

    python benchmarks/timings.py               # all, and rewrite the table in docs/performance.md
    python benchmarks/timings.py --peers       # also the benchmarks against other libraries
    python benchmarks/timings.py --only pca    # print the cases that match, and write nothing

Each case is forked from a process that has done its imports, so start-up is timed apart. Linux only.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # thread pools do not survive a fork

import argparse
import contextlib
import io
import multiprocessing
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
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
from srl.core.files import write_text
from srl.encoders.pretrained.model_files import find_model
from srl.experiments.config import CONF_DIR, compose_config
from srl.experiments.encoder_stage import EncoderStage
from srl.experiments.experiment import Experiment

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "performance.md"
PEERS = ("sarsa.py", "sfa.py", "dqn.py")
SCALES = (1, 10)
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


def measure(prepare: Callable[[int], Work], size: int) -> tuple[float, float]:
    """Seconds, and this process's peak memory in MB."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        work = prepare(size)
        started = time.perf_counter()
        work()
        return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_forked(prepare: Callable[[int], Work], size: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(measure, prepare, size).result()


def warm_up() -> None:
    """Load the lazy imports, the compiled kernels and the fonts that most cases need, and fetch the model."""
    for encoder in ("sfa", "objects agent=dqn", "pixels", "ae encoder.steps=2"):
        overrides = f"encoder={encoder} env=nav20 data.frames=50 budget.steps=50 figures.clip_steps=2"
        measure(lambda _, line=overrides: train(*line.split()), 0)
    with contextlib.suppress(ImportError, UserError):  # its own cases say so, if the model cannot be had
        find_model(compose_config(overrides=["encoder=pretrained"])["encoder"]["model"], None)
    measure(report, 1)
    measure(series, 100)


def case_table(only: str) -> Iterator[str]:
    warm_up()
    _, least = measure_forked(nothing, 0)
    yield f"One thread and an empty cache. A case that does nothing peaks at {least:,.0f} MB."
    yield ""
    yield "| case | small input | seconds | at 10× | growth | peak MB | at 10× |"
    yield "|---|---|---|---|---|---|---|"
    with tempfile.TemporaryDirectory() as kept:
        for case in (case for case in cases(Path(kept)) if re.search(only, case.name)):
            try:
                (small, least), (large, most) = (
                    measure_forked(case.prepare, case.size * scale) for scale in SCALES
                )
                cells = f"{small:.3f} | {large:.3f} | {large / small:.1f}× | {least:,.0f} | {most:,.0f}"
            except (Exception, SystemExit) as error:  # the other cases still deserve their rows
                print(f"{case.name}: {error!r}", file=sys.stderr)
                cells = "failed | | | |"
            yield f"| {case.name} | {case.size:,} {case.unit} | {cells} |"


def start_up(code: str, *arguments: str) -> tuple[float, float]:
    """Seconds until a fresh process first writes or ends, and its peak memory in MB by then."""
    started = time.perf_counter()
    line = [sys.executable, "-u", "-c", f"try: {code}\nfinally: print(); input()", *arguments]
    with tempfile.TemporaryDirectory() as folder:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(line, cwd=folder, **pipes) as process:
            process.stdout.readline()
            seconds = time.perf_counter() - started
            status = Path(f"/proc/{process.pid}/status").read_text()  # its rusage would start from ours
            process.kill()
    return seconds, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def start_up_table(only: str) -> Iterator[str]:
    trainer = "import srl.cli; srl.cli.train_agent()"
    starts = {
        "`import lightning`, for scale": ["import lightning"],
        "`train_agent.py --help`": [trainer, "--help"],
        "`train_agent.py encoder=typo`": [trainer, "encoder=typo"],
        "imports of `train_agent.py`, `train_encoder.py` and `srl-play`": [
            "import srl.experiments.experiment"
        ],
        "imports of `srl-report`": ["import srl.reporting.report"],
        "`srl-designer`, until it serves": ["import srl.cli; srl.cli.designer()", "--port=0"],
        "`import srl`": ["import srl"],
        "`from srl import SFA`": ["from srl import SFA"],
        "`from srl import load_encoder`": ["from srl import load_encoder"],
    }
    yield "| start-up, in a fresh process | seconds | peak MB |"
    yield "|---|---|---|"
    for name in (name for name in starts if re.search(only, name)):
        yield "| {} | {:.2f} | {:,.0f} |".format(name, *start_up(*starts[name]))


def peer_lines() -> Iterator[str]:
    every_core = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    yield "```text"
    for script in PEERS:
        yield f"$ python benchmarks/{script}"
        output = subprocess.check_output([sys.executable, HERE / script], env=every_core, text=True)
        yield from output.strip().splitlines()
    yield "```"


def with_block(page: str, name: str, lines: list[str]) -> str:
    """The page with these lines between its two markers, which are added at its end if it has none."""
    start, end = f"<!-- {name}: start -->", f"<!-- {name}: end -->"
    before, _, rest = page.partition(start)
    return "\n".join([before.rstrip(), "", start, *lines, end]) + (rest.partition(end)[2] or "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--peers", action="store_true", help="needs the `benchmarks` extra")
    arguments = parser.parse_args()
    blocks = {"start-up": start_up_table(arguments.only), "timings": case_table(arguments.only)}
    failed = False
    for name, block in (blocks | ({"peers": peer_lines()} if arguments.peers else {})).items():
        lines = []
        for line in block:
            print(line, flush=True)
            lines.append(line)
            failed |= "| failed |" in line
        if not arguments.only:
            write_text(PAGE, with_block(PAGE.read_text(encoding="utf-8"), name, lines))
    sys.exit("Some cases failed." if failed else 0)


if __name__ == "__main__":
    main()
