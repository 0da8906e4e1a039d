"""A Minari or LeRobot dataset as the source of an encoder's steps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.data.datasets.reader import Column, Reader
from srl.data.offline import Actions, OfflineSource, column_names, listed, looks_discrete
from srl.data.recording.footage import Clips

MAX_STATE_COLUMN = 64  # numbers. A wider column, such as a point cloud, is read only if it is named


class Dataset(OfflineSource):
    """Building one reads all but the frames, so most faults show before any work."""

    def __init__(
        self,
        camera: str | None = None,
        state: Sequence[str] | str | None = None,
        actions: Sequence[str] | str | None = None,
        episodes: int | None = None,
        every: int = 1,
        size: Sequence[int] | int | None = None,
        grey: bool = False,
        test_fraction: float = 0.2,
    ) -> None:
        count = None if episodes is None else checks.count("data.episodes", episodes)
        name, reader = self.open()
        if not reader.cameras:
            raise UserError(
                f"{name} holds no images, and an encoder learns from those. Use one with a camera."
            )
        camera = reader.cameras[0] if camera is None else _find("data.camera", str(camera), reader.cameras)
        narrow = [name for name in reader.state if len(reader.columns[name].labels) <= MAX_STATE_COLUMN]
        state = _chosen("data.state", state, reader, narrow)
        actions = _chosen("data.actions", actions, reader, reader.actions)
        outcomes = reader.rewards, reader.terminated, reader.truncated
        wanted = list(dict.fromkeys(name for names in (state, actions, *outcomes) for name in names))
        clips, lengths, values, files = reader.read(camera, wanted, count)
        first = np.isin(np.arange(sum(lengths)), np.cumsum([0, *lengths]))
        super().__init__(name, Clips(clips, first), every, size, grey, test_fraction)
        self.files = files

        def joined(names: Sequence[str]) -> Any:
            return np.hstack([values[name] for name in names], dtype=float) if names else None

        factors, moves = [], "none"
        if state:
            labels = [label.replace("/", "_") for name in state for label in reader.columns[name].labels]
            known = joined(state)
            known[~(np.abs(known) < 1e38)] = np.nan
            factors = self.add_factors(labels, known)
        if actions:
            moves = self.add_actions(_actions(joined(actions), [reader.columns[name] for name in actions]))
        rewards, ended, cut = map(joined, outcomes)
        self.add_outcomes(rewards, ended if ended is None or cut is None else ended * (1 - cut))
        self.split()
        others = listed([other for other in reader.cameras if other != camera])
        self.notes = [
            f"Camera: {camera} (others: {others}). Episodes: {len(lengths):,}.",
            f"Factors: {listed(factors)}. Actions: {moves}. Rewards: {listed(reader.rewards)}.",
        ]

    def open(self) -> tuple[str, Reader]:
        """With the name to use in messages."""
        raise NotImplementedError


class Minari(Dataset):
    def __init__(self, id: str | None = None, **keys: Any) -> None:
        if id is None:
            raise UserError("data=minari needs data.id=, as `minari list local` shows it, or its folder.")
        self.id = str(id)
        super().__init__(**keys)

    def open(self) -> tuple[str, Reader]:
        with _needing_extra("minari"):
            from srl.data.datasets.minari import MinariReader
        return self.id, MinariReader(self.id)


class LeRobot(Dataset):
    def __init__(self, path: str | None = None, **keys: Any) -> None:
        if path is None:
            raise UserError("data=lerobot needs data.path=, the folder that holds meta/info.json.")
        self.path = str(path)
        super().__init__(**keys)

    def open(self) -> tuple[str, Reader]:
        with _needing_extra("lerobot"):
            from srl.data.datasets.lerobot import LeRobotReader
        return self.path, LeRobotReader(Path(self.path).expanduser())


@contextmanager
def _needing_extra(option: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(f"data={option} needs its extra. Run pip install 'srl-lab[datasets]'.") from error


def _find(key: str, typed: str, names: Sequence[str]) -> str:
    """By the whole name, or by an ending that only one has: `top` for `observation.images.top`."""
    matches = [typed] if typed in names else [name for name in names if name.endswith(f".{typed}")]
    if len(matches) != 1:
        raise UserError(f"{key} cannot be {typed}. {checks.offer(typed, matches or names)}")
    return matches[0]


def _chosen(key: str, given: Any, reader: Reader, default: list[str]) -> list[str]:
    names = column_names(given)
    return default if names is None else [_find(key, name, list(reader.columns)) for name in names]


def _actions(values: np.ndarray, columns: list[Column]) -> Actions:
    low, high = (
        np.hstack(
            [np.broadcast_to(column.bounds[end], len(column.labels)) for column in columns], dtype=float
        )
        for end in (0, 1)
    )
    discrete = len(columns) == 1 and (columns[0].discrete or (columns[0].whole and looks_discrete(values)))
    return Actions(values, discrete, (low, high))
