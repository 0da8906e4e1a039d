"""A Lightning Trainer that prints nothing and writes nothing: the run folder is the record."""

import logging
import warnings
from typing import Any

import torch
from lightning import Callback, LightningDataModule, LightningModule, Trainer
from lightning.fabric.plugins.environments import LightningEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException

from srl.core.errors import UserError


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
    try:
        _trainer(accelerator)
    except (MisconfigurationException, ValueError) as error:
        raise UserError(f"accelerator={accelerator} is not available here. Use auto or cpu.") from error


def fit_quietly(
    module: LightningModule, data: LightningDataModule, epochs: int, callback: Callback, accelerator: str
) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"lightning\..*")
        warnings.filterwarnings("ignore", message=r".*LeafSpec.*")
        _trainer(accelerator, max_epochs=epochs, callbacks=[callback]).fit(module, datamodule=data)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
