import csv
import sys

import pytest
from offline_wandb import read_offline_run

from srl.experiments import sweeps
from srl.experiments.config import SWEEPS_DIR, compose_config
from srl.runs.configs import flatten
from srl.runs.folder import RunFolder


def runs_in(folder):
    return [RunFolder(path.parent) for path in sorted(folder.glob("*/run.json"))]


def updates(records):
    return {key: value for record in records for key, value in record.get("update", {}).items()}


def test_a_multirun_gives_a_folder_and_a_wandb_run_for_each_job(command, tmp_path):
    result = command("-m", "encoder=cae,ae20,fourier", "seed=0,1", "hydra.sweep.dir=sweep")
    assert (result.returncode, result.stderr) == (0, "")
    runs = runs_in(tmp_path / "sweep")
    assert len(runs) == 6
    identities = []
    for run in runs:
        records, config = read_offline_run(run.path), run.config()
        started = records["run"][0]
        identities.append((started["run_id"], started["run_group"], started["job_type"]))
        assert started["config"]["update"]["encoder"]["name"] == config["encoder"]["name"]
        assert started["config"]["update"]["seed"] == config["seed"]
        rows = [record["item"] for record in records["history"]]
        episodes = csv.DictReader(run.episodes_file.read_text().splitlines())
        assert [row["episodes/steps"] for row in rows if "episode" in row] == [
            int(row["steps"]) for row in episodes
        ]
        assert any("encoder/loss" in row for row in rows) == (config["encoder"]["name"] != "fourier")
        assert any(key.startswith("figures/policy") for key in rows[-1])
        summary = updates(records["summary"])
        assert {key: summary[key] for key in run.summary()} == pytest.approx(run.summary())
        assert records["artifact"][0]["manifest"]["contents"][0]["path"] == "encoder.pt"
    assert [len(set(column)) for column in zip(*identities, strict=True)] == [6, 1, 3]
    assert (tmp_path / "sweep/report.html").exists()


def test_a_sweep_goes_on_past_failures_and_reruns_only_what_changed(call, tmp_path):
    shared = ("-m", "budget.episodes=10", "hydra.sweep.dir=sweep", "wandb.mode=disabled", "encoder=state")
    result = call(*shared, "agent=dqn_cnn,sarsa", "agent.lr=-1,50,0.1")
    assert result.returncode == 1
    assert [line.split()[1] for line in result.stdout.splitlines() if line.startswith("#")] == [
        "failed:", "skipped:", "skipped:", "failed:", "diverged:", "finished:",
    ]  # fmt: skip
    before = {run.path: run.summary_file.stat().st_mtime_ns for run in runs_in(tmp_path / "sweep")}
    assert call(*shared, "agent.lr=0.1,0.05").returncode == 0
    after = {run.path: run.summary_file.stat().st_mtime_ns for run in runs_in(tmp_path / "sweep")}
    assert (len(before), len(after)) == (2, 3)
    assert before.items() <= after.items()


def test_a_job_that_exits_stops_no_other(call, monkeypatch):
    monkeypatch.setattr("srl.encoders.controls.Fourier.forward", lambda *_: sys.exit(0))
    result = call("-m", "encoder=fourier,state", "budget.episodes=5", "wandb.mode=disabled", "cache_dir=own")
    statuses = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("#")]
    assert (result.returncode, statuses) == (1, ["failed:", "finished:"])


@pytest.mark.parametrize("name", sorted(path.stem for path in SWEEPS_DIR.glob("*.yaml")))
@pytest.mark.parametrize("settings", ["tuned", "published"])
def test_each_sweep_composes_under_both_settings(name, settings):
    assert compose_config(name, [f"settings={settings}"])["settings"] == settings


def test_a_moved_goal_reuses_the_encoder_of_the_far_corner(train):
    overrides = ("encoder=pca", "budget.episodes=200")
    train(*overrides, config="moved_goal")
    summary, _ = train(*overrides, "env.goal=[5,1]", config="moved_goal")
    assert (summary["encoder/cached"], summary["eval/return"]) == (True, -6)


@pytest.fixture
def jobs_of(call, monkeypatch):
    """The result of a sweep whose jobs do no work, and their configs."""

    def sweep(*arguments):
        configs = []
        monkeypatch.setattr(sweeps, "run_sweep_job", lambda _, make, search: configs.append(flatten(make())))
        monkeypatch.setattr(sweeps, "_close_sweep", lambda _: None)
        return call(*arguments, "hydra/launcher=basic", "hydra.sweep.dir=sweep"), configs

    return sweep


@pytest.mark.parametrize(
    ("line", "key", "values"),
    [
        ("-m env=nav10,nav20 data.frames=300", "data.frames", [300, 300]),
        ("-m agent=dqn,dqn_cnn agent.width=64", "agent.width", [64, 64]),
        ("-m encoder.outputs=8 encoder=sfa,ica", "encoder.outputs", [8, 8]),
        ("-m encoder=glob(sfa*) encoder.outputs=8", "encoder.outputs", [8, 8]),
        ("-m env=nav10,nav20 ~env.actions +env.start=[0,0] data.frames=1,2", "data.frames", [1, 2, 1, 2]),
        ("-cn navigation encoder=sfa seed=0 data.frames=300 env.actions=4", "data.frames", [300] * 4),
        ("-cn pong encoder=state agent.width=64", "agent.width", [64] * 3),
    ],
)
def test_a_key_that_every_job_has_needs_no_default_that_has_it(jobs_of, line, key, values):
    result, configs = jobs_of(*line.split())
    assert (result.returncode, result.stderr, [config[key] for config in configs]) == (0, "", values)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-m env=nav10,grid10x2 data.frames=300", "no key data.frames with env=grid10x2."),
        ("-m encoder=sfa,pca seed=0,1 encoder.outputs=8,9", "no key encoder.outputs with encoder=pca."),
        ("-m env=nav10,nav20 data.frame=300", "Did you mean frames?"),
        ("-m env=nav10,nav20 data.frames=300 wandb.mod=offline", "no key wandb.mod. Did you mean mode?"),
        ("-m env=nav10,nav21 data.frames=300", "There is no env=nav21."),
        ("-m encoder=conv objective=vae,null", "objective=null names no option."),
        ("data.path=take.mp4", "It goes with data=lerobot or data=recording."),
        ("-m encoder=pca,1", "encoder=1 names no option."),
        ("-cn navigation encoder.outputs=8", "no key encoder.outputs with env=nav10 encoder=pixels"),
    ],
)
def test_a_key_that_some_job_lacks_is_refused_before_any_work(jobs_of, tmp_path, line, message):
    result, configs = jobs_of(*line.split())
    assert (result.returncode, result.stderr.count("\n"), configs) == (2, 1, [])
    assert message in result.stderr
    assert not (tmp_path / "sweep").exists()
