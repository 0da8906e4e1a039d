"""What recordings and datasets share: steps that were taken elsewhere, split and stored for an encoder."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.core.images import plan_frames
from srl.core.observations import ObservationSpec
from srl.core.progress import Advance
from srl.data.digests import content_digest
from srl.data.frames import Split, steps_into_episode
from srl.data.overlap import gap_after
from srl.data.playing import Played
from srl.data.recording.footage import Clips
from srl.data.sources import FrameSource, Store, check_disk, check_test_fraction, read_part, write_part
from srl.envs.base import FrameEnv

MIN_FRAMES = 10
MAX_CLASSES = 64  # of an action that is not declared to be discrete
NAMES_SHOWN = 12
FAR_FROM_ZERO = 500  # times a factor's range


class Actions(NamedTuple):
    """Row t holds the action that was taken on seeing frame t. An episode's last row is never read."""

    values: np.ndarray  # (frames, numbers)
    discrete: bool = False  # if so, one whole number
    bounds: tuple[Any, Any] = (-np.inf, np.inf)  # where these are infinite, the values' own range counts


def looks_discrete(values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return values.shape[1] == 1 and not np.any(known % 1) and np.ptp(np.append(known, 0)) < MAX_CLASSES


def column_names(value: Any) -> list[str] | None:
    """One name stands for a list of one."""
    if value is None:
        return None
    return list(dict.fromkeys(map(str, value if isinstance(value, list | tuple) else [value])))


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more or "none"


def thin(first: np.ndarray, every: int) -> np.ndarray:
    """The rows of every `every`-th frame, counted from each episode's start."""
    return np.flatnonzero(steps_into_episode(first) % every == 0)


def hold_out(first: np.ndarray, fraction: float) -> tuple[slice, slice]:
    """The training frames, and the last episodes, as near to `fraction` of the frames as whole ones come.

    If no boundary is near, the tail is held out, after a gap, because neighbouring frames are nearly copies.
    """
    n_frames = len(first)
    wanted = int(np.clip(round(n_frames * (1 - fraction)), 3, n_frames - 2))
    starts = np.flatnonzero(first)
    starts = starts[(starts >= max(2, wanted / 2)) & (n_frames - starts >= max(2, (n_frames - wanted) / 4))]
    if len(starts):
        cut = int(starts[np.abs(starts - wanted).argmin()])
        return slice(cut), slice(cut, None)
    return slice(wanted - gap_after(wanted)), slice(wanted, None)


class OfflineSource(FrameSource):
    """A subclass adds the factors, actions and rewards that it has, and then calls `split`."""

    def __init__(
        self,
        name: object,
        footage: Clips,
        every: int,
        size: Sequence[int] | int | None,
        grey: bool,
        test_fraction: float,
    ) -> None:
        self.name, self.footage = name, footage
        self.every, self.test_fraction = checks.count("data.every", every), check_test_fraction(test_fraction)
        grey = checks.flag("data.grey", grey)
        self.frame_spec = plan_frames("data", footage.size, footage.colour, size, grey)
        self.files = [clip.path for clip in footage.clips]  # whose contents decide the frames
        self.factors = np.empty((len(footage), 0), np.float32)
        # As in `Steps`, these three led to each frame.
        self.actions: np.ndarray = np.zeros(len(footage), np.int64)
        self.rewards, self.terminated = np.zeros(len(footage), np.float32), np.zeros(len(footage), bool)

    def add_factors(self, names: Sequence[str], values: np.ndarray) -> list[str]:
        """Returns the names to show. `values` is NaN where a factor is undefined."""
        low, high = (np.nan_to_num(end.reduce(values, axis=0)) for end in (np.fmin, np.fmax))
        # Factors are stored as float32, which would lose the small moves of a map's coordinates.
        offsets = np.where((high > low) & (np.abs(low) > FAR_FROM_ZERO * (high - low)), low, 0)
        self.factors = (values - offsets).astype(np.float32)
        low, high = (tuple((end - offsets).astype(np.float32).tolist()) for end in (low, high))
        self.frame_spec = replace(
            self.frame_spec, factor_names=tuple(names), factor_low=low, factor_high=high
        )
        return [f"{name} (from {zero})" if zero else name for name, zero in zip(names, offsets, strict=True)]

    def add_actions(self, actions: Actions) -> str:
        """Returns a description of them."""
        if self.every > 1:
            return "none, as data.every skips frames"
        later, taken = self._leading_to_frames("action", actions.values)
        if not len(taken):
            return "none"
        low, high = (
            np.where(np.isfinite(bound), bound, own)
            for bound, own in zip(actions.bounds, (taken.min(axis=0), taken.max(axis=0)), strict=True)
        )
        if actions.discrete:
            low, high = np.minimum(low, taken.min()), np.maximum(high, taken.max())
            count, taken = int(high[0] - low[0]) + 1, (taken - low)[:, 0]
        else:
            half_range = np.where(high > low, (high - low) / 2, 1)
            count, taken = taken.shape[1], ((taken - (high + low) / 2) / half_range).clip(-1, 1)
        self.frame_spec = replace(self.frame_spec, n_actions=count, continuous=not actions.discrete)
        self.actions = np.zeros(len(self.footage), self.frame_spec.action_type)
        self.actions[later] = taken
        return f"one of {count}" if actions.discrete else f"{count} continuous"

    def add_outcomes(self, rewards: np.ndarray | None, terminated: np.ndarray | None = None) -> None:
        """Row t holds what followed the action that was taken on seeing frame t."""
        for what, own, given in (("reward", self.rewards, rewards), ("end", self.terminated, terminated)):
            if given is not None:
                later, values = self._leading_to_frames(what, given)
                own[later] = values[:, 0]

    def _leading_to_frames(self, what: str, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frames that follow another, and the values in the row before each."""
        later = np.flatnonzero(~self.footage.first)
        taken = values[later - 1].astype(np.float64)
        for row in later[~(np.abs(taken) < 1e38).all(axis=1)][:1] - 1:
            starts = np.flatnonzero(self.footage.first[: row + 1])
            raise UserError(
                f"{self.name} has no finite {what} for frame {row - starts[-1]} of episode "
                f"{len(starts) - 1}, counted from 0. Only an episode's last frame may lack one."
            )
        return later, taken

    def split(self) -> None:
        rows = thin(self.footage.first, self.every)
        if len(rows) < MIN_FRAMES:
            raise UserError(
                f"{self.name} gives {len(rows)} frames at data.every={self.every}. It needs {MIN_FRAMES}."
            )
        train, test = hold_out(self.footage.first[rows], self.test_fraction)
        self.rows = {"train": rows[train], "test": rows[test]}

    def describe(self, env: FrameEnv) -> ObservationSpec:
        return self.frame_spec

    def n_frames(self, env: FrameEnv) -> int:
        return len(self.rows["train"])

    def fingerprint(self) -> Any:
        labels = hashlib.sha256(self.factors.tobytes() + self.footage.first.tobytes())
        for column in (self.actions, self.rewards, self.terminated):
            labels.update(column.tobytes() if column.any() else b"")
        files = content_digest(list(dict.fromkeys(self.files)))
        names = self.frame_spec.factor_names
        return hashlib.sha256(repr((files, names, labels.hexdigest())).encode()).hexdigest()

    def frames(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The footage's frames at these rising rows, as an encoder sees them."""
        preprocessing, shape = self.frame_spec.preprocessing, self.frame_spec.frame_shape
        assert preprocessing is not None
        for image in self.footage.frames(rows):
            yield np.broadcast_to(preprocessing(image), shape)  # a grey file may lie among colour ones

    def load(self, env: FrameEnv, seed: int, store: Store, advance: Advance) -> Split:
        spec, used = self.describe(env), np.concatenate(list(self.rows.values()))

        def fill(folder: Path) -> None:
            check_disk(folder, len(used), spec, "Raise data.every, lower data.size, or move cache_dir.")
            done, frames = itertools.count(1), self.frames(used)
            for part, rows in self.rows.items():
                plays = map(
                    self._played, rows, self.footage.first[rows] | (rows == rows[0]), frames, strict=False
                )
                write_part(folder, part, spec, len(rows), plays, lambda: advance(next(done), len(used)))

        folder = store(fill)
        return Split(*(read_part(folder, part) for part in self.rows))

    def _played(self, row: int, first: bool, frame: np.ndarray) -> Played:
        step = () if first else (self.actions[row], self.rewards[row], self.terminated[row])
        return Played(frame, {"factors": self.factors[row]}, first, *step)
