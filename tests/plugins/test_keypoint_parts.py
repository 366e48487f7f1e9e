"""The detector, the search, GMS and the histograms, each against something independent."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from biobench_plugins.keypoints import (
    detect_pores,
    extract_patches,
    gms_inliers,
    lanes,
    mutual_neighbours,
    pack,
    sift_histograms,
)
from oracles import pore_peers
from oracles.skin import face, skin

ROOT = Path(__file__).parents[2]
CONTRIB = ROOT / ".venv-contrib" / "bin" / "python"
quick = settings(max_examples=25, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32 - 1)


def as_set(keypoints):
    return {(x, y, round(sigma, 3)) for x, y, sigma in keypoints.tolist()}


@quick
@given(seeds, st.integers(3, 90), st.integers(3, 90))
def test_the_detector_finds_what_scipy_and_scikit_image_find(seed, width, height):
    grey = face(skin(seed, width, height), "grey").image
    assert as_set(detect_pores(grey)) == as_set(pore_peers.detect(grey))


def test_the_detector_agrees_with_them_on_a_real_face(shared):
    photo = next((shared / "data/london/neutral_front").glob("090_*.jpg"))
    grey = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)[500:850, 500:800]
    ours, theirs = as_set(detect_pores(grey)), as_set(pore_peers.detect(grey))
    assert len(theirs) > 500
    assert len(ours ^ theirs) <= 2  # float32 may decide a near tie the other way


@pytest.mark.parametrize("sigma", pore_peers.SIGMAS[[2, 4, 6]])
def test_a_dark_spot_is_found_at_its_place_and_scale_and_a_bright_one_is_not(sigma):
    y, x = np.mgrid[:60, :80]
    spot = np.rint(100 * np.exp(-((x - 50) ** 2 + (y - 20) ** 2) / (2 * sigma**2)))
    dark, bright = (detect_pores((128 + sign * spot).astype(np.uint8), 0.1) for sign in (-1, 1))
    np.testing.assert_allclose(dark, [[50, 20, sigma]], rtol=1e-6)
    assert not len(bright)


def test_a_patch_is_centred_and_repeats_the_border():
    image = np.full((40, 60), 200, np.uint8)
    image[0, 0], image[30, 20] = 7, 9
    corner, inner = extract_patches(image, np.array([[0, 0, 1], [20, 30, 1]]), 9, support=9)[..., 0]
    assert (corner[:5, :5] == 7).all() and (corner[5:] == 200).all()
    assert np.argwhere(inner == 9).tolist() == [[4, 4]]


@quick
@given(seeds, st.integers(1, 1100), st.integers(1, 150), st.sampled_from([1, 5, 32, 61]))
def test_hamming_search_equals_bfmatcher_ties_included(seed, rows, columns, depth):
    random = np.random.default_rng(seed)
    first, second = (random.integers(0, 256, (n, depth), np.uint8) for n in (rows, columns))
    expected = pore_peers.cross_checked(first, second)
    np.testing.assert_array_equal(mutual_neighbours(pack(first), pack(second)), expected)


@quick
@given(
    seeds,
    st.integers(1, 1100),
    st.integers(1, 150),
    st.sampled_from([1, 7, 128]),
    st.sampled_from(["float32", "bfloat16"]),
)
def test_l2_search_equals_the_full_distance_matrix(seed, rows, columns, depth, precision):
    random = np.random.default_rng(seed)  # small integers are exact in either precision, and tie
    first, second = (random.integers(-9, 9, (n, depth)).astype("f4") for n in (rows, columns))
    distances = cdist(first, second)
    expected = [[i, j] for i, j in enumerate(distances.argmin(1)) if distances[:, j].argmin() == i]
    assert mutual_neighbours(pack(first, precision), pack(second, precision)).tolist() == expected


def test_l2_search_equals_bfmatcher_and_bfloat16_nearly_does():
    first, second = np.random.default_rng(0).normal(size=(2, 700, 128)).astype(np.float32)
    expected = pore_peers.cross_checked(first, second)
    np.testing.assert_array_equal(mutual_neighbours(pack(first), pack(second)), expected)
    rough = mutual_neighbours(pack(first, "bfloat16"), pack(second, "bfloat16"))
    assert len(set(map(tuple, rough)) & set(map(tuple, expected))) > 0.95 * len(expected)


def test_descriptors_that_differ_in_kind_or_are_not_finite_are_refused():
    with pytest.raises(ValueError, match="finite"):
        pack(np.array([[1, np.nan]]))
    with pytest.raises(ValueError, match="differ"):
        mutual_neighbours(pack(np.ones((3, 8))), pack(np.ones((3, 9))))


def test_the_kernels_give_the_same_on_a_cpu_without_avx512(tmp_path):
    chosen = "l2_search or hamming_search or agreement_equals or (eager_torch and 42)"
    environment = os.environ | {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    others = ("test_keypoint_networks.py", "test_skinmatch.py")
    files = [__file__, *(str(Path(__file__).with_name(name)) for name in others)]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, *files]
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


# On such a CPU, the chosen tests have just run that code themselves.
test_the_kernels_give_the_same_on_a_cpu_without_avx512.__test__ = lanes.WIDTH == 32


def moving_matches(seed, size, other_size, count):
    """Half of the matches follow one motion. Points lie on pixels, the last ones included."""
    random = np.random.default_rng(seed)
    points = random.integers(0, size, (count, 2))
    points[:20] = np.array(size) - 1
    others = points / size * other_size * 0.9 + random.normal(size=(count, 2)) * 3
    others[count // 2 :] = random.integers(0, other_size, (count - count // 2, 2))
    return points, size, np.clip(others, 0, np.array(other_size) - 1).round(), other_size


@pytest.mark.skipif(not CONTRIB.exists(), reason="needs OpenCV contrib in .venv-contrib")
def test_gms_equals_opencv_contribs():
    shapes = [(400, 400), (640, 200), (123, 517), (1400, 1200)]
    cases = [
        (*moving_matches(count, size, other_size, count), threshold)
        for size in shapes
        for other_size in shapes
        for count, threshold in [(600, 6.0), (1500, 4.0), (4000, 6.0)]
    ]
    oracle = [CONTRIB, ROOT / "tests/oracles/contrib_gms.py"]
    text = json.dumps(cases, default=np.ndarray.tolist)
    answers = json.loads(subprocess.check_output(oracle, input=text, text=True))
    assert min(map(len, answers)) > 0
    for case, expected in zip(cases, answers, strict=True):
        assert np.flatnonzero(gms_inliers(*case)).tolist() == expected


def test_gms_keeps_a_common_motion_and_drops_the_rest():
    kept = gms_inliers(*moving_matches(0, (640, 200), (300, 500), 4000))
    assert kept[:2000].mean() > 0.6 and kept[2000:].mean() < 0.02


@pytest.mark.parametrize("outside", [-1.0, 100.0, 1e30, np.nan])
def test_gms_drops_points_outside_the_image(outside):
    inside, strays = np.full((50, 2), 99.0), np.full((50, 2), outside)
    assert gms_inliers(inside, (100, 100), inside, (100, 100)).all()
    assert not gms_inliers(inside, (100, 100), strays, (100, 100)).any()
    assert not gms_inliers(strays, (100, 100), inside, (100, 100)).any()


@pytest.mark.parametrize("cells", [4, 8])
def test_sift_histograms_follow_their_definition(cells):
    patch = face(skin(0, 26, 26), "grey").image
    down, across = (gradient[1:-1, 1:-1] for gradient in np.gradient(patch.astype(float)))
    position = (np.arange(24) + 0.5) / 24
    in_cell = np.maximum(0, 1 - abs(position[:, None] * cells - 0.5 - np.arange(cells)))
    in_cell *= np.exp(-((position[:, None] - 0.5) ** 2) / (2 * 0.5**2))
    offset = (np.arctan2(down, across)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4
    in_bin = np.maximum(0, 1 - abs(offset)) * np.hypot(down, across)[..., None]
    expected = np.einsum("yi,xj,yxb->ijb", in_cell, in_cell, in_bin).ravel()
    expected = np.minimum(expected / np.linalg.norm(expected), 0.2)
    found = sift_histograms(patch[None, ..., None], cells)[0]
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), atol=1e-3)
