"""One file of a recording: what its header says, and its frames, one at a time."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageSequence

from srl.core import checks
from srl.core.errors import UserError
from srl.core.images import is_channels_first

IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".ppm")
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".wmv")
ARRAYS = (".npy", ".npz")
CHANNEL_COUNTS = (1, 3, 4)
BAD_CONTENT = (
    OSError,
    ValueError,
    EOFError,
    SyntaxError,
    zipfile.BadZipFile,
    zlib.error,
    Image.DecompressionBombError,
)
DEEP_MODES = ("I", "F")  # the first letter of Pillow's modes with more than 8 bits


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path
    n_frames: int
    size: tuple[int, int]  # height, width
    colour: bool
    deep: bool  # not uint8
    decode: Callable[[Path], Iterator[np.ndarray]]
    starts: tuple[int, ...] = (0,)  # of the episodes within it

    def frames(self) -> Iterator[np.ndarray]:
        """(height, width) or (height, width, 3), in the file's own number type."""
        count = 0
        with _reading(self.path):
            for count, frame in enumerate(self.decode(self.path), 1):
                if frame.shape[:2] != self.size:
                    raise UserError(
                        f"{self.path} changes its size at frame {count}. Give all frames one size."
                    )
                if count > self.n_frames:
                    break
                yield frame
        if count != self.n_frames:
            raise UserError(
                f"{self.path} is damaged: it should hold {self.n_frames:,} frames. Export it again."
            )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except BAD_CONTENT as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, cause: object) -> UserError:
    return UserError(f"{path} is damaged or cannot be read ({cause}). Export it again, or remove it.")


def open_clip(path: Path, key: str | None) -> Clip:
    """Reads headers only. `key` names the array of frames in a .npz file."""
    suffix = path.suffix.lower()
    with _reading(path):
        if suffix in IMAGES:
            return _image_clip(path)
        return _video_clip(path) if suffix in VIDEOS else _array_clip(path, key)


def _image_clip(path: Path) -> Clip:
    with Image.open(path) as image:
        # A camera's JPEG may carry a preview as a second image.
        n_frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        decode = _decode_still if n_frames == 1 else _decode_pages
        return Clip(path, n_frames, image.size[::-1], _has_colour(image), image.mode[0] in DEEP_MODES, decode)


def _has_colour(image: Image.Image) -> bool:
    return Image.getmodebase(image.mode) != "L"


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode[0] in DEEP_MODES:
        return np.asarray(image)
    return (
        np.asarray(image.convert("RGBA"))[..., :3] if _has_colour(image) else np.asarray(image.convert("L"))
    )


def _decode_still(path: Path) -> Iterator[np.ndarray]:
    with Image.open(path) as image:
        yield _pixels(image)


def _decode_pages(path: Path) -> Iterator[np.ndarray]:
    with Image.open(path) as image:
        yield from map(_pixels, ImageSequence.Iterator(image))


@contextmanager
def _open_video(path: Path) -> Iterator[Any]:
    import av

    try:
        # A playlist can pose as a video, and must not make FFmpeg fetch anything.
        with av.open(str(path), options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video or container.streams.video[0].format is None:
                raise _unreadable(path, "it has no video stream")
            yield container
    except av.FFmpegError as error:
        raise _unreadable(path, error.strerror) from error


def _pixel_format(stream: Any) -> str:
    name = stream.format.name
    return "gray" if name == "gray" else "gray16le" if name.startswith("gray") else "rgb24"


def _video_clip(path: Path) -> Clip:
    """Counts packets, which is quick, because many containers state no count or a wrong one."""
    with _open_video(path) as container:
        stream, n_frames, seconds = container.streams.video[0], 0, 0.0
        for packet in container.demux():
            if packet.size and not packet.is_discard:
                n_frames += packet.stream.index == stream.index
                end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                seconds = max(seconds, float(end * packet.time_base))
        stated = (container.duration or 0) / 1e6
        if seconds < 0.9 * stated - 1 / (stream.average_rate or 1):
            raise _unreadable(path, f"it ends after {seconds:.1f} of its {stated:.1f} seconds")
        form = _pixel_format(stream)
        return Clip(
            path, n_frames, (stream.height, stream.width), form == "rgb24", form == "gray16le", _decode_video
        )


def _decode_video(path: Path) -> Iterator[np.ndarray]:
    with _open_video(path) as container:
        stream = container.streams.video[0]
        form = _pixel_format(stream)
        for frame in container.decode(stream):
            yield frame.to_ndarray(format=form)


@contextmanager
def _open_array(path: Path, key: str | None) -> Iterator[tuple[IO[bytes], tuple[int, ...], bool, np.dtype]]:
    """The file at its first value, the shape, whether it is in Fortran order, and the number type."""
    with path.open("rb") if key is None else zipfile.Path(path, f"{key}.npy").open("rb") as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        yield file, *read_header(file)


def _choose_array(path: Path, key: str | None) -> tuple[str, np.ndarray | None]:
    """The name of a .npz file's frames, and its array `first` if it has one."""
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    if key is None:
        stacks = []
        for name in names:
            with _open_array(path, name) as (_, shape, _, _):
                stacks += [name] * (len(shape) >= 3)
        key = stacks[0] if len(stacks) == 1 else "frames"
    if key not in names:
        raise UserError(f"{path} holds {', '.join(names) or 'nothing'}. Name the frames with data.key=.")
    with np.load(path) as arrays:
        return key, arrays.get("first")


def _array_clip(path: Path, key: str | None) -> Clip:
    key, first = _choose_array(path, key) if path.suffix.lower() == ".npz" else (None, None)
    with _open_array(path, key) as (file, shape, fortran, dtype):
        if key is None and path.stat().st_size < file.tell() + math.prod(shape) * dtype.itemsize * (
            dtype != "O"
        ):
            raise _unreadable(path, "it is cut short")
    if dtype.kind not in "biuf":
        raise UserError(
            f"{path} holds {dtype} values, not pixels. Save one array of numbers, as np.stack gives."
        )
    planar = len(shape) > 3 and is_channels_first(shape[-3:])
    has_channels = len(shape) > 3 or (len(shape) == 3 and shape[2] in CHANNEL_COUNTS)
    frame_shape = shape[-3 if has_channels else -2 :]
    height, width, channels = (*frame_shape[planar:], frame_shape[0] if planar else 1, 1, 1)[:3]
    if not 2 <= len(shape) <= 5 or channels not in CHANNEL_COUNTS or 0 in shape:
        raise UserError(
            f"{path} holds an array shaped {shape}. Frames must be (n, height, width), with an optional "
            "axis of 1, 3 or 4 channels before the height or after the width."
        )
    if fortran:
        mend = "Save np.ascontiguousarray(frames), which streams."
        checks.fits_in_memory(f"{path}, in Fortran order,", 2 * math.prod(shape) * dtype.itemsize, mend)
    n_frames = math.prod(shape) // math.prod(frame_shape)
    starts = set(range(0, n_frames, shape[1] if len(shape) == 5 else n_frames))
    if first is not None:
        if first.size != n_frames:
            raise UserError(
                f"{path} has {n_frames:,} frames, but its array `first` has {first.size:,} values."
            )
        starts.update(np.flatnonzero(first).tolist())
    decode = partial(_decode_array, key=key, frame_shape=frame_shape, planar=planar)
    return Clip(
        path, n_frames, (height, width), channels > 1, dtype != np.uint8, decode, tuple(sorted(starts))
    )


def _decode_array(
    path: Path, key: str | None, frame_shape: tuple[int, ...], planar: bool
) -> Iterator[np.ndarray]:
    """Plain reads keep memory flat, unlike a memory map, and work inside a compressed archive."""
    with _open_array(path, key) as (file, shape, fortran, dtype):
        size = math.prod(frame_shape)
        frames: Any = (
            np.frombuffer(file.read(), dtype).reshape(shape, order="F").reshape(-1, size)
            if fortran
            else (
                np.frombuffer(file.read(size * dtype.itemsize), dtype)
                for _ in range(math.prod(shape) // size)
            )
        )
        for values in frames:
            frame = np.atleast_3d(values.reshape(frame_shape))
            frame = frame.transpose(1, 2, 0) if planar else frame
            yield frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]
