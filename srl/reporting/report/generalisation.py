"""What each encoder loses to `eval_env`, or to distractors that it was trained with."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from srl.evaluation.statistics import bootstrap_iqm, interquartile_mean
from srl.reporting.report.conditions import Condition, Setup, as_text, group, pooled
from srl.reporting.report.runs import FINAL_PROBE, PROBE, REFIT_PROBE, TRAIN_ENV_KEYS, Run
from srl.reporting.report.tables import NO_VALUE, Cell, Table, decimals_for, estimate_cell, number

RETURN = "eval/return"
R2_DECIMALS = 3
NO_DISTRACTORS = ("null", "[]")
PLAYED_DATA = ("random_play", "policy", "all_states")
CAPTION = (
    "Interquartile means over n finished seeds. A loss is taken seed by seed, with a 95% bootstrap interval. "
    "A negative loss is a gain. "
    "R² is the mean over the true factors, and of the final encoder where it learned with its agent."
)


class Pair(NamedTuple):
    """A measure of the same seeds, without a change and with it."""

    before: np.ndarray
    after: np.ndarray


Row = tuple[Condition, dict[str, Pair]]  # by measure


def generalisation_tables(env: str, own: Sequence[Condition], every: Sequence[Condition]) -> Iterator[Table]:
    """For an env's `own` conditions. Their clean twins are under other envs' labels, among `every`."""
    if rows := _known([(c, _pairs(c, c, shifted=True)) for c in own]):
        note = "The encoder, its probes and the policy never saw eval_env."
        yield _table(
            "shift", env, "Lost from the training env to eval_env", ("trained", "eval_env"), rows, note
        )
    clean = {_but_distractors(c.setup): c for c in every if not _is_distracted(c.setup)}
    twins = [(c, clean.get(_but_distractors(c.setup))) for c in own if _is_distracted(c.setup)]
    if rows := _known([(c, _pairs(twin, c, shifted=False)) for c, twin in twins if twin]):
        note = "Each run is scored on the env that it was trained on."
        yield _table(
            "distractors", env, "Lost to training with distractors", ("clean", "distracted"), rows, note
        )


def _is_distracted(setup: Setup) -> bool:
    return setup.get("env.distractors", "null") not in NO_DISTRACTORS


def _probes_see_distractors(setup: Setup) -> bool:
    """Not if the encoder's frames are recorded, or `encoder_env` gives them distractors of their own."""
    own = any(key.startswith("encoder_env.distractor") for key in setup)
    return not own and setup.get("data.name") in PLAYED_DATA


def _but_distractors(setup: Setup) -> frozenset[tuple[str, str]]:
    return frozenset(
        item for item in setup.items() if not item[0].startswith(("env.distractor", "eval_env."))
    )


def _as_trained(run: Run, key: str) -> float:
    return run.number(TRAIN_ENV_KEYS[key] if TRAIN_ENV_KEYS[key] in run.summary else key)


def _pairs(first: Condition, second: Condition, shifted: bool) -> dict[str, Pair]:
    """If `shifted`, each run's scores on its training env and on `eval_env`."""
    by_seed = {as_text(run.config["seed"]): run for run in first.finished}
    runs = [
        (by_seed[seed], run) for run in second.finished if (seed := as_text(run.config["seed"])) in by_seed
    ]
    pairs = {}
    for name, key in (("R²", FINAL_PROBE if len(second.values(FINAL_PROBE)) else PROBE), ("return", RETURN)):
        if key == PROBE and not shifted and not _probes_see_distractors(second.setup):
            continue
        values = [
            (run.number(TRAIN_ENV_KEYS[key]), run.number(key))
            if shifted
            else (_as_trained(twin, key), _as_trained(run, key))
            for twin, run in runs
        ]
        if known := [both for both in values if not np.isnan(both).any()]:
            pairs[name] = Pair(*np.array(known).T)
    return pairs


def _known(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row[1]]


def _table(kind: str, env: str, title: str, sides: Sequence[str], rows: Sequence[Row], note: str) -> Table:
    conditions = [condition for condition, _ in rows]
    several_agents = len(group(conditions, lambda c: c.agent)) > 1
    names = [f"{c.encoder} + {c.agent}" if several_agents and c.agent else c.encoder for c in conditions]
    columns = {"encoder": [Cell(name) for name in names]}
    notes = [note]
    for measure in ("R²", "return"):
        pairs = [own.get(measure) for _, own in rows]
        if not (before := [value for pair in pairs if pair for value in pair.before]):
            continue
        decimals = R2_DECIMALS if measure == "R²" else decimals_for(before)
        cells = [_cells(pair, decimals, c.losses) for pair, c in zip(pairs, conditions, strict=True)]
        for heading, column in zip((*sides, "lost"), zip(*cells, strict=True), strict=True):
            columns[f"{measure} {heading}"] = list(column)
        refits = [np.nan if len(c.values(FINAL_PROBE)) else pooled([c], REFIT_PROBE) for c in conditions]
        if measure == "R²" and kind == "shift" and not np.isnan(refits).all():
            columns["R² refitted"] = [
                Cell(NO_VALUE if np.isnan(r2) else number(r2, decimals)) for r2 in refits
            ]
            notes.append("A refitted probe learned from eval_env's frames, through the same frozen encoder.")
    return Table(
        kind, env, title, CAPTION, list(columns), list(map(list, zip(*columns.values(), strict=True))), notes
    )


def _cells(pair: Pair | None, decimals: int, warning: str) -> list[Cell]:
    if pair is None:
        return [Cell(NO_VALUE)] * 3
    lost = bootstrap_iqm(pair.before - pair.after)
    return [
        *(Cell(number(float(interquartile_mean(side)), decimals)) for side in pair),
        estimate_cell(lost, decimals, f"n={len(pair.before)}", warning),
    ]
