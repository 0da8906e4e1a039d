import numpy as np
import pytest

from srl.reporting.report.curves import PANELS
from srl.reporting.report.runs import find_runs
from srl.runs.folder import write_csv


def curve(title, sweep):
    return next(panel for panel in PANELS if panel.title == title).curve(find_runs([sweep]))


def test_a_curve_ends_with_its_shortest_run(add_run, sweep):
    add_run(0, steps=(40, 30, 20, 10))
    add_run(1, steps=(100, 50))
    by_episode, by_step = curve("Steps per episode", sweep), curve("Return by env step", sweep)
    assert by_episode.runs.tolist() == [[40, 30], [100, 50]]
    assert by_step.x[[0, -1]].tolist() == [40, 100]
    assert by_step.runs[:, [0, -1]].tolist() == [[-40, -10], [-100, -100]]


def test_pretraining_frames_shift_the_curve(add_run, sweep):
    add_run()
    assert curve("Pretraining included", sweep).x[[0, -1]].tolist() == [540, 600]


def test_wall_time_is_interpolated_between_ticks(add_run, sweep):
    write_csv(add_run().clock_file, {"env_steps": [0, 80, 100], "seconds": [0, 2, 12]})
    assert find_runs([sweep])[0].episodes.seconds.tolist() == [1, 1.75, 7, 12]


def test_runs_on_machines_of_very_different_speed_still_have_a_curve(add_run, sweep):
    add_run(0)
    write_csv(add_run(1).clock_file, {"env_steps": [0, 100], "seconds": [0, 1000]})
    assert curve("Return by wall time", sweep).runs[:, -1].tolist() == [-10, -40]


def test_long_runs_keep_exact_totals_and_every_early_episode(add_run, sweep):
    add_run(steps=list(range(1, 1001)))
    total = curve("Cumulative reward", sweep)
    np.testing.assert_array_equal(total.runs[0], -total.x * (total.x + 1) / 2)
    assert total.x[-1] == 1000
    assert curve("First 100 episodes", sweep).runs[0].tolist() == list(range(1, 101))


@pytest.mark.parametrize(("agent", "expected"), [("q_table", [-4, -6.6]), ("sarsa", [-0.4, -0.696])])
def test_the_smoothing_factor_follows_the_agent(add_run, sweep, agent, expected):
    add_run(0, {"agent.name": agent}, steps=(40, 30))
    np.testing.assert_allclose(curve("Smoothed reward", sweep).runs[0], expected)


@pytest.mark.parametrize(("episodes", "points"), [(201, 21), (1500, 51), (9000, 126)])
def test_few_episodes_get_few_points(add_run, sweep, episodes, points):
    add_run(steps=[5] * episodes)
    assert len(curve("Return by episode", sweep).x) == points
