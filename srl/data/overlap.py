"""Keeps a stored encoder's own training frames out of the frames that are held out to judge it."""

import hashlib
import math

import numpy as np
from scipy.ndimage import maximum_filter1d

from srl.core.chunks import slices
from srl.data.frames import DrawnFrames, Frames, FrameSet, Split

GAP_SHARE, LONGEST_GAP = 0.02, 100
FRAMES_AT_ONCE = 256


def gap_after(n_frames: int) -> int:
    """The frames to skip beside this many training frames, because neighbours are nearly copies."""
    return min(math.ceil(GAP_SHARE * n_frames), LONGEST_GAP)


def frame_hashes(frames: Frames) -> np.ndarray:
    """By content, so that a recording is known again after it is moved, joined, cut or thinned."""
    chunks = (frames[rows] for rows in slices(len(frames), FRAMES_AT_ONCE))
    digests = (hashlib.sha1(frame.tobytes()).digest()[:8] for chunk in chunks for frame in chunk)
    return np.frombuffer(bytearray().join(digests), np.int64)


def unseen(split: Split, fitted_on: np.ndarray) -> FrameSet:
    """The held-out frames, less those among the hashes `fitted_on` and their neighbours in an episode.

    A frame that recurs in this split's own training part stays, as it would for an encoder fitted here.
    """
    test = split.test
    seen = np.isin(frame_hashes(test.frames), np.setdiff1d(fitted_on, frame_hashes(split.train.frames)))
    episodes = np.split(seen, np.flatnonzero(test.first[1:]) + 1)
    width = 2 * gap_after(len(fitted_on)) + 1
    rows = np.flatnonzero(~np.concatenate([maximum_filter1d(episode, width) for episode in episodes]))
    first = test.first[rows] | (np.diff(rows, prepend=-2) > 1)
    actions = None if test.actions is None else test.actions[rows]
    return FrameSet(DrawnFrames(test.frames.__getitem__, rows), first, test.factors[rows], actions=actions)
