import numpy as np
import pytest
from sklearn.decomposition import PCA

from biobench_plugins.steps.pca import principal_axes


def centred(rows, columns, rank=None):
    random = np.random.default_rng(0)
    rank = rank or min(rows, columns)
    X = (
        random.normal(size=(rows, rank))
        / np.arange(1, rank + 1) ** 0.6
        @ random.normal(size=(rank, columns))
    )
    return (X - X.mean(axis=0)).astype(np.float32)


@pytest.mark.parametrize("shape", [(50, 300), (700, 900), (900, 400), (1700, 1800)])
def test_equals_an_exact_pca(shape):
    X = centred(*shape)
    axes, spread = principal_axes(X, 30)
    exact = PCA(30, svd_solver="full").fit(X.astype(float))
    np.testing.assert_allclose(spread**2, exact.explained_variance_, rtol=1e-3)
    np.testing.assert_allclose(abs(np.sum(axes.T * exact.components_, axis=1)), 1, atol=5e-3)


@pytest.mark.parametrize("shape", [(40, 60), (500, 600)])
def test_leaves_out_axes_without_variance(shape):
    assert principal_axes(centred(*shape, rank=7), 30)[0].shape == (shape[1], 7)
    assert principal_axes(np.zeros(shape, np.float32), 30)[0].shape == (shape[1], 0)


def test_one_overwhelming_feature_hides_no_other():
    X = centred(600, 400)
    X[:, 0] *= 2e4
    exact = PCA(50, svd_solver="full").fit(X.astype(float)).explained_variance_
    np.testing.assert_allclose(principal_axes(X, 50)[1] ** 2, exact, rtol=1e-3)
