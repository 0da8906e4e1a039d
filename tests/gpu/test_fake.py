"""Device placement, on any machine."""

import numpy as np
import pytest
import torch
from gpu.cases import AGENTS, ENCODERS, NOISY, VARIANTS
from gpu.checks import assert_encodes_as_on_the_cpu, assert_repeats_and_resumes, assert_trained_there

from srl.core.errors import UserError
from srl.core.memory import explaining_shortage


def test_the_fake_refuses_what_a_gpu_would(fake):
    here = torch.ones(2)
    there = here.to(fake.name)
    assert (there[1:] * here.sum()).device.type == fake.name and here.device.type == "cpu"
    assert there[torch.tensor([0])].cpu().double().numpy() == 1
    for mistake in (lambda: here + there, lambda: torch.cat([there, here]), lambda: here[there.long()]):
        with pytest.raises(RuntimeError, match="both"):
            mistake()
    for mistake in (there.numpy, there.double, lambda: np.asarray(there)):
        with pytest.raises(TypeError):
            mistake()


def test_the_fake_draws_from_its_own_generator(fake):
    before = torch.get_rng_state()
    assert not torch.rand(4, device=fake.name).equal(torch.rand(4, device=fake.name))
    assert torch.get_rng_state().equal(before)


@pytest.mark.parametrize("words", ENCODERS)
def test_an_encoder_fits_and_encodes(fake, words):
    encoder, _, seen = fake.fit(words)
    assert set(fake.used) == ({fake.name} if encoder.frames_seen else set())
    assert_encodes_as_on_the_cpu(encoder, seen[:8], fake.name)


@pytest.mark.parametrize("words", AGENTS + VARIANTS)
def test_an_agent_trains(fake, words):
    assert_trained_there(fake, fake.run(words))


@pytest.mark.parametrize("words", ["agent=sac encoder.update=joint", "agent=dqn encoder.update=refit"])
def test_the_gpus_draws_repeat_and_resume(fake, tmp_path, words):
    before = torch.mps.get_rng_state()
    assert_repeats_and_resumes(fake, f"{words} {NOISY}", tmp_path)
    assert torch.mps.get_rng_state().equal(before) and not torch.are_deterministic_algorithms_enabled()


def test_a_gpu_that_is_full_is_one_line():
    with pytest.raises(UserError, match="GPU ran out of memory"), explaining_shortage():
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
