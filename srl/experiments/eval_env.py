"""`eval_env`: the env that scores a policy and the probes, where it differs from the one that trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from srl.core.errors import IncompatibleError, UserError
from srl.envs.base import FrameEnv
from srl.runs.configs import Config


def eval_section(config: Config) -> Config:
    """The env's keys in evaluation. A mapping such as `kwargs` keeps the entries that are not named."""
    if not isinstance(changes := config["eval_env"], dict):
        raise UserError(f"eval_env takes env keys, as in +eval_env.distractors=shapes, not {changes!r}.")
    return _merged(config["env"], changes)


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


@contextmanager
def naming_eval_env() -> Iterator[None]:
    """An env's own messages speak of `env.` keys."""
    try:
        yield
    except UserError as error:
        raise type(error)(f"With eval_env: {error}") from error


def check_same_interface(trained: FrameEnv, scored: FrameEnv) -> None:
    """All but the frames, which an encoder checks."""
    parts = {
        "actions": lambda env: (env.action_space, env.masks_actions),
        "extras": lambda env: list(env.observation_extras),
        "true factors": lambda env: env.observed.factor_names,
    }
    for name, part in parts.items():
        if part(trained) != part(scored):
            raise IncompatibleError(f"The env has other {name} than in training. Leave that key as it was.")


def of_train_env(summary: dict[str, Any]) -> dict[str, Any]:
    """As `eval/return` becomes `eval/train_env/return`."""
    return {key.replace("/", "/train_env/", 1): value for key, value in summary.items()}
