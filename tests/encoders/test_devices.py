"""Which work takes a GPU. The one here is a mock; tests/gpu checks the work itself."""

from functools import partial

import numpy as np
import pytest
import torch
from lightning.pytorch.accelerators import CUDAAccelerator
from truth import finite_task, ignore

from srl.agents.base import Budget
from srl.agents.dqn.agent import DQN
from srl.core.observations import ObservationSpec
from srl.data.steps import Episodes
from srl.data.trainer import check_accelerator, choose_accelerator
from srl.encoders.base import Encoder
from srl.encoders.controls import Pixels, TrueState
from srl.envs.grids import Navigation
from srl.experiments.config import compose_config
from srl.experiments.parts import factory

SPEC = ObservationSpec((20, 20, 1))
FRAMES = 255 * (np.random.default_rng(0).random((64, *SPEC.frame_shape)) < 0.02).astype(np.uint8)


class ContextOpenedError(Exception):
    pass


@pytest.fixture
def cuda(monkeypatch):
    """A machine with one GPU. Whatever starts CUDA raises."""

    def start(*_):
        raise ContextOpenedError

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch._C, "_accelerator_getAccelerator", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", start)
    for module in (torch.cuda, torch.cuda.random):
        monkeypatch.setattr(module, "device_count", lambda: 1)
        monkeypatch.setattr(module, "_lazy_init", start)
    monkeypatch.setattr(CUDAAccelerator, "setup_device", start)


def build(name, spec=SPEC, **options):
    section = compose_config("train_encoder", ["env=nav20", f"encoder={name}"])["encoder"]
    return factory("encoder", section | {k: v for k, v in options.items() if k in section}, Encoder)(spec)


def fit_and_encode(name, accelerator="auto"):
    encoder = build(name, steps=2)
    encoder.fit(Episodes(FRAMES, np.arange(len(FRAMES)) == 0), accelerator=accelerator)
    return encoder.encode(FRAMES)


def dqn(encoder, **options):
    task = finite_task(partial(Navigation, 10), encoder, scaling="none", bias=False)
    return DQN(task, 0, learning_starts=16, batch_size=8, replay_size=1000, **options)


@pytest.mark.parametrize("name", ["sfa", "pca", "random", "ae10", "cae", "keypoints"])
def test_small_encoders_never_start_cuda(cuda, name):
    check_accelerator("auto")
    assert np.isfinite(fit_and_encode(name)).all()


def test_a_small_dqn_never_starts_cuda(cuda):
    agent = dqn(TrueState)
    agent.fit(Budget(steps=1000), ignore)
    assert agent.module.updates


def test_convolutional_networks_take_the_gpu(cuda):
    with pytest.raises(ContextOpenedError):
        fit_and_encode("st_dim")
    with pytest.raises(ContextOpenedError):
        dqn(Pixels, convolutions=True).fit(Budget(steps=100), ignore)


def test_a_chosen_accelerator_is_used_whatever_the_work(cuda):
    check_accelerator("cuda")
    with pytest.raises(ContextOpenedError):
        fit_and_encode("ae10", "cuda")
    assert fit_and_encode("st_dim", "cpu").any()


def test_a_dense_network_takes_the_gpu_only_if_it_is_large():
    chosen = [choose_accelerator(build("ae", ObservationSpec((n, n, 1))), "auto") for n in (80, 160)]
    assert chosen == ["cpu", "auto"]
