"""Fisher vectors of dense RootSIFT, after Simonyan et al. 2013.

Each window of the face is compared with typical windows from about the same place, so a feature
may move by a few pixels without changing the vector. Only the gradients by the means are kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Self

import numpy as np
from annotated_types import Interval

from biobench import Array, Face, Steps, View
from biobench_plugins.extractors.histograms import SIDE
from biobench_plugins.extractors.mixture import Mixture
from biobench_plugins.smoothing import gaussian_rows

_CELL_SIDES = (3, 4)  # in pixels; a window has 4×4 cells
_CENTRES = np.arange(2.5, SIDE - 2, 2)  # of the windows, along each axis
_PLACES = np.tile(np.dstack(np.meshgrid(_CENTRES, _CENTRES)).reshape(-1, 2), (len(_CELL_SIDES), 1))
_DEPTH = 32  # principal components of a window
_PLACE_WEIGHT = 6 / SIDE
_TRAINING_FACES, _WINDOWS_OF_EACH = 400, 100


@dataclass
class Fisher:
    """With `mirror`, the windows of the mirror image are counted too."""

    gaussians: Annotated[int, Interval(ge=2, le=1024)] = 256
    mirror: bool = True
    random_state: int = 0

    view = View(size=(SIDE, SIDE), colour="grey")
    steps = Steps(sqrt=True, pca=600)

    def fit(self, faces: Sequence[Face], y: Array) -> Self:
        """Uses no identities."""
        random = np.random.default_rng(self.random_state)
        chosen = random.permutation(len(faces))[:_TRAINING_FACES]
        count = min(_TRAINING_FACES * _WINDOWS_OF_EACH // len(chosen), len(_PLACES))
        windows, places = [], []
        for number, index in enumerate(chosen):
            image, rows = faces[index].image, random.permutation(len(_PLACES))[:count]
            windows.append(root_sift(image[:, ::-1] if self.mirror and number % 2 else image)[rows])
            places.append(_PLACES[rows])
        sample = np.concatenate(windows)

        variances, axes = np.linalg.eigh(np.cov(sample.T))
        spread = np.sqrt(variances[-_DEPTH:].clip(1e-8))
        # Half whitened, so that the few strongest components do not decide alone.
        self.axes_ = (axes[:, -_DEPTH:] * np.sqrt(spread.mean() / spread)).astype(np.float32)
        self.mean_ = sample.mean(axis=0) @ self.axes_
        points = self._points(sample, np.concatenate(places))
        mixture = Mixture.fitted(random.permutation(points), self.gaussians)
        self.means_, self.variances_, self.shares_ = mixture
        return self

    def extract(self, faces: Sequence[Face]) -> Array:
        mixture = Mixture(self.means_, self.variances_, self.shares_)
        vectors = np.zeros((len(faces), self.means_.size), np.float32)
        for vector, face in zip(vectors, faces, strict=True):
            for image in (face.image, face.image[:, ::-1])[: 1 + self.mirror]:
                vector += mixture.gradients(self._points(root_sift(image), _PLACES)).ravel()
        return vectors

    def _points(self, windows: Array, places: Array) -> Array:
        where = (places - SIDE / 2) * _PLACE_WEIGHT
        return np.hstack([windows @ self.axes_ - self.mean_, where], dtype=np.float32)


def root_sift(image: Array) -> Array:
    """For each of `_PLACES`, the roots of the shares of 8 directions in 4×4 cells."""
    count = len(_CENTRES)
    windows = np.empty((8, 4, 4, len(_CELL_SIDES), count, count), np.float32)
    for scale, cell in enumerate(_CELL_SIDES):
        blur, pooling = gaussian_rows(SIDE, SIDE, cell / 5), _pooling(cell)
        # In float32, rounding would give flat skin a texture that differs between CPUs.
        dy, dx = np.array(np.gradient(blur @ image.astype(np.float64) @ blur.T), np.float32)
        turn = np.arctan2(dy, dx) * np.float32(4 / np.pi)
        away = abs(turn - np.arange(-4, 4, dtype=np.float32)[:, None, None])
        votes = np.sqrt(dx * dx + dy * dy) * (abs(away - 4) - 3).clip(0)
        cells = pooling @ votes @ pooling.T
        windows[:, :, :, scale] = cells.reshape(8, 4, count, 4, count).swapaxes(2, 3)
    flat = windows.reshape(128, -1)
    flat /= flat.sum(axis=0) + 1  # a flat window has none
    return np.sqrt(flat, out=flat).T


@cache
def _pooling(cell: int) -> Array:
    """(4 cells × windows, SIDE): each pixel's weight along one axis."""
    middles = (_CENTRES + cell * np.arange(-1.5, 2)[:, None]).reshape(-1, 1)
    return (1 - abs(np.arange(SIDE) - middles) / cell).clip(0).astype(np.float32)
