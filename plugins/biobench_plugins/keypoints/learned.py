"""Pore matchers whose descriptor is a network of HardNet's family."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar, Literal

from biobench import Array, InputError, Provenance, View
from biobench_plugins.keypoints.architecture import Architecture
from biobench_plugins.keypoints.inference import FastNetwork
from biobench_plugins.keypoints.matcher import PoreMatcher
from biobench_plugins.keypoints.patches import extract_patches, network_input, patch_sides
from biobench_plugins.keypoints.products import Precision
from biobench_plugins.keypoints.weights import Weights, read_weights

Device = Literal["cpu", "cuda", "auto"]
Network = Callable[[Array], Array]


def resolve_device(device: Device) -> Literal["cpu", "cuda"]:
    if device == "cpu" or (device == "auto" and not find_spec("torch")):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise InputError("the device cuda was asked for, but torch finds none; use --device cpu")
    return "cpu"


def describe_with(
    network: Network, architecture: Architecture, image: Array, keypoints: Array
) -> Array:
    patches = extract_patches(image, keypoints, architecture.size)
    return network(network_input(patches, patch_sides(keypoints), architecture))


@dataclass(kw_only=True)
class NetworkMatcher(PoreMatcher):
    weights: Path | None = None
    device: Device = "cpu"

    published: ClassVar[Architecture]  # assumed of a file that does not name its architecture

    @abstractmethod
    def default_weights(self) -> Path: ...

    @cached_property
    def loaded(self) -> Weights:
        weights = read_weights(Path(self.weights or self.default_weights()))
        shapes = _architecture(weights, self.published).shapes()
        weights.require(shapes, f"a checkpoint of {type(self).__name__}")
        return weights

    @property
    def architecture(self) -> Architecture:
        return _architecture(self.loaded, self.published)

    @property
    def view(self) -> View:
        return View(colour="bgr" if self.architecture.colour else "grey")

    @property
    def arithmetic(self) -> Precision:
        if self.precision == "auto" and resolve_device(self.device) == "cuda":
            return "float32"
        return super().arithmetic

    def provenance(self) -> Provenance:
        resolve_device(self.device)
        return self.loaded.provenance(self.arithmetic)

    def describe(self, image: Array, keypoints: Array) -> Array:
        network = _network(
            self.loaded, self.architecture, self.arithmetic, resolve_device(self.device)
        )
        return describe_with(network, self.architecture, image, keypoints)


def _architecture(weights: Weights, published: Architecture) -> Architecture:
    if "architecture" not in weights.about:
        return published
    try:
        return Architecture(**weights.about["architecture"])
    except (TypeError, ValueError) as error:
        raise InputError(f"{weights.path} names an unknown architecture ({error})") from error


@lru_cache(maxsize=2)
def _network(
    weights: Weights, architecture: Architecture, precision: Precision, device: str
) -> Network:
    if device == "cpu":
        return FastNetwork(weights.arrays, architecture, precision)
    from biobench_plugins.keypoints.network import TorchNetwork

    return TorchNetwork(weights.arrays, architecture, precision, device)
