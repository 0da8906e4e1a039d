import json
from contextlib import ExitStack

import pytest
from faults.forking import Forked
from faults.records import QUICK, contents, result, runs_in

from srl.core.errors import UserError
from srl.runs import folder


def test_eight_processes_fit_one_encoder_once(tmp_path):
    overrides = ("encoder=ae10", "encoder.steps=50", "cache_dir=cache", "wandb.mode=disabled")
    with ExitStack() as stack:
        commands = [
            stack.enter_context(
                Forked(tmp_path, *overrides, f"hydra.run.dir=run{number}", entry="train_encoder")
            )
            for number in range(8)
        ]
        assert [command.result().returncode for command in commands] == [0] * 8
    runs = runs_in(tmp_path)
    assert sorted(run.summary()["encoder/cached"] for run in runs) == [False] + [True] * 7
    assert all(result(run) == result(runs[0]) for run in runs)


def test_a_folder_that_holds_another_run_is_never_overwritten(train):
    summary, run = train(*QUICK)
    before = contents(run)
    assert train(*QUICK, folder=run.path)[0] == summary
    with pytest.raises(UserError, match=r"holds another run \(other agent.lr\)"):
        train(*QUICK, "agent.lr=0.01", folder=run.path)
    with run.locked(), pytest.raises(UserError, match="Another process"):
        train(*QUICK, folder=run.path)
    assert contents(run) == before


@pytest.mark.parametrize("name", ["config.yaml", "clock.csv"])
def test_nor_is_a_file_of_the_users(train, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"{name} would be overwritten"):
        train(*QUICK, folder=tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(
    "change", ["agent.lr=0.5", "seed=1", "encoder=pca", "settings=published", "+encoder_env.goal=[3,1]"]
)
def test_resuming_refuses_a_change_to_what_is_learned(call, finished, change):
    before = contents(finished)
    outcome = call(f"resume={finished.path}", "budget.episodes=40", change)
    assert (outcome.returncode, "cannot change" in outcome.stderr) == (2, True)
    assert contents(finished) == before


def test_resuming_refuses_an_edited_config_file(call, finished):
    finished.config_file.write_text(finished.config_file.read_text().replace("lr: 0.15", "lr: 0.5"))
    outcome = call(f"resume={finished.path}")
    assert (outcome.returncode, "config.yaml was edited" in outcome.stderr) == (2, True)


@pytest.mark.parametrize("budget", ["budget.episodes=5", "budget.steps=393"])
def test_a_budget_cannot_fall_below_what_a_killed_run_has_done(call, finished, budget):
    finished.write_summary({"status": "running", "encoder/cached": False})
    outcome = call(f"resume={finished.path}", budget)
    assert (outcome.returncode, "already trained" in outcome.stderr) == (2, True)


def test_an_extended_run_is_like_a_longer_one_and_keeps_its_first_result(call, train):
    summary, run = train(*QUICK)
    assert call(f"resume={run.path}", "encoder=state", "budget.episodes=60").returncode == 0
    assert result(run) == result(train(*QUICK, "budget.episodes=60")[1])
    assert json.loads((run.path / "summary_1.json").read_text()) == summary


def test_a_run_that_died_between_its_record_and_its_config_resumes(call, finished, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(folder.yaml, "safe_dump", lambda *_, **__: 1 / 0)
        call(f"resume={finished.path}", "budget.episodes=40")
    assert (len(finished.record()["starts"]), finished.summary()["status"]) == (2, "running")
    assert call(f"resume={finished.path}").returncode == 0
    assert finished.summary()["train/episodes"] == finished.config()["budget"]["episodes"] == 20
