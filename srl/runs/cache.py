"""Folders of results, stored under a hash of everything that determines them."""

import hashlib
import json
import re
import shutil
import uuid
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from srl.core.files import explaining, flush

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
KINDS = ("frames", "encoders")
LARGEST_HASHED = 32_000_000  # bytes; larger files go by their size, so that a hit stays quick


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST]


def _contents(folder: Path) -> dict[str, Any]:
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in _files(folder)}
    digests = {name: file_digest(folder / name) for name, size in sizes.items() if size <= LARGEST_HASHED}
    return {"sizes": sizes, "digests": digests}


def _manifest(folder: Path) -> dict[str, Any]:
    """Empty if it is missing, cut or not ours."""
    with suppress(FileNotFoundError, ValueError):
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if isinstance(manifest, dict) and {"key", "sizes"} <= manifest.keys():
            return manifest
    return {}


def _build(folder: Path, key: Any, fill: Callable[[Path], None]) -> None:
    partial = folder.with_suffix(".partial")
    for remains in (folder, partial):
        shutil.rmtree(remains, ignore_errors=True)
    partial.mkdir()
    try:
        fill(partial)
        for path in _files(partial):
            flush(path)
        manifest = json.dumps({"key": key, **_contents(partial)}, indent=1)
        (partial / MANIFEST).write_text(manifest, encoding="utf-8")
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _is_entry(folder: Path) -> bool:
    """Whole, damaged or unfinished, and of any format version."""
    return (
        bool(re.fullmatch(r"[0-9a-f]{24}(\.partial)?", folder.name))
        and folder.is_dir()
        and not folder.is_symlink()
        and (folder.with_suffix(".lock").is_file() or bool(_manifest(folder)))
    )


def entry_size(folder: Path) -> int:
    """In bytes, or 0 if a running job has just renamed it."""
    with suppress(FileNotFoundError):
        return sum(path.lstat().st_size for path in _files(folder))
    return 0


def remove_entry(folder: Path) -> bool:
    """Delete one of `Cache.entries`, unless it is being written or read. Returns whether it is gone."""
    try:
        with explaining(folder), FileLock(folder.with_suffix(".lock")).acquire(blocking=False):
            for lease in folder.parent.glob(f"{folder.stem}.*.lease"):
                FileLock(lease).acquire(blocking=False).lock.release()
                lease.unlink(missing_ok=True)  # its process was killed
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)
    except Timeout:
        return False
    return True


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._leases = ExitStack()
        weakref.finalize(self, self._leases.close)

    def folder(self, kind: str, key: Any, fill: Callable[[Path], None]) -> tuple[Path, bool]:
        """The entry for `key`, and whether it was there. If many processes want it, one calls `fill`.

        It counts as in use until `release`, or until this object is gone.
        """
        folder = self.root / kind / digest([FORMAT_VERSION, key])[:24]
        with explaining(self.root):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                cached = _contents(folder).items() <= _manifest(folder).items()
                if not cached:
                    _build(folder, key, fill)
                # A lock for each reader, as filelock has no shared one that ends with its process.
                lease = folder.with_suffix(f".{uuid.uuid4().hex}.lease")
                self._leases.callback(lease.unlink, missing_ok=True)
                self._leases.enter_context(FileLock(lease, thread_local=False))
        return folder, cached

    def release(self) -> None:
        self._leases.close()

    def entries(self, kind: str) -> list[Path]:
        return sorted(filter(_is_entry, (self.root / kind).glob("*")))
