"""Croppers: a photo to the face that a protocol shows its systems."""

from biobench import Component

_CROPPERS = [
    ("none", "whole:Whole", "The image as it is, for sets that come cropped", ""),
    ("aligned", "arcface:ArcFace", "The central face on ArcFace's points", "Deng et al. 2019"),
    ("landmarks", "landmarks:ByLandmarks", "Tight and level, at the photo's resolution", ""),
    ("viola-jones", "viola_jones:ViolaJones", "The box of a cascade", "Viola and Jones 2001"),
]

COMPONENTS = [
    Component("cropper", name, f"{__name__}.{target}", summary, citation)
    for name, target, summary, citation in _CROPPERS
]
