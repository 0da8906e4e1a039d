import csv
import json
import signal
import time

import numpy as np
import pytest
import torch
import yaml

from srl.core.errors import UserError
from srl.data.sources import RandomPlay
from srl.encoders.files import load_encoder
from srl.envs.grids import Navigation
from srl.experiments.playing import play_run
from srl.runs.folder import RunFolder

QUICK = ("encoder=state", "budget.episodes=20")


def test_the_main_job_learns_and_keeps_a_whole_record(command, tmp_path):
    result = command("encoder=cae", "agent=sarsa", "env=grid10x2", "cache_dir=cache")
    assert (result.returncode, result.stderr) == (0, "")
    (folder,) = (tmp_path / "outputs").iterdir()
    assert str(folder) in result.stdout
    assert "wandb sync" in result.stdout
    run = RunFolder(folder)
    summary = run.summary()
    assert (summary["status"], summary["eval/return"], summary["eval/steps_over_optimal"]) == (
        "finished",
        -10,
        1,
    )
    assert (summary["encoder/frames"], summary["encoder/cached"], summary["encoder/distinct_states"]) == (
        20,
        False,
        1,
    )
    episodes = list(csv.DictReader(run.episodes_file.read_text().splitlines()))
    assert len(episodes) == summary["train/episodes"] == 1000
    assert (
        sum(int(row["steps"]) for row in episodes)
        == int(episodes[-1]["env_steps"])
        == summary["train/env_steps"]
    )
    assert {"learning_curve", "reconstructions", "kernels", "feature_maps", "policy"} <= {
        path.stem for path in run.figures.iterdir()
    }
    assert run.config()["encoder"]["name"] == "cae"
    assert run.record()["starts"][0]["versions"]["torch"] == torch.__version__


def test_a_seed_gives_the_same_episodes_with_or_without_the_cache(train, tmp_path):
    runs = [
        train(
            "encoder=ae10",
            "encoder.steps=30",
            "budget.episodes=50",
            f"cache_dir={tmp_path / cache}",
            f"seed={seed}",
        )
        for cache, seed in [("a", 1), ("a", 1), ("b", 1), ("a", 2)]
    ]
    assert [summary["encoder/cached"] for summary, _ in runs] == [False, True, False, False]
    first, cached, refitted, other = (run.episodes_file.read_bytes() for _, run in runs)
    assert first == cached == refitted != other
    pinned, _ = train(
        "encoder=ae10",
        "encoder.steps=30",
        "budget.episodes=50",
        f"cache_dir={tmp_path / 'a'}",
        "seed=9",
        "encoder.seed=1",
    )
    assert pinned["encoder/cached"]


def test_an_encoder_file_serves_only_frames_of_its_size(train, command):
    _, fitted = train("encoder=pca", config="train_encoder")
    result = command(f"encoder.checkpoint={fitted.encoder_file}", "hydra.run.dir=used", "wandb.mode=disabled")
    used = RunFolder(fitted.path.parent / "used")
    assert result.returncode == 0
    assert (used.config()["encoder"]["name"], used.summary()["encoder/frames"]) == ("pca", 20)
    assert load_encoder(used.encoder_file).components.equal(load_encoder(fitted.encoder_file).components)
    with pytest.raises(UserError, match="takes 80×20 grey frames, and these are 20×20 grey"):
        train(f"encoder.checkpoint={fitted.encoder_file}", "env=nav20")


@pytest.mark.parametrize("encoder", ["ae", "pca", "sfa"])
def test_learned_encoders_never_see_the_truth(train, tmp_path, monkeypatch, encoder):
    """With the true factors and states scrambled, the same weights come out."""
    overrides = (
        f"encoder={encoder}",
        "env=nav10",
        "data.frames=300",
        *(["encoder.steps=5"] if encoder == "ae" else []),
    )
    _, honest = train(*overrides, f"cache_dir={tmp_path / 'a'}", config="train_encoder")
    walk = RandomPlay.walk

    def scrambled(*arguments):
        frames = walk(*arguments)
        np.random.default_rng(0).shuffle(frames.factors)
        return type(frames)(frames.frames, frames.first, frames.factors, frames.states[::-1])

    monkeypatch.setattr(RandomPlay, "walk", scrambled)
    summary, fooled = train(*overrides, f"cache_dir={tmp_path / 'b'}", config="train_encoder")
    frames = Navigation(10).observe("frames", np.arange(400))
    assert summary["probe/r2/agent_x"] < 0.2
    assert (
        load_encoder(honest.encoder_file).encode(frames) == load_encoder(fooled.encoder_file).encode(frames)
    ).all()


def test_divergence_is_recorded_and_exits_non_zero(command, tmp_path):
    result = command(*QUICK, "agent.lr=50", "hydra.run.dir=run", "wandb.mode=disabled")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Lower agent.lr" in result.stderr
    assert RunFolder(tmp_path / "run").summary()["status"] == "diverged"


def test_a_folder_that_holds_anything_else_is_never_overwritten(train, tmp_path):
    summary, run = train(*QUICK)
    assert train(*QUICK, folder=run.path)[0] == summary
    with pytest.raises(UserError, match=r"holds another run \(other agent.lr\)"):
        train(*QUICK, "agent.lr=0.01", folder=run.path)
    with run.locked(), pytest.raises(UserError, match="Another process"):
        train(*QUICK, folder=run.path)
    assert run.summary() == summary
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(UserError, match="would be overwritten"):
        train(*QUICK, folder=tmp_path)


LONG_RUNS = {
    "sarsa": ("agent=sarsa", "encoder=fourier", "env=nav20", "budget.steps=5000000"),
    "dqn": (
        "agent=dqn",
        "encoder=state",
        "env=grid5x5",
        "budget.steps=5000",
        "features.stack=2",
        "agent.width=16",
        "agent.learning_starts=50",
        "agent.replay_size=500",
    ),
}


@pytest.mark.parametrize(
    ("agent", "number", "status"),
    [
        ("sarsa", signal.SIGKILL, "running"),
        ("dqn", signal.SIGKILL, "running"),
        ("dqn", signal.SIGTERM, "interrupted"),
        ("sarsa", signal.SIGINT, "interrupted"),
    ],
)
def test_a_stopped_run_resumes_to_the_same_episodes(command, train, tmp_path, agent, number, status):
    overrides = (*LONG_RUNS[agent], "data.frames=500")
    run = RunFolder(tmp_path / "stopped")
    every = 0 if number == signal.SIGKILL else 0.2
    with command(
        *overrides,
        f"hydra.run.dir={run.path}",
        f"checkpoint_seconds={every}",
        "wandb.mode=disabled",
        wait=False,
    ) as process:
        while process.poll() is None and not (
            run.episodes_file.exists() and run.episodes_file.stat().st_size > 500
        ):
            time.sleep(0.005)
        process.send_signal(number)
        assert process.communicate()[1] == ""
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert run.summary()["status"] == status
    stopped_at = run.episodes_file.read_bytes()
    assert command(f"resume={run.path}").returncode == 0
    summary, left_alone = train(*overrides)
    assert stopped_at != run.episodes_file.read_bytes() == left_alone.episodes_file.read_bytes()
    assert run.summary()["eval/return"] == summary["eval/return"]


def test_resuming_extends_a_budget_and_refuses_other_changes(command, train):
    _, run = train(*QUICK)
    refused = command(f"resume={run.path}", "agent.lr=0.5")
    assert (refused.returncode, "cannot change" in refused.stderr) == (2, True)
    shrunk = command(f"resume={run.path}", "budget.episodes=5")
    assert (shrunk.returncode, "already" in shrunk.stderr) == (2, True)
    assert command(f"resume={run.path}", "encoder=state", "budget.episodes=60").returncode == 0
    assert (
        run.episodes_file.read_bytes()
        == train("encoder=state", "budget.episodes=60")[1].episodes_file.read_bytes()
    )


def test_pong_trains_resumes_and_plays_again(train, command, capsys):
    summary, run = train(
        "env=pong", "encoder=state", "agent=dqn", "agent.games=2", "agent.learning_starts=100",
        "env.max_steps=150", "data.frames=200", "budget.steps=400", "eval.episodes=2", "figures.clip_steps=5",
    )  # fmt: skip
    assert (summary["train/episodes"], summary["eval/episodes"]) == (2, 2)
    assert {"points.png", "play.gif"} <= {path.name for path in run.figures.iterdir()}
    before = run.episodes_file.read_text()
    assert command(f"resume={run.path}", "budget.steps=800").returncode == 0
    assert run.episodes_file.read_text().startswith(before)
    assert run.summary()["train/episodes"] == 4
    for _ in range(2):
        play_run(run.path, None, None, None, 5, [])
    assert f"{run.summary()['eval/return']:.4g}" in capsys.readouterr().out
    assert sorted(path.name for path in (run.path / "clips").iterdir()) == ["play-1.gif", "play-2.gif"]


@pytest.mark.parametrize("target", ["planted.Agent", "subprocess.Popen"])
def test_a_stored_config_never_runs_code(train, tmp_path, monkeypatch, target):
    _, run = train(*QUICK)
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    run.config_file.write_text(yaml.safe_dump(run.config() | {"agent": {"_target_": target}}))
    with pytest.raises(UserError, match=r"--trust planted|must be a subclass"):
        play_run(run.path, None, None, None, 5, [])
    assert not (tmp_path / "ran").exists()


def test_a_newer_run_folder_is_refused(train):
    _, run = train(*QUICK)
    run.record_file.write_text(json.dumps({"version": 99}))
    with pytest.raises(UserError, match="Upgrade srl"):
        run.config()
