import shutil
from pathlib import Path

import pytest

from srl.runs.folder import RunFolder


@pytest.fixture
def finished(tmp_path):
    """A SARSA run of 20 episodes and 394 steps."""
    return RunFolder(shutil.copytree(Path(__file__).parents[1] / "formats/v1/linear", tmp_path / "finished"))
