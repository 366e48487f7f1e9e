"""The matcher that all the built-in ones specialise: detect, describe, match, count."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt

from biobench import Array, Face, Provenance, Template, View, check_parameters
from biobench_plugins.keypoints.detector import detect_pores
from biobench_plugins.keypoints.gms import gms_inliers
from biobench_plugins.keypoints.products import Precision, PrecisionChoice, resolve_precision
from biobench_plugins.keypoints.search import Search, mutual_neighbours, pack

Positive = Annotated[float, Gt(0)]


@dataclass(kw_only=True)
class KeypointMatcher(ABC):
    """Scores two faces by how many mutual nearest neighbours GMS keeps."""

    gms_threshold: Positive = 6.0
    gms_first: Literal["auto", "reference", "probe"] = "auto"  # GMS is not symmetric

    def __post_init__(self) -> None:
        check_parameters(self)

    @property
    def view(self) -> View:
        return View(colour="grey")

    @property
    def arithmetic(self) -> Precision:
        return "float32"

    @property
    def probe_is_first(self) -> bool:
        return self.gms_first == "probe"

    @property
    def search(self) -> Search:
        return Search(partial(pack, precision=self.arithmetic), mutual_neighbours)

    @abstractmethod
    def features(self, image: Array) -> tuple[Array, Array]:
        """(n, 2) points as x and y, and (n, d) descriptors: floats, or bits packed in uint8."""

    def template(self, face: Face) -> Template:
        points, descriptors = self.features(face.image)
        size = np.array(face.image.shape[1::-1])
        return {"points": np.array(points, np.float32), "descriptors": descriptors, "size": size}

    def compare(self, probes: Sequence[Template], gallery: Sequence[Template]) -> Array:
        scores, search = np.zeros((len(probes), len(gallery))), self.search
        packed_probes = [search.pack(probe["descriptors"]) for probe in probes]
        for column, reference in enumerate(gallery):
            packed = search.pack(reference["descriptors"])
            for row, probe in enumerate(probes):
                matches = search.mutual_neighbours(packed_probes[row], packed)
                scores[row, column] = len(self._inliers(probe, reference, matches))
        return scores

    def correspondences(self, probe: Template, reference: Template) -> Array:
        packed = (self.search.pack(each["descriptors"]) for each in (probe, reference))
        return self._inliers(probe, reference, self.search.mutual_neighbours(*packed))

    def _inliers(self, probe: Template, reference: Template, matches: Array) -> Array:
        points, others = probe["points"][matches[:, 0]], reference["points"][matches[:, 1]]
        sides = (others, reference["size"]), (points, probe["size"])
        first, second = sides[::-1] if self.probe_is_first else sides
        kept = gms_inliers(*first, *second, self.gms_threshold)
        return np.stack([points[kept], others[kept]], axis=1)


@dataclass(kw_only=True)
class PoreMatcher(KeypointMatcher):
    """A matcher on the paper's pore detector. A subclass needs only `describe`."""

    threshold: Positive = 0.006
    edge_ratio: Positive = 5.0
    precision: PrecisionChoice = "auto"

    @property
    def chunk(self) -> int:
        """How many keypoints are described at once, so that their patches stay cached."""
        return 192

    @property
    def arithmetic(self) -> Precision:
        return resolve_precision(self.precision)

    def provenance(self) -> Provenance:
        return Provenance(precision=self.arithmetic)

    @abstractmethod
    def describe(self, image: Array, keypoints: Array) -> Array:
        """A descriptor for each row of x, y and σ. There is at least one."""

    def describe_all(self, image: Array, keypoints: Array) -> Array:
        starts = range(0, len(keypoints), self.chunk)
        parts = [self.describe(image, keypoints[start : start + self.chunk]) for start in starts]
        return np.concatenate(parts) if parts else np.empty((0, 0), np.float32)

    def features(self, image: Array) -> tuple[Array, Array]:
        keypoints = detect_pores(image, self.threshold, self.edge_ratio)
        return keypoints[:, :2], self.describe_all(image, keypoints)
