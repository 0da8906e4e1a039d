"""The parts of sweeps/grid.yaml run together on a tiny budget, or are refused with a reason.

The whole product would take too long, so each env and encoder takes a few agents in turn.
"""

import functools
import itertools
import math

import pytest
import yaml

from srl.core.errors import IncompatibleError
from srl.experiments.config import CONF_DIR, SWEEPS_DIR, compose_config
from srl.reporting import agent_figures, encoder_figures

GRID = yaml.safe_load((SWEEPS_DIR / "grid.yaml").read_text())["hydra"]["sweeper"]["params"]
ENVS = [*GRID["env"].split(","), "gym"]
ENCODERS, AGENTS = (
    sorted(path.stem for path in (CONF_DIR / group).glob("*.yaml")) for group in ("encoder", "agent")
)
UNCOUNTABLE = ("pong", "pong_sticky", "atari", "water_maze", "labyrinth_random", "gym")
LIKE_CONV = ("vae", "inverse", "priors", "curl", "spr")  # one network, which `conv` takes to every env
ON_GYM = ("pixels", "state", "rbf", "cmac", "deep_ae")  # it is slow to draw, and tests/own has the others
WITH_TRANSFORMERS = ("grid10x2", "nav10", "water_maze")  # every frame reaches the model at one size
CHOOSY = ["dqn_cnn", "q_table", "sac"]
GENERAL = [agent for agent in AGENTS if agent not in CHOOSY]
CELLS = [
    (env, encoder)
    for env, encoder in itertools.product(ENVS, ENCODERS)
    if (env == "grid10x2" or encoder not in LIKE_CONV) and (env != "gym" or encoder in ON_GYM)
    if encoder != "pretrained" or env in WITH_TRANSFORMERS
]

TINY_NETWORK = {
    "games": 1,
    "learning_starts": 1,
    "batch_size": 2,
    "width": 4,
    "steps_per_update": 16,
    "replay_size": 50,
}
TINY_AGENTS = dict.fromkeys(("dqn", "dqn_cnn", "drqn", "crar"), TINY_NETWORK) | {
    "evolved": {"population": 5},
    "fitted_q": {"games": 1, "trees": 1, "replay_size": 50},
}
TINY_PARTS = {
    "nav40": ["env.size=30"],  # their settings, without tens of thousands of states
    "nav80": ["env.size=30"],
    "gym": ["env.id=CartPole-v1"],
    "st_dim": ["encoder.features=4", "encoder.batch_size=2"],
    "pretrained": ["encoder.size=32", "encoder.features=8"],
    "sfa_mdp": ["encoder.inner=4"],
}
FIELDS = {"water_maze": 31, "labyrinth": 8, "labyrinth_random": 8}  # that tile the frame, where 10 does not


def agents_of(env, encoder):
    if encoder == "pixels" or env == "grid10x2":
        return AGENTS
    turn = ENVS.index(env) + ENCODERS.index(encoder)
    return [GENERAL[turn % len(GENERAL)], CHOOSY[turn % len(CHOOSY)]]


def must_be_refused(env, encoder, agent):
    return (
        agent == "sac"  # no env here has continuous actions
        or (agent == "dqn_cnn" and encoder != "pixels")
        or (agent == "crar" and env == "labyrinth_random" and encoder != "pixels")  # its code is a map there
        or (env in UNCOUNTABLE and (agent == "q_table" or encoder == "one_hot"))
        or (env in ("nav10", "catcher") and encoder in ("scae4", "scae8"))
    )


@functools.cache
def keys_on_the_grid(encoder):
    config = compose_config("train_encoder", ["env=grid10x2", f"encoder={encoder}"])
    return {f"{section}.{key}" for section in ("encoder", "data") for key in config[section]}


def tiny(env, encoder, agent):
    overrides = ["budget.steps=30", "eval.episodes=1", "eval.every=0", "figures.clip_steps=0"]
    if env != "catcher":
        overrides += ["env.max_steps=20"]
    if env != "grid10x2" or "data.frames" in keys_on_the_grid(encoder):
        overrides += ["data.frames=200"]
    if "encoder.steps" in keys_on_the_grid(encoder):
        overrides += ["encoder.steps=1"]
    if encoder == "sfa_mdp":
        field = FIELDS.get(env, 10)
        overrides += [f"encoder.layers=[{{field:{field},stride:{field},outputs:2}},{{outputs:4}}]"]
    overrides += TINY_PARTS.get(env, []) + TINY_PARTS.get(encoder, [])
    overrides += [f"agent.{key}={value}" for key, value in TINY_AGENTS.get(agent, {}).items()]
    return [f"env={env}", f"encoder={encoder}", f"agent={agent}", *overrides]


def test_each_agent_meets_every_env_and_every_encoder():
    met = {(part, agent) for cell in CELLS for part in cell for agent in agents_of(*cell)}
    assert met == set(itertools.product(ENVS + ENCODERS, AGENTS))


@pytest.mark.usefixtures("tiny_hub")
@pytest.mark.parametrize(("env", "encoder"), CELLS)
def test_each_agent_runs_or_is_refused(train, monkeypatch, env, encoder):
    # Other tests draw the figures.
    monkeypatch.setattr(encoder_figures, "save_encoder_figures", lambda *_: None)
    monkeypatch.setattr(agent_figures, "save_agent_figures", lambda *_: None)
    for agent in agents_of(env, encoder):
        run = functools.partial(train, *tiny(env, encoder, agent))
        if must_be_refused(env, encoder, agent):
            with pytest.raises(IncompatibleError, match=r"^[^\n]*(Use|Try|use)[^\n]*$"):
                run()
        else:
            summary, _ = run()
            games = 5 if agent == "evolved" else 1
            assert summary["status"] == "finished" and 30 <= summary["train/env_steps"] < 30 + games, agent
            assert math.isfinite(summary["eval/return"])
