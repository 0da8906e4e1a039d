"""The DQN's settings."""

from dataclasses import dataclass

from srl.agents.deep.epsilon_greedy import EpsilonSchedule
from srl.agents.deep.options import ReplayOptions


@dataclass(frozen=True)
class Options(EpsilonSchedule, ReplayOptions):
    """docs/agents.md explains each. Schedules count env steps."""

    may_be_zero = (*ReplayOptions.may_be_zero, "target_every", "average_over")

    layer_norm: bool = True
    convolutions: bool = False
    set_width: int = 128  # of the MLP that reads each member of a set
    factored_actions: bool = False
    dueling: bool = True
    double: bool = True
    target_every: int = 200  # updates; 0 for no target network
    average_over: int = 0  # updates; 0 to act on the newest weights
    widen_gaps: float = 0.0
    huber: bool = True
