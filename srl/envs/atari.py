"""Atari games straight on the emulator, with every protocol option explicit."""

import difflib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from ale_py import Action, ALEInterface, LoggerMode, roms

from srl.core import checks
from srl.core.errors import UserError
from srl.core.observations import Extra, ObservationSpec, Preprocessing
from srl.envs.atari_factors import FACTORS
from srl.envs.atari_scores import RANDOM_AND_HUMAN, spelling
from srl.envs.base import FrameEnv


def _rom_id(game: str) -> str:
    by_spelling = {spelling(name): name for name in roms.get_all_rom_ids()}
    given = spelling(str(game))
    if given not in by_spelling:
        nearest = difflib.get_close_matches(given, by_spelling, n=5, cutoff=0)
        raise UserError(
            f"env.game cannot be {game!r}. Nearest: {', '.join(map(by_spelling.__getitem__, nearest))}."
        )
    return by_spelling[given]


def _joystick_parts(names: Sequence[str]) -> np.ndarray:
    """(parts, actions): the stick's three positions on each axis, and the button's two."""
    parts = []
    for words in (("UP", "DOWN"), ("LEFT", "RIGHT"), ("FIRE",)):
        pressed = np.array([[word in name for name in names] for word in words])
        parts += [*pressed, ~pressed.any(axis=0)]
    return np.array([part for part in parts if 0 < part.sum() < len(names)], bool).reshape(-1, len(names))


def _rarer(
    before: np.ndarray, shades_before: np.ndarray, screen: np.ndarray, shades: np.ndarray
) -> np.ndarray:
    """Where two screens differ, `screen` takes the colour that it has less of. `shades` index the palette.

    The usual maximum mixes new colours at the edges of what moves, and hides dark things that flicker.
    """
    old, new = shades_before.ravel(), shades.ravel()
    changed, counts = np.flatnonzero(old != new), np.bincount(new[::7], minlength=256)
    kept = changed[counts[old[changed]] < counts[new[changed]]]
    screen.reshape(len(new), -1)[kept] = before.reshape(len(new), -1)[kept]
    return screen


class Atari(FrameEnv):
    """Any game with its minimal action set. An episode is a whole game, and rewards are its raw score.

    A game with known factors also gives `info["ram"]`, which holds the labels of the AtariARI probes.
    """

    slow_to_step = True
    flickers = True  # many games draw some objects on alternate frames only

    def __init__(
        self,
        game: str = "breakout",
        frame_skip: int = 4,
        max_noops: int = 30,
        sticky: float = 0.0,
        max_steps: int = 27_000,
        grey: bool = True,
        size: Sequence[int] | int | None = 80,
        pooling: str = "max",
        last_action: bool = False,
        render_mode: str | None = None,
    ) -> None:
        """With no `size`, frames keep every pixel. With `last_action`, the agent is told what it last did."""
        self.pooling = checks.choice("env.pooling", pooling, ["max", "rarer"])
        self.frame_skip = checks.count("env.frame_skip", frame_skip)
        self.max_noops = checks.count("env.max_noops", max_noops)
        self.max_steps = checks.count("env.max_steps", max_steps)
        self.game = _rom_id(game)
        self._rom = str(roms.get_rom_path(self.game))
        self._factors = FACTORS.get(self.game)
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self.ale = ALEInterface()
        self.ale.setFloat("repeat_action_probability", checks.fraction("env.sticky", sticky))
        if ALEInterface.isSupportedROM(self._rom) is None:
            raise UserError(f"The emulator has no single-player rules for {game}. Choose another env.game.")
        self.ale.loadROM(self._rom)
        self._actions = self.ale.getMinimalActionSet()
        self._steps = 0
        height, width = self.ale.getScreenDims()
        resized = None if size is None else checks.pair("env.size", size)
        whole_screen = Preprocessing((height, width), grey=checks.flag("env.grey", grey), size=resized)
        self._preprocess = self._view(whole_screen)
        self._screen = self.ale.getScreenGrayscale if grey else self.ale.getScreenRGB
        if checks.flag("env.last_action", last_action):
            self.observation_extras = [Extra("last_action", (len(self._actions),), 1.0)]
        self.action_parts = _joystick_parts([action.name for action in self._actions])
        super().__init__(self._describe(), len(self._actions), render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.ale.setInt("random_seed", int(self.np_random.integers(2**31)))
            self.ale.loadROM(self._rom)  # the emulator reads its seed only here
        self.ale.reset_game()
        # Pong's first two frames have another palette. One no-op skips the first of them.
        for _ in range((options or {}).get("noops") or self.np_random.integers(1, self.max_noops + 1)):
            self.ale.act(Action.NOOP)
        self._steps = 0
        return self._preprocess(self._screen()), self._info(0)

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        act, move = self.ale.act, self._actions[action]
        reward, lives = 0, self.ale.lives()
        for _ in range(self.frame_skip - 1):
            reward += act(move)
        before = self._screen() if self.flickers else None
        shades = self.ale.getScreen() if self.flickers and self.pooling == "rarer" else None
        reward += act(move)
        screen = self._screen()
        if before is not None:
            screen = (
                np.maximum(before, screen)
                if shades is None
                else _rarer(before, shades, screen, self.ale.getScreen())
            )
        self._steps += 1
        terminated = self.ale.game_over(with_truncation=False)
        truncated = not terminated and self._steps >= self.max_steps
        info = self._info(action) | {"lost_life": self.ale.lives() < lives}
        if terminated or truncated:
            info["outcome"] = self._outcome()
        return self._preprocess(screen), float(reward), terminated, truncated, info

    def render(self) -> Any:
        return self.ale.getScreenRGB()

    def evaluation_start(self, episode: int, episodes: int) -> dict[str, Any]:
        """Each number of no-ops once, or an even spread of them."""
        counts = min(episodes, self.max_noops)
        return {"noops": 1 + episode % counts * self.max_noops // counts}

    def published_scores(self) -> tuple[float, float] | None:
        return RANDOM_AND_HUMAN.get(self.game)

    def _view(self, whole_screen: Preprocessing) -> Preprocessing:
        return whole_screen

    def _describe(self) -> ObservationSpec:
        view, ranges = self._preprocess, self._factors.ranges if self._factors else {}
        low, high = (np.reshape(list(ranges.values()), (-1, 2)).T - self._origin).tolist()
        height, width = view.size or view(self._screen()).shape[:2]
        shape = height, width, 1 if view.grey else 3
        return ObservationSpec(shape, tuple(ranges), tuple(low), tuple(high), preprocessing=view)

    @cached_property
    def _origin(self) -> np.ndarray:
        """What each factor loses when it counts from the corner of the crop."""
        top, _, left, _ = self._preprocess.crop or (0, 0, 0, 0)
        names = self._factors.ranges if self._factors else {}
        return np.array([top if name.endswith("_y") else left for name in names], np.float32)

    def _info(self, action: int) -> dict[str, Any]:
        return self._truth() | ({"extras": np.array([action], np.float32)} if self.observation_extras else {})

    def _truth(self) -> dict[str, Any]:
        if self._factors is None:
            return {"factors": np.empty(0, np.float32)}
        ram = self.ale.getRAM()
        on_screen = self._factors.read(ram.tobytes(), self.ale.getEpisodeFrameNumber())
        return {"factors": np.array(on_screen, np.float32) - self._origin, "ram": ram}

    def _outcome(self) -> dict[str, int]:
        return {}


class Pong(Atari):
    """Pong as the thesis shows it: the court without the score, at every second pixel."""

    flickers = False
    COURT = (34, 194, 0, 160)

    def __init__(self, game: str = "pong", **protocol: Any) -> None:
        super().__init__(checks.choice("env.game", game, ["pong"]), **protocol)

    def _view(self, whole_screen: Preprocessing) -> Preprocessing:
        return replace(whole_screen, crop=self.COURT, step=2)

    def _outcome(self) -> dict[str, int]:
        opponent_points, points = self.ale.getRAM()[13:15].tolist()
        return {"won": int(points == 21), "points": points, "opponent_points": opponent_points}
