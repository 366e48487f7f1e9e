"""Other people's skin, which shows how high a probe scores by chance.

Smooth, dark, blurred or half hidden skin shifts all of a probe's scores. The cohort is part of the
weights, so no test face sets the scale of another's scores.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from biobench import Array, Face
from biobench_plugins.skin.architecture import DESCRIPTORS
from biobench_plugins.skin.scoring import as_reference, as_stored

SIZE = 16
SHAPES = {"cohort": (SIZE, *DESCRIPTORS), "cohort_step": ()}
_LEAST_SPREAD = 1e-3  # a tenth of a sharp face's least


def tone(face: Face) -> float:
    return float(np.median(face.image))


def spread_over_tones(faces: Sequence[Face]) -> list[Face]:
    """`SIZE` of them, so that a rare tone has its like among them. Too few are repeated."""
    tones, taken = np.array([tone(face) for face in faces]), np.zeros(len(faces))
    chosen = []
    for wanted in np.linspace(tones.min(), tones.max(), SIZE):
        index = np.lexsort((abs(tones - wanted), taken))[0]
        taken[index] += 1
        chosen.append(faces[index])
    return chosen


def packed(descriptors: Array) -> dict[str, Array]:
    """In a byte each, for the weights file."""
    step = np.float32(abs(descriptors).max() / 127 or 1)
    return {"cohort": np.rint(descriptors / step).astype(np.int8), "cohort_step": np.array(step)}


def unpacked(arrays: Mapping[str, Array]) -> list[Array]:
    return [as_reference(as_stored(each * arrays["cohort_step"])) for each in arrays["cohort"]]


def chance(scores: Sequence[float]) -> tuple[float, float]:
    """Their mean and spread. The highest counts as the second, as it may be the same person's."""
    capped = np.minimum(scores, sorted(scores)[-2])
    return float(capped.mean()), max(float(capped.std()), _LEAST_SPREAD)
