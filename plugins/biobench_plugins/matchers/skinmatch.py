"""Our matcher for high-resolution faces. See docs/own-systems.md and weights/README.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from biobench import Array, Device, Face, InputError, Provenance, Template, View, resolve_device
from biobench_plugins.keypoints.weights import Weights, read_weights
from biobench_plugins.skin import architecture
from biobench_plugins.skin.scoring import agreement, as_probe, as_reference, as_stored
from biobench_plugins.skin.unwrapping import HEIGHT, WIDTH, unwrap

_SHAPE = HEIGHT // architecture.CELL, WIDTH // architecture.CELL, architecture.LAYERS[-1][0]


@dataclass(kw_only=True)
class SkinMatch:
    """Each of the switches turns off one of its parts, to show what that is worth."""

    frontalise: bool = True
    skip_masks: bool = True
    affine: bool = True
    normalise: bool = True
    weights: Path | None = None
    device: Device = "cpu"

    view = View(colour="rgb")
    compares_on_cpu = True

    @cached_property
    def loaded(self) -> Weights:
        shipped = Path(__file__).with_name("weights") / "skinmatch.safetensors"
        weights = read_weights(Path(self.weights or shipped))
        weights.require(architecture.shapes(), "a checkpoint of skinmatch")
        return weights

    def provenance(self) -> Provenance:
        return self.loaded.provenance("bfloat16")  # of the stored descriptors, on every CPU

    def template(self, face: Face) -> Template:
        skin = unwrap(face, self.frontalise, self.skip_masks)
        network = _network(self.loaded, resolve_device(self.device))
        return {"descriptors": as_stored(network.describe(skin))}

    def compare(self, probes: Sequence[Template], gallery: Sequence[Template]) -> Array:
        scores = np.zeros((len(probes), len(gallery)))
        thinned = [as_probe(_descriptors(probe)) for probe in probes]
        for column, template in enumerate(gallery):
            reference = as_reference(_descriptors(template))
            for row, probe in enumerate(thinned):
                total, cells = agreement(probe, reference, self.affine)
                scores[row, column] = total / max(cells, 1) if self.normalise else total
        return scores


def _descriptors(template: Template) -> Array:
    descriptors = template["descriptors"]
    if descriptors.shape != _SHAPE or descriptors.dtype != np.uint16:  # the kernels check nothing
        raise InputError("this is no template of skinmatch")
    return np.ascontiguousarray(descriptors)


@lru_cache(maxsize=2)
def _network(weights: Weights, device: str) -> Any:
    import torch

    from biobench_plugins.skin.network import SkinNetwork

    network = SkinNetwork()
    network.load_state_dict({n: torch.tensor(weights.arrays[n]) for n in architecture.shapes()})
    return network.to(device).eval()
