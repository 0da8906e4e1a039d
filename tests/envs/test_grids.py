import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from srl.core.errors import UserError
from srl.envs.grids import GridWorld, Navigation, SignpostGrid

UP, DOWN, LEFT, RIGHT, STAY = range(5)


@pytest.mark.parametrize("name", ["Grid10x2", "Grid5x5", "Nav10", "Nav20", "Nav40", "Nav80"])
def test_registered_envs_pass_gymnasiums_checker(name):
    env = gymnasium.make(f"srl.envs:srl/{name}-v0").unwrapped
    check_env(env)
    assert env.reset(seed=0)[0].dtype == np.uint8


def test_the_papers_grid_is_won_in_ten_steps():
    env = GridWorld()
    frame, _ = env.reset(seed=0)
    assert frame.shape == (20, 80, 1)
    assert frame[5, 4, 0] == 255
    assert (frame[10:, 72:] == 128).all()
    steps = [env.step(action) for action in [UP, LEFT, DOWN, *[RIGHT] * 9]]
    assert [step[1] for step in steps] == [-1] * 12
    assert [step[2] for step in steps] == [False] * 11 + [True]
    assert [step[4]["factors"].tolist() for step in steps[:3]] == [[0, 0], [0, 0], [0, 1]]


@settings(deadline=None, max_examples=30, derandomize=True)
@given(st.integers(2, 7), st.integers(1, 7), st.integers(0, 48))
def test_frames_are_distinct_and_shortest_paths_are_manhattan(width, height, place):
    goal = (place % width, place // width % height)
    env = GridWorld(size=(width, height), start=None, goal=goal)
    frames = env.observe("frames", np.arange(width * height))
    assert len({frame.tobytes() for frame in frames}) == width * height
    assert (env.table.shortest_paths() == np.abs(env.factors - goal).sum(axis=1)).all()


def test_navigation_has_the_thesiss_states_and_rewards():
    env = Navigation(10, max_steps=3)
    assert len(env.table.starts) == 396
    assert set(env.table.reward[env.table.starts].ravel()) == {0, 10}
    frame, info = env.reset(seed=1)
    x, y, goal_x, goal_y = info["factors"].astype(int)
    assert (frame[y, x, 0], frame[goal_y, goal_x, 0], np.count_nonzero(frame)) == (255, 128, 2)
    assert [env.step(STAY)[1:4] for _ in range(3)] == [(0, False, False)] * 2 + [(-1, False, True)]


def test_the_5x5_grid_pays_for_moves_towards_the_goal():
    assert SignpostGrid().table.reward[1 * 5 + 2].tolist() == [-1, 1, -1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"goal": [10, 0]}, "x is 0 to 9"), ({"goal": [0, 0]}, "both"), ({"size": [5000, 5000]}, "1,000,000")],
)
def test_impossible_boards_are_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        GridWorld(**arguments)
