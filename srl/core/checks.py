"""Argument checks. Each returns its value, or names the key and what it accepts."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

from srl.core.errors import UserError
from srl.core.memory import available_bytes


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def count(key: str, value: Any, minimum: int = 1) -> int:
    if not _is_number(value) or not (isinstance(value, Integral) or value.is_integer()) or value < minimum:
        raise UserError(f"{key} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def pair(key: str, value: Any, minimum: int = 1) -> tuple[int, int]:
    """Two counts. One number stands for both."""
    values = value if isinstance(value, list | tuple) else (value, value)
    if len(values) != 2:
        raise UserError(f"{key} must be one number or a list of two, not {value!r}.")
    return count(key, values[0], minimum), count(key, values[1], minimum)


def number(key: str, value: Any, minimum: float = -math.inf) -> float:
    if not _is_number(value) or value < minimum:
        bound = "" if minimum == -math.inf else f" of at least {minimum:g}"
        raise UserError(f"{key} must be a number{bound}, not {value!r}.")
    return float(value)


def positive(key: str, value: Any) -> float:
    if not _is_number(value) or value <= 0:
        raise UserError(f"{key} must be a number above 0, not {value!r}.")
    return float(value)


def fraction(key: str, value: Any) -> float:
    if not _is_number(value) or not 0 <= value <= 1:
        raise UserError(f"{key} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise UserError(f"{key} must be true or false, not {value!r}.")
    return value


def choice[T](key: str, value: T, choices: Collection[T]) -> T:
    if value not in list(choices):
        raise UserError(f"{key} cannot be {value!r}. Choices: {', '.join(map(str, choices))}.")
    return value


def offer(typed: str, choices: Iterable[str]) -> str:
    """The end of a message about a mistyped name."""
    names = [name for name in choices if not name.startswith("_")]
    nearest = difflib.get_close_matches(typed, names, n=1)
    return (f"Did you mean {nearest[0]}? " if nearest else "") + f"Choices: {', '.join(names)}."


def fits_in_memory(what: str, size_bytes: float, fix: str) -> None:
    free = available_bytes()
    if size_bytes > free:
        raise UserError(f"{what} needs {size_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {fix}")
