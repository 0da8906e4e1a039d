import os
import time
import tracemalloc

import av
import numpy as np
import pytest
from PIL import Image

import srl
from srl.core.errors import UserError
from srl.data import digests
from srl.data.offline import hold_out
from srl.data.recording import footage
from srl.data.recording.source import Recording


def moving_square(n_frames):
    """Colour frames, and the square's column in each."""
    x = np.rint(10 + 10 * np.sin(np.arange(n_frames) / 3)).astype(int)
    frames = np.full((n_frames, 16, 24, 3), 30, np.uint8)
    for frame, column in zip(frames, x, strict=True):
        frame[6:10, column : column + 4] = (255, 120, 7)
    return frames, x


FRAMES, X = moving_square(30)
GREY = FRAMES[..., 0]


def save_images(folder, frames, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"frame{number}{suffix}")
    return folder


def save_video(path, frames, codec="ffv1", pixels="bgr0"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *frames.shape[1:3], pixels
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return path


def save_array(path, array):
    np.save(path, array)
    return path


def all_frames(path, **options):
    found = Recording(path, **options).footage
    return np.stack(list(found.frames(np.arange(len(found)))))


def load(folder, path, **options):
    def store(fill):
        fill(folder)
        return folder

    return Recording(path, **options).load(None, 0, store, lambda done, total: None)


def test_pngs_a_lossless_video_and_an_array_give_the_same_encoder(tmp_path, train):
    frames, x = moving_square(120)
    (tmp_path / "x.csv").write_text("x\n" + "\n".join(map(str, x)))
    features = []
    for path in (
        save_images(tmp_path / "pngs", frames),
        save_video(tmp_path / "take.mkv", frames),
        save_array(tmp_path / "take.npy", frames),
    ):
        options = [f"data.path={path}", f"data.labels={tmp_path / 'x.csv'}", "data.size=[8,24]"]
        summary, run = train("data=recording", *options, "encoder=pca", config="train_encoder")
        assert not summary["encoder/cached"] and summary["probe/r2/x"] > 0.99
        features.append(srl.load_encoder(run.encoder_file).encode(frames))
    assert features[0].std() > 0
    np.testing.assert_array_equal(features[1:], [features[0]] * 2)


def test_a_messy_folder_reads_in_natural_order(tmp_path):
    with_alpha = np.concatenate([FRAMES, np.full_like(FRAMES[..., :1], 200)], axis=3)
    save_images(tmp_path / "take10", FRAMES[12:])
    save_images(tmp_path / "Take2", with_alpha[:12], ".PNG")
    for stray in ("Thumbs.db", "notes.txt", "._frame1.png", ".DS_Store"):
        (tmp_path / "Take2" / stray).write_bytes(b"stray")
    np.testing.assert_array_equal(all_frames(tmp_path), FRAMES)
    assert np.flatnonzero(Recording(tmp_path).footage.first).tolist() == [0, 12]


@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_images_are_scaled_as_one_recording(tmp_path, white):
    frames = np.concatenate([np.ones_like(GREY[:1]), GREY])
    save_images(tmp_path, np.rint(frames * (white / 255)).astype(np.uint16))
    np.testing.assert_array_equal(all_frames(tmp_path), frames)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (GREY, GREY),
        (GREY[:, None], GREY),
        (FRAMES.transpose(0, 3, 1, 2), FRAMES),
        (FRAMES / 255, FRAMES),
        (FRAMES.astype(np.int64), FRAMES),
        (np.asfortranarray(FRAMES), FRAMES),
        (FRAMES.reshape(3, 10, 16, 24, 3), FRAMES),
    ],
)
def test_arrays_of_every_form(tmp_path, array, expected):
    np.savez_compressed(tmp_path / "a.npz", obs=array, actions=X)
    for path in (save_array(tmp_path / "a.npy", array), tmp_path / "a.npz"):
        np.testing.assert_array_equal(all_frames(path), expected)


def test_a_lossy_video_and_a_stack_of_pages(tmp_path):
    video = save_video(tmp_path / "a.MP4", FRAMES, "mpeg4", "yuv420p")
    assert np.abs(all_frames(video).astype(int) - FRAMES).mean() < 12
    first, *rest = map(Image.fromarray, GREY)
    first.save(tmp_path / "a.tif", append_images=rest)
    np.testing.assert_array_equal(all_frames(tmp_path / "a.tif"), GREY)


def test_whole_episodes_are_held_out_and_labels_stay_with_their_frames(tmp_path):
    np.savez(tmp_path / "a.npz", frames=GREY, following=GREY, first=np.isin(np.arange(30), [0, 11, 23]))
    (tmp_path / "x.csv").write_text("row\n" + "\n".join(map(str, range(30))))
    split = load(tmp_path, tmp_path / "a.npz", labels=tmp_path / "x.csv", every=2)
    assert split.test.factors.ravel().tolist() == [23, 25, 27, 29]
    rows = split.train.factors.ravel().astype(int)
    assert rows.tolist() == [*range(0, 11, 2), *range(11, 23, 2)]
    assert rows[split.train.first].tolist() == [0, 11]
    np.testing.assert_array_equal(split.train.frames[:][..., 0], GREY[rows])


@pytest.mark.parametrize("starts", [[0], [0, 5], [0, 998]])
def test_with_no_boundary_near_the_tail_is_held_out_after_a_gap(starts):
    assert hold_out(np.isin(np.arange(1000), starts), 0.2) == (slice(784), slice(800, None))


def test_changed_frames_or_labels_change_the_fingerprint(tmp_path):
    def fingerprint(labels):
        (tmp_path / "x.csv").write_text("x\n" + "\n".join(map(str, labels)))
        return Recording(tmp_path, tmp_path / "x.csv").fingerprint()

    save_images(tmp_path, GREY)
    before = fingerprint(X)
    assert fingerprint(X) == before != fingerprint(X + 1)
    save_images(tmp_path, GREY[5:6])
    assert fingerprint(X) != before


@pytest.mark.parametrize("remembered", [False, True])
def test_contents_count_as_a_change_and_permissions_do_not(tmp_path, monkeypatch, remembered):
    monkeypatch.setattr(digests, "user_cache_path", lambda name: tmp_path / "memo")
    if remembered:
        monkeypatch.setattr(digests, "QUICK_TO_HASH", 0)
        monkeypatch.setattr(digests, "SETTLED", -1)
    path = save_array(tmp_path / "a.npy", GREY)
    before, times = Recording(path).fingerprint(), path.stat()
    with monkeypatch.context() as patch:
        if remembered:
            patch.delattr(digests.hashlib, "file_digest")  # a hit reads no frame
        assert Recording(path).fingerprint() == before
    path.chmod(0o600)
    path.touch()
    assert Recording(path).fingerprint() == before
    time.sleep(0.02)  # a tick of the file system's clock
    save_array(path, GREY[::-1])
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert Recording(path).fingerprint() != before


@pytest.mark.parametrize("save", [save_images, save_video, save_array])
def test_an_episode_column_sets_boundaries_within_one_take(tmp_path, save):
    path = save(tmp_path / {save_images: "flat", save_video: "a.mkv", save_array: "a.npy"}[save], FRAMES)
    rows = [f"{(row >= 11) + (row >= 23)},{row}" for row in range(30)]
    (labels := tmp_path / "x.csv").write_text("\n".join(["episode,row", *rows]))
    split = load(tmp_path, path, labels=labels, every=2)
    assert split.test.factors.ravel().tolist() == [23, 25, 27, 29]
    assert split.train.factors[split.train.first, 0].tolist() == [0, 11]
    before = Recording(path, labels).fingerprint()
    labels.write_text(labels.read_text().replace("1,11", "0,11"))
    assert Recording(path, labels).fingerprint() != before


@pytest.mark.parametrize("encoder", ["pca", "state"])
def test_map_coordinates_keep_their_small_moves_and_times_are_skipped(tmp_path, train, encoder):
    frames, x = moving_square(120)
    rows = [f"{1767225600 + row / 10},{row},{5334000.1 + 0.007 * at},{at},ok" for row, at in enumerate(x)]
    (labels := tmp_path / "x.csv").write_text("\n".join(["timestamp,frame_idx,north,x,note", *rows]))
    path = save_array(tmp_path / "a.npy", frames)
    assert Recording(path, labels).notes == [
        "Labels used: north (from 5334000.1), x. Skipped: timestamp (time), frame_idx (counter), note (text)."
    ]
    options = [f"data.path={path}", f"data.labels={labels}", f"encoder={encoder}"]
    summary, _ = train("data=recording", *options, config="train_encoder")
    scores = {key: r2 for key, r2 in summary.items() if key.startswith("probe/r2/")}
    assert scores == pytest.approx({"probe/r2/north": 1, "probe/r2/x": 1}, abs=0.01)


@pytest.mark.parametrize(
    "names",
    [
        [str(round(0.05 * n, 2)) for n in range(600)],
        [str(1767225600 + n / 4) for n in range(12)],
        [f"cam2_t={n / 8:g}s" for n in range(-6, 6)],
        [f"{n / 4:.2f}" for n in range(-6, 6)],
        [str(round(n * 5e-5, 5)) for n in range(12)],
        [f"take1.{n}" for n in range(1, 13)],  # two counters
        [f"1767225600.{n * 50_000_000}" for n in range(12)],  # seconds and nanoseconds
        [f"frame-{n}" for n in range(12)],
        [f"2026.01.05-12.30.{n:02}.5" for n in range(12)],
    ],
    ids=lambda names: names[1],
)
def test_names_sort_by_their_value(tmp_path, names):
    for name in names:
        Image.new("L", (2, 2)).save(tmp_path / f"{name}.png")
    assert [clip.path.stem for clip in Recording(tmp_path).footage.clips] == names


def test_frames_stream(tmp_path):
    frames = np.zeros((500, 200, 200), np.uint8)
    frames[::2] = 255
    np.savez_compressed(tmp_path / "a.npz", frames)
    tracemalloc.start()
    split = load(tmp_path, tmp_path / "a.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert split.test.frames[:].shape == (100, 80, 80, 1)
    assert peak < frames.nbytes / 10


@pytest.mark.parametrize("frame", [GREY[0], np.full((16, 24), 4950, np.uint16), np.zeros((16, 24, 4))])
def test_frames_that_are_all_alike_are_refused(tmp_path, frame):
    with pytest.raises(UserError, match="frames are alike"):
        load(tmp_path, save_array(tmp_path / "a.npy", [frame] * 30))


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: None, "holds no frames"),
        (lambda f: save_images(f, GREY[:3]), "gives 3 frames"),
        (lambda f: save_images(save_images(f, GREY), GREY[:1, 1:]), r"frame1\.png is 24×16, but .*24×15"),
        (lambda f: (save_images(f, GREY) / "frame7.png").write_bytes(b"x"), r"frame7\.png is damaged"),
        (lambda f: cut_short(save_images(f, GREY) / "frame7.png"), r"frame7\.png is damaged"),
        (lambda f: cut_short(save_video(f / "a.mkv", FRAMES)), r"a\.mkv is damaged"),
        (lambda f: cut_short(save_video(f / "a.avi", np.tile(FRAMES, (9, 1, 1, 1)))), r"a\.avi is damaged"),
        (lambda f: (f / "a.mp4").write_bytes(b"x"), r"a\.mp4 is damaged"),
        (lambda f: (f / "a.npz").write_bytes(b"x"), r"a\.npz is damaged"),
        (lambda f: cut_short(save_array(f / "a.npy", GREY)), r"a\.npy is damaged.*cut short"),
        (lambda f: save_array(f / "a.npy", np.where(GREY > 99, np.nan, 0)), r"a\.npy has NaN.*frame 1"),
        (lambda f: save_array(f / "a.npy", np.array([{}, {}])), r"a\.npy holds object values"),
        (lambda f: save_array(f / "a.npy", X), r"a\.npy holds an array shaped \(30,\)"),
        (lambda f: save_array(f / "a.npy", np.zeros((10, 2, 8193), bool)), "limit is 8,192 a side"),
        (lambda f: np.savez(f / "a.npz", left=GREY, right=GREY), r"left, right.*data\.key"),
        (lambda f: save_video(save_images(f, FRAMES) / "a.mkv", FRAMES), "different kinds"),
    ],
)
def test_bad_recordings_name_the_cause_and_the_file(tmp_path, spoil, message):
    spoil(tmp_path)
    with pytest.raises(UserError, match=message):
        all_frames(tmp_path)


def test_too_many_frames_are_refused_from_the_header(tmp_path):
    shape = (footage.MAX_FRAMES + 1, 2, 2)
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, shape).flush()
    with pytest.raises(UserError, match="2,000,001 frames, and the limit is 2,000,000"):
        Recording(tmp_path / "a.npy")


def test_slow_features_of_a_short_recording_hold_on_new_frames_with_labels_in_text_order(tmp_path, train):
    random, (rows, columns), lines = np.random.default_rng(3), np.mgrid[:24, :24], []
    (tmp_path / "takes").mkdir()
    for take in range(1, 13):
        xy = np.abs((random.uniform(0, 32, 2) + random.normal(0, 1.2, (100, 2)).cumsum(axis=0)) % 32 - 16) + 4
        blobs = [255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 18) for x, y in xy]
        np.save(tmp_path / "takes" / f"take{take}.npy", np.uint8(blobs))
        lines += [f"take{take},{frame},{x},{y}" for frame, (x, y) in enumerate(xy)]
    (tmp_path / "xy.csv").write_text("\n".join(["episode,frame,x,y", *sorted(lines)]))
    recording = ("data=recording", f"data.path={tmp_path / 'takes'}", f"data.labels={tmp_path / 'xy.csv'}")
    summary, _ = train(*recording, "encoder=sfa", config="train_encoder")
    assert min(summary["probe/r2/x"], summary["probe/r2/y"]) > 0.8
