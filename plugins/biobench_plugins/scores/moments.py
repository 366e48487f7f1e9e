"""The scale of impostor scores."""

import numpy as np

from biobench import Array

_OF_ROUNDING = 1 / 12  # the variance that rounding to whole numbers hides


def mean_and_spread(scores: Array) -> tuple[Array, Array]:
    """Of each row's finite scores.

    Counts of inliers may all be 0, and one stray inlier must not then be infinitely far out.
    """
    finite = np.ma.masked_invalid(scores)
    are_counts = (finite == finite.round()).filled(True).all(axis=1)
    spread = np.sqrt(finite.var(axis=1).filled(0) + _OF_ROUNDING * are_counts)
    return finite.mean(axis=1).filled(np.nan), np.where(spread > 0, spread, 1)
