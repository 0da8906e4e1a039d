"""The one table of keys that were added after a release. Run folders and encoder files both read it."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

_ATARI_KEYS = {"env.pooling": "max", "env.last_action": False}
# Under each scope, the keys that older files lack, with the values that give their behaviour. A scope is
# "" for every config, a section's name for the configs that have it, or SECTION=CLASS for one of our
# classes. The keys under encoder=CLASS also go to the arguments in that class's encoder files.
# Runs' identities depend on these values, so never change one that has been released.
ADDED_KEYS: dict[str, dict[str, Any]] = {
    "encoder": {"encoder.update": "frozen"},
    "env": {"env.flicker": 0.0, "env.distractors": None, "env.distractor_strength": 1.0, "eval_env": {}},
    "agent": {
        "eval.epsilon": 0.0,
        "eval.every": 0,
        "eval.quick_episodes": 4,
        "eval.plan_depths": [],
        "refit.every": 5000,
        "refit.frames": 20000,
        "joint.lr": 3e-4,
        "joint.agent_loss": True,
        "joint.own_loss": 1.0,
        "joint.shift": 0,
    },
    "data=RandomPlay": {"data.longest_hold": 1},
    "data=Recording": {"data.actions": None, "data.rewards": None},
    "encoder=SlowFeatures": {"encoder.equal_steps": False},
    "agent=LinearLearner": {"agent.lr_final": 1.0},
    "agent=DQN": {
        "agent.set_width": 128,
        "agent.factored_actions": False,
        "agent.n_step_final": None,
        "agent.episodic_life": False,
        "agent.weight_decay": 0.0,
        "agent.longest_hold": 1,
    },
    "env=Atari": _ATARI_KEYS,
    "env=Pong": _ATARI_KEYS,
    "env=GymEnv": {
        "env.cut_at": 1000,
        "env.extras": False,
        "env.action_mask": False,
        "env.action_levels": None,
        "env.action_repeat": 1,
        "env.adapter_version": 1,
    },
}


def migrate(config: dict[str, Any]) -> dict[str, Any]:
    """A copy that has every added key."""
    migrated = copy.deepcopy(config)
    for path, old in _added_to(config):
        _fill(migrated, path, old)
    return migrated


def migrate_arguments(class_name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The same, for what an encoder file holds."""
    migrated = {"encoder": copy.deepcopy(arguments)}
    for key, old in ADDED_KEYS.get(f"encoder={class_name}", {}).items():
        _fill(migrated, key.split("."), old)
    return migrated["encoder"]


def oldest_form(config: dict[str, Any]) -> dict[str, Any]:
    """A copy without the added keys that have their old values, which migrating therefore never changes."""
    oldest = copy.deepcopy(config)
    for path, old in _added_to(config):
        _drop(oldest, path, old)
    return oldest


def _added_to(config: Mapping[str, Any]) -> Iterator[tuple[list[str], Any]]:
    scopes = {"", *config}
    for name, section in config.items():
        if isinstance(section, dict) and (target := str(section.get("_target_"))).startswith("srl."):
            scopes.add(f"{name}={target.rpartition('.')[2]}")
    for scope, keys in ADDED_KEYS.items():
        if scope in scopes:
            yield from ((key.split("."), old) for key, old in keys.items())


def _fill(section: dict[str, Any], path: list[str], old: Any) -> None:
    name, *rest = path
    if not rest:
        section.setdefault(name, copy.deepcopy(old))
    elif isinstance(inner := section.setdefault(name, {}), dict):
        _fill(inner, rest, old)


def _drop(section: dict[str, Any], path: list[str], old: Any) -> None:
    name, *rest = path
    if not rest:
        if name in section and section[name] == old:
            del section[name]
    elif isinstance(inner := section.get(name), dict):
        _drop(inner, rest, old)
        if not inner:
            del section[name]
