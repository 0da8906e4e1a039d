"""`eval_env` scores the policy and the probes on other settings, and changes nothing that is learned."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import srl
from srl.core.errors import UserError
from srl.experiments.config import compose_config
from srl.experiments.eval_env import eval_section
from srl.experiments.experiment import Experiment
from srl.reporting import agent_figures, encoder_figures

BOARD = ("env=grid5x5", "encoder=pca", "data.frames=400", "budget.episodes=150", "eval.episodes=20")
TINY_DQN = (
    "agent=dqn",
    "agent.width=8",
    "agent.learning_starts=20",
    "agent.batch_size=4",
    "budget.steps=120",
)


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(encoder_figures, "save_encoder_figures", lambda *_: None)
    monkeypatch.setattr(agent_figures, "save_agent_figures", lambda *_: None)


def test_training_is_the_same_and_its_scores_are_kept_beside_the_new_ones(train):
    plain, plain_run = train(*BOARD)
    shifted, run = train(*BOARD, "+eval_env.distractors=[shake,shapes]", "+eval_env.distractor_strength=5")
    assert shifted["encoder/cached"] and run.episodes_file.read_text() == plain_run.episodes_file.read_text()
    for key in ("eval/return", "eval/success_rate", "eval/episodes", "probe/r2/agent_x", "probe/gtc"):
        assert shifted[key.replace("/", "/train_env/", 1)] == plain[key]
    assert plain["eval/normalised"] > 0.9 > shifted["eval/normalised"] + 0.1
    assert (
        plain["probe/r2/agent_x"]
        > 0.99
        > 0.7
        > shifted["probe/refit_r2/agent_x"]
        > shifted["probe/r2/agent_x"]
    )
    assert run.evaluations()[-1]["return"] == shifted["eval/return"]


def test_a_moved_goal_is_evaluated_on_its_own_table(train):
    summary, _ = train("encoder=fourier", "+eval_env.goal=[0,1]", "+eval_env.max_steps=50")
    assert summary["eval/train_env/return"] == summary["eval/train_env/reference_return"] == -10
    assert summary["eval/reference_return"] == -1 and summary["eval/return"] in (-1, -50)


def test_a_policy_that_learned_with_distractors_is_played_from_every_clean_start(train):
    summary, _ = train(*BOARD, "budget.episodes=20", "env.distractors=shapes", "+eval_env.distractors=null")
    assert (summary["eval/episodes"], summary["eval/train_env/episodes"]) == (24, 20)


@pytest.mark.parametrize("agent", ["q_table", "linear_q"])
def test_the_true_state_loses_nothing(train, agent):
    summary, _ = train(*BOARD, "encoder=one_hot", f"agent={agent}", "+eval_env.distractors=shapes")
    assert summary["eval/success_rate"] == summary["eval/train_env/success_rate"] == 1
    assert summary["probe/r2/agent_x"] == pytest.approx(summary["probe/train_env/r2/agent_x"])


@pytest.mark.parametrize(
    "update", ["encoder=conv encoder.update=joint", "encoder.update=refit refit.every=40"]
)
def test_an_encoder_that_learns_on_is_scored_as_it_ends(train, update):
    words = (*BOARD, *TINY_DQN, *update.split(), "env.max_steps=10", "eval.every=30", "data.frames=100")
    if "joint" in update:
        summary, _ = train(*words, "+eval_env.distractors=background")
        assert summary["probe/final_r2/agent_x"] < summary["probe/train_env/final_r2/agent_x"]
    else:  # on a board of its own, whose codes must follow each refit
        summary, _ = train(*words, "+eval_env.render_mode=rgb_array")
        assert summary["train/refits"] and summary["eval/return"] == summary["eval/train_env/return"]


def test_from_python_the_probes_match_a_regression_of_our_own(tmp_path):
    shake = {"distractors": "shake"}
    clean, shaken = (srl.collect({"name": "nav10", **keys}, frames=600) for keys in ({}, shake))
    encoder = srl.fit("pca", clean, features=12)
    scores = srl.probe(encoder, clean, model="linear", eval_env=shake)
    for key, fitted, scored in (
        ("r2", clean, shaken),
        ("refit_r2", shaken, shaken),
        ("train_env/r2", clean, clean),
    ):
        probe = LinearRegression().fit(encoder.encode(fitted.train.frames[:]), fitted.train.factors[:, 2])
        truth = r2_score(scored.test.factors[:, 2], probe.predict(encoder.encode(scored.test.frames[:])))
        assert scores[f"probe/{key}/goal_x"] == pytest.approx(truth, abs=1e-3)
    keys = {"data": {"frames": 600}, "probe.model": "linear", "eval_env": shake, "folder": tmp_path / "run"}
    summary = srl.run(env="nav10", encoder={"name": "pca", "features": 12}, agent=None, **keys)
    assert summary["probe/r2/goal_x"] == pytest.approx(scores["probe/r2/goal_x"])


def test_one_entry_of_a_mapping_changes_alone():
    config = {"env": {"id": "A", "kwargs": {"g": 10, "m": 1}}, "eval_env": {"kwargs": {"g": 5}}}
    assert eval_section(config) == {"id": "A", "kwargs": {"g": 5, "m": 1}}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("+eval_env.sise=3", "With eval_env: There is no key env.sise"),
        ("+eval_env.size=[4,4]", "With eval_env: encoder=cae takes 80×20 grey frames"),
        ("+eval_env.actions=4 env=nav10 encoder=pca", "other actions"),
        ("+eval_env.distractors=shake encoder=pixels agent=q_table", "no rows for frames"),
        ("~eval_env +eval_env=shapes", "eval_env takes env keys"),
    ],
)
def test_refusals(words, message):
    with pytest.raises(UserError, match=message):
        Experiment(compose_config("train_agent", words.split()))


@pytest.mark.parametrize("word", ["+eval_env.distractors=shapes", "env.distractors=shapes"])
def test_a_recording_is_never_passed_off_as_distracted(word, tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).integers(256, size=(40, 8, 8), dtype=np.uint8))
    with pytest.raises(UserError, match="plays no env"):
        Experiment(
            compose_config("train_encoder", ["data=recording", f"data.path={tmp_path}", "encoder=pca", word])
        )


def test_a_missing_plus_is_named(call):
    result = call("eval_env.distractors=shapes")
    assert result.returncode == 2 and "+eval_env.distractors=" in result.stderr
