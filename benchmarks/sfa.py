"""Our SFA beside mdp and sklearn-sfa, on one thread. Run all parts, or name some:

    python benchmarks/sfa.py [pong] [no-repeats] [scale] [series]

Both hierarchies have the network of the thesis's Table 7, with the same inner widths.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

from srl.core.geometry import Network
from srl.data.frames import FrameSet, Split, StoredFrames
from srl.data.sources import RandomPlay
from srl.data.steps import Episodes
from srl.encoders.sfa.encoder import SlowFeatures
from srl.encoders.sfa.mdp_solver import import_mdp
from srl.encoders.sfa.transformer import SFA
from srl.envs.atari import Pong

N_GAMES = 16
MDP_STEPS_TIMED = 10  # mdp keeps no state, so a few steps time it well
PRODUCTS_A_FIT = 1.5  # XᵀX of the steps, and of half the samples
MDP_SETTINGS = {"solver": "mdp", "expanded_noise": 0.0}
Encode = Callable[[np.ndarray], np.ndarray]


class KeepsMdp(SlowFeatures):
    """Keeps the fitted mdp network, so that mdp's own encoding can be timed."""

    def on_train_end(self) -> None:
        self.execute = self._solver.execute


def play_pong(folder: Path, n_frames: int, n_test_frames: int, seed: int) -> Split:
    def store(fill: Callable[[Path], None]) -> Path:
        own = folder / f"{n_frames}-{n_test_frames}-{seed}"
        if not (own / "test.npz").exists():
            own.mkdir(parents=True, exist_ok=True)
            fill(own)
        return own

    source = RandomPlay(n_frames, test_fraction=n_test_frames / (n_frames + n_test_frames))
    return source.load(Pong(), seed, store, lambda done, total: None)


def fit(frames: Any, first: np.ndarray, use_mdp: bool = False) -> tuple[SlowFeatures, float]:
    torch.manual_seed(0)
    encoder = KeepsMdp(Pong().observed, **MDP_SETTINGS) if use_mdp else SlowFeatures(Pong().observed)
    start = time.perf_counter()
    encoder.fit(Episodes(frames, first), accelerator="cpu")
    return encoder, time.perf_counter() - start


def warm_up() -> None:
    """Import, compile and start Lightning once, so that no side pays for it."""
    import_mdp()
    frames = np.random.default_rng(0).integers(0, 256, (3, 80, 80, 1), np.uint8)
    fit(frames, np.arange(3) == 0)[0].stream(1)(frames[:1])


def frames_per_second(encode: Encode, frames: np.ndarray, n_games: int, n_steps: int | None = None) -> float:
    """Each game plays its own stretch of the frames, and no frame is shown twice."""
    games = frames[: len(frames) // n_games * n_games].reshape(n_games, -1, *frames.shape[1:])
    steps = np.ascontiguousarray(games.swapaxes(0, 1)[:n_steps])
    start = time.perf_counter()
    for step in steps:
        encode(step)
    return len(steps) * n_games / (time.perf_counter() - start)


def held_out_r2(encoder: SlowFeatures, split: Split) -> np.ndarray:
    train, test = encoder.encode(split.train.frames), encoder.encode(split.test.frames)
    scores = []
    for seen, unseen in zip(split.train.factors.T, split.test.factors.T, strict=True):
        probe = LinearRegression().fit(train[~np.isnan(seen)].astype(float), seen[~np.isnan(seen)])
        scores.append(probe.score(test[~np.isnan(unseen)], unseen[~np.isnan(unseen)]))
    return np.array(scores)


def milliseconds(work: Callable[[], Any]) -> float:
    calls = max(1, round(0.1 / timeit.timeit(work, number=1)))
    return 1000 * min(timeit.repeat(work, number=calls, repeat=3)) / calls


def bare_seconds(network: Network) -> tuple[float, float]:
    """What BLAS alone takes in float32 for a frame with no repeated patch: to fit, and to encode."""
    moments = projections = 0.0
    for layer in network.layers:
        for n_inputs, n_outputs in layer.stages:
            rows, weights = np.ones((2048, n_inputs), np.float32), np.ones((n_inputs, n_outputs), np.float32)
            share = layer.n_nodes / len(rows) / 1000
            moments += PRODUCTS_A_FIT * share * milliseconds(partial(np.matmul, rows.T, rows))
            projections += share * milliseconds(partial(np.matmul, rows, weights))
    return moments + projections, projections


def show(measure: str, ours: float, theirs: float, speed_up: float | None = None) -> None:
    ratio = "" if speed_up is None else f"{speed_up:10.1f}×"
    print(f"  {measure:<40}{ours:12,.3f}{theirs:12,.3f}{ratio}", flush=True)


def heading(title: str, ours: str, theirs: str) -> None:
    print(f"\n{title}\n  {'':<40}{ours:>12}{theirs:>12}{'ratio':>11}", flush=True)


def beside_mdp(title: str, split: Split) -> None:
    heading(title, "ours", "mdp")
    ours, our_seconds = fit(split.train.frames, split.train.first)
    theirs, their_seconds = fit(split.train.frames, split.train.first, use_mdp=True)
    show("fit, s", our_seconds, their_seconds, their_seconds / our_seconds)
    unseen, rates = split.test.frames[:], []
    for n_games, label in ((N_GAMES, f"{N_GAMES} parallel envs"), (1, "one frame at a time")):
        our_rate = frames_per_second(ours.stream(n_games), unseen, n_games)
        their_rate = frames_per_second(theirs.execute, unseen, n_games, MDP_STEPS_TIMED * N_GAMES // n_games)
        show(f"{label}, frames/s", our_rate, their_rate, our_rate / their_rate)
        rates.append(their_rate)
    if not ours.merge_patches:
        to_fit, to_encode = bare_seconds(ours.network)
        show("BLAS alone: fit, s", bare := to_fit * len(split.train), their_seconds, their_seconds / bare)
        show("BLAS alone: parallel envs, frames/s", 1 / to_encode, rates[0], 1 / to_encode / rates[0])
    scores = np.array([held_out_r2(encoder, split) for encoder in (ours, theirs)])
    for name, pair in zip(ours.spec.factor_names, scores.T, strict=True):
        show(f"held-out R², {name}", *pair)
    show("held-out R², mean", *scores.mean(axis=1))


def pong(options: argparse.Namespace) -> None:
    split = play_pong(options.folder, options.frames, 8000, options.seed)
    beside_mdp(f"Pong, {options.frames:,} frames", split)


def no_repeats(options: argparse.Namespace) -> None:
    random = np.random.default_rng(options.seed)

    def noisy(part: FrameSet, n: int) -> FrameSet:
        frames = part.frames[:n]
        frames = (frames + random.integers(-4, 5, frames.shape, np.int16)).clip(0, 255).astype(np.uint8)
        return replace(part, frames=frames, first=part.first[:n], factors=part.factors[:n])

    split = play_pong(options.folder, options.frames, 8000, options.seed)
    n_frames = min(options.noisy_frames, options.frames)
    title = f"Pong with noise of ±4 on every pixel, {n_frames:,} frames for both sides"
    beside_mdp(title, Split(noisy(split.train, n_frames), noisy(split.test, 1600)))


def fit_alone(frames: StoredFrames, first: np.ndarray) -> tuple[float, float]:
    """Seconds and peak GB of a fit on the frames that `first` covers, in a process that does nothing else."""
    warm_up()
    with threadpool_limits(1):
        _, seconds = fit(frames if len(first) == len(frames) else frames[: len(first)], first)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e6)


def scale(options: argparse.Namespace) -> None:
    train = play_pong(options.folder, 10 * options.frames, 2, options.seed).train
    heading("Ten times the frames", f"{len(train):,}", f"{options.frames:,}")
    # A spawned process would start with this one's peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1) as pool:
        large, small = pool.map(
            partial(fit_alone, train.frames), [train.first, train.first[: options.frames]]
        )
    for measure, many, few in zip(("fit, s", "peak memory of the process, GB"), large, small, strict=True):
        show(measure, many, few, many / few)


def series(options: argparse.Namespace) -> None:
    import sksfa

    def with_mdp(signal: np.ndarray) -> np.ndarray:
        node = import_mdp().nodes.SFANode(output_dim=5)
        node.train(signal)
        return node.execute(signal)

    random = np.random.default_rng(options.seed)
    peers = {
        "mdp SFANode": with_mdp,
        "sklearn-sfa": lambda signal: sksfa.SFA(5).fit(signal).transform(signal),
    }
    heading("Time series: fit and transform, 5 components, ms", "ours", "peer")
    for shape in ((1000, 10), (1_000_000, 20), (200_000, 100), (20_000, 500)):
        signal = random.normal(size=shape).cumsum(axis=0) / shape[0] ** 0.5 + random.normal(size=shape)
        ours = milliseconds(lambda signal=signal: SFA(5).fit(signal).transform(signal))
        for name, peer in peers.items():
            with mock.patch.object(np, "product", np.prod, create=True):  # sklearn-sfa still calls it
                theirs = milliseconds(partial(peer, signal))
            show(f"{shape[0]:,} × {shape[1]}, {name}", ours, theirs, theirs / ours)
        products = PRODUCTS_A_FIT * milliseconds(partial(np.matmul, signal.T, signal))
        show(f"{shape[0]:,} × {shape[1]}, BLAS alone", ours, products, products / ours)


def main() -> None:
    parts = {"pong": pong, "no-repeats": no_repeats, "scale": scale, "series": series}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all if none is named")
    parser.add_argument("--frames", type=int, default=10_000)
    parser.add_argument("--noisy-frames", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--folder", type=Path, help="keeps the played frames for later runs")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is called {', '.join(unknown)}")
    warm_up()
    with tempfile.TemporaryDirectory() as temporary, threadpool_limits(1):
        options.folder = options.folder or Path(temporary)
        for name in options.parts or parts:
            parts[name](options)


if __name__ == "__main__":
    main()
