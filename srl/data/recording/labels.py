"""The factors and episodes of a recording, from a table with one row a frame."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from natsort import natsorted

from srl.core.checks import offer
from srl.core.errors import UserError
from srl.data.recording.clips import IMAGES
from srl.data.recording.table import MISSING, UNIT, is_number, number, read_table

NUMBERED = "(?: ?(?:id|idx|index|no|nr|num|number|count|counter))"
TICKS = "t|i|n|id|idx|index|nr|num|number|ms|n?sec|second|elapsed|clock|tick|seq|sample|trial|take|video"
ROLES = {
    "unnamed": "|unnamed 0|index level 0",
    "episodes": f"episode(?:{NUMBERED}| name)?|ep{NUMBERED}",
    "counter": f"frame{NUMBERED}?|index|idx",
    "time": f"(?:date|(?:date ?)?time(?: ?stamp)?)(?: {UNIT}| utc)?",
    # These may be measurements, as reaction_time is, and count as factors unless they keep rising.
    "time or counter": f"(?:.* )?(?:{TICKS}|frame|time|(?:time)?(?:step|stamp))s?{NUMBERED}?(?: {UNIT})?",
}
Takes = Mapping[Path, int]  # the recording's folders of images or files of many frames, with their lengths


class Labels(NamedTuple):
    names: tuple[str, ...]
    values: np.ndarray  # float64 (frames, factors), NaN where undefined
    first: np.ndarray  # true where an episode starts
    skipped: list[str]  # each other column, with the reason
    named: dict[str, np.ndarray]  # (frames, columns), for each key that named columns
    words: list[str]  # of the actions, by their numbers, if they were given as words


def read_labels(
    path: Path,
    n_frames: int,
    files: Sequence[Path] = (),
    decimal: str | None = None,
    gaps: bool = False,
    takes: Takes | None = None,
    named: Mapping[str, Sequence[str]] | None = None,
) -> Labels:
    """With `gaps`, an empty cell is an undefined factor. Columns that are `named` are no factors."""
    table = read_table(path)
    if not gaps or len(table) != n_frames:  # else an empty row is a frame with no factor, as pandas writes it
        table = table[table.ne("").any(axis=1)]
    if len(table) == n_frames + 1 and not any(map(is_number, table.iloc[0])):
        table = table.iloc[1:]  # units or descriptions
    if len(table) != n_frames:
        wordy = [line for line, *cells in table.itertuples() if not any(map(is_number, cells))]
        raise UserError(
            f"{path} has {len(table):,} rows below its header, and the recording has {n_frames:,} frames. "
            f"{f'Line {wordy[0]} holds no number. ' if wordy else ''}Give one row for each frame."
        )
    numbers = table.map(number, decimal=decimal or _decimal_mark(path, table))
    chosen = {key: _named(path, key, names, table) for key, names in (named or {}).items() if names}
    apart = {key: numbers[names] for key, names in chosen.items()}
    words: list[str] = []
    for key, names in chosen.items():
        if key == "actions" and len(names) == 1 and not table[names[0]].map(_starts_as_number).any():
            apart[key], words = _numbered_words(table[names[0]])
        else:
            for name in names:
                _check_factor(path, table[name], numbers[name], gaps=True)
    others = ~table.columns.isin([name for names in chosen.values() for name in names])
    table, numbers = table.loc[:, others], numbers.loc[:, others]
    roles = np.array([_role(name, cells) for name, cells in table.items()], str)
    episodes = table.loc[:, roles == "episodes"].assign(fallback="").iloc[:, 0]
    episodes = episodes.mask(episodes == "").ffill().fillna("")  # a merged cell names its episode once
    # Time may start again with no sign of an episode, so it orders only rows that are plainly out of order.
    shuffled = (roles == "time") & (numbers.diff().lt(0).mean().to_numpy() > 0.25)
    counters = numbers.loc[:, (roles == "counter") | shuffled].dropna(axis=1)
    lines = (
        _join_names(path, table.loc[:, roles != "factor"], counters, dict.fromkeys(files, 1))
        or _join_names(path, table.loc[:, roles == "text"].assign(episode=episodes), counters, takes or {})
        or _join_numbers(path, episodes, counters, len(takes or {}))
    )
    numbers, first = numbers.loc[lines], episodes[lines].ne(episodes[lines].shift()).to_numpy()
    falls, rises = (np.sum(sign * numbers.diff()[~first].to_numpy() > 0, axis=0) for sign in (-1, 1))
    used = (roles == "factor") | ((roles == "time or counter") & (4 * falls > rises))
    if not (used.any() or "episodes" in roles or apart):
        raise UserError(f"{path} has no named column of numbers, apart from times and counters. Add one.")
    for name in (factors := numbers.loc[:, used]):
        if list(table).count(name) > 1:
            raise UserError(f"{path} has two columns named {name}. Rename one.")
        _check_factor(path, table[name], factors[name], gaps)
    skipped = [f"{table.columns[index] or index + 1} ({roles[index]})" for index in np.flatnonzero(~used)]
    in_order = {key: columns.loc[lines].to_numpy(float) for key, columns in apart.items()}
    return Labels(tuple(factors), factors.to_numpy(float), first, skipped, in_order, words)


def _named(path: Path, key: str, names: Sequence[str], table: pd.DataFrame) -> list[str]:
    """`push` also names `push_0`, `push_1` and so on."""
    chosen: list[str] = []
    for name in names:
        parts = natsorted(column for column in table if re.fullmatch(rf"{re.escape(name)}_\d+", column))
        chosen += [name] if name in table else parts
        if name not in table and not parts:
            raise UserError(f"{path} has no column {name}, which data.{key} names. {offer(name, table)}")
    chosen = list(dict.fromkeys(chosen))
    if (columns := table[chosen].columns).has_duplicates:
        raise UserError(f"{path} has two columns named {columns.value_counts().idxmax()}. Rename one.")
    if key == "rewards" and len(chosen) > 1:
        raise UserError(f"data.rewards names {len(chosen)} columns of {path}. Name one.")
    return chosen


def _numbered_words(cells: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    """Each cell's place among the sorted words, or NaN if it is empty."""
    plain = cells.str.normalize("NFKC").str.lower()
    words = sorted(set(plain) - {""})
    return plain.map({word: place for place, word in enumerate(words)}).to_frame(), words


def _starts_as_number(cell: str) -> bool:
    return bool(re.match(r"[-−+.,]*\d", cell))


def _decimal_mark(path: Path, table: pd.DataFrame) -> str:
    """The only mark with which some number can be read. Where nothing tells, 1.234 has a decimal point."""
    commas = [cell for cell in table.to_numpy().flat if "," in cell and is_number(cell)]
    if any(np.isnan(number(cell)) for cell in commas):
        return ","
    if commas and not any(np.isnan(number(cell, ",")) and is_number(cell) for cell in table.to_numpy().flat):
        raise UserError(f"{path} holds {commas[0]}. Say which mark is decimal: data.decimal=comma or point.")
    return "."


def _role(name: str, cells: pd.Series) -> str:
    """Numbers with units count as numbers, so that their column is refused and not passed over as text."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*", " ", name))).lower()
    role = next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, words)), "factor")
    filled = cells[~cells.str.lower().isin(MISSING)].head(1000).str.lower()
    numeric = filled.str.replace(rf"(?<=\d) ?{UNIT}$", "", regex=True).map(is_number).astype(bool)
    if role == "factor" and filled.map(number).gt(1e9).all():  # as Unix time is
        role = "time or counter"
    return "text" if role in ("factor", "time or counter") and not numeric.mean() >= 0.5 else role


def _check_factor(path: Path, cells: pd.Series, values: pd.Series, gaps: bool) -> None:
    for line, cell in cells[~values.abs().lt(1e38)].items():
        where = f"{path}, line {line}, column {cells.name}"
        if cell.lower() not in MISSING:
            raise UserError(f"{where}: {cell!r} is not a number, or is infinite. Correct it.")
        if not gaps:
            raise UserError(f"{where}: the value is empty or NaN. Fill it in, or set data.label_gaps=true.")


def _join_names(path: Path, keys: pd.DataFrame, counters: pd.DataFrame, sizes: Takes) -> list[int]:
    """Each frame's line, if a column names these files or folders, with the parents that tell them apart."""
    depth = next(depth for depth in count(1) if len({place.parts[-depth:] for place in sizes}) == len(sizes))
    names, needed = ["/".join(place.parts[-depth:]).lower() for place in sizes], list(sizes.values())
    known = {form: place for place, name in enumerate(names) for form in (name.rsplit(".", 1)[0], name)}
    for cells in (cells for _, cells in keys.items() if cells.nunique() == len(sizes) > 1):
        given = cells.str.lower().str.split(r"[\\/]").str[-depth:].str.join("/")
        places = given.map(known)
        n_rows = places.value_counts().reindex(range(len(sizes)), fill_value=0)
        if n_rows.eq(needed).all():
            return _sort(places.to_numpy(), counters)[0]
        mistyped = not is_number(cells.iloc[0]) and n_rows.gt(0).mean() > 0.5
        if n_rows.all() or mistyped or (cells.is_unique and given.str.endswith(IMAGES).all()):
            at = n_rows.ne(needed).argmax()
            raise UserError(f"{path} has {n_rows[at]} rows for {names[at]}. Give one for each frame.")
    return []


def _join_numbers(path: Path, episodes: pd.Series, counters: pd.DataFrame, n_takes: int) -> list[int]:
    """Each frame's line, by episode and frame numbers. Either may start again, or be a mere name."""
    ranks, as_written = episodes.str.replace(",", ".").map(number).to_numpy(), list(episodes.index)
    gapless = np.ptp(ranks) == len(set(ranks)) - 1
    grouped = episodes.ne(episodes.shift()).sum() == episodes.nunique()
    if np.isnan(ranks).any() or (n_takes == 1 and grouped and not gapless):
        names = natsorted(episodes.unique()) if episodes.is_monotonic_increasing else episodes.unique()
        ranks, gapless = pd.Index(names).get_indexer(episodes), True
    lines, frames = _sort(ranks, counters)
    throughout = frames is not None and frames.is_unique  # it may count through the whole recording
    if lines == as_written or (throughout and frames.is_monotonic_increasing):
        return as_written
    if frames is None and not grouped:
        return as_written  # the numbers come round again, as when two sessions are joined
    if frames[lines].is_monotonic_increasing if throughout else gapless or all(np.diff(ranks) >= 0):
        return lines
    raise UserError(f"{path} leaves the frames' order open. Sort its rows, or name each frame's file.")


def _sort(ranks: np.ndarray, counters: pd.DataFrame) -> tuple[list[int], Any]:
    """The lines by rank, then by the first counter that tells a rank's rows apart; and that counter."""
    usable = (cells for _, cells in counters.items() if pd.MultiIndex.from_arrays([ranks, cells]).is_unique)
    frames = next(usable, None)
    return list(counters.index[np.lexsort([ranks] if frames is None else [frames, ranks])]), frames
