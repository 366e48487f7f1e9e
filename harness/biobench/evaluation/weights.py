"""How much each trial counts: once for a figure, and otherwise in each resample for its interval.

Every metric is written against this interface, and so is written once. Its value is a number
here, and an array with an entry per resample for `resampling.ResampledWeights`.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from biobench.core.contracts import Array

RESAMPLES = 1000
IMPOSTOR_TOTALS = "impostor_totals"  # in a summary's `attrs`; see summaries/totals.py


class Weights:
    """Of the rows of a table, each of which is one trial."""

    def __init__(self, rows: int) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return self._rows

    @property
    def trials(self) -> int:
        """How many the rows stand for."""
        return len(self)

    def __getitem__(self, chosen: Array) -> Weights:
        """Of the trials where `chosen` is True, or whose positions it has."""
        return Weights(int(chosen.sum()) if chosen.dtype == bool else len(chosen))

    @property
    def total(self) -> Array:
        return self.of_first(np.array(len(self)))

    def of_first(self, counts: Array) -> Array:
        """The weight of the first so many rows. There is one count, or one per resample."""
        return counts

    def of_each_first(self, counts: Array) -> Array:
        """The same with a row for each of these rising counts."""
        return counts

    def sorted_by(self, keys: Array) -> tuple[Array, Weights]:
        """The keys in rising order with NaN last, and the weights in that order."""
        return np.sort(keys), self

    def by_probe(self) -> Weights:
        """Each trial weighs what its probe does, as when the gallery stays as it is."""
        return self

    def subjects(self) -> int:
        """How many subjects the probes have."""
        return len(self)

    def share(self, happened: Array) -> Array:
        return ratio(self[happened].total, self.total)


class Counts(Weights):
    """Of the rows of a summary, each of which stands for so many trials."""

    def __init__(self, counts: Array) -> None:
        super().__init__(len(counts))
        self._counts = counts

    @property
    def trials(self) -> int:
        return int(self._counts.sum())

    def __getitem__(self, chosen: Array) -> Counts:
        return Counts(self._counts[chosen])

    def of_first(self, counts: Array) -> Array:
        return self._running[counts]

    def of_each_first(self, counts: Array) -> Array:
        return self._running[counts]

    def sorted_by(self, keys: Array) -> tuple[Array, Counts]:
        order = np.argsort(keys)
        return keys[order], self[order]

    def by_probe(self) -> Weights:
        return Weights(len(self))

    @cached_property
    def _running(self) -> Array:
        return np.append(0, np.cumsum(self._counts))


def weights_of(trials: pd.DataFrame) -> Weights:
    return Counts(trials["count"].to_numpy()) if "count" in trials else Weights(len(trials))


def ratio(part: Array, whole: Array) -> Array:
    """NaN in a resample that has none of the trials."""
    return part / np.where(whole > 0, whole, np.nan)
