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
from biobench_plugins.skin.visibility import sharpness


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
        if self.normalise:
            cohort.require(weights)
        return weights

    def provenance(self) -> Provenance:
        return self.loaded.provenance("bfloat16")  # of the stored descriptors, on every CPU

    def template(self, face: Face) -> Template:
        skin = unwrap(face, self.frontalise, self.skip_masks)
        network = _network(self.loaded, resolve_device(self.device))
        descriptors = as_stored(network.describe(skin))
        template = {"descriptors": descriptors, "sharpness": np.array(sharpness(face))}
        if self.normalise:
            template["chance"] = _cohort(self.loaded, self.affine).chance_of(as_probe(descriptors))
        return template

    def compare(self, probes: Sequence[Template], gallery: Sequence[Template]) -> Array:
        """With `normalise`, in spreads above what other people's skin scores."""
        scores = np.zeros((len(probes), len(gallery)))
        thinned = [as_probe(_descriptors(probe)) for probe in probes]
        for column, template in enumerate(gallery):
            reference = as_reference(_descriptors(template))
            scores[:, column] = [agreement(probe, reference, self.affine) for probe in thinned]
        if not self.normalise:
            return scores
        chance = _cohort(self.loaded, self.affine).chance_of_pairs(probes, gallery)
        return (scores - chance[..., 0]) / chance[..., 1]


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
def _cohort(weights: Weights, affine: bool) -> cohort.Cohort:
    return cohort.Cohort(weights, affine)
