"""What the site says of each dataset: what it shows, where it is from, and under which terms."""

from dataclasses import replace
from typing import Any

from biobench import Component, Reference

_NO_LICENCE = (
    "None is stated. The photos are from the web, and their copyright is with their owners."
)
_BY_AGREEMENT = "Its owners set the terms; ask them before you publish its faces."
_LFW = Reference(
    "Gary B. Huang and Manu Ramesh and Tamara Berg and Erik Learned-Miller",
    "Labeled Faces in the Wild: A database for studying face recognition in unconstrained "
    "environments",
    "University of Massachusetts, Amherst, Technical Report 07-49",
    2007,
    is_proceedings=False,
)
_LONDON = Reference(
    "Lisa DeBruine and Benedict Jones",
    "Face Research Lab London Set",
    "figshare",
    2017,
    doi="10.6084/m9.figshare.5047666.v5",
    is_proceedings=False,
)


def _from_its_owners(description: str, owners: str = "Its authors") -> dict[str, Any]:
    return {"description": description, "source": owners, "licence": _BY_AGREEMENT}


_ABOUT: dict[str, dict[str, Any]] = {
    "london": {
        "description": "Studio photos of 102 adults, sharp enough to show the skin's texture. A "
        "person's photos were taken minutes apart, so they say nothing about ageing.",
        "source": "https://doi.org/10.6084/m9.figshare.5047666.v5",
        "licence": "CC BY 4.0",
        "references": [_LONDON],
    },
    "lfw": {
        "description": "News photos of public figures, in any pose and light.",
        "source": "https://vis-www.cs.umass.edu/lfw/",
        "licence": _NO_LICENCE,
        "references": [_LFW],
    },
    "lfwcrop": {
        "description": "The faces of Labeled Faces in the Wild, news photos of public figures, cut "
        "out tightly and scaled to 64×64 pixels.",
        "source": "https://conradsanderson.id.au/lfwcrop/",
        "licence": _NO_LICENCE,
        "references": [_LFW],
    },
    "synthetic": {
        "description": "Drawn faces with a lasting skin texture, which show that everything runs.",
        "source": "biobench generates it on first use",
        "licence": "MIT, as biobench",
    },
    "fam": _from_its_owners("Two small photos of each person, one with makeup and one without."),
    "fbd": {
        "description": "Two photos of each person, one with makeup and one without.",
        "source": "It was never released",
    },
    "cfp": _from_its_owners("Ten frontal and four profile photos of each of 500 public figures."),
    "calfw": _from_its_owners("LFW's people, in pairs of photos that are years apart."),
    "cplfw": _from_its_owners("LFW's people, in pairs of photos that differ in pose."),
    "agedb": _from_its_owners("Photos of public figures at known ages, in pairs decades apart."),
    "rfw": _from_its_owners("Pairs of photos in four ethnic groups, each tested by itself."),
    **{
        name: _from_its_owners(
            "Photos and video frames in hard conditions. Each side of a trial is a set of them.",
            "NIST",
        )
        for name in ("ijba", "ijbb", "ijbc")
    },
    "bosphorus": _from_its_owners(
        "Large photos of 105 people. Conditions that start with P are turns of the head to the "
        "right or left, in degrees, and those with E are expressions.",
        "Boğaziçi University",
    ),
    "multipie": _from_its_owners(
        "Large frontal photos from four sessions over several months. The conditions T-S0 to T-S3 "
        "are the probes' sessions.",
        "Carnegie Mellon University",
    ),
}


def described(dataset: Component) -> Component:
    return replace(dataset, **_ABOUT.get(dataset.name, {}))
