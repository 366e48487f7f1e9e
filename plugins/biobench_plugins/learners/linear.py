"""What the learners of one linear map share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from biobench import Array, InputError, check_parameters, warn

FLOATS = (np.float64, np.float32)


class LinearLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """After `fit`, `components_` is the (n_components, n_features) map."""

    n_components: int | None

    def fit(self, X: Array, y: Array, pairs: Array | None = None) -> Self:
        """`y` names each row's subject. For `pairs`, see `genuine_pairs`."""
        check_parameters(self)
        X, y = validate_data(self, X, y, dtype=FLOATS, ensure_min_samples=2)
        subjects = subject_indices(y)
        count = capped(self.n_components or X.shape[1], X.shape[1])
        self.components_ = self._learn(X, subjects, genuine_pairs(subjects, pairs), count)
        self._n_features_out = count
        return self

    def transform(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        return X @ self.components_.T.astype(X.dtype)

    @abstractmethod
    def _learn(self, X: Array, subjects: Array, genuine: Array, count: int) -> Array: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def subject_indices(y: Array) -> Array:
    names, indices = np.unique(y, return_inverse=True)
    if len(names) < 2:
        raise InputError("learning needs two subjects or more, and there is 1 class")
    return indices


def genuine_pairs(subjects: Array, pairs: Array | None) -> Array:
    """Those of the (m, 2) `pairs` of rows that show one subject.

    Without `pairs`, each subject's first row is paired with each of its others.
    """
    if pairs is None:
        first = np.unique(subjects, return_index=True)[1]
        pairs = np.column_stack([first[subjects], np.arange(len(subjects))])
    left, right = np.asarray(pairs).T
    genuine = np.asarray(pairs)[(subjects[left] == subjects[right]) & (left != right)]
    if not len(genuine):
        raise InputError("learning needs a subject with two samples, and there is none")
    return genuine


def capped(n_components: int, available: int) -> int:
    if n_components > available:
        warn(f"n_components={n_components} is capped at the dimensions that the features have")
    return min(n_components, available)


def discriminant_basis(X: Array, subjects: Array, shrinkage: float = 1e-3) -> Array:
    """All of LDA's axes as rows, the best first. Along each, a subject's own variance is 1."""
    centred = X - X.mean(axis=0, dtype=float)
    means = scipy.sparse.csr_array((np.ones(len(X)), (subjects, np.arange(len(X))))) @ centred
    own = centred - (means / np.bincount(subjects)[:, None])[subjects]
    total, within = (rows.T @ rows / (len(X) - len(means)) for rows in (centred, own))
    # With fewer samples than dimensions, `within` is singular.
    within += np.eye(len(within)) * (shrinkage * np.trace(total) / len(total) or 1)
    return scipy.linalg.eigh(total, within)[1].T[::-1]


def lowest_axes(matrix: Array, count: int) -> Array:
    """The eigenvectors of the smallest eigenvalues, as columns.

    Few samples leave many eigenvalues equal, and rounding would choose among them differently on
    each CPU. Those that lie along the first features, which PCA has sorted, are taken instead.
    """
    values, axes = np.linalg.eigh(matrix)
    tied = np.flatnonzero(abs(values - values[count - 1]) <= 1e-6 * np.ptp(values))
    equals = axes[:, tied]
    axes[:, tied] = equals @ np.linalg.eigh(equals.T * np.arange(len(matrix)) @ equals)[1]
    return axes[:, :count]


def minimise(
    loss: Callable[[Array], tuple[float, Array]], start: Array, max_iter: int, tol: float
) -> tuple[Array, int]:
    """L-BFGS on a matrix; `loss` also returns its gradient. Returns the matrix and the steps."""

    def flat(vector: Array) -> tuple[float, Array]:
        value, gradient = loss(vector.reshape(start.shape).astype(np.float32))
        return value, gradient.ravel().astype(float)

    options = {"maxiter": max_iter, "ftol": tol, "gtol": 1e-9}
    # numpy's and SciPy's thread pools slow each other down, and the blocks are too small to share.
    with threadpool_limits(1, "blas"):
        found = scipy.optimize.minimize(
            flat, start.ravel(), jac=True, method="L-BFGS-B", options=options
        )
    return found.x.reshape(start.shape), found.nit
