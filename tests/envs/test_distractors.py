"""`env.distractors`: what they change, what they leave, and that no fast path shows a clean frame."""

import numpy as np
import pytest
import torch

from srl.core.errors import UserError
from srl.envs.catcher import Catcher
from srl.envs.distractors import KINDS, Distracted, Distractors
from srl.envs.flicker import Flickering
from srl.envs.grids import Navigation
from srl.envs.water_maze import WaterMaze
from srl.experiments.agent_stage import AgentStage
from srl.experiments.config import compose_config
from srl.experiments.encoder_stage import EncoderStage
from srl.experiments.experiment import Experiment
from srl.reporting import agent_figures, encoder_figures
from srl.reporting.terminal import Display

ALL = list(KINDS)


def walk(env, steps, seed=None, stride=1):
    """The frames, and all else, of a fixed round of actions over several episodes."""
    if seed is not None:
        env.reset(seed=seed)
    frames, rest = [], []
    for step in range(steps):
        frame, reward, terminated, truncated, info = env.step(stride * step % env.n_actions)
        frames.append(frame)
        rest.append([reward, terminated, truncated, *info["factors"]])
        if terminated or truncated:
            env.reset()
    return np.array(frames), np.array(rest)


def film(name, frame, steps=60, strength=1, seed=0):
    draw = Distractors(name, strength).episode(seed)
    return np.array([draw(frame, step) for step in range(steps)])


@pytest.mark.parametrize("make", [Catcher, WaterMaze])
@pytest.mark.parametrize("names", [*ALL, ALL])
def test_they_change_the_frames_by_the_seed_and_leave_the_task(make, names):
    (frames, rest), (clean, truth) = walk(Distracted(make(), Distractors(names)), 60, 1), walk(make(), 60, 1)
    assert np.array_equal(rest, truth) and (frames.shape, frames.dtype) == (clean.shape, np.uint8)
    assert (frames != clean).any(axis=(1, 2, 3)).mean() > 0.9
    assert np.array_equal(frames, walk(Distracted(make(), Distractors(names)), 60, 1)[0])


def test_they_differ_between_seeds_and_episodes_but_not_with_the_actions():
    class Blank(Navigation):
        def frame_of(self, state):
            return np.zeros_like(super().frame_of(state))

    env = Distracted(Blank(40, max_steps=5), Distractors(ALL))
    (frames, rest), (same, other_rest) = walk(env, 20, 0), walk(env, 20, 0, stride=0)
    assert np.array_equal(frames, same) and not np.array_equal(rest, other_rest)
    assert len({frame.tobytes() for frame in [*frames, *walk(env, 20, 1)[0]]}) == 40


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 30, 3), (33, 7, 1)])
def test_any_frame_will_do_and_the_envs_own_array_stays(shape):
    frame = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    before = frame.copy()
    assert film(ALL, frame, strength=5).shape[1:] == shape and np.array_equal(frame, before)


def test_shapes_move_smoothly_cover_more_with_strength_and_hide_nothing_wholly():
    black, white = np.zeros((64, 64, 3), np.uint8), np.full((64, 64, 3), 255, np.uint8)
    covers = [film("shapes", black, strength=strength).any(axis=3) for strength in (0.25, 1, 3)]
    assert 0 < covers[0].mean() < covers[1].mean() < covers[2].mean() < 0.5
    centres = np.array([np.argwhere(cover).mean(axis=0) for cover in covers[0]])
    moves = np.linalg.norm(np.diff(centres, axis=0), axis=1)
    assert np.median(moves) > 1 and moves.max() < 0.06 * 64 + 1
    contrast = film("shapes", white, strength=0.25).astype(int) - film("shapes", black, strength=0.25)
    assert contrast.min() == pytest.approx(0.4 * 255, abs=1)


def test_the_background_changes_and_what_stands_out_from_it_does_not():
    frame = np.full((20, 20, 3), (30, 60, 200), np.uint8)
    frame[4:9, 4:9] = 240, 160, 90
    frames = film("background", frame)
    assert (frames[:, 4:9, 4:9] == frame[4:9, 4:9]).all() and frames[:, 10:].std(axis=0).mean() > 10


def test_shake_moves_the_whole_view_within_a_twentieth_of_its_side():
    frame = np.zeros((40, 80, 1), np.uint8)
    frame[19:22, 39:42] = 255
    frames = film("shake", frame, 300)[..., 0].astype(float)
    assert frames.sum(axis=(1, 2)) == pytest.approx(frame.sum(), abs=8)
    for axis, middle in ((2, 20), (1, 40)):
        moves = frames.sum(axis=axis) @ np.arange(2 * middle) / frame.sum() - middle
        assert [moves.min(), moves.max()] == pytest.approx([-middle / 10, middle / 10], rel=0.1)


def test_a_snapshot_continues_exactly_under_flicker_too_and_the_clip_shows_them():
    env, twin = (Flickering(Distracted(Catcher(), Distractors(ALL)), 0.3) for _ in range(2))
    walk(env, 5, seed=0)
    twin.restore(env.snapshot())
    assert not np.array_equal(env.render(), env.unwrapped.render())
    assert np.array_equal(walk(env, 40)[0], walk(twin, 40)[0])


@pytest.mark.parametrize("data", ["data=random_play data.frames=200", "data=all_states", "encoder=scae4"])
def test_no_source_gives_a_boards_clean_frames(data):
    config = compose_config("train_encoder", ["env.size=[3,2]", "env.distractors=shapes", *data.split()])
    stage = EncoderStage(config)
    split = stage.load_frames(lambda *_: None)
    assert len(split.train) == stage.source.n_frames(stage.env)
    for part in (split.train, split.test):
        frames = part.frames[np.arange(len(part))]
        assert len(np.unique(frames, axis=0)) > 0.9 * len(frames)
        # The labels still belong to the frames: the agent's cell is the brightest on average.
        for x, y in np.unique(part.factors, axis=0).astype(int):
            mean = frames[(part.factors == (x, y)).all(axis=1)].mean(axis=0)
            assert mean[5::10, 4::8].argmax() == 3 * y + x


def test_an_agent_on_a_board_sees_them():
    config = compose_config(overrides=["env=nav10", "encoder=pixels", "env.distractors=shapes"])
    task = AgentStage(config, EncoderStage(config).encoder).task
    games = task.games(1, seed=0)
    assert task.feature_table() is None and np.count_nonzero(task.coder(1)(games.receive().seen)) > 2


def test_a_policy_from_a_clean_board_collects_distracted_frames(train, monkeypatch):
    monkeypatch.setattr(encoder_figures, "save_encoder_figures", lambda *_: None)
    monkeypatch.setattr(agent_figures, "save_agent_figures", lambda *_: None)
    board = "env=grid5x5", "encoder=pca", "data.frames=200"
    clean, run = train(*board, "budget.episodes=2")
    words = [*board, "data=policy", f"data.run={run.path}", "env.distractors=shapes"]
    stage = EncoderStage(compose_config("train_encoder", words))
    split = stage.load_frames(lambda *_: None)
    assert len(np.unique(split.test.frames[:], axis=0)) > 0.9 * len(split.test)
    # Distractors would set the states apart for an encoder that is blind to the agent.
    stage.fit(split, Display())
    assert (
        "encoder/distinct_states"
        in clean.keys() - stage.examiner.examine(stage.encoder, split, Display())[1].keys()
    )


def test_a_stopped_run_resumes_exactly(train, train_and_stop, call, monkeypatch):
    monkeypatch.setattr(encoder_figures, "save_encoder_figures", lambda *_: None)
    monkeypatch.setattr(agent_figures, "save_agent_figures", lambda *_: None)
    words = "env=catcher env.distractors=[shapes,shake] encoder=pixels data.frames=100 budget.steps=600"
    words += " checkpoint_seconds=0 eval.episodes=9"
    (_, whole), stopped = train(*words.split()), train_and_stop(*words.split())
    assert stopped.summary()["train/env_steps"] < 600 and call(f"resume={stopped.path}").returncode == 0
    assert torch.equal(*(torch.load(run.agent_file)["agent"]["weights"] for run in (whole, stopped)))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("env.distractors=clouds", "Choices: background, shapes, shake"),
        ("env.distractors=[shapes,[shake]]", "env.distractors cannot be"),
        ("env.distractors=true", "env.distractors cannot be"),
        ("env.distractor_strength=-1", "env.distractor_strength"),
        ("env.distractor_strength=1e9", "at most 5"),
        ("env.distractors=shake env=gym env.id=CartPole-v1 encoder=state", "this env has none"),
        ("env.distractors=shake encoder=pixels agent=q_table", "a table needs"),
    ],
)
def test_refusals(words, message):
    with pytest.raises(UserError, match=message):
        Experiment(compose_config("train_agent", words.split()))
