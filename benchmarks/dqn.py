"""Our DQN beside Stable-Baselines3's, on Pong, with every core open to both.

    python benchmarks/dqn.py

Speeds are env steps a second once learning has started.
"""

import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import ale_py
import gymnasium
import numpy as np
import stable_baselines3
import torch
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

from srl.agents.base import Budget
from srl.envs.atari import Pong
from srl.experiments.agent_stage import AgentStage
from srl.experiments.config import compose_config
from srl.experiments.experiment import Experiment
from srl.reporting.terminal import Display
from srl.runs.folder import RunFolder

WARM_UP = 1000
# What Stable-Baselines3 has no counterpart for is off, and both sides act almost greedily.
PLAIN = "agent.double=false agent.dueling=false agent.layer_norm=false agent.bfloat16=false agent.n_step=1"
PLAIN += " agent.priority=0 agent.average_over=0"
THEIR_SCHEDULE = {
    "learning_starts": WARM_UP // 2,
    "buffer_size": 20_000,
    "exploration_initial_eps": 0.01,
    "exploration_final_eps": 0.01,
}


def prepare(scratch: Path, overrides: str) -> AgentStage:
    shared = f"env=pong agent.learning_starts={WARM_UP // 2} agent.epsilon_steps=1 cache_dir={scratch}"
    config = compose_config(overrides=f"{shared} {overrides}".split())
    run = RunFolder(Path(tempfile.mkdtemp(dir=scratch)))
    Experiment(config).encoder_stage.run(run, Display())
    return AgentStage.in_folder(config, run)


def ours(stage: AgentStage, steps: int) -> float:
    marks = []
    stage.agent.fit(
        Budget(steps=WARM_UP + steps),
        lambda _: marks.append((stage.agent.log.env_steps, time.perf_counter())),
    )
    first, last = next(mark for mark in marks if mark[0] >= WARM_UP), marks[-1]
    return float(np.divide(*np.subtract(last, first)))


def theirs(steps: int, policy: str, env: Any, **settings: Any) -> float:
    model = stable_baselines3.DQN(policy, env, device="cpu", **THEIR_SCHEDULE, **settings)
    model.learn(WARM_UP)
    before, start = model.num_timesteps, time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return (model.num_timesteps - before) / (time.perf_counter() - start)


def bare_network(stage: AgentStage, updates: int = 100) -> float:
    """The env steps a second that torch's passes would allow, with no env, replay, loss or optimiser."""
    options, network = stage.agent.options, stage.agent.module.online
    batch = torch.rand(options.batch_size, stage.task.features.size)
    start = time.perf_counter()
    for _ in range(updates):
        with torch.no_grad():
            for _ in range(round(options.steps_per_update / options.games)):
                network(batch[: options.games])
            network(batch)
        network.zero_grad()
        network(batch).sum().backward()
    return updates * options.steps_per_update / (time.perf_counter() - start)


def bare_env(steps: int = 500) -> float:
    """Fewer steps than the shortest game has, since the emulator stands still after one."""
    env = Pong()
    env.reset(seed=0)
    return steps / timeit.timeit(lambda: env.step(0), number=steps)


def show(case: str, our_speed: float, their_speed: float) -> None:
    print(f"{case}: {our_speed:,.0f} against {their_speed:,.0f}: {our_speed / their_speed:.1f}×", flush=True)


def main(scratch: Path) -> None:
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    gymnasium.register_envs(ale_py)
    atari = VecFrameStack(make_atari_env("PongNoFrameskip-v4"), 4)
    their_cnn = theirs(2000, "CnnPolicy", atari, batch_size=32, train_freq=4, target_update_interval=1000)
    show(
        "default training, against its CNN",
        ours(prepare(scratch, "encoder=sfa agent=dqn"), 30_000),
        their_cnn,
    )

    same_cnn = f"agent=dqn_cnn env=atari env.game=pong env.size=84 {PLAIN}"
    same_cnn += " data.frames=500 agent.games=1 agent.replay_size=20000"
    show("the same CNN and schedule", ours(stage := prepare(scratch, same_cnn), 2000), their_cnn)
    show("  that CNN's forward and backward passes alone", bare_network(stage), their_cnn)

    stage = prepare(scratch, f"encoder=sfa agent=dqn {PLAIN}")
    games = DummyVecEnv([stage.task.feature_env] * 16)
    their_mlp = theirs(
        15_000,
        "MlpPolicy",
        games,
        batch_size=256,
        train_freq=1,
        target_update_interval=3200,
        policy_kwargs={"net_arch": [256, 256]},
    )
    show("the same MLP, env and schedule", ours(stage, 15_000), their_mlp)
    show("  the env alone, on one core", bare_env(), their_mlp)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
