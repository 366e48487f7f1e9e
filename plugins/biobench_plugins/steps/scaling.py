"""The steps that need no fitting."""

import numpy as np

from biobench import Array, unit_length


class SquareRoot:
    def transform(self, X: Array) -> Array:
        return np.copysign(np.sqrt(np.abs(X)), X)


class UnitLength:
    def transform(self, X: Array) -> Array:
        return unit_length(X)
