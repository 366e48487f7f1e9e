"""Uniform local binary patterns at three scales."""

import numpy as np

from biobench import Array
from biobench_plugins.extractors.histograms import SIDE, Shifted
from biobench_plugins.extractors.lbp import UNIFORM_BIN
from biobench_plugins.extractors.mirrored import MirroredExtractor
from biobench_plugins.smoothing import gaussian_rows

_SCALES = ((1, 0.4), (2, 0.6), (3, 1.0))  # the ring's radius, and the blur before it


class MultiscaleLBP(MirroredExtractor):
    def describe(self, images: Array) -> Array:
        maps = []
        for radius, sigma in _SCALES:
            blur = gaussian_rows(SIDE, SIDE, sigma)
            shifted = Shifted(blur @ images @ blur.T, reach=radius)
            # The margin keeps rounding from deciding the bits of a flat region.
            centre, codes = shifted[0, 0] + np.float32(0.01), np.zeros(images.shape, np.uint8)
            for bit, angle in enumerate(np.arange(8) * np.pi / 4):
                point = shifted[round(radius * np.sin(angle)), round(radius * np.cos(angle))]
                codes += (point > centre).view(np.uint8) * np.uint8(1 << bit)
            maps.append(self.histograms(UNIFORM_BIN[codes], 59))
        return np.concatenate(maps, axis=3)
