import os
import signal
from contextlib import closing
from functools import partial

import joblib
import numpy as np
import pytest

from srl.core.errors import UserError
from srl.envs.atari import Atari, Pong
from srl.envs.background_games import BackgroundGames


def play(games, rounds=3):
    for _ in range(rounds):
        games.send(np.zeros(2, np.int64))
        seen = games.receive().seen
    return seen


def test_a_joblib_worker_can_play_in_the_background():
    def frames():
        with closing(BackgroundGames(Pong, 2, 0, "frames")) as games:
            games.send(np.zeros(2, np.int64))
            return len(games.receive().seen)

    assert joblib.Parallel(n_jobs=2, backend="loky")([joblib.delayed(frames)()]) == [2]


def test_an_error_there_is_raised_here():
    games = BackgroundGames(partial(Atari, "brekout"), 2, 0, "frames")
    with closing(games), pytest.raises(UserError, match="Nearest: breakout"):
        play(games)


def test_an_error_that_cannot_travel_keeps_its_words():
    class OddError(Exception):
        def __init__(self, part, state):
            super().__init__(f"{part} is {state}")

    class Jammed(Pong):
        def step(self, action):
            raise OddError("the paddle", "stuck")

    games = BackgroundGames(Jammed, 2, 0, "frames")
    with closing(games), pytest.raises(RuntimeError, match="the paddle is stuck"):
        play(games)


def test_the_process_outlives_signals_to_save_and_its_death_is_named():
    with closing(BackgroundGames(Pong, 2, 0, "frames")) as games:
        process = games.servers[0].process
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2):
            os.kill(process.pid, number)
        assert len(play(games)) == 2
        process.kill()
        process.wait()
        with pytest.raises(ChildProcessError, match="exit code -9"):
            play(games)
