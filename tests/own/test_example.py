"""The worked example in docs/examples/own, through the real commands."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import srl

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "own"
OWN = ["--config-dir", EXAMPLE, "encoder=foreground", "agent=expected_sarsa", "wandb.mode=disabled"]


def play(*arguments):
    line = [sys.executable, "-B", "-c", "from srl.cli import play; play()", *map(str, arguments)]
    return subprocess.run(line, cwd=EXAMPLE, text=True, capture_output=True, check=False)


def test_own_encoder_and_agent_train_resume_play_and_reload(command, tmp_path, monkeypatch):
    run = tmp_path / "run"
    started = command(*OWN, "budget.episodes=20", f"hydra.run.dir={run}")
    assert started.returncode == 0, started.stderr
    resumed = command(*OWN, f"resume={run}", "budget.episodes=300")
    assert resumed.returncode == 0, resumed.stderr
    summary = json.loads((run / "summary.json").read_text())
    assert summary["train/episodes"] == 300
    assert summary["eval/success_rate"] == 1

    assert "--trust expected_sarsa" in play(run).stderr
    played = play(run, "--trust", "expected_sarsa", "--trust", "foreground")
    assert played.returncode == 0, played.stderr
    assert (run / "clips" / "play-1.gif").exists()

    monkeypatch.syspath_prepend(EXAMPLE)
    import foreground

    encoder = srl.load_encoder(run / "encoder.pt")
    assert isinstance(encoder, foreground.Foreground)
    black = np.zeros((1, *encoder.spec.frame_shape), np.uint8)
    assert encoder.encode(black).mean() == pytest.approx(encoder.background.mean().item())
    assert encoder.background.max() > 0
