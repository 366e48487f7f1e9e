"""The loops over every score of a tile. A NaN is passed over."""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from biobench.core.contracts import Array

BIN_SHIFT = 14  # a bin is a float32 without its last bits, and so 0.1% to 0.2% of its scores wide
THINNING_BITS = 3  # each level has an eighth of the trials of the one before
_STRETCH = 128  # scores that are tested at once, as vectors


@njit(cache=True)
def count_in_bins(scores: Array, histogram: Array) -> None:
    """Of a flat array. The bins of a stretch are worked out first, as vectors."""
    bins = np.empty(_STRETCH, np.uint32)
    for start in range(0, len(scores), _STRETCH):
        stretch = scores[start : start + _STRETCH]
        for at in range(len(stretch)):
            unsigned_zero = np.float32(stretch[at]) + np.float32(0)
            bins[at] = np.float32(unsigned_zero).view(np.uint32) >> BIN_SHIFT
        for at in range(len(stretch)):
            histogram[bins[at]] += 1


@njit(cache=True)
def above_floors(
    scores: Array, references: Array, probes: Array, lots: Array, floors: Array, out: Array
) -> int:
    """Writes the trials that reach the floor of their depth into `out`, and returns how many.

    A trial's lot is its row's plus its column. Its depth is how often that divides by eight.
    """

    def keep(at: int, row: int, column: int, depth: int) -> int:
        trial = out[at]
        trial["score"], trial["depth"] = scores[row, column], depth
        trial["reference"], trial["probe"] = references[row, column], probes[row, column]
        return at + 1

    found, width, step, highest = 0, scores.shape[1], 1 << THINNING_BITS, floors[0]
    for number, row in enumerate(scores):
        lot = lots[number]
        for start in range(0, width, _STRETCH // 4):
            stretch = row[start : start + _STRETCH // 4]
            for at in range(len(stretch) if _any_reaches(stretch, highest) else 0):
                if stretch[at] >= highest and (lot + start + at) % step:
                    found = keep(found, number, start + at, 0)
        for column in range(-lot % step, width, step):
            depth = min(trailing_zeros(lot + column) // THINNING_BITS, len(floors) - 1)
            if row[column] >= floors[depth]:
                found = keep(found, number, column, depth)
    return found


@njit(cache=True)
def drop_the_low(trials: Array, floors: Array) -> int:
    """Moves those that reach the floor of their depth to the front, and returns how many."""
    found = 0
    for at in range(len(trials)):
        is_kept = trials[at]["score"] >= floors[trials[at]["depth"]]
        trials[found] = trials[at]
        found += is_kept
    return found


@njit(cache=True)
def keep_best(scores: Array, references: Array, slots: Array, best: Array, owners: Array) -> None:
    """Inserts each row's scores into its slot of `best`, which falls. An owner of −1 is free."""
    last = best.shape[1] - 1
    for number, row in enumerate(scores):
        kept, kept_owners = best[slots[number]], owners[slots[number]]
        for start in range(0, len(row), _STRETCH):
            if not _any_reaches(row[start : start + _STRETCH], kept[last]):
                continue
            for column in range(start, min(start + _STRETCH, len(row))):
                score, at = row[column], last
                if score > kept[last] or (score == kept[last] and kept_owners[last] < 0):
                    while at and (score > kept[at - 1] or kept_owners[at - 1] < 0):
                        kept[at], kept_owners[at] = kept[at - 1], kept_owners[at - 1]
                        at -= 1
                    kept[at], kept_owners[at] = score, references[number, column]


@njit(inline="always")
def _any_reaches(scores: Array, floor: float) -> bool:
    reaches = False
    for at in range(len(scores)):
        reaches |= scores[at] >= floor
    return reaches
