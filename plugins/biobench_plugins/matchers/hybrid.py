"""A face network and `skinmatch`, each weighed by what it can see. See docs/own-systems.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np

from biobench import ARCFACE, Array, Device, Face, Provenance, Template, View, unit_length
from biobench_plugins.extractors.mobilefacenet import MobileFaceNet
from biobench_plugins.matchers.skinmatch import SkinMatch
from biobench_plugins.skin.visibility import features_seen

_ZOOM = 5  # the network's own view, so much larger, has about the scale of the skin's map
_IMPOSTOR_COSINE = 0.1  # its spread
_SKIN_WEIGHT = 0.4  # of sharp skin, where the network has 1 for a face that it sees whole
_BLIND_WEIGHT = 0.2  # of the network, where the eyes, nose and mouth are all hidden


@dataclass(kw_only=True)
class Hybrid:
    """`weights` are those of `skinmatch`. Without `weigh`, every face counts as sharp and whole."""

    weigh: bool = True
    weights: Path | None = None
    device: Device = "cpu"

    view = View(
        size=(112 * _ZOOM, 112 * _ZOOM),
        points=tuple((x * _ZOOM, y * _ZOOM) for x, y in ARCFACE.points or ()),
    )
    compares_on_cpu = True

    @cached_property
    def _skin(self) -> SkinMatch:
        return SkinMatch(weights=self.weights, device=self.device)

    @cached_property
    def _network(self) -> MobileFaceNet:
        return MobileFaceNet(device=self.device)

    def provenance(self) -> Provenance:
        skin, network = self._skin.provenance(), self._network.provenance()
        both = f"{skin.weights_sha256}{network.weights_sha256}"
        return replace(skin, weights_sha256=sha256(both.encode()).hexdigest())

    def template(self, face: Face) -> Template:
        small = cv2.GaussianBlur(face.image, (0, 0), 0.3 * _ZOOM)[::_ZOOM, ::_ZOOM]
        embedding = unit_length(self._network.extract([Face(small, face.landmarks / _ZOOM)]))[0]
        seen = np.array(features_seen(face))
        return self._skin.template(face) | {"embedding": embedding, "seen": seen}

    def compare(self, probes: Sequence[Template], gallery: Sequence[Template]) -> Array:
        """In spreads of the impostors' scores, whatever the weights."""
        cosines = _stacked(probes, "embedding") @ _stacked(gallery, "embedding").T
        of_skin, of_network = _weights(probes, gallery) if self.weigh else (_SKIN_WEIGHT, 1)
        total = of_skin * self._skin.compare(probes, gallery)
        total += of_network * cosines / _IMPOSTOR_COSINE
        return total / np.maximum(np.hypot(of_skin, of_network), 1e-9)


def _weights(probes: Sequence[Template], gallery: Sequence[Template]) -> tuple[Array, Array]:
    sharp = _stacked(probes, "sharpness")[:, None], _stacked(gallery, "sharpness")
    seen = _stacked(probes, "seen")[:, None], _stacked(gallery, "seen")
    of_network = _BLIND_WEIGHT + (1 - _BLIND_WEIGHT) * np.minimum(*seen)
    # To the network, two people under masks look alike.
    return _SKIN_WEIGHT * np.minimum(*sharp), of_network * np.maximum(*seen) ** 2


def _stacked(templates: Sequence[Template], name: str) -> Array:
    return np.array([template[name] for template in templates], float)
