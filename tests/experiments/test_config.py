import shlex
import subprocess
import sys

import pytest

from srl.core.errors import UserError
from srl.experiments.config import compose_config
from srl.experiments.experiment import Experiment
from srl.runs.configs import as_override, flatten


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (
            "encoder=cae",
            {"agent.lr": 0.2, "agent.gamma": 0.99, "agent.trace_decay": 0.5, "agent.initial_value": 1},
        ),
        ("encoder=scae8", {"agent.lr": 0.005, "features.scaling": "none", "data.every_goal": True}),
        ("encoder=cae agent.lr=0.3", {"agent.lr": 0.3}),
        (
            "agent=q_table env=nav10",
            {"agent.lr": 0.5, "agent.gamma": 0.1, "env.actions": 4, "budget.episodes": 100},
        ),
        (
            "agent=linear_q env=nav80 encoder=pixels",
            {"agent.lr": 0.00005, "budget.episodes": 12000, "agent.longest_hold": 1},
        ),
        (
            "agent=linear_q env=nav20 encoder=sfa",
            {"agent.lr": 0.0001, "data.frames": 30000, "encoder.clip": 4},
        ),
        (
            "agent=dqn env=pong encoder=sfa",
            {"agent.width": 50, "features.stack": 2, "features.bias": True, "data.frames": 10000},
        ),
        (
            "agent=dqn env=pong encoder=pixels",
            {"agent.width": 200, "features.scaling": "binary", "features.current": False},
        ),
    ],
)
def test_published_settings_are_the_documents_values(overrides, expected):
    config = flatten(compose_config(overrides=["settings=published", *overrides.split()]))
    assert {key: config[key] for key in expected} == expected


def test_a_given_limit_replaces_the_default_budget():
    assert compose_config(overrides=["budget.steps=50"])["budget"] == {"episodes": None, "steps": 50}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("agent.lr=-1", "agent.lr must be a number above 0"),
        ("agent.gamma=yes", "agent.gamma must be a number from 0 to 1"),
        ("agent=dqn agent.batch_size=0", "agent.batch_size must be a whole number"),
        ("budget.episodes=2.5", "budget.episodes"),
        ("seed=-1", "seed"),
        ("+agent.rate=1", "no key agent.rate. Choices: bootstrap, lr"),
        ("agent=dqn +agent.rate=1", "no key agent.rate. Choices: width"),
        ("+features.scale=1", "no key features.scale"),
        ("+budget.frames=1", "no key budget.frames"),
        ("features.scaling=big", "Choices: unit_norm"),
        ("wandb.mode=on", "Choices: auto, online"),
        ("accelerator=abacus", "not available"),
        ("encoder=sfa data=all_states", "Use data=random_play"),
        ("encoder=sfa_mdp env=nav20 data.frames=200", "mdp needs 1,154 frames"),
        ("encoder=one_hot env=pong", "countable states"),
        ("agent=q_table env=pong encoder=pixels", "countable states"),
        ("agent=dqn_cnn encoder=cae", "Use encoder=pixels"),
        ("encoder=scae8 env=nav10", "does not fit"),
        ("encoder._target_=os.PathLike", "must be a subclass"),
    ],
)
def test_bad_input_is_refused_before_any_work(overrides, message):
    with pytest.raises(UserError, match=message) as caught:
        Experiment(compose_config(overrides=overrides.split()))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("encoder=caee", "Did you mean cae? Choices: ae, "),
        ("agent.lrr=1", "Did you mean lr?"),
        ("agent.lr=-1", "above 0"),
    ],
)
def test_commands_show_one_line_and_leave_no_folder(command, tmp_path, argument, message):
    result = command(argument)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert not list(tmp_path.glob("outputs/*"))


@pytest.mark.parametrize(
    "argument", ["--help", "encoder=nothing", "features.scaling=big", "env=atari env.game=pnog"]
)
def test_help_and_typos_never_load_torch(argument, tmp_path):
    program = "import atexit, sys, srl.cli; atexit.register(lambda: print('torch' in sys.modules))"
    program += "; srl.cli.train_agent()"
    result = subprocess.run(
        [sys.executable, "-c", program, *argument.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout.endswith("False\n")


@pytest.mark.parametrize("name", ["pong100k", "atari100k"])
@pytest.mark.parametrize("choice", ["seed=0", "encoder=sfa", "data.frames=777"])
def test_100k_takes_100000_steps_with_all_its_frames(name, choice):
    from srl.data.sources import RandomPlay

    config = compose_config(name, [choice])
    source = RandomPlay(config["data"]["frames"], test_fraction=config["data"]["test_fraction"])
    most = config["budget"]["steps"] + config["agent"]["games"] - 1 + source.frames + source.test_frames
    assert 99_990 < most <= 100_000


@pytest.mark.parametrize("frames", [90_000, "lots"])
def test_pong100k_refuses_frames_that_leave_no_steps(frames):
    with pytest.raises(UserError, match=r"data\.frames"):
        compose_config("pong100k", [f"data.frames={frames}"])


@pytest.mark.parametrize(
    ("word", "fix"), [("encoder=pca,fourier", "Add -m"), ("hydra.run.dir=run (2)", "two pairs of quotes")]
)
def test_words_that_hydra_cannot_read_are_told_with_the_fix(call, word, fix):
    done = call(word)
    assert done.returncode == 2 and fix in done.stderr


@pytest.mark.parametrize("path", ["outputs/run-1", "my proj/run (2)", 'Zoë\'s "best",${x}=1'])
def test_a_path_in_a_hint_survives_the_shell_and_hydra(path):
    assert compose_config(overrides=shlex.split(as_override("resume", path)))["resume"] == path
