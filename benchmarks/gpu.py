"""Training on CUDA beside the same machine's CPU, and which of them `accelerator=auto` takes.

    python benchmarks/gpu.py [WORD ...]

With words, only the cases that hold one of them run. Each side is timed once, after its first steps have
loaded the kernels. An agent's time includes its envs' steps, which are always on the CPU.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from torch import nn

from srl.agents.base import Budget
from srl.data.trainer import choose_accelerator
from srl.experiments.agent_stage import AgentStage
from srl.experiments.config import compose_config
from srl.experiments.encoder_stage import EncoderStage
from srl.features.scaling import Statistics
from srl.reporting.terminal import Display

SECONDS, WARM_UP_STEPS, FRAMES = 1.5, 10, 1000
ENCODERS = [
    "env=grid10x2 encoder=cae",
    "env=grid10x2 encoder=ae",
    "env=nav10 encoder=inverse",
    "env=nav20 encoder=vae",
    "env=pong encoder=ae",
    "env=pong encoder=scae",
    "env=pong encoder=keypoints",
    "env=pong encoder=spatial_softmax",
    "env=pong encoder=vae",
    "env=pong encoder=curl",
    "env=pong encoder=spr",
    "env=pong encoder=st_dim",
]
AGENTS = [
    "env=pong encoder=random agent=dqn",
    "env=pong encoder=pixels agent=dqn",
    "env=pong agent=dqn_cnn",
    "env=pong encoder=conv encoder.update=joint agent=dqn",
    "env=catcher agent=dqn_cnn",
    "env=catcher encoder=pixels agent=drqn",
    "env=labyrinth agent=crar",
    "env=labyrinth_random agent=crar",
    "env=gym env.id=Pendulum-v1 encoder=state agent=sac",
]


class TimeIsUpError(Exception):
    pass


class Stopwatch:
    """Is told how many steps are done, and ends the work once it has timed `SECONDS` of them."""

    def __init__(self, warm_up: int) -> None:
        self.warm_up, self.started, self.done_at_start, self.rate = warm_up, 0.0, 0, 0.0

    def __call__(self, done: int, *_: int) -> None:
        if done < self.warm_up:
            return
        torch.cuda.synchronize()
        now = time.perf_counter()
        if not self.started:
            self.started, self.done_at_start = now, done
            return
        self.rate = (done - self.done_at_start) / (now - self.started)
        if now - self.started > SECONDS:
            raise TimeIsUpError

    def time(self, work: Callable[[], object]) -> float:
        with suppress(TimeIsUpError):
            work()
        return self.rate


def fit_encoder(words: list[str], accelerator: str) -> tuple[nn.Module, float]:
    stage = EncoderStage(compose_config("train_encoder", words))
    episodes = stage.load_frames(lambda *_: None).train.episodes("frames")
    watch = Stopwatch(WARM_UP_STEPS)
    return stage.encoder, watch.time(partial(stage.encoder.fit, episodes, 0, accelerator, watch))


def train_agent(words: list[str], accelerator: str) -> tuple[nn.Module, float]:
    config = compose_config("train_agent", [*words, "agent.learning_starts=1", "agent.replay_size=20000"])
    stage = EncoderStage(config)
    split = stage.load_frames(lambda *_: None)
    stage.fit(split, Display())
    statistics = Statistics.of(stage.encoder.encode(split.train.channel(stage.encoder.reads)))
    agent, watch = AgentStage(config, stage.encoder, statistics).agent, Stopwatch(1)

    def report(_: dict[str, float]) -> None:
        watch(agent.log.env_steps if agent.module.updates else 0)

    return agent.module, watch.time(partial(agent.fit, Budget(steps=10**6), report, accelerator))


def table(cases: list[str], measure: Callable, unit: str, cache: Path) -> None:
    print(f"\n| {unit} a second | weights | CPU | CUDA | ratio | `auto` takes |\n|---|---|---|---|---|---|")
    for case in cases:
        if sys.argv[1:] and not any(word in case for word in sys.argv[1:]):
            continue
        words = [*case.split(), "data=random_play", f"data.frames={FRAMES}", f"cache_dir={cache}"]
        (_, cpu), (module, cuda) = (measure(words, accelerator) for accelerator in ("cpu", "cuda"))
        weights = sum(part.numel() for part in module.parameters() if part.requires_grad)
        taken = "CPU" if choose_accelerator(module, "auto") == "cpu" else "CUDA"
        print(
            f"| `{case}` | {weights:,} | {cpu:,.0f} | {cuda:,.0f} | {cuda / cpu:.1f}× | {taken} |", flush=True
        )


if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}, {torch.get_num_threads()} CPU threads, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        table(ENCODERS, fit_encoder, "training steps", Path(scratch))
        table(AGENTS, train_agent, "env steps", Path(scratch))
