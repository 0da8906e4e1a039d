"""encoder=objects, against drawn scenes, scipy's labelling and the true factors of four Atari games."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import srl
from srl.core.things import CONTROLLED, FILL, HEIGHT, PRESENT, RED, WIDTH, X, Y
from srl.encoders.objects.regions import find_things, workspace
from srl.reporting.outlines import outlined

SCREEN = {"x": (X, 160), "y": (Y, 210)}
ATARI = {"name": "atari", "grey": False, "size": None, "pooling": "rarer"}


def things_in(frame):
    return find_things(frame, np.zeros_like(frame), 0, 0, *workspace(*frame.shape[:2]))


def pixels(places, length):
    return (places + 1) * length / 2


@functools.cache
def fitted(game):
    data = srl.collect(ATARI | {"game": game}, frames=1600, longest_hold=16, seed=900)
    return srl.fit("objects", data), data


def test_a_thing_has_the_place_size_and_colour_that_it_was_drawn_with():
    frame = np.zeros((40, 20, 3), np.uint8)
    frame[10:30, 5:10], frame[10:30, 10:12] = (255, 0, 51), (0, 255, 0)
    left, right = things_in(frame)
    assert left[[X, Y, WIDTH, HEIGHT, FILL]] == pytest.approx([-0.25, 0, 0.5, 1, 1])
    assert left[RED:] == pytest.approx([1, 0, 0.2]) and right[X] == pytest.approx(0.1)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1))
def test_things_are_the_connected_regions_that_scipy_finds(seed):
    # Cells of 5 pixels are too thick for stripes, and too far apart to be bridged.
    mask = (np.random.default_rng(seed).random((9, 11)) < 0.3).repeat(5, axis=0).repeat(5, axis=1)
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    centres = np.reshape(ndimage.center_of_mass(mask, labels, range(1, count + 1)), (-1, 2)) + 0.5
    things = things_in(200 * mask[..., None].astype(np.uint8))
    found = np.stack([pixels(things[:, Y], 45), pixels(things[:, X], 55)], axis=1)
    assert found == pytest.approx(centres, abs=1e-3)


@pytest.mark.parametrize("game", ["pong", "breakout", "freeway", "boxing"])
def test_the_controlled_thing_is_the_player(game):
    encoder, data = fitted(game)
    own = encoder.sets(data.test.frames[:])[:, 0]
    seen = own[:, CONTROLLED] > 0
    assert seen.mean() > 0.9
    for index, name in enumerate(data.spec.factor_names):
        if name.startswith("player"):
            column, length = SCREEN[name[-1]]
            errors = np.abs(pixels(own[seen, column], length) - data.test.factors[seen, index])
            assert np.quantile(errors, 0.9) < (8 if game == "boxing" else 5)


@pytest.mark.parametrize(("game", "other"), [("pong", "ball"), ("breakout", "ball"), ("boxing", "enemy")])
def test_the_set_holds_a_thing_where_the_other_object_is(game, other):
    encoder, data = fitted(game)
    sets, names = encoder.sets(data.test.frames[:]), data.spec.factor_names
    x, y = (data.test.factors[:, [names.index(f"{other}_{axis}")]] for axis in "xy")
    gaps = np.hypot(pixels(sets[..., X], 160) - x, pixels(sets[..., Y], 210) - y)
    gaps[(sets[..., PRESENT] == 0) | (sets[..., CONTROLLED] > 0)] = np.inf
    assert (gaps[~np.isnan(x[:, 0])].min(axis=1) < (10 if game == "boxing" else 4)).mean() > 0.85


@pytest.mark.parametrize("game", ["pong", "freeway", "boxing"])
def test_probes_read_the_factors_from_a_set(game):
    scores = [value for key, value in srl.probe(*fitted(game)).items() if key.startswith("probe/r2/")]
    assert np.median(scores) > 0.9


def test_a_saved_encoder_gives_the_same_sets(tmp_path):
    encoder, data = fitted("pong")
    srl.save_encoder(encoder, tmp_path / "encoder.pt")
    frames = data.test.frames[:50]
    assert np.array_equal(srl.load_encoder(tmp_path / "encoder.pt").sets(frames), encoder.sets(frames))


def test_on_a_board_the_agent_is_controlled_and_the_goal_is_not():
    data = srl.collect("nav10", frames=1500)
    encoder = srl.fit("objects", data)
    own = encoder.sets(data.test.frames[:])[:, 0]
    assert own[:, CONTROLLED].mean() > 0.95
    assert np.corrcoef(own[:, X], data.test.factors[:, 0])[0, 1] > 0.97


def test_a_noisy_recording_with_no_actions_gives_its_thing_and_none_is_controlled(tmp_path):
    random = np.random.default_rng(0)
    scene, places = random.integers(20, 90, (48, 48, 3)), random.integers(0, 40, (120, 2))
    (take := tmp_path / "take").mkdir()
    for index, (y, x) in enumerate(places):
        frame = scene.copy()
        frame[y : y + 8, x : x + 8] = np.linspace((170, 120, 60), (250, 160, 90), 8)
        Image.fromarray((frame + random.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8)).save(
            take / f"{index:03}.png"
        )
    data = srl.collect(data="recording", path=str(take), size=48)
    sets = srl.fit("objects", data).sets(data.train.frames[:60])
    assert (sets[..., PRESENT].sum(axis=1) == 1).all() and not sets[..., CONTROLLED].any()
    assert pixels(sets[:, 0, [Y, X]], 48) == pytest.approx(places[:60] + 4, abs=0.5)


def test_an_outline_lies_just_outside_its_thing():
    frame = np.zeros((32, 32, 1), np.uint8)
    frame[8:16, 4:20] = 100
    rows, columns = np.nonzero(outlined(frame, things_in(frame)).min(axis=2) == 255)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (79, 160, 39, 200)
