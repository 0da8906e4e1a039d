"""Fits the encoder again, from time to time, on the agent's own experience."""

import math
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from lightning.pytorch.utilities.seed import isolate_rng
from scipy.linalg import orthogonal_procrustes

from srl.agents.base import Agent
from srl.core import checks
from srl.core.chunks import rows_per_chunk, slices
from srl.core.errors import DivergedError, IncompatibleError
from srl.core.seeds import derive_seed, seed_globals
from srl.data.frames import DrawnFrames
from srl.data.replay import ReplayBuffer
from srl.data.steps import Episodes
from srl.data.trainer import seed_torch
from srl.encoders.base import Encoder
from srl.envs.finite import FiniteEnv
from srl.envs.games import Round
from srl.features.representation import Alignment
from srl.features.task import FeatureTask
from srl.features.updates import RefitOptions

ALIGNED_FRAMES = 4000


def align(new: np.ndarray, old: np.ndarray) -> Alignment:
    """The rotation and shift that bring `new` nearest to `old`, at the spread of `old`."""
    new_centred, old_centred = (codes - codes.mean(axis=0, dtype=np.float64) for codes in (new, old))
    spreads = np.linalg.norm(old_centred), np.linalg.norm(new_centred)
    matrix = orthogonal_procrustes(new_centred, old_centred)[0] * (
        spreads[0] / spreads[1] if all(spreads) else 1
    )
    return Alignment(
        matrix.astype(np.float32), (old.mean(axis=0) - new.mean(axis=0) @ matrix).astype(np.float32)
    )


class Refitter:
    """Keeps what the agent saw, slot for slot beside its replay. On a board that is the state's index.

    An encoder with weights goes on from them. One that is solved afresh, as SFA is, could come back with its
    features in any order and sign, so its codes are turned to match those that the agent has learned on.
    """

    def __init__(self, task: FeatureTask, agent: Agent, options: RefitOptions, accelerator: str) -> None:
        encoder = task.encoder
        if encoder.reads != "frames" or encoder.schedule(options.frames) is None:
            raise IncompatibleError(
                f"encoder={encoder.option} learns nothing from frames. Use encoder.update=frozen."
            )
        self.task, self.agent, self.options, self.accelerator = task, agent, options, accelerator
        self.replay = agent.replay if isinstance(agent.replay, ReplayBuffer) else None
        self._shape = () if task.table else encoder.spec.frame_shape
        slot = int(np.prod(self._shape)), np.dtype(np.int64 if task.table else np.uint8)
        if self.replay:
            size = self.replay.ages.size * slot[0] * slot[1].itemsize
            checks.fits_in_memory("Keeping replay's frames to refit on", size, "Lower agent.replay_size.")
        self.seen = self.replay.twin(*slot) if self.replay else ReplayBuffer(options.frames, 1, *slot)
        self.refits = self.refitted_at = 0
        task.witness = self._keep

    def refit_if_due(self) -> dict[str, float]:
        """Returns where each of the fit's losses ended."""
        steps, every = self.agent.log.env_steps, self.options.every
        if steps // every == self.refitted_at // every:
            return {}
        if not self.seen.rounds:
            raise IncompatibleError("encoder.update=refit needs an agent that plays in task.feature_env().")
        self.refits, self.refitted_at = self.refits + 1, steps
        episodes = self.seen.episodes(self.options.frames)
        episodes = replace(
            episodes, frames=DrawnFrames(partial(self._frames, episodes), np.arange(len(episodes)))
        )
        old, seed = self.task.encoder, derive_seed(self.agent.seed, "refit", self.refits)
        with isolate_rng(include_cuda=False):
            seed_torch(seed)
            seed_globals(seed)
            new = old.fresh()
            new.load_state_dict(dict(old.named_parameters()), strict=False)
            logged = new.fit(episodes, seed, self.accelerator)
        new.frames_seen, new.frame_hashes = old.frames_seen, old.frame_hashes
        self._adopt(new.requires_grad_(False), episodes)
        known = {
            name: [value for value in column if not math.isnan(value)] for name, column in logged.items()
        }
        return {f"encoder/{name}": fmean(values[-10:]) for name, values in known.items() if values}

    def state_dict(self) -> dict[str, Any]:
        alignment = self.task.representation.alignment
        return {
            "encoder": dict(self.task.encoder.state_dict()),
            "alignment": alignment and tuple(alignment),
            "seen": self.seen.state_dict(),
            "refits": self.refits,
            "refitted_at": self.refitted_at,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        alignment = state["alignment"] and Alignment(*map(np.asarray, state["alignment"]))
        self.task.encoder.load_state_dict(state["encoder"])
        self.task.replace_encoder(self.task.encoder, alignment)
        self.seen.load_state_dict(state["seen"])
        self.refits, self.refitted_at = state["refits"], state["refitted_at"]

    def _keep(self, played: Round) -> None:
        seen = played.seen["seen"] if played.seen.dtype.names else played.seen
        self.seen.add(seen.reshape(len(seen), -1), played)

    def _frames(self, stored: Episodes, rows: np.ndarray) -> np.ndarray:
        seen, env = stored.frames[rows].reshape(len(rows), *self._shape), self.task.env
        return env.observe("frames", seen) if isinstance(env, FiniteEnv) else seen

    def _adopt(self, new: Encoder, episodes: Episodes) -> None:
        task = self.task
        frames = episodes.frames[:: 1 + len(episodes) // ALIGNED_FRAMES]
        if not np.isfinite(codes := new.encode(frames)).all():
            raise DivergedError("The refitted encoder gives features that are NaN. Raise refit.frames.")
        solved_afresh = not list(new.parameters()) and not any(new.axes) and not task.set_shape
        task.replace_encoder(new, align(codes, task.representation.encode(frames)) if solved_afresh else None)
        if self.replay:
            encode = task.codes_of if task.table else task.representation.encode
            size = rows_per_chunk(new.n_pixels)
            # A game at a time, as consecutive frames share most of their patches.
            for game in range(self.agent.n_games):
                seen = self.seen.codes[: self.seen.rounds, game]
                for rows in slices(len(seen), size):
                    codes = encode(seen[rows].reshape(-1, *self._shape))
                    self.replay.codes[rows, game, : codes.shape[1]] = codes
            self.agent.on_reencoded()
