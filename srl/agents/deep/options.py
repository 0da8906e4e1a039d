"""The settings that all agents with replay have."""

from dataclasses import dataclass
from typing import ClassVar

from srl.agents.options import AgentOptions
from srl.core import checks
from srl.core.errors import UserError


@dataclass(frozen=True)
class ReplayOptions(AgentOptions):
    """docs/agents.md explains each."""

    may_be_zero: ClassVar[tuple[str, ...]] = ("depth", "learning_starts")
    may_exceed_one: ClassVar[tuple[str, ...]] = ("lr", "steps_per_update")

    width: int = 256
    depth: int = 2
    bfloat16: bool = False  # for hidden layers while learning, where the hardware has it
    n_step: int = 5
    n_step_final: int | None = None  # what n_step falls to over the budget
    gamma: float = 0.99
    clip_rewards: bool = False
    episodic_life: bool = False
    lr: float = 5e-4
    lr_final: float = 1.0  # the share of lr left when the budget is spent
    weight_decay: float = 0.0
    batch_size: int = 256
    steps_per_update: float = 16
    learning_starts: int = 2000
    replay_size: int = 200_000
    priority: float = 0.0
    games: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        if (
            self.n_step_final is not None
            and checks.count("agent.n_step_final", self.n_step_final) > self.n_step
        ):
            raise UserError(f"agent.n_step_final must be at most agent.n_step, which is {self.n_step}.")

    def horizon(self, progress: float) -> int:
        """The steps in a return, which fall geometrically over the budget."""
        return round(self.n_step * ((self.n_step_final or self.n_step) / self.n_step) ** min(progress, 1))
