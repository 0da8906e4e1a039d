"""Datasets from Minari's and LeRobot's own writers, against the steps that those were given."""

import json
import multiprocessing
import re
import sys
import tracemalloc

import numpy as np
import pytest
import torch
from gymnasium import spaces
from pyarrow import parquet
from robots import world
from robots.writing import IMAGE, write_minari

import srl
from srl.core.observations import Preprocessing
from srl.data.datasets import reader
from srl.data.datasets.source import LeRobot, Minari
from srl.data.frames import FrameSet
from srl.experiments.api import Collected
from srl.experiments.config import compose_config
from srl.experiments.experiment import label

MINARI = ("hdf5", "arrow", "parquet")
LOSSLESS = (*MINARI, "v2_lossless", "v3_lossless", "v2_images", "v3_images")
CHOICES = (spaces.Discrete(4), lambda episode: episode.choices)


def source(keys, **more):
    keys = keys | more
    return {"minari": Minari, "lerobot": LeRobot}[keys.pop("data")](**keys)


def frames_of(made):
    return np.stack(list(made.frames(np.arange(len(made.footage)))))


def truth(field):
    return np.concatenate([getattr(episode, field) for episode in world.episodes()])


def led_to(field):
    """What led to each frame, which is nothing at an episode's start."""
    columns = [getattr(episode, field) for episode in world.episodes()]
    return np.concatenate([part for column in columns for part in (np.zeros_like(column[:1]), column[:-1])])


def true_steps(discrete):
    return {
        "frames": truth("frames"),
        "first": np.concatenate([np.arange(length) == 0 for length in world.LENGTHS]),
        "factors": truth("places"),
        "actions": led_to("choices") if discrete else led_to("pushes") / world.STRIDE,
        "rewards": led_to("rewards"),
        "terminated": led_to("ended"),
    }


@pytest.mark.parametrize("kind", LOSSLESS)
def test_every_step_arrives_and_fits_the_same_encoder_as_when_given_directly(dataset, kind):
    discrete = kind.endswith("images") or kind == "arrow"
    data = srl.collect(**dataset(kind, **({"done": CHOICES} if kind == "arrow" else {}))[0], camera="top")
    steps, cut = true_steps(discrete), sum(world.LENGTHS[:4])
    train, test = (
        FrameSet(**{name: column[rows] for name, column in steps.items()})
        for rows in (slice(cut), slice(cut, None))
    )
    for read, given in ((data.train, train), (data.test, test)):
        for name in steps:
            np.testing.assert_array_equal(getattr(read, name)[:], getattr(given, name), name)
    assert (data.spec.n_actions, data.spec.continuous) == (4 if discrete else 2, not discrete)

    read, given = (
        srl.fit("inverse", steps, objective=["inverse", "reward"], steps=3, batch_size=8)
        for steps in (data, Collected(data.spec, train, test, data.keywords, None))
    )
    torch.testing.assert_close(read.state_dict(), given.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("kind", ["v2_video", "v3_video", "v3_lossless", "v2_images", "hdf5", "parquet"])
def test_the_second_camera_shows_the_right_step_in_colour_despite_compression(dataset, kind):
    keys, _ = dataset(kind, **({"jpeg": True} if kind in MINARI else {}))
    made, true = source(keys, camera="wrist"), world.from_the_wrist(truth("frames")).astype(float)
    errors = np.abs(frames_of(made)[:, None, ::2, ::2] - true[:, ::2, ::2]).mean(axis=(2, 3, 4))
    assert errors.diagonal().max() < 3
    np.testing.assert_array_equal(truth("places")[errors.argmin(axis=1)], truth("places"))
    assert re.fullmatch(r"Camera: \S+wrist \(others: \S+top\). Episodes: 5.", made.notes[0])


@pytest.mark.parametrize("form", MINARI)
def test_jpeg_frames_are_those_of_minaris_own_reader(form):
    made = write_minari(form, jpeg=True, seen=(IMAGE, lambda episode: world.from_the_wrist(episode.frames)))
    theirs = np.concatenate([episode.observations for episode in made.iterate_episodes()])
    np.testing.assert_array_equal(frames_of(Minari(made.id)), theirs)
    np.testing.assert_array_equal(frames_of(Minari(made.storage.data_path.parent)), theirs)


@pytest.mark.parametrize("form", MINARI)
def test_nested_observations_and_infos_become_factors(form):
    arm = spaces.Dict({"joint.x": spaces.Box(0, 99, (1,)), "cloud": spaces.Box(0, 1, (70,))})

    def seen(episode):
        cloud = np.zeros((len(episode.places), 70), "f4")
        planes = episode.frames.transpose(0, 3, 1, 2)
        return {"joint.x": episode.places[:, :1], "cloud": cloud}, planes, ["go"] * len(planes)

    def infos(episode):
        sometimes = {"pay": episode.rewards} if len(episode.places) != world.LENGTHS[1] else {}
        return {"truth": {"place": episode.places}, "word": ["a"] * len(episode.places)} | sometimes

    space = spaces.Tuple([arm, spaces.Box(0, 255, (3, 64, 80), np.uint8), spaces.Text(5)])
    shifted = (spaces.Discrete(6, start=-1), lambda episode: episode.choices)
    made = Minari(write_minari(form, seen=(space, seen), done=shifted, infos=infos).id)
    factors = dict(zip(made.frame_spec.factor_names, made.factors.T, strict=True))
    assert set(factors) == {"0_joint_x", "info_pay", "info_truth_place_0", "info_truth_place_1"}
    np.testing.assert_array_equal(factors["0_joint_x"], truth("places")[:, 0])
    np.testing.assert_array_equal(factors["info_truth_place_1"], truth("places")[:, 1])
    assert np.flatnonzero(np.isnan(factors["info_pay"])).tolist() == list(range(14, 23))
    np.testing.assert_array_equal(frames_of(made), truth("frames"))
    assert made.frame_spec.n_actions == 6
    np.testing.assert_array_equal(made.actions, (led_to("choices") + 1) * ~made.footage.first)
    assert len(Minari("test/square-v0", state="cloud").frame_spec.factor_names) == 70


@pytest.mark.parametrize(("bound", "scale"), [(12, 12), (np.inf, 6)])
def test_continuous_actions_are_scaled_by_their_bounds_or_else_their_range(bound, scale):
    made = Minari(write_minari(done=(spaces.Box(-bound, bound, (2,)), lambda episode: episode.pushes)).id)
    np.testing.assert_array_equal(made.actions, led_to("pushes") / scale)


def test_depth_images_share_one_scale():
    depth = (spaces.Box(0, np.inf, (64, 80)), lambda episode: 3 + episode.frames[..., 0] / np.float32(255))
    np.testing.assert_array_equal(frames_of(Minari(write_minari(seen=depth).id)), truth("frames")[..., :1])


def test_keys_choose_episodes_frames_and_columns(dataset):
    keys, folder = dataset("v3_lossless")
    assert source(keys).frame_spec.factor_names == ("state_x", "state_y")
    (folder / "videos/observation.images.top/chunk-000/file-001.mp4").unlink()
    data = srl.collect(**keys, episodes=2, every=2, state=["action", "reward"], size=[32, 40], grey=True)
    names = ("action_right", "action_down", "next.reward")
    assert data.spec.factor_names == names and data.spec.n_actions is None
    shrink = Preprocessing((64, 80), grey=True, size=(32, 40))
    np.testing.assert_array_equal(data.test.frames[:], [shrink(frame) for frame in truth("frames")[14:23:2]])
    with pytest.raises(srl.UserError, match=r"have none.*data\.every=1"):
        srl.fit("inverse", data)
    with pytest.raises(srl.UserError, match=r"data\.camera cannot be side\..*observation\.images\.wrist"):
        source(keys, camera="side")


def test_a_run_with_no_env_is_probed_and_cached_by_content(dataset, train):
    _, folder = dataset("v3_lossless")
    words = ("data=lerobot", f"data.path='{folder}'", "encoder=pca", "encoder.features=8")
    summary, _ = train(*words, config="train_encoder")
    assert {"probe/r2/state_x", "probe/action_r2", "probe/action_r2_one_frame"} <= set(summary)
    assert not summary["encoder/cached"] and train(*words, config="train_encoder")[0]["encoder/cached"]
    assert label(compose_config("train_encoder", list(words))) == "lerobot-pca"
    edit_table(folder / "data/chunk-000/file-001.parquet", "next.reward", lambda values: values[::-1])
    assert not train(*words, config="train_encoder")[0]["encoder/cached"]


def test_the_default_camera_does_not_hang_on_the_order_of_the_description(dataset):
    keys, folder = dataset("v3_lossless")
    features = json.loads((folder / "meta/info.json").read_text())["features"]
    restate(features=dict(reversed(features.items())))(folder / "meta/info.json")
    np.testing.assert_array_equal(frames_of(source(keys)), truth("frames"))


def edit_table(path, name, change):
    table = parquet.read_table(str(path), partitioning=None)
    column = [change(table[name].to_pylist())]
    parquet.write_table(table.set_column(table.column_names.index(name), name, column), path)


def test_the_fingerprint_follows_the_frames_and_not_the_folder(dataset, tmp_path):
    keys, folder = dataset("v2_lossless")
    before = source(keys).fingerprint()
    keys["path"] = folder = folder.rename(tmp_path / "moved")
    assert source(keys).fingerprint() == before
    top, wrist = sorted(folder.glob("videos/*/*/episode_000003.mp4"))
    wrist.replace(top)
    assert source(keys).fingerprint() != before

    prints = []
    for shift in (0, 0, 1):
        made = write_minari(seen=(IMAGE, lambda episode, shift=shift: np.roll(episode.frames, shift, axis=1)))
        prints.append(Minari(made.id).fingerprint())
        made.storage.data_path.parent.rename(tmp_path / str(len(prints)))
    assert prints[0] == prints[1] != prints[2]


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def delete(path):
    path.unlink()


def pointer(path):
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")


@pytest.mark.parametrize("kind", ["hdf5", "arrow", "v2_lossless", "v3_video", "v3_images"])
def test_any_spoiled_file_gives_one_line_or_changes_nothing(dataset, kind, capfd):
    keys, folder = dataset(kind)
    whole, refused = source(keys), 0
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    one_of_each = {re.sub(r"\d", "", str(path)): path for path in files}
    for path in one_of_each.values():
        content = path.read_bytes()
        for spoil in (halve, pointer, lambda path: path.write_bytes(b""), delete):
            spoil(path)
            try:
                made = source(keys)
                frames = frames_of(made)
            except srl.UserError as error:
                assert "\n" not in str(error) and str(folder) in str(error), error
                refused += 1
            else:
                assert made.fingerprint() == whole.fingerprint() and len(frames) == sum(world.LENGTHS), path
            path.write_bytes(content)
    assert refused >= 8 and capfd.readouterr() == ("", "")


def restate(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def table_with(name, change):
    return lambda path: edit_table(path, name, change)


V2_TABLE, V3_TABLE = "data/chunk-000/episode_000002.parquet", "data/chunk-000/file-000.parquet"
V2_VIDEO = "videos/chunk-000/observation.images.top/episode_000002.mp4"


@pytest.mark.parametrize(
    ("kind", "file", "spoil", "message"),
    [
        ("v2_video", V2_VIDEO, delete, r"000002.mp4 is missing, .* partial.* data.episodes=2\.$"),
        ("v2_video", V2_VIDEO, lambda p: p.write_bytes(p.with_stem("episode_000001").read_bytes()), "ends"),
        (
            "v2_video",
            V2_TABLE,
            lambda p: p.write_bytes(p.with_stem("episode_000001").read_bytes()),
            "17 rows",
        ),
        ("v2_video", V2_TABLE, table_with("frame_index", lambda rows: rows[::-1]), "out of order"),
        ("v2_video", V2_TABLE, table_with("action", lambda rows: [[1.0], *rows[1:]]), "differ in length"),
        ("v2_video", V2_TABLE, table_with("action", lambda rows: [[np.nan, 1], *rows[1:]]), "0 of episode 2"),
        ("v3_video", V3_TABLE, table_with("timestamp", lambda rows: [t - 1 for t in rows]), "no whole frame"),
        ("v3_video", "meta/info.json", restate(total_episodes=9), "lists 5 of its 9 episodes"),
        ("v3_video", "meta/info.json", restate(codebase_version="v1.6"), "version v1.6 .* Convert"),
        ("v3_video", "meta/info.json", restate(data_path="../x.parquet"), "leaves the folder"),
        ("v3_video", "meta/info.json", restate(features={}), "holds no images"),
        ("v3_video", "meta/info.json", delete, "top folder"),
        ("arrow", "3/part-0.arrow", delete, r"lacks episode 3, .* data.episodes=3\.$"),
        ("hdf5", "metadata.json", restate(total_episodes=7), r"lacks episode 5, .* data.episodes=5\.$"),
        ("hdf5", "metadata.json", restate(data_format="zarr"), "data_format is 'zarr'"),
        ("v3_video", "meta/info.json", lambda path: path.write_text("{}"), "it lacks 'codebase_version'"),
        ("hdf5", "metadata.json", restate(total_steps=99), "holds 60 of its 99 steps"),
        ("hdf5", "metadata.json", restate(total_steps=0, total_episodes=0), "holds no episodes"),
        (
            "hdf5",
            ".",
            lambda path: path.rename(path.with_name("other")),
            "Run minari download test/square-v0",
        ),
    ],
)
def test_a_fault_is_named(dataset, kind, file, spoil, message):
    keys, folder = dataset(kind)
    spoil(folder / file)
    with pytest.raises(srl.UserError, match=message):
        frames_of(source(keys))


@pytest.mark.parametrize("kind", ["hdf5", "v3_video"])
def test_too_many_frames_are_refused_with_the_count_that_fits(dataset, kind, monkeypatch):
    monkeypatch.setattr(reader, "MAX_FRAMES", 45)
    keys, _ = dataset(kind)
    with pytest.raises(srl.UserError, match=r"data\.episodes=3\."):
        source(keys)
    assert len(source(keys, episodes=3).footage) == 40


@pytest.mark.parametrize("option", ["minari data.id=a-v0", "lerobot data.path=a"])
def test_a_missing_extra_is_one_line(call, monkeypatch, option):
    for name in ("minari", "lerobot", "arrow"):
        monkeypatch.delitem(sys.modules, f"srl.data.datasets.{name}", raising=False)
    monkeypatch.delattr("srl.data.datasets.arrow", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    result = call(*f"data={option}".split(), entry="train_encoder")
    assert result.returncode == 2
    assert result.stderr.endswith("pip install 'srl-lab[datasets]'.\n") and result.stderr.count("\n") == 1


def test_a_process_forked_after_reading_a_video_can_read_one(dataset):
    made = source(dataset("v3_lossless")[0])
    child = multiprocessing.get_context("fork").Process(target=frames_of, args=[made])
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_a_long_episode_is_never_in_memory_whole():
    made = Minari(write_minari(seen=(IMAGE, lambda episode: episode.frames), lengths=[4000]).id)
    tracemalloc.start()
    count = sum(1 for _ in made.frames(np.arange(4000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4000 and peak < 4000 * 64 * 80 * 3 / 3
