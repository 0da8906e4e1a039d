import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import yaml

from srl.core.errors import UserError
from srl.envs.dmc.env import ControlSuite
from srl.experiments.config import SWEEPS_DIR, compose_config

TASKS = yaml.safe_load((SWEEPS_DIR / "dmc100k.yaml").read_text())["hydra"]["sweeper"]["params"]["env.task"]


def test_rewards_angles_and_frames_are_the_suites_own():
    env = ControlSuite("reacher_easy", action_repeat=4, size=24, plain=False, max_steps=22)
    env.reset(seed=3)
    from dm_control import suite  # once the env has chosen a renderer

    theirs = suite.load("reacher", "easy", task_kwargs={"random": env.snapshot()["seed"]})
    theirs.reset()
    for repeats, action in zip([4] * 5 + [2], np.random.default_rng(0).uniform(-1, 1, (6, 2)), strict=True):
        frame, reward, terminated, truncated, info = env.step(action)
        assert reward == sum(theirs.step(action.astype(np.float32)).reward for _ in range(repeats))
        assert (terminated, truncated) == (False, repeats == 2)
    factors = dict(zip(env.observed.factor_names, info["factors"], strict=True))
    angle = theirs.physics.named.data.qpos["shoulder"][0]
    assert [factors["shoulder_sin"], factors["shoulder_cos"]] == pytest.approx([np.sin(angle), np.cos(angle)])
    assert "shoulder" not in factors
    assert np.abs(frame.astype(int) - theirs.physics.render(24, 24, 0)).mean() < 1


def test_a_used_simulator_and_a_restored_one_play_as_a_new_one_does():
    def play(env, steps):
        return [env.step(np.full(2, np.sin(step)))[0].tobytes() for step in steps]

    with closing(ControlSuite("finger_turn_easy", 2, size=20)) as env:
        env.reset(seed=1)
        play(env, range(5))
        snapshot, later = env.snapshot(), play(env, range(5, 9))
        env.reset(seed=2)
        assert play(env, range(9))[5:] != later
    with closing(ControlSuite("finger_turn_easy", 2, size=20)) as env:
        env.restore(snapshot)
        assert play(env, range(5, 9)) == later


@pytest.mark.parametrize(("task", "repeat"), list(zip(TASKS.split(","), [8, 4, 4, 2, 2, 4], strict=True)))
def test_dmc100k_counts_pretraining_and_varies_the_repeat_alone(task, repeat):
    config, first = (compose_config("dmc100k", words) for words in ([f"env.task={task}"], []))
    played = config["data"]["frames"] / (1 - config["data"]["test_fraction"]) + config["budget"]["steps"]
    assert (config["env"]["action_repeat"], played * repeat) == (repeat, 100_000)
    assert config["agent"].pop("steps_per_update") * repeat == first["agent"].pop("steps_per_update") * 8
    assert all(config[key] == first[key] for key in config.keys() - {"env", "budget"})


@pytest.mark.parametrize(
    ("options", "message"),
    [({"task": "walker_wlak"}, "walker_walk"), ({"camera": 9}, "from 0 to 1"), ({"size": 10**6}, "env.size")],
)
def test_refusals(options, message):
    with pytest.raises(UserError, match=message):
        ControlSuite(**options)


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        (
            "import sys; sys.modules['dm_control'] = None",
            "pip install 'srl-lab[dmc]' && pip install --no-deps dm_control",
        ),
        ("import ctypes.util; ctypes.util.find_library = lambda name: None", "apt-get install libegl1"),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="other systems draw with no more packages")
def test_a_missing_package_is_named(setup, message):
    code = f"{setup}; from srl.envs.dmc.env import ControlSuite as Env; Env(frames='none').render(); Env()"
    environment = {key: value for key, value in os.environ.items() if key not in ("MUJOCO_GL", "DISPLAY")}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert "UserError" in (last := result.stderr.splitlines()[-1]) and message in last
