"""Fits, training, resuming and equal seeds on a real GPU."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from gpu.cases import AGENTS, ENCODERS, NOISY, VARIANTS
from gpu.checks import (
    assert_encodes_as_on_the_cpu,
    assert_identical,
    assert_repeats_and_resumes,
    assert_trained_there,
    stopped,
)

import srl
from srl.core.errors import UserError
from srl.core.memory import explaining_shortage
from srl.features.updates import UPDATES

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

CHANGING = [f"encoder.update={update}" for update in UPDATES if update != "frozen"]
# Larger frames take other layers, and other kernels.
ON_PONG = [f"env=pong encoder={name}" for name in ("st_dim", "keypoints", "scae", "spr", "spatial_softmax")]


@pytest.mark.parametrize("words", ENCODERS + ON_PONG)
def test_an_encoder_fits_as_on_the_cpu_and_repeats(cuda, words):
    (encoder, losses, seen), (again, same_losses, _) = cuda.fit(words), cuda.fit(words)
    assert set(cuda.used) == ({"cuda"} if encoder.frames_seen else set())
    assert_identical((encoder.state_dict(), losses), (again.state_dict(), same_losses))
    assert_encodes_as_on_the_cpu(encoder, seen, "cuda")
    _, expected, _ = cuda.fit(words, accelerator="cpu")
    assert losses.keys() == expected.keys()
    if "loss" in losses:  # the devices round differently, and draw different noise
        assert np.nanmean(losses["loss"]) == pytest.approx(np.nanmean(expected["loss"]), rel=0.1)


@pytest.mark.parametrize("words", [*AGENTS, *VARIANTS])
def test_an_agent_repeats_and_resumes(cuda, tmp_path, words):
    assert_repeats_and_resumes(cuda, words, tmp_path)


@pytest.mark.parametrize("update", CHANGING)
@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_repeats_and_resumes_while_its_encoder_learns(cuda, tmp_path, agent, update):
    cuda.skip_if_refused(words := f"{agent} {NOISY} {update}")
    assert_repeats_and_resumes(cuda, words, tmp_path)


@pytest.mark.parametrize("update", CHANGING)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_an_encoder_repeats_and_resumes_while_it_learns_with_the_dqn(cuda, tmp_path, encoder, update):
    cuda.skip_if_refused(words := f"agent=dqn {encoder} {update}")
    assert_repeats_and_resumes(cuda, words, tmp_path)


@pytest.mark.parametrize("words", ["agent=dqn_cnn", "agent=drqn encoder=pixels", "agent=crar"])
def test_an_agent_learns_the_board(cuda, words):
    keys = {"budget.steps": 4000, "agent.steps_per_update": 8, "agent.target_every": 20}
    keys |= {"agent.epsilon_steps": 3000, "agent.replay_size": 4000, "checkpoint_seconds": 60}
    summary = cuda.run(words, **keys, **{"eval.episodes": 30}).summary()
    assert summary["eval/success_rate"] == 1 and summary["eval/random_success_rate"] < 0.5


@pytest.mark.parametrize(("first", "then"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_the_other_device(cuda, tmp_path, first, then):
    words = f"agent=dqn {NOISY} encoder.update=joint"
    run = stopped(cuda, words, tmp_path / "stopped", accelerator=first)
    before = torch.load(run.agent_file)["agent"]["updates"]
    cuda.run(words, run.path, accelerator=then)
    assert cuda.used == [first, first, then]
    assert 0 < before < torch.load(run.agent_file)["agent"]["updates"]


def test_auto_refits_on_the_gpu_while_a_small_agent_stays_on_the_cpu(cuda):
    cuda.run(f"agent=dqn {NOISY} encoder.update=refit", accelerator="auto")
    assert cuda.used == ["cuda", "cpu", "cuda", "cuda"]


def test_another_seed_gives_another_result(cuda):
    runs = [cuda.run(f"agent=dqn_cnn seed={seed}") for seed in (0, 1)]
    assert_trained_there(cuda, runs[0])
    with pytest.raises(AssertionError):
        assert_identical(*(torch.load(run.agent_file)["agent"]["networks"] for run in runs))


def test_a_fit_from_python_leaves_the_callers_generator_alone(cuda):
    before = torch.cuda.get_rng_state()
    srl.fit("vae", srl.collect("nav10", frames=300), steps=2, accelerator="cuda")
    assert cuda.used == ["cuda"] and torch.cuda.get_rng_state().equal(before)


def test_small_work_never_starts_cuda(tmp_path):
    script = "import srl, torch; srl.run(encoder='cae', agent='dqn', budget={'steps': 3000})\n"
    script += "assert not torch.cuda.is_initialized()"
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, check=True
    )


def test_a_gpu_that_is_full_is_one_line():
    with pytest.raises(UserError, match="GPU ran out of memory"), explaining_shortage():
        torch.empty(2**42, device="cuda")
