import psutil
import pytest
from faults.forking import run_forked
from faults.records import QUICK, result, runs_in
from offline_wandb import read_offline_run

from srl.reporting.report import writing
from srl.reporting.tracking import Tracker


def in_the_first_job(fault):
    writing.env_charts = lambda *_: []  # slow, and tested elsewhere
    original = Tracker.log_episodes

    def log_episodes(tracker, columns):
        Tracker.log_episodes = original
        fault(tracker)
        original(tracker, columns)

    Tracker.log_episodes = log_episodes


def break_a_call():
    in_the_first_job(lambda tracker: setattr(tracker._run, "log", lambda row: 1 / 0))


def kill_the_service():
    def kill(tracker):
        (service,) = (child for child in psutil.Process().children() if "wandb" in child.name())
        service.kill()
        service.wait()

    in_the_first_job(kill)


@pytest.mark.parametrize("fault", [break_a_call, kill_the_service])
def test_when_wandb_fails_the_run_is_whole_and_the_next_job_has_its_own(train, tmp_path, fault):
    outcome = run_forked(
        tmp_path, "-m", *QUICK, "seed=0,1", "wandb.mode=offline", "hydra.sweep.dir=sweep", prepare=fault
    )
    assert (outcome.returncode, outcome.stderr.count("W&B failed")) == (0, 1), outcome.stderr
    first, second = runs_in(tmp_path / "sweep")
    assert result(first) == result(train(*QUICK)[1])
    records = read_offline_run(second.path)
    assert records["run"][0]["config"]["update"]["seed"] == 1
    assert sum("episode" in record["item"] for record in records["history"]) == 20
