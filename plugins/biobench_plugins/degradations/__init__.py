"""Degradations: a probe's photo as a worse camera, or an occluder, would leave it."""

from biobench import Component

_DEGRADATIONS = [
    ("blur", "camera:Blur", "Gaussian blur; σ in pixels of the photo"),
    ("resolution", "camera:Resolution", "Scaled down to so many pixels between the eyes, and back"),
    ("noise", "camera:Noise", "Gaussian noise; σ in levels of 255"),
    ("exposure", "camera:Exposure", "Darker or brighter; in stops"),
    ("jpeg", "camera:Jpeg", "Saved as JPEG; quality from 1 to 100"),
    ("masks", "occluders:EyesAndMouth", "The eyes and the mouth; size 1 as in -occluded protocols"),
    ("eyes", "occluders:Eyes", "A bar over the eyes; by its size"),
    ("mouth", "occluders:Mouth", "A bar over the mouth; by its size"),
    ("lower-face", "occluders:LowerFace", "A mask from the nose down; by its size"),
    ("sunglasses", "occluders:Sunglasses", "Two lenses and a bar; by their size"),
]

COMPONENTS = [
    Component("degradation", name, f"{__name__}.{target}", summary)
    for name, target, summary in _DEGRADATIONS
]
