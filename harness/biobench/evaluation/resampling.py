"""Weights from resampling subjects, since one subject's trials are correlated.

With subject i drawn wᵢ times, a genuine trial weighs wᵢ and an impostor trial wᵢwⱼ. The resamples
depend only on the trials, so all systems meet the same.
"""

from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numba import njit

from biobench.core.contracts import Array
from biobench.evaluation.subjects import subject_numbers
from biobench.evaluation.weights import Weights

RESAMPLES = 1000
_MOST_MARKS, _LEAST_STRIDE = 8192, 32  # running totals that are kept, and trials between two


class ResampledWeights(Weights):
    """Of its values, the first has every subject once, and the others are the resamples."""

    def __init__(self, draws: Array, first: Array, second: Array) -> None:
        super().__init__(len(first))
        self._draws, self._first, self._second = draws, first, second
        self._stride = max(_LEAST_STRIDE, len(first) // _MOST_MARKS)

    @classmethod
    def of(cls, trials: pd.DataFrame) -> "ResampledWeights":
        first, second, count = subject_numbers(trials)
        strata = np.zeros(count, int)
        if "fold" in trials:
            strata[first] = strata[second] = trials["fold"].to_numpy()
        second[trials["genuine"].to_numpy()] = count  # the row of ones
        return cls(subject_draws(strata.tobytes()), first, second)

    def __getitem__(self, chosen: Array) -> "ResampledWeights":
        return ResampledWeights(self._draws, self._first[chosen], self._second[chosen])

    @cached_property
    def total(self) -> Array:
        return self.of_each_first(np.array([len(self)]))[0]

    def of_first(self, counts: Array) -> Array:
        each = np.full(self._draws.shape[1], counts, np.int64)
        return _one_per_draw(
            self._draws, self._first, self._second, self._marks, self._stride, each
        )

    def of_each_first(self, counts: Array) -> Array:
        trials = self._draws, self._first, self._second
        return _running(*trials, self._marks, self._stride, counts.astype(np.int64)).astype(
            np.int64
        )

    def sorted_by(self, keys: Array) -> tuple[Array, "ResampledWeights"]:
        order = np.argsort(keys)
        return keys[order], self[order]

    def by_probe(self) -> "ResampledWeights":
        ones = np.full_like(self._second, len(self._draws) - 1)
        return ResampledWeights(self._draws, self._first, ones)

    def subjects(self) -> int:
        return int(np.count_nonzero(np.bincount(self._first)))

    @cached_property
    def _marks(self) -> Array:
        """The running totals at every `_stride`-th trial, from which any other is a short walk."""
        start = np.zeros((1, self._draws.shape[1]), np.int32)
        stops = np.arange(0, len(self) + 1, self._stride)
        return _running(self._draws, self._first, self._second, start, len(self) + 1, stops)


@lru_cache(maxsize=4)
def subject_draws(strata_bytes: bytes) -> Array:
    """(subjects + 1, 1 + RESAMPLES) counts, drawn within each stratum, or else ones."""
    strata, random = np.frombuffer(strata_bytes, int), np.random.default_rng(0)
    draws = np.ones((1 + RESAMPLES, len(strata) + 1), np.uint8)
    for members in (np.flatnonzero(strata == stratum) for stratum in np.unique(strata)):
        for row in draws[1:]:
            drawn = random.integers(len(members), size=len(members))
            row[members] = np.bincount(drawn, minlength=len(members))
    return np.ascontiguousarray(draws.T)


@njit(cache=True)
def _running(
    draws: Array, first: Array, second: Array, marks: Array, stride: int, stops: Array
) -> Array:
    """A row of totals for each of the rising `stops`. All resamples move in step, as vectors."""
    totals = np.empty((len(stops), draws.shape[1]), np.int32)
    total, at = marks[0].copy(), 0
    for row, stop in enumerate(stops):
        if stop // stride * stride > at:
            total[:] = marks[stop // stride]
            at = stop // stride * stride
        for trial in range(at, stop):
            one, other = draws[first[trial]], draws[second[trial]]
            for draw in range(len(total)):
                total[draw] += np.int32(one[draw]) * np.int32(other[draw])
        at = stop
        for draw in range(len(total)):
            totals[row, draw] = total[draw]
    return totals


@njit(cache=True)
def _one_per_draw(
    draws: Array, first: Array, second: Array, marks: Array, stride: int, stops: Array
) -> Array:
    totals = np.empty(len(stops), np.int64)
    for draw, stop in enumerate(stops):
        total = np.int64(marks[stop // stride, draw])
        for trial in range(stop // stride * stride, stop):
            total += np.int64(draws[first[trial], draw]) * np.int64(draws[second[trial], draw])
        totals[draw] = total
    return totals
