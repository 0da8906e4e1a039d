from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

from srl.core.errors import IncompatibleError, UserError
from srl.core.observations import ObservationSpec
from srl.data.sources import RandomPlay
from srl.data.steps import Episodes
from srl.encoders.files import load_encoder, save_encoder
from srl.encoders.sfa import encoder as encoder_module
from srl.encoders.sfa import solver
from srl.encoders.sfa.encoder import SlowFeatures
from srl.encoders.sfa.mdp_solver import MdpSolver
from srl.envs.grids import Navigation

ONE_NODE = [{"inner": 4, "outputs": 5}]
TWO_LAYERS = [{"field": [4, 3], "stride": [2, 3], "inner": 4, "outputs": 5}, {"inner": 5, "outputs": 6}]
NO_NOISE = {"pixel_noise": 0, "upper_noise": 0, "expanded_noise": 0}
NO_CLIPPING = {"clip": None, "clip_below_top": None}


def waves(n_frames, seed=0):
    """Colour frames that never repeat: slow sources, mixed into pixels, with noise."""
    random = np.random.default_rng(seed)
    sources = np.sin(np.arange(n_frames)[:, None] * 0.011 * np.arange(1, 9) ** 1.3)
    pixels = 128 + 12 * sources @ random.normal(size=(8, 162)) + random.normal(0, 4, (n_frames, 162))
    return pixels.clip(0, 255).astype(np.uint8).reshape(-1, 6, 9, 3), np.arange(n_frames) % 700 == 0


def wandering_dots(n_frames):
    """Frames that repeat most patches, in episodes of uneven length that include single frames."""
    random = np.random.default_rng(0)
    frames = np.zeros((n_frames, 6, 9, 3), np.uint8)
    for channel in range(2):
        y, x = random.integers(-1, 2, (2, n_frames)).cumsum(axis=1)
        frames[np.arange(n_frames), y % 6, x % 9, channel] = 255
    return frames, (random.random(n_frames) < 0.05) | (np.arange(n_frames) < 2)


def fitted(frames, first, batch_size=None, **options):
    torch.manual_seed(0)
    encoder = SlowFeatures(ObservationSpec(frames.shape[1:]), **options)
    if batch_size:
        schedule = replace(encoder.schedule(len(frames)), batch_size=batch_size)
        encoder.schedule = lambda n_frames: schedule
    encoder.fit(Episodes(frames, first))
    return encoder


def textbook_sfa(signal, first, n_outputs, noise):
    """The outputs and Δ-values for a (time, nodes, inputs) signal, with nothing merged."""
    size = signal.shape[-1]
    centred = signal - signal.mean(axis=(0, 1))
    samples, steps = centred.reshape(-1, size), np.diff(signal, axis=0)[~first[1:]].reshape(-1, size)
    delta, weights = scipy.linalg.eigh(
        steps.T @ steps / len(steps) + 2 * noise * np.eye(size),
        samples.T @ samples / len(samples) + noise * np.eye(size),
    )
    return centred @ weights[:, :n_outputs], delta[:n_outputs]


def textbook_network(frames, first, noise, clips):
    grid, deltas = frames / 255, []
    for field, plan, clip in zip([(4, 3), (2, 3)], TWO_LAYERS, clips, strict=True):
        down, across = plan.get("stride", (1, 1))
        windows = sliding_window_view(grid, field, axis=(1, 2))[:, ::down, ::across]
        patches = windows.reshape(len(frames), -1, np.prod(windows.shape[3:]))
        inner, inner_delta = textbook_sfa(patches, first, plan["inner"], noise)
        expanded = PolynomialFeatures(2, include_bias=False).fit_transform(inner.reshape(-1, plan["inner"]))
        slow, delta = textbook_sfa(expanded.reshape(*inner.shape[:2], -1), first, plan["outputs"], noise)
        grid = slow.clip(-clip, clip).reshape(*windows.shape[:3], -1)
        deltas += [inner_delta, delta]
    return grid.reshape(len(frames), -1), np.concatenate(deltas)


def deltas(encoder):
    return np.concatenate([projection.delta for projection in encoder.projections])


@pytest.fixture(scope="module")
def navigation():
    env = Navigation(20)
    split = RandomPlay(10_000, episode_steps=10).load(env, 100, None, None)
    return fitted(split.train.frames[:], split.train.first), split


@pytest.mark.parametrize("layers", [ONE_NODE, TWO_LAYERS])
def test_both_solvers_agree(layers):
    frames, first = waves(3000)
    options = {"layers": layers, "clip": 4, "clip_below_top": None, "batch_size": 699, **NO_NOISE}
    ours, theirs = fitted(frames, first, **options), fitted(frames, first, solver="mdp", **options)
    np.testing.assert_allclose(deltas(ours), deltas(theirs), rtol=1e-4)
    assert np.cos(scipy.linalg.subspace_angles(ours.encode(frames), theirs.encode(frames))).min() > 0.999


def test_weights_taken_from_mdp_give_what_mdp_computes():
    frames, first = waves(800)
    encoder = SlowFeatures(ObservationSpec(frames.shape[1:]), TWO_LAYERS)
    hinet = MdpSolver(encoder.network, encoder.noise, encoder.clip, seed=0)
    for stage in encoder.stages:
        hinet.add(frames, first)
        hinet.finish_pass()
        stage.write(hinet.projections[-1])
    np.testing.assert_allclose(encoder.encode(frames), hinet.execute(frames), atol=1e-3)


@pytest.mark.parametrize("batch_size", [1, 7, 300])
@pytest.mark.parametrize("source", [wandering_dots, waves])
def test_merging_and_batching_are_exact(source, batch_size):
    frames, first = source(300)
    noise = dict.fromkeys(NO_NOISE, 1e-3)
    encoder = fitted(frames, first, batch_size, layers=TWO_LAYERS, clip=3, clip_below_top=2, **noise)
    features, expected = textbook_network(frames, first, 1e-3, clips=[2, 3])
    np.testing.assert_allclose(deltas(encoder), expected, rtol=1e-4)
    np.testing.assert_allclose(abs(encoder.encode(frames)), abs(features), atol=2e-3)


@pytest.mark.parametrize("kept_bytes", [0, 20_000, 10**9])
def test_frames_that_never_repeat_are_fitted_whole_to_the_same_features(kept_bytes, monkeypatch):
    monkeypatch.setattr(solver, "MOST_PATCHES_IN_FLOAT64", 500)
    monkeypatch.setattr(solver, "KEPT_BYTES", kept_bytes)
    frames, first = waves(300)
    noise = dict.fromkeys(NO_NOISE, 1e-3)
    encoder = fitted(frames, first, 97, layers=TWO_LAYERS, clip=3, clip_below_top=2, **noise)
    features, expected = textbook_network(frames, first, 1e-3, clips=[2, 3])
    assert not encoder.merge_patches
    np.testing.assert_allclose(deltas(encoder), expected, rtol=1e-4)
    np.testing.assert_allclose(abs(encoder.encode(frames)), abs(features), atol=2e-3)


def test_noisy_frames_have_the_same_features_alone_in_a_batch_and_from_a_file(navigation, tmp_path):
    clean, split = navigation
    frames = split.train.frames[:200] ^ np.random.default_rng(0).integers(0, 8, (200, 20, 20, 1), np.uint8)
    encoder = fitted(
        frames, np.arange(200) == 0, layers=[{"field": 5, "outputs": 8}, {"field": 8, "stride": 8}]
    )
    assert clean.merge_patches and not encoder.merge_patches
    save_encoder(encoder, tmp_path / "encoder.pt")
    stream = load_encoder(tmp_path / "encoder.pt").stream(1)
    np.testing.assert_array_equal(
        np.vstack([stream(frame[None]) for frame in frames]), encoder.encode(frames)
    )


def test_float32_products_of_large_blocks_stay_close(monkeypatch):
    frames, first = waves(3000)
    rough = fitted(frames, first, layers=TWO_LAYERS)
    monkeypatch.setattr(solver, "MOST_PATCHES_IN_FLOAT64", 10**9)
    exact = fitted(frames, first, layers=TWO_LAYERS)
    assert not np.array_equal(deltas(rough), deltas(exact))
    np.testing.assert_allclose(deltas(rough), deltas(exact), rtol=1e-3)


@settings(deadline=None, max_examples=10, database=None)
@given(st.integers(0, 99), st.integers(20, 900), st.sampled_from([ONE_NODE, TWO_LAYERS]))
def test_features_are_white_and_ordered_at_any_batch_size(seed, batch_size, layers):
    frames, first = waves(900, seed)
    encoder = fitted(frames, first, batch_size, layers=layers, **NO_NOISE, **NO_CLIPPING)
    features = encoder.encode(frames).astype(float)
    np.testing.assert_allclose(features.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(features.T @ features / 900, np.eye(encoder.n_features), atol=1e-3)
    slowness = np.mean(np.diff(features, axis=0)[~first[1:]] ** 2, axis=0)
    np.testing.assert_allclose(slowness, encoder.projections[-1].delta, rtol=1e-3)
    assert (np.diff(slowness) > 0).all()


@pytest.mark.parametrize("ica", [False, True])
@pytest.mark.parametrize("n_images", [1, 3])
def test_rank_deficient_frames_give_as_many_features_as_they_can(n_images, ica):
    frames = waves(3)[0][np.arange(90) // 10 % n_images]
    encoder = fitted(frames, np.arange(90) == 0, layers=TWO_LAYERS, ica=ica, **NO_NOISE, **NO_CLIPPING)
    expected = np.arange(6) < n_images - 1
    np.testing.assert_allclose(encoder.encode(frames).var(axis=0), expected, atol=1e-3)


@pytest.mark.parametrize("memory", [0, 100_000, 10**7])
def test_a_stream_gives_the_same_features_whatever_it_remembers(navigation, memory, monkeypatch):
    encoder, split = navigation
    monkeypatch.setattr(encoder_module, "STREAM_MEMORY_BYTES", memory)
    steps = split.test.frames[:900].reshape(3, 300, 20, 20, 1).swapaxes(0, 1)
    stream = encoder.stream(3)
    streamed = np.concatenate([stream(step) for step in steps])
    np.testing.assert_array_equal(streamed, encoder.encode(steps.reshape(-1, 20, 20, 1)))


def test_defaults_find_the_agent_and_the_goal(navigation):
    encoder, split = navigation
    train, test = encoder.encode(split.train.frames), encoder.encode(split.test.frames)
    for seen, unseen in zip(split.train.factors.T, split.test.factors.T, strict=True):
        assert LinearRegression().fit(train, seen).score(test, unseen) > 0.95


def test_ica_rotates_the_slow_features_away_from_gaussian():
    frames, first = wandering_dots(2000)
    slow, unmixed = (
        fitted(frames, first, 600, layers=TWO_LAYERS, ica=ica).encode(frames) for ica in (False, True)
    )
    np.testing.assert_allclose(np.cov(unmixed.T, bias=True), np.eye(6), atol=1e-3)
    assert LinearRegression().fit(unmixed, slow).score(unmixed, slow) > 0.9999

    def non_gaussianity(features):
        standard = (features - features.mean(axis=0)) / features.std(axis=0)
        return np.sum((np.log(np.cosh(standard)).mean(axis=0) - 0.3746) ** 2)  # a Gaussian's mean log cosh

    assert non_gaussianity(unmixed) > non_gaussianity(slow)


@pytest.mark.parametrize("options", [{}, {"ica": True}, {"solver": "mdp", "expanded_noise": 0}])
def test_fits_repeat_and_survive_saving(options, tmp_path):
    frames, first = wandering_dots(200)
    save_encoder(fitted(frames, first, layers=TWO_LAYERS, **options), tmp_path / "encoder.pt")
    again = fitted(frames, first, layers=TWO_LAYERS, **options).encode(frames)
    assert again.std() > 0.1
    np.testing.assert_array_equal(load_encoder(tmp_path / "encoder.pt").encode(frames), again)


@pytest.mark.parametrize("shape", [(1, 1, 1), (20, 80, 1), (23, 37, 3)])
def test_a_few_frames_of_any_shape_stay_distinct(shape):
    frames = np.random.default_rng(0).integers(0, 256, (8, *shape), np.uint8)
    features = fitted(frames, np.arange(8) == 0).encode(frames)
    assert np.isfinite(features).all()
    assert len(np.unique(features, axis=0)) == len(np.unique(frames, axis=0))


@pytest.mark.parametrize(
    "options",
    [{"pixel_noise": -1}, {"clip": 0}, {"degree": 0}, {"inner": "wide"}, {"solver": "mdp"}, {"degree": 12}],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(UserError, match=r"encoder\."):
        SlowFeatures(ObservationSpec((20, 20, 1)), **options)


def test_impossible_fits_are_refused_before_any_frame():
    with pytest.raises(IncompatibleError, match="at least 2 frames"):
        SlowFeatures(ObservationSpec((20, 20, 1))).schedule(1)
    with pytest.raises(IncompatibleError, match="GB"):
        SlowFeatures(ObservationSpec((600, 600, 3)), [{"outputs": 1}]).schedule(1000)


def test_equal_steps_scale_each_feature_to_the_slowest():
    frames, first = waves(400)
    options = {"layers": [{}], "outputs": 4, "degree": 1, "expanded_noise": 0, "clip": None}
    codes = (fitted(frames, first, equal_steps=equal, **options).encode(frames) for equal in (False, True))
    plain, equal = ((np.diff(code, axis=0)[~first[1:]] ** 2).mean(axis=0) for code in codes)
    assert plain[-1] > 2 * plain[0]
    assert equal == pytest.approx(plain[0], rel=0.01)
