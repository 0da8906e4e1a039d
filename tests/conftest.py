import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side
os.environ["HF_HUB_OFFLINE"] = "1"  # it is read on import
ROOT = Path(__file__).parents[1]

# dm_control's logger keeps the stderr of its import, and closes a captured one when Hydra resets logging.
with contextlib.redirect_stderr(sys.__stderr__), contextlib.suppress(ImportError):
    import absl.logging  # noqa: F401


@pytest.fixture(autouse=True, scope="session")
def private_folders(tmp_path_factory):
    """Keep W&B offline, and keep it and the cache out of the user's own folders."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "SRL_CACHE_DIR", "NETRC"):
            patch.setenv(name, str(home / name.lower()))
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        yield


@pytest.fixture(scope="session")
def tiny_hub(tmp_path_factory):
    """The Hugging Face cache holds tiny models under the names that the manual uses."""
    from tiny_models import put_in_cache

    cache = tmp_path_factory.mktemp("hub")
    put_in_cache(cache, "microsoft/resnet-18", "resnet")
    put_in_cache(cache, "facebook/dinov2-small", "dinov2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
        yield


@pytest.fixture
def command(tmp_path):
    """Run `train_agent.py` or `train_encoder.py` as a user would, from a scratch folder."""

    def run(*arguments, script="train_agent.py", wait=True):
        line = [sys.executable, str(ROOT / script), *map(str, arguments)]
        options = {"cwd": tmp_path, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.run(line, check=False, **options) if wait else subprocess.Popen(line, **options)

    return run


@pytest.fixture
def train(tmp_path):
    """Run an experiment in this process, with no W&B. Returns its summary and its folder."""
    from srl.experiments.config import compose_config
    from srl.experiments.experiment import Experiment
    from srl.reporting.terminal import Display
    from srl.runs.folder import RunFolder

    def run(*overrides, config="train_agent", folder=None):
        folder = RunFolder(folder or tmp_path / f"run{len(list(tmp_path.glob('run*')))}")
        experiment = Experiment(compose_config(config, ["wandb.mode=disabled", *overrides]))
        return experiment.run(folder, Display()), folder

    return run


@pytest.fixture
def train_and_stop(train, monkeypatch, tmp_path):
    """Interrupt a run at its first checkpoint past 250 steps. Returns its folder."""
    from srl.core.errors import Interrupted
    from srl.experiments.agent_stage import AgentStage
    from srl.runs.folder import RunFolder

    save = AgentStage._save

    def save_and_stop(stage, run):
        save(stage, run)
        if stage.agent.log.env_steps > 250:
            raise Interrupted(2)

    def run(*overrides):
        with monkeypatch.context() as patch, pytest.raises(Interrupted):
            patch.setattr(AgentStage, "_save", save_and_stop)
            train(*overrides, folder=tmp_path / "stopped")
        return RunFolder(tmp_path / "stopped")

    return run


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Run a command of `srl.cli` in this process, which spares the seconds that imports take."""
    from srl import cli

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments, entry="train_agent"):
        monkeypatch.setattr(sys, "argv", [entry, *map(str, arguments)])
        capsys.readouterr()
        code = 0
        try:
            getattr(cli, entry)()
        except SystemExit as stop:
            code = stop.code
        return subprocess.CompletedProcess(sys.argv, code, *capsys.readouterr())

    return run
