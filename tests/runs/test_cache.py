import subprocess
import sys

import pytest

from srl.core.files import replacing
from srl.runs.cache import Cache

WANT = """
import sys, time
from pathlib import Path
from srl.runs.cache import Cache
def fill(folder):
    time.sleep(0.3)
    (folder / "value").write_text("whole")
folder, cached = Cache(Path(sys.argv[1])).folder("things", 1, fill)
print(cached, (folder / "value").read_text())
"""


def fill(folder):
    (folder / "value").write_text("whole")


def test_eight_processes_fill_an_entry_once(tmp_path):
    workers = [
        subprocess.Popen([sys.executable, "-c", WANT, tmp_path], stdout=subprocess.PIPE, text=True)
        for _ in range(8)
    ]
    assert sorted(worker.communicate()[0] for worker in workers) == ["False whole\n"] + ["True whole\n"] * 7


def test_a_cut_entry_is_rebuilt(tmp_path):
    folder, _ = Cache(tmp_path).folder("things", 1, fill)
    (folder / "value").write_text("wh")
    assert Cache(tmp_path).folder("things", 1, fill) == (folder, False)
    assert (folder / "value").read_text() == "whole"


def test_a_failed_fill_leaves_no_entry(tmp_path):
    with pytest.raises(ZeroDivisionError):
        Cache(tmp_path).folder("things", 1, lambda folder: [fill(folder), 1 / 0])
    assert not list(tmp_path.rglob("value"))


def test_a_failed_write_keeps_the_old_file(tmp_path):
    fill(tmp_path)
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "value") as partial:
        partial.write_text("pa")
        raise OSError("the disk is full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("value", "whole")]
