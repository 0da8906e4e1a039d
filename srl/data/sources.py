"""Where an encoder's frames come from."""

import itertools
import math
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from srl.core import checks
from srl.core.errors import IncompatibleError, UserError
from srl.core.observations import ObservationSpec
from srl.core.progress import Advance
from srl.core.seeds import derive_seed
from srl.data.frames import DrawnFrames, FrameSet, Split, StoredFrames, steps_into_episode
from srl.data.playing import Played, played_frames
from srl.envs.base import FrameEnv
from srl.envs.distractors import Distracted
from srl.envs.finite import FiniteEnv
from srl.envs.games import Games
from srl.envs.grids import Board
from srl.envs.play import Policy, RandomPolicy
from srl.envs.wrapper import bare

PROGRESS_FRAMES = 20_000


class Store(Protocol):
    def __call__(self, fill: Callable[[Path], None], /) -> Path:
        """Return a lasting folder for these frames, calling `fill` on it unless that was done before."""


class FrameSource:
    ordered = True  # consecutive frames of an episode are consecutive in time
    notes: Sequence[str] = ()  # lines that a run prints about its frames

    def describe(self, env: FrameEnv) -> ObservationSpec:
        """What the frames will look like. Raises if this source cannot serve the env."""
        return env.observed

    def n_frames(self, env: FrameEnv) -> int:
        """How many frames the encoder will be fitted on."""
        raise NotImplementedError

    def fingerprint(self) -> Any:
        """Plain values that change whenever the frames do, beyond what the config says."""
        return None

    def load(self, env: FrameEnv, seed: int, store: Store, advance: Advance) -> Split:
        raise NotImplementedError


def check_test_fraction(value: float) -> float:
    if not 0 < checks.fraction("data.test_fraction", value) < 1:
        raise UserError(f"data.test_fraction must lie between 0 and 1, not {value}.")
    return value


def check_disk(folder: Path, n_frames: int, observed: ObservationSpec, fix: str) -> None:
    needed = n_frames * math.prod(observed.frame_shape)
    if needed > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"The prepared frames need {needed / 1e9:,.1f} GB in {folder.parent}, and "
            f"{free / 1e9:,.1f} GB is free. {fix}"
        )


class RandomPlay(FrameSource):
    """Uniformly random actions. The held-out episodes are played in addition, from another seed."""

    def __init__(
        self,
        frames: int = 10_000,
        every: int = 1,
        episode_steps: int | None = None,
        test_fraction: float = 0.2,
        first_action: int = 0,
        longest_hold: int = 1,
    ) -> None:
        """Keep each `every`-th frame, and restart after `episode_steps` so that more starts are seen.

        Actions below `first_action` are never taken, and each is held for up to `longest_hold` steps.
        """
        self.first_action = checks.count("data.first_action", first_action, minimum=0)
        self.longest_hold = checks.count("data.longest_hold", longest_hold)
        self.frames = checks.count("data.frames", frames, minimum=2)
        self.every = checks.count("data.every", every)
        self.episode_steps = (
            None if episode_steps is None else checks.count("data.episode_steps", episode_steps)
        )
        check_test_fraction(test_fraction)
        self.test_frames = max(2, round(self.frames * test_fraction / (1 - test_fraction)))

    def describe(self, env: FrameEnv) -> ObservationSpec:
        if self.first_action and env.observed.continuous:
            raise UserError("data.first_action is for discrete actions. Leave it at 0.")
        if self.first_action >= env.n_actions:
            raise UserError(f"data.first_action must be below the env's {env.n_actions} actions.")
        self.notes = env.run_notes
        return env.observed if self.every == 1 else replace(env.observed, n_actions=None)

    def n_frames(self, env: FrameEnv) -> int:
        return self.frames

    def load(self, env: FrameEnv, seed: int, store: Store, advance: Callable[[int, int], None]) -> Split:
        sizes = {"train": self.frames, "test": self.test_frames}
        counter, total = itertools.count(1), sum(sizes.values())

        def tick() -> None:
            # A board steps faster than a progress bar updates, and a short walk needs no bar.
            done = next(counter)
            if (
                not isinstance(env, FiniteEnv)
                or done % PROGRESS_FRAMES == 0
                or done == total > PROGRESS_FRAMES
            ):
                advance(done, total)

        if isinstance(env, FiniteEnv):
            return Split(*(self.walk(env, n, derive_seed(seed, part), tick) for part, n in sizes.items()))

        def fill(folder: Path) -> None:
            check_disk(folder, total, env.observed, "Lower data.frames, or move cache_dir.")
            for part, n in sizes.items():
                plays = itertools.islice(self._play(env, derive_seed(seed, part)), n)
                write_part(folder, part, env.observed, n, plays, tick)

        folder = store(fill)
        return Split(*(read_part(folder, part) for part in sizes))

    def walk(
        self, env: FiniteEnv, n_frames: int, seed: int, tick: Callable[[], None] = lambda: None
    ) -> FrameSet:
        plays = itertools.islice(self._play(env, seed), n_frames)
        labels = label_frames(plays, n_frames, env.observed.action_type, None, tick)
        frames = DrawnFrames(partial(env.observe, "frames"), labels["states"])
        return FrameSet(frames, factors=env.factors[labels["states"]], **labels)

    def _play(self, env: FrameEnv, seed: int) -> Iterator[Played]:
        games, policy = self.player(env, seed)
        return played_frames(games, policy, self.every, self.episode_steps)

    def player(self, env: FrameEnv, seed: int) -> tuple[Games, Policy]:
        games = Games(lambda: env, 1, seed, "factors")
        return games, RandomPolicy(games, derive_seed(seed, "actions"), self.first_action, self.longest_hold)


def label_frames(
    plays: Iterable[Played],
    n_frames: int,
    action_type: np.dtype,
    n_factors: int | None,
    tick: Callable[[], None],
) -> dict[str, np.ndarray]:
    """All that is known of each frame, under the names of a `FrameSet`."""
    kinds = {
        "first": bool,
        "actions": action_type,
        "rewards": np.float32,
        "terminated": bool,
        "states": np.int64,
    }
    table = np.empty(n_frames, list(kinds.items()))
    factors, ram = np.empty((n_frames, n_factors or 0), np.float32), bytearray()
    for row, (_, info, *step) in enumerate(plays):
        table[row] = (*step, info.get("state", -1))
        if n_factors:
            factors[row] = info["factors"]
            ram += bytes(info.get("ram", b""))
        tick()
    labels = {name: table[name].copy() for name in kinds} | (
        {} if n_factors is None else {"factors": factors}
    )
    return labels | ({"ram": np.frombuffer(ram, np.uint8).reshape(n_frames, -1)} if ram else {})


def write_part(
    folder: Path,
    part: str,
    observed: ObservationSpec,
    n_frames: int,
    plays: Iterator[Played],
    tick: Callable[[], None],
) -> None:
    opening, varied = b"", False

    def written() -> Iterator[Played]:
        nonlocal opening, varied
        for played in plays:
            file.write(pixels := played.frame.tobytes())
            opening = opening or pixels
            varied = varied or pixels != opening
            yield played

    header = {"descr": "|u1", "fortran_order": False, "shape": (n_frames, *observed.frame_shape)}
    with (folder / f"{part}.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        labels: Any = label_frames(
            written(), n_frames, observed.action_type, len(observed.factor_names), tick
        )
    if part == "train" and opening and not varied:
        raise UserError(
            f"All {n_frames:,} training frames are alike, so an encoder has nothing to learn from. Check "
            "that the images change, and that shrinking or dropping their colour does not hide the change."
        )
    np.savez(folder / f"{part}.npz", **labels)


def read_part(folder: Path, part: str) -> FrameSet:
    with np.load(folder / f"{part}.npz") as labels:
        return FrameSet(StoredFrames(folder / f"{part}.npy"), **labels)


class AllStates(FrameSource):
    """One frame of each state, as Barth-Maron trains. Probes are scored on random play.

    Under distractors a state has many looks, so each is drawn several times, with new ones.
    """

    ordered = False
    TEST_FRAMES, DISTRACTED_FRAMES = 1000, 4000

    def __init__(self, every_goal: bool = False) -> None:
        """With `every_goal`, the goal too visits every cell of the board."""
        self.every_goal = checks.flag("data.every_goal", every_goal)

    def describe(self, env: FrameEnv) -> ObservationSpec:
        if not isinstance(bare(env), Board if self.every_goal else FiniteEnv):
            raise IncompatibleError("data=all_states needs a grid world. Use data=random_play.")
        return replace(env.observed, n_actions=None)

    def n_frames(self, env: FrameEnv) -> int:
        count = self._n_states(bare(env))
        return count * math.ceil(self.DISTRACTED_FRAMES / count) if isinstance(env, Distracted) else count

    def load(self, env: FrameEnv, seed: int, store: Store, advance: Advance) -> Split:
        board = bare(env)
        assert isinstance(board, FiniteEnv)
        split = self._clean(board, np.arange(self.n_frames(env)) % self._n_states(board), seed)
        if not isinstance(env, Distracted):
            return split
        parts = {"train": split.train, "test": split.test}
        return Split(*(_distracted(part, env, derive_seed(seed, name)) for name, part in parts.items()))

    def _n_states(self, env: FrameEnv) -> int:
        if self.every_goal and isinstance(env, Board):
            return (env.size[0] * env.size[1]) ** 2
        return env.observed.n_states or 0

    def _clean(self, env: FiniteEnv, rows: np.ndarray, seed: int) -> Split:
        first = np.ones(len(rows), bool)
        if self.every_goal and isinstance(env, Board):
            goal_y, goal_x, y, x = np.unravel_index(rows, env.size[::-1] * 2)
            places = np.stack([x, y, goal_x, goal_y], axis=1)
            frames = DrawnFrames(lambda some: np.stack([env.draw(p[:2], p[2:]) for p in some]), places)
            train = FrameSet(frames, first, places[:, : env.factors.shape[1]].astype(np.float32))
        else:
            train = FrameSet(
                DrawnFrames(partial(env.observe, "frames"), rows), first, env.factors[rows], rows
            )
        return Split(train, RandomPlay().walk(env, self.TEST_FRAMES, derive_seed(seed, "test")))


def _distracted(clean: FrameSet, env: Distracted, seed: int) -> FrameSet:
    """With new distractors in each episode."""
    size = 2 * len(clean) * math.prod(env.observed.frame_shape)
    checks.fits_in_memory("Drawing every state under distractors", size, "Use data=random_play.")
    episodes = clean.first.cumsum() - 1
    steps = steps_into_episode(clean.first)
    seeds = np.random.default_rng(seed).integers(2**63, size=episodes[-1] + 1)[episodes]
    frames = [
        env.distractors.episode(seed)(clean.frames[row : row + 1][0], step)
        for row, (seed, step) in enumerate(zip(seeds.tolist(), steps.tolist(), strict=True))
    ]
    return replace(clean, frames=np.stack(frames))
