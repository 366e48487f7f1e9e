"""Neighbourhood components analysis (Goldberger, Roweis, Hinton and Salakhutdinov 2004)."""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from biobench import Array, Count
from biobench_plugins.learners.all_pairs import Distances, TargetLearner

_EXPONENT_LIMIT = 40  # beyond it a term is nothing or everything, and float32 would overflow


class NCA(TargetLearner):
    """Maximises Σᵢ pᵢ, where pᵢ = Σ_{j ∈ Tᵢ} exp(−dᵢⱼ) / Σ_{l ≠ i} exp(−dᵢₗ) and d = ‖A(xᵢ − xⱼ)‖².

    Tᵢ holds the k nearest samples of i's subject. That is all of them, as in scikit-learn, for
    subjects with up to k + 1 samples.
    """

    def __init__(
        self,
        n_components: Count = 30,
        k: Count = 5,
        max_iter: Count = 50,
        tol: Annotated[float, Ge(0)] = 5e-4,
    ) -> None:
        self.n_components = n_components
        self.k = k
        self.max_iter = max_iter
        self.tol = tol

    def _start_scale(self, count: int) -> float:
        """At LDA's own scale the softmax is all but hard, and most samples give no gradient."""
        return min(1, 3 / count**0.5)

    def _tolerance(self, count: int) -> float:
        """With few components the loss has plateaus, on which the search would stop too soon."""
        return self.tol * min(1, count / 30) ** 2

    def _loss(self, distances: Distances, targets: Array, subjects: Array) -> float:
        rows, first, row_of = np.unique(targets[:, 0], return_index=True, return_inverse=True)
        apart = distances.between(targets)
        # Exponents are taken from each row's nearest target, which saves a search for the maximum.
        closest = np.minimum.reduceat(apart, first)
        of_target = np.exp(closest[row_of] - apart)
        of_targets = np.add.reduceat(of_target, first)
        of_others = np.empty_like(closest)
        for block, terms in distances.below(rows, closest):
            np.exp(terms.clip(-_EXPONENT_LIMIT, _EXPONENT_LIMIT, out=terms), out=terms)
            own = slice(*np.searchsorted(row_of, (block.start, block.stop)))
            terms[np.arange(len(terms)), rows[block]] = 0
            terms[row_of[own] - block.start, targets[own, 1]] = 0
            weighted = distances.weighted(terms)
            of_others[block] = weighted[:, -1]
            total = of_targets[block] + of_others[block]
            distances.add_block(rows[block], terms, weighted, -of_targets[block] / total / total)
        totals = of_targets + of_others
        distances.add_pairs(targets, of_target * (of_others / totals / totals)[row_of])
        return -float(np.sum(of_targets / totals, dtype=float))
