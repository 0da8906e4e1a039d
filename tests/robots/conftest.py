import shutil
from pathlib import Path

import pytest
from robots.writing import write_minari

LEROBOT = Path(__file__).parent / "lerobot"


@pytest.fixture(autouse=True)
def minari_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


@pytest.fixture
def dataset(tmp_path):
    """Makes a dataset of the test world that a test may spoil. Gives the data's keys, and its folder."""

    def make(kind, **options):
        if (LEROBOT / kind).is_dir():
            folder = shutil.copytree(LEROBOT / kind, tmp_path / "robot [1] é")
            return {"data": "lerobot", "path": folder}, folder
        made = write_minari(kind, **options)
        return {"data": "minari", "id": made.id}, Path(made.storage.data_path)

    return make
