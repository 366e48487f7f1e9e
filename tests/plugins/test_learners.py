import tracemalloc

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, cosine
from scipy.stats import ortho_group
from sklearn.neighbors import NeighborhoodComponentsAnalysis, kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from biobench import BiobenchWarning, InputError, unit_length
from biobench_plugins.learners.all_pairs import Distances
from biobench_plugins.learners.csml import CSML
from biobench_plugins.learners.dmml import DMML
from biobench_plugins.learners.lmnn import LMNN
from biobench_plugins.learners.mdmml import MDMML
from biobench_plugins.learners.mse import MSE
from biobench_plugins.learners.nca import NCA
from biobench_plugins.learners.neighbours import nearest
from objectives import lmnn_loss, nca_error


def people(count, dimensions, images=2, seed=0):
    """All first images, then all second ones, and so on."""
    random = np.random.default_rng(seed)
    noise = random.normal(size=(images, count, dimensions)) * np.linspace(0.4, 1.6, dimensions)
    X = (random.normal(size=(count, dimensions)) + noise).reshape(-1, dimensions)
    return X @ ortho_group.rvs(dimensions, random_state=seed), np.tile(np.arange(count), images)


def marginal(own, other, k):
    """For each i, the k nearest j ≠ i."""
    return [[j for j in np.argsort(row) if j != i][:k] for i, row in enumerate(cdist(own, other))]


def papers_matrix(X, k):
    x, y = np.split(X, 2)
    D = sum(np.outer(a - b, a - b) for a, b in zip(x, y, strict=True)) / len(x)
    for own, other in ((x, y), (y, x)):
        for i, row in enumerate(marginal(own, other, k)):
            D -= sum(np.outer(own[i] - other[j], own[i] - other[j]) for j in row) / (len(x) * k)
    return D


def assert_same_subspace(first, second):
    assert scipy.linalg.subspace_angles(first, second).max() < 1e-3


@given(st.lists(st.integers(0, 4), min_size=1, max_size=25), st.integers(1, 8), st.booleans())
def test_neighbours_equal_a_full_sort(subjects, k, same):
    y, X = np.array(subjects), np.random.default_rng(len(subjects)).normal(size=(len(subjects), 3))
    expected = [
        [i, j]
        for i, row in enumerate(cdist(X, X))
        for j in [j for j in np.argsort(row) if j != i and (y[i] == y[j]) == same][:k]
    ]
    assert nearest(X, y, k, same=same).tolist() == expected


@pytest.mark.parametrize("k", [1, 5])
def test_dmml_solves_equation_9(k):
    X, y = people(60, 12)
    W = DMML(4, k).fit(X, y).components_.T
    assert_same_subspace(W, np.linalg.eigh(papers_matrix(X, k))[1][:, :4])
    np.testing.assert_allclose(W.T @ W, np.eye(4), atol=1e-9)


def test_dmml_follows_the_given_pairs():
    X, y = people(40, 8)
    order = np.random.default_rng(0).permutation(80)
    place = np.argsort(order)
    pairs = np.vstack([place.reshape(2, -1).T, [(place[0], place[41])]])  # and one impostor pair
    shuffled = DMML(3).fit(X[order], y[order], pairs)
    assert_same_subspace(shuffled.components_.T, DMML(3).fit(X, y).components_.T)


def test_mdmml_follows_algorithm_1():
    views = [people(50, 10, seed=seed)[0] * scale for seed, scale in ((0, 1), (1, 1.5), (2, 0.7))]
    learner = MDMML(4, rotate=False, r=2).fit(views, people(50, 10)[1])
    D = [papers_matrix(view, 5) for view in views]
    c = -1.01 * min(np.linalg.eigvalsh(matrix)[0] for matrix in D)
    D, alpha = [matrix + c * np.eye(10) for matrix in D], np.full(3, 1 / 3)
    for _ in range(50):
        W = np.linalg.eigh(sum(a**2 * matrix for a, matrix in zip(alpha, D, strict=True)))[1][:, :4]
        alpha = np.array([1 / np.trace(W.T @ matrix @ W) for matrix in D])
        alpha /= alpha.sum()
    np.testing.assert_allclose(learner.alpha_, alpha, atol=1e-5)
    expected = np.hstack(
        [a**0.5 * unit_length(view @ W) for a, view in zip(alpha, views, strict=True)]
    )
    found = learner.transform(views)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-4)


@given(st.integers(0, 1000), st.floats(1.1, 10), st.sampled_from([MDMML, MSE]))
def test_the_multiview_objective_never_rises(seed, r, learner):
    views = [people(15, 5 + view, seed=seed + view)[0] * (1 + view) for view in range(3)]
    fitted = learner(3, r=r).fit(views, people(15, 5)[1])
    assert (np.diff(fitted.objective_) <= 1e-9 * fitted.objective_[0]).all()
    assert fitted.alpha_.sum() == pytest.approx(1)


def test_mdmml_undoes_a_turn_of_a_views_axes():
    X, y = people(50, 10)
    views = [X, X @ ortho_group.rvs(10, random_state=5)]
    first, second = np.hsplit(MDMML(4).fit(views, y).transform(views), 2)
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_mse_is_the_spectral_embedding_where_a_linear_map_can_reach_it():
    X = np.random.default_rng(0).normal(size=(30, 40))
    distances = kneighbors_graph(X, 5, mode="distance").toarray() ** 2
    graph = np.exp(-distances / distances[distances > 0].mean()) * (distances > 0)
    laplacian = scipy.sparse.csgraph.laplacian(np.maximum(graph, graph.T), normed=True)
    centred = scipy.linalg.null_space(np.ones((1, 30)))
    expected = centred @ np.linalg.eigh(centred.T @ laplacian @ centred)[1][:, :4]
    assert_same_subspace(MSE(4).fit_transform([X]), expected)


@pytest.mark.parametrize("images", [2, 4])
@pytest.mark.parametrize(
    ("learner", "literal"), [(NCA(), lambda Z, y: nca_error(Z, y) - 1), (LMNN(), lmnn_loss)]
)
def test_loss_and_gradient_equal_the_definition(learner, literal, images):
    Z, y = people(55, 3, images)  # more rows than one block has
    Z, y = Z[np.argsort(y)], np.sort(y)
    distances = Distances(Z.astype(np.float32))
    value = learner._loss(distances, nearest(Z, y, 5, same=True), y)
    assert value / len(Z) == pytest.approx(literal(Z, y), rel=1e-4)
    for direction in np.random.default_rng(1).normal(size=(3, *Z.shape)):
        slope = (literal(Z + 1e-6 * direction, y) - literal(Z - 1e-6 * direction, y)) / 2e-6
        assert np.sum(distances.gradient() * direction) / len(Z) == pytest.approx(slope, rel=2e-3)


@pytest.mark.parametrize(
    ("count", "dimensions", "images", "kept"), [(200, 30, 2, 10), (80, 20, 4, 3)]
)
def test_nca_is_no_worse_than_scikit_learns(count, dimensions, images, kept):
    X, y = people(count, dimensions, images)
    X = unit_length(X)
    theirs = NeighborhoodComponentsAnalysis(kept).fit_transform(X, y)
    assert nca_error(NCA(kept).fit_transform(X, y), y) <= nca_error(theirs, y) + 0.005


@pytest.mark.parametrize("learner", [DMML(30), MDMML(30), CSML(30, max_iter=3)])
def test_rounding_does_not_choose_among_the_axes_that_few_samples_leave_open(learner):
    X, y = people(8, 60)
    unseen, noise = np.split(np.random.default_rng(0).normal(size=(32, 60)), 2)
    first, second = (learner.fit(own, y).transform(unseen) for own in (X, X + 1e-7 * noise))
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=1e-3)


def test_lmnn_reaches_the_minimum_that_a_search_without_gradients_finds():
    X, y = people(20, 3, 3)
    best = scipy.optimize.minimize(
        lambda A: lmnn_loss(X @ A.reshape(3, 3), y), np.eye(3).ravel(), method="Powell"
    )
    assert lmnn_loss(LMNN(3).fit_transform(X, y), y) <= best.fun * 1.003


def test_csml_stops_at_a_maximum_of_its_definition():
    X, y = people(25, 12)
    x, other = np.split(X, 2)
    impostors = marginal(unit_length(x), unit_length(other), 5)
    start = CSML(8, beta=1e6).fit(X, y).components_
    np.testing.assert_allclose(np.corrcoef(start @ X.T), np.eye(8), atol=1e-3)

    def objective(A):
        genuine = np.mean([1 - cosine(A @ x[i], A @ other[i]) for i in range(25)])
        impostor = np.mean(
            [1 - cosine(A @ x[i], A @ other[j]) for i in range(25) for j in impostors[i]]
        )
        return genuine - impostor - 2 * np.sum((A - start) ** 2)

    A = CSML(8, beta=2).fit(X, y).components_
    assert objective(A) > objective(start) + 0.02
    assert (
        abs(scipy.optimize.approx_fprime(A.ravel(), lambda a: objective(a.reshape(8, 12)))).max()
        < 5e-3
    )


@pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")
@pytest.mark.parametrize("learner", [NCA(2), LMNN(2), CSML(2), DMML(2)])
def test_scikit_learns_own_conformance_checks(learner):
    outcomes = check_estimator(learner, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("learner", [NCA, LMNN, CSML, DMML, MDMML, MSE])
def test_fewer_neighbours_and_dimensions_than_asked(learner):
    X, y = people(3, 4)
    with pytest.warns(BiobenchWarning, match="capped"):
        output = learner().fit(X, y).transform(X)
    assert output.shape == (6, 4)
    assert np.isfinite(output).all()
    with pytest.raises(InputError, match="k=0"):
        learner(k=0).fit(X, y)


@pytest.mark.parametrize(
    "learner", [NCA(max_iter=2), LMNN(max_iter=2), CSML(), DMML(), MDMML(), MSE()]
)
def test_no_matrix_of_all_pairs_is_held(learner):
    X, y = people(3000, 40)
    tracemalloc.start()
    learner.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2  # a quarter of one such matrix in float32
