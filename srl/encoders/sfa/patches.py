"""Gives equal patches one number, so that work is done once for each distinct patch."""

import math

import numpy as np
from numba import njit

from srl.core.geometry import Layer
from srl.encoders.sfa.products import scale_run

UNKNOWN = -1
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class PatchTable:
    """The distinct patches that a layer has seen, numbered in order of appearance.

    A grid holds pixels or, above the first layer, the patch numbers of the layer below. Patches are
    compared in full, so a clash of hashes cannot merge two that differ. Without `merge`, every
    patch counts as new.
    """

    def __init__(
        self, layer: Layer, on_pixels: bool, n_games: int, capacity: int, merge: bool = True
    ) -> None:
        self.capacity, self.count = capacity, 0
        self.per_frame = 0 if merge else layer.n_nodes  # of its patches, if they come as whole frames
        self._type = np.dtype(np.uint8 if on_pixels else np.int32)
        cell_bytes = layer.channels if on_pixels else self._type.itemsize
        self._field = (layer.down.field, layer.across.field * cell_bytes)
        self._stride = (layer.down.stride, layer.across.stride * cell_bytes)
        self._words = np.empty((capacity, -(-math.prod(self._field) // 8)), np.uint64)
        self._slots = np.full(1 << (2 * capacity * merge).bit_length(), UNKNOWN, np.int32)
        self._last_grids = np.zeros((n_games, layer.down.size, layer.across.size * cell_bytes), np.uint8)
        self._last_numbers = np.full((n_games, *layer.nodes), UNKNOWN, np.int32)
        self.patches = self._words.view(self._type)  # each row is padded to whole words

    def clear(self) -> None:
        self.count = 0
        self._slots.fill(UNKNOWN)
        self._last_numbers.fill(UNKNOWN)

    def number(self, grids: np.ndarray) -> np.ndarray:
        """The number of the patch under each node of each grid. Grid i belongs to game i % n_games."""
        numbers = np.empty((len(grids), *self._last_numbers.shape[1:]), np.int32)
        if self.count + numbers.size > self.capacity:
            raise OverflowError("These grids could hold more patches than the table has room for.")
        rows = np.ascontiguousarray(grids).view(np.uint8).reshape(len(grids), *self._last_grids.shape[1:])
        if self.per_frame:
            start, self.count = self.count, self.count + numbers.size
            patches = self._words[start : self.count].view(np.uint8)
            _cut_patches(rows, self._field, self._stride, patches)
            return np.arange(start, self.count, dtype=np.int32).reshape(numbers.shape)
        memory = (self._last_grids, self._last_numbers, self._words, self._slots, self.count)
        self.count = _number_patches(rows, self._field, self._stride, *memory, numbers)
        return numbers


@njit(cache=True)
def _cut_patches(
    grids: np.ndarray, field: tuple[int, int], stride: tuple[int, int], patches: np.ndarray
) -> None:
    row = 0
    for index in range(len(grids)):
        for top in range(0, grids.shape[1] - field[0] + 1, stride[0]):
            for left in range(0, grids.shape[2] - field[1] + 1, stride[1]):
                _copy_patch(grids, index, top, left, field, patches[row])
                row += 1


@njit(cache=True, inline="always")
def _copy_patch(
    grids: np.ndarray, index: int, top: int, left: int, field: tuple[int, int], patch: np.ndarray
) -> None:
    height, width = field
    corner = (index * grids.shape[1] + top) * grids.shape[2] + left
    for y in range(height):
        scale_run(patch, y * width, grids, corner + y * grids.shape[2], width, np.uint8(1))


@njit(cache=True)
def _number_patches(
    grids: np.ndarray,
    field: tuple[int, int],
    stride: tuple[int, int],
    last_grids: np.ndarray,
    last_numbers: np.ndarray,
    words: np.ndarray,
    slots: np.ndarray,
    count: int,
    numbers: np.ndarray,
) -> int:
    """Look up only the patches that changed since the game's last grid. Returns the new count."""
    patch_words = np.zeros(words.shape[1], np.uint64)
    patch = patch_words.view(np.uint8)
    changed = np.empty(grids.shape[1:], np.uint8)
    for index in range(len(grids)):
        grid, known = grids[index], last_numbers[index % len(last_grids)]
        _forget_changed(grid, last_grids[index % len(last_grids)], field, stride, known, changed)
        for down in range(known.shape[0]):
            for across in range(known.shape[1]):
                if known[down, across] == UNKNOWN:
                    _copy_patch(grids, index, down * stride[0], across * stride[1], field, patch)
                    known[down, across] = _find_or_add(patch_words, words, slots, count)
                    count = max(count, known[down, across] + 1)
                numbers[index, down, across] = known[down, across]
    return count


@njit(cache=True, inline="always")
def _forget_changed(
    grid: np.ndarray,
    last: np.ndarray,
    field: tuple[int, int],
    stride: tuple[int, int],
    known: np.ndarray,
    changed: np.ndarray,
) -> None:
    """Mark as unknown each node whose field differs between `grid` and `last`, and update `last`."""
    cells, last_cells, changes = grid.ravel(), last.ravel(), changed.ravel()
    for cell in range(len(cells)):
        changes[cell] = cells[cell] ^ last_cells[cell]
        last_cells[cell] = cells[cell]
    # Fold each cell's changes into the rows above it, doubling the reach until it is a field's height.
    reach = 1
    while reach < field[0]:
        rows = min(reach, field[0] - reach)
        lower = changes[rows * grid.shape[1] :].copy()
        for cell in range(len(lower)):
            changes[cell] |= lower[cell]
        reach += rows
    for down in range(known.shape[0]):
        top, scanned, last_change = np.uint64(down * stride[0]), 0, -1
        for across in range(known.shape[1]):
            left = across * stride[1]
            for x in range(scanned, left + field[1]):
                last_change = x if changed[top, np.uint64(x)] else last_change
            scanned = left + field[1]
            if last_change >= left:
                known[down, across] = UNKNOWN


@njit(cache=True, inline="always")
def _find_or_add(patch: np.ndarray, words: np.ndarray, slots: np.ndarray, count: int) -> int:
    """The patch's number in an open-addressed hash table. A new patch gets `count`."""
    digest = np.uint64(0)
    for i in range(len(patch)):
        mixed = (patch[i] + np.uint64(i) * GOLDEN_RATIO) * GOLDEN_RATIO
        digest += (mixed ^ (mixed >> np.uint64(32))) * GOLDEN_RATIO
    slot = np.int64(digest >> np.uint64(32))
    while True:
        slot = (slot + 1) & (len(slots) - 1)
        number = slots[slot]
        if number == UNKNOWN:
            slots[slot] = count
            for i in range(len(patch)):
                words[count, i] = patch[i]
            return count
        difference = np.uint64(0)
        for i in range(len(patch)):
            difference |= patch[i] ^ words[number, i]
        if not difference:
            return number
