"""An agent's settings as a dataclass, whose fields are checked by their types."""

from dataclasses import dataclass, fields
from typing import ClassVar

from srl.core import checks


@dataclass(frozen=True)
class AgentOptions:
    """An int must be 1 or more, and a float from 0 to 1, unless listed."""

    may_be_zero: ClassVar[tuple[str, ...]] = ()
    may_exceed_one: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for option in fields(self):
            key, value = f"agent.{option.name}", getattr(self, option.name)
            if option.type is bool:
                checks.flag(key, value)
            elif option.type is int:
                minimum = int(option.name not in self.may_be_zero)
                object.__setattr__(self, option.name, checks.count(key, value, minimum=minimum))
            elif option.type is float:
                check = checks.positive if option.name in self.may_exceed_one else checks.fraction
                object.__setattr__(self, option.name, check(key, value))
