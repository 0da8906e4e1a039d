"""What a fit logs: each named value at each step, and now and then its value on held-out episodes."""

import copy
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any
from unittest.mock import MagicMock

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from srl.core.errors import DivergedError, IncompatibleError
from srl.core.seeds import kept_globals
from srl.data.datamodule import Schedule, draw
from srl.data.steps import Episodes, Steps

if TYPE_CHECKING:
    from srl.encoders.base import Encoder

Columns = dict[str, list[float]]  # a row for each training step, with NaN where a value was not logged
HELD_OUT = "held_out/"
MOMENTS, MOST_BATCHES = 20, 4
STEPS_PER_MOMENT, STEPS_PER_BATCH = 15, 400  # so that a short fit is not slowed either
UPDATING = (
    "manual_backward",
    "clip_gradients",
    "toggle_optimizer",
    "untoggle_optimizer",
    "toggled_optimizer",
)


class FitLog(Callback):
    def __init__(self, encoder: Encoder, advance: Callable[[int, int], None]) -> None:
        self.encoder, self.advance = encoder, advance
        self._values: dict[str, dict[int, float]] = defaultdict(dict, loss={})
        self._row = self._done = 0
        self._moments: set[int] = set()
        self._batches: list[Steps] = []
        self._draws: Iterator[Steps] = iter(())
        self._step_logs = False

    def hold_out(self, episodes: Episodes, schedule: Schedule, n_steps: int) -> None:
        """The same few batches serve each moment, so that their curve shows learning and not their luck."""
        n_batches = np.clip(n_steps // STEPS_PER_BATCH, 1, MOST_BATCHES)
        n_moments = np.clip(n_steps // STEPS_PER_MOMENT, 1, MOMENTS)
        self._moments = {round(n_steps * (1 + moment) / n_moments) for moment in range(n_moments)}
        generator = np.random.default_rng(0)
        self._draws = (draw(episodes, schedule, generator) for _ in range(n_batches))

    def note(self, name: str, value: torch.Tensor) -> None:
        self._values[name][self._row] = float(value.detach())
        self._step_logs |= self.encoder._current_fx_name == "training_step"

    def columns(self) -> Columns:
        rows = range(max(1, self._done))
        ordered = sorted(self._values.items(), key=lambda item: item[0].startswith(HELD_OUT))
        return {name: [values.get(row, math.nan) for row in rows] for name, values in ordered if values}

    def on_train_epoch_start(self, *_: Any) -> None:
        self._row = self._done

    def on_train_batch_start(self, *_: Any, **__: Any) -> None:
        self._row = self._done

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if outputs and "loss" in outputs:
            self._values["loss"][self._row] = loss = float(outputs["loss"].detach())
            self._step_logs = True
            if not math.isfinite(loss):
                raise DivergedError(f"The encoder's loss became {loss}. Lower encoder.lr.")
        self._done += 1
        if self._done in self._moments and self._step_logs:
            self._measure_held_out()
        self.advance(self._done, (trainer.max_epochs or 1) * int(trainer.num_training_batches))

    def _measure_held_out(self) -> None:
        try:
            self._batches += self._draws
        except IncompatibleError:  # no held-out episode is as long as a window
            self._moments = set()
            return
        values = defaultdict(list)
        device = self.encoder.device
        gpus = [] if device.type == "cpu" else [device]
        try:
            with kept_globals(), torch.random.fork_rng(gpus, device_type=device.type):
                twin = _twin(self.encoder)
                for batch in self._batches:
                    for name, value in twin.losses_on(batch.each(torch.clone)).items():
                        values[name].append(float(value.detach()))
        except Exception as error:  # a user's encoder may hold what cannot be copied, and still learn
            warnings.warn(f"The encoder's held-out losses are left out: {error!r}", stacklevel=1)
            self._moments = set()
            return
        for name, measured in values.items():
            self._values[HELD_OUT + name][self._row] = float(np.mean(measured))


def _twin(encoder: Encoder) -> Encoder:
    """A copy to throw away, because a training step may change its encoder. Its optimisers do nothing."""
    twin = copy.deepcopy(encoder).eval()
    twin._trainer = copy.copy(encoder._trainer)
    if not encoder.automatic_optimization:
        vars(twin).update(dict.fromkeys(UPDATING, MagicMock()))
        for name in ("optimizers", "lr_schedulers"):
            real = getattr(encoder, name)()
            inert = [MagicMock()] * len(real) if isinstance(real, list) else MagicMock()
            vars(twin)[name] = MagicMock(return_value=inert)
    return twin
