"""SphereFace-20 (Liu et al. 2017), from the checkpoint of clcarwin/sphereface_pytorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from biobench import (
    Array,
    Device,
    Face,
    InputError,
    Provenance,
    View,
    models_folder,
    resolve_device,
)
from biobench_plugins.keypoints.weights import Weights, read_weights

_FILE = "sphere20a_20171020.pth"
_SOURCE = "model/sphere20a_20171020.7z of github.com/clcarwin/sphereface_pytorch at e2f11f0"
_POINTS = (
    (30.2946, 51.6963),
    (65.5318, 51.5014),
    (48.0252, 71.7366),
    (33.5493, 92.3655),
    (62.7299, 92.2041),
)
_STAGES = ((64, 3), (128, 5), (256, 9), (512, 3))  # channels and layers
_BATCH = 16


@dataclass
class SphereFace:
    """Each stage is a convolution of stride 2, then residual pairs; each has a PReLU after it."""

    weights: Path | None = None
    flip: bool = True  # append the mirror image's features, as the authors' evaluation does
    device: Device = "cpu"

    view = View(size=(96, 112), colour="bgr", points=_POINTS)

    def provenance(self) -> Provenance:
        return self._loaded().provenance("float32")

    def extract(self, faces: Sequence[Face]) -> Array:
        import torch
        from torch.nn import functional

        device = resolve_device(self.device)
        state = {
            name: torch.from_numpy(own).to(device) for name, own in self._loaded().arrays.items()
        }

        def layer(x: torch.Tensor, name: str, stride: int = 1) -> torch.Tensor:
            x = functional.conv2d(
                x, state[f"conv{name}.weight"], state[f"conv{name}.bias"], stride, 1
            )
            return functional.prelu(x, state[f"relu{name}.weight"])

        def network(images: torch.Tensor) -> torch.Tensor:
            x = (images.to(device).permute(0, 3, 1, 2) - 127.5) / 128
            for stage, (_, layers) in enumerate(_STAGES, start=1):
                x = layer(x, f"{stage}_1", stride=2)
                for first in range(2, layers, 2):
                    x = x + layer(layer(x, f"{stage}_{first}"), f"{stage}_{first + 1}")
            return functional.linear(x.flatten(1), state["fc5.weight"], state["fc5.bias"])

        features = []
        for images in torch.from_numpy(np.stack([face.image for face in faces])).split(_BATCH):
            views = [images, images.flip(2)] if self.flip else [images]
            features.append(torch.hstack([network(view) for view in views]))
        return torch.cat(features).cpu().numpy()

    def _loaded(self) -> Weights:
        path = self.weights or models_folder() / _FILE
        if not path.is_file():
            raise InputError(f"its weights are not included; unpack {_SOURCE} to {path}")
        shapes: dict[str, tuple[int, ...]] = {"fc5.weight": (512, 512 * 7 * 6), "fc5.bias": (512,)}
        inputs = 3
        for stage, (channels, layers) in enumerate(_STAGES, start=1):
            for name in (f"{stage}_{index}" for index in range(1, layers + 1)):
                shapes[f"conv{name}.weight"] = (channels, inputs, 3, 3)
                shapes[f"conv{name}.bias"] = shapes[f"relu{name}.weight"] = (channels,)
                inputs = channels
        weights = read_weights(path)
        weights.require(shapes, "a checkpoint of SphereFace-20")
        return weights
