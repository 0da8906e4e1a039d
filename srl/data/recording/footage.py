"""All the files of a recording, in order, as one run of frames with episode boundaries."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from natsort import natsort_keygen, ns

from srl.core.errors import UserError
from srl.core.images import check_raw_size, to_bytes
from srl.data.recording.clips import ARRAYS, IMAGES, VIDEOS, Clip, open_clip

MAX_FRAMES = 2_000_000
WHITES = (1, 255, 1023, 4095, 65535)  # floats, and 8, 10, 12 and 16 bits
KINDS = {"images": IMAGES, "videos": VIDEOS, "arrays": ARRAYS}
SUFFIXES = (*IMAGES, *VIDEOS, *ARRAYS)
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")

_natural = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """A folder's files, then its subfolders', in natural order. Links are followed, but not in loops."""
    if folder.resolve() in above:
        return
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", *SYSTEM_FOLDERS)))
    entries.sort(key=lambda path: _natural(path.name))
    yield from (path for path in entries if path.suffix.lower() in SUFFIXES and not path.is_dir())
    for inner in filter(Path.is_dir, entries):
        yield from _walk(inner, (*above, folder.resolve()))


def _find_files(path: Path) -> list[Path]:
    if not path.exists():
        raise UserError(f"data.path={path} does not exist.")
    files = list(_walk(path)) if path.is_dir() else [path] * (path.suffix.lower() in SUFFIXES)
    if not files:
        raise UserError(f"data.path={path} holds no frames. It can read {', '.join(SUFFIXES)}.")
    _check_count(path, len(files))
    return files


def _check_count(path: Path, n_frames: int) -> None:
    if n_frames > MAX_FRAMES:
        raise UserError(f"{path} has {n_frames:,} frames, and the limit is {MAX_FRAMES:,}. Use a part of it.")


def _check_alike(first: Clip, other: Clip) -> None:
    """A preview video or a labels array beside the frames must not pass for more frames."""
    kinds = [kind for clip in (first, other) for kind in KINDS if clip.path.suffix.lower() in KINDS[kind]]
    if kinds[0] != kinds[1] or (kinds[0] == "images" and (first.n_frames == 1) != (other.n_frames == 1)):
        raise UserError(
            f"{first.path} and {other.path} are different kinds of recording. Keep only still images, "
            "only videos or only arrays under data.path."
        )
    if other.size != first.size:
        raise UserError(
            f"{other.path} is {other.size[1]}×{other.size[0]}, but {first.path} is "
            f"{first.size[1]}×{first.size[0]}. Give all frames one size."
        )


class Footage:
    """A file of many frames is an episode. So are the single frames that share a folder."""

    def __init__(self, path: Path, key: str | None = None) -> None:
        self.path = path
        self.clips: list[Clip] = []
        for file in _find_files(path):
            self.clips.append(open_clip(file, key))
            check_raw_size(file, self.clips[-1].size)
            _check_alike(self.clips[0], self.clips[-1])
        self.size = self.clips[0].size
        self.colour = any(clip.colour for clip in self.clips)
        n_frames = sum(clip.n_frames for clip in self.clips)
        _check_count(path, n_frames)
        self.first = np.zeros(n_frames, bool)
        offset, open_folder = 0, None
        for clip in self.clips:
            folder = clip.path.parent if clip.n_frames == 1 else None
            if clip.n_frames and (folder is None or folder != open_folder):
                self.first[offset + np.array(clip.starts)] = True
            offset, open_folder = offset + clip.n_frames, folder

    def __len__(self) -> int:
        return len(self.first)

    def takes(self) -> Counter[Path]:
        """The frames in each folder of single ones and in each file of many, in order."""
        takes: Counter[Path] = Counter()
        for clip in self.clips:
            takes[clip.path.parent if clip.n_frames == 1 else clip.path] += clip.n_frames
        return takes

    def frames(self, wanted: np.ndarray) -> Iterator[np.ndarray]:
        """As uint8, the frames where `wanted` is true. A file with none of them is not decoded."""
        white, offset = self._white(), 0
        for clip in self.clips:
            chosen = wanted[offset : offset + clip.n_frames]
            offset += clip.n_frames
            if chosen.any():
                for frame, keep in zip(clip.frames(), chosen, strict=True):
                    if keep:
                        yield to_bytes(frame, 0, white)

    def _white(self) -> int:
        """One scale for the whole recording, so that a dark frame stays dark."""
        brightest = 0.0
        for clip in self.clips:
            for number, frame in enumerate(clip.frames() if clip.deep else (), 1):
                least, most = float(frame.min()), float(frame.max())
                if not np.isfinite([least, most]).all():
                    raise UserError(
                        f"{clip.path} has NaN or infinite pixels in frame {number}. Fill them in."
                    )
                if least < -0.01 or most > WHITES[-1]:
                    raise UserError(
                        f"{clip.path} has pixels from {least:g} to {most:g} in frame {number}. "
                        "Scale the recording to 0–1, 0–255 or 0–65535."
                    )
                brightest = max(brightest, most)
        # Resampling overshoots a little, and that must not pick the next scale.
        return next(white for white in WHITES if brightest <= 1.1 * white)
