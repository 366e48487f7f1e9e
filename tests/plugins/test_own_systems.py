"""The parts of `fusion` and `skinmatch`, against slow versions of their definitions."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, maximum_filter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import biobench
from biobench import Face
from biobench_plugins.extractors import lpq
from biobench_plugins.extractors.mirrored import gaussian_rows
from biobench_plugins.extractors.mlbp import MultiscaleLBP
from biobench_plugins.learners.wccn import WCCN
from biobench_plugins.matchers.skinmatch import SkinMatch
from biobench_plugins.skin import scoring, unwrapping
from biobench_plugins.training.loss import block_loss
from biobench_plugins.training.run import train_on
from biobench_plugins.training.settings import Settings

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
    assert table["accuracy"][0] > 0.82


def test_agreement_equals_its_definition():
    probe, reference = (scoring.as_stored(RANDOM.normal(size=(32, 48, 6))) for _ in range(2))
    probe[:16, :16] = probe[20:23] = 0
    p, r = ((np.uint32(each) << 16).view(np.float32) for each in (probe, reference))
    padded, (down, across) = np.pad(r, ((12, 12), (16, 16), (0, 0))), (24, 32)
    sums = np.array(
        [
            [padded[y : y + down, x : x + across] @ p[y, x] for x in range(0, 48, 2)]
            for y in range(0, 32, 2)
        ]
    )
    for _ in range(3):
        sums = sums.reshape(len(sums) // 2, 2, -1, 2, down, across).sum((1, 3))
        sums = maximum_filter(sums, (1, 1, 3, 3), mode="nearest")
    sums -= sums.mean((2, 3), keepdims=True)
    peaks, places = sums.max((2, 3)).ravel(), np.argwhere(np.ones((2, 3)))[:, ::-1]
    places = 16 * (places - np.average(places, 0, peaks))
    blocks = np.pad(sums.reshape(6, down, across), ((0, 0), (9, 9), (9, 9)))

    def total(warp):
        shifts = np.rint(places @ warp.reshape(2, 2).T).astype(int) + 9
        return sum(
            b[y : y + down, x : x + across] for b, (x, y) in zip(blocks, shifts, strict=True)
        )

    given = scoring.as_probe(probe), scoring.as_reference(reference)
    expected = max(total(warp).max() for warp in scoring.WARPS) + peaks.sum() / 2
    assert scoring.agreement(*given) == (pytest.approx(expected, 1e-4), p[::2, ::2].any(2).sum())
    assert scoring.agreement(*given, affine=False)[0] == pytest.approx(peaks.sum() / 2, 1e-4)


@given(st.floats(-0.3, 0.3), st.floats(-0.4, 0.4))
def test_a_spot_is_unwrapped_to_where_the_pose_says(nose, roll):
    turn = cv2.getRotationMatrix2D((200, 230), np.degrees(roll), 1)
    landmarks = FRONTAL + np.outer(np.arange(5) == 2, (200 * nose, 0))
    landmarks = landmarks @ turn[:, :2].T + turn[:, 2]
    spot, image = (
        np.rint(turn @ (200 - np.sign(nose) * 50, 220, 1)),
        np.full((460, 400, 3), 180, "u1"),
    )
    cv2.circle(image, spot.astype(int).tolist(), 2, (60, 60, 60), -1)
    skin = gaussian_filter(unwrapping.unwrap(Face(image, landmarks))[..., 0], 2)
    found = np.unravel_index(skin.argmin(), skin.shape)[::-1]
    np.testing.assert_allclose(found, unwrapping.Pose.of(landmarks).on_map(spot[None])[0], atol=1.5)


@pytest.mark.parametrize("shape", [(1, 1), (5, 7), (300, 2), (460, 400)])
@pytest.mark.parametrize("landmarks", [FRONTAL, np.zeros((5, 2))])
def test_a_black_or_tiny_face_scores_a_number(shape, landmarks):
    matcher = SkinMatch()
    black, noisy = (
        matcher.template(Face(RANDOM.integers(0, top, (*shape, 3), np.uint8), landmarks))
        for top in (1, 256)
    )
    scores = matcher.compare([black, noisy], [black, noisy])
    assert np.isfinite(scores).all()
    assert not scores[0].any()
    assert not scores[:, 0].any()


def test_the_loss_is_low_only_where_the_crops_show_the_same_skin():
    references = torch.tensor(RANDOM.normal(size=(2, 3, 28, 28, 16)), dtype=torch.float32)
    probes = references[:, :, 4:24, 4:24]
    assert block_loss(probes, references) < 0.01
    assert block_loss(probes.roll(1, dims=1), references) > 5


@pytest.mark.slow
def test_training_gives_weights_that_match_and_name_their_subjects(scratch):
    training = biobench.training_set("synthetic-gallery", jobs=0)
    training = replace(training, subjects=training.subjects[:3], faces=training.faces[:3])
    settings = Settings.of("skinmatch", steps=40, batch=3)
    report = train_on("skinmatch", training, training, scratch / "out", settings)
    matcher = SkinMatch(weights=report["weights"])
    assert matcher.provenance().training_subjects == tuple(training.subjects)
    sides = [[matcher.template(f[view]) for f in training.faces] for view in ("smiling", "front")]
    assert matcher.compare(*sides).argmax(axis=1).tolist() == [0, 1, 2]
