"""A Gymnasium env's true factors: its observation's numbers, then the chosen keys of `info`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from srl.core.errors import UserError
from srl.core.observations import numbered
from srl.envs.gym_spaces import UNBOUNDED, StateReader, as_numbers, shown

MARGIN = 0.25  # of the span seen, on each side, because a trained agent goes further than random play
ROUNDING = 0.0025  # of the span seen; a number that passes its bound by less has not strayed


class FactorReader:
    """Learns from some `plays` how many numbers each key holds, and the ranges that no space gives."""

    def __init__(
        self,
        state: StateReader,
        keys: Sequence[str],
        plays: Iterable[tuple[Any, Mapping[str, Any]]],
        label: str,
        widen: bool,
    ) -> None:
        """With `widen`, a number that strays past its bounds gets the range seen too."""
        self._label = label
        states, infos, offered = [], [], set[str]()
        for observation, info in plays:
            states.append(state(observation))
            infos.append({key: self._value(key, info[key]) for key in keys if info.get(key) is not None})
            offered.update(map(str, info))
        self._sizes = {key: self._size_of(key, infos, offered) for key in keys}
        self.names = (*state.names, *(name for key in keys for name in numbered(key, self._sizes[key])))
        unknown = np.full(sum(self._sizes.values()), np.inf)
        self.low, self.high = np.append(state.low, -unknown), np.append(state.high, unknown)
        self.states_seen = states
        if states:
            seen = np.ma.masked_invalid(list(map(self, states, infos, strict=True)))
            least, most = seen.min(axis=0).filled(0), seen.max(axis=0).filled(0)
            margin, slack = MARGIN * (most - least), ROUNDING * (most - least) if widen else np.inf
            open_below = (self.low <= -UNBOUNDED / 2) | (least + slack < self.low)
            open_above = (self.high >= UNBOUNDED / 2) | (most - slack > self.high)
            self.low = np.where(open_below, least - margin, self.low)
            self.high = np.where(open_above, most + margin, self.high)

    def __call__(self, state: np.ndarray, info: Mapping[str, Any]) -> np.ndarray:
        """A key that is absent, as many are after a reset, is an undefined factor."""
        if not self._sizes:
            return state.astype(np.float32)
        values = [state]
        for key, size in self._sizes.items():
            value = np.full(size, np.nan) if info.get(key) is None else self._value(key, info[key], size)
            values.append(np.where(np.isinf(value), np.nan, value))
        return np.concatenate(values, dtype=np.float32)

    def _value(self, key: str, value: Any, size: int | None = None) -> np.ndarray:
        array = as_numbers(value)
        if array is None or size not in (None, array.size):
            raise UserError(
                f"env.factors names {key}, which is not a number or a vector of fixed length: "
                f"{self._label} gave {shown(value)}."
            )
        return array.astype(float).ravel()

    def _size_of(self, key: str, infos: list[dict[str, np.ndarray]], offered: set[str]) -> int:
        for info in infos:
            if key in info:
                return info[key].size
        raise UserError(
            f"env.factors names {key}, which {self._label} never gave. "
            f"Its info keys: {', '.join(sorted(offered)) or 'none'}."
        )
