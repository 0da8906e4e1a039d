from contextlib import closing
from functools import partial

import numpy as np
import pytest

from srl.core.errors import UserError
from srl.envs.atari import Atari, Pong
from srl.envs.background_games import BackgroundGames
from srl.envs.games import Games

BACKGROUND, PLAYER, ENEMY, BALL = 87, 147, 148, 236


def test_pongs_factors_are_where_the_pixels_are_and_its_outcome_is_its_score():
    env, random = Pong(), np.random.default_rng(0)
    frame, info = env.reset(seed=0)
    assert frame.shape == (80, 80, 1)
    assert np.median(frame) == BACKGROUND
    errors, total, over = [], 0, False
    while not over:
        frame, reward, over, _, info = env.step(random.integers(6))
        total += reward
        court = env.ale.getScreenGrayscale()[34:194]
        assert (frame[..., 0] == court[::2, ::2]).all()
        assert (court == ENEMY).any() == np.isfinite(info["factors"][1])
        assert np.isfinite(info["factors"][2:]).all() or not (court == BALL).any()
        for index, (shade, axis, whole) in enumerate(
            [(PLAYER, 0, 64), (ENEMY, 0, 64), (BALL, 1, 8), (BALL, 0, 8)]
        ):
            pixels = np.nonzero(court == shade)[axis]
            if len(pixels) == whole:
                errors.append(pixels.mean() + 0.5 - info["factors"][index])
    assert len(errors) > 1500
    assert np.abs(errors).max() <= 1
    assert info["outcome"] == {"won": 0, "points": 21 + total, "opponent_points": 21}


def play(env, seed):
    env.reset(seed=seed)
    return [env.step(2 + step % 2)[4]["factors"][0] for step in range(60)]


def test_sticky_actions_follow_the_seed():
    env = Pong(sticky=0.25, max_noops=1)
    assert play(env, 0) == play(env, 0) != play(env, 1)
    plain = Pong(max_noops=1)
    assert play(plain, 0) == play(plain, 1)


def test_the_step_limit_truncates():
    env = Atari("SpaceInvaders", max_steps=2, grey=False, size=42)
    assert env.reset(seed=0)[0].shape == (42, 42, 3)
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_an_unknown_game_names_the_nearest():
    with pytest.raises(UserError, match="Nearest: breakout"):
        Atari("brekout")


@pytest.mark.parametrize(("count", "cores", "processes"), [(8, 2, 1), (9, 16, 2)])
def test_games_in_other_processes_play_the_same_rounds(count, cores, processes):
    arguments = (partial(Pong, max_steps=20), count, 0, "frames")
    with closing(Games(*arguments)) as here, closing(BackgroundGames(*arguments, cores)) as there:
        assert len(there.servers) == processes
        for actions in np.random.default_rng(0).integers(6, size=(30, count)):
            here.send(actions)
            there.send(actions)
            np.testing.assert_equal(tuple(here.receive()), tuple(there.receive()))
