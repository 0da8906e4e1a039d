"""SARSA(λ) beside a plain NumPy loop, and the main command beside `import lightning`.

python benchmarks/sarsa.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from srl.agents.base import Budget
from srl.experiments.agent_stage import AgentStage
from srl.experiments.config import compose_config
from srl.experiments.experiment import Experiment
from srl.reporting.terminal import Display
from srl.runs.folder import RunFolder

REPEATS = 3
TRAIN_AGENT = str(Path(__file__).parents[1] / "train_agent.py")


def numpy_sarsa(stage: AgentStage, steps: int) -> float:
    """Steps a second of the textbook loop. It looks features up, so it pays nothing for the encoder."""
    env, settings, random = stage.task.env, stage.config["agent"], np.random.default_rng(0)
    table = stage.task.feature_table()
    features = (table if isinstance(table, np.ndarray) else table.toarray()).astype(float)
    weights = np.zeros((env.n_actions, features.shape[1]))
    lr, gamma, decay = settings["lr"] / 4, settings["gamma"], settings["gamma"] * settings["trace_decay"]

    def act(values: np.ndarray) -> int:
        return int(random.integers(env.n_actions) if random.random() < 0.1 else values.argmax())

    start, over = time.perf_counter(), True
    for _ in range(steps):
        if over:
            here, traces = features[env.reset()[1]["state"]], np.zeros_like(weights)
            action = act(weights @ here)
        _, reward, terminated, truncated, info = env.step(action)
        there = features[info["state"]]
        values = weights @ there
        next_action = act(values)
        error = reward + (0 if terminated else gamma * values[next_action]) - weights[action] @ here
        traces *= decay
        traces[action] += here
        weights += lr * error * traces
        here, action, over = there, next_action, terminated or truncated
    return steps / (time.perf_counter() - start)


def compiled_sarsa(stage: AgentStage, steps: int) -> float:
    start = time.perf_counter()
    stage.agent.fit(Budget(steps=stage.agent.log.env_steps + steps), lambda metrics: None)
    return steps / (time.perf_counter() - start)


def compare_loops(scratch: Path, overrides: str) -> None:
    config = compose_config(
        overrides=[*overrides.split(), "budget.episodes=1", "wandb.mode=disabled", f"cache_dir={scratch}"]
    )
    run = RunFolder(Path(tempfile.mkdtemp(dir=scratch)))
    Experiment(config).run(run, Display())
    stage = AgentStage.in_folder(config, run)
    theirs = statistics.median(numpy_sarsa(stage, 30_000) for _ in range(REPEATS))
    ours = statistics.median(compiled_sarsa(stage, 3_000_000) for _ in range(REPEATS))
    print(f"{overrides}: {ours:,.0f} steps/s against NumPy's {theirs:,.0f}: {ours / theirs:.0f}×")


def seconds(scratch: Path, *arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=scratch, check=True, capture_output=True)
    return time.perf_counter() - start


def compare_commands(scratch: Path) -> None:
    times = []
    for repeat in range(REPEATS):
        main = (
            TRAIN_AGENT,
            "encoder=cae",
            "agent=sarsa",
            "env=grid10x2",
            "wandb.mode=offline",
            f"cache_dir=cache{repeat}",
        )
        times.append([seconds(scratch, *line) for line in (("-c", "import lightning"), main, main)])
    bare, fitted, cached = np.median(times, axis=0)
    print(f"import lightning: {bare:.2f} s")
    print(f"main command, fitting: {fitted:.2f} s, {fitted / bare:.2f}×")
    print(f"main command, cached: {cached:.2f} s, {cached / bare:.2f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for case in ("encoder=cae env=grid10x2", "encoder=scae8 env=grid10x2", "encoder=pixels env=nav40"):
            compare_loops(Path(folder), case)
        compare_commands(Path(folder))
