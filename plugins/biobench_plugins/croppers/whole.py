"""No crop, for images that come cropped, or are no faces."""

import numpy as np

from biobench import Crop, Face
from biobench_plugins.croppers.geometry import completed

_TYPICAL = np.array([(0.25, 0.27), (0.75, 0.27), (0.5, 0.56), (0.29, 0.81), (0.71, 0.81)])


class Whole:
    needs_landmarks = False

    def crop(self, photo: Face) -> Crop:
        return Crop(completed(photo.image, photo.landmarks, _TYPICAL), np.eye(2, 3))
