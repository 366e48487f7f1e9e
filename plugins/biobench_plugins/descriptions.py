"""What the site says of each built-in method, beyond its one line."""

from dataclasses import replace

from biobench import Component, Reference
from biobench_plugins import literature as by

_OUR_WEIGHTS = (
    "The weights are biobench's own, not the authors': they were trained on 72 people of the "
    "London set, on a CPU, so these figures are not the paper's."
)
_COUNTED = "The score is the number of matches that move in step with their neighbours."
_APPROXIMATED = "It is our approximation, from what the pore paper says of it."

_ABOUT: dict[str, tuple[str, list[Reference]]] = {
    "lbp": ("Counts small patterns of brighter and darker pixels in a grid of cells.", [by.LBP]),
    "mlbp": ("Counts patterns of brighter and darker pixels on three rings.", [by.MLBP]),
    "lpq": ("Counts patterns of local phase, which blur hardly changes.", [by.LPQ]),
    "fisher": (
        "Sums how the edges in small windows differ from the usual ones in that part of a face.",
        [by.FISHER],
    ),
    "hog": ("Counts the directions of edges in a grid of cells.", [by.HOG]),
    "sift": ("Describes the edges around each point of a fixed grid.", [by.SIFT]),
    "tplbp": ("Counts which of two small patches is more like a third between them.", [by.TPLBP]),
    "sphereface": (
        "A network for whole faces, with weights that the user supplies.",
        [by.SPHEREFACE],
    ),
    "sface": ("A network for whole faces, with the weights that OpenCV publishes.", [by.SFACE]),
    "mobilefacenet": (
        "A network for whole faces. The weights are not the paper's: foamliu trained and published "
        "them (Apache-2.0). The vector of the mirror image is added.",
        [by.MOBILEFACENET],
    ),
    "nca": ("Learns a projection in which a face's neighbours show the same person.", [by.NCA]),
    "csml": ("Learns a projection that raises the cosine of genuine pairs.", [by.CSML]),
    "lmnn": ("Learns a projection that keeps other people a margin further away.", [by.LMNN]),
    "dmml": (
        "Learns a projection that draws a person's two faces together, and pushes away the most "
        "similar other people. The code is ours, written from the paper.",
        [by.MAKEUP],
    ),
    "mdmml": (
        "Learns a projection that draws a person's two faces together, for several kinds of "
        "feature at once. The code is ours, written from the paper.",
        [by.MAKEUP],
    ),
    "mse": ("Joins several kinds of feature without knowing who is who.", [by.MSE]),
    "wccn": ("Plays down the directions in which one person's faces vary.", [by.WCCN]),
    "svm": ("Decides from the similarity of a pair whether it is one person.", [by.SVM]),
    "nn": ("", [by.NEIGHBOURS]),
    "knn": ("", [by.NEIGHBOURS]),
    "mkl": ("Learns how much each kind of feature should count.", [by.MKL]),
    "orb": (f"Matches corners between two photos. {_COUNTED}", [by.ORB, by.GMS]),
    "hardnet": (
        f"Matches pores between two photos. {_COUNTED} {_OUR_WEIGHTS}",
        [by.HARDNET, by.PORENET],
    ),
    "hardnet-pp": (f"Matches pores between two photos. {_COUNTED}", [by.HARDNET, by.PORENET]),
    "porenet": (
        f"Matches pores between two photos. {_COUNTED} {_OUR_WEIGHTS}",
        [by.PORENET, by.GMS],
    ),
    "psift": (f"Matches pores between two photos. {_COUNTED} {_APPROXIMATED}", [by.PSIFT]),
    "ppcasift": (f"Matches pores between two photos. {_COUNTED} {_APPROXIMATED}", [by.PPCASIFT]),
    "skinmatch": (
        "biobench's own matcher. It flattens the skin into a frontal map, and scores how well one "
        "smooth motion explains two such maps. It was trained on 72 people of the London set.",
        [],
    ),
    "hybrid": (
        "biobench's own matcher. It adds the scores of mobilefacenet and skinmatch. The network "
        "counts for less where the eyes or the mouth are hidden, and the skin where it is blurred.",
        [by.MOBILEFACENET],
    ),
    "snorm": ("", [by.SNORM]),
}


def described(component: Component) -> Component:
    description, references = _ABOUT.get(component.name, ("", []))
    return replace(component, description=description, references=references)
