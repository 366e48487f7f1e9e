"""Weights from resampling subjects, since one subject's trials are correlated.

With subject i drawn wᵢ times, a genuine trial weighs wᵢ and an impostor trial wᵢwⱼ. Distractors
stay as they are. The resamples depend only on the trials, so all systems meet the same.
"""

from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numba import njit

from biobench.core.contracts import Array
from biobench.evaluation.subjects import subject_numbers
from biobench.evaluation.weights import RESAMPLES, Weights

_MOST_MARKS, _LEAST_STRIDE = 8192, 32  # running totals that are kept, and trials between two


class ResampledWeights(Weights):
    """Of its values, the first has every subject once, and the others are the resamples."""

    def __init__(
        self, draws: Array, first: Array, second: Array, counts: Array | None = None
    ) -> None:
        super().__init__(len(first))
        self.draws, self._first, self._second, self._counts = draws, first, second, counts
        self._stride = max(_LEAST_STRIDE, len(first) // _MOST_MARKS)

    @classmethod
    def of(cls, trials: pd.DataFrame) -> ResampledWeights:
        first, second, count = subject_numbers(trials)
        strata = np.zeros(count + 1, int)
        if "fold" in trials:
            strata[first] = strata[second] = trials["fold"].to_numpy()
        counts = trials["count"].to_numpy(float) if "count" in trials else None
        second[trials["genuine"].to_numpy()] = count  # the row of ones
        return cls(subject_draws(strata[:count].tobytes()), first, second, counts)

    @property
    def trials(self) -> int:
        return len(self) if self._counts is None else int(self._counts.sum())

    def __getitem__(self, chosen: Array) -> ResampledWeights:
        counts = None if self._counts is None else self._counts[chosen]
        return ResampledWeights(self.draws, self._first[chosen], self._second[chosen], counts)

    @cached_property
    def total(self) -> Array:
        return self.of_each_first(np.array([len(self)]))[0]

    def of_first(self, counts: Array) -> Array:
        each = np.full(self.draws.shape[1], counts, np.int64)
        return _one_per_draw(*self._rows_drawn, self._marks, self._stride, each)

    def of_each_first(self, counts: Array) -> Array:
        stops = counts.astype(np.int64)
        return _running(*self._rows_drawn, self._marks, self._stride, stops).astype(np.int64)

    def sorted_by(self, keys: Array) -> tuple[Array, ResampledWeights]:
        order = np.argsort(keys)
        return keys[order], self[order]

    def by_probe(self) -> ResampledWeights:
        ones = np.full_like(self._second, len(self.draws) - 1)
        return ResampledWeights(self.draws, self._first, ones)

    def subjects(self) -> int:
        return int(np.count_nonzero(np.bincount(self._first)))

    @property
    def _rows_drawn(self) -> tuple[Array, Array, Array, Array | None]:
        return self.draws, self._first, self._second, self._counts

    @cached_property
    def _marks(self) -> Array:
        """The running totals at every `_stride`-th trial, from which any other is a short walk."""
        # Floats hold a summary's large totals exactly, and multiply faster than long integers.
        start = np.zeros((1, self.draws.shape[1]), np.int32 if self._counts is None else float)
        stops = np.arange(0, len(self) + 1, self._stride)
        return _running(*self._rows_drawn, start, len(self) + 1, stops)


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
    draws: Array,
    first: Array,
    second: Array,
    counts: Array | None,
    marks: Array,
    stride: int,
    stops: Array,
) -> Array:
    """A row of totals for each of the rising `stops`. All resamples move in step, as vectors."""
    totals = np.empty((len(stops), draws.shape[1]), marks.dtype)
    total, at = marks[0].copy(), 0
    for row, stop in enumerate(stops):
        if stop // stride * stride > at:
            total[:] = marks[stop // stride]
            at = stop // stride * stride
        for trial in range(at, stop):
            one, other = draws[first[trial]], draws[second[trial]]
            count = 1 if counts is None else counts[trial]
            for draw in range(len(total)):
                total[draw] += count * np.int32(np.int32(one[draw]) * np.int32(other[draw]))
        at = stop
        for draw in range(len(total)):
            totals[row, draw] = total[draw]
    return totals


@njit(cache=True)
def _one_per_draw(
    draws: Array,
    first: Array,
    second: Array,
    counts: Array | None,
    marks: Array,
    stride: int,
    stops: Array,
) -> Array:
    totals = np.empty(len(stops), np.int64)
    for draw, stop in enumerate(stops):
        total = np.int64(marks[stop // stride, draw])
        for trial in range(stop // stride * stride, stop):
            weight = np.int64(draws[first[trial], draw]) * np.int64(draws[second[trial], draw])
            total += weight if counts is None else weight * np.int64(counts[trial])
        totals[draw] = total
    return totals
