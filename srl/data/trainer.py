"""A Lightning Trainer that prints nothing and writes nothing: the run folder is the record."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import torch
from lightning import Callback, LightningDataModule, LightningModule, Trainer
from lightning.fabric.plugins.environments import LightningEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException
from torch import nn

from srl.core.errors import UserError

# The trainable weights from which a GPU gains. A convolution uses each of its own at many places.
WEIGHTS_FOR_GPU, CONVOLUTIONAL_WEIGHTS_FOR_GPU = 1_000_000, 10_000


def choose_accelerator(module: nn.Module, accelerator: str) -> str:
    """`auto` keeps small work on the CPU. A GPU would wait on each call, and hold a context for each job."""
    if accelerator != "auto":
        return accelerator
    weights = sum(parameter.numel() for parameter in module.parameters() if parameter.requires_grad)
    convolves = any(isinstance(layer, nn.modules.conv._ConvNd) for layer in module.modules())
    return "auto" if weights >= (CONVOLUTIONAL_WEIGHTS_FOR_GPU if convolves else WEIGHTS_FOR_GPU) else "cpu"


@dataclass
class _Hiding:
    """Stands in for `torch.cuda.is_available`."""

    real: Callable[[], bool]

    def __call__(self) -> bool:
        return False


def cuda_hidden(hidden: bool = True) -> AbstractContextManager[Any]:
    """For work on the CPU. Lightning would start CUDA for its random state, and Adam for its stream.

    Work for a GPU shows it again: an encoder may be refitted there in the midst of its agent's fit.
    """
    current = torch.cuda.is_available
    real = current.real if isinstance(current, _Hiding) else current
    return patch.object(torch.cuda, "is_available", _Hiding(real) if hidden else real)


def seed_torch(seed: int, device: torch.device | None = None) -> None:
    """The CPU's generator, and that of a `device`. `torch.manual_seed` would also seed the caller's GPUs."""
    torch.default_generator.manual_seed(seed)
    if device and device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)


@contextmanager
def _repeatable(device: torch.device) -> Iterator[None]:
    """A GPU draws from the CPU's last seed, and adds up in a fixed order. The caller's settings return."""
    if device.type == "cpu":
        yield
        return
    strict = torch.are_deterministic_algorithms_enabled()
    warns = torch.is_deterministic_algorithms_warn_only_enabled()
    with (
        torch.random.fork_rng([device], device_type=device.type),
        _set(torch.backends.cudnn, "benchmark", False),  # it picks kernels by their timing
        _set(torch.utils.deterministic, "fill_uninitialized_memory", False),  # a kernel for each new tensor
    ):
        torch.get_device_module(device).manual_seed(torch.initial_seed())
        # A user's layer that has no deterministic kernel gets torch's warning, and still trains.
        torch.use_deterministic_algorithms(True, warn_only=warns or not strict)
        try:
            yield
        finally:
            torch.use_deterministic_algorithms(strict, warn_only=warns)


@contextmanager
def _set(settings: Any, name: str, value: bool) -> Iterator[None]:
    before = getattr(settings, name)
    setattr(settings, name, value)
    try:
        yield
    finally:
        setattr(settings, name, before)


def _trainer(accelerator: str, **options: Any) -> Trainer:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    return Trainer(
        accelerator=accelerator,
        devices=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        plugins=[LightningEnvironment()],  # or a Slurm job's variables would start distributed training
        **options,
    )


def check_accelerator(accelerator: str) -> None:
    if accelerator in ("auto", "cpu"):
        return
    try:
        _trainer(accelerator)
    except (MisconfigurationException, ValueError) as error:
        raise UserError(f"accelerator={accelerator} is not available here. Use auto or cpu.") from error


def fit_quietly(
    module: LightningModule, data: LightningDataModule, epochs: int, callback: Callback, accelerator: str
) -> None:
    accelerator = choose_accelerator(module, accelerator)
    with warnings.catch_warnings(), cuda_hidden(accelerator == "cpu"):
        warnings.filterwarnings("ignore", module=r"lightning\..*")
        warnings.filterwarnings("ignore", message=r".*LeafSpec.*")
        trainer = _trainer(accelerator, max_epochs=epochs, callbacks=[callback])
        with _repeatable(trainer.strategy.root_device):
            trainer.fit(module, datamodule=data)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
