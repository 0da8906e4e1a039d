"""Atari-100k's three aggregates, beside those of published methods on the same games."""

from collections.abc import Iterator, Sequence

import numpy as np

from srl.envs.atari_scores import ATARI_100K, ATARI_100K_METHODS, RANDOM_AND_HUMAN, spelling
from srl.evaluation.statistics import stratified_iqm
from srl.reporting.report.conditions import Condition
from srl.reporting.report.overview import Overview
from srl.reporting.report.overview_tables import row_name, subject
from srl.reporting.report.runs import Run
from srl.reporting.report.tables import Cell, Table, estimate_cell, number

MOST_STEPS = 100_000
# The keys that change the game, with the protocol's values. The others change only how it is shown.
RULES = {
    "frame_skip": 4,
    "max_noops": 30,
    "max_steps": 27_000,
    "sticky": 0,
    "flicker": 0,
    "distractors": None,
}
STEP_COUNTS = ("train/env_steps", "encoder/frames", "encoder/policy_steps")
GAMES = {spelling(game): game for game in ATARI_100K}
CAPTION = (
    "0 is random play and 1 is human play. The mean and the median are over each game's mean across seeds. "
    "The interquartile mean (IQM) is over all runs, or over each game's mean for a published method."
)
INPUT_NOTE = "Published rows are those collected by Ye et al. (2021), and take 84×84 frames."


def published_tables(overview: Overview) -> Iterator[Table]:
    """If the ranked envs are games of Atari-100k, with a row for each encoder that kept to its protocol."""
    cells = {name: [overview.cells[name, env] for env in overview.shared] for name in overview.ranking}
    kept = [name for name, conditions in cells.items() if all(map(_keeps_protocol, conditions))]
    if not overview.agent or not kept:
        return
    games = [_game(condition) for condition in cells[kept[0]]]
    if len(set(games)) < max(2, len(games)):
        return
    random, human = np.array([RANDOM_AND_HUMAN[game] for game in games]).T
    published = (np.array([ATARI_100K[game] for game in games]).T - random) / (human - random)
    yield Table(
        "atari100k",
        subject(overview),
        f"Atari-100k: human-normalised score on {len(games)} of its {len(ATARI_100K)} games",
        CAPTION,
        [row_name(overview), "mean", "median", "IQM", "games above human"],
        [_row(name, overview.tasks(name)) for name in kept],
        [INPUT_NOTE],
        [_row(name, list(own[:, None])) for name, own in zip(ATARI_100K_METHODS, published, strict=True)],
    )


def _game(condition: Condition) -> str:
    """Empty if it is none of the 26."""
    return GAMES.get(spelling(condition.setup.get("env.game", "")), "")


def _keeps_protocol(condition: Condition) -> bool:
    return bool(_game(condition)) and all(map(_run_keeps_protocol, condition.finished))


def _run_keeps_protocol(run: Run) -> bool:
    sections = "env", "eval_env"
    return (
        all(
            run.config.get(f"{part}.{key}", value) == value
            for part in sections
            for key, value in RULES.items()
        )
        and run.config.get("eval_env.game") in (None, run.config["env.game"])
        and float(np.nansum([run.number(key) for key in STEP_COUNTS])) <= MOST_STEPS
    )


def _row(name: str, games: Sequence[np.ndarray]) -> list[Cell]:
    means = np.array([seeds.mean() for seeds in games])
    averages = (Cell(number(float(value), 2)) for value in (means.mean(), np.median(means)))
    return [Cell(name), *averages, estimate_cell(stratified_iqm(games), 2), Cell(str((means > 1).sum()))]
