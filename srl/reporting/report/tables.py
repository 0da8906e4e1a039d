"""The report's tables, as cells of plain text that HTML and LaTeX each escape in their own way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from srl.evaluation.statistics import Estimate, bootstrap_iqm, interquartile_mean
from srl.reporting.report.conditions import Condition, group
from srl.reporting.report.runs import MEAN_RETURN, PROBE

Scores = dict[Condition, dict[str, Estimate]]

# The summary's key, the table's kind and title, and how its best value is found.
SCORES = (
    ("eval/return", "return", "Return of the final greedy policy", max),
    (MEAN_RETURN, "training", "Mean return over all training episodes", max),
    ("eval/success_rate", "success", "Success rate of the final greedy policy", max),
    ("eval/steps_over_optimal", "steps", "Steps of the final greedy policy over the optimal number", min),
)
COSTS = {
    "encoder/features": "features",
    PROBE: "probe R²",
    "probe/f1": "AtariARI F1",
    "probe/gtc": "GTC",
    "probe/knn_mse": "KNN-MSE",
    "encoder/frames": "pretraining frames",
    "train/env_steps": "env steps",
    "time/collect_s": "collect (s)",
    "time/encoder_fit_s": "fit (s)",
    "time/agent_fit_s": "agent (s)",
}
SCORE_CAPTION = (
    "Interquartile mean over n finished seeds, with a 95% bootstrap interval. "
    "Bold marks the best value of a column, and is no test of significance."
)
NO_VALUE = "–"


@dataclass(frozen=True)
class Cell:
    text: str = ""
    interval: str = ""
    seeds: str = ""
    warning: str = ""
    best: bool = False


@dataclass(frozen=True)
class Table:
    kind: str
    subject: str
    title: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]


def score(conditions: Sequence[Condition]) -> Scores:
    return {
        condition: {key: bootstrap_iqm(values) for key, *_ in SCORES if len(values := condition.values(key))}
        for condition in conditions
    }


def env_tables(env: str, conditions: Sequence[Condition], scores: Scores) -> Iterator[Table]:
    learners = [condition for condition in conditions if condition.agent]
    agents = sorted({condition.agent for condition in learners})
    for key, kind, title, pick in SCORES:
        values = {c: scores[c][key].value for c in learners if key in scores[c]}
        if not values:
            continue
        decimals = _decimals(list(values.values()))
        cells: dict[tuple[str, str], Cell] = {}
        for column in group(learners, lambda c: c.agent).values():
            rivals = {round(values[c], decimals) for c in column if c in values}
            best = pick(rivals) if len(rivals) > 1 else None
            cells |= {(c.encoder, c.agent): _score_cell(c, key, scores, decimals, best) for c in column}
        rows = [
            [Cell(encoder), *(cells.get((encoder, agent), Cell()) for agent in agents)]
            for encoder in group(learners, lambda c: c.encoder)
        ]
        yield Table(kind, env, title, SCORE_CAPTION, ["encoder", *agents], rows)
    for agent, members in sorted(group(conditions, lambda c: c.agent).items()):
        yield _cost_table(env, agent, members)


def _decimals(values: Sequence[float]) -> int:
    """Enough for three figures of a typical value, and the same throughout a table."""
    typical = float(interquartile_mean([abs(value) for value in values]))
    return min(6, max(0, 2 - math.floor(math.log10(typical)))) if typical else 2


def _number(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−")


def _score_cell(condition: Condition, key: str, scores: Scores, decimals: int, best: float | None) -> Cell:
    if (estimate := scores[condition].get(key)) is None:
        return Cell(NO_VALUE, warning=condition.losses)
    interval = f"[{_number(estimate.low, decimals)}, {_number(estimate.high, decimals)}]"
    return Cell(
        _number(estimate.value, decimals),
        "" if math.isnan(estimate.low) else interval,
        f"n={len(condition.values(key))}",
        condition.losses,
        round(estimate.value, decimals) == best,
    )


def _cost_table(env: str, agent: str, conditions: Sequence[Condition]) -> Table:
    keys = [key for key in COSTS if any(len(condition.values(key)) for condition in conditions)]
    rows = [
        [
            Cell(condition.encoder),
            Cell(str(len(condition.finished)), warning=condition.losses),
            *(_cost_cell(condition, key) for key in keys),
        ]
        for condition in conditions
    ]
    return Table(
        "cost",
        f"{env} {agent}".strip(),
        "Probe quality and cost" + (f", with {agent}" if agent else ""),
        "Interquartile means over finished seeds. A cached encoder shows the cost of its original fit.",
        ["encoder", "finished", *(COSTS[key] for key in keys)],
        rows,
    )


def _cost_cell(condition: Condition, key: str) -> Cell:
    if not len(values := condition.values(key)):
        return Cell(NO_VALUE)
    decimals = 3 if key.startswith(("probe/", "time/")) else 0
    return Cell(_number(float(interquartile_mean(values)), decimals))
