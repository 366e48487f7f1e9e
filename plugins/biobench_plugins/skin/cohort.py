"""Other people's skin, which shows how high a probe scores by chance.

Smooth, dark, blurred or half hidden skin shifts all of a probe's scores. The cohort is part of the
weights, so no test face sets the scale of another's scores.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from biobench import Array, Face, InputError, Template
from biobench_plugins.keypoints.weights import Weights
from biobench_plugins.skin.architecture import DESCRIPTORS
from biobench_plugins.skin.scoring import agreement, as_probe, as_reference, as_stored

SIZE = 16
FEWEST = 8  # the spread of fewer scores is mostly luck
_SOFT, _SHARP = 0.4, 0.8  # as `sharpness` measures it
_LEAST_SPREAD = 1e-3  # a tenth of a sharp face's least


def tone(face: Face) -> float:
    return float(np.median(face.image))


def spread_over_tones(faces: Sequence[Face]) -> list[Face]:
    """Up to `SIZE` of them, so that a rare tone has its like among them."""
    tones = np.array([tone(face) for face in faces])
    chosen = []
    for wanted in np.linspace(tones.min(), tones.max(), min(SIZE, len(faces))):
        index = abs(tones - wanted).argmin()
        tones[index] = np.inf
        chosen.append(faces[index])
    return chosen


def packed(descriptors: Array) -> dict[str, Array]:
    """In a byte each, for the weights file."""
    step = np.float32(abs(descriptors).max() / 127 or 1)
    return {"cohort": np.rint(descriptors / step).astype(np.int8), "cohort_step": np.array(step)}


def require(weights: Weights) -> None:
    if "cohort" not in weights.arrays:
        raise InputError(
            f"{weights.path} has no cohort; train it again on {FEWEST} subjects or more, or use "
            "skinmatch with normalise=false"
        )
    size = max(weights.arrays["cohort"].size // math.prod(DESCRIPTORS), FEWEST)
    weights.require(
        {"cohort": (size, *DESCRIPTORS), "cohort_step": ()}, "a checkpoint of skinmatch"
    )


class Cohort:
    """A chance is the mean and the spread of a face's scores against other people."""

    def __init__(self, weights: Weights, affine: bool) -> None:
        step = weights.arrays["cohort_step"]
        faces = [as_stored(each * step) for each in weights.arrays["cohort"]]
        self._probes, self._references = [*map(as_probe, faces)], [*map(as_reference, faces)]
        self._affine = affine

    def chance_of(self, probe: Array) -> Array:
        return chance([agreement(probe, other, self._affine) for other in self._references])

    @cached_property
    def usual_chance(self) -> Array:
        """Of a face against others that are as sharp as it is."""
        return np.median([self.chance_of(probe) for probe in self._probes], axis=0)

    def chance_of_pairs(self, probes: Sequence[Template], gallery: Sequence[Template]) -> Array:
        """(probes, gallery, 2). Against a sharp reference, it is the probe's own.

        The cohort is sharp. So a soft reference's chance holds for a sharp probe, and two soft
        faces agree as much as two sharp ones do.
        """
        own, theirs = (np.array([t["chance"] for t in side]) for side in (probes, gallery))
        probe_soft, reference_soft = _softness(probes)[:, None], _softness(gallery)
        found = (1 - reference_soft) * own[:, None]
        if reference_soft.any():
            found += reference_soft * ((1 - probe_soft) * theirs + probe_soft * self.usual_chance)
        return found


def chance(scores: Sequence[float]) -> Array:
    """The highest counts as the second, as it may be the same person's."""
    capped = np.minimum(scores, sorted(scores)[-2])
    return np.array([capped.mean(), max(capped.std(), _LEAST_SPREAD)])


def _softness(templates: Sequence[Template]) -> Array:
    return np.interp([t["sharpness"] for t in templates], (_SOFT, _SHARP), (1, 0))[:, None]
