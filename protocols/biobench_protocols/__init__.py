"""Engines, dataset readers, and protocols, suites and reported figures as TOML files."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from biobench import Component, Kind, hookimpl
from biobench_protocols import engines
from biobench_protocols.descriptions import described
from biobench_protocols.downloads import DOWNLOADS

_READERS = "biobench_protocols.datasets"
_FOLDERS: dict[str, Kind] = {"protocols": "protocol", "suites": "suite", "reported": "reported"}
_DATASETS = [
    ("fam", "makeup:read", "519 subjects with and without makeup", "Hu et al. 2013"),
    ("fbd", "makeup:read", "8,933 subjects with and without makeup", "Zhang et al. 2019"),
    ("lfw", "lfw:read", "Labeled Faces in the Wild", "Huang et al. 2007"),
    ("cfp", "cfp:read", "Celebrities in Frontal-Profile", "Sengupta et al. 2016"),
    ("calfw", "lfw:read_calfw", "Cross-Age LFW", "Zheng, Deng and Hu 2017"),
    ("cplfw", "lfw:read_cplfw", "Cross-Pose LFW", "Zheng and Deng 2018"),
    ("agedb", "agedb:read", "AgeDB: faces decades apart", "Moschoglou et al. 2017"),
    ("rfw", "rfw:read", "Racial Faces in the Wild", "Wang et al. 2019"),
    ("ijba", "ijba:read", "IARPA Janus Benchmark A", "Klare et al. 2015"),
    ("ijbb", "ijb:read_ijbb", "IARPA Janus Benchmark B", "Whitelam et al. 2017"),
    ("ijbc", "ijb:read_ijbc", "IARPA Janus Benchmark C", "Maze et al. 2018"),
    ("lfwcrop", "lfw:read_images", "LFW, cropped to 64×64", "Sanderson and Lovell 2009"),
    ("london", "london:read", "Face Research Lab London Set", "DeBruine and Jones 2017"),
    ("bosphorus", "bosphorus:read", "Bosphorus: poses and expressions", "Savran et al. 2008"),
    ("multipie", "multipie:read", "Multi-PIE's high-resolution images", "Gross et al. 2010"),
    ("csv", "manifest:read", "Your own images, listed in a CSV file", ""),
    ("folders", "folders:read", "Your own images, in a folder per subject", ""),
    ("files", "listed_files:read", "Your own images, named by a list of trials", ""),
]


@hookimpl
def biobench_components() -> Iterator[Component]:
    yield from engines.COMPONENTS
    yield from map(described, _datasets())
    for folder, kind in _FOLDERS.items():
        for path in sorted((Path(__file__).parent / folder).glob("*.toml"), key=lambda p: p.stem):
            yield Component(
                kind, path.stem, path, tomllib.loads(path.read_text("utf-8"))["summary"]
            )


def _datasets() -> Iterator[Component]:
    for name, reader, summary, citation in _DATASETS:
        yield Component(
            "dataset", name, f"{_READERS}.{reader}", summary, citation, download=DOWNLOADS.get(name)
        )
    yield Component(
        "dataset",
        "synthetic",
        f"{_READERS}.manifest:read",
        "Generated faces, which say nothing about real accuracy",
        generator=f"{_READERS}.synthetic:generate",
    )
