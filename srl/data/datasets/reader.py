"""What the reader of a dataset's format gives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from srl.core.errors import UserError
from srl.core.images import check_raw_size
from srl.data.recording.clips import Clip, reading
from srl.data.recording.footage import MAX_FRAMES

Decode = Callable[[Path], Iterator[np.ndarray]]


@dataclass(frozen=True)
class Column:
    """A few numbers for each frame."""

    labels: tuple[str, ...]  # one for each number
    whole: bool = False
    discrete: bool = False  # by the dataset's own word
    bounds: tuple[Any, Any] = (-np.inf, np.inf)


class Contents(NamedTuple):
    clips: list[Clip]
    lengths: list[int]  # of the episodes, in frames
    values: dict[str, np.ndarray]  # (frames, numbers). Row t: the action taken on frame t, and its outcome
    files: list[Path]  # all that decide the frames


class Reader:
    """Building one reads the dataset's description. Each list holds names of `columns`."""

    cameras: list[str]
    columns: dict[str, Column]
    state: list[str]
    actions: list[str]
    rewards: list[str]
    terminated: list[str]
    truncated: Sequence[str] = ()  # if `terminated` is also true where time ran out

    def read(self, camera: str, names: Sequence[str], n_episodes: int | None) -> Contents:
        """The first `n_episodes`, or all. Frames are decoded only when a clip is asked for them."""
        raise NotImplementedError


def check_length(folder: Path, lengths: Sequence[int]) -> None:
    if not sum(lengths):
        raise UserError(f"{folder} holds no episodes. Record some, or download it again.")
    if sum(lengths) > MAX_FRAMES:
        most = np.searchsorted(np.cumsum(lengths), MAX_FRAMES, side="right")
        raise UserError(
            f"{folder} has over {MAX_FRAMES:,} frames, which is the limit. Use data.episodes={most}."
        )


def partial_dataset(lack: str, episode: int) -> UserError:
    """For the first episode that is not whole."""
    rest = f", or use the episodes before it with data.episodes={episode}" if episode else ""
    return UserError(f"{lack}, so the dataset is partial. Download or copy it again{rest}.")


def clips_of(parts: Sequence[tuple[Path, int, Decode]]) -> list[Clip]:
    """From each one's file, length and frames. The very first frame tells what all must be like."""
    path, _, decode = parts[0]
    with reading(path), closing(decode(path)) as frames:  # type: ignore[type-var]
        frame = np.atleast_3d(next(frames))
    check_raw_size(path, size := (frame.shape[0], frame.shape[1]))
    deep = frame.dtype != np.uint8
    return [
        Clip(path, "dataset", length, size, frame.shape[2], deep, decode) for path, length, decode in parts
    ]
