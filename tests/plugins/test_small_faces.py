"""The parts of `fusion`, against slow versions of their definitions."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

import biobench
from biobench import Face
from biobench_plugins.extractors import fisher, lpq
from biobench_plugins.extractors.mixture import Mixture
from biobench_plugins.extractors.mlbp import MultiscaleLBP
from biobench_plugins.learners.wccn import WCCN
from biobench_plugins.smoothing import gaussian_rows

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(0, 256, (64, 64), np.uint8)
FRONTAL = np.array([(100, 130), (300, 130), (200, 250), (120, 330), (280, 330)], float)


@pytest.mark.parametrize("window", [3, 7])
def test_lpq_codes_are_the_signs_of_a_fourier_transform(window):
    found, reach = lpq.codes(np.float32(GREY)[None], window)[0], window // 2
    for y, x in RANDOM.integers(reach, 64 - reach, (50, 2)):
        block = GREY[y - reach : y + reach + 1, x - reach : x + reach + 1]
        spectrum = np.fft.fft2(np.fft.ifftshift(block))[(0, 1, 1, 1), (1, 0, 1, -1)]
        signs = spectrum.view(float) > 0.05
        assert found[y, x] == np.packbits(signs, bitorder="little")


def test_mlbp_counts_each_scales_uniform_patterns():
    extractor = MultiscaleLBP(mirror=False, cells=16)
    smooth = np.pad(gaussian_filter(GREY / 1.0, 0.6), 2, mode="edge")
    ring = [(0, 2), (1, 1), (2, 0), (1, -1), (0, -2), (-1, -1), (-2, 0), (-1, 1)]
    bits = np.array([np.roll(smooth, (-y, -x), (0, 1)) > smooth + 0.01 for y, x in ring])
    irregular = ((bits != np.roll(bits, 1, axis=0)).sum(axis=0) > 2)[2:-2, 2:-2]
    counts, pool = irregular.reshape(16, 4, 16, 4).sum((1, 3)), gaussian_rows(16, 16, 0.47)
    found = extractor.describe(np.float32(GREY)[None])[0, ..., 2 * 59 - 1] ** 2
    np.testing.assert_allclose(found[2:-2, 2:-2], (pool @ counts @ pool.T)[2:-2, 2:-2], atol=1e-3)


@pytest.mark.parametrize("kind", [MultiscaleLBP, lpq.LPQ])
def test_a_face_and_its_mirror_image_get_the_same_features(kind):
    faces = [Face(each, FRONTAL) for each in (GREY, GREY[:, ::-1], GREY[::-1])]
    plain, mirrored, other = kind().extract(faces)
    np.testing.assert_allclose(plain, mirrored, atol=1e-4)
    assert not np.allclose(plain, other, atol=0.01)
    assert not np.allclose(*kind(mirror=False).extract(faces[:2]), atol=0.01)


def test_wccn_without_shrinkage_has_the_metric_of_lda():
    y = np.arange(300) // 3
    X = (RANDOM.normal(size=(100, 6))[y] + RANDOM.normal(size=(300, 6))) @ RANDOM.random((6, 6))
    ours = WCCN(shrinkage=1e-12).fit(X, y).components_
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(X, y).scalings_
    np.testing.assert_allclose(ours.T @ ours, theirs @ theirs.T * 200 / 300, rtol=1e-4)


@pytest.mark.slow
def test_fusion_beats_the_papers_method_on_the_development_faces(shared, scratch):
    table = biobench.run("lfwcrop-dev", "fusion", data={"lfwcrop": shared / "data/lfwcrop"})
    assert table["accuracy"][0] > 0.86


def test_a_window_of_root_sift_equals_its_definition():
    windows = fisher.root_sift(GREY).reshape(2, 30, 30, 8, 4, 4)
    for scale, cell in enumerate((3, 4)):
        dy, dx = np.gradient(gaussian_filter(GREY / 1.0, cell / 5, truncate=6))
        expected = np.zeros((8, 4, 4))
        for y, x in np.ndindex(64, 64):
            down, across = (
                (1 - abs((at - middle) / cell - np.arange(-1.5, 2))).clip(0)
                for at, middle in ((y, 22.5), (x, 36.5))
            )
            lower, share = divmod(np.degrees(np.arctan2(dy[y, x], dx[y, x])) / 45 + 4, 1)
            for direction, weight in ((lower, 1 - share), (lower + 1, share)):
                length = weight * np.hypot(dx[y, x], dy[y, x])
                expected[int(direction) % 8] += length * np.outer(down, across)
        np.testing.assert_allclose(
            windows[scale, 10, 17] ** 2, expected / expected.sum(), atol=1e-4
        )


def test_the_mixture_finds_what_scikit_learn_finds():
    centres = np.array([(0, 0), (6, 0), (0, 3)])
    points = centres[np.arange(3000) % 5 % 3] + RANDOM.normal(size=(3000, 2)) * (1.5, 0.6)
    points[:3] = centres + 0.5
    ours = Mixture.fitted(points, 3)
    theirs = GaussianMixture(3, covariance_type="tied", means_init=centres).fit(points)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=0.05)
    np.testing.assert_allclose(ours.shares, theirs.weights_, atol=0.01)
    floor = 0.01 * points.var(axis=0)
    np.testing.assert_allclose(ours.variances - floor, theirs.covariances_.diagonal(), rtol=0.03)


def test_a_fisher_vector_is_the_slope_of_the_log_likelihood():
    points = RANDOM.normal(size=(700, 3))
    mixture = Mixture(RANDOM.normal(size=(4, 3)), np.array([0.5, 1, 2]), np.arange(1, 5) / 10)

    def likelihood(means):
        each = [multivariate_normal(mean, mixture.variances).logpdf(points) for mean in means]
        return logsumexp(np.transpose(each), axis=1, b=mixture.shares).sum()

    steps = 1e-5 * np.eye(12).reshape(12, 4, 3)
    slopes = [(likelihood(mixture.means + s) - likelihood(mixture.means - s)) / 2e-5 for s in steps]
    expected = np.reshape(slopes, (4, 3)) * np.sqrt(mixture.variances / mixture.shares[:, None])
    np.testing.assert_allclose(mixture.gradients(points), expected, rtol=1e-5)


def test_fisher_vectors_ignore_a_mirror_and_move_little_with_rounding():
    images = gaussian_filter(RANDOM.normal(size=(6, 64, 64)), (0, 2, 2)) * 200 + 128
    images[:, :20] = 255
    faces, nudged = ([Face(each * k, FRONTAL) for each in images] for k in (1, 1 + 1e-6))
    extractor = fisher.Fisher(gaussians=16).fit(faces, None)
    plain, other, mirrored = extractor.extract([*faces[:2], Face(images[0, :, ::-1], FRONTAL)])
    np.testing.assert_allclose(plain, mirrored, atol=1e-3)
    again = fisher.Fisher(gaussians=16).fit(nudged, None).extract(nudged[:2])
    assert again[0] @ again[1] == pytest.approx(plain @ other, abs=float(plain @ plain) / 1000)


@pytest.mark.parametrize("count", [1, 3])
def test_blank_training_faces_give_numbers(count):
    blank = [Face(np.full((64, 64), 90, np.uint8), FRONTAL)] * count
    extractor = fisher.Fisher().fit(blank, None)
    assert np.isfinite(extractor.extract([*blank, Face(GREY, FRONTAL)])).all()
