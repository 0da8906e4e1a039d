"""Estimates the memory of a run from its config, so that one that cannot fit is refused before any work.

An encoder checks its own weights as it is built, against the same limit.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from srl.agents.deep.datamodule import VALUES_PER_BLOCK
from srl.agents.deep.options import ReplayOptions
from srl.core import checks
from srl.core.memory import EMULATOR_BYTES, ENV_BYTES
from srl.core.observations import ObservationSpec
from srl.data.datamodule import Schedule
from srl.evaluation import probes
from srl.evaluation.policy import GAMES_AT_ONCE
from srl.features.representation import Indicators
from srl.features.task import FeatureTask
from srl.features.updates import RefitOptions

LIBRARIES = 250e6  # that load after the checks: plotting, scikit-learn, compiled kernels
DRAWN_PIXEL = 200  # bytes, while a figure shows a few frames
LAYER = 30e3  # its Python objects
NETWORK_COPIES = 7  # online, target, average, gradient, Adam's two moments, and a checkpoint's


class Need(NamedTuple):
    size: float  # bytes
    what: str
    keys: str  # that lower it


def check(needs: Iterable[Need]) -> None:
    """For what is held at one time. The message names the largest part."""
    listed = [Need(LIBRARIES, "libraries", "the memory that other programs hold, or raise the limit"), *needs]
    largest = max(listed)
    checks.fits_in_memory(
        f"This run, mostly for {largest.what},", sum(need.size for need in listed), f"Lower {largest.keys}."
    )


def of_frames(spec: ObservationSpec, n_train: int, n_test: int, pdf_frames: int) -> Iterator[Need]:
    """Frames stay on disk, and what is known of each stays in memory."""
    pixels, labels = math.prod(spec.frame_shape), 33 + 8 * len(spec.factor_names)
    yield Need(n_train * labels, f"{n_train:,} frames", "data.frames")
    yield Need(n_test * labels, f"{n_test:,} held-out frames", "data.test_fraction or data.frames")
    yield Need(pixels * DRAWN_PIXEL, f"frames of {pixels:,} pixels", "env.size or env.cell_pixels")
    yield Need(pdf_frames * (pixels + 16), f"a PDF of {pdf_frames:,} frames", "figures.pdf_frames")


def of_encoding(
    spec: ObservationSpec, n_train: int, n_features: int, schedule: Schedule | None
) -> Iterator[Need]:
    pixels, frame_keys = math.prod(spec.frame_shape), "env.size or env.cell_pixels"
    if schedule:
        batch = min(schedule.batch_size, n_train) * schedule.length
        per_pixel = 16 if schedule.random_batches else 2  # gradients need floats and activations
        yield Need(
            batch * pixels * per_pixel, f"batches of {batch:,} frames", f"encoder.batch_size, {frame_keys}"
        )
    values = min(n_train, probes.sample_size(n_features)) * n_features
    yield Need(20 * values, f"probes of {n_features:,} features", f"the encoder's features, {frame_keys}")


def of_features(task: FeatureTask) -> Iterator[Need]:
    """With a linear learner's weights and traces, which are small beside a network's."""
    size, depth = task.features.size, task.features.depth
    vectors = 12 * GAMES_AT_ONCE + 24 * task.n_actions
    yield Need(size * vectors, f"{size:,} features a step", "features.stack")
    if task.table:
        n_states = len(task.table.terminal)
        codes = 0 if isinstance(task.representation, Indicators) else task.code_size * task.code_type.itemsize
        table = 12 * size if depth == 1 and not task.features.sparse else 0
        yield Need(n_states * (2 * codes + table), f"the features of {n_states:,} states", "env.size")
        yield Need(n_states * depth * 40, f"histories of {depth:,} states", "features.stack")


def of_deep_agent(task: FeatureTask, options: ReplayOptions) -> Iterator[Need]:
    size, width, depth = task.features.size, options.width, options.depth
    convolves = getattr(options, "convolutions", False)
    inputs = task.front.features.size if task.front else size // 8 if convolves else size
    per_sample = width * depth
    if task.set_shape:
        set_width = getattr(options, "set_width", 0)
        inputs, per_sample = 2 * set_width, per_sample + 2 * task.set_shape[0] * set_width
        yield Need(4 * set_width**2 * NETWORK_COPIES, "the set network", "agent.set_width")
    weights = inputs * width + width * width * (depth - 1) if depth else inputs * task.n_actions
    yield Need(
        4 * weights * NETWORK_COPIES + LAYER * depth,
        f"a network of {weights:,} weights",
        "agent.width, agent.depth or features.stack",
    )
    sampled = max(
        options.batch_size * max(1, options.games / options.steps_per_update), VALUES_PER_BLOCK / size
    )
    yield Need(
        sampled * (24 * size + 40 * options.n_step + 24 * task.features.depth)
        + options.batch_size * 16 * per_sample,
        f"{sampled:,.0f} transitions a round",
        "agent.batch_size, agent.games or agent.n_step, or raise agent.steps_per_update",
    )
    slot = task.code_size * task.code_type.itemsize + task.action_type.itemsize + 13
    yield Need(
        options.replay_size * slot, f"a replay buffer of {options.replay_size:,} steps", "agent.replay_size"
    )
    env = EMULATOR_BYTES if task.env.slow_to_step else ENV_BYTES
    env += 32 * task.table.next_state.size if task.table else 0
    margin = slot * (task.features.depth + options.n_step) + 4 * task.encoder.n_pixels + 12 * size
    yield Need(
        options.games * (env + margin), f"{options.games:,} envs at once", "agent.games or features.stack"
    )


def of_refitting(task: FeatureTask, deep: ReplayOptions | None, options: RefitOptions) -> Iterator[Need]:
    steps, key = (deep.replay_size, "agent.replay_size") if deep else (options.frames, "refit.frames")
    yield Need(
        steps * (25 + (0 if task.table else task.encoder.n_pixels)), f"{steps:,} frames to refit on", key
    )
