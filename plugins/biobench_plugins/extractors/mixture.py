"""A mixture of Gaussians that share one diagonal covariance, which scikit-learn does not offer."""

from typing import NamedTuple

import numpy as np

from biobench import Array

_STEPS = 8
_CHUNK = 600  # points, whose memberships then stay in the CPU's cache


class Mixture(NamedTuple):
    means: Array
    variances: Array
    shares: Array

    @classmethod
    def fitted(cls, points: Array, count: int, steps: int = _STEPS) -> Mixture:
        """By expectation maximisation, from the first points as the means."""
        means, variances = points[:count], points.var(axis=0) + 1e-8
        shares = np.full(len(means), 1 / len(means), points.dtype)
        mixture = cls(means, np.full_like(variances, variances.mean()), shares)
        squares = (points * points).mean(axis=0, dtype=float).astype(points.dtype)
        for _ in range(steps):
            counts, sums = mixture.statistics(points)
            means, shares = sums / counts[:, None], counts / len(points)
            within = (squares - shares @ means**2).clip(0)
            mixture = cls(means, within + 0.01 * variances, shares)
        return mixture

    def statistics(self, points: Array) -> tuple[Array, Array]:
        """For each Gaussian, how many of the points belong to it, and their sum."""
        slopes = self.means / self.variances
        offsets = np.log(self.shares) - (slopes * self.means).sum(axis=1) / 2
        planes = np.column_stack([slopes, offsets])
        extended = np.column_stack([points, np.ones(len(points), points.dtype)])
        totals = np.zeros_like(planes)
        for start in range(0, len(points), _CHUNK):
            chunk = extended[start : start + _CHUNK]
            odds = planes @ chunk.T
            odds -= odds.max(axis=0)
            # The floor leaves no Gaussian empty, and keeps slow denormal numbers out.
            np.exp(np.maximum(odds, -30, out=odds), out=odds)
            totals += odds @ (chunk / odds.sum(axis=0)[:, None])
        return totals[:, -1], totals[:, :-1]

    def gradients(self, points: Array) -> Array:
        """Of the points' log likelihood by the means, in units of their Fisher information."""
        counts, sums = self.statistics(points)
        residuals = sums - counts[:, None] * self.means
        return residuals / np.sqrt(self.variances * self.shares[:, None])
