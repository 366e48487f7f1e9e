"""The view that a component asks for."""

import cv2

from biobench.core.contracts import Face, View
from biobench.faces.geometry import resized

_FROM_RGB = {"grey": cv2.COLOR_RGB2GRAY, "bgr": cv2.COLOR_RGB2BGR}


def derive(face: Face, view: View) -> Face:
    """`face` is the protocol's crop or, for a view with points, is aligned to them already."""
    if view.colour != "rgb":
        face = Face(cv2.cvtColor(face.image, _FROM_RGB[view.colour]), face.landmarks)
    if view.size and view.points is None:
        face = resized(face, view.size)
    if view.equalise:
        planes = [cv2.equalizeHist(plane) for plane in cv2.split(face.image)]
        face = Face(cv2.merge(planes), face.landmarks)
    return face
