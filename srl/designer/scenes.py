"""What the page must know of a source's frames before any training."""

import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from srl.core.errors import UserError
from srl.core.geometry import Pair
from srl.core.observations import ObservationSpec
from srl.data.offline import MIN_FRAMES, hold_out, thin
from srl.data.recording.source import Recording
from srl.data.sources import FrameSource
from srl.designer.export import Settings, overrides
from srl.designer.sources import Source
from srl.envs.base import FrameEnv, make_seeded
from srl.experiments.config import compose_config
from srl.experiments.parts import env_factory, factory
from srl.runs.configs import Config, flatten

SAMPLES, STEPS_BETWEEN_SAMPLES = 6, 25
# `SlowFeatures`' own defaults, which cannot be imported without torch. A test holds them equal.
IN_PLACE_OF_AUTO = {
    "encoder.degree": 2,
    "encoder.pixel_noise": 1e-6,
    "encoder.upper_noise": 1e-3,
    "encoder.expanded_noise": 1e-5,
}
AMPLE_FRAMES = 5000  # fewer get more noise, since no search then guards against learning them by heart

_hydra_lock = threading.Lock()  # Hydra composes in global state


@dataclass(frozen=True, eq=False)
class Scene:
    source: Source
    defaults: Config  # flat, as `encoder=sfa` gives them for this source
    pinned: Config  # those that the config leaves to a search, since a design is one explicit network
    spec: ObservationSpec
    samples: np.ndarray
    first: np.ndarray | None = None  # for each frame of a recording, whether it starts an episode
    notes: Sequence[str] = ()

    @property
    def size(self) -> Pair:
        return self.spec.frame_shape[:2]

    def training_frames(self, every: int, test_fraction: float) -> int:
        """How many of a recording's frames are fitted. It reads no file, so it can follow typing."""
        assert self.first is not None
        first = self.first[thin(self.first, every)]
        if len(first) < MIN_FRAMES:
            raise UserError(f"This leaves {len(first)} frames, and at least {MIN_FRAMES} are needed.")
        return len(first[hold_out(first, test_fraction)[0]])


def compose(settings: Settings, program: str = "train_encoder") -> Config:
    with _hydra_lock:
        return compose_config(program, overrides(settings))


def make_env(config: Config) -> FrameEnv:
    return make_seeded(env_factory(config["env"] | config["encoder_env"]), config["seed"])


def load_scene(source: Source) -> Scene:
    config = compose(source.settings() | {"encoder": "sfa"})
    defaults = flatten(config) | {"encoder": "sfa"}
    pinned = {key: plain for key, plain in IN_PLACE_OF_AUTO.items() if defaults[key] == "auto"}
    if pinned and defaults["encoder.ample_frames"] is None:
        pinned["encoder.ample_frames"] = AMPLE_FRAMES
    data = factory("data", config["data"], FrameSource)()
    with closing(make_env(config)) as env:
        known = source, defaults | pinned, pinned, data.describe(env)
        if isinstance(data, Recording):
            return Scene(*known, _recorded_samples(data), data.footage.first, data.notes)
        return Scene(*known, _played_samples(env), notes=data.notes)


def _played_samples(env: FrameEnv) -> np.ndarray:
    """Not by `RandomPlay`, which refuses frames that are all alike, as so few may well be."""
    env.action_space.seed(0)
    frames, has_ended = [env.reset(seed=0)[0]], False
    for _ in range((SAMPLES - 1) * STEPS_BETWEEN_SAMPLES):
        if has_ended:
            env.reset()
        frame, _, terminated, truncated, _ = env.step(env.action_space.sample())
        frames.append(frame)
        has_ended = terminated or truncated
    return np.stack(frames[::STEPS_BETWEEN_SAMPLES])


def _recorded_samples(recording: Recording) -> np.ndarray:
    """From the start only, since a video must be decoded up to the last one."""
    last = min(len(recording.footage) - 1, SAMPLES * STEPS_BETWEEN_SAMPLES)
    frames = recording.frames(np.linspace(0, last, SAMPLES).astype(int))
    return np.stack([next(frames) for _ in range(SAMPLES)])
