"""Minari's format: HDF5, Arrow or Parquet.

Minari's own reader decodes every camera of a whole episode at once, and may build the env that a dataset
names. This one takes only the chosen columns, a few frames at a time, and runs no code.
"""

import json
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from gymnasium import spaces
from minari.serialization import deserialize_space
from minari.storage.datasets_root_dir import get_dataset_path

from srl.core.errors import UserError
from srl.core.images import is_channels_first, lay_out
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
from srl.data.recording.clips import decode_picture, reading
from srl.data.recording.footage import MAX_FRAMES

MIN_SIDE = 5  # a smaller array is a matrix of the state, not an image
BLOCK_BYTES = 8_000_000
FORMATS = ("hdf5", "arrow", "parquet")
OUTCOMES = ("rewards", "terminations")


class _Hdf5:
    """One file, with a group for each episode."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "main_data.hdf5"
        with reading(self.path), h5py.File(self.path) as file:
            self.groups = set(file)

    def file_of(self, episode: int) -> Path | None:
        return self.path if f"episode_{episode}" in self.groups else None

    def infos(self, path: Path) -> dict[str, np.ndarray]:
        with h5py.File(path) as file:
            arrays = _arrays(file["episode_0"].get("infos", {}), "infos")
            return {name: array[:1] for name, array in arrays if len(array) > len(file["episode_0/rewards"])}

    def columns(self, names: Sequence[str], episode: int, path: Path) -> dict[str, np.ndarray]:
        with h5py.File(path) as file:
            group = file[f"episode_{episode}"]
            found = {name: array[()] for name in names if (array := _find(group, name)) is not None}
        # Arrow has a row for the last frame too, which is padded where nothing followed it.
        frames = len(found["rewards"]) + 1
        return {
            name: np.resize(array, (frames, *array.shape[1:])) if _follows(name, array, frames) else array
            for name, array in found.items()
        }

    def stored_frames(self, camera: str, rows: int, episode: int, path: Path) -> Iterator[Any]:
        with h5py.File(path) as file:
            array = _find(file[f"episode_{episode}"], camera)
            for start in range(0, len(array), rows):
                block = array[start : start + rows]
                yield from block if block.ndim > 2 else map(bytes, block)


def _follows(name: str, array: np.ndarray, frames: int) -> bool:
    return not name.startswith(("observations", "infos")) and len(array) == frames - 1


def _arrays(group: Any, name: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(group, h5py.Dataset):
        for key in group:
            yield from _arrays(group[key], f"{name}.{key.removeprefix('_index_')}")
    elif group.ndim:
        yield name, group


def _find(group: Any, name: str) -> Any:
    """A key may hold dots itself, so the name cannot simply be split."""
    top = name.partition(".")[0]
    plain = group.get(name.replace(".", "/"))
    return dict(_arrays(group.get(top, {}), top)).get(name) if plain is None else plain


class _Arrow:
    """A folder for each episode."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self.folder, self.suffix = folder, suffix

    def file_of(self, episode: int) -> Path | None:
        path = self.folder / str(episode) / f"part-0.{self.suffix}"
        return path if path.is_file() else None

    def infos(self, path: Path) -> dict[str, np.ndarray]:
        table = next(arrow.tables(path, ["infos", "rewards"], 1))
        return {name: arrow.to_numpy(table[name]) for name in table.column_names if name.startswith("infos.")}

    def columns(self, names: Sequence[str], episode: int, path: Path) -> dict[str, np.ndarray]:
        return arrow.read_columns(path, names)

    def stored_frames(self, camera: str, rows: int, episode: int, path: Path) -> Iterator[Any]:
        for table in arrow.tables(path, [camera], rows):
            block = arrow.to_numpy(table[camera])
            yield from block[:, 0] if block.dtype == object else block


class MinariReader(Reader):
    def __init__(self, name: str) -> None:
        """`name` is an id under Minari's own folder, or a dataset's folder."""
        own = Path(name).expanduser()
        self.folder = ((own if (own / "data").is_dir() else get_dataset_path(name)) / "data").absolute()
        if not self.folder.is_dir():
            raise UserError(f"data.id={name} is not at {self.folder.parent}. Run minari download {name}.")
        self.description = self.folder / "metadata.json"
        if not self.description.is_file():
            raise partial_dataset(f"{self.description} is missing", 0)
        with reading(self.description):
            stated = json.loads(self.description.read_bytes())
            self.n_episodes, self.n_steps = int(stated["total_episodes"]), int(stated["total_steps"])
            if (form := stated["data_format"]) not in FORMATS:
                raise ValueError(f"its data_format is {form!r}, not one of {', '.join(FORMATS)}")
            seen = dict(_leaves(deserialize_space(stated["observation_space"]), "observations"))
            done = dict(_leaves(deserialize_space(stated["action_space"]), "actions"))
        check_length(self.folder.parent, [min(self.n_steps, 1)])
        self.storage = _Hdf5(self.folder) if form == "hdf5" else _Arrow(self.folder, form)
        self.shapes = {name: space.shape for name, space in seen.items() if _is_image(space.shape)}
        with reading(path := self._file(0)):
            infos = {name: row for name, row in self.storage.infos(path).items() if row.dtype.kind in "biuf"}
        parts = {name: space for name, space in (seen | done).items() if name not in self.shapes}
        self.columns = {name: _column(name, space) for name, space in parts.items()}
        self.columns |= {name: Column(numbered(_stem(name), row.size)) for name, row in infos.items()}
        self.state = [name for name in self.columns if name not in done]
        self.columns |= {name: Column((name,)) for name in OUTCOMES}
        self.cameras, self.actions = list(self.shapes), list(done)
        self.rewards, self.terminated = ["rewards"], ["terminations"]

    def _file(self, episode: int) -> Path:
        if not (path := self.storage.file_of(episode)):
            raise partial_dataset(f"{self.folder} lacks episode {episode}", episode)
        return path

    def read(self, camera: str, names: Sequence[str], n_episodes: int | None) -> Contents:
        parts: list[tuple[Path, int, Decode]] = []
        pieces: dict[str, list[np.ndarray]] = {name: [] for name in names}
        n_frames = 0
        for episode in range(min(n_episodes or self.n_episodes, self.n_episodes)):
            with reading(path := self._file(episode)):
                columns = self.storage.columns(list({*names, "rewards"}), episode, path)
                length = len(columns["rewards"])
                for name, piece in pieces.items():
                    shape = length, len(self.columns[name].labels)
                    absent = name.startswith("infos.") and np.size(columns.get(name, ())) != math.prod(shape)
                    piece.append(np.full(shape, np.nan) if absent else columns[name].reshape(shape))
            parts.append((path, length, partial(self._frames, camera, episode)))
            if (n_frames := n_frames + length) > MAX_FRAMES:
                break  # to be refused at once
        check_length(self.folder.parent, lengths := [length for _, length, _ in parts])
        if len(parts) == self.n_episodes and (found := n_frames - len(parts)) < self.n_steps:
            raise partial_dataset(f"{self.folder} holds {found:,} of its {self.n_steps:,} steps", 0)
        values = {name: np.concatenate(piece) for name, piece in pieces.items()}
        return Contents(clips_of(parts), lengths, values, [self.description, *(part[0] for part in parts)])

    def _frames(self, camera: str, episode: int, path: Path) -> Iterator[np.ndarray]:
        """A stack of frames is laid out in a row, as `env=gym` shows one."""
        shape = self.shapes[camera]
        for stored in self.storage.stored_frames(camera, 1 + BLOCK_BYTES // math.prod(shape), episode, path):
            yield decode_picture(stored) if isinstance(stored, bytes) else lay_out(stored.reshape(shape))


def _leaves(space: spaces.Space, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(inner, f"{name}.{key}")
    elif not isinstance(space, spaces.Text):
        yield name, space


def _is_image(shape: tuple[int, ...]) -> bool:
    sides = shape[-2:] if len(shape) == 2 or is_channels_first(shape[-3:]) else shape[-3:-1]
    return len(shape) >= 2 and min(sides) >= MIN_SIDE


def _stem(name: str) -> str:
    return name.removeprefix("observations.").replace("infos.", "info_", 1).replace(".", "_")


def _column(name: str, space: Any) -> Column:
    labels = numbered(_stem(name), math.prod(space.shape))
    if isinstance(space, spaces.Discrete):
        return Column(labels, discrete=True, bounds=(space.start, space.start + space.n - 1))
    if isinstance(space, spaces.Box):
        return Column(labels, bounds=(space.low.ravel(), space.high.ravel()))
    return Column(labels)
