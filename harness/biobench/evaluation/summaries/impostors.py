"""One stratum's impostor trials: the highest, ever thinner samples of the rest, and a histogram.

Level 0 keeps the highest of all trials, level 1 the highest of an eighth of them, and so on. Which
trials are kept depends on the tiles alone, and not on how they are shared among tasks.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.evaluation.summaries.kernels import (
    BIN_SHIFT,
    THINNING_BITS,
    above_floors,
    count_in_bins,
    drop_the_low,
)

TRIAL = np.dtype(
    [("score", float), ("reference", np.int32), ("probe", np.int32), ("depth", np.int64)]
)
SLAB = 1 << 17  # scores that stay in the CPU's cache for both loops
_BINS = 1 << 32 - BIN_SHIFT
_INFINITY = 0x7F800000 >> BIN_SHIFT  # the bins after it hold NaN
_LEVELS = 12  # the last has one in 9·10⁹ trials, and so keeps them all
_SMALLEST_LEVEL = 256  # so that the next level is never empty
_ODD = np.array([0x9E3779B97F4A7C15, 0xD1B54A32D192ED03], np.uint64)  # for hashing


class Impostors:
    def __init__(self, tail: int) -> None:
        """Level 0 keeps `tail` trials, and each other level a quarter as many."""
        self._sizes = [tail] + [max(tail // 4, _SMALLEST_LEVEL)] * (_LEVELS - 1)
        self._histogram = np.zeros(_BINS, np.int64)
        self._floors = np.full(_LEVELS, -np.inf)  # the lowest score that each level keeps
        self._kept, self._count = np.empty(0, TRIAL), 0  # the rest is room for more
        self._count_when_pruned = 0

    def add(self, scores: Array, references: Array, probes: Array) -> None:
        """Three matrices of one shape."""
        height, lots = max(1, SLAB // scores.shape[1]), _lots(references[:, 0], probes[:, 0])
        for top in range(0, len(scores), height):
            slab, *sides = (each[top : top + height] for each in (scores, references, probes))
            count_in_bins(slab.ravel(), self._histogram)
            room, floors = self._room_for(slab.size), np.minimum.accumulate(self._floors)
            self._count += above_floors(slab, sides[0], sides[1], lots[top:], floors, room)

    def arrays(self) -> dict[str, Array]:
        bins = np.flatnonzero(self._histogram)
        return {
            "trials": self._pruned(),
            "floors": self._floors,
            "bins": bins,
            "counts": self._histogram[bins],
        }

    def merge(self, other: Mapping[str, Array]) -> None:
        """With the `arrays` of other tiles."""
        self._histogram[other["bins"]] += other["counts"]
        self._floors = np.maximum(self._floors, other["floors"])
        room = self._room_for(len(other["trials"]))
        room.view(np.uint8)[:] = other["trials"].view(np.uint8)
        self._count += drop_the_low(room, np.minimum.accumulate(self._floors))

    def counted(self, further: Array) -> tuple[Array, Array]:
        """The trials that are kept, from the highest down, and how many each stands for.

        `further` ones are kept in any case. A sampled trial stands for its share of those in its
        bin that are not kept, and for the bins just above it that have no sample.
        """
        kept = self._pruned()
        levels = np.searchsorted(-np.minimum.accumulate(self._floors), -kept["score"])
        further = further[~pd.Index(pair_numbers(further)).isin(pair_numbers(kept))]
        trials = joined([kept, further])
        others = np.append(2.0 ** (THINNING_BITS * levels) - 1, np.zeros(len(further)))
        order = np.argsort(-trials["score"], kind="stable")
        trials, expected = trials.take(order), np.cumsum(others[order])

        of_the_kept = np.zeros(_BINS, np.int64)
        count_in_bins(trials["score"].copy(), of_the_kept)
        ends = np.cumsum(_from_the_top(of_the_kept))
        not_kept = np.cumsum(_from_the_top(self._histogram)) - ends
        marks, firsts = np.unique(np.append(0, expected)[ends], return_index=True)
        known = np.where(marks > 0, not_kept[firsts], 0)
        added = np.rint(np.interp(expected, marks, known)).astype(np.int64)
        added[-1:] = not_kept[-1]
        return trials, 1 + np.diff(added, prepend=0)

    def _room_for(self, more: int) -> Array:
        if self._count > self._count_when_pruned + 2 * self._sizes[0]:
            self._pruned()
        if self._count + more > len(self._kept):
            self._kept = joined([self._kept[: self._count], np.empty(self._count + more, TRIAL)])
        return self._kept[self._count : self._count + more]

    def _pruned(self) -> Array:
        """Equal scores are kept all or none, so that the order of arrival cannot matter."""
        trials = self._kept[: self._count]
        scores, depths = trials["score"].copy(), trials["depth"].astype(np.int8)
        for level, size in enumerate(self._sizes):
            if len(scores) > size:
                refused = np.partition(scores, -size - 1)[-size - 1]
                self._floors[level] = max(self._floors[level], np.nextafter(refused, np.inf))
            deeper = np.flatnonzero(depths > level)
            scores, depths = scores[deeper], depths[deeper]
        self._count = drop_the_low(trials, np.minimum.accumulate(self._floors))
        self._count_when_pruned = self._count
        return trials[: self._count]


def trials_of(scores: Array, references: Array, probes: Array, depths: Array | int = 0) -> Array:
    trials = np.empty(len(scores), TRIAL)
    trials["score"], trials["depth"] = scores, depths
    trials["reference"], trials["probe"] = references, probes
    return trials


def joined(parts: Sequence[Array]) -> Array:
    """As bytes, which numpy copies far faster than fields."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(TRIAL)


def pair_numbers(trials: Array) -> Array:
    return trials["probe"].astype(np.int64) << 32 | trials["reference"]


def _lots(references: Array, probes: Array) -> Array:
    mixed = references.astype(np.uint64) * _ODD[0] + probes.astype(np.uint64) + np.uint64(1)
    for odd in _ODD:
        mixed = (mixed ^ mixed >> np.uint64(32)) * odd
    return (mixed >> np.uint64(8)).astype(np.int64)


def _from_the_top(histogram: Array) -> Array:
    positive, negative = histogram.reshape(2, -1)[:, : _INFINITY + 1]
    return np.concatenate([positive[::-1], negative])
