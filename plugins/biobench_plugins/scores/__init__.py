"""The stages from scores to scores: normalisers and fusers."""

from biobench import Component, Kind

_STAGES: list[tuple[Kind, str, str, str, str]] = [
    (
        "normaliser",
        "snorm",
        "snorm:SNorm",
        "Standardises a score by how each side scores against training subjects",
        "Kenny 2010; adaptive as in Matějka et al. 2017",
    ),
    (
        "fuser",
        "weighted",
        "sums:Weighted",
        "A sum of standardised scores, weighed by logistic regression",
        "Brümmer et al. 2007",
    ),
    ("fuser", "equal", "sums:Equal", "The mean of standardised scores", ""),
]

COMPONENTS = [
    Component(kind, name, f"{__name__}.{target}", summary, citation, "nothing")
    for kind, name, target, summary, citation in _STAGES
]
