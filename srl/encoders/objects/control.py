"""Finds the thing that the actions move, and learns to know it in a single frame.

The colour whose moves the actions explain best holds it. Of that colour, the tracks that obey the actions are
its examples. A logistic regression then tells them from all else, which may look just the same, as a spare
life does.
"""

import math

import numpy as np
from numba import njit
from scipy import sparse

from srl.core.things import HEIGHT, PRESENT, RED, WIDTH, X, Y
from srl.encoders.objects.tracking import follow

SHADES, SIZES, CELLS = 12, 20, 32  # bins of a channel, of a length's logarithm, and of an axis
N_COLOURS = SHADES**3
# A thing falls in one bin of each table: its colour, width, height, both of those, row, and cell.
STARTS = np.cumsum([0, N_COLOURS, SIZES, SIZES, SIZES**2, CELLS, CELLS**2])
N_TABLES, N_CUES = len(STARTS) - 1, int(STARTS[-1])
N_LOOK_TABLES = 4
FEWEST_MOVES = 30
LEAST_EVIDENCE, LEAST_TRACK_EVIDENCE = 10.0, 3.0  # nats
LEAST_SHARE, MOST_OVERLAP = 0.2, 0.2  # of a further colour's evidence and moves, against the best's
LENIENCE = 4.0  # in log odds below nearly all examples


@njit(cache=True)
def colour_of(thing: np.ndarray) -> int:
    colour = 0
    for channel in range(RED, RED + 3):
        colour = SHADES * colour + min(SHADES - 1, int(SHADES * thing[channel]))
    return colour


@njit(cache=True)
def bins_of(things: np.ndarray) -> np.ndarray:
    """(things, tables): their places among the cues."""
    bins = np.empty((len(things), N_TABLES), np.int64)
    for row, thing in enumerate(things):
        width = min(SIZES - 1, int(-2.5 * math.log2(thing[WIDTH] / 2)))
        height = min(SIZES - 1, int(-2.5 * math.log2(thing[HEIGHT] / 2)))
        x, y = int((thing[X] + 1) * CELLS / 2), int((thing[Y] + 1) * CELLS / 2)
        for table, index in enumerate(
            (colour_of(thing), width, height, width * SIZES + height, y, y * CELLS + x)
        ):
            bins[row, table] = STARTS[table] + index
    return bins


@njit(cache=True)
def controlled_row(things: np.ndarray, cues: np.ndarray) -> int:
    """The thing whose cues add up to the most, or −1 if no sum is positive."""
    best, most = -1, 0.0
    for row, bins in enumerate(bins_of(things)):
        total = 0.0
        for index in bins:
            total += cues[index]
        if total > most:
            best, most = row, total
    return best


def learn_cues(sets: np.ndarray, actions: np.ndarray, first: np.ndarray) -> np.ndarray:
    """From consecutive sets, and a row of numbers for the action before each. Zeros if nothing obeys."""
    present = sets[..., PRESENT] > 0
    frames, bins = np.nonzero(present)[0], bins_of(sets[present])
    moves, tracks = (part[present] for part in follow(sets, first))
    causes = np.hstack([actions, np.roll(actions, 1, axis=0)])
    evidence = _evidence_of_control(bins[:, 0], frames, moves, causes)
    by_track = np.bincount(tracks, evidence)[tracks]
    is_example = (by_track > LEAST_TRACK_EVIDENCE) & (by_track == _frames_best(by_track, frames))
    if not is_example.any():
        return np.zeros(N_CUES, np.float32)
    # A track may obey by chance, while something that looks far more like the other examples stands still.
    looks = _weigh(bins[:, :N_LOOK_TABLES], frames, is_example)[bins].sum(axis=1)
    is_example &= looks > _frames_best(looks, frames) - 1
    cues = _weigh(bins, frames, is_example)
    # Each thing has one colour, so that table takes the threshold.
    cues[:N_COLOURS] -= np.quantile(cues[bins[is_example]].sum(axis=1), 0.05) - LENIENCE
    return cues


def _frames_best(values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """For each thing, the largest value in its frame."""
    best = np.full(frames.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, frames, values)
    return best[frames]


def _weigh(bins: np.ndarray, frames: np.ndarray, is_example: np.ndarray) -> np.ndarray:
    """Each bin's log odds for being an example, among the things of the frames that have one."""
    from sklearn.linear_model import LogisticRegression

    judged = np.isin(frames, frames[is_example])
    columns = bins[judged].astype(np.int32).ravel()
    # A last, empty row is no example, in case everything else is.
    starts = np.append(np.arange(0, len(columns) + 1, bins.shape[1]), len(columns)).astype(np.int32)
    design = sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(starts) - 1, N_CUES))
    model = LogisticRegression(alpha=3.3, max_iter=300).fit(design, np.append(is_example[judged], False))
    return model.coef_[0].astype(np.float32)


def _evidence_of_control(
    colours: np.ndarray, frames: np.ndarray, moves: np.ndarray, causes: np.ndarray
) -> np.ndarray:
    """For each thing's step, if it has the most obedient colour, or one that takes turns with that.

    Scenery that scrolls obeys too, so a colour counts for less the more of its things move at once.
    """
    moving, candidates = moves.any(axis=1), []
    for colour in np.flatnonzero(np.bincount(colours[moving]) >= FEWEST_MOVES):
        steps = np.flatnonzero(moving & (colours == colour))
        gains = _gains(causes[frames[steps]], moves[steps])
        candidates.append((gains.sum() * (len(np.unique(frames[steps])) / len(steps)) ** 1.5, steps, gains))
    evidence, taken, least = np.zeros(len(colours)), np.zeros(len(causes), bool), LEAST_EVIDENCE
    for score, steps, gains in sorted(candidates, key=lambda candidate: -candidate[0]):
        if score > least and taken[frames[steps]].mean() < MOST_OVERLAP:
            evidence[steps], taken[frames[steps]], least = gains, True, max(least, LEAST_SHARE * score)
    return evidence


def _gains(causes: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """How much likelier each move is for knowing the last two actions, by a regression that never saw it."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import cross_val_predict

    lengths = np.linalg.norm(moves, axis=1, keepdims=True)
    moves = moves / np.maximum(lengths, np.quantile(lengths, 0.75))  # a new life is a leap
    moves -= moves.mean(axis=0)
    errors = moves - cross_val_predict(Ridge(10.0), causes, moves, cv=4)
    return (np.square(moves) - np.square(errors)).sum(axis=1) / (np.square(moves).sum(axis=1).mean() + 1e-9)
