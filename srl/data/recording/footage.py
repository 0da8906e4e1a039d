"""Clips laid end to end, and the files of a recording in order as such clips."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import compress
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from srl.core.errors import UserError
from srl.core.images import check_raw_size
from srl.data.recording.clips import ARRAYS, IMAGES, VIDEOS, Clip, open_clip
from srl.data.recording.contrast import fit_display

MAX_FRAMES = 2_000_000
SAMPLE_FRAMES, SAMPLE_SIDE = 100, 320
SUFFIXES = (*IMAGES, *VIDEOS, *ARRAYS)
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")
NUMBER = re.compile(r"((?:(?<![^_=])-)?\d+(?:\.\d+(?!\.?\d))?(?:e-\d\d(?!\d))?)")


def _in_order(paths: list[Path], part: str = "stem") -> list[Path]:
    """Numbers sort by value. But no program writes a decimal as 1.10 beside 1.9: those are two counters."""
    parts = {path: NUMBER.split(getattr(path, part).lower()) for path in paths}
    numbers = ([number for number in name[1::2] if "." in number] for name in parts.values())
    fractions = {found[-1].partition(".")[2] for found in numbers if found}
    padded = any(len(digits) > 1 and digits.endswith("0") for digits in fractions)
    if not fractions or (padded and len(set(map(len, fractions))) > 1):
        return natsorted(paths, lambda path: path.name, alg=ns.PATH | ns.IGNORECASE)
    return sorted(paths, key=lambda path: [Decimal(p) if i % 2 else p for i, p in enumerate(parts[path])])


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """A folder's files, then its subfolders', in order. Links are followed, but not in loops."""
    if folder.resolve() in above:
        return
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", *SYSTEM_FOLDERS)))
    inner = set(filter(Path.is_dir, entries))
    yield from _in_order([path for path in entries if path.suffix.lower() in SUFFIXES and path not in inner])
    for inner_folder in _in_order(sorted(inner), "name"):
        yield from _walk(inner_folder, (*above, folder.resolve()))


def _check_alike(first: Clip, other: Clip) -> None:
    """A preview video or a labels array beside the frames must not pass for more frames."""
    if other.kind != first.kind:
        raise UserError(f"{first.path} and {other.path} are different kinds of recording. Keep one kind.")
    if other.size != first.size:
        raise UserError(
            f"{other.path} is {other.size[1]}×{other.size[0]}, but {first.path} is "
            f"{first.size[1]}×{first.size[0]}. Give all frames one size."
        )


class Clips:
    """One run of frames. `first` is true where an episode starts."""

    def __init__(self, clips: Sequence[Clip], first: np.ndarray) -> None:
        self.clips, self.first = clips, first
        self.size, self.colour = clips[0].size, any(clip.channels > 2 for clip in clips)

    def __len__(self) -> int:
        return len(self.first)

    def frames(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The frames at these rows, as uint8 (height, width) or (height, width, 3)."""
        # Frames with more than 8 bits or with alpha are shown as a sample of them suggests.
        special = [clip.deep or clip.channels % 2 == 0 for clip in self.clips]
        judged = np.flatnonzero(np.repeat(special, [clip.n_frames for clip in self.clips]))
        picks = np.linspace(0, len(judged) - 1, min(len(judged), SAMPLE_FRAMES)).astype(int)
        step = 1 + (max(self.size) - 1) // SAMPLE_SIDE
        display = fit_display([frame[::step, ::step].copy() for frame in self._decode(judged[picks])])
        for image in map(display, self._decode(rows)):
            yield image[..., 0] if image.shape[2] == 1 else image

    def _decode(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        wanted, end = np.isin(np.arange(len(self)), rows), 0
        for clip in self.clips:
            chosen = wanted[end : (end := end + clip.n_frames)]
            yield from compress(clip.frames(), chosen) if chosen.any() else ()


class Footage(Clips):
    """A take is a file of many frames, or the single frames that share a folder. Each starts an episode."""

    def __init__(self, path: Path, key: str | None = None) -> None:
        if not path.exists():
            raise UserError(f"data.path={path} does not exist.")
        clips: list[Clip] = []
        self.takes: Counter[Path] = Counter()  # the frames in each
        starts, count = [], 0
        for file in _walk(path) if path.is_dir() else [path] * (path.suffix.lower() in SUFFIXES):
            clips.append(clip := open_clip(file, key))
            check_raw_size(file, clip.size)
            _check_alike(clips[0], clip)
            take = file.parent if clip.n_frames == 1 else file
            if take not in self.takes:
                starts += [count + start for start in clip.starts]
            self.takes[take] += clip.n_frames
            if (count := count + clip.n_frames) > MAX_FRAMES:
                raise UserError(f"{path} has {count:,} frames, and the limit is {MAX_FRAMES:,}. Cut it.")
        if not count:
            raise UserError(f"data.path={path} holds no frames. It can read {', '.join(SUFFIXES)}.")
        super().__init__(clips, np.isin(np.arange(count), starts))
