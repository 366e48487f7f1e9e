"""Symmetric normalisation."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge

from biobench import Array
from biobench_plugins.scores.moments import mean_and_spread


@dataclass
class SNorm:
    """The mean of (score − mean) / spread over the probe's and the reference's cohort scores.

    With `top`, each side uses only its highest so many: the adaptive form.
    """

    cohort: Annotated[int, Ge(2)] = 400
    top: Annotated[int, Ge(2)] | None = None

    def describe(self, cohort_scores: Array) -> Array:
        highest = -np.sort(-cohort_scores, axis=1)[:, : self.top]  # NaN goes last
        return np.column_stack(mean_and_spread(highest))

    def normalise(self, scores: Array, probes: Array, references: Array) -> Array:
        by_probe, by_reference = ((scores - s[:, 0]) / s[:, 1] for s in (probes, references))
        return (by_probe + by_reference) / 2
