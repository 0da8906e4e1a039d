import numpy as np
import pytest
from scipy import signal, stats

from srl.evaluation import statistics


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert statistics.interquartile_mean([1000, 2, 3, 4, 5, 0, -50, 9]) == 3.5
    assert statistics.interquartile_mean([1, 2, 9]) == 4


def test_the_bootstrap_agrees_with_scipy_on_many_more_resamples():
    values = np.random.default_rng(1).normal(size=20)
    expected = stats.bootstrap(
        (values,), lambda x, axis: np.sort(x, axis)[..., 5:15].mean(axis), method="percentile", rng=7
    ).confidence_interval
    estimate = statistics.bootstrap_iqm(values)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), abs=0.05)


def test_the_bootstrap_is_repeatable_in_any_order():
    values = np.random.default_rng(2).normal(size=10)
    assert statistics.bootstrap_iqm(values) == statistics.bootstrap_iqm(values[::-1])


def test_one_seed_has_no_interval_and_equal_seeds_have_a_point():
    alone = statistics.bootstrap_iqm([3.0])
    assert alone.value == 3
    assert np.isnan([alone.low, alone.high]).all()
    assert np.isnan(statistics.mean_and_margin(np.ones((1, 3)))[1]).all()
    assert statistics.bootstrap_iqm([2, 2, 2]) == statistics.Estimate(2, 2, 2)


def test_the_margin_is_students():
    runs = np.random.default_rng(0).normal(size=(5, 3))
    mean, margin = statistics.mean_and_margin(runs)
    np.testing.assert_allclose(
        [mean - margin, mean + margin], stats.ttest_1samp(runs, 0).confidence_interval()
    )


def test_smoothing_starts_from_zero():
    np.testing.assert_allclose(statistics.smoothed([10, 0, 10], 0.9), [1, 0.9, 1.81])
    rewards = np.random.default_rng(0).normal(size=500)
    np.testing.assert_allclose(
        statistics.smoothed(rewards, 0.99), signal.lfilter([0.01], [1, -0.99], rewards)
    )


def test_windows_average_and_empty_ones_repeat():
    means = statistics.window_means(np.array([3, 4, 9]), np.array([10, 20, 70]), np.array([2, 4, 6, 9]))
    assert means.tolist() == [10, 15, 15, 70]
