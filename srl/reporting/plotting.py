"""What the figures of a run share."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from srl.core.files import replacing

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#b0b0b0"


def panels(count: int, title: str, aspect: float = 1.0, width: float = 9.0) -> tuple[Figure, list[Axes]]:
    """A figure of `count` bare image panels, each `aspect` times as high as wide."""
    columns = min(count, 8, max(1, round(math.sqrt(2 * count * aspect))))
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)  # so that the last row is as full as it can be
    height = min(12.0, rows * (width / columns * aspect + 0.25)) + 0.5
    figure = Figure((width, height))
    figure.suptitle(title, y=1 - 0.12 / height)
    grid = figure.add_gridspec(
        rows, columns, left=0.02, right=0.98, bottom=0.03, top=1 - 0.7 / height, hspace=0.35, wspace=0.08
    )
    return figure, [figure.add_subplot(grid[index], xticks=[], yticks=[]) for index in range(count)]


def charts(count: int, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    """A row of `count` charts with axes."""
    figure = Figure((max(6.0, 3.3 * count), height), layout="tight")
    row = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def steps_label(*action_repeats: int) -> str:
    repeats = " or ".join(map(str, sorted(set(action_repeats))))
    return "env steps" + (f" (action repeat {repeats})" if set(action_repeats) - {1} else "")


def show_frame(axes: Axes, frame: np.ndarray, **options: Any) -> None:
    axes.imshow(
        frame if frame.shape[2] == 3 else frame[..., 0],
        cmap="gray",
        vmin=0,
        vmax=255,
        interpolation="nearest",
        **options,
    )


def show_signed(axes: Axes, values: np.ndarray, limit: float | None = None, **options: Any) -> None:
    """Red above zero and blue below."""
    limit = limit or float(np.abs(values).max()) or 1.0
    axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest", **options)


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    if engine := figure.get_layout_engine():  # `savefig` would draw the whole figure to run it
        engine.execute(figure)
        figure.set_layout_engine(None)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)
