"""What `mlbp` and `lpq` share: overlapping cells, and a face added to its mirror image."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Interval

from biobench import Array, Face, Steps, View
from biobench_plugins.extractors.histograms import SIDE, cell_histograms, in_blocks
from biobench_plugins.smoothing import gaussian_rows

_FINE_CELLS = 16  # along a side; counting in these first spares a pass over every pixel


@dataclass
class MirroredExtractor(ABC):
    """A head that is turned left then looks like one that is turned right.

    The sum of the two images' features is symmetric, so only its left half is kept.
    """

    mirror: bool = True
    cells: Annotated[int, Interval(ge=2, le=16)] = 6

    view = View(size=(SIDE, SIDE), colour="grey")
    steps = Steps(pca=300)

    def extract(self, faces: Sequence[Face]) -> Array:
        return in_blocks(self._folded, faces)

    def _folded(self, pixels: Array) -> Array:
        images = pixels.astype(np.float32)
        maps = self.describe(images)
        if not self.mirror:
            return maps
        return (maps + self.describe(images[:, :, ::-1]))[:, :, : (self.cells + 1) // 2]

    @abstractmethod
    def describe(self, images: Array) -> Array:
        """(n, cells, cells, channels) for float32 images."""

    def histograms(self, codes: Array, count: int) -> Array:
        """The roots of their counts in overlapping Gaussian cells."""
        fine = cell_histograms(codes, count, _FINE_CELLS).astype(np.float32)
        weights = gaussian_rows(self.cells, _FINE_CELLS, 0.47 * _FINE_CELLS / self.cells)
        rows = weights @ fine.reshape(len(codes), _FINE_CELLS, -1)
        return np.sqrt(weights @ rows.reshape(len(codes), self.cells, _FINE_CELLS, -1))
