"""Finds the connected regions of one colour that differ from the background."""

import numpy as np
from numba import njit

from srl.core.things import FILL, HEIGHT, LEAN_X, LEAN_Y, N_COLUMNS, PRESENT, RED, WIDTH, X, Y

REACH = 2  # pixels this far apart still connect
STRIPE_ROWS, STRIPE_RATIO = 4, 3  # a region this thin joins one above or below it, if as wide to this factor
# A region's sums. Its box holds its last column and row, and its colour is that of its largest part.
LEFT, RIGHT, TOP, BOTTOM, AREA, SUM_X, SUM_Y, COLOURED, SUM_RED = range(9)
N_SUMS = SUM_RED + 3


@njit(cache=True)
def workspace(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """For `find_things`: each run's sums, and its parent. Only the pages that are used take memory."""
    return np.empty((height * width, N_SUMS), np.int64), np.empty(height * width, np.int64)


@njit(cache=True)
def find_things(
    frame: np.ndarray,
    background: np.ndarray,
    noise: int,
    colour_gap: int,
    sums: np.ndarray,
    parents: np.ndarray,
) -> np.ndarray:
    """All of a frame's things. Pixels within `colour_gap` of each other count as one colour."""
    count = _connect_runs(frame, background, noise, colour_gap, sums, parents)
    count = _gather(sums, parents, count, False)
    _attach_stripes(sums, parents, count)
    count = _gather(sums, parents, count, True)
    things = np.zeros((count, N_COLUMNS), np.float32)
    across, down = 2 / frame.shape[1], 2 / frame.shape[0]
    for row in range(count):
        thing, region = things[row], sums[row]
        width, height = region[RIGHT] - region[LEFT] + 1, region[BOTTOM] - region[TOP] + 1
        x, y = region[SUM_X] / region[AREA], region[SUM_Y] / region[AREA]
        thing[PRESENT], thing[X], thing[Y] = 1, (x + 0.5) * across - 1, (y + 0.5) * down - 1
        thing[WIDTH], thing[HEIGHT] = width * across, height * down
        thing[LEAN_X] = ((region[LEFT] + region[RIGHT]) / 2 - x) * across
        thing[LEAN_Y] = ((region[TOP] + region[BOTTOM]) / 2 - y) * down
        thing[FILL] = region[AREA] / (width * height)
        for channel in range(3):
            thing[RED + channel] = region[SUM_RED + channel] / (255 * region[COLOURED])
    return things


@njit(cache=True)
def _connect_runs(
    frame: np.ndarray,
    background: np.ndarray,
    noise: int,
    colour_gap: int,
    runs: np.ndarray,
    parents: np.ndarray,
) -> int:
    """Cuts each row into runs of one colour, and links those that touch. Returns their number."""
    height, width, channels = frame.shape
    green, blue = min(1, channels - 1), channels - 1
    lines, behind = frame.reshape(height, -1), background.reshape(height, -1)
    differs, starts, count = np.empty(width * channels, np.uint8), np.zeros(height + 1, np.int64), 0
    for y in range(height):
        line, still, found = lines[y], behind[y], np.uint8(0)
        for index in range(len(line)):
            a, b = line[index], still[index]
            differs[index] = np.uint8(max(a, b) - min(a, b)) > np.uint8(noise)
            found |= differs[index]
        last, was_red, was_green, was_blue = -2, np.int64(0), np.int64(0), np.int64(0)
        for x in range(width if found else 0):
            at = x * channels
            if not differs[at] | differs[at + green] | differs[at + blue]:
                continue
            r, g, b = np.int64(line[at]), np.int64(line[at + green]), np.int64(line[at + blue])
            if x > last + 1 or max(abs(r - was_red), abs(g - was_green), abs(b - was_blue)) > colour_gap:
                runs[count] = 0
                runs[count, LEFT], runs[count, TOP], runs[count, BOTTOM] = x, y, y
                parents[count] = count
                count += 1
            runs[count - 1, RIGHT] = last = x
            runs[count - 1, SUM_RED] += r
            runs[count - 1, SUM_RED + 1] += g
            runs[count - 1, SUM_RED + 2] += b
            was_red, was_green, was_blue = r, g, b
        starts[y + 1] = count
        for run in range(starts[y], count):
            runs[run, AREA] = runs[run, COLOURED] = area = runs[run, RIGHT] - runs[run, LEFT] + 1
            runs[run, SUM_X], runs[run, SUM_Y] = (runs[run, LEFT] + runs[run, RIGHT]) * area // 2, y * area
        for above in range(max(0, y - REACH), y + 1):
            _link_rows(runs, parents, starts[above], starts[above + 1], starts[y], count, colour_gap)
    return count


@njit(cache=True, inline="always")
def _link_rows(
    runs: np.ndarray, parents: np.ndarray, upper: int, upper_end: int, start: int, end: int, colour_gap: int
) -> None:
    for run in range(start, end):
        while upper < upper_end and runs[upper, RIGHT] + REACH < runs[run, LEFT]:
            upper += 1
        for other in range(upper, min(upper_end, run)):
            if runs[other, LEFT] - REACH > runs[run, RIGHT]:
                break
            own_area, area, gap = runs[run, AREA], runs[other, AREA], 0
            for column in range(SUM_RED, N_SUMS):
                gap = max(gap, abs(runs[run, column] * area - runs[other, column] * own_area))
            if gap <= colour_gap * area * own_area:
                _link(parents, run, other)


@njit(cache=True)
def _attach_stripes(regions: np.ndarray, parents: np.ndarray, count: int) -> None:
    """A sprite of several colours is a stack of stripes. Each joins one neighbour only, so that a figure
    does not fuse with what it stands on. Regions are in the order of their top rows."""
    by_bottom = np.argsort(regions[:count, BOTTOM], kind="mergesort")
    tops, bottoms = regions[:count, TOP].copy(), regions[:count, BOTTOM][by_bottom]
    in_order = np.arange(count)
    parents[:count] = in_order
    for own in range(count):
        top, bottom = regions[own, TOP], regions[own, BOTTOM]
        if bottom - top < STRIPE_ROWS:
            above = by_bottom[np.searchsorted(bottoms, top - 1) : np.searchsorted(bottoms, top + 1)]
            other = _widest_contact(regions, own, above)
            if other < 0:
                below = in_order[np.searchsorted(tops, bottom) : np.searchsorted(tops, bottom + 2)]
                other = _widest_contact(regions, own, below)
            if other >= 0:
                _link(parents, own, other)


@njit(cache=True)
def _widest_contact(regions: np.ndarray, own: int, others: np.ndarray) -> int:
    best, most, left, right = -1, 0, regions[own, LEFT], regions[own, RIGHT] + 1
    for other in others:
        start, end = regions[other, LEFT], regions[other, RIGHT] + 1
        shared, widths = min(right, end) - max(left, start), (right - left, end - start)
        fits = max(widths) <= STRIPE_RATIO * min(widths) + REACH
        if other != own and shared > most and fits:
            best, most = other, shared
    return best


@njit(cache=True, inline="always")
def _link(parents: np.ndarray, one: int, other: int) -> None:
    """Union-find, in which a group's root is its first member."""
    while parents[one] != one:
        parents[one] = parents[parents[one]]
        one = parents[one]
    while parents[other] != other:
        parents[other] = parents[parents[other]]
        other = parents[other]
    parents[max(one, other)] = min(one, other)


@njit(cache=True)
def _gather(sums: np.ndarray, parents: np.ndarray, count: int, largest_colour: bool) -> int:
    """Adds up each linked group into one of the first rows, and returns the number of groups."""
    groups = 0
    for row in range(count):
        if parents[row] == row:
            for column in range(N_SUMS):
                sums[groups, column] = sums[row, column]
            parents[row] = groups  # from here on, the group's row
            groups += 1
            continue
        parents[row] = group = parents[parents[row]]
        sums[group, LEFT] = min(sums[group, LEFT], sums[row, LEFT])
        sums[group, RIGHT] = max(sums[group, RIGHT], sums[row, RIGHT])
        sums[group, BOTTOM] = max(sums[group, BOTTOM], sums[row, BOTTOM])
        for column in range(AREA, COLOURED if largest_colour else N_SUMS):
            sums[group, column] += sums[row, column]
        if largest_colour and sums[row, COLOURED] > sums[group, COLOURED]:
            for column in range(COLOURED, N_SUMS):
                sums[group, column] = sums[row, column]
    return groups
