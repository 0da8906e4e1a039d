import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from truth import finite_task, ignore, value_iteration

from srl.agents.base import Budget
from srl.agents.linear.learner import LinearLearner
from srl.core.errors import UserError
from srl.encoders.controls import OneHot
from srl.envs.catcher import Catcher
from srl.evaluation import boards

LEFT, RIGHT = range(2)


def place(env, *factors):
    env.reset(seed=0)
    (env.state,) = np.flatnonzero((env.factors == factors).all(axis=1)).tolist()


def test_it_passes_gymnasiums_checker():
    check_env(gymnasium.make("srl.envs:srl/Catcher-v0").unwrapped)


def test_every_start_can_be_won():
    table = Catcher().table
    assert len(table.starts) == 10 * 8
    assert value_iteration(table, 0.9)[table.starts].max(axis=1) == pytest.approx(0.9**8)
    assert boards.optimal_return(table) == 1


@pytest.mark.parametrize(("ball", "reward"), [(6, -1), (7, 1), (9, 1)])
def test_only_a_catch_is_a_win(ball, reward):
    env = Catcher()
    place(env, ball, 0, 1)
    _, rewards, terminated, truncated, infos = zip(*(env.step(RIGHT) for _ in range(9)), strict=True)
    assert rewards == (0,) * 8 + (reward,) and terminated == (False,) * 8 + (True,) and not any(truncated)
    assert infos[-1]["outcome"] == {"won": reward > 0}
    assert infos[-1]["factors"].tolist() == [ball, 9, 8]


@pytest.mark.parametrize("cell_pixels", [(1, 1), (4, 3)])
def test_each_state_has_its_own_frame(cell_pixels):
    env = Catcher(cell_pixels=cell_pixels)
    assert len({frame.tobytes() for frame in env.observe("frames", np.arange(800))}) == 800
    place(env, 2, 4, 5)
    cells = env.frame_of(env.state)[
        cell_pixels[1] // 2 :: cell_pixels[1], cell_pixels[0] // 2 :: cell_pixels[0]
    ]
    assert np.argwhere(cells[..., 0]).tolist() == [[4, 2], [9, 4], [9, 5], [9, 6]]


def test_random_play_is_the_mean_over_every_plan():
    env, totals = Catcher(size=(5, 5), paddle_width=2), []
    for start, plan in itertools.product(env.table.starts, itertools.product([LEFT, RIGHT], repeat=4)):
        place(env, *env.factors[start])
        totals.append(sum(env.step(action)[1] for action in plan))
    assert boards.random_play(env.table) == pytest.approx((np.mean(totals), np.mean(np.array(totals) > 0)))
    assert boards.steps_over_optimal(env.table, np.full(20, 4)) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paddle_width": 10}, "below the grid's width"),
        ({"size": (20, 5)}, "cannot be caught"),
        ({"size": (200, 200)}, "at most 1,000,000"),
    ],
)
def test_unplayable_boards_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        Catcher(**options)


def test_both_linear_drivers_and_exact_evaluation_count_a_miss_as_a_loss():
    task = finite_task(Catcher, OneHot)
    compiled, stepped = (LinearLearner(task, 0) for _ in range(2))
    compiled.fit_on_tables(task.feature_table(), Budget(40), ignore)
    stepped.fit_on_env(Budget(40), ignore)
    assert compiled.log == stepped.log
    assert compiled.log.columns["won"] == [total > 0 for total in compiled.log.columns["return"]]
    always_left = boards.roll_out_every_start(LinearLearner(task, 0), task)
    assert (always_left.won == (task.env.factors[task.table.starts, 0] < 3)).all()
    assert (always_left.returns == 2 * always_left.won - 1).all() and not always_left.cut.any()


@pytest.mark.parametrize("choice", ["agent=q_table", "encoder=fourier"])
def test_linear_learners_catch_every_ball(train, choice):
    summary, _ = train("env=catcher", choice, "data.frames=500", "eval.every=0")
    assert (summary["eval/return"], summary["eval/success_rate"], summary["eval/normalised"]) == (1, 1, 1)
    assert summary["eval/random_success_rate"] == pytest.approx(0.3)
