"""Every encoder, objective and agent in conf/, with the keys that make a run short."""

import copy
import functools
from pathlib import Path

from hydra.utils import get_class

from srl.experiments.config import CONF_DIR, compose_config


def options(group):
    return [f"{group}={path.stem}" for path in sorted((CONF_DIR / group).glob("*.yaml"))]


NEEDS = {"encoder=sfa_mdp": " encoder.inner=4 encoder.layers=[{field:10,stride:10,outputs:2},{outputs:4}]"}
ENCODERS = [words + NEEDS.get(words, "") for words in options("encoder")]
ENCODERS += [f"encoder=conv {objective}" for objective in options("objective")]
AGENTS = options("agent")
NOISY = "encoder=vae"  # it draws from the GPU's generator at every step

# Keys that take other code than any option's defaults do.
VARIANTS = [
    "agent=dqn agent.priority=0.5 agent.average_over=10 agent.widen_gaps=0.1 agent.bfloat16=true",
    "agent=crar agent.plan_depth=2 env=labyrinth_random",
    "agent=dqn encoder=objects agent.bfloat16=true agent.longest_hold=10 agent.n_step_final=1",
    "agent=drqn encoder=objects",
    "agent=dqn_cnn joint.shift=2",
    "agent=dqn encoder=spatial_softmax encoder.update=joint joint.shift=2 features.stack=2 "
    "features.difference=3 features.relative=true",
]

# Networks and batches keep their sizes, which decide the kernels that a GPU runs.
SHORT = {
    "data.frames": 300,
    "encoder.steps": 16,
    "env.max_steps": 30,
    "refit.every": 200,
    "refit.frames": 200,
    "agent.games": 4,
    "agent.learning_starts": 1,
    "agent.steps_per_update": 16,
    "agent.target_every": 3,
    "agent.epsilon_steps": 100,
    "agent.replay_size": 2000,
    "agent.population": 5,
    "agent.trees": 2,
    "agent.stretch": 100,
    "budget.steps": 600,
    "budget.episodes": None,
    "eval.episodes": 2,
    "eval.every": 100,
    "eval.quick_episodes": 1,
    "figures.clip_steps": 0,
    "wandb.mode": "disabled",
}
# For the fake GPU, which is slower than the CPU.
TINY = {
    "data.frames": 200,
    "encoder.steps": 2,
    "encoder.batch_size": 4,
    "agent.batch_size": 4,
    "agent.width": 8,
    "agent.steps_per_update": 64,
    "budget.steps": 400,
    "eval.every": 0,
    "eval.episodes": 1,
    "env.max_steps": 10,
}


def short_config(words, keys):
    """Of `keys`, each applies where the config has it."""
    config = copy.deepcopy(_composed(words))
    for key, value in (SHORT | keys).items():
        *sections, name = key.split(".")
        section = config.get(sections[0], {}) if sections else config
        if name in section:
            section[name] = value
    return config


@functools.cache
def _composed(words):
    """On the default board, or with the puck for an agent that needs continuous actions."""
    overrides = [f"hydra.searchpath=[file://{Path(__file__).parent / 'conf'}]", *words.split()]
    config = compose_config("train_agent" if "agent=" in words else "train_encoder", overrides)
    if "agent" in config and "discrete" not in get_class(config["agent"]["_target_"]).action_kinds:
        return compose_config("train_agent", [*overrides, "env=puck"])
    return config
