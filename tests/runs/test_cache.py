import json

import pytest

from srl.core.files import replacing
from srl.runs.cache import Cache


def fill(folder):
    (folder / "value").write_text("whole")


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


def test_the_command_shows_the_size_and_clears_entries(call, tmp_path, monkeypatch):
    monkeypatch.setenv("SRL_CACHE_DIR", str(tmp_path / "cache"))
    for kind, key in [("frames", 1), ("frames", 2), ("encoders", 1)]:
        Cache(tmp_path / "cache").folder(
            kind, key, lambda folder: (folder / "value").write_bytes(bytes(300_000))
        )

    def lines(*arguments):
        return call(*arguments, entry="cache").stdout.splitlines()

    assert lines() == [f"Cache: {tmp_path / 'cache'}", "frames: 2, 0.6 MB", "encoders: 1, 0.3 MB"]
    assert lines("clear", "--only=frames")[1:] == ["frames: removed 2, 0.6 MB"]
    assert lines()[1:] == ["frames: 0, 0.0 MB", "encoders: 1, 0.3 MB"]
    assert call("--cache-dir=nowhere", entry="cache").returncode == 2


def test_clearing_takes_old_and_unfinished_entries_and_nothing_else(call, tmp_path):
    ours = {
        f"frames/{'a' * 24}/manifest.json": json.dumps({"key": 1, "sizes": {}}),
        f"frames/{'b' * 24}.partial/train.npy": "",
        f"frames/{'b' * 24}.killed.lease": "",
    }
    others = {
        f"frames/{'b' * 24}.lock": "",
        f"frames/{'c' * 24}/manifest.json": "{}",
        f"frames/{'d' * 24}.lock": "",
        "frames/holiday/0001.png": "",
        "encoders/notes.txt": "",
        f"elsewhere/{'e' * 24}/manifest.json": json.dumps({"key": 1, "sizes": {}}),
    }
    for name, text in (ours | others).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "frames" / ("d" * 24)).symlink_to(tmp_path / "elsewhere" / ("e" * 24))
    (tmp_path / "frames" / ("a" * 24) / "link").symlink_to(tmp_path / "frames/holiday")
    assert call("clear", f"--cache-dir={tmp_path}", entry="cache").returncode == 0
    assert {name for name in ours | others if (tmp_path / name).exists()} == set(others)


def test_clearing_spares_entries_that_are_being_written_or_read(call, tmp_path):
    def clear():
        return call("clear", f"--cache-dir={tmp_path}", "--only=frames", entry="cache").stdout

    def fill_and_clear(folder):
        fill(folder)
        assert "kept 1 in use" in clear()

    readers = [Cache(tmp_path), Cache(tmp_path)]
    for reader in readers:
        folder, _ = reader.folder("frames", 1, fill_and_clear)
    for reader in readers:
        assert "kept 1 in use" in clear()
        assert (folder / "value").read_text() == "whole"
        reader.release()
    assert "removed 1" in clear()
    assert [path.suffix for path in folder.parent.iterdir()] == [".lock"]
