"""Charts with a point for each condition or encoder."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from srl.evaluation.statistics import Estimate
from srl.reporting.report.conditions import Condition, group, pooled
from srl.reporting.report.overview import Overview
from srl.reporting.report.runs import PROBE
from srl.reporting.report.scales import RANDOM, baselines
from srl.reporting.report.sheets import COLOURS, GREY, MARKERS, Chart, Key, label_axes

MEASURES = {
    "eval/return": "final return",
    PROBE: "mean probe R²",
    "encoder/frames": "pretraining frames",
    "time/encoder_fit_s": "seconds to fit the encoder",
}
SCATTERS = (
    ("Probe quality against return", PROBE, "eval/return"),
    ("Pretraining against return", "encoder/frames", "eval/return"),
    ("Fitting time against probe quality", "time/encoder_fit_s", PROBE),
)
CAPTION = (
    "A point for each condition: interquartile means over its finished seeds. "
    "Markers that would hide one another are spread out, each on a thin line from its true place."
)
FILLS = ("", "#ffffff", "#cccccc", "#000000")
RANDOM_KEY = Key(RANDOM, GREY, line="--")
MARKER_POINTS = 6.0
NAME_CHARACTERS = 26


def scatter_chart(env: str, conditions: Sequence[Condition]) -> Iterator[Chart]:
    """Colour and fill show the encoder. Shape shows the agent, or the encoder too if there is one agent."""
    conditions = [condition for condition in conditions if condition.finished]
    encoders, agents = (
        list(group(conditions, lambda c: c.encoder)),
        list(group(conditions, lambda c: c.agent)),
    )

    def key(encoder: str, agent: str) -> Key:
        lap, colour = divmod(index := encoders.index(encoder), len(COLOURS))
        marker = MARKERS[(agents.index(agent) if len(agents) > 1 else index) % len(MARKERS)]
        return Key(encoder, COLOURS[colour], marker, fill=FILLS[lap % len(FILLS)])

    legend = [key(encoder, agents[0]) for encoder in encoders]
    if len(agents) > 1:
        legend += [Key(f"agent: {agent or 'none'}", GREY, key(encoders[0], agent).marker) for agent in agents]
    if (random := baselines(conditions, "eval/return").get(RANDOM)) is not None:
        legend.append(RANDOM_KEY)
    panels = []
    for title, x_key, y_key in SCATTERS:
        places = [(key(c.encoder, c.agent), (pooled([c], x_key), pooled([c], y_key))) for c in conditions]
        if points := [(look, place) for look, place in places if np.isfinite(place).all()]:
            panels.append((title, partial(_draw_scatter, x_key, y_key, points, random)))
    if panels:
        yield Chart("encoders", env, "Encoders", CAPTION, panels, legend, (3.6, 2.8))


def _draw_scatter(
    x_key: str, y_key: str, points: list[tuple[Key, tuple[float, float]]], random: float | None, axes: Axes
) -> None:
    places = np.array([place for _, place in points])
    if x_key == "encoder/frames" and places[:, 0].max() > 100 * max(1, places[:, 0].min()):
        axes.set_xscale("symlog", linthresh=10)
    if random is not None and y_key == "eval/return":
        axes.axhline(random, linewidth=1, **RANDOM_KEY.style)
    axes.update_datalim(places)
    axes.margins(0.12)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    pixels = MARKER_POINTS * axes.figure.dpi / 72
    spread = spread_out(axes.transData.transform(places) / pixels) * pixels
    shown = axes.transData.inverted().transform(spread)
    ties = np.stack([places, shown, np.full_like(places, np.nan)], axis=1).reshape(-1, 2)
    axes.plot(*ties.T, color=GREY, linewidth=0.5, clip_on=False)
    for (key, _), place in zip(points, shown, strict=True):
        axes.plot(*place, markersize=MARKER_POINTS, clip_on=False, **key.style)
    label_axes(axes, MEASURES[x_key], MEASURES[y_key])


def spread_out(places: np.ndarray) -> np.ndarray:
    """In units of a marker's width: each moves to the nearest free place on a spiral round its own."""
    turns = np.arange(8 * len(places))
    spiral = 0.6 * np.sqrt(turns) * np.exp(1j * turns * math.pi * (3 - math.sqrt(5)))
    taken = np.empty(0, complex)
    for x, y in places:
        tries = x + 1j * y + spiral
        gaps = np.abs(tries[:, None] - taken).min(axis=1, initial=np.inf)
        taken = np.append(taken, tries[0 if gaps[0] >= 0.6 else np.argmax(gaps >= 1.2)])
    return np.column_stack([taken.real, taken.imag])


def ranking_chart(overview: Overview, subject: str) -> Iterator[Chart]:
    if len(overview.ranking) < 2:
        return
    names = [textwrap.fill(name, NAME_CHARACTERS) for name in overview.ranking]
    lines = [name.splitlines() for name in names]
    left = 0.25 + 0.08 * max(len(line) for own in lines for line in own)
    height = 0.9 + len(names) * (0.08 + 0.16 * max(map(len, lines)))
    title = (
        overview.shared[0][:NAME_CHARACTERS] if len(overview.shared) == 1 else f"{len(overview.shared)} envs"
    )
    measure = "normalised return" if overview.agent else MEASURES[PROBE]
    values = [estimate.value for estimate in overview.ranking.values()]
    # From afar, random play would squeeze the differences out of sight.
    shows_random = overview.knows_random and bool(min(values) <= 5 * np.ptp(values))
    draw = partial(_draw_ranking, names, list(overview.ranking.values()), f"IQM of {measure}", shows_random)
    caption = "Interquartile means over envs and seeds, with 95% stratified bootstrap intervals."
    legend = [RANDOM_KEY] if shows_random else []
    yield Chart("overview", subject, "Ranking", caption, [(title, draw)], legend, (left + 3.4, height), left)


def _draw_ranking(names: list[str], estimates: list[Estimate], label: str, random: bool, axes: Axes) -> None:
    rows = np.arange(len(names))
    if random:
        axes.axvline(0, linewidth=1, **RANDOM_KEY.style)
    lows, highs = [estimate.low for estimate in estimates], [estimate.high for estimate in estimates]
    axes.hlines(rows, lows, highs, color=COLOURS[0], linewidth=7, alpha=0.35)
    axes.plot([estimate.value for estimate in estimates], rows, "o", color=COLOURS[0], markersize=5)
    label_axes(axes, label, "")
    axes.locator_params("x", nbins=6)
    axes.set_yticks(rows, names)
    axes.set_ylim(len(names) - 0.4, -0.6)
