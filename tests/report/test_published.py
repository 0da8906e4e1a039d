"""The Atari-100k table, against the aggregates that the papers print."""

import pytest

from srl.envs.atari_scores import ATARI_100K
from srl.reporting.report import write_report
from srl.reporting.report.conditions import find_conditions
from srl.reporting.report.overview import find_overviews
from srl.reporting.report.published import published_tables
from srl.reporting.report.runs import find_runs


def add_games(add_run, scores, steps=99_500, policy_steps=0, **changes):
    for game, score in scores.items():
        summary = {"eval/normalised": score, "eval/random_return": 0, "eval/reference_return": 1}
        summary |= {"train/env_steps": steps, "encoder/policy_steps": policy_steps}
        add_run(0, {"env.name": "atari", "env.game": game} | changes, score=score, summary=summary)


def tables(sweep):
    (overview,) = find_overviews(find_conditions(find_runs([sweep])))
    return list(published_tables(overview))


def texts(rows):
    return {name.text: [cell.text for cell in cells] for name, *cells in rows}


def test_the_published_rows_are_the_papers_own(add_run, sweep):
    add_games(add_run, dict.fromkeys(ATARI_100K, 0.5))
    (table,) = tables(sweep)
    means_and_medians = {name: row[:2] for name, row in texts(table.baselines).items()}
    assert means_and_medians["CURL"] == ["0.38", "0.18"] and means_and_medians["DrQ"] == ["0.36", "0.27"]
    assert means_and_medians["SPR"] == ["0.70", "0.42"]
    assert means_and_medians["EfficientZero"] == ["1.94", "1.09"]


def test_some_games_are_compared_on_those_games_alone(add_run, sweep, no_charts):
    add_games(add_run, {"pong": 0.0, "Boxing": 5.0, "freeway": 0.2, "MsPacman": 0.6})
    (table,) = tables(sweep)
    assert texts(table.rows) == {"cae": ["1.45", "0.40", "0.40", "1"]}
    # SPR has 0.42, 2.98, 0.82 and 0.15 on them.
    assert texts(table.baselines)["SPR"] == ["1.09", "0.62", "0.62", "1"]
    assert "on 4 of its 26 games" in write_report([sweep]).page.read_text()


def test_another_view_of_the_screen_keeps_the_protocol(add_run, sweep):
    add_games(add_run, {"pong": 1, "boxing": 1}, **{"env.size": None, "env.sticky": 0.0, "env.frame_skip": 4})
    assert tables(sweep)


@pytest.mark.parametrize(
    "changes",
    [
        {"steps": 99_501},
        {"policy_steps": 1},
        {"env.sticky": 0.25},
        {"env.flicker": 0.5},
        {"env.distractors": "shapes"},
        {"env.frame_skip": 8},
        {"env.max_noops": 1},
        {"env.max_steps": 1000},
        {"eval_env": {"sticky": 0.25}},
        {"eval_env": {"game": "freeway"}},
    ],
    ids=str,
)
def test_runs_outside_the_protocol_are_not_put_beside_it(add_run, sweep, changes):
    add_games(add_run, {"pong": 1, "boxing": 1}, **changes)
    assert not tables(sweep)
