"""Where the objects of some Atari games are, read from the console's RAM.

A factor is the centre of an object in pixels of the 160×210 screen, or NaN while that object is off it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan

PONG_ENEMY_APPEARS = 59  # in emulator frames


@dataclass(frozen=True)
class Factors:
    ranges: dict[str, tuple[float, float]]
    read: Callable[[bytes, int], Sequence[float]]  # from the RAM and the episode's emulator frame


def _pong(ram: bytes, frame: int) -> Sequence[float]:
    ball_x, enemy_y, player_y, _, _, ball_y = ram[49:55]
    ball = (ball_x - 48, ball_y - 12) if ball_y != 0 and ball_x > 49 else (nan, nan)
    # The enemy appears late, and between points it may leave the court by the top.
    enemy = enemy_y - 7 if enemy_y > 33 and frame >= PONG_ENEMY_APPEARS else nan
    return player_y - 5, enemy, *ball


def _breakout(ram: bytes, frame: int) -> Sequence[float]:
    # A lost ball falls on below the screen, and then reads 0 until it is served.
    ball = (ram[99] - 48, ram[101] + 11) if 0 < ram[101] < 186 else (nan, nan)
    return ram[72] - 39, *ball


def _freeway(ram: bytes, frame: int) -> Sequence[float]:
    # Cars wrap around behind the black strip on the left.
    return 197 - ram[14], *(x + 1.5 if x > 3 else nan for x in ram[108:118])


def _boxing(ram: bytes, frame: int) -> Sequence[float]:
    """The heads, which do not swing with the arms."""
    player_x, enemy_x, player_y, enemy_y = ram[32:36]
    return player_x + 11, player_y + 61, enemy_x + 11, enemy_y + 61


FACTORS = {
    "pong": Factors(
        {"player_y": (26, 202), "enemy_y": (26, 202), "ball_x": (0, 160), "ball_y": (30, 198)}, _pong
    ),
    "breakout": Factors({"player_x": (16, 152), "ball_x": (8, 152), "ball_y": (32, 196)}, _breakout),
    "freeway": Factors({"player_y": (18, 192)} | {f"car_{lane}_x": (4, 162) for lane in range(10)}, _freeway),
    "boxing": Factors(
        {"player_x": (40, 120), "player_y": (62, 150), "enemy_x": (40, 120), "enemy_y": (62, 150)}, _boxing
    ),
}
