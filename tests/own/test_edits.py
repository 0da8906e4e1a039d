"""An edit to the user's own code never mixes with the results from before it."""

import json

import pandas as pd

ENV = """
import gymnasium

class Paying(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)

    def __init__(self, pay):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, self.pay, True, False, {}

gymnasium.register("Paying-v0", Paying, kwargs={"pay": PAY})
"""
JOB = ["env=gym", "env.id=paying:Paying-v0", "agent=q_table", "data.frames=50", "wandb.mode=disabled"]


def test_an_edited_env_gets_new_jobs_and_conditions_and_resumes_only_if_allowed(command, tmp_path):
    for pay, seeds in ((1, "0"), (100, "0,1")):
        (tmp_path / "paying.py").write_text(ENV.replace("PAY", str(pay)))
        done = command("-m", *JOB, "budget.episodes=5", f"seed={seeds}", "hydra.sweep.dir=sweep")
        assert done.returncode == 0, done.stderr
    conditions = pd.read_csv(next((tmp_path / "sweep").rglob("conditions.csv"))).sort_values("finished")
    assert conditions[["finished", "eval/return"]].to_numpy().tolist() == [[1, 1], [2, 100]]
    assert all("code_hash=" in env for env in conditions["env"])

    runs = pd.read_csv(tmp_path / "sweep" / "results.csv")
    old = tmp_path / "sweep" / runs["run"][runs["eval/return"].idxmin()]
    refused = command(*JOB, f"resume={old}", "budget.episodes=6")
    assert refused.returncode == 2 and "The code of the env has changed" in refused.stderr
    assert len(pd.read_csv(old / "episodes.csv")) == 5
    assert command(*JOB, f"resume={old}", "budget.episodes=6", "allow_edits=true").returncode == 0
    assert pd.read_csv(old / "episodes.csv")["return"].tolist() == [1] * 5 + [100]
    assert len(json.loads((old / "run.json").read_text())["inputs"]) == 4
