"""Moving images and their landmarks."""

import cv2
import numpy as np

from biobench.core.contracts import Array, Crop, Face, View
from biobench.core.errors import FaceError


def face_height(landmarks: Array) -> float:
    """Measure a face from the line of its eyes to that of its mouth, in pixels.

    This is the unit of crops and masks, because turning the head sideways hardly alters it.

    Args:
        landmarks: A (5, 2) array of x and y, in the order of `LANDMARKS`.

    Examples:
        >>> import numpy as np
        >>> biobench.face_height(np.array([[70, 80], [130, 80], [100, 110], [80, 140], [120, 140]]))
        60.0
    """
    return float(landmarks[3:, 1].mean() - landmarks[:2, 1].mean())


def moved(points: Array, affine: Array) -> Array:
    """Apply an affine map to points, such as from a photo to its crop.

    Args:
        points: An (n, 2) array of x and y.
        affine: A (2, 3) matrix, such as `Crop.affine`.

    Examples:
        >>> import numpy as np
        >>> double_and_shift = np.array([[2, 0, 10], [0, 2, 0]])
        >>> biobench.moved(np.array([[1, 2]]), double_and_shift).tolist()
        [[12, 4]]
    """
    return points @ affine[:, :2].T + affine[:, 2]


def corners(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def resized(face: Face, size: tuple[int, int]) -> Face:
    scale = np.array(size) / face.image.shape[1::-1]
    method = cv2.INTER_AREA if scale.min() < 1 else cv2.INTER_LINEAR
    image = cv2.resize(face.image, size, interpolation=method)
    return Face(image, (face.landmarks + 0.5) * scale - 0.5)


def aligned(photo: Face, view: View) -> Crop:
    """Move, turn and scale a photo so that its landmarks fall on a view's points.

    It is sampled bilinearly without smoothing, because that is what networks are trained on.
    Whatever lies beyond the photo's edges is black.

    Args:
        photo: The whole photo, with its five landmarks.
        view: A view that has `size` and `points`, such as `biobench.ARCFACE`.

    Raises:
        FaceError: If the landmarks lie outside the photo, or all on one spot.

    Examples:
        >>> import numpy as np
        >>> landmarks = np.array([[70, 80], [130, 80], [100, 110], [80, 140], [120, 140]])
        >>> photo = biobench.Face(np.zeros((200, 200, 3), np.uint8), landmarks)
        >>> biobench.aligned(photo, biobench.ARCFACE).face.image.shape
        (112, 112, 3)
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
