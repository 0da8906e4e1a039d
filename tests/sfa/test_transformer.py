import itertools
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

from srl.core.errors import UserError
from srl.encoders.sfa.expansion import expand
from srl.encoders.sfa.mdp_solver import import_mdp
from srl.encoders.sfa.transformer import SFA


def mixed_sines(n_rows, width, seed=0):
    random = np.random.default_rng(seed)
    sines = np.sin(np.linspace(0, 9, n_rows)[:, None] * np.arange(1, width + 1) ** 1.5)
    return (sines + 0.05 * random.normal(size=sines.shape)) @ random.normal(size=(width, width))


@parametrize_with_checks([SFA(), SFA(2, degree=2, noise=1e-3)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@settings(deadline=None, max_examples=25, database=None)
@given(st.integers(200, 9000), st.integers(1, 40), st.integers(0, 99), st.sampled_from([0, 1e6]))
def test_features_are_white_and_ordered_by_slowness(n_rows, width, seed, offset):
    series = mixed_sines(n_rows, width, seed) + offset
    sfa = SFA().fit(series)
    features = sfa.transform(series)
    np.testing.assert_allclose(features.mean(axis=0), 0, atol=1e-5)
    np.testing.assert_allclose(features.T @ features / n_rows, np.eye(width), atol=1e-5)
    np.testing.assert_allclose(np.mean(np.diff(features, axis=0) ** 2, axis=0), sfa.delta_values_, rtol=1e-5)
    assert (np.diff(sfa.delta_values_) >= 0).all()


def test_one_node_agrees_with_mdp():
    series, nodes = mixed_sines(20_000, 4), import_mdp().nodes
    theirs = nodes.PolynomialExpansionNode(2) + nodes.SFANode(output_dim=5)
    theirs.train(series)
    ours = SFA(5, degree=2).fit(series)
    np.testing.assert_allclose(ours.delta_values_, theirs[1].d, rtol=1e-4)
    assert np.cos(scipy.linalg.subspace_angles(ours.transform(series), theirs(series))).min() > 0.999


@pytest.mark.parametrize("width", [3, 70])
def test_no_step_crosses_an_episode(width):
    episodes = np.arange(12_000) // 512
    series = mixed_sines(12_000, width) + np.random.default_rng(0).normal(size=(24, width))[episodes]
    steps = np.concatenate([np.diff(series[episodes == e], axis=0) for e in range(24)])
    truth = scipy.linalg.eigvalsh(steps.T @ steps / len(steps), np.cov(series.T, bias=True))
    np.testing.assert_allclose(SFA().fit(series, episodes=episodes).delta_values_, truth, rtol=1e-6)


def test_noise_in_closed_form_matches_drawn_noise():
    series = mixed_sines(200_000, 3)
    drawn = series + np.random.default_rng(1).normal(0, 0.3, series.shape)
    expected = SFA().fit(drawn).delta_values_
    np.testing.assert_allclose(SFA(noise=0.09).fit(series).delta_values_, expected, rtol=0.02)


def test_redundant_and_constant_inputs_change_nothing():
    series = mixed_sines(1000, 3)
    padded = np.c_[series, series[:, 0] - 2 * series[:, 1], np.full(1000, 0.1)]
    features = SFA().fit_transform(padded)
    np.testing.assert_allclose(abs(features[:, :3]), abs(SFA().fit_transform(series)), atol=1e-7)
    assert not features[:, 3:].any()


def test_expansion_gives_every_monomial_once():
    for width, degree in itertools.product([1, 3, 17, 33], [1, 2, 3]):
        rows = np.random.default_rng(0).normal(size=(5, width))
        expected = PolynomialFeatures(degree, include_bias=False).fit_transform(rows)
        np.testing.assert_allclose(expand(rows, degree), expected)


@pytest.mark.parametrize(
    ("sfa", "episodes", "message"),
    [
        (SFA(4), None, "exceeds the 3"),
        (SFA(degree=0), None, "degree"),
        (SFA(degree=400), None, "GB"),
        (SFA(), [0, 1], "one label for each"),
        (SFA(), range(50), "two consecutive"),
    ],
)
def test_bad_requests_are_explained(sfa, episodes, message):
    with pytest.raises(UserError, match=message):
        sfa.fit(mixed_sines(50, 3), episodes=episodes)


def test_the_transformer_loads_neither_torch_nor_mdp():
    code = "import sys, srl.encoders.sfa.transformer; print({'torch', 'mdp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(("name", "least"), [("slow_sine", 0.9999), ("logistic_map", 0.99)])
def test_the_examples_find_their_hidden_signals(name, least, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "figure.png")])
    results = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "examples" / f"{name}.py"))
    assert abs(results["correlation"]) > least
    assert (tmp_path / "figure.png").exists()
