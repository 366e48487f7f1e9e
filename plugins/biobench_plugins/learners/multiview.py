"""What MDMML and MSE share: one subspace for several views, and a weight for each view."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from annotated_types import Interval
from sklearn.utils.validation import check_array, check_consistent_length

from biobench import Array, InputError
from biobench_plugins.learners.linear import FLOATS, lowest_axes

Exponent = Annotated[float, Interval(gt=1, le=100)]


def checked_views(X: Sequence[Array], widths: Sequence[int] | None = None) -> list[Array]:
    """`X` holds an (n, d) array per view; a plain (n, d) array is one view."""
    views = [check_array(view, dtype=FLOATS) for view in ([X] if np.ndim(X[0]) == 1 else X)]
    check_consistent_length(*views)
    found = [view.shape[1] for view in views]
    if widths is not None and found != list(widths):
        raise InputError(f"fitted on views of {list(widths)} dimensions, but given {found}")
    return views


def alternate(
    matrices: Array, count: int, r: float, max_iter: int, tol: float = 1e-6
) -> tuple[Array, Array, list[float]]:
    """Minimise Σ αₜʳ tr(WᵀMₜW) with WᵀW = I and Σ α = 1, for positive semidefinite Mₜ.

    Returns W, α and the objective after each step.
    """

    def subspace(alpha: Array) -> Array:
        return lowest_axes(np.tensordot((alpha / alpha.max()) ** r, matrices, 1), count)

    W = subspace(np.ones(len(matrices)))
    objective = []
    for _ in range(max_iter):
        traces = np.sum((matrices @ W) * W, axis=(1, 2)).clip(1e-300)
        alpha = (traces.min() / traces) ** (1 / (r - 1))
        alpha /= alpha.sum()
        objective.append(float(alpha**r @ traces))
        previous, W = W, subspace(alpha)
        # Eigenvectors flip sign, so it is the subspace that has to settle.
        if np.linalg.norm(W - previous @ (previous.T @ W)) < tol:
            break
    return W, alpha, objective
