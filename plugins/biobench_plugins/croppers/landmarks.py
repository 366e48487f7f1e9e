"""A tight crop at full resolution, since hair and backdrop would give the answer away."""

import numpy as np

from biobench import Crop, Face, FaceError, face_height, moved
from biobench_plugins.croppers.geometry import levelling, warped

_MOST_PIXELS = 80_000_000


class ByLandmarks:
    """The margins are fixed, and never adjusted to improve a score."""

    needs_landmarks = True
    detector = "yunet"

    def crop(self, photo: Face) -> Crop:
        affine = levelling(photo.landmarks)
        left_eye, right_eye, nose = (level := moved(photo.landmarks, affine))[:3]
        h = face_height(level)
        turn = 2 * (nose[0] - (left_eye[0] + right_eye[0]) / 2)
        corner = np.rint([left_eye[0] - 0.4 * h - max(turn, 0), left_eye[1] - 0.65 * h])
        far = np.rint([right_eye[0] + 0.4 * h + max(-turn, 0), left_eye[1] + 1.55 * h])
        if h < 2 or right_eye[0] - left_eye[0] < 0.15 * h or np.prod(far - corner) > _MOST_PIXELS:
            raise FaceError("its landmarks do not form an upright face")
        affine[:, 2] -= corner
        return Crop(Face(warped(photo.image, affine, far - corner), level - corner), affine)
