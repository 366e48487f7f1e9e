"""Cosine similarity metric learning (Nguyen and Bai 2010)."""

from typing import Annotated

import numpy as np
import scipy.sparse
from annotated_types import Ge

from biobench import Array, Count, unit_length
from biobench_plugins.learners.linear import LinearLearner, minimise
from biobench_plugins.learners.neighbours import nearest


class CSML(LinearLearner):
    """Maximises mean cos(Ax, Ay) of genuine pairs − that of impostor pairs − β‖A − A₀‖².

    The impostors of each x are its k nearest y of other subjects. A₀ is whitened PCA, scaled to
    a norm of 1 so that β means the same for all data.
    """

    def __init__(
        self,
        n_components: Count = 30,
        k: Count = 5,
        beta: Annotated[float, Ge(0)] = 1.0,
        max_iter: Count = 100,
    ) -> None:
        self.n_components = n_components
        self.k = k
        self.beta = beta
        self.max_iter = max_iter

    def _learn(self, X: Array, subjects: Array, genuine: Array, count: int) -> Array:
        left, right = np.unique(genuine[:, 0]), np.unique(genuine[:, 1])
        impostor = nearest(unit_length(X), subjects, self.k, same=False, of=left, among=right)
        sizes = [len(genuine), len(impostor)]
        weights = np.repeat(np.array([-1, 1]) / np.maximum(sizes, 1), sizes)
        graph = scipy.sparse.csr_array(
            (weights, np.vstack([genuine, impostor]).T), (len(X), len(X))
        )
        graph += graph.T

        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(X.T)))
        # Axes along which the samples do not vary are arbitrary, and whitening would magnify them.
        spreads = np.sqrt(np.where(variances > 1e-6 * variances[-1], variances, np.inf))
        start = (axes / spreads).T[::-1][:count]
        start /= np.linalg.norm(start) or 1

        def loss(A: Array) -> tuple[float, Array]:
            Z = X @ A.T
            lengths = np.linalg.norm(Z, axis=1, keepdims=True).clip(1e-12)
            directions = Z / lengths
            partners = graph @ directions
            cosines = np.sum(directions * partners, axis=1, keepdims=True)
            gradient = ((partners - cosines * directions) / lengths).T @ X
            value = cosines.sum() / 2 + self.beta * np.square(A - start).sum()
            return float(value), gradient + 2 * self.beta * (A - start)

        A, self.n_iter_ = minimise(loss, start, self.max_iter, 1e-6)
        return A
