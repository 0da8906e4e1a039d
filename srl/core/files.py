"""Writes that leave either the old file or the new one, never a part."""

import errno
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FIXES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Make room there, or use another disk."),
    **dict.fromkeys((errno.EACCES, errno.EROFS), "Make it accessible, or use another folder."),
}


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Give a disk's error its fix, and `path` if it names none, as a failed write does not."""
    try:
        yield
    except OSError as error:
        if error.errno not in FIXES:
            raise
        raise type(error)(f"{error.strerror}: {error.filename or path}. {FIXES[error.errno]}") from error


def flush(path: Path) -> None:
    """Without this, a power cut can keep a rename and lose the contents."""
    with path.open("r+b") as written:
        os.fsync(written.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a sibling of `path` to write, and rename it into place if the block succeeds."""
    partial = path.with_name(f".partial-{path.name}")
    with explaining(path):
        try:
            yield partial
            flush(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def is_whole_archive(path: Path) -> bool:
    """Whether a .pt or .npz file is there and matches its checksums, which torch never looks at."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except PermissionError:
        raise
    except Exception:  # a damaged header can raise nearly anything
        return False
