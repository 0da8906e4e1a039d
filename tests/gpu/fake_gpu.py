"""A GPU that computes on the CPU, and refuses what a real one would.

It passes for Apple's, which is the stricter: tensors of two devices do not mix, NumPy cannot read its
tensors, it has no float64, and it draws from a generator of its own.
"""

import re
from contextlib import contextmanager
from unittest.mock import patch

import torch
from lightning.pytorch.accelerators import MPSAccelerator
from torch import Tensor
from torch.overrides import TorchFunctionMode

DEVICE = torch.device("mps", 0)
DRAWS = re.compile("rand|normal_?$|multinomial|dropout|bernoulli|uniform|exponential")
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as"}
INDEXING = {"__getitem__", "__setitem__"}


def _is_there(tensor):
    """The mark is on the storage, so that views and `weights.data = moved` carry it."""
    return hasattr(tensor.untyped_storage(), "on_fake_gpu")


def _tensors(value):
    if isinstance(value, Tensor):
        return [value]
    return [tensor for item in value for tensor in _tensors(item)] if isinstance(value, list | tuple) else []


def _placed(result):
    for tensor in _tensors(result):
        if tensor.dtype == torch.float64:
            raise TypeError("The GPU has no float64.")
        tensor.untyped_storage().on_fake_gpu = True
    return result


def _moved(tensor, *arguments, **keywords):
    """`Tensor.to`."""
    there, plain = _is_there(tensor), []
    for argument in (*arguments, keywords.pop("device", None)):
        if isinstance(argument, Tensor):
            there = _is_there(argument)
            plain.append(argument.dtype)
        elif isinstance(argument, torch.device | str):
            there = torch.device(argument).type == DEVICE.type
        elif isinstance(argument, torch.dtype):
            plain.append(argument)
    keywords["copy"] = keywords.get("copy", False) or there != _is_there(tensor)
    result = tensor.to(*plain, **keywords)
    return _placed(result) if there else result


class _Placement(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.generator = torch.Generator()
        self.generator.seed()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name in ("to", "type_as", "cpu"):
            return _moved(*args, *["cpu"] * (name == "cpu"), **kwargs)
        if name in MAY_MIX:
            return function(*args, **kwargs)
        if kwargs.get("device") is not None:
            if torch.device(kwargs["device"]).type != DEVICE.type:
                return function(*args, **kwargs)
            if name in ("as_tensor", "asarray") and isinstance(args[0], Tensor):
                return _moved(*args, **kwargs)
            result = self._run(function, args, kwargs | {"device": "cpu"})
            return _placed(result.clone() if name in ("as_tensor", "asarray") else result)
        inputs = _tensors([args, *kwargs.values()])
        if not any(map(_is_there, inputs)):
            return function(*args, **kwargs)
        if function == Tensor.device.__get__:
            return DEVICE
        if name in ("numpy", "__array__"):
            raise TypeError("NumPy cannot read a tensor on the GPU.")
        strangers = inputs[:1] if name in INDEXING else inputs
        if any(tensor.ndim and not _is_there(tensor) for tensor in strangers):
            raise RuntimeError(f"{name} was given tensors on both the GPU and the CPU.")
        return _placed(self._run(function, args, kwargs))

    def _run(self, function, args, kwargs):
        if not DRAWS.search(function.__name__):
            return function(*args, **kwargs)
        with torch.random.fork_rng([]):
            torch.set_rng_state(self.generator.get_state())
            result = function(*args, **kwargs)
            self.generator.set_state(torch.get_rng_state())
        return result


@contextmanager
def fake_gpu():
    """Yields the name of its accelerator."""
    placement = _Placement()
    with (
        patch.object(MPSAccelerator, "is_available", staticmethod(lambda: True)),
        patch.object(MPSAccelerator, "parse_devices", staticmethod(lambda _: [DEVICE.index])),
        patch.object(MPSAccelerator, "get_parallel_devices", staticmethod(lambda _: [DEVICE])),
        patch.multiple(
            torch.mps,
            manual_seed=placement.generator.manual_seed,
            get_rng_state=lambda *_: placement.generator.get_state(),
            set_rng_state=lambda state, *_: placement.generator.set_state(state),
        ),
        placement,
    ):
        yield DEVICE.type
