"""How much each trial counts: once for a figure, and otherwise in each resample for its interval.

Every metric is written against this interface, and so is written once. Its value is a number
here, and an array with an entry per resample for `resampling.ResampledWeights`.
"""

import numpy as np

from biobench.core.contracts import Array


class Weights:
    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, chosen: Array) -> "Weights":
        """Of the trials where `chosen` is True, or whose positions it has."""
        return Weights(int(chosen.sum()) if chosen.dtype == bool else len(chosen))

    @property
    def total(self) -> Array:
        return self.of_first(np.array(len(self)))

    def of_first(self, counts: Array) -> Array:
        """The weight of the first so many trials. There is one count, or one per resample."""
        return counts

    def of_each_first(self, counts: Array) -> Array:
        """The same with a row for each of these rising counts."""
        return counts

    def sorted_by(self, keys: Array) -> tuple[Array, "Weights"]:
        """The keys in rising order with NaN last, and the weights in that order."""
        return np.sort(keys), self

    def by_probe(self) -> "Weights":
        """Each trial weighs what its probe does, as when the gallery stays as it is."""
        return self

    def subjects(self) -> int:
        """How many subjects the probes have."""
        return len(self)

    def share(self, happened: Array) -> Array:
        return ratio(self[happened].total, self.total)


def ratio(part: Array, whole: Array) -> Array:
    """NaN in a resample that has none of the trials."""
    return part / np.where(whole > 0, whole, np.nan)
