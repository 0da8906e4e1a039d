"""What SFA's two hand-tuned kernels gain on whole fits, over their plain versions. CPU seconds, one thread.

python benchmarks/sfa_kernels.py
"""

import multiprocessing
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import lightning  # noqa: F401  (once, for all the forks)
import numba
import numpy as np
from threadpoolctl import threadpool_limits

PONG_FRAMES, NOISY_FRAMES, SERIES, REPEATS = 10_000, 500, (1_000_000, 20), 3


@numba.njit(inline="always")
def looped_run(target: Any, at: int, source: Any, start: int, length: int, factor: Any) -> None:
    for offset in range(length):
        target.flat[at + offset] = factor * source.flat[start + offset]


@numba.njit(fastmath={"reassoc", "contract"})
def looped_product(left: np.ndarray, right: np.ndarray, symmetric: bool) -> np.ndarray:
    product = np.empty((len(left), len(right)), left.dtype)
    for i in range(len(left)):
        for j in range(len(right)):
            if symmetric and j < i:
                product[i, j] = product[j, i]
                continue
            total = left.dtype.type(0)
            for k in range(left.shape[1]):
                total += left[i, k] * right[j, k]
            product[i, j] = total
    return product


@numba.njit
def blas_product(left: np.ndarray, right: np.ndarray, symmetric: bool) -> np.ndarray:
    return left @ right.T


VARIANTS: dict[str, dict[str, Any]] = {
    "as it is": {},
    "`scale_run` as a loop": {"scale_run": looped_run},
    "`dot_rows` as loops": {"dot_rows": looped_product},
    "`dot_rows` by BLAS": {"dot_rows": blas_product},
}


def time_fits(variant: str, folder: Path) -> list[float]:
    """In a process that has not yet imported the kernels' callers."""
    if plain := VARIANTS[variant]:
        numba.config.CACHE_DIR = tempfile.mkdtemp(dir=folder)  # the usual cache must not get these
    from srl.encoders.sfa import products, short_runs

    short_runs.scale_run = plain.get("scale_run", short_runs.scale_run)
    products.dot_rows = plain.get("dot_rows", products.dot_rows)
    from sfa import SFA, fit, play_pong

    random, pong = np.random.default_rng(0), play_pong(folder, PONG_FRAMES, 2, seed=100).train
    frames = pong.frames[:]
    noise = random.integers(-4, 5, frames[:NOISY_FRAMES].shape, np.int16)
    noisy = (frames[:NOISY_FRAMES] + noise).clip(0, 255).astype(np.uint8)
    series = random.normal(size=SERIES).cumsum(axis=0)
    fit(noisy[:3], pong.first[:3]), SFA(5).fit(series[:100])  # compiles
    fits = (
        lambda: fit(frames, pong.first),
        lambda: fit(noisy, pong.first[:NOISY_FRAMES]),
        lambda: SFA(5).fit(series),
    )
    with threadpool_limits(1):
        return [min(timeit.repeat(work, timer=time.process_time, number=1, repeat=REPEATS)) for work in fits]


def main() -> None:
    print(
        f"| | Pong, {PONG_FRAMES:,} frames | with noise, {NOISY_FRAMES} | series, {SERIES[0]:,} × {SERIES[1]} |"
    )
    print("|---|---|---|---|")
    ours: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        for variant in VARIANTS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                times = pool.submit(time_fits, variant, Path(folder)).result()
            ours = ours or times
            cells = (f"{own:.3f} ({own / base:.2f}×)" for own, base in zip(times, ours, strict=True))
            print(f"| {variant} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
