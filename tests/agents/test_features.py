import numpy as np
import pytest
from truth import finite_task

from srl.core.errors import UserError
from srl.encoders.controls import Pixels, TrueState
from srl.envs.grids import GridWorld, Navigation
from srl.features.feature_map import FeatureMap
from srl.features.scaling import Statistics

SAMPLE = np.array([[0, 10], [2, 10], [2, 14], [8, 14]], np.float32)
HISTORY = np.array([[[8, 10], [2, 14]]], np.float32)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"scaling": "none"}, [8, 10, 2, 14, 1]),
        ({"scaling": "unit_range", "bias": False}, [1, 0, 0.25, 1]),
        ({"scaling": "none", "difference": 3.0, "bias": False}, [8, 10, 18, -12]),
        ({"scaling": "binary", "difference": 1.0, "current": False, "bias": False}, [1, -1]),
    ],
)
def test_feature_vectors_match_hand_worked_numbers(options, expected):
    features = FeatureMap(Statistics.of(SAMPLE), stack=2, **options)
    assert features(HISTORY).tolist() == [expected]
    assert features.size == len(expected)


@pytest.mark.parametrize("seed", range(5))
def test_default_scaling_undoes_any_shift_and_scale(seed):
    random = np.random.default_rng(seed)
    sample = (random.normal(size=(50, 7)) * 10.0 ** random.integers(-3, 4) + random.normal(size=7)).astype(
        np.float32
    )
    scaled = FeatureMap(Statistics.of(sample), bias=False)(sample[:, None])
    assert scaled.mean(axis=0) == pytest.approx(0, abs=1e-3)
    assert np.square(scaled).sum(axis=1).mean() == pytest.approx(1, rel=1e-3)


def test_a_frame_far_outside_the_sample_is_shortened():
    scaled = FeatureMap(Statistics.of(SAMPLE), bias=False)(np.array([[[3 + 3000, 12 + 4000]]], np.float32))
    assert scaled[0] == pytest.approx([1.5, 2])


def test_sparse_pixels_stay_sparse():
    assert finite_task(Navigation, Pixels).feature_table().nnz <= 3 * 1600


def test_an_episode_starts_with_no_motion():
    env = finite_task(GridWorld, TrueState, scaling="none", stack=2, difference=9.0, bias=False).feature_env()
    for _ in range(2):
        assert env.reset()[0].tolist() == [0, 0, 0, 0]
        assert env.step(3)[0] == pytest.approx([1 / 9, 0, 1, 0])


def test_relative_features_match_hand_worked_numbers():
    """Two x coordinates with a spread of 1, a y with no partner, and an x that never moves."""
    sample = np.array([[1, 4, 1, 7], [-1, 2, -1, 7]], np.float32)
    options = {"scaling": "none", "stack": 2, "difference": 10.0, "relative": True, "bias": False}
    features = FeatureMap(Statistics.of(sample), axes=["x", "x", "y", "x"], **options)
    now, before = [0.5, 0.25, 0, 7], [0.5, 0.22, 9, 7]
    (vector,) = features(np.array([[now, before]], np.float32))
    assert features.size == len(vector)
    changes, offsets = [0, 3 * np.tanh(0.1), -3], np.tanh([0.25, 0.75, 2.25])
    assert vector == pytest.approx([*now[:3], *changes, *offsets], abs=1e-6)
    with pytest.raises(UserError, match="encoder=keypoints"):
        FeatureMap(Statistics.of(sample), **options)
