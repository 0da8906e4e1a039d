import os
import random
import signal
import time
import weakref

import pytest
from faults import kills
from faults.forking import Forked
from faults.records import (
    CITED,
    ENDLESS,
    QUICK,
    TINY_DQN,
    a_little_further,
    result,
    runs_in,
)

from srl.core.errors import Interrupted
from srl.reporting.tracking import Tracker
from srl.runs.folder import RunFolder
from srl.runs.interrupts import Interrupts

SARSA = ("encoder=fourier", "env=nav20", "data.frames=500", "figures.clip_steps=0", "wandb.mode=disabled")
PARALLEL = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "wandb.mode=disabled")


@pytest.mark.parametrize("name", kills.PHASES)
def test_a_kill_at_any_moment_changes_no_result(tmp_path, name):
    seconds, expected = kills.undisturbed(kills.PHASES[name], tmp_path / "alone")
    delay = random.Random(name).uniform(0, seconds)
    assert kills.kill_and_repeat(kills.PHASES[name], tmp_path / "killed", delay)[0] == expected


@pytest.mark.parametrize(
    ("overrides", "number"),
    [
        (TINY_DQN, signal.SIGTERM),
        (SARSA, signal.SIGINT),
        *((overrides, signal.SIGKILL) for overrides in (SARSA, *CITED)),
    ],
)
def test_a_stopped_run_resumes_to_the_same_result(call, train, tmp_path, overrides, number):
    run = RunFolder(tmp_path / "stopped")
    with Forked(tmp_path, *overrides, *ENDLESS, "hydra.run.dir=stopped") as command:
        command.wait_until(run.clock_file.exists)
        command.signal_group(number)
        outcome = command.result()
    if number == signal.SIGKILL:
        assert (outcome.returncode, run.summary()["status"]) == (-number, "running")
    else:
        assert (outcome.returncode, outcome.stderr, run.summary()["status"]) == (
            128 + number,
            "",
            "interrupted",
        )
        assert f"resume={run.path}" in outcome.stdout
    budget = a_little_further(run)
    assert call("resume=stopped", budget).returncode == 0
    assert result(run) == result(train(*overrides, budget)[1])


def test_sigterm_while_fitting_leaves_no_entry(tmp_path):
    overrides = ("encoder=ae10", "encoder.steps=1000000", "cache_dir=cache", "wandb.mode=disabled")
    with Forked(tmp_path, *overrides, "hydra.run.dir=run") as command:
        command.wait_until(lambda: any(tmp_path.glob("cache/*/*.partial")))
        command.signal_group(signal.SIGTERM)
        outcome = command.result()
    assert (outcome.returncode, outcome.stderr) == (143, "")
    assert RunFolder(tmp_path / "run").summary()["status"] == "interrupted"
    assert [path.suffix for path in tmp_path.glob("cache/*/*")] == [".lock"]


def test_a_signal_while_wandb_starts_is_recorded(call, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Tracker, "_start", lambda _: signal.raise_signal(signal.SIGINT))
        assert call(*QUICK, "wandb.mode=offline", "hydra.run.dir=run").returncode == 130
    assert RunFolder(tmp_path / "run").summary()["status"] == "interrupted"
    assert call("resume=run", "wandb.mode=disabled").returncode == 0


def test_a_signal_that_lands_in_a_finalizer_still_stops_the_run():
    interrupts, started = Interrupts(), time.monotonic()
    with pytest.raises(Interrupted), interrupts.installed(), interrupts.allowed():
        weakref.finalize(Interrupts(), signal.raise_signal, signal.SIGTERM)
        time.sleep(30)
    assert time.monotonic() - started < 30


def test_lightnings_exit_on_sigterm_does_not_pass_for_success():
    interrupts = Interrupts()
    with pytest.raises(Interrupted), interrupts.installed(), interrupts.allowed(), interrupts.deferred():
        signal.raise_signal(signal.SIGTERM)
        raise SystemExit


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_parallel_sweep_saves_its_jobs_and_starts_no_more(tmp_path, number):
    endless = ("-m", "encoder=state", "seed=0,1,2", *ENDLESS)
    with Forked(tmp_path, *endless, *PARALLEL, "hydra.sweep.dir=sweep") as command:
        command.wait_until(lambda: len(list(tmp_path.glob("sweep/*/agent.pt"))) == 2, every=0.05)
        # `kill` reaches only the parent, and Ctrl-C the workers too.
        (os.killpg if number == signal.SIGINT else os.kill)(command.process.pid, number)
        outcome = command.result()
        assert not any(run.is_running() for run in runs_in(tmp_path))
    assert (outcome.returncode, outcome.stderr) == (128 + number, "")
    assert f"hydra.sweep.dir={tmp_path / 'sweep'}" in outcome.stdout
    assert [run.summary()["status"] for run in runs_in(tmp_path)] == ["interrupted"] * 2


def test_a_killed_parallel_sweep_ends_like_one_left_alone_on_submitit(command, call, tmp_path):
    jobs = (
        "-m",
        "env=nav10",
        "encoder=pca",
        "data.frames=500",
        "encoder.seed=0",
        "seed=0,1",
        "budget.steps=2000000",
        "wandb.mode=disabled",
    )
    killed = (*jobs, "cache_dir=a", "hydra.sweep.dir=killed")
    with Forked(tmp_path, *killed, *PARALLEL, "checkpoint_seconds=0") as sweep:
        sweep.wait_until(lambda: any(tmp_path.glob("killed/*/agent.pt")))
    sweep.result()
    assert "running" in [run.summary()["status"] for run in runs_in(tmp_path / "killed")]
    assert call(*killed).returncode == 0
    assert (
        command(*jobs, "hydra/launcher=submitit_local", "cache_dir=b", "hydra.sweep.dir=alone").returncode
        == 0
    )
    resumed, alone = runs_in(tmp_path / "killed"), runs_in(tmp_path / "alone")
    assert [result(run) for run in resumed] == [result(run) for run in alone]
    assert sorted(run.summary()["encoder/cached"] for run in alone) == [False, True]
