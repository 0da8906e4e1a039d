"""Actions in a recording's labels, and the probes of actions."""

import numpy as np
import pandas as pd
import pytest
from robots import world

import srl
from srl.data.frames import FrameSet, Split
from srl.data.recording.source import Recording
from srl.evaluation.actions import probe_actions
from srl.evaluation.probes import Sample

WORDS = np.array(["right", "Left", "none", "up"])


@pytest.fixture
def labelled(tmp_path):
    """Gives a recording's keys, for labels that `change` made from the true table."""
    episodes = list(world.episodes())
    np.save(tmp_path / "take.npy", np.concatenate([episode.frames for episode in episodes]))
    tables = [
        pd.DataFrame({"episode": number, "x": one.places[:, 0], "move": one.choices, "pay": one.rewards})
        .assign(word=WORDS[one.choices], push_0=one.pushes[:, 0], push_1=10 + one.pushes[:, 1])
        .reset_index(names="frame")
        for number, one in enumerate(episodes)
    ]

    def write(change=lambda table: table, **keys):
        change(pd.concat(tables, ignore_index=True)).to_csv(tmp_path / "take.csv", index=False)
        return {"path": tmp_path / "take.npy", "labels": tmp_path / "take.csv", **keys}

    return write


def taken(field):
    return np.concatenate([getattr(episode, field)[:-1] for episode in world.episodes()])


@pytest.mark.parametrize(
    ("actions", "expected"),
    [
        ("move", taken("choices")),
        ("word", np.array([2, 0, 1, 3])[taken("choices")]),
        ("push", taken("pushes") / world.STRIDE),
        (["push_1", "push_0"], taken("pushes")[:, ::-1] / world.STRIDE),
    ],
)
def test_named_columns_lead_to_the_next_frame_whatever_the_rows_order(labelled, actions, expected):
    made = Recording(
        **labelled(lambda table: table.sample(frac=1, random_state=0), actions=actions, rewards="pay")
    )
    first = made.footage.first
    np.testing.assert_array_equal(made.actions[~first], expected)
    np.testing.assert_array_equal(made.rewards[~first], taken("rewards"))
    assert not made.actions[first].any() and first.sum() == 5
    assert made.frame_spec.n_actions == (2 if expected.ndim > 1 else 4)
    assert "x" in made.frame_spec.factor_names and not {"pay", str(actions)} & {*made.frame_spec.factor_names}


def test_the_columns_order_does_not_decide_the_actions(labelled):
    made = Recording(**labelled(lambda table: table.iloc[:, ::-1], actions="push"))
    np.testing.assert_array_equal(made.actions[~made.footage.first], taken("pushes") / world.STRIDE)


def test_words_are_discrete_however_many_and_are_shown(labelled):
    spellings = {"right": "Vorwärts", "Left": "vorwa\u0308rts", "none": "ｕｐ", "up": "up"}
    made = Recording(**labelled(lambda table: table.replace({"word": spellings}), actions="word"))
    assert made.notes[1] == "Actions: one of 2. Their words: up, vorwärts."
    many = [f"key{number}" for number in range(sum(world.LENGTHS))]
    spec = Recording(**labelled(lambda table: table.assign(word=many), actions="word")).frame_spec
    assert (spec.n_actions, spec.continuous) == (65, False)


def test_labels_of_actions_alone_fit_and_judge_an_encoder(labelled):
    data = srl.collect(data="recording", **labelled(lambda table: table[["move"]], actions="move"))
    assert data.test.first[0] and data.test.actions[0] == 0  # the cut falls within the one episode
    scores = srl.probe(srl.fit("inverse", data, steps=2), data)
    assert 0 <= scores["probe/action_accuracy"] <= 1 and "probe/action_accuracy_one_frame" in scores


def with_cell(row, cell):
    return lambda table: table.assign(move=table["move"].astype(object).mask(table.index == row, cell))


def test_only_an_episodes_last_action_may_be_missing(labelled):
    whole = Recording(**labelled(actions="move")).fingerprint()
    assert Recording(**labelled(with_cell(13, ""), actions="move")).fingerprint() == whole
    assert Recording(**labelled(with_cell(12, 9), actions="move")).fingerprint() != whole
    with pytest.raises(srl.UserError, match="no finite action for frame 2 of episode 1"):
        Recording(**labelled(with_cell(16, ""), actions="move"))


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (with_cell(3, "oops"), {"actions": "move"}, "line 5, column move: 'oops' is not a number"),
        (with_cell(3, 1), {"actions": "mvoe"}, "no column mvoe, which data.actions names. Did you mean move"),
        (with_cell(3, 1), {"rewards": "push"}, "names 2 columns"),
        (with_cell(3, 1), {"actions": "move", "labels": None}, "Give data.labels="),
    ],
)
def test_bad_columns_are_named(labelled, change, keys, message):
    with pytest.raises(srl.UserError, match=message):
        Recording(**labelled(change, **keys))


def scores(actions, features, first):
    """Fitted on the first half and scored on the second."""
    halves = np.split(np.arange(len(first)), 2)
    sets = [FrameSet(None, first[rows], None, actions=actions[rows]) for rows in halves]
    samples = [Sample(rows - rows[0], features[rows], None, ~first[rows]) for rows in halves]
    return probe_actions(*samples, Split(*sets))


@pytest.mark.parametrize("seed", range(3))
def test_the_probes_find_what_the_features_hold_and_no_more(seed):
    random, first = np.random.default_rng(seed), np.arange(4000) % 10 == 0
    choices = random.integers(3, size=4000) * ~first  # back, stay and forth: the middle one is easily masked
    places = np.cumsum(choices - 1.0 + 50 * first * random.normal(size=4000))[:, None]
    found = scores(choices, places, first)
    assert found["probe/action_accuracy"] == 1
    assert found["probe/action_accuracy_one_frame"] == pytest.approx(1 / 3, abs=0.05)
    noise = scores(choices, random.normal(size=(4000, 20)), first)
    assert noise["probe/action_accuracy"] == pytest.approx(1 / 3, abs=0.05)

    pushes = random.uniform(-1, 1, size=(4000, 2))
    found = scores(pushes, np.cumsum(pushes[:, :1], axis=0), first)  # one of the two numbers shows
    assert found == pytest.approx({"probe/action_r2": 0.5, "probe/action_r2_one_frame": 0}, abs=0.05)
    seen = random.normal(size=(4000, 2))
    found = scores(np.roll(seen, 1, axis=0), seen, first)  # a policy, whose actions one frame gives away
    assert found["probe/action_r2_one_frame"] == pytest.approx(1, abs=1e-3)
    assert scores(0 * choices, places, first) == scores(0 * pushes, places, first) == {}
