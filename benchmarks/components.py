"""Each built-in on one core at two sizes, beside a library or else the rate of matrix products.

    python benchmarks/components.py LFWCROP LONDON

NCA and LMNN are in makeup.py, and the steps of the pore matchers in pore_steps.py.
"""

import argparse
import tempfile
import warnings
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import cv2
import numpy as np
import torch
from measuring import best, heading, row
from scipy.ndimage import correlate
from skimage.feature import fisher_vector, learn_gmm, local_binary_pattern
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import paired_cosine_distances
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import biobench
import makeup_script
from biobench.components.registry import METHOD_KINDS, registry
from biobench.faces.cutting import Cutter
from biobench.faces.preparation import Preparation
from biobench.faces.views import derive
from biobench_plugins.classifiers.svm import C_GRID
from biobench_plugins.detectors.yunet import yunet_weights
from biobench_plugins.keypoints import detect_pores
from biobench_plugins.matchers.psift import pore_sift
from biobench_plugins.steps.pca import principal_axes
from biobench_plugins.training.run import train_on
from biobench_plugins.training.settings import Settings

SIZES = (336, 3360)  # faces


def built(name):
    return resolve_name(registry().find(name, *METHOD_KINDS).component.target)()


def beside(name, peer, work_at, sizes=SIZES):
    """`work_at(size)` gives our call, and the peer's or else a count of operations."""
    cells = []
    for size in sizes:
        ours, theirs = work_at(size)
        seconds = best(ours, 0.25)[1]
        if callable(theirs):
            ratio = f"{best(theirs, 0.25)[1] / seconds:.1f}×"
        else:
            ratio = f"{theirs / RATE / seconds:.0%}"
        cells += [f"{seconds * 1e3:,.1f}", ratio]
    row(name, peer, *cells, *[""] * (4 - len(cells)))


def cell_counts(codes, count):
    cells = np.arange(64) * 6 // 64
    return np.bincount(((cells[:, None] * 6 + cells) * count + codes.astype(int)).ravel())


def plain_mlbp(image):
    sides = [(side, radius) for side in (image, image[:, ::-1]) for radius in (1, 2, 3)]
    return [cell_counts(local_binary_pattern(s, 8, r, "nri_uniform"), 59) for s, r in sides]


def plain_lpq(image):
    for side in (np.float32(image), np.float32(image[:, ::-1])):
        for window in (3, 7):
            wave = np.exp(-2j * np.pi * (np.arange(window) - window // 2) / window)
            pairs = (wave**0, wave), (wave, wave**0), (wave, wave), (wave, wave.conj())
            parts = [correlate(correlate(side + 0j, a[:, None]), b[None]) for a, b in pairs]
            signs = [half > 0 for part in parts for half in (part.real, part.imag)]
            cell_counts(sum(sign << bit for bit, sign in enumerate(signs)), 256)


def extractors(faces):
    peers = {name: ("scikit-image", each) for name, each in makeup_script.FEATURES.items()}
    peers |= {name: ("OpenCV", peers[name][1]) for name in ("sift", "tplbp")}
    peers |= {"mlbp": ("scikit-image", plain_mlbp), "lpq": ("SciPy", plain_lpq)}
    for name, (library, plain) in peers.items():
        extractor = built(name)
        seen = [derive(face, extractor.view) for face in faces]

        def work_at(size, extractor=extractor, seen=seen, plain=plain):
            return partial(extractor.extract, seen[:size]), lambda: [
                plain(f.image) for f in seen[:size]
            ]

        beside(f"`{name}`", library, work_at)


def fisher_vectors(faces):
    """The peer has the same windows, dimensions and Gaussians, and also finds the variances."""
    extractor, sift = built("fisher"), cv2.SIFT_create()
    seen = [derive(face, extractor.view) for face in faces[: SIZES[0]]]
    centres = np.arange(2.5, 62, 2)
    points = [cv2.KeyPoint(x, y, size, 0) for size in (2, 8 / 3) for y in centres for x in centres]

    def windows(image):
        found = sift.compute(np.ascontiguousarray(image), points)[1]
        return np.sqrt(found / (found.sum(axis=1, keepdims=True) + 1))

    sample = np.vstack([windows(face.image) for face in seen[:10]])
    pca = PCA(34).fit(sample)
    mixture = learn_gmm(pca.transform(sample), n_modes=256, gm_args={"covariance_type": "diag"})
    extractor.fit(seen, None)

    def plain(face):
        both = np.vstack([windows(face.image), windows(face.image[:, ::-1])])
        return fisher_vector(pca.transform(both), mixture)

    def work_at(size):
        return partial(extractor.extract, seen[:size]), lambda: [*map(plain, seen[:size])]

    beside("`fisher`, 10 and 100 faces", "OpenCV and scikit-image", work_at, (10, 100))


def fitted_steps(faces):
    sift = built("sift")
    raw = biobench.unit_length(np.sqrt(sift.extract([derive(face, sift.view) for face in faces])))
    raw -= raw.mean(axis=0)
    X, y = biobench.unit_length(raw @ principal_axes(raw, 100)[0]), np.arange(len(raw)) // 2

    def pca(size):
        return partial(principal_axes, raw[:size], 100), partial(PCA(100).fit, raw[:size])

    beside("PCA of SIFT", "scikit-learn", pca)
    peers = {
        "dmml": (
            "a script on scikit-learn",
            lambda n: partial(makeup_script.dmml, X[:n:2], X[1:n:2]),
        ),
        "wccn": (
            "scikit-learn's LDA",
            lambda n: partial(LinearDiscriminantAnalysis().fit, X[:n], y[:n]),
        ),
        "csml": ("products for its neighbours", lambda n: 2 * (n / 2) ** 2 * 100),
        "mdmml": ("the same, in four views", lambda n: 4 * 4 * (n / 2) ** 2 * 100),
        "mse": ("the same, in four views", lambda n: 4 * 2 * n**2 * 100),
    }
    for name, (peer, theirs) in peers.items():

        def fit(size, learner=built(name), theirs=theirs):  # noqa: B008
            views = [np.roll(X[:size], turn, axis=1) for turn in range(4)]
            given = views if getattr(learner, "multiview", False) else views[0]
            return partial(learner.fit, given, y[:size]), theirs(size)

        beside(f"`{name}`", peer, fit)
    search = GridSearchCV(LinearSVC(), {"C": C_GRID})
    peers = {
        "svm": search,
        "mkl": search,
        "nn": KNeighborsClassifier(1),
        "knn": KNeighborsClassifier(7),
    }
    for name, peer in (peers | {"cosine": None}).items():

        def classify(size, classifier=built(name), peer=peer):  # noqa: B008
            pairs = np.stack([X[:size], np.roll(X[:size], -1, axis=0)], axis=1)
            genuine = np.arange(size) % 2 == 0

            def ours():
                (classifier.fit([pairs], genuine) if peer else classifier).decision_function(
                    [pairs]
                )

            def theirs():
                distances = paired_cosine_distances(pairs[:, 0], pairs[:, 1])[:, None]
                return peer and peer.fit(distances, genuine).predict(distances)

            return ours, theirs

        beside(f"`{name}`", "scikit-learn", classify)


def plain_alignment(detector, path):
    image = cv2.imread(path)
    small = cv2.resize(image, (340, 340), interpolation=cv2.INTER_AREA)
    eyes = detector.detect(small)[1][0, 4:8].reshape(2, 2) * len(image) / 340
    degrees = np.degrees(np.arctan2(*(eyes[1] - eyes[0])[::-1]))
    turn = cv2.getRotationMatrix2D(eyes.mean(axis=0).tolist(), float(degrees), 1)
    return cv2.warpAffine(image, turn, image.shape[1::-1], flags=cv2.INTER_CUBIC)


def cropped(cutter, path):
    return cutter.cut(biobench.Sample("", "", path)).face


def photos(london):
    paths = sorted(london.glob("**/*_03.jpg"))[30:]
    detector = cv2.FaceDetectorYN.create(str(yunet_weights()), "", (340, 340), 0.7)

    def align(count):
        ours = partial(cropped, Cutter.of(Preparation(crop="landmarks")))
        return (
            lambda w=w: [w(p) for p in paths[:count]]
            for w in (ours, partial(plain_alignment, detector))
        )

    beside("alignment of 2 and 20 photos", "OpenCV", align, (2, 20))
    training = biobench.training_set("london-dev", {"london": london})
    face, other = (training.faces[0][view] for view in ("neutral_front", "smiling_front"))
    grey = derive(face, biobench.View(colour="grey")).image
    pores = detect_pores(grey)

    def describe(count):
        points = [cv2.KeyPoint(x, y, 8 * sigma, 0) for x, y, sigma in pores[:count].tolist()]
        return partial(pore_sift, grey, pores[:count]), partial(
            cv2.SIFT_create().compute, grey, points
        )

    beside("`psift`, 100 and 1,000 pores", "OpenCV's SIFT", describe, (100, 1000))
    skin = built("skinmatch")
    templates = [skin.template(each) for each in (face, other)]
    beside(
        "`skinmatch` template",
        "its network's and cohort's products",
        lambda _: (partial(skin.template, face), 4.5e9 + 16 * 132e6),
        [1],
    )

    def compare(count):
        return partial(skin.compare, templates[:1] * count, templates[1:] * 4), count * 4 * 132e6

    beside("`skinmatch`, 8 and 80 pairs", "its products", compare, (2, 20))
    few = biobench.TrainingSet("london", training.subjects[:8], training.faces[:8])
    # The operations of a step: three times those of the network's forward pass.
    for name, operations in {"hardnet": 60e9, "porenet": 107e9, "skinmatch": 21e9}.items():
        with tempfile.TemporaryDirectory() as out:
            settings = Settings.of(name, steps=30, precision="float32", miner="rootsift")
            warnings.simplefilter("ignore", biobench.BiobenchWarning)  # that there is no FPR95
            none = biobench.TrainingSet("london", [], [])
            seconds = 2 * train_on(name, few, none, Path(out), settings)["cpu_minutes"]
        share = f"{operations / RATE / seconds:.0%}"
        row(f"a step of `train {name}`", "its products", f"{seconds * 1e3:.0f}", share, "", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfwcrop", type=Path)
    parser.add_argument("london", type=Path)
    arguments = parser.parse_args()
    threadpool_limits(1)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    square = np.ones((1500, 1500), np.float32)
    RATE = 2 * 1500**3 / best(lambda: square @ square.copy())[1]
    print(f"Matrix products in float32 reach {RATE / 1e9:.0f} GFLOP/s.")
    heading("What", "Beside", "Small, ms", "Ratio", "Ten times, ms", "Ratio")
    paths = sorted(arguments.lfwcrop.rglob("*_000[12].ppm"))
    whole = Cutter.of(Preparation())
    small = [cropped(whole, path) for path in paths[: SIZES[1]]]
    extractors(small)
    fisher_vectors(small)
    fitted_steps(small)
    photos(arguments.london)
