"""The report's tables, as cells of plain text that HTML and LaTeX each escape in their own way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from srl.evaluation.statistics import Estimate, bootstrap_iqm, interquartile_mean
from srl.reporting.report.conditions import Condition, group, pooled
from srl.reporting.report.differences import settings_notes
from srl.reporting.report.runs import FINAL_PROBE, MEAN_RETURN, PROBE, TRAIN_PROBE
from srl.reporting.report.scales import baselines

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
    PROBE: "held-out R²",
    TRAIN_PROBE: "training R²",
    FINAL_PROBE: "final R²",
    "probe/f1": "AtariARI F1",
    "probe/action_r2": "action R²",
    "probe/action_accuracy": "action accuracy",
    "probe/gtc": "GTC",
    "probe/knn_mse": "KNN-MSE",
    "encoder/frames": "pretraining frames",
    "train/env_steps": "env steps",
    "train/simulator_steps": "simulator steps",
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
    notes: list[str]  # printed under it, in LaTeX too
    baselines: Sequence[list[Cell]] = ()  # rows to compare with, such as random play


def score(conditions: Sequence[Condition]) -> Scores:
    keys = [*(key for key, *_ in SCORES), "eval/normalised"]
    return {
        condition: {key: bootstrap_iqm(values) for key in keys if len(values := condition.values(key))}
        for condition in conditions
    }


def env_tables(env: str, conditions: Sequence[Condition], scores: Scores) -> Iterator[Table]:
    learners = [condition for condition in conditions if condition.agent]
    columns = dict(sorted(group(learners, lambda c: c.agent).items()))
    notes = settings_notes(columns)
    for key, kind, title, pick in SCORES:
        values = {c: scores[c][key].value for c in learners if key in scores[c]}
        if not values:
            continue
        decimals = decimals_for(list(values.values()))
        cells: dict[tuple[str, str], Cell] = {}
        for column in columns.values():
            rivals = {round(values[c], decimals) for c in column if c in values}
            best = pick(rivals) if len(rivals) > 1 else None
            cells |= {(c.encoder, c.agent): _score_cell(c, key, scores, decimals, best) for c in column}
        rows = [
            [Cell(encoder), *(cells.get((encoder, agent), Cell()) for agent in columns)]
            for encoder in group(learners, lambda c: c.encoder)
        ]
        levels = [
            [Cell(name), *[Cell(number(level, decimals))] * len(columns)]
            for name, level in baselines(learners, key).items()
        ]
        yield Table(kind, env, title, SCORE_CAPTION, ["encoder", *columns], rows, notes, levels)
    for agent, members in sorted(group(conditions, lambda c: c.agent).items()):
        yield _cost_table(env, agent, members)


def decimals_for(values: Sequence[float]) -> int:
    """Enough for three figures of a typical value, and the same throughout a table."""
    typical = float(interquartile_mean([abs(value) for value in values]))
    return min(6, max(0, 2 - math.floor(math.log10(typical)))) if typical else 2


def number(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−")


def _score_cell(condition: Condition, key: str, scores: Scores, decimals: int, best: float | None) -> Cell:
    if (estimate := scores[condition].get(key)) is None:
        return Cell(NO_VALUE, warning=condition.losses)
    warning = warnings(condition) if key.startswith("eval/") else condition.losses
    is_best = round(estimate.value, decimals) == best
    return estimate_cell(estimate, decimals, f"n={len(condition.values(key))}", warning, is_best)


def estimate_cell(
    estimate: Estimate, decimals: int, seeds: str = "", warning: str = "", best: bool = False
) -> Cell:
    interval = f"[{number(estimate.low, decimals)}, {number(estimate.high, decimals)}]"
    text = number(estimate.value, decimals)
    return Cell(text, "" if math.isnan(estimate.low) else interval, seeds, warning, best)


def warnings(condition: Condition) -> str:
    """Lost runs, and evaluation episodes that a step limit cut, unless those are just the ones not won."""
    runs = [run for run in condition.finished if run.number("eval/cut_episodes") > 0]
    cut = sum(run.number("eval/cut_episodes") for run in runs)
    not_won = sum(run.number("eval/episodes") * (1 - run.number("eval/success_rate")) for run in runs)
    played = condition.values("eval/episodes").sum()
    cuts = "" if math.isclose(cut, not_won) else f"{cut:,.0f} of {played:,.0f} episodes cut"
    return ", ".join(filter(None, [condition.losses, cuts]))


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
        settings_notes({agent: conditions}),
    )


def _cost_cell(condition: Condition, key: str) -> Cell:
    if math.isnan(value := pooled([condition], key)):
        return Cell(NO_VALUE)
    return Cell(number(value, 3 if key.startswith(("probe/", "time/")) else 0))
