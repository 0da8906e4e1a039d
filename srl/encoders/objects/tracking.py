"""Follows things from one frame to the next."""

import numpy as np
from numba import njit

from srl.core.things import BLUE, CONTROLLED, GREEN, HEIGHT, PRESENT, RED, WIDTH, X, Y

FARTHEST_MOVE, COLOUR_COST = 0.3, 2.0  # in halves of the frame
f32 = np.float32


@njit(cache=True, fastmath=True)
def match(newer: np.ndarray, older: np.ndarray, costs: np.ndarray, matches: np.ndarray) -> None:
    """For each newer thing, the row of the nearest older one like it, or −1. Sets are (columns, things)."""
    matches[:] = -1
    for row in range(newer.shape[1]):
        if not newer[PRESENT, row]:
            break
        x, y, width, height = newer[X, row], newer[Y, row], newer[WIDTH, row], newer[HEIGHT, row]
        red, green, blue, own = newer[RED, row], newer[GREEN, row], newer[BLUE, row], newer[CONTROLLED, row]
        for other in range(older.shape[1]):
            moved = abs(older[X, other] - x) + abs(older[Y, other] - y)
            grown = abs(older[WIDTH, other] - width) + abs(older[HEIGHT, other] - height)
            tinted = (
                abs(older[RED, other] - red)
                + abs(older[GREEN, other] - green)
                + abs(older[BLUE, other] - blue)
            )
            absent = f32(1) - older[PRESENT, other]
            cost = moved + f32(0.5) * grown + f32(COLOUR_COST) * tinted + f32(9) * absent
            costs[other] = cost - f32(FARTHEST_MOVE) * own * older[CONTROLLED, other]
        least = max(f32(FARTHEST_MOVE), f32(1.5) * min(width, height))
        for other in range(older.shape[1]):
            if costs[other] < least:
                least, matches[row] = costs[other], other


@njit(cache=True)
def follow(sets: np.ndarray, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For consecutive sets: each thing's move (frames, things, 2), and the number of its track."""
    n_frames, most, _ = sets.shape
    moves, tracks = np.zeros((n_frames, most, 2), np.float32), np.arange(n_frames * most).reshape(-1, most)
    costs, matches = np.empty(most, np.float32), np.empty(most, np.int64)
    for frame in range(1, n_frames):
        if first[frame]:
            continue
        match(np.ascontiguousarray(sets[frame].T), np.ascontiguousarray(sets[frame - 1].T), costs, matches)
        now, before = sets[frame], sets[frame - 1]
        heirs, changes = np.full(most, -1), np.full(most, np.inf)
        for row, was in enumerate(matches):
            if was >= 0:
                change = np.abs(now[row, X : HEIGHT + 1] - before[was, X : HEIGHT + 1]).sum()
                if change < changes[was]:
                    heirs[was], changes[was] = row, change
        for older, heir in enumerate(heirs):
            if heir >= 0:
                tracks[frame, heir] = tracks[frame - 1, older]
                for axis in range(2):
                    moves[frame, heir, axis] = now[heir, X + axis] - before[older, X + axis]
    return moves, tracks
