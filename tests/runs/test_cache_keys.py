"""The cache never serves a stale entry: whatever changes a result changes its key."""

import copy
import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

from srl.core.errors import UserError
from srl.experiments import parts
from srl.experiments.config import compose_config
from srl.experiments.encoder_stage import EncoderStage
from srl.reporting.terminal import Display
from srl.runs.cache import Cache, digest
from srl.runs.configs import flatten

# Keys that cannot change what is cached. Any other, and so any new one, must reach the cache's key.
FOR_THE_AGENT = (
    "encoder.update",
    "refit",
    "joint",
    "agent",
    "features",
    "budget",
    "eval",
    "figures.clip_steps",
    "checkpoint_seconds",
)
FOR_THE_RECORD = ("cache_dir", "wandb", "accelerator", "resume", "allow_edits")
ALREADY_APPLIED = ("seed", "settings")  # to other keys, when the config is resolved


class Asked(Exception):
    pass


@pytest.fixture(autouse=True)
def stop_at_the_cache(monkeypatch):
    def folder(cache, kind, key, fill):
        raise Asked(key)

    monkeypatch.setattr(Cache, "folder", folder)


def key_of(config):
    with pytest.raises(Asked) as asked:
        EncoderStage(config).run(None, Display())
    return digest(asked.value.args[0])


def other_values(value):
    """Candidates, of which the product must take one."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [value + 1, value - 1, value / 2]
    if isinstance(value, list):
        return [value[::-1], [*value[:-1], *other_values(value[-1])[:1]], value * 2] if value else [[1]]
    if isinstance(value, dict):
        return [value | {"maps": 3}]
    words = ["relu", "sigmoid", "linear", "ridge", "point", "shapes", "move", [{"outputs": 64}]]
    return [*words, 1, 2, 16, 0.5, [3, 1], True]


def with_value(config, key, value):
    changed = section = copy.deepcopy(config)
    *path, name = key.split(".")
    for part in path:
        section = section[part]
    section[name] = value
    return changed


@pytest.fixture
def recording(tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(40, 8, 8), dtype=np.uint8)
    (tmp_path / "clips").mkdir()
    np.save(tmp_path / "clips/a.npy", frames)
    (tmp_path / "labels.csv").write_text("x,move\n" + "".join(f"{x},{x % 2}\n" for x in range(40)))
    return [
        "data=recording",
        f"data.path={tmp_path / 'clips'}",
        f"data.labels={tmp_path / 'labels.csv'}",
        "encoder=pca",
    ]


@pytest.mark.parametrize("overrides", ["encoder=cae", "encoder=sfa env=nav10", "encoder=pca data=recording"])
def test_every_key_that_can_change_an_encoder_changes_its_entry(overrides, recording):
    words = recording if "recording" in overrides else overrides.split()
    config = compose_config(overrides=[*words, "features.stack=2", "features.difference=1.0"])
    before = key_of(config)
    for key, value in flatten(config).items():
        if key.endswith(("_target_", "checkpoint", "data.path", "data.labels")):
            continue  # these name code and files, which the tests below change
        exempt = f"{key}.".startswith(
            tuple(f"{k}." for k in (*FOR_THE_AGENT, *FOR_THE_RECORD, *ALREADY_APPLIED))
        )
        exempt |= key == "env.flicker" and config["data"]["name"] != "random_play"  # nothing is played
        for other in ["cpu", "refit", "offline", "standard"] * exempt + other_values(value):
            try:
                after = other != value and key_of(with_value(config, key, other))
            except UserError:
                continue
            if after:
                assert (after == before) == exempt, key
                break
        else:
            pytest.fail(f"other_values has nothing that {key} takes.")


@pytest.mark.parametrize(
    "change",
    [
        "seed=1",
        "settings=published",
        "+encoder_env.goal=[3,1]",
        "encoder=scae",
        "data=random_play",
        "env=nav10",
    ],
)
def test_so_does_a_choice_that_sets_other_keys(change):
    assert key_of(compose_config(overrides=[change])) != key_of(compose_config())


def test_so_does_each_change_to_a_recording(recording, tmp_path):
    clip, labels = tmp_path / "clips/a.npy", tmp_path / "labels.csv"
    config = compose_config(overrides=recording)
    keys = [key_of(config)]
    assert key_of(config) == keys[0]
    np.save(clip, np.load(clip)[::-1].copy())
    keys.append(key_of(config))
    labels.write_text(labels.read_text().replace("\n7,", "\n8,"))
    keys.append(key_of(config))
    frames = np.load(clip)
    np.save(clip, frames[:20])
    np.save(clip.with_name("b.npy"), frames[20:])
    keys.append(key_of(config))
    assert len(set(keys)) == 4


def test_so_does_another_encoder_in_the_same_file(tmp_path):
    stored, file = Path(__file__).parents[1] / "formats/v1", tmp_path / "encoder.pt"
    config = compose_config(overrides=["env=nav10", f"encoder.checkpoint={file}"])
    keys = set()
    for name in ("sfa.pt", "autoencoder.pt"):
        file.write_bytes((stored / name).read_bytes())
        keys.add(key_of(config))
    assert len(keys) == 2


def test_so_does_an_edit_to_a_users_base_class_but_only_once_it_is_imported(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "their_child.py").write_text("from their_base import Base\nclass Child(Base): pass")
    (tmp_path / "their_base.py").write_text("class Base: gain = 1")
    running = importlib.import_module("their_child").Child
    before = parts.fingerprint({}, running)
    (tmp_path / "their_base.py").write_text("class Base: gain = 20")
    assert parts.fingerprint({}, running) == before
    del sys.modules["their_child"], sys.modules["their_base"]
    assert parts.fingerprint({}, importlib.import_module("their_child").Child) != before


@pytest.mark.parametrize(
    "file", ["networks/mlp.py", "objectives/new.py", "data/steps.py", "evaluation/probes.py"]
)
def test_so_does_an_edit_anywhere_in_srl(file, tmp_path, monkeypatch):
    def fingerprint(copy, text):
        (tmp_path / copy / file).parent.mkdir(parents=True)
        (tmp_path / copy / file).write_text(text)
        monkeypatch.setattr("srl.__file__", str(tmp_path / copy / "__init__.py"))
        return parts.fingerprint({}, type("Kind", (), {}))

    assert (
        fingerprint("first", "gain = 1")
        == fingerprint("moved", "gain = 1")
        != fingerprint("edited", "gain = 2")
    )


def test_so_does_another_version_of_a_dependency(monkeypatch):
    before = parts.fingerprint({}, type("Kind", (), {}))
    assert parts.fingerprint({}, type("Kind", (), {})) == before
    monkeypatch.setattr(parts, "package_versions", lambda: {"ale-py": "99"})
    assert parts.fingerprint({}, type("Kind", (), {})) != before
