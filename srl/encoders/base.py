"""The contract that every encoder keeps."""

import copy
import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
import torch
from lightning import LightningModule
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.signature_utils import is_param_in_hook_signature

from srl.core.chunks import rows_per_chunk, slices
from srl.core.errors import UserError
from srl.core.observations import Channel, ObservationSpec, describe_shape
from srl.data.datamodule import FrameDataModule, Schedule, draw
from srl.data.frames import Frames
from srl.data.steps import Episodes, Experience, Steps
from srl.data.trainer import fit_quietly
from srl.encoders.fit_log import Columns, FitLog
from srl.networks.images import random_shift

FRAMES_A_PASS = 256  # of a network, whose maps are many times its frames and would leave the CPU's cache


class Encoder(LightningModule):
    """Maps observations to `n_features` numbers.

    A subclass takes `spec` and plain keyword arguments, sets `n_features`, and implements `forward` on a
    uint8 (batch, height, width, channels) tensor. One that learns also gives a `schedule` and Lightning's
    `training_step`. All that it learns must be in its `state_dict`, in shapes that the arguments fix.
    """

    reads: ClassVar[Channel] = "frames"
    code_kind: ClassVar[str] = "dense"  # "pixels", "one_hot" and "set" codes are stored in their own ways
    needs_ordered_frames: ClassVar[bool] = False
    n_features: int
    arguments: dict[str, Any]
    _sink: Callable[[str, torch.Tensor], None] | None = None  # takes what is logged
    _last_pass = 0

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # Recorded here, defaults included, so that any subclass can be saved with no code of its own.
        encoder = super().__new__(cls)
        signature = inspect.signature(cls.__init__)
        bound = signature.bind_partial(encoder, *args, **kwargs)
        bound.apply_defaults()
        arguments: dict[str, Any] = {}
        for name, value in list(bound.arguments.items())[2:]:
            gathered = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            arguments.update(value if gathered else {name: value})
        encoder.__dict__["arguments"] = arguments
        return encoder

    def __init__(self, spec: ObservationSpec) -> None:
        super().__init__()
        self.spec = spec
        self.option = type(self).__name__  # its name in configs and reports
        self.frames_seen = 0
        self.frame_hashes = np.empty(0, np.int64)  # of those frames, if they were a recording's
        self.axes: list[str | None] = []  # if the first features are coordinates, each one's axis
        self.stored_objectives: dict[str, dict[str, torch.Tensor]] = {}  # the weights that its file held
        self.n_pixels = math.prod(spec.frame_shape)
        if self.reads == "frames" and not self.n_pixels:
            raise UserError("This encoder reads frames, and env.frames=none gives none. Use env.frames=auto.")

    def schedule(self, n_frames: int) -> Schedule | None:
        """How to read `n_frames` frames, or None if there is nothing to learn. Raises if they will not do."""
        return None

    def prepare(self, frames: Frames) -> None:
        """Take any statistics of the frames that training needs at its first step."""

    def fit(
        self,
        episodes: Episodes,
        seed: int = 0,
        accelerator: str = "auto",
        advance: Callable[[int, int], None] = lambda done, total: None,
        held_out: Episodes | None = None,
    ) -> Columns:
        """Returns `loss` and all that was logged, by training step, and each one's `held_out/` value."""
        log = FitLog(self, advance)
        self._sink = log.note
        try:
            schedule = self.schedule(len(episodes))
            self._begin(episodes, learns=schedule is not None)
            if schedule and (n_steps := schedule.passes * schedule.batches_per_pass(len(episodes))):
                if held_out is not None:
                    log.hold_out(held_out, schedule, n_steps)
                data = FrameDataModule(episodes, schedule, seed)
                fit_quietly(self.train(), data, schedule.passes, log, accelerator)
                self.frames_seen = len(episodes)
        finally:
            self._sink = self._trainer = None
        self.eval()
        return log.columns()

    def _begin(self, episodes: Episodes, learns: bool) -> None:
        if learns:
            self.prepare(episodes.frames)

    @property
    def learns_by_gradient(self) -> bool:
        """Whether any optimiser can train it, by `online_losses`."""
        has_step = type(self).training_step is not LightningModule.training_step
        return self.automatic_optimization and has_step and next(self.parameters(), None) is not None

    def online_losses(self, experience: Experience, random: np.random.Generator) -> dict[str, torch.Tensor]:
        """The named losses of one batch, as in the last pass, with the total as `loss`; or none."""
        schedule = self.schedule(max(2, self.frames_seen)) if self.learns_by_gradient else None
        if schedule is None:
            return {}
        self._last_pass, was_training = schedule.passes - 1, self.training
        try:
            losses = self.train().losses_on(draw(experience, schedule, random))
        finally:
            self.train(was_training)
        return losses if "loss" in losses else {}

    def losses_on(self, batch: Steps) -> dict[str, torch.Tensor]:
        """What one `training_step` logs and returns. No optimiser takes part."""
        logged: dict[str, torch.Tensor] = {}
        indexed = is_param_in_hook_signature(self.training_step, "batch_idx", min_args=2)
        self._sink = logged.__setitem__
        try:
            result = self.training_step(self.transfer_batch_to_device(batch, self.device, 0), *[0] * indexed)
        finally:
            self._sink = None
        loss = result.get("loss") if isinstance(result, dict) else result
        return logged | ({"loss": loss} if isinstance(loss, torch.Tensor) else {})

    @property
    def current_epoch(self) -> int:
        return self._trainer.current_epoch if self._trainer else self._last_pass

    def log(self, name: str, value: Any, *args: Any, **kwargs: Any) -> None:
        """In any hook, a number goes to encoder_losses.csv, its figure and W&B."""
        self._note(name, value)
        if self._trainer and self._trainer.lightning_module is self:  # a scheduler may monitor it
            with suppress(MisconfigurationException):  # Lightning keeps values from only some hooks
                super().log(name, value, *args, **kwargs)

    def _note(self, name: str, value: Any) -> None:
        if self._sink:
            number = torch.as_tensor(value.compute() if hasattr(value, "compute") else value)  # torchmetrics
            if number.numel() != 1:
                raise UserError(f"log({name!r}) takes one number, not the shape {tuple(number.shape)}.")
            self._sink("logged_step" if name == "step" else name, number.reshape(()))

    def fresh(self) -> Self:
        """A new, unfitted encoder of the same design."""
        encoder = type(self)(self.spec, **copy.deepcopy(self.arguments))
        encoder.option = self.option
        return encoder

    def network_only(self) -> Self:
        """A copy that gives the same features, and has no objectives."""
        return copy.deepcopy(self)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_sink": None}  # a copy logs nothing into its original's fit

    def shifted(self, frames: torch.Tensor, most: int) -> torch.Tensor:
        """Frames under the random shifts that suit this encoder, of up to `most` pixels."""
        return random_shift(frames, most)

    def encode(self, frames: Any) -> np.ndarray:
        """Float32 (frames, features). Frames are uint8, as the encoder saw them or before preprocessing."""
        features = np.empty((len(frames), self.n_features), np.float32)
        size = rows_per_chunk(max(self.n_pixels, self.n_features))
        if self.learns_by_gradient and self.device.type == "cpu":
            size = min(size, FRAMES_A_PASS)
        for rows in slices(len(frames), size):
            chunk = np.asarray(frames[rows])
            features[rows] = self._run(self.conform(chunk) if self.reads == "frames" else chunk)
        return features

    def stream(self, n_games: int) -> Callable[[np.ndarray], np.ndarray]:
        """A function that encodes the current observation of each running game. It may keep state."""
        return self._run

    def reconstruct(self, frames: np.ndarray) -> np.ndarray | None:
        """The frames as decoded from their features, if this encoder can decode."""
        return None

    def sets(self, frames: np.ndarray) -> np.ndarray:
        """If `code_kind` is "set": float32 (frames, things, columns), as `srl.core.things` lays out."""
        raise NotImplementedError

    def kernels(self) -> np.ndarray | None:
        """The first layer's weights as (kernels, height, width, channels), if they can be drawn."""
        return None

    def _run(self, inputs: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            tensor = torch.from_numpy(np.require(inputs, requirements=["C", "W"]))
            features = self(tensor.to(self.device))
        if features.shape != (len(inputs), self.n_features):
            raise UserError(
                f"{type(self).__name__}.forward gave the shape {tuple(features.shape)} for {len(inputs)} "
                f"frames, and n_features is {self.n_features}. Return (batch, n_features)."
            )
        return features.float().cpu().numpy()

    def conform(self, frames: np.ndarray) -> np.ndarray:
        """A batch as `forward` takes it, from frames that may still need their preprocessing."""
        shape, preprocessing = self.spec.frame_shape, self.spec.preprocessing
        if frames.dtype != np.uint8:
            raise UserError(f"Frames must be uint8 from 0 to 255, not {frames.dtype}.")
        given = frames.shape
        if frames.ndim == 3:
            frames = frames[..., None]
        if frames.shape[1:] != shape and preprocessing and frames.shape[1:3] == preprocessing.raw_size:
            frames = np.stack([preprocessing(f[..., 0] if f.shape[2] == 1 else f[..., :3]) for f in frames])
        if frames.shape[1:] != shape:
            sizes = describe_shape(shape) + " frames"
            if preprocessing:
                sizes += ", or the original {1}×{0} ones".format(*preprocessing.raw_size)
            raise UserError(
                f"This encoder takes a batch of {sizes}, as (n, height, width, channels), not {given}. "
                "For a single frame, give frame[None]."
            )
        return frames
