"""Kills a command at a random moment, runs it again, and compares its results with an undisturbed run's.

    PYTHONPATH=tests python -m faults.kills [KILLS [SEED]]

The tests do this once for each of `PHASES`. This script does it 50 times in all, in `TRAINING` too.
"""

import itertools
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from faults.forking import Forked, run_forked
from faults.records import CITED, TINY_DQN, TINY_NETWORK, contents, result, runs_in

PONG = ("env=pong", "encoder=ae10", "encoder.steps=40", "data.frames=400", "hydra.run.dir=run")
DQN = (*TINY_DQN, "budget.steps=3000", "checkpoint_seconds=0", "hydra.run.dir=run")
SWEEP = (
    "-m",
    "encoder=state",
    "seed=0,1",
    "budget.episodes=500",
    "figures.clip_steps=0",
    "hydra.sweep.dir=sweep",
)


@dataclass(frozen=True)
class Phase:
    """It starts when a file matches `start`, and ends when one matches `end`."""

    entry: str
    arguments: tuple[str, ...]
    start: str
    end: str
    aim: str = "."  # the kill waits for this file, which is there only for a moment


PHASES = {
    "collecting": Phase("train_encoder", PONG, "cache/frames/*.partial", "cache/frames/*.lease"),
    "fitting": Phase("train_encoder", PONG, "cache/frames/*.lease", "run/encoder.pt"),
    "checkpointing": Phase(
        "train_agent", DQN, "run/agent.pt", "run/figures/learning_curve.png", "run/.partial-agent.pt"
    ),
    "sweeping": Phase("train_agent", SWEEP, "sweep/*/run.json", "sweep/report.html"),
}
REACHER = (
    "agent=sac",
    "env=dmc",
    "env.task=reacher_easy",
    "env.size=24",
    "env.max_steps=100",
    "eval.episodes=1",
)
CHANGING = (*TINY_NETWORK, "env=grid5x5", "encoder=vae", "encoder.steps=5", "encoder.batch_size=8")
REFIT = ("encoder.update=refit", "refit.every=300", "refit.frames=200")
LEARNERS = {
    **{next(word for word in words if word.startswith("agent=")): words for words in CITED},
    "agent=sac": (*TINY_NETWORK, *REACHER, "encoder=state", "agent.steps_per_update=16"),
    "sets": (*TINY_NETWORK, "agent=dqn", "env=nav10", "encoder=objects", "agent.longest_hold=10"),
    "dqn, refit": (*CHANGING, "agent=dqn", *REFIT),
    "drqn, refit": (*CHANGING, "agent=drqn", *REFIT),
    "dqn, joint": (*CHANGING, "agent=dqn", "encoder.update=joint"),
    "crar, joint": (*CHANGING, "agent=crar", "encoder.update=joint"),
}
TRAINING = {
    name: Phase(
        "train_agent",
        (*words, "budget.steps=1500", "eval.every=0", "checkpoint_seconds=0", "hydra.run.dir=run"),
        "run/encoder.pt",
        "run/figures/learning_curve.png",
    )
    for name, words in LEARNERS.items()
}


def _start(phase, folder):
    folder.mkdir()
    command = Forked(folder, *_arguments(phase), entry=phase.entry)
    command.wait_until(lambda: any(folder.glob(phase.start)))
    return command


def _arguments(phase):
    return (*phase.arguments, "cache_dir=cache", "wandb.mode=disabled")


def undisturbed(phase, folder):
    """The seconds that the phase takes, and the results."""
    with _start(phase, folder) as command:
        started = time.monotonic()
        command.wait_until(lambda: any(folder.glob(phase.end)))
        seconds = time.monotonic() - started
        assert command.result().returncode == 0
    return seconds, [result(run) for run in runs_in(folder)]


def kill_and_repeat(phase, folder, delay):
    """The results in the end, and whether the kill fell within the phase."""
    with _start(phase, folder) as command:
        moment = time.monotonic() + delay
        command.wait_until(lambda: time.monotonic() > moment or any(folder.glob(phase.end)))
        command.wait_until(lambda: (folder / phase.aim).exists() or any(folder.glob(phase.end)), every=1e-4)
        command.signal_group(signal.SIGKILL)
        command.result()
    within = not any(folder.glob(phase.end))
    finished = {run: contents(run) for run in runs_in(folder) if run.summary().get("status") == "finished"}
    again = ["resume=run"] if (folder / "run/agent.pt").exists() else _arguments(phase)
    outcome = run_forked(folder, *again, entry=phase.entry)
    assert (outcome.returncode, outcome.stderr) == (0, "")
    assert all(contents(run) == before for run, before in finished.items())
    return [result(run) for run in runs_in(folder)], within


def main(kills=50, seed=0):
    chance, hits, phases = random.Random(seed), Counter(), TRAINING | PHASES
    with tempfile.TemporaryDirectory() as scratch:
        expected = {name: undisturbed(phase, Path(scratch, name)) for name, phase in phases.items()}
        for number, name in zip(range(kills), itertools.cycle(phases)):
            seconds, results = expected[name]
            delay = chance.uniform(0, seconds)
            print(f"Kill {number + 1}: {delay:.3f} s into {name}", flush=True)
            found, within = kill_and_repeat(phases[name], Path(scratch, str(number)), delay)
            assert found == results
            hits[name if within else "just after a phase"] += 1
    print(f"{kills} kills changed no result: {dict(hits)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
