"""One file of a recording: what its header says, and its frames, one at a time and upright."""

import io
import math
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from PIL import ExifTags, Image, ImageSequence

from srl.core import checks
from srl.core.errors import UserError
from srl.core.images import is_channels_first

IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".ppm")
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".wmv")
ARRAYS = (".npy", ".npz")
CHANNEL_COUNTS = (1, 3, 4)
DEEP_MODES = ("I", "F")  # the first letter of Pillow's modes with more than 8 bits
VIDEO_FORMATS = {1: ("gray", "gray16le"), 3: ("rgb24", "rgb48le"), 4: ("rgba", "rgba64le")}  # by channels


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path
    kind: str  # still, pages, video or array
    n_frames: int
    size: tuple[int, int]  # height, width
    channels: int  # grey, grey and alpha, RGB or RGBA
    deep: bool  # not uint8
    decode: Callable[[Path], Iterator[np.ndarray]]
    starts: tuple[int, ...] = (0,)  # of the episodes within it

    def frames(self) -> Iterator[np.ndarray]:
        """(height, width, channels), in the file's own number type."""
        count = 0
        with reading(self.path):
            for count, frame in enumerate(self.decode(self.path), 1):
                if frame.shape[:2] != self.size:
                    raise UserError(f"{self.path} changes size at frame {count}. Give all frames one size.")
                if frame.dtype.kind == "f" and not np.isfinite(frame).all():
                    raise UserError(f"{self.path} has NaN or infinity in frame {count}. Put 0 in its place.")
                if count > self.n_frames:
                    break
                yield np.atleast_3d(frame)
            if count != self.n_frames:
                raise ValueError(f"it should hold {self.n_frames:,} frames")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except FileNotFoundError as error:
        raise UserError(f"{path} does not exist.") from error
    except Exception as error:  # a damaged file can raise nearly anything
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        if isinstance(error, KeyError) and " " not in cause:
            cause = f"it lacks {cause}"
        raise UserError(f"{path} is damaged or cannot be read ({cause}). Copy or export it again.") from error


def open_clip(path: Path, key: str | None) -> Clip:
    """Reads headers, and a video's first frame. `key` names the array of frames in a .npz file."""
    with reading(path):
        if path.suffix.lower() in IMAGES:
            return _image_clip(path)
        return _video_clip(path) if path.suffix.lower() in VIDEOS else _array_clip(path, key)


def _image_clip(path: Path) -> Clip:
    with Image.open(path) as image:
        # A camera's JPEG may carry a preview as a second image.
        n_frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        kind, mode = "still" if n_frames == 1 else "pages", _mode(image)
        size, channels = image.size if _orientation(image) > 4 else image.size[::-1], Image.getmodebands(mode)
        if channels > 2 and n_frames == 1 and re.search(";16[BLN]", str(image.tile)):
            return Clip(path, kind, 1, size, channels, True, decode_video)  # Pillow drops the low byte
        return Clip(path, kind, n_frames, size, channels, mode[0] in DEEP_MODES, _decode_image)


def _mode(image: Image.Image) -> str:
    plain = ("L" if Image.getmodebase(image.mode) == "L" else "RGB") + "A" * image.has_transparency_data
    return image.mode if image.mode[0] in DEEP_MODES else plain


def _orientation(image: Image.Image) -> int:
    """EXIF's code, from 1 to 8. Pillow turns a TIFF's pages itself, and viewers ignore a broken tag."""
    with suppress(Exception):
        code = Image.Image.getexif(image)[ExifTags.Base.Orientation]  # PNG's own method decodes the pixels
        return code if code in range(1, 9) and image.format != "TIFF" else 1
    return 1


def _upright(frame: np.ndarray, transpose: bool, flip_rows: bool, flip_columns: bool) -> np.ndarray:
    frame = frame.swapaxes(0, 1) if transpose else frame
    return frame[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def _decode_image(path: Path) -> Iterator[np.ndarray]:
    # Given a path, Pillow maps a plain TIFF into memory, and scrambles one that is stored on its side.
    with path.open("rb") as file, Image.open(file) as image:
        for page in [image] if image.format == "MPO" else ImageSequence.Iterator(image):
            pixels, code = np.asarray(page.convert(_mode(page))), _orientation(page)
            yield _upright(pixels, code > 4, code in (3, 4, 7, 8), code in (2, 3, 6, 7))


def decode_picture(content: bytes) -> np.ndarray:
    """An image that is stored inside another file."""
    with Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "TIFF", "WEBP")) as image:
        return np.asarray(image.convert(_mode(image)))


def _open_video(path: Path) -> Any:
    import av

    # A playlist can pose as a video, and must not make FFmpeg fetch anything.
    return av.open(str(path), options={"protocol_whitelist": "file", "pattern_type": "none"})


def _video_clip(path: Path) -> Clip:
    """Counts packets, which is quick, because many containers state no count or a wrong one."""
    with _open_video(path) as container:
        if not container.streams.video or (first := next(decode_video(path), None)) is None:
            raise ValueError("it holds no video")
        stream, n_frames, seconds = container.streams.video[0], 0, 0.0
        for packet in container.demux():
            if packet.size and not packet.is_discard:
                n_frames += packet.stream.index == stream.index
                end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                seconds = max(seconds, float(end * packet.time_base))
        stated = (container.duration or 0) / 1e6
        if seconds < 0.9 * stated - 1 / (stream.average_rate or 1):
            raise ValueError(f"it ends after {seconds:.1f} of its {stated:.1f} seconds")
    return Clip(path, "video", n_frames, first.shape[:2], first.shape[2], first.itemsize > 1, decode_video)


def decode_video(path: Path, choose: Callable[[Any], Iterable[Any]] = iter) -> Iterator[np.ndarray]:
    """`choose` picks from PyAV's frames."""
    from av.video.reformatter import VideoReformatter

    converter = VideoReformatter()  # PyAV's shared one keeps threads, and hangs in a process forked later
    with _open_video(path) as container:
        form, (a, b, c, d) = None, (1, 0, 0, 1)
        for frame in choose(container.decode(video=0)):
            if form is None:
                parts = frame.format.components
                alpha = frame.format.has_palette or parts[-1].is_alpha
                form = VIDEO_FORMATS[4 if alpha else len(parts)][parts[0].bits > 8]
                # Players show the pixel at (x, y) at (ax + cy, bx + dy).
                if matrix := frame.side_data.get("DISPLAYMATRIX"):
                    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
            turn = (True, b < 0, c < 0) if abs(b) > abs(a) else (False, d < 0, a < 0)
            yield _upright(np.atleast_3d(converter.reformat(frame, format=form).to_ndarray()), *turn)


def _open_array(path: Path, key: str | None) -> IO[bytes]:
    return path.open("rb") if key is None else zipfile.Path(path, f"{key}.npy").open("rb")


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether it is in Fortran order, and the number type."""
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def _choose_array(path: Path, key: str | None) -> tuple[str, np.ndarray | None]:
    """The name of a .npz file's frames, and its array `first` if it has one."""
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        stacks = [name for name in names if len(_read_header(archive.open(f"{name}.npy"))[0]) >= 3]
        if (key := key or (stacks[0] if len(stacks) == 1 else "frames")) not in names:
            raise UserError(f"{path} holds {', '.join(names) or 'nothing'}. Name the frames with data.key=.")
        return key, npy.read_array(archive.open("first.npy")) if "first" in names else None


def _array_clip(path: Path, key: str | None) -> Clip:
    key, first = _choose_array(path, key) if path.suffix.lower() == ".npz" else (None, None)
    with _open_array(path, key) as file:
        shape, fortran, dtype = _read_header(file)
        if dtype.kind not in "biuf":
            raise UserError(f"{path} holds {dtype} values, not pixels. Save one array, as np.stack gives.")
        n_bytes = math.prod(shape) * dtype.itemsize
        if key is None and path.stat().st_size < file.tell() + n_bytes:
            raise ValueError("it is cut short")
    planar = len(shape) > 3 and is_channels_first(shape[-3:])
    has_channels = len(shape) > 3 or (len(shape) == 3 and shape[2] in CHANNEL_COUNTS)
    frame_shape = shape[-3 if has_channels else -2 :]
    height, width, channels = (*frame_shape[planar:], frame_shape[0] if planar else 1, 1, 1)[:3]
    if not 2 <= len(shape) <= 5 or channels not in CHANNEL_COUNTS or 0 in shape:
        raise UserError(f"{path} holds an array shaped {shape}. Save (n, height, width[, 1, 3 or 4]).")
    if fortran:
        checks.fits_in_memory(f"{path}, in Fortran order,", 2 * n_bytes, "Save np.ascontiguousarray(frames).")
    n_frames = math.prod(shape) // math.prod(frame_shape)
    starts = np.arange(0, n_frames, shape[1] if len(shape) == 5 else n_frames)
    if first is not None:
        if first.size != n_frames:
            raise UserError(f"{path} has {n_frames:,} frames, but {first.size:,} values in `first`.")
        starts = np.union1d(starts, np.flatnonzero(first))

    def decode(path: Path) -> Iterator[np.ndarray]:
        """Plain reads keep memory flat, unlike a memory map, and work inside a compressed archive."""
        with _open_array(path, key) as file:
            _read_header(file)
            for _ in range(n_reads := 1 if fortran else n_frames):
                values = np.frombuffer(file.read(n_bytes // n_reads), dtype)
                frames = (values.reshape(shape, order="F") if fortran else values).reshape(-1, *frame_shape)
                yield from np.moveaxis(frames, 1, -1) if planar else frames

    return Clip(path, "array", n_frames, (height, width), channels, dtype != np.uint8, decode, tuple(starts))
