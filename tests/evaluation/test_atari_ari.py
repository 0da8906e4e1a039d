import csv
import math

import numpy as np
import pytest
import torch

from srl.core.errors import UserError
from srl.data.sources import RandomPlay
from srl.envs.atari import Atari
from srl.evaluation import atari_ari, classifiers
from srl.experiments.config import compose_config
from srl.experiments.experiment import Experiment

CPU = torch.device("cpu")


def test_the_option_sets_the_published_frames():
    config = compose_config("train_encoder", ["probe=atari_ari", "encoder=st_dim"])
    stage = Experiment(config).encoder_stage
    assert (stage.env.game, stage.spec.frame_shape, stage.encoder.n_features) == ("pong", (210, 160, 1), 256)
    assert (stage.source.frames, stage.source.test_frames) == (100_000, 50_000)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("env=pong", "Use env=atari"),
        ("env=nav10", "Use env=atari"),
        ("env.game=seaquest", "env.game=pong,breakout"),
        ("data=recording", "Use data=random_play"),
        ("data.frames=100", "Raise data.frames"),
        ("data.episode_steps=50", "none would be longer"),
        ("data.first_action=6", "below the env's 6 actions"),
        ("encoder=pixels", "Use a narrower encoder"),
        ("probe.atari_ari.epochs=0", "probe.atari_ari.epochs must be"),
        ("+probe.atari_ari.rate=1", "Choices: epochs, lr"),
    ],
)
def test_bad_input_is_refused_before_any_work(overrides, message):
    with pytest.raises(UserError, match=message):
        Experiment(compose_config("train_encoder", ["probe=atari_ari", "encoder=random", overrides]))


def test_episodes_are_split_whole_and_short_ones_dropped():
    first = np.arange(1064) % 100 == 0  # ten episodes of 100 frames, and one of 64
    parts = atari_ari.split_episodes(first)
    assert [(part[0], len(part)) for part in parts] == [(0, 700), (700, 100), (800, 200)]
    with pytest.raises(UserError, match="cannot split 2 held-out episodes"):
        atari_ari.split_episodes(first[:200])


def test_entropy_duplicates_and_averages_match_hand_worked_numbers():
    assert atari_ari.entropy(np.array([7, 7, 9, 200])) == pytest.approx(1.5 * math.log(2))
    frames = np.array([1, 2, 2, 3, 3, 1], np.uint8).reshape(6, 1, 1, 1)
    assert atari_ari.unseen(frames, np.arange(2, 6), np.arange(2)).tolist() == [3, 4]
    summary = atari_ari.summarise("pong", {"player_y": 1.0, "ball_x": 0.2, "ball_y": 0.4})
    assert summary["probe/f1_category/small_object"] == pytest.approx(0.3)
    assert summary["probe/f1"] == pytest.approx(0.65)


def test_classifiers_trained_together_end_as_torchs_own_do_alone():
    random = np.random.default_rng(0)
    features = random.normal(size=(150, 4)).astype(np.float32)
    labels = np.column_stack([50 * features.argmax(axis=1), 255 * (features[:, 0] > 0)]).astype(np.uint8)
    together = classifiers.LinearClassifiers(features, labels, CPU)
    together.fit((features, labels), 4, 0.05, 0, lambda *_: None)
    assert np.mean(together.predict(features) == labels) > 0.9
    for column, weights in zip(labels.T, together.weights.split([4, 2]), strict=True):
        alone, order = torch.zeros_like(weights, requires_grad=True), np.random.default_rng(0)
        optimizer = torch.optim.Adam([alone], 0.05, eps=1e-5)
        targets = torch.tensor(np.unique(column, return_inverse=True)[1])
        for _ in range(4):
            for rows in torch.tensor(order.permutation(150)).split(64):
                optimizer.zero_grad()
                scores = torch.tensor(features)[rows] @ alone[:, :4].T + alone[:, 4]
                torch.nn.functional.cross_entropy(scores, targets[rows]).backward()
                optimizer.step()
        torch.testing.assert_close(weights, alone.detach(), atol=1e-4, rtol=0)


def test_a_classifier_that_stops_improving_slows_and_then_stops():
    # The gradient keeps its sign, so each of Adam's steps is as long as the learning rate.
    features, labels, epochs = np.array([[1], [-1]], np.float32), np.array([[0], [1]]), []
    fitted = classifiers.LinearClassifiers(features, labels, CPU)
    fitted.fit((features, labels), 100, 1e-3, 0, lambda done, _: epochs.append(done))
    assert epochs == [*range(1, 16), 100]
    assert fitted.weights[0, 0] == pytest.approx(1e-3 * (7 + 6 * 0.2 + 3 * 0.04), rel=0.01)


def test_the_random_player_can_leave_out_the_idle_action(tmp_path, monkeypatch):
    env, actions = Atari("breakout"), set()
    step = env.step
    monkeypatch.setattr(env, "step", lambda action: actions.add(action) or step(action))
    split = RandomPlay(60, first_action=1).load(
        env, 0, lambda fill: fill(tmp_path) or tmp_path, lambda *_: None
    )
    assert actions == {1, 2, 3}
    assert (split.train.ram[:, 72] - 39 == split.train.factors[:, 0]).all()


def test_a_whole_run_scores_what_varies_and_the_report_lists_it(train, tmp_path):
    from srl.reporting.report import write_report

    small = "env.size=[105,80] data.frames=200 data.test_fraction=0.85 data.episode_steps=99"
    options = ["probe=atari_ari", "encoder=random", "probe.atari_ari.lr=0.1", "probe.atari_ari.epochs=20"]
    summary, _ = train(*options, *small.split(), config="train_encoder")
    scored = {key.rpartition("/")[2] for key in summary if key.startswith("probe/f1_variable/")}
    assert scored == {"player_y", "enemy_y", "ball_x", "ball_y", "enemy_score"}
    assert summary["probe/f1_variable/enemy_score"] > 0.8 > summary["probe/f1_variable/ball_x"]
    assert 0 < summary["probe/f1_frames"] < 300  # of three episodes, whose starts were seen before
    write_report([tmp_path])
    with next(tmp_path.rglob("results.csv")).open() as file:
        (row,) = csv.DictReader(file)
    for key in ("probe/f1", "probe/gtc", "probe/knn_mse", "probe/velocity_r2/player_y"):
        assert float(row[key]) == pytest.approx(summary[key])
