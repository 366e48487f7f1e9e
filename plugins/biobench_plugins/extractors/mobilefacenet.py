"""MobileFaceNet (Chen et al. 2018), with the weights of github.com/foamliu/MobileFaceNet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from biobench import ARCFACE, Array, Device, Face, Provenance, fetch_weights
from biobench_plugins.extractors.onnx import Onnx, Precision

_FILE = "MobileFaceNet.onnx"
_COMMIT = "a6cc9032a659b615f477833e1a70b5e7931bcccc"
_URL = f"https://raw.githubusercontent.com/foamliu/MobileFaceNet/{_COMMIT}/weights/{_FILE}"
_SHA256 = "b7120c095d60094f28a4a54ba6a8bf51b297a6273fb40ef6350dfec1f63d9507"
_IMAGENET_MEAN, _IMAGENET_STD = "123.675/116.28/103.53", "58.395/57.12/57.375"


@dataclass
class MobileFaceNet:
    flip: bool = True
    precision: Precision = "float32"
    device: Device = "cpu"

    view = ARCFACE

    def provenance(self) -> Provenance:
        fetch_weights(_FILE, _URL, _SHA256)
        return Provenance(_SHA256, self.precision)

    def extract(self, faces: Sequence[Face]) -> Array:
        return self._model.extract(faces)

    @cached_property
    def _model(self) -> Onnx:
        weights = fetch_weights(_FILE, _URL, _SHA256)
        return Onnx(
            weights,
            "rgb",
            _IMAGENET_MEAN,
            _IMAGENET_STD,
            flip=self.flip,
            precision=self.precision,
            device=self.device,
        )
