"""Gaussian smoothing as a matrix product, which is fast for many small arrays at once."""

from functools import cache

import numpy as np

from biobench import Array


@cache
def gaussian_rows(count: int, side: int, sigma: float) -> Array:
    """(count, side) weights, of Gaussians that are spread evenly along one axis."""
    centres = (np.arange(count) + 0.5) * side / count - 0.5
    weights = np.exp(-0.5 * ((np.arange(side) - centres[:, None]) / sigma) ** 2)
    weights[weights < 1e-6] = 0  # or products would be slowed by denormal numbers
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
