"""Our matcher for high-resolution faces. See docs/own-systems.md and weights/README.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from biobench import Array, Device, Face, InputError, Provenance, Template, View, resolve_device
from biobench_plugins.keypoints.weights import Weights, read_weights
from biobench_plugins.skin import architecture, cohort
from biobench_plugins.skin.scoring import agreement, as_probe, as_reference, as_stored
from biobench_plugins.skin.unwrapping import unwrap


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
        weights.require(cohort.SHAPES, "a skinmatch with a cohort, as `biobench train` writes")
        return weights

    def provenance(self) -> Provenance:
        return self.loaded.provenance("bfloat16")  # of the stored descriptors, on every CPU

    def template(self, face: Face) -> Template:
        skin = unwrap(face, self.frontalise, self.skip_masks)
        network = _network(self.loaded, resolve_device(self.device))
        descriptors = as_stored(network.describe(skin))
        chance = 0.0, 1.0
        if self.normalise:
            probe, others = as_probe(descriptors), _cohort(self.loaded)
            chance = cohort.chance([agreement(probe, other, self.affine) for other in others])
        return {"descriptors": descriptors, "chance": np.array(chance)}

    def compare(self, probes: Sequence[Template], gallery: Sequence[Template]) -> Array:
        """In spreads above the probe's mean score against the cohort."""
        scores = np.zeros((len(probes), len(gallery)))
        thinned = [as_probe(_descriptors(probe)) for probe in probes]
        for column, template in enumerate(gallery):
            reference = as_reference(_descriptors(template))
            scores[:, column] = [agreement(probe, reference, self.affine) for probe in thinned]
        chance = np.reshape([probe["chance"] for probe in probes], (-1, 2))
        return (scores - chance[:, :1]) / chance[:, 1:]


def _descriptors(template: Template) -> Array:
    descriptors = template["descriptors"]
    # The kernels check nothing.
    if descriptors.shape != architecture.DESCRIPTORS or descriptors.dtype != np.uint16:
        raise InputError("this is no template of skinmatch")
    return np.ascontiguousarray(descriptors)


@lru_cache(maxsize=2)
def _network(weights: Weights, device: str) -> Any:
    from biobench_plugins.skin.network import SkinNetwork  # torch takes a while to import

    return SkinNetwork.trained(weights.arrays, device)


@lru_cache(maxsize=2)
def _cohort(weights: Weights) -> list[Array]:
    return cohort.unpacked(weights.arrays)
