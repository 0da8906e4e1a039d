"""Each game's factors, against the pixels of the screen."""

import numpy as np
import pytest

from srl.envs.atari import Atari, Pong


def play(game, steps, policy):
    """The last emulator frame of each step, with its factors."""
    env, random = Atari(game), np.random.default_rng(0)
    env.reset(seed=0)
    low, high = np.array(env.observed.factor_low), np.array(env.observed.factor_high)
    for step in range(steps):
        _, _, over, _, info = env.step(policy(step, random))
        assert not (info["factors"] < low).any() and not (info["factors"] > high).any()
        yield env.ale.getScreenGrayscale(), info["factors"]
        if over:
            env.reset()


def centre(mask, top=0, left=0):
    """The x and y of the middle of the box around the pixels."""
    y, x = np.nonzero(mask)
    return left + (x.min() + x.max() + 1) / 2, top + (y.min() + y.max() + 1) / 2


def test_breakout():
    paddles, balls, absent = set(), set(), 0
    for screen, (paddle, *ball) in play("breakout", 600, lambda _, random: random.integers(4)):
        if (row := screen[189:193, :152].min(axis=0, keepdims=True) == 110).sum() == 16:
            assert centre(row)[0] == paddle
            paddles.add(paddle)
        below_bricks = screen[93:189, 8:152] > 0
        if below_bricks.sum() == 8:
            assert centre(below_bricks, 93, 8) == tuple(ball)
            balls.add(tuple(ball))
        if np.isnan(ball).any():
            absent += 1
            assert not below_bricks.any() and not screen[193:, 8:152].any()
        elif ball[1] > 194:
            assert screen[193:, 8:152].any()
    assert len(paddles) > 20 and len(balls) > 100 and absent > 50


def test_freeway():
    heights, hidden = set(), 0
    for screen, (chicken, *cars) in play("freeway", 250, lambda _, random: int(random.random() < 0.8)):
        yellow = screen[:196, 40:56] == 233
        yellow[102:105] = False  # the centre line
        if abs(chicken - 103) > 6:
            assert centre(yellow)[1] == pytest.approx(chicken, abs=1)
            heights.add(chicken)
        for lane, car in enumerate(cars):
            tyres = screen[171 - 16 * lane, None, 8:] == 0
            if tyres.sum() == 4:
                assert centre(tyres, left=8)[0] == pytest.approx(car, abs=0.5)
            if np.isnan(car):
                hidden += 1
                assert not tyres[:, :-2].any()
    assert len(heights) > 40 and hidden > 10


def test_boxing():
    errors, places = [], []
    for screen, factors in play("boxing", 300, lambda step, _: (8, 5, 3, 2, 4, 7)[step // 25 % 6]):
        places.append(factors)
        for shade, (x, y) in zip((214, 0), factors.reshape(2, 2), strict=True):
            body = screen[30:185, 20:140] == shade
            if (head := body[int(y) - 33, None]).sum() == 8:  # neither squashed nor covered
                errors.append((centre(head, left=20)[0] - x, centre(body, top=30)[1] - y))
    assert len(errors) > 450 and np.ptp(places, axis=0).min() > 30
    # RAM runs a frame ahead of the screen while a boxer is knocked back.
    assert np.quantile(np.abs(errors), 0.9) <= 1 and np.abs(errors).max() <= 4


def test_pong_on_the_whole_screen_counts_from_its_top():
    court, screen = Pong(), Atari("Pong")
    for env in (court, screen):
        env.reset(seed=0)
    for action in np.random.default_rng(0).integers(6, size=80):
        inside, whole = (env.step(action)[4]["factors"] for env in (court, screen))
        np.testing.assert_equal(whole, np.add(inside, [34, 34, 0, 34]))
    # Stored encoders of true factors are refused if these change.
    assert (court.observed.factor_low, court.observed.factor_high) == ((-8, -8, 0, -4), (168, 168, 160, 164))


def test_other_games_have_no_factors():
    env = Atari("seaquest")
    assert env.observed.factor_names == () and env.reset(seed=0)[1]["factors"].shape == (0,)
