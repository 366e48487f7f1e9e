"""Detectors: a photo to its faces and their landmarks."""

from biobench import Component

_YUNET = "Wu, Peng and Yu 2023"

COMPONENTS = [
    Component(
        "detector",
        "yunet",
        f"{__name__}.yunet:YuNet",
        "YuNet on a copy of 340 pixels, for portraits (downloads its weights)",
        _YUNET,
    ),
    Component(
        "detector",
        "yunet-160",
        f"{__name__}.yunet:SmallYuNet",
        "YuNet on a copy of 160 pixels, with a border around tight crops",
        _YUNET,
    ),
]
