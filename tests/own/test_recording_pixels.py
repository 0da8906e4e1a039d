"""Frames come out as viewers show them: upright, and with the contrast that is there."""

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from srl.data.recording.footage import Footage

ORIENTATION = 274
PICTURE = np.kron(np.uint8([[0, 50, 100], [150, 200, 250]]), np.ones((16, 16), np.uint8))
TURNS = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE"}
TURNS |= {6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}  # what a camera did, and the tag undoes


def read(path):
    footage = Footage(path)
    frames = np.stack(list(footage.frames(np.arange(len(footage))))).astype(int)
    assert frames.shape[1:3] == footage.size
    return frames


def read_array(tmp_path, frames):
    np.save(tmp_path / "a.npy", frames)
    return read(tmp_path / "a.npy")


def write_video(path, frames, given, stored, codec="ffv1", turn=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *frames[0].shape[:2], stored
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), given)))
        container.mux(stream.encode())
    return path


def tagged(code):
    image = Image.fromarray(PICTURE)
    image = image.transpose(Image.Transpose[TURNS[code]]) if code > 1 else image
    image.getexif()[ORIENTATION] = code
    return image


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_images_with_each_orientation_tag(tmp_path, suffix):
    for code in range(1, 9):
        image = tagged(code)
        np.testing.assert_array_equal(ImageOps.exif_transpose(image), PICTURE)
        image.save(tmp_path / f"{code}.{suffix}", exif=image.getexif(), lossless=True)
    frames = read(tmp_path)
    assert np.abs(frames.reshape(8, 32, 48, -1) - PICTURE[..., None]).max() < 4


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_each_page_of_a_tiff_has_its_own_tag(tmp_path, compression):
    codes = (6, 1, 3, 3, 8, 2, 5, 1, 7, 4)
    pages = [tagged(code) for code in codes]
    for page, code in zip(pages, codes, strict=True):
        page.encoderinfo = {"tiffinfo": {ORIENTATION: code}}
    pages[0].save(
        tmp_path / "a.tif", append_images=pages[1:], tiffinfo={ORIENTATION: 6}, compression=compression
    )
    np.testing.assert_array_equal(read(tmp_path), [PICTURE] * 10)


def test_a_broken_tag_is_ignored(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png", exif=b"Exif\0\0broken")
    np.testing.assert_array_equal(read(tmp_path), [PICTURE])


@pytest.mark.parametrize("suffix", ["mov", "mkv"])
def test_videos_with_each_display_matrix(tmp_path, suffix):
    for quarters in range(4):
        for mirrored in (False, True):
            # Players turn anticlockwise, and then mirror.
            stored = np.rot90(PICTURE[:, ::-1] if mirrored else PICTURE, -quarters)
            path = tmp_path / f"{quarters}{mirrored}.{suffix}"
            write_video(
                path,
                [stored] * 2,
                "gray",
                "gray",
                "png" if suffix == "mov" else "ffv1",
                (90 * quarters, mirrored),
            )
    np.testing.assert_array_equal(read(tmp_path), [PICTURE] * 16)


def moving(side=6):
    """Where a square is, in each of 40 frames."""
    where = np.zeros((40, 32, 48), bool)
    for number, frame in enumerate(where):
        frame[12 : 12 + side, number : number + side] = True
    return where


def contrast(frames, where):
    return np.median(frames[where]) - np.median(frames[~where])


def add_strays(frames, kind, value):
    random = np.random.default_rng(0)
    spots = {
        "hot pixel": np.s_[:, 2, 3],
        "hot cluster": np.s_[:, 2:4, 3:5],
        "speckle": random.random(frames.shape) < 0.01,
        "border": np.s_[:, :8],
        "shadow": np.roll(moving(), 10, axis=1),
        "glitch": np.s_[17, :9],
    }
    frames[spots[kind]] = value


@pytest.mark.parametrize(
    ("dtype", "ground", "square"),
    [
        ("f4", 0.85, 1.45),
        ("u2", 4900, 5000),
        ("f8", -3, -2.5),
        ("f4", -1, 1),
        ("f2", 0.001, 0.002),
        ("i4", 70_000, 70_040),
        ("i2", -1000, 400),
        ("i8", 0, 3),
        ("?", 0, 1),
    ],
)
def test_any_range_keeps_its_contrast(tmp_path, dtype, ground, square):
    frames = np.where(moving(), square, ground).astype(dtype)
    np.testing.assert_array_equal(read_array(tmp_path, frames), 255 * moving())


@pytest.mark.parametrize("noise", [0, 3])
@pytest.mark.parametrize(
    ("kind", "value"),
    [(kind, value) for kind in ("hot pixel", "hot cluster", "speckle", "glitch") for value in (7, 60000)]
    + [(kind, value) for kind in ("speckle", "border", "shadow") for value in (0, 65535)],
)
def test_strays_do_not_set_the_scale(tmp_path, kind, value, noise):
    depth = np.where(moving(), 4900, 5000) + np.random.default_rng(1).normal(0, noise, moving().shape)
    add_strays(depth, kind, value)
    frames = read_array(tmp_path, depth.astype(np.uint16))
    assert contrast(frames, moving()) < -150
    assert set(frames[depth == value]) == {255 * (value > 5000)}
    assert not np.isin(frames[depth != value], frames[depth == value]).any()


@pytest.mark.parametrize(
    ("side", "level", "noise"), [(1, 3000, 0), (2, 3000, 5), (1, 65535, 0), (3, 65535, 5), (2, 0, 5)]
)
def test_a_small_object_on_a_flat_ground_is_the_picture(tmp_path, side, level, noise):
    ground = np.random.default_rng(2).normal(1000, noise, moving().shape)
    frames = read_array(tmp_path, np.where(moving(side), level, ground).astype(np.uint16))
    assert abs(contrast(frames, moving(side))) > 120 and frames[~moving(side)].std() < 2


def test_pictures_from_0_to_1_and_bytes_are_not_stretched(tmp_path):
    frames = np.where(moving(), 255, 0).astype(np.uint8)
    frames[:, :4] = 204
    np.testing.assert_array_equal(read_array(tmp_path, frames / 255), frames)
    np.testing.assert_array_equal(read_array(tmp_path, frames // 50 + 100), frames // 50 + 100)


def test_files_share_one_scale(tmp_path):
    for name, ground in (("near", 4900), ("far", 4975)):
        np.save(tmp_path / f"{name}.npy", np.where(moving(), ground + 50, ground).astype(np.uint16))
    assert [np.unique(take).tolist() for take in np.split(read(tmp_path), 2)] == [[153, 255], [0, 102]]


@pytest.mark.parametrize(
    ("name", "stored"),
    [("a.mkv", form) for form in ("gray10le", "gray12le", "gray16le", "yuv444p10le", "gbrp12le")]
    + [("%d.png", "rgb48be")],
)
def test_deep_videos_and_colour_images_keep_their_low_bits(tmp_path, name, stored):
    frames = np.where(moving(), 4860, 4620).astype(np.uint16)[..., None].repeat(3, axis=3)
    write_video(tmp_path / name, frames, "rgb48le", stored, "png" if "png" in name else "ffv1")
    assert contrast(read(tmp_path), moving()) > 200


def drawn(*greys):
    """Squares on a clear ground, whose hidden colour is the first square's. The last frame is empty."""
    frames = np.full((40, 32, 48, 4), greys[0], np.uint8)
    frames[..., 3] = 0
    for place, grey in enumerate(greys):
        frames[:-1][np.roll(moving(), 10 * place, axis=1)[:-1]] = (grey, grey, grey, 255)
    return frames


@pytest.mark.parametrize(("greys", "ground"), [((0,), 255), ((255,), 0), ((128,), 0), ((0, 255), 128)])
@pytest.mark.parametrize("form", ["RGBA", "LA", "P", "array", "floats", "video"])
def test_clear_pixels_get_a_backdrop_that_hides_nothing(tmp_path, form, greys, ground):
    frames = drawn(*greys)
    expected = np.where(frames[..., 3], frames[..., 0], ground)
    if form == "video":
        write_video(tmp_path / "a.mkv", frames, "rgba", "bgra")
    elif form in ("array", "floats"):
        np.save(tmp_path / "a.npy", frames if form == "array" else frames / 255)
    else:
        for number, frame in enumerate(frames):
            Image.fromarray(frame).convert(form).save(tmp_path / f"{number}.png")
    np.testing.assert_array_equal(read(tmp_path).reshape(40, 32, 48, -1)[..., 0], expected)


@pytest.mark.parametrize("alpha", [0, 200, 255])
def test_an_alpha_that_says_nothing_is_dropped(tmp_path, alpha):
    frames = np.random.default_rng(0).integers(256, size=(10, 8, 8, 4), dtype=np.uint8)
    frames[..., 3] = alpha
    np.testing.assert_array_equal(read_array(tmp_path, frames), frames[..., :3])
