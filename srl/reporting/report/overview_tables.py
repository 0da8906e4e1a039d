"""An overview's two tables: scores, and the probability that one encoder beats another."""

from collections.abc import Iterator

from srl.evaluation.comparisons import probability_of_improvement
from srl.evaluation.statistics import Estimate, bootstrap_iqm
from srl.reporting.report.conditions import SYSTEMS, describe_losses, group
from srl.reporting.report.differences import extras_notes, settings_notes
from srl.reporting.report.overview import Overview
from srl.reporting.report.tables import NO_VALUE, Cell, Table, estimate_cell, warnings
from srl.reporting.report.verdict import Verdict

MOST_OPPONENTS = 10
SCORES_CAPTION = (
    "Interquartile mean (IQM) over n finished seeds, and overall across envs and seeds, with 95% stratified "
    "bootstrap intervals, which are too narrow with few seeds. Bold marks an encoder shown to be best."
)
IMPROVEMENT_CAPTION = (
    "That a run of the row's encoder scores higher than a run of the column's, on one of the ranked envs "
    "drawn at random, with a 95% stratified bootstrap interval. A tie counts half, so 0.5 is no difference."
)


def subject(overview: Overview) -> str:
    return overview.agent or "probes"


def overview_tables(overview: Overview, verdict: Verdict) -> Iterator[Table]:
    yield _scores_table(overview, verdict)
    if len(overview.ranking) > 1:
        yield _improvement_table(overview)


def row_name(overview: Overview) -> str:
    return "system" if overview.agent == SYSTEMS else "encoder"


def _scores_table(overview: Overview, verdict: Verdict) -> Table:
    envs = list(overview.scales)
    encoders = list(dict.fromkeys([*overview.ranking, *overview.encoders]))
    has_overall = len(envs) > 1
    best = verdict.leader if verdict.outcome == "best" else None
    rows = [
        [
            Cell(name),
            *([_overall_cell(overview, name, name == best)] if has_overall else []),
            *(_env_cell(overview, name, env, name == best and not has_overall) for env in envs),
        ]
        for name in encoders
    ]
    columns = overview.by_env(encoders, envs)
    notes = [
        f"On {', '.join(same)}, {meaning}."
        for meaning, same in group(envs, lambda env: overview.scales[env].meaning).items()
    ]
    if overview.shared != envs:
        notes.append(f"Overall covers only {', '.join(overview.shared)}.")
    notes += [f"{env}: {note}" for env, members in columns.items() for note in extras_notes(members)]
    title = "Normalised return of the final greedy policy" if overview.agent else "Probe quality"
    header = [row_name(overview), *(["overall"] if has_overall else []), *envs]
    return Table(
        "overview", subject(overview), title, SCORES_CAPTION, header, rows, notes + settings_notes(columns)
    )


def _decimals(overview: Overview) -> int:
    """More where all encoders are close, as when each is far nearer the optimum than random play."""
    values = [estimate.value for estimate in overview.ranking.values()]
    spread = max(values) - min(values)
    return 2 + (0 < spread < 0.1) + (0 < spread < 0.01)


def _overall_cell(overview: Overview, encoder: str, best: bool) -> Cell:
    if lacking := overview.lacking(encoder):
        return Cell(NO_VALUE, warning=f"lacks {len(lacking)} of {len(overview.shared)} envs")
    return estimate_cell(
        overview.ranking[encoder], _decimals(overview), "", describe_losses(overview.runs(encoder)), best
    )


def _env_cell(overview: Overview, encoder: str, env: str, best: bool) -> Cell:
    if (condition := overview.cells.get((encoder, env))) is None:
        return Cell(NO_VALUE)
    if (scores := overview.scores.get((encoder, env))) is None:
        return Cell(NO_VALUE, warning=condition.losses)
    return estimate_cell(
        bootstrap_iqm(scores), _decimals(overview), f"n={len(scores)}", warnings(condition), best
    )


def _improvement_table(overview: Overview) -> Table:
    ranked = list(overview.ranking)
    opponents = ranked[:MOST_OPPONENTS]
    cells = {}
    for place, column in enumerate(opponents):
        for row in ranked[place + 1 :]:
            wins = probability_of_improvement(overview.tasks(row), overview.tasks(column))
            cells[row, column] = estimate_cell(wins, 2)
            cells[column, row] = estimate_cell(Estimate(1 - wins.value, 1 - wins.high, 1 - wins.low), 2)
    return Table(
        "improvement",
        subject(overview),
        "Probability of improvement",
        IMPROVEMENT_CAPTION,
        [row_name(overview), *(f"beats {name}" for name in opponents)],
        [[Cell(row), *(cells.get((row, column), Cell()) for column in opponents)] for row in ranked],
        settings_notes(overview.by_env(ranked, overview.shared)),
    )
