"""Steps: vectors to vectors, without regard to who is who."""

from biobench import Component

_STEPS = [
    ("sqrt", "scaling:SquareRoot", "The signed square root of each number"),
    ("unit", "scaling:UnitLength", "Each vector scaled to length 1"),
    ("pca", "pca:PCA", "The principal components of the training faces"),
]

COMPONENTS = [
    Component("step", name, f"{__name__}.{target}", summary, trained_on="nothing")
    for name, target, summary in _STEPS
]
