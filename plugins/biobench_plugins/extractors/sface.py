"""SFace (Zhong et al. 2021), as OpenCV publishes and runs it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from biobench import ARCFACE, Array, Face, InputError, Provenance, fetch_weights, file_sha256

_FILE = "face_recognition_sface_2021dec.onnx"
_URL = f"https://huggingface.co/opencv/face_recognition_sface/resolve/main/{_FILE}"
_SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"


@dataclass
class SFace:
    weights: Path | None = None

    view = replace(ARCFACE, colour="bgr")

    def provenance(self) -> Provenance:
        return Provenance(weights_sha256=file_sha256(self._path()))

    def extract(self, faces: Sequence[Face]) -> Array:
        path = self._path()
        model = _model(path, path.stat().st_mtime_ns)
        return np.vstack([model.feature(face.image).copy() for face in faces])

    def _path(self) -> Path:
        return self.weights or fetch_weights(_FILE, _URL, _SHA256)


@cache
def _model(path: Path, _modified: int) -> Any:
    try:
        return cv2.FaceRecognizerSF.create(
            "onnx", np.fromfile(path, np.uint8), np.empty(0, np.uint8)
        )
    except cv2.error:
        raise InputError(f"{path} is not an ONNX model that OpenCV can read") from None
