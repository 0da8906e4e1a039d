"""The tables of what encoders lose, on runs whose numbers are made up here."""

import pytest

from srl.reporting.report import write_report
from srl.reporting.report.conditions import find_conditions
from srl.reporting.report.generalisation import generalisation_tables
from srl.reporting.report.runs import find_runs

SHAPES = {"eval_env": {"distractors": "shapes"}}


@pytest.fixture
def tables(add_run, sweep):
    for seed, (clean, shifted, distracted) in enumerate([(10, 4, 9), (20, 13, 18), (30, 22, 27)]):
        own = {"eval/train_env/return": clean, "probe/train_env/r2/x": 0.9, "probe/refit_r2/x": 0.8}
        add_run(seed, SHAPES, score=shifted, summary=own)
        if seed:  # so only two seeds pair up
            add_run(
                seed, SHAPES | {"env.distractors": "shapes"}, score=distracted, summary={"probe/r2/y": 0.7}
            )
        add_run(seed, {"env.distractors": "shapes", "encoder.name": "lone"})
    every = find_conditions(find_runs([sweep]))
    return {
        table.kind: table
        for env in {c.env for c in every}
        for table in generalisation_tables(env, [c for c in every if c.env == env], every)
    }


def only_row(table):
    (row,) = table.rows
    return dict(zip(table.header, row, strict=True))


def test_the_loss_to_eval_env_is_taken_seed_by_seed(tables):
    row = only_row(tables["shift"])
    assert [cell.text for cell in row.values()] == [
        "cae",
        "0.900",
        "0.750",
        "0.150",
        "0.800",
        "20.0",
        "13.0",
        "7.0",
    ]
    assert (row["return lost"].interval, row["return lost"].seeds) == ("[6.0, 8.0]", "n=3")
    assert tables["shift"].subject == "grid distractors=null eval_env.distractors=shapes"


def test_a_distracted_run_is_compared_with_its_clean_twin_as_that_was_trained(tables):
    row = only_row(tables["distractors"])
    assert [cell.text for cell in row.values()] == ["cae", "0.900", "0.600", "0.300", "25.0", "22.5", "2.5"]
    assert row["return lost"].seeds == "n=2" and tables["distractors"].subject == "grid distractors=shapes"


def test_both_reach_the_page_and_latex(tables, sweep, no_charts):
    report = write_report([sweep])
    for kind, table in tables.items():
        assert table.title in report.page.read_text()
        assert any(file.name.startswith(f"table-{kind}-") for file in report.files)


@pytest.mark.parametrize("clean_frames", [{"encoder_env": {"distractors": None}}, {"data.name": "recording"}])
def test_probes_of_clean_frames_are_not_shown_as_distracted(add_run, sweep, clean_frames):
    add_run(0, clean_frames, score=10)
    add_run(0, clean_frames | {"env.distractors": "shapes"}, score=4)
    every = find_conditions(find_runs([sweep]))
    (table,) = generalisation_tables("grid", every, every)
    assert table.header == ["encoder", "return clean", "return distracted", "return lost"]
