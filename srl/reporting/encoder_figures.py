"""Figures of what an encoder learned."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from srl.encoders.base import Encoder
from srl.encoders.fit_log import HELD_OUT
from srl.envs.grids import Board
from srl.evaluation.probes import Probe
from srl.reporting.outlines import outlined
from srl.reporting.plotting import BLUE, GREY, ORANGE, charts, panels, save, show_frame, show_signed

MOST_PANELS = 16
FRAMES_PER_PAGE = 4
LOSSES_PER_ROW, MOST_MARKERS = 4, 40


def loss_figure(columns: Mapping[str, Sequence[float]]) -> Figure:
    """A chart for each logged value, with its held-out values."""
    names = [name for name in columns if not name.startswith(HELD_OUT)]
    across = math.ceil(len(names) / math.ceil(len(names) / LOSSES_PER_ROW))
    down = math.ceil(len(names) / across)
    figure = Figure((max(6.0, 3.3 * across), 0.5 + 2.9 * down), layout="tight")
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(down, across, place)
        axes.spines[["top", "right"]].set_visible(False)
        for key, label, colour in ((name, "training", BLUE), (HELD_OUT + name, "held out", ORANGE)):
            values = np.asarray(columns.get(key, ()))
            if len(rows := np.flatnonzero(~np.isnan(values))):
                marker = "o" if len(rows) <= MOST_MARKERS else ""
                axes.plot(1 + rows, values[rows], color=colour, lw=1, marker=marker, ms=3, label=label)
        low, high = axes.dataLim.intervaly
        axes.set(xlabel="training step", yscale="log" if 0 < 30 * low < high else "linear")
        axes.set_title(name, parse_math=False)
    if len(names) < len(columns):
        max(figure.axes, key=lambda axes: len(axes.lines)).legend(frameon=False)
    return figure


def _paired_panels(frames: np.ndarray, title: str) -> tuple[Figure, np.ndarray]:
    """Frames in the top row, and an empty row of panels below them."""
    height, width = frames.shape[1:3]
    figure = Figure((9, 2 * min(3.0, 8.6 / len(frames) * height / width) + 0.8))
    figure.suptitle(title, y=1 - 0.12 / figure.get_figheight())
    figure.subplots_adjust(0.02, 0.05, 0.98, 1 - 0.55 / figure.get_figheight(), 0.06, 0.12)
    top, bottom = figure.subplots(2, len(frames), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for axes, frame in zip(top, frames, strict=True):
        show_frame(axes, frame)
    return figure, bottom


def reconstruction_figure(frames: np.ndarray, reconstructions: np.ndarray) -> Figure:
    figure, below = _paired_panels(frames, "Frames (top) and their reconstructions")
    for axes, reconstruction in zip(below, reconstructions, strict=True):
        show_frame(axes, reconstruction)
    return figure


def frames_and_features_figure(frames: np.ndarray, features: np.ndarray) -> Figure:
    figure, below = _paired_panels(frames, "Frames (top) and their features, row by row")
    size = features.shape[1]
    rows = max(r for r in range(1, math.isqrt(size) + 1) if size % r == 0)
    for axes, vector in zip(below, features, strict=True):
        show_signed(axes, vector.reshape(rows, -1), float(np.abs(features).max()))
    return figure


def points_figure(frames: np.ndarray, features: np.ndarray, names: Sequence[str | None]) -> Figure:
    """For features that are coordinates from −1 to 1. A point at exactly 0 is one that was not seen."""
    figure, cells = panels(len(frames), "Points on held-out frames", frames.shape[1] / frames.shape[2], 6)
    across, down = (features[:, np.flatnonzero(np.array(names) == axis)] for axis in "xy")
    for axes, frame, x, y in zip(cells, frames, across, down, strict=True):
        show_frame(axes, frame, extent=(-1, 1, 1, -1), aspect=frame.shape[0] / frame.shape[1])
        x = np.where((x == 0) & (y == 0), np.nan, x)
        axes.scatter(x, y, c=np.arange(len(x)) % 10, cmap="tab10", vmin=0, vmax=10, edgecolors="white")
    return figure


def things_figure(frames: np.ndarray, sets: np.ndarray) -> Figure:
    title = "Things on held-out frames (pink is the one that the actions move)"
    figure, cells = panels(len(frames), title, frames.shape[1] / frames.shape[2], 12)
    for axes, frame, things in zip(cells, frames, sets, strict=True):
        show_frame(axes, outlined(frame, things))
    return figure


def kernel_figure(kernels: np.ndarray) -> Figure:
    shown = kernels[:MOST_PANELS].mean(axis=3)
    title = f"First-layer weights: {len(shown)} of {len(kernels)} (red is positive)"
    figure, cells = panels(len(shown), title, shown.shape[1] / shown.shape[2], width=min(9, 3 + len(shown)))
    for axes, kernel in zip(cells, shown, strict=True):
        show_signed(axes, kernel)
    return figure


def feature_map_figure(board: Board, encoder: Encoder) -> Figure:
    """Features as the agent visits each cell, for the first goal. Constant ones are passed over."""
    width, height = board.size
    features = encoder.encode(board.observe(encoder.reads, np.arange(width * height)))
    spread = features.std(axis=0)
    shown = np.flatnonzero(spread >= 0.05 * spread.max())[:MOST_PANELS]
    title = f"Features by the agent's cell: {len(shown)} of {encoder.n_features} (red is above the mean)"
    figure, cells = panels(len(shown), title, height / width)
    for axes, column in zip(cells, shown, strict=True):
        show_signed(axes, (features[:, column] - features[:, column].mean()).reshape(height, width))
        axes.set_xlabel(str(column), fontsize=8, labelpad=1)
    return figure


def probe_figure(probes: Mapping[str, Probe]) -> Figure:
    shown = list(probes.items())[:6]
    figure, row = charts(len(shown))
    for axes, (name, probe) in zip(row, shown, strict=True):
        step = 1 + len(probe.true) // 1500
        axes.axline((probe.true[0],) * 2, slope=1, color=GREY, linewidth=1)
        axes.plot(probe.true[::step], probe.predicted[::step], ".", color=BLUE, markersize=4, alpha=0.4)
        axes.set_title(f"{name}: R² {probe.r2:.3f}", parse_math=False)
        axes.set(xlabel="true (held out)", ylabel="predicted")
    return figure


def save_sample_pages(path: Path, frames: np.ndarray, features: np.ndarray) -> None:
    """A PDF of frames beside their features."""
    with PdfPages(path) as pdf:
        for start in range(0, len(frames), FRAMES_PER_PAGE):
            page = slice(start, start + FRAMES_PER_PAGE)
            pdf.savefig(frames_and_features_figure(frames[page], features[page]))


def save_encoder_figures(
    folder: Path,
    encoder: Encoder,
    board: Board | None,
    frames: np.ndarray,
    features: np.ndarray,
    probes: Mapping[str, Probe],
    losses: Mapping[str, Sequence[float]],
) -> None:
    """`frames` and `features` are a few held-out examples."""
    if frames.size:
        save(frames_and_features_figure(frames, features), folder / "frames_and_features.png")
    if encoder.reads == "frames" and encoder.axes.count("x") == encoder.axes.count("y") > 0:
        save(points_figure(frames, features, encoder.axes), folder / "keypoints.png")
    if encoder.code_kind == "set":
        save(things_figure(frames, encoder.sets(frames)), folder / "things.png")
    if losses:
        save(loss_figure(losses), folder / "encoder_loss.png")
    if probes:
        save(probe_figure(probes), folder / "probes.png")
    if (reconstructions := encoder.reconstruct(frames)) is not None:
        save(reconstruction_figure(frames, reconstructions), folder / "reconstructions.png")
    if (kernels := encoder.kernels()) is not None:
        save(kernel_figure(kernels), folder / "kernels.png")
    if board and board.size[0] * board.size[1] * encoder.n_features <= 50_000_000:
        save(feature_map_figure(board, encoder), folder / "feature_maps.png")
