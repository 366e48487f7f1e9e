"""Moving images and their landmarks."""

import cv2
import numpy as np

from biobench.core.contracts import Array, Crop, Face, View
from biobench.core.errors import FaceError


def face_height(landmarks: Array) -> float:
    """From the eye line to the mouth line: the unit of crops and masks, as yaw hardly alters it."""
    return float(landmarks[3:, 1].mean() - landmarks[:2, 1].mean())


def moved(points: Array, affine: Array) -> Array:
    return points @ affine[:, :2].T + affine[:, 2]


def corners(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def resized(face: Face, size: tuple[int, int]) -> Face:
    scale = np.array(size) / face.image.shape[1::-1]
    method = cv2.INTER_AREA if scale.min() < 1 else cv2.INTER_LINEAR
    image = cv2.resize(face.image, size, interpolation=method)
    return Face(image, (face.landmarks + 0.5) * scale - 0.5)


def aligned(photo: Face, view: View) -> Crop:
    """The photo with its landmarks on the view's points, and black beyond its edges.

    It is sampled bilinearly without smoothing, because that is what networks are trained on.
    """
    assert view.size is not None
    centre = photo.landmarks.mean(axis=0)
    if ((centre < 0) | (centre > photo.image.shape[1::-1])).any():
        raise FaceError("its landmarks lie outside the image")
    if np.ptp(photo.landmarks, axis=0).max() < 2:
        raise FaceError("its landmarks all lie on one spot")
    affine = _similarity(photo.landmarks, np.array(view.points))
    image = cv2.warpAffine(photo.image, affine, view.size)
    return Crop(Face(image, moved(photo.landmarks, affine)), affine)


def _similarity(source: Array, target: Array) -> Array:
    """The least-squares turn, scale and shift, which is a line fit in complex numbers."""
    z, w = source @ (1, 1j), target @ (1, 1j)
    a = np.vdot(z - z.mean(), w - w.mean()) / np.vdot(z - z.mean(), z - z.mean())
    b = w.mean() - a * z.mean()
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
