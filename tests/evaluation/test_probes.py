import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from srl.data.sources import PROGRESS_FRAMES, RandomPlay
from srl.envs.grids import Navigation
from srl.evaluation import probes, regression

NAN = np.nan


def sample(features, factors, first=()):
    follows = ~np.isin(np.arange(len(features)), [0, *first])
    features, factors = (np.array(a, np.float32).reshape(len(a), -1) for a in (features, factors))
    return probes.Sample(np.arange(len(features)), features, factors, follows)


@pytest.mark.parametrize(("rows", "columns", "density"), [(80, 10, 1), (40, 90, 1), (400, 30, 0.02)])
def test_one_shared_fit_equals_scikit_learns_fit_of_each_target(rows, columns, density):
    random = np.random.default_rng(0)
    features = 3 + random.normal(size=(rows, columns)) * (random.random((rows, columns)) < density)
    features[:, 0] = 7
    targets = random.normal(5, size=(rows, 4))
    targets[::3, 1:3] = targets[::2, 3] = NAN
    weights, intercepts = regression.fit_linear(features, targets)
    for column, target in enumerate(targets.T):
        known = np.isfinite(target)
        ridge = Ridge(1e-6 * rows * features.var(axis=0).mean()).fit(features[known], target[known])
        assert features @ weights[:, column] + intercepts[column] == pytest.approx(
            ridge.predict(features), abs=1e-2 if density < 1 else 1e-6
        )


def test_constant_features_predict_the_mean_and_correlate_with_nothing():
    flat = sample(np.ones((8, 2)), range(8))
    assert probes.probe_factors(flat, flat, "a")[0]["a"].r2 == pytest.approx(0)
    assert probes.ground_truth_correlation(flat) == 0


def test_gtc_and_knn_mse_match_hand_worked_numbers():
    # Factor 0 is minus feature 0. Factor 1 has r = −2/√5 with it, and 1/√2 with the other.
    features = [[1, 1], [2, 0], [3, 0], [4, -1]] * 2
    factors = [[-1, 1, 5], [-2, 1, 5], [-3, -1, 5], [-4, -1, 5]] * 2
    assert probes.ground_truth_correlation(sample(features, factors)) == pytest.approx((1 + 2 / 5**0.5) / 2)
    # Each frame's nearest is its partner, at squared distances of 1, 4 and 25. The last frame is undefined.
    states = [[0, 0], [1, 0], [0, 0], [0, 2], [0, 0], [3, 4], [NAN, 0]]
    assert probes.knn_mse(sample([0, 1, 10, 11, 20, 21, 21.1], states), neighbours=1) == pytest.approx(10)


def test_gtc_and_knn_mse_match_their_definitions():
    random = np.random.default_rng(0)
    features = random.normal(100, size=(60, 6))
    factors = features[:, :2] + random.normal(size=(60, 2))
    factors[40:, 1] = NAN
    best = [
        np.abs(np.corrcoef(factors[:rows, column], features[:rows].T)[0, 1:]).max()
        for column, rows in enumerate([60, 40])
    ]
    assert probes.ground_truth_correlation(sample(features, factors)) == pytest.approx(np.mean(best), 1e-4)
    nearest = cdist(features[:40], features[:40]).argsort(axis=1)[:, 1:6]
    distances = np.take_along_axis(cdist(factors[:40], factors[:40], "sqeuclidean"), nearest, axis=1)
    assert probes.knn_mse(sample(features, factors)) == pytest.approx(distances.mean(), 1e-4)


def test_with_no_factors_there_is_nothing_to_measure():
    bare = sample(np.eye(8), np.empty((8, 0)))
    assert probes.probe_factors(bare, bare, []) == ({}, {})
    assert probes.ground_truth_correlation(bare) is probes.knn_mse(bare) is None


def test_velocities_skip_episode_starts_teleports_and_absent_objects():
    position = [0, 1, 3, 4, 6, 106, 107, NAN, 50, 52, 49, 48, 46, 45, 47, 48]
    walk = sample(np.nan_to_num(position), position, first=[10])
    probe = probes.probe_factors(walk, walk, "x")[1]["x"]
    assert probe.true.tolist() == [1, 2, 1, 2, 1, 2, -1, -2, -1, 2, 1]
    assert probe.r2 > 0.999


@pytest.mark.parametrize("width", [3, probes.MAX_STACKED_FEATURES + 1])
def test_two_frames_give_the_velocity_of_what_one_frame_holds(width):
    random = np.random.default_rng(0)
    mix = random.normal(size=(1, width))
    walks = (np.cumsum(random.normal(size=(300, 2)), axis=0) for _ in range(2))
    _, velocities = probes.probe_factors(*(sample(w[:, :1] @ mix, w) for w in walks), ["held", "missed"])
    assert velocities["held"].r2 > 0.99 and velocities["missed"].r2 < 0.05


def test_a_long_walk_on_a_board_shows_its_progress():
    calls = []
    RandomPlay(PROGRESS_FRAMES).load(Navigation(10), 0, None, lambda *call: calls.append(call))
    assert calls == [(20_000, 25_000), (25_000, 25_000)]
