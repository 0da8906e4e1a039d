"""A recording as the source of an encoder's frames."""

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from srl.core import checks
from srl.core.errors import UserError
from srl.core.images import plan_frames
from srl.core.observations import ObservationSpec
from srl.core.progress import Advance
from srl.data.frames import Split
from srl.data.recording.footage import Footage
from srl.data.recording.labels import Labels, read_labels
from srl.data.sources import FrameSource, Store, check_disk, check_test_fraction, read_part, write_part
from srl.envs.base import FrameEnv

MIN_FRAMES = 10
GAP_SHARE, LONGEST_GAP = 0.02, 100
DECIMAL_MARKS = {None: None, "point": ".", "comma": ","}


def thin(first: np.ndarray, every: int) -> np.ndarray:
    """The rows of every `every`-th frame, counted from each episode's start."""
    rows = np.arange(len(first))
    return rows[(rows - np.maximum.accumulate(rows * first)) % every == 0]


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
    return slice(wanted - min(math.ceil(GAP_SHARE * wanted), LONGEST_GAP)), slice(wanted, None)


class Recording(FrameSource):
    """Building one reads every header and the labels, so most faults show before any work."""

    def __init__(
        self,
        path: str | None = None,
        labels: str | None = None,
        every: int = 1,
        size: Sequence[int] | int | None = None,
        grey: bool = True,
        test_fraction: float = 0.2,
        key: str | None = None,
        decimal: str | None = None,
        label_gaps: bool = False,
    ) -> None:
        if path is None:
            raise UserError("data=recording needs data.path=, a folder, a video, or a .npy or .npz file.")
        every, test_fraction = checks.count("data.every", every), check_test_fraction(test_fraction)
        mark = DECIMAL_MARKS[checks.choice("data.decimal", decimal, DECIMAL_MARKS)]
        self.footage = footage = Footage(Path(str(path)).expanduser(), key)
        self.frame_spec = plan_frames(
            "data", footage.size, footage.colour, size, checks.flag("data.grey", grey)
        )
        rows = thin(footage.first, every)
        if len(rows) < MIN_FRAMES:
            thinned = f" at data.every={every}" if every > 1 else ""
            raise UserError(
                f"{path} gives {len(rows)} frames{thinned}, and at least {MIN_FRAMES} are needed."
            )
        train, test = hold_out(footage.first[rows], test_fraction)
        self.rows = {"train": rows[train], "test": rows[test]}
        self.labels = Labels((), np.empty((len(footage), 0), np.float32))
        if labels is not None:
            files = [clip.path for clip in footage.clips] if len(footage.clips) == len(footage) else []
            gaps = checks.flag("data.label_gaps", label_gaps)
            self.labels = read_labels(
                Path(str(labels)).expanduser(), len(footage), files, mark, gaps, footage.takes()
            )

    def describe(self, env: FrameEnv) -> ObservationSpec:
        return replace(
            self.frame_spec,
            factor_names=self.labels.names,
            factor_low=tuple(np.nanmin(self.labels.values, axis=0).tolist()),
            factor_high=tuple(np.nanmax(self.labels.values, axis=0).tolist()),
        )

    def n_frames(self, env: FrameEnv) -> int:
        return len(self.rows["train"])

    def fingerprint(self) -> Any:
        """Files count by size and times, because hashing a long recording would cost as much as using it."""
        digest = hashlib.sha256(repr(self.labels.names).encode() + self.labels.values.tobytes())
        for clip in self.footage.clips:
            status = clip.path.stat()
            digest.update(
                repr((str(clip.path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode()
            )
        return digest.hexdigest()

    def frames(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The footage's frames at these rising rows, as an encoder sees them."""
        preprocessing, shape = self.frame_spec.preprocessing, self.frame_spec.frame_shape
        assert preprocessing is not None
        for image in self.footage.frames(np.isin(np.arange(len(self.footage)), rows)):
            yield np.broadcast_to(preprocessing(image), shape)  # a grey file may lie among colour ones

    def load(self, env: FrameEnv, seed: int, store: Store, advance: Advance) -> Split:
        spec, used = self.describe(env), np.concatenate(list(self.rows.values()))

        def fill(folder: Path) -> None:
            check_disk(folder, len(used), spec, "Raise data.every, lower data.size, or move cache_dir.")
            done, frames = itertools.count(1), self.frames(used)
            for part, rows in self.rows.items():
                plays = (
                    (frame, {"factors": self.labels.values[row]}, first or row == rows[0])
                    for row, first, frame in zip(rows, self.footage.first[rows], frames, strict=False)
                )
                write_part(folder, part, spec, len(rows), plays, lambda: advance(next(done), len(used)))

        folder = store(fill)
        return Split(*(read_part(folder, part) for part in self.rows))
