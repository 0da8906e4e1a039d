"""Matches the rows of a labels file to frames. The orders can differ: text sorts take10 before take2."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from srl.core.errors import UserError

COUNTERS = ("frame", "frameid", "frameindex", "framenumber", "index")
Takes = Mapping[Path, int]  # the recording's folders of images or files of many frames, with their lengths


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def frame_order(
    path: Path, header: list[str], columns: list[list[str]], files: Sequence[Path], takes: Takes
) -> np.ndarray:
    """For each frame, its row."""
    suffixes = tuple({file.suffix.lower() for file in files})
    for cells in columns:
        if all(cell.lower().endswith(suffixes) for cell in cells) and len(set(cells)) == len(cells):
            return _order_by_file(path, cells, files)
    named = dict(zip(map(squeezed, header), columns, strict=True))
    numbered = {name: numbers for name in ("episode", *COUNTERS) if (numbers := _whole(named.get(name, [])))}
    counters = [numbered[name] for name in COUNTERS if name in numbered]
    for name, cells in named.items():
        if (name == "episode" or not _whole(cells[:1])) and (places := _places(path, cells, takes)):
            return np.lexsort([_frames_within(places, counters) or range(len(cells)), places])
    # Names that the recording does not know say only which rows belong together.
    names = named["episode"] if all(named.get("episode", [""])) else [""] * len(columns[0])
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(names))}
    _check_known_names(path, list(ranks), takes)
    episodes = numbered.get("episode") or [ranks[name] for name in names]
    return _order_by_numbers(path, episodes, _frames_within(episodes, counters))


def _whole(cells: list[str]) -> list[int] | None:
    """NumPy and pandas may write 3 as 3.0 or 3.00e+00."""
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return None
    return list(map(int, numbers)) if all(map(float.is_integer, numbers)) else None


def _check_known_names(path: Path, names: list[str], takes: Takes) -> None:
    """One mistyped name must not make the others count for nothing."""
    places = {take.stem.lower(): place for place, take in enumerate(takes)}
    found = {name: places.get(PureWindowsPath(name).stem.lower()) for name in names}
    known = [place for place in found.values() if place is not None]
    strays = [name for name in names if found[name] is None]
    if strays and known != sorted(known):
        raise UserError(
            f"{path} names the episodes' folders or files, but there is none called {strays[0]!r}."
        )


def _frames_within(episodes: list[int], counters: list[list[int]]) -> list[int] | None:
    """The first counter that tells each episode's rows apart."""
    return next((c for c in counters if len(set(zip(episodes, c, strict=True))) == len(c)), None)


def _order_by_numbers(path: Path, episodes: list[int], frames: list[int] | None) -> np.ndarray:
    """An episode's number may be a mere name, and frames may be counted in takes that were later cut."""
    as_written, n_episodes = np.arange(len(episodes)), len(set(episodes))
    if frames is None and np.count_nonzero(np.diff(episodes)) >= n_episodes:
        return as_written  # the numbers come round again, as when two sessions are joined
    by_episode = np.lexsort([frames or range(len(episodes)), episodes])
    by_frame = [np.argsort(frames)] if frames and len(set(frames)) == len(frames) else []
    if any(np.array_equal(order, as_written) for order in (by_episode, *by_frame)):
        return as_written
    counted = max(episodes) - min(episodes) == n_episodes - 1 or episodes == sorted(episodes)
    if np.array_equal(by_episode, by_frame[0]) if by_frame else counted:
        return by_episode
    raise UserError(
        f"The rows of {path} are out of order, and its episode and frame numbers leave the right one open. "
        "Put the name of each frame's folder or file in the episode column."
    )


def _places(path: Path, cells: list[str], takes: Takes) -> list[int] | None:
    """Each row's place among the takes, if these cells are their names."""
    counts = Counter(cells)
    if len(counts) != len(takes):
        return None
    given = {cell: PureWindowsPath(cell).name.lower() for cell in counts}
    for names in ([take.name.lower() for take in takes], [take.stem.lower() for take in takes]):
        places = {name: place for place, name in enumerate(names)}
        if len(places) == len(takes) and set(given.values()) == set(places):
            lengths = list(takes.items())
            for cell, count in counts.items():
                take, length = lengths[places[given[cell]]]
                if count != length:
                    raise UserError(
                        f"{path} has {count:,} rows for {cell}, and {take} has {length:,} frames. "
                        "Give one row for each frame."
                    )
            return [places[given[cell]] for cell in cells]
    return None


def _order_by_file(path: Path, cells: list[str], files: Sequence[Path]) -> np.ndarray:
    """Paths are compared by their last parts, as few as tell the frames apart."""
    depth = 1
    while len({file.parts[-depth:] for file in files}) < len(files):
        depth += 1
    rows = {PureWindowsPath(*PureWindowsPath(cell).parts[-depth:]): row for row, cell in enumerate(cells)}
    names = [PureWindowsPath(*file.parts[-depth:]) for file in files]
    for name in (name for name in names if name not in rows):
        raise UserError(f"{path} names the frames' files, but has no row for {name.as_posix()}.")
    return np.array([rows[name] for name in names])
