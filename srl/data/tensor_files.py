"""Versioned files of tensors and plain values. Reading one never runs code."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch

from srl.core.errors import UserError
from srl.core.files import is_whole_archive, replacing


def _storable(value: Any) -> Any:
    """NumPy values would save, but not load under `weights_only`, and a GPU's tensors only on a GPU."""
    if isinstance(value, torch.Tensor):
        return value.cpu()
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_storable, value))
    return value


def write_tensor_file(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        try:
            torch.save({"kind": kind, "version": version, **_storable(content)}, file)
        except RuntimeError as error:  # torch hides a full disk behind an error of its own
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


def read_tensor_file(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Arrays come back as tensors on the CPU."""
    if not path.is_file():
        raise UserError(f"There is no {kind} file at {path}.")
    not_ours = UserError(f"{path} is damaged, or is not an srl {kind} file. Restore it from a copy.")
    if not is_whole_archive(path):
        raise not_ours
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise not_ours from error
    if not isinstance(content, dict) or content.get("kind") != kind:
        raise not_ours
    if content["version"] > version:
        raise UserError(f"{path} has format {content['version']}, from a newer srl. Upgrade srl to read it.")
    return content
