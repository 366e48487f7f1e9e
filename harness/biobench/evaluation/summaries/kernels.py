"""The loops over every score of a tile. A NaN is passed over."""

import numpy as np
from numba import njit

from biobench.core.contracts import Array

BIN_SHIFT = 14  # a bin is a float32 without its last bits, and so 0.1% to 0.2% of its scores wide
THINNING_BITS = 3  # each level has an eighth of the trials of the one before
_STRETCH = 512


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
    found, width = 0, scores.shape[1]
    for number, row in enumerate(scores):
        lot = lots[number]
        for depth, floor in enumerate(floors):
            step = 1 << THINNING_BITS * depth
            deeper = (step << THINNING_BITS) - 1  # these bits of a lot are 0 at the next depth
            first = -lot & (step - 1)
            for column in range(np.uint64(first), np.uint64(width), np.uint64(step)):
                if row[column] >= floor and (lot + np.int64(column)) & deeper:
                    trial = out[found]
                    trial["score"], trial["depth"] = row[column], depth
                    trial["reference"] = references[number, column]
                    trial["probe"] = probes[number, column]
                    found += 1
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
        slot = slots[number]
        floor = best[slot, last]
        for column in range(np.uint64(len(row))):  # unsigned, which spares a check of each index
            score, at = row[column], last
            if score >= floor and (score > floor or owners[slot, last] < 0):
                while at and (score > best[slot, at - 1] or owners[slot, at - 1] < 0):
                    best[slot, at], owners[slot, at] = best[slot, at - 1], owners[slot, at - 1]
                    at -= 1
                best[slot, at], owners[slot, at] = score, references[number, column]
                floor = best[slot, last]
