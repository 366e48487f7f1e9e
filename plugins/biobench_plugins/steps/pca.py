"""Principal components in float32, by subspace iteration where an exact answer would be slow.

scikit-learn's exact solver is many times slower, and its randomised one is rough enough in the last
axes to move the scores of a learner that follows.
"""

from dataclasses import dataclass

import numpy as np

from biobench import Array, Count, InputError, warn

_SPARE_DIRECTIONS = 60
_ITERATIONS = 6
_FLOAT32_RANGE = 1e-5  # of variances; features that span more get the exact answer


@dataclass
class PCA:
    n_components: Count = 100
    whiten: bool = False

    most_training_rows = 20_000

    def fit(self, X: Array, y: Array | None = None) -> PCA:
        """Centres `X` in place, since it may be the largest array of a run."""
        if len(X) < 2:
            raise InputError("PCA needs two training faces, and the others failed")
        self.mean_ = X.mean(axis=0, dtype=float).astype(np.float32)
        X -= self.mean_
        axes, spread = principal_axes(X, self.n_components)
        if not len(spread):
            raise InputError("its features are the same for all training faces")
        if len(spread) < self.n_components:
            warn(
                f"PCA keeps fewer than {self.n_components} dimensions, as the training faces span "
                "no more"
            )
        self.axes_ = axes / spread if self.whiten else axes
        return self

    def transform(self, X: Array) -> Array:
        return (X - self.mean_) @ self.axes_


def principal_axes(centred: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` axes as columns, and the standard deviation along each.

    Axes along which the data does not vary are left out.
    """
    is_wide = len(centred) < centred.shape[1]
    rows = centred if is_wide else centred.T  # all the work is done along the shorter side
    squares, basis = _by_iteration(rows, count + _SPARE_DIRECTIONS)
    if len(squares) < count or squares[-count] < _FLOAT32_RANGE * squares[-1]:
        exact = rows.astype(float)
        squares, basis = np.linalg.eigh(exact @ exact.T)
    singular = np.sqrt(squares[::-1].clip(0))
    singular = singular[singular > 1e-5 * singular.max(initial=0)][:count]
    axes = basis[:, ::-1][:, : len(singular)]
    if is_wide:
        axes = centred.T @ (axes / singular).astype(np.float32)
    return axes.astype(np.float32), (singular / np.sqrt(len(centred) - 1)).astype(np.float32)


def _by_iteration(rows: Array, width: int) -> tuple[Array, Array]:
    """The leading eigenvalues, in rising order, and eigenvectors of rows · rowsᵀ."""
    gram = rows @ rows.T if len(rows) < 3 * _ITERATIONS * width else None  # where that is less work
    if gram is not None and len(rows) <= 3 * width:
        return np.linalg.eigh(gram.astype(float))
    product = np.random.default_rng(0).standard_normal((len(rows), width), np.float32)
    for _ in range(_ITERATIONS):
        basis = _orthonormal(product)
        product = rows @ (rows.T @ basis) if gram is None else gram @ basis
    squares, turn = np.linalg.eigh(basis.T.astype(float) @ product)
    return squares, basis @ turn


def _orthonormal(columns: Array) -> Array:
    """From the small Gram matrix, which is several times faster than a QR decomposition."""
    wide = columns.astype(float)
    squares, turn = np.linalg.eigh(wide.T @ wide)
    kept = squares > 1e-14 * squares.max(initial=0)
    return (wide @ (turn[:, kept] / np.sqrt(squares[kept]))).astype(np.float32)
