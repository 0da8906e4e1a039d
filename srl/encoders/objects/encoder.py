"""The things in front of a still background, with their look and place, and which one the actions move."""

import numpy as np
import torch
from numba import njit

from srl.core import checks
from srl.core.chunks import rows_per_chunk
from srl.core.observations import ObservationSpec
from srl.core.things import CONTROLLED, HEIGHT, N_COLUMNS, PRESENT, X, Y
from srl.data.datamodule import FrameBatch, Schedule, random_frames
from srl.data.frames import Frames
from srl.encoders.base import Encoder
from srl.encoders.objects.background import find_background, has_flat_colours
from srl.encoders.objects.control import N_COLOURS, N_CUES, colour_of, controlled_row, learn_cues
from srl.encoders.objects.kinds import N_TRAITS, find_kinds, picks_of
from srl.encoders.objects.regions import find_things, workspace

SAMPLE_FRAMES, SAMPLE_VALUES = 200, 20_000_000  # for the background
FITTED_FRAMES, FITTED_THINGS = 4000, 64  # for the kinds
SHADED_GAP = 48  # between neighbouring pixels of one thing, where colours are not flat
CROWDING = 0.15  # each nearer thing of its colour makes a thing count as this much farther
SLOT_COLUMNS = [PRESENT, *range(X, HEIGHT + 1)]


@njit(cache=True)
def _sets(
    frames: np.ndarray, background: np.ndarray, noise: int, colour_gap: int, cues: np.ndarray, most: int
) -> np.ndarray:
    """Keeps the things nearest to the controlled one, and a few of every colour before many of one."""
    sets = np.zeros((len(frames), most, N_COLUMNS), np.float32)
    sums, parents = workspace(frames.shape[1], frames.shape[2])
    for index in range(len(frames)):
        things = find_things(frames[index], background, noise, colour_gap, sums, parents)
        own, x, y = controlled_row(things, cues), np.float32(0), np.float32(0)
        if own >= 0:
            things[own, CONTROLLED], x, y = 1, things[own, X], things[own, Y]
        far = np.hypot(things[:, X] - x, things[:, Y] - y) - things[:, CONTROLLED]
        nearer = np.zeros(N_COLOURS, np.int32)
        for row in np.argsort(far, kind="mergesort"):
            colour = colour_of(things[row])
            far[row] += CROWDING * nearer[colour]
            nearer[colour] += 1
        kept = np.argsort(far, kind="mergesort")[:most]
        sets[index, : len(kept)] = things[kept]
    return sets


class Objects(Encoder):
    """`sets` gives each frame's things. The features, for probes and for agents that take a vector, are
    whether the controlled thing is seen, and its place and size, and then the same for each kind of thing."""

    code_kind = "set"
    background: torch.Tensor
    tolerances: torch.Tensor
    kinds: torch.Tensor
    cues: torch.Tensor

    def __init__(self, spec: ObservationSpec, things: int = 24, kinds: int = 24) -> None:
        super().__init__(spec)
        self.automatic_optimization = False
        self._most_things = checks.count("encoder.things", things)
        n_kinds = checks.count("encoder.kinds", kinds)
        self.n_features = (1 + n_kinds) * len(SLOT_COLUMNS)
        self.register_buffer("background", torch.zeros(spec.frame_shape, dtype=torch.uint8))
        self.register_buffer("tolerances", torch.zeros(2, dtype=torch.int64))  # noise, and the colour gap
        self.register_buffer("kinds", torch.zeros(n_kinds, 2, N_TRAITS))
        self.register_buffer("cues", torch.zeros(N_CUES))  # that tell the controlled thing

    def schedule(self, n_frames: int) -> Schedule:
        return Schedule(batch_size=rows_per_chunk(self.n_pixels))

    def configure_optimizers(self) -> None:
        return None

    def prepare(self, frames: Frames) -> None:
        sample = random_frames(
            frames, int(np.clip(SAMPLE_VALUES // self.n_pixels, 16, SAMPLE_FRAMES))
        ).numpy()
        background, noise = find_background(sample)
        flat = not noise and has_flat_colours(sample)
        self.background.copy_(torch.from_numpy(background))
        self.tolerances.copy_(torch.tensor([noise, 0 if flat else noise + SHADED_GAP]))
        self.cues.zero_()
        self._seen: list[tuple[np.ndarray, ...]] = []
        self._stride = -(-len(frames) // FITTED_FRAMES)

    def training_step(self, batch: FrameBatch, batch_idx: int) -> None:
        if batch_idx % self._stride == 0:
            frames, actions, first = (
                part.cpu().numpy() for part in (batch.frames, batch.actions, batch.first)
            )
            first = first.copy()
            first[0] |= self._stride > 1
            self._seen.append((self._find(frames, max(FITTED_THINGS, self._most_things)), actions, first))

    def on_train_end(self) -> None:
        sets, actions, first = map(np.concatenate, zip(*self._seen, strict=True))
        del self._seen
        if self.spec.n_actions:
            causes = actions if self.spec.continuous else np.eye(self.spec.n_actions)[actions]
            self.cues.copy_(torch.from_numpy(learn_cues(sets, causes, first)))
        found = find_kinds(sets, len(self.kinds), int(torch.randint(2**31, ())))
        self.kinds.zero_()
        self.kinds[: len(found)] = torch.from_numpy(found[: len(self.kinds)])

    def sets(self, frames: np.ndarray) -> np.ndarray:
        return self._find(self.conform(np.asarray(frames)), self._most_things)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        sets = self.sets(frames.cpu().numpy())
        own = sets[:, :1] * sets[:, :1, [CONTROLLED]]
        slots = np.hstack([own, picks_of(sets, self.kinds.cpu().numpy())])[..., SLOT_COLUMNS]
        return torch.from_numpy(slots).flatten(1).to(frames.device)

    def _find(self, frames: np.ndarray, most: int) -> np.ndarray:
        frames, (noise, colour_gap) = np.require(frames, requirements=["C", "W"]), self.tolerances.tolist()
        return _sets(frames, self.background.cpu().numpy(), noise, colour_gap, self.cues.cpu().numpy(), most)
