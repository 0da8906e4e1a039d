"""Folders of results, stored under a hash of everything that determines them."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def _is_whole(folder: Path) -> bool:
    try:
        return json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["sizes"] == _sizes(folder)
    except (FileNotFoundError, ValueError):
        return False


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root

    def folder(self, kind: str, key: Any, fill: Callable[[Path], None]) -> tuple[Path, bool]:
        """The entry for `key`, and whether it was there. If many processes want it, one calls `fill`."""
        folder = self.root / kind / digest([FORMAT_VERSION, key])[:24]
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if _is_whole(folder):
                return folder, True
            partial = folder.with_suffix(".partial")
            for remains in (folder, partial):
                shutil.rmtree(remains, ignore_errors=True)
            partial.mkdir()
            try:
                fill(partial)
                manifest = json.dumps({"key": key, "sizes": _sizes(partial)}, indent=1)
                (partial / MANIFEST).write_text(manifest, encoding="utf-8")
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
        return folder, False
