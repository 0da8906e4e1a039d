"""What is asked of the real GPU and of the fake one alike."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch.utils._pytree import keystr, tree_flatten_with_path

from srl.core.errors import Interrupted
from srl.experiments.agent_stage import AgentStage
from srl.runs.folder import RunFolder

STOP_AFTER = 250  # env steps: past the first updates and the first refit


def assert_identical(first, second):
    leaves = [
        {keystr(path): leaf for path, leaf in tree_flatten_with_path(one)[0]} for one in (first, second)
    ]
    assert leaves[0].keys() == leaves[1].keys()
    for key, leaf in leaves[0].items():
        np.testing.assert_array_equal(leaf, leaves[1][key], err_msg=key)


def assert_encodes_as_on_the_cpu(encoder, seen, device):
    """To 1% of the features' size, since CUDA's convolutions round to TF32."""
    assert encoder.device.type == "cpu"
    expected = encoder.encode(seen)
    assert np.isfinite(expected).all()
    assert np.linalg.norm(encoder.to(device).encode(seen) - expected) <= 0.01 * np.linalg.norm(expected)


def learned(run):
    """All that a run stored but its times. A tensor that was stored on a GPU would come back there."""
    checkpoint, encoder = torch.load(run.agent_file), torch.load(run.encoder_file)
    scores = {key: value for key, value in run.summary().items() if key.startswith("eval/")}
    return checkpoint["agent"], checkpoint["log"], encoder["weights"], encoder["objectives"], scores


def stopped(gpu, words, folder, **keys):
    save = AgentStage._save

    def save_and_stop(stage, run):
        save(stage, run)
        if STOP_AFTER < stage.agent.log.env_steps < stage.budget.steps:
            raise Interrupted(2)

    with patch.object(AgentStage, "_save", save_and_stop), pytest.raises(Interrupted):
        gpu.run(words, folder, **keys)
    return RunFolder(folder)


def assert_repeats_and_resumes(gpu, words, scratch):
    """One seed gives one result, bit for bit, whether or not its run is stopped on the way."""
    whole = gpu.run(words)
    resumed = gpu.run(words, stopped(gpu, words, scratch / "stopped").path)
    assert_identical(learned(whole), learned(resumed))
    assert_trained_there(gpu, whole)


def assert_trained_there(gpu, run):
    assert set(gpu.used) <= {gpu.name}
    if "networks" in (agent := torch.load(run.agent_file)["agent"]):
        assert gpu.used and agent["updates"] > 1
    if run.config()["encoder"]["update"] == "refit":
        assert run.summary()["train/refits"]
