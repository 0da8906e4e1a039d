"""AtariARI's probes: Anand et al. (2019), Unsupervised State Representation Learning in Atari."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

from srl.core import checks
from srl.core.errors import IncompatibleError, UserError
from srl.core.progress import Advance
from srl.data.frames import DrawnFrames, Frames, FrameSet
from srl.data.overlap import frame_hashes
from srl.data.sources import FrameSource, RandomPlay
from srl.data.trainer import cuda_hidden
from srl.encoders.base import Encoder
from srl.envs.atari import Atari, Pong
from srl.envs.base import FrameEnv
from srl.envs.wrapper import bare
from srl.evaluation.classifiers import LinearClassifiers

# The RAM address of each variable, by game and category.
VARIABLES: dict[str, dict[str, dict[str, int]]] = {
    "pong": {
        "agent": {"player_x": 46, "player_y": 51},
        "small_object": {"ball_x": 49, "ball_y": 54},
        "other_object": {"enemy_x": 45, "enemy_y": 50},
        "display": {"enemy_score": 13, "player_score": 14},
    },
    "breakout": {
        "agent": {"player_x": 72},
        "small_object": {"ball_x": 99, "ball_y": 101},
        "display": {"score": 84},
        "miscellaneous": {"blocks_hit_count": 77} | {f"block_bit_map_{byte}": byte for byte in range(30)},
    },
    "freeway": {
        "agent": {"player_y": 14},
        "other_object": {f"enemy_car_x_{lane}": 108 + lane for lane in range(10)},
        "display": {"score": 103},
    },
    "boxing": {
        "agent": {"player_x": 32, "player_y": 34},
        "other_object": {"enemy_x": 33, "enemy_y": 35},
        "display": {"clock": 17, "player_score": 18, "enemy_score": 19},
    },
}
LEAST_ENTROPY = 0.6  # in nats
SHORT_EPISODE = 64  # frames; no longer than this, and it is dropped
MAX_FEATURES = 4096
MORE_FRAMES = "Raise data.frames or data.test_fraction."

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]  # the rows for training, validation and test


@dataclass(frozen=True)
class Options:
    epochs: int = 100
    lr: float = 3e-4


class AtariAri:
    """Predicts bytes of RAM from frozen features, on episodes that the encoder never saw."""

    options_type = Options

    def __init__(self, env: FrameEnv, source: FrameSource, encoder: Encoder, **options: Any) -> None:
        self.game, self.device = _check_parts(env, source, encoder), encoder.device
        given = Options(**options)
        self.epochs = checks.count("probe.atari_ari.epochs", given.epochs)
        self.lr = checks.positive("probe.atari_ari.lr", given.lr)

    def score(self, frames: FrameSet, features: np.ndarray, seed: int, advance: Advance) -> dict[str, float]:
        """The summary's keys: F1 by variable, its means by category, and their mean."""
        from sklearn.metrics import f1_score

        assert frames.ram is not None
        train, validation, test = split_episodes(frames.first)
        played = frames.ram[np.concatenate([train, validation, test])]
        addresses = {
            name: address
            for members in VARIABLES[self.game].values()
            for name, address in members.items()
            if entropy(played[:, address]) >= LEAST_ENTROPY
        }
        test = unseen(frames.frames, test, np.concatenate([train, validation]))
        if not addresses or not len(test):
            raise UserError(f"The probed episodes of {self.game} barely differ. {MORE_FRAMES}")
        labels = frames.ram[:, list(addresses.values())]
        classifiers = LinearClassifiers(features[train], labels[train], self.device)
        with cuda_hidden(self.device.type == "cpu"):
            classifiers.fit((features[validation], labels[validation]), self.epochs, self.lr, seed, advance)
        columns = zip(addresses, labels[test].T, classifiers.predict(features[test]).T, strict=True)
        scores = {name: float(f1_score(true, given, average="weighted")) for name, true, given in columns}
        return summarise(self.game, scores) | {"probe/f1_frames": len(test)}


def check_kinds(env: type, source: type) -> None:
    """This comes before they are built, which would fail on the protocol's keys with a less helpful error."""
    if not issubclass(env, Atari) or issubclass(env, Pong):
        raise IncompatibleError("probe=atari_ari needs the whole screen of an Atari game. Use env=atari.")
    if not issubclass(source, RandomPlay):
        raise IncompatibleError("probe=atari_ari plays its own games. Use data=random_play.")


def _check_parts(env: FrameEnv, source: FrameSource, encoder: Encoder) -> str:
    """Refuse what the protocol cannot judge. Returns the game."""
    env = bare(env)
    assert isinstance(env, Atari) and isinstance(source, RandomPlay)
    if env.game not in VARIABLES:
        raise IncompatibleError(
            f"probe=atari_ari has no labels for {env.game}. Use one of env.game={','.join(VARIABLES)}."
        )
    if source.test_frames < 4 * SHORT_EPISODE:
        raise UserError(f"probe=atari_ari cannot split {source.test_frames} held-out frames. {MORE_FRAMES}")
    longest = min(env.max_steps, source.episode_steps or env.max_steps) // source.every + 1
    if longest <= SHORT_EPISODE:
        raise UserError(
            f"probe=atari_ari drops episodes of up to {SHORT_EPISODE} frames, and none would be longer. "
            "Raise env.max_steps or data.episode_steps, or lower data.every."
        )
    if encoder.n_features > MAX_FEATURES:
        raise IncompatibleError(
            f"probe=atari_ari takes up to {MAX_FEATURES:,} features, not {encoder.n_features:,}. "
            "Use a narrower encoder: the published figures are for 256."
        )
    return env.game


def split_episodes(first: np.ndarray) -> Parts:
    """70%, 10% and 20% of the episodes that are long enough."""
    episodes = [
        rows for rows in np.split(np.arange(len(first)), np.flatnonzero(first)) if len(rows) > SHORT_EPISODE
    ]
    one = 7 * len(episodes) // 10
    two = max(8 * len(episodes) // 10, one + 1)
    if not 0 < one < two < len(episodes):
        raise UserError(
            f"probe=atari_ari cannot split {len(episodes)} held-out episodes 70/10/20. {MORE_FRAMES}"
        )
    return np.concatenate(episodes[:one]), np.concatenate(episodes[one:two]), np.concatenate(episodes[two:])


def entropy(values: np.ndarray) -> float:
    return float(stats.entropy(np.unique_counts(values).counts))


def unseen(frames: Frames, rows: np.ndarray, seen_rows: np.ndarray) -> np.ndarray:
    """The `rows` whose frames equal none at `seen_rows`. Only digests are kept in memory."""
    hashes, seen = (frame_hashes(DrawnFrames(frames.__getitem__, some)) for some in (rows, seen_rows))
    return rows[~np.isin(hashes, seen)]


def summarise(game: str, scores: dict[str, float]) -> dict[str, float]:
    """Each category counts alike, however many variables it has."""
    categories = {
        category: fmean(known)
        for category, members in VARIABLES[game].items()
        if (known := [scores[name] for name in members if name in scores])
    }
    return {
        "probe/f1": fmean(categories.values()),
        **{f"probe/f1_category/{category}": score for category, score in categories.items()},
        **{f"probe/f1_variable/{name}": score for name, score in scores.items()},
    }
