"""Discriminative marginal metric learning (Zhang, Shum, Liu et al. 2019, Section 4.2)."""

import numpy as np

from biobench import Array, Count
from biobench_plugins.learners.linear import LinearLearner, lowest_axes
from biobench_plugins.learners.neighbours import nearest


class DMML(LinearLearner):
    """Minimises tr(Wᵀ(D₁ − D₂ − D₃)W) with WᵀW = I (Eq. 8), by its smallest eigenvectors.

    Each D is a mean of (x − y)(x − y)ᵀ: D₁ over the genuine pairs, D₂ over each x and its k nearest
    y of other subjects, and D₃ the reverse. Eqs. 6–7 leave the 1/k out by mistake.
    """

    def __init__(self, n_components: Count = 30, k: Count = 5) -> None:
        self.n_components = n_components
        self.k = k

    def _learn(self, X: Array, subjects: Array, genuine: Array, count: int) -> Array:
        return lowest_axes(marginal_matrix(X, subjects, genuine, self.k), count).T


def marginal_matrix(X: Array, subjects: Array, genuine: Array, k: int) -> Array:
    """D₁ − D₂ − D₃."""

    def scatter(pairs: Array) -> Array:
        differences = X[pairs[:, 0]] - X[pairs[:, 1]]
        return (differences.T @ differences).astype(float) / max(len(pairs), 1)

    matrix = scatter(genuine)
    for own, other in (genuine.T, genuine.T[::-1]):
        matrix -= scatter(nearest(X, subjects, k, same=False, of=own, among=np.unique(other)))
    return matrix
