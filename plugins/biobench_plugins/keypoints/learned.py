"""Pore matchers whose descriptor is a network of HardNet's family."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar

from biobench import Array, Device, InputError, Provenance, View, resolve_device
from biobench_plugins.keypoints.architecture import Architecture
from biobench_plugins.keypoints.inference import FastNetwork
from biobench_plugins.keypoints.matcher import PoreMatcher
from biobench_plugins.keypoints.patches import extract_patches, network_input, patch_sides
from biobench_plugins.keypoints.products import Precision
from biobench_plugins.keypoints.search import Search
from biobench_plugins.keypoints.weights import Weights, read_weights

Network = Callable[[Array], Array]
_GPU_CHUNK = 2048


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
        return "float32" if self.precision == "auto" and self._on_gpu else super().arithmetic

    @property
    def _on_gpu(self) -> bool:
        """The machine that asks may be a login node, so only "auto" is looked into."""
        return (resolve_device("auto") if self.device == "auto" else self.device) == "cuda"

    @property
    def search(self) -> Search:
        if not self._on_gpu:
            return super().search
        from biobench_plugins.keypoints.torch_search import torch_search

        return torch_search(self.arithmetic, resolve_device(self.device))

    @property
    def chunk(self) -> int:
        return _GPU_CHUNK if self._on_gpu else super().chunk

    def provenance(self) -> Provenance:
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
