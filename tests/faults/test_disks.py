import json
import resource
from functools import partial

import pytest
from faults.forking import Forked, fill_disk_at, heed_permissions, run_forked
from faults.records import ENDLESS, QUICK, TINY_DQN, a_little_further, contents, result

from srl.runs.folder import RunFolder


def is_one_line(outcome, code, *words):
    return (outcome.returncode, outcome.stderr.count("\n")) == (code, 1) and all(
        word in outcome.stderr for word in words
    )


@pytest.mark.parametrize(("size", "file"), [(100, "run.json"), (1800, "encoder.pt")])
def test_a_full_disk_is_named_and_the_run_ends_well_once_there_is_room(call, train, tmp_path, size, file):
    overrides = (*QUICK, "cache_dir=cache", "hydra.run.dir=full")
    outcome = run_forked(tmp_path, *overrides, prepare=partial(fill_disk_at, size))
    assert is_one_line(outcome, 1, file, "Make room"), outcome.stderr
    run = RunFolder(tmp_path / "full")
    assert run.summary().get("status") == ("failed" if run.exists() else None)
    assert not list(tmp_path.rglob("*partial*"))
    assert call(*overrides).returncode == 0
    assert result(run) == result(train(*QUICK)[1])


def test_a_disk_that_fills_in_training_leaves_the_checkpoint_before(call, train, tmp_path):
    run = RunFolder(tmp_path / "full")
    with Forked(tmp_path, *TINY_DQN, *ENDLESS, "hydra.run.dir=full") as command:
        command.wait_until(run.agent_file.exists)
        resource.prlimit(command.process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
        outcome = command.result()
    assert is_one_line(outcome, 1, "agent.pt", "Make room"), outcome.stderr
    budget = a_little_further(run)
    assert call("resume=full", budget).returncode == 0
    assert result(run) == result(train(*TINY_DQN, budget)[1])


@pytest.mark.parametrize("size", [100, 6000])
def test_an_extension_that_fails_keeps_the_finished_result(train, tmp_path, size):
    summary, run = train(*QUICK)
    outcome = run_forked(
        tmp_path, f"resume={run.path}", "budget.episodes=2000", prepare=partial(fill_disk_at, size)
    )
    assert outcome.returncode == 1
    assert summary in [json.loads(path.read_text()) for path in run.path.glob("summary*.json")]


@pytest.mark.parametrize(
    "arguments",
    [
        "hydra.run.dir=locked/run",
        "hydra.run.dir=locked",
        "cache_dir=locked",
        "hydra.sweep.dir=locked -m",
        "resume=locked budget.episodes=40",
    ],
)
def test_a_read_only_folder_is_named_and_left_alone(train, tmp_path, arguments):
    run = RunFolder(tmp_path / "locked")
    run.path.mkdir()
    if "resume" in arguments:
        train(*QUICK, folder=run.path)
    before = contents(run)
    run.path.chmod(0o555)
    outcome = run_forked(tmp_path, *QUICK, *arguments.split(), prepare=heed_permissions)
    run.path.chmod(0o755)
    assert is_one_line(outcome, 1, "locked", "use another folder"), outcome.stderr
    assert contents(run) == before


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_weight(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"/data/0") + 160] ^= 0xFF
    path.write_bytes(data)


def remove(path):
    path.unlink()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *[
            (name, cut)
            for name in (
                "agent.pt",
                "encoder.pt",
                "feature_statistics.npz",
                "config.yaml",
                "run.json",
                "summary.json",
            )
        ],
        ("agent.pt", flip_a_weight),
        ("agent.pt", remove),
        ("summary.json", remove),
    ],
)
def test_a_damaged_file_is_named_before_anything_is_written(call, finished, name, damage):
    damage(finished.path / name)
    before = contents(finished)
    outcome = call(f"resume={finished.path}", "budget.episodes=40")
    assert is_one_line(outcome, 2, name, "Restore it"), outcome.stderr
    assert contents(finished) == before


@pytest.mark.parametrize(
    ("name", "damage"), [("encoder.pt", cut), ("encoder.pt", flip_a_weight), ("manifest.json", cut)]
)
def test_a_damaged_cache_entry_is_rebuilt(train, tmp_path, name, damage):
    overrides = ("encoder=random", f"cache_dir={tmp_path / 'cache'}")
    _, first = train(*overrides, config="train_encoder")
    damage(*tmp_path.glob(f"cache/encoders/*/{name}"))
    summary, second = train(*overrides, config="train_encoder")
    assert (summary["encoder/cached"], result(second)) == (False, result(first))
