"""LeRobot's format. Version 2 has files for each episode. Version 3 joins them, and lists their places."""

import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from srl.core.errors import UserError
from srl.core.observations import numbered
from srl.data.datasets import arrow
from srl.data.datasets.reader import (
    Column,
    Contents,
    Decode,
    Reader,
    check_length,
    clips_of,
    partial_dataset,
)
from srl.data.recording.clips import decode_picture, decode_video, reading

NUMBERS, WHOLE_NUMBERS = ("float", "int", "uint", "bool"), ("int", "uint")


class Episode(NamedTuple):
    number: int
    length: int
    table: Path
    video: Path | None
    start: float = 0.0  # seconds into the video


class LeRobotReader(Reader):
    def __init__(self, folder: Path) -> None:
        self.folder, self.info_file = folder, folder / "meta" / "info.json"
        if not self.info_file.is_file():
            raise UserError(f"data.path={folder} has no meta/info.json. Give a LeRobot dataset's top folder.")
        with reading(self.info_file):
            self.info = json.loads(self.info_file.read_bytes())
            version, storage = self.info["codebase_version"], self.info.get("storage_format") or "lerobot"
            if not version.startswith(("v2.", "v3.")) or storage != "lerobot":
                raise UserError(
                    f"{folder} has version {version} of the format {storage}. "
                    "Convert it to version 2 or 3 of LeRobot's Parquet and MP4."
                )
            features = dict(sorted(self.info["features"].items()))  # so that no default hangs on their order
            self.joined, self.half_step = version.startswith("v3."), 0.5 / self.info["fps"]
            self.cameras = [name for name in features if features[name]["dtype"] in ("video", "image")]
            self.columns = {
                name: Column(_labels(name, feature), feature["dtype"].startswith(WHOLE_NUMBERS))
                for name, feature in features.items()
                if feature["dtype"].startswith(NUMBERS)
            }
        self.state = self._under("observation")
        self.actions = self._first_of("action") or self._under("action")
        self.rewards = self._first_of("next.reward", "reward")
        self.terminated, self.truncated = self._first_of("next.done"), self._first_of("next.truncated")

    def _under(self, prefix: str) -> list[str]:
        return [name for name in self.columns if name.startswith(f"{prefix}.")]

    def _first_of(self, *names: str) -> list[str]:
        return [name for name in names if name in self.columns][:1]

    def read(self, camera: str, names: Sequence[str], n_episodes: int | None) -> Contents:
        episodes = self._episodes(camera, n_episodes)
        parts: list[tuple[Path, int, Decode]] = []
        pieces: dict[str, list[np.ndarray]] = {name: [] for name in (*names, "timestamp")}
        for table, group in itertools.groupby(episodes, lambda episode: episode.table):
            with reading(table):
                columns = arrow.read_columns(table, list({*pieces, "episode_index", "frame_index"}))
                rows = _rows_of(list(group), columns)
                for name, piece in pieces.items():
                    piece.append(columns[name][rows].reshape(len(rows), len(self.columns[name].labels)))
            parts.append((table, len(rows), partial(_pictures, camera, rows)))
        values = {name: np.concatenate(piece) for name, piece in pieces.items()}
        files = [self.info_file, *(table for table, _, _ in parts)]
        if episodes[0].video:
            parts = list(self._videos(episodes, values["timestamp"][:, 0]))
            files += [video for video, _, _ in parts] + self._episode_files()
        return Contents(clips_of(parts), [episode.length for episode in episodes], values, files)

    def _episode_files(self) -> list[Path]:
        meta = self.folder / "meta"
        return sorted(meta.glob("episodes/*/[!.]*.parquet")) if self.joined else [meta / "episodes.jsonl"]

    def _episodes(self, camera: str, count: int | None) -> list[Episode]:
        """The first `count`, whose files must all be there."""
        episodes: list[Episode] = []
        for file in self._episode_files():
            with reading(file):
                episodes += (self._joined_episodes if self.joined else self._single_episodes)(file, camera)
        with reading(self.info_file):
            wanted = min(count or math.inf, stated := int(self.info["total_episodes"]))
        episodes = sorted(episodes)[:count]
        if len(episodes) < wanted:
            lack = f"{self.folder / 'meta'} lists {len(episodes):,} of its {stated:,} episodes"
            raise partial_dataset(lack, len(episodes))
        check_length(self.folder, [episode.length for episode in episodes])
        for index, episode in enumerate(episodes):
            for path in (episode.table, episode.video):
                if path and not path.is_file():
                    raise partial_dataset(f"{path} is missing", index)
        return episodes

    def _single_episodes(self, file: Path, camera: str) -> Iterator[Episode]:
        for row in map(json.loads, filter(str.strip, file.read_text(encoding="utf-8-sig").split("\n"))):
            number = row["episode_index"]
            place = {"episode_index": number, "episode_chunk": number // self.info["chunks_size"]}
            video = self._path("video_path", video_key=camera, **place) if self._is_video(camera) else None
            yield Episode(number, int(row["length"]), self._path("data_path", **place), video)

    def _joined_episodes(self, file: Path, camera: str) -> Iterator[Episode]:
        stream, place = f"videos/{camera}", ("chunk_index", "file_index")
        names = [f"{kind}/{key}" for kind in ("data", stream) for key in (*place, "from_timestamp")]
        for table in arrow.tables(file, ["episode_index", "length", *names], arrow.LABEL_ROWS):
            for row in table.to_pylist():
                data = self._path("data_path", **{key: row[f"data/{key}"] for key in place})
                episode = Episode(row["episode_index"], row["length"], data, None)
                if self._is_video(camera):
                    keys = {key: row[f"{stream}/{key}"] for key in place}
                    video = self._path("video_path", video_key=camera, **keys)
                    episode = episode._replace(video=video, start=row[f"{stream}/from_timestamp"])
                yield episode

    def _is_video(self, camera: str) -> bool:
        return self.info["features"][camera]["dtype"] == "video"

    def _path(self, template: str, **fields: Any) -> Path:
        with reading(self.info_file):
            path = Path(self.info[template].format(**fields))
            if path.anchor or ".." in path.parts:
                raise ValueError(f"its {template} leaves the folder")
        return self.folder.absolute() / path

    def _videos(self, episodes: list[Episode], stamps: np.ndarray) -> Iterator[tuple[Path, int, Decode]]:
        """Episodes that follow each other in a video share one pass through it."""
        lengths = [episode.length for episode in episodes]
        times = stamps + np.repeat([episode.start for episode in episodes], lengths)
        owners = np.repeat(np.arange(len(episodes)), lengths)
        videos = np.unique([str(episode.video) for episode in episodes], return_inverse=True)[1]
        cuts = np.flatnonzero((np.diff(videos[owners]) != 0) | (np.diff(times) < 0)) + 1
        for owner, run in zip(owners[[0, *cuts]], np.split(times, cuts), strict=True):
            decode = partial(decode_video, choose=partial(_at_times, run, self.half_step))
            yield Path(episodes[owner].video or ""), len(run), decode


def _labels(name: str, feature: dict[str, Any]) -> tuple[str, ...]:
    """A feature's `names` may be a list, lists in a dict, the names of its axes, or missing."""
    stem, count = name.removeprefix("observation."), math.prod(feature["shape"])
    given = feature.get("names") or []
    if isinstance(given, dict):
        given = [
            part for key, inner in given.items() for part in (inner if isinstance(inner, list) else [key])
        ]
    labels = tuple(f"{stem}_{part}" for part in given)
    return labels if len(set(labels)) == len(labels) == count > 1 else numbered(stem, count)


def _rows_of(episodes: list[Episode], columns: dict[str, np.ndarray]) -> np.ndarray:
    """The rows of one table that hold these episodes, each whole and in order."""
    numbers, lengths = np.transpose([(episode.number, episode.length) for episode in episodes])
    rows = np.flatnonzero(np.isin(columns["episode_index"][:, 0], numbers))
    if not np.array_equal(columns["episode_index"][rows, 0], np.repeat(numbers, lengths)):
        raise ValueError(f"it should hold {lengths.sum():,} rows of episodes {numbers[0]} to {numbers[-1]}")
    counters = np.split(columns["frame_index"][rows, 0], np.cumsum(lengths)[:-1])
    if any((np.diff(counter) != 1).any() for counter in counters):
        raise ValueError("its frames are out of order")
    return rows


def _pictures(camera: str, rows: np.ndarray, path: Path) -> Iterator[np.ndarray]:
    tables = arrow.tables(path, [camera], arrow.IMAGE_ROWS)
    contents = (content for table in tables for content in table[f"{camera}.bytes"].to_pylist())
    yield from map(decode_picture, itertools.compress(contents, np.bincount(rows)))


def _at_times(times: np.ndarray, tolerance: float, frames: Iterable[Any]) -> Iterator[Any]:
    """The frame that is shown at each of these rising times, as LeRobot's own reader finds it."""
    frames, frame = iter(frames), None
    for time in times.tolist():
        while frame is None or frame.time < time - tolerance:
            if (frame := next(frames, None)) is None:
                raise ValueError(f"it ends before {time:.2f} s")
        if frame.time > time + tolerance or frame.is_corrupt:
            raise ValueError(f"it has no whole frame at {time:.2f} s")
        yield frame
