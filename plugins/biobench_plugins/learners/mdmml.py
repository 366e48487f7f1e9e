"""Multiview DMML (Zhang, Shum, Liu et al. 2019, Section 4.3 and Algorithm 1)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.linalg import polar
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from biobench import Array, Count, check_parameters, unit_length
from biobench_plugins.learners.dmml import marginal_matrix
from biobench_plugins.learners.linear import capped, genuine_pairs, subject_indices
from biobench_plugins.learners.multiview import Exponent, alternate, checked_views


class MDMML(TransformerMixin, BaseEstimator):
    """Minimises Σ αₜʳ tr(Wᵀ(D₁ᵗ − D₂ᵗ − D₃ᵗ + cI)W) over one W and the views' weights α (Eq. 12).

    One W needs common coordinates, so `rotate` first turns each view onto the first. Eq. 15 needs
    positive traces, which c provides. The output joins √αₜ · unit(Wᵀxₜ) over the views, so
    `n_components` is per view. α follows a view's spread, and is no measure of its worth.
    """

    multiview = True

    def __init__(
        self,
        n_components: Count = 40,
        k: Count = 5,
        r: Exponent = 5.0,
        rotate: bool = True,
        max_iter: Count = 20,
    ) -> None:
        self.n_components = n_components
        self.k = k
        self.r = r
        self.rotate = rotate
        self.max_iter = max_iter

    def fit(self, X: Sequence[Array], y: Array, pairs: Array | None = None) -> Self:
        check_parameters(self)
        views, subjects = checked_views(X), subject_indices(y)
        check_consistent_length(views[0], subjects)
        genuine = genuine_pairs(subjects, pairs)
        widths = [view.shape[1] for view in views]
        padded = [np.pad(view, ((0, 0), (0, max(widths) - view.shape[1]))) for view in views]
        identity = np.eye(max(widths))
        turns = np.array([_turn(view, padded[0]) if self.rotate else identity for view in padded])
        own = np.array([marginal_matrix(view, subjects, genuine, self.k) for view in padded])
        matrices = turns.transpose(0, 2, 1) @ own @ turns
        matrices += 1.01 * max(0, -np.linalg.eigvalsh(matrices).min()) * identity
        count = capped(self.n_components, max(widths))
        W, self.alpha_, self.objective_ = alternate(matrices, count, self.r, self.max_iter)
        self.components_ = [(turn[:width] @ W).T for turn, width in zip(turns, widths, strict=True)]
        return self

    def transform(self, X: Sequence[Array]) -> Array:
        check_is_fitted(self)
        views = checked_views(X, [map_.shape[1] for map_ in self.components_])
        parts = zip(views, self.components_, np.sqrt(self.alpha_), strict=True)
        return np.hstack([weight * unit_length(view @ map_.T) for view, map_, weight in parts])


def _turn(view: Array, onto: Array) -> Array:
    """Orthogonal Procrustes. Where few samples leave it open, it turns as little as it can."""
    products = view.T.astype(float) @ onto
    return polar(products + 1e-9 * np.linalg.norm(products) * np.eye(len(products)))[0]
