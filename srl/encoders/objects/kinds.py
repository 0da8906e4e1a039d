"""Kinds of things, which give a set a fixed order.

A kind is a Gaussian over a thing's colour, size and place. In each frame it picks its likeliest thing.
"""

import math
import warnings

import numpy as np
from numba import njit

from srl.core.things import PRESENT, RED, WIDTH, X, Y

N_TRAITS, N_LOOKS = 7, 5  # red, green, blue and the logarithms of the size, and then x and y
LEAST_SPREAD = np.array([0.04, 0.04, 0.04, 0.25, 0.25, 0.04, 0.04], np.float32)
MOST_MISFIT = 40.0  # of a thing's look, in squared spreads
MOST_PLACE_MISFIT = 16.0  # so that a thing is still known where it has never been
FITTED_THINGS, REFINEMENTS = 4000, 3
SAME_PICKS = 0.9


@njit(cache=True, inline="always")
def _trait(things: np.ndarray, row: int, trait: int) -> float:
    if trait < 3:
        return things[row, RED + trait]
    return math.log(things[row, WIDTH + trait - 3]) if trait < N_LOOKS else things[row, X + trait - N_LOOKS]


@njit(cache=True)
def traits_of(things: np.ndarray) -> np.ndarray:
    """(things that are present, traits)"""
    traits = np.empty((int(things[:, PRESENT].sum()), N_TRAITS), np.float32)
    for row in range(len(traits)):
        for trait in range(N_TRAITS):
            traits[row, trait] = _trait(things, row, trait)
    return traits


@njit(cache=True)
def likeliest(traits: np.ndarray, kind: np.ndarray) -> int:
    """The row that a kind, its mean over its spread, picks. −1 if none looks like it, or it is unused."""
    best, least = -1, np.inf
    for row in range(len(traits) if kind[1, 0] else 0):
        look = place = 0.0
        for trait in range(N_TRAITS):
            misfit = ((traits[row, trait] - kind[0, trait]) / kind[1, trait]) ** 2
            look, place = (look + misfit, place) if trait < N_LOOKS else (look, place + misfit)
        misfit = look + MOST_PLACE_MISFIT * place / (place + MOST_PLACE_MISFIT)
        if look < MOST_MISFIT and misfit < least:
            best, least = row, misfit
    return best


@njit(cache=True)
def picks_of(sets: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """(frames, kinds, columns): each kind's thing, or zeros."""
    picks = np.zeros((len(sets), len(kinds), sets.shape[2]), np.float32)
    for frame in range(len(sets)):
        traits = traits_of(sets[frame])
        for kind in range(len(kinds)):
            row = likeliest(traits, kinds[kind])
            if row >= 0:
                picks[frame, kind] = sets[frame, row]
    return picks


def find_kinds(sets: np.ndarray, most: int, seed: int) -> np.ndarray:
    """(kinds, 2, traits), the most often seen first."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    traits = traits_of(sets[sets[..., PRESENT] > 0])
    if len(traits) < 2:
        return np.zeros((0, 2, N_TRAITS), np.float32)
    scaled = np.random.default_rng(seed).permutation(traits)[:FITTED_THINGS].astype(np.float64) / LEAST_SPREAD
    # Places start out counting for little, so that a kind is a look before it is a region of the frame.
    shrink = np.where(np.arange(N_TRAITS) < N_LOOKS, 1, 0.15)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture = GaussianMixture(
            min(2 * most, len(scaled)), covariance_type="diag", reg_covar=0.02, max_iter=8, random_state=seed
        ).fit(scaled * shrink)
    spreads = np.sqrt(mixture.covariances_ / shrink**2 + 1)
    kinds = (np.stack([mixture.means_ / shrink, spreads], axis=1) * LEAST_SPREAD).astype(np.float32)
    for _ in range(REFINEMENTS):  # the mixture cuts a thing's range into pieces, and its picks do not
        picked = [traits_of(own[own[:, PRESENT] > 0]) for own in picks_of(sets, kinds).swapaxes(0, 1)]
        kinds = np.array(
            [(own.mean(axis=0), np.hypot(own.std(axis=0), LEAST_SPREAD)) for own in picked if len(own)]
        )
    return kinds[_distinct(picks_of(sets, kinds))]


def _distinct(picks: np.ndarray) -> list[int]:
    """Without the kinds whose picks are nearly all those of another."""
    seen, kept = picks[..., PRESENT] > 0, list[int]()
    for kind in np.argsort(-seen.sum(axis=0), kind="stable").tolist():
        places = picks[seen[:, kind], :, X : Y + 1]
        if len(places) and not ((places[:, kept] == places[:, [kind]]).all(2).mean(0) > SAME_PICKS).any():
            kept.append(kind)
    return kept
