"""Tiny generated people in a manifest, for runs that have to be quick."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import biobench

SIDE = 12
GALLERY = """
engine = "gallery-query"
dataset = "csv"
gallery = "a"
subjects.last = "p19"
training_subjects.first = "p20"
conditions = { early = ["b"], late = ["c"] }
"""
FOLDS = 'engine = "pair-folds"\ndataset = "csv"\nclassifier = "cosine"\nfolds = 4\n'


def write_people(count=40, noise=60, seed=0, **columns):
    """Views a, b and c of each. A column is a function of the person's number."""
    random, rows = np.random.default_rng(seed), []
    Path("people").mkdir(exist_ok=True)
    for person in range(count):
        pattern = random.uniform(100, 156, (SIDE, SIDE, 1))
        for view in "abc":
            pixels = random.normal(pattern, noise, (SIDE, SIDE, 3)).clip(0, 255)
            Image.fromarray(np.uint8(pixels)).save(f"people/p{person}{view}.png")
            own = {name: of(person) for name, of in columns.items()}
            rows.append(
                {"subject": f"p{person}", "path": f"p{person}{view}.png", "view": view} | own
            )
    pd.DataFrame(rows).to_csv("people/list.csv", index=False)


def image_of(name):
    return np.array(Image.open(f"people/{name.replace('/', '')}.png"))


def pixels(image):
    return image.ravel() - 128.0


def cosines(references, probes, embed=pixels, degrade=lambda image: image):
    first = biobench.unit_length(np.array([embed(image_of(name)) for name in references]))
    second = biobench.unit_length(np.array([embed(degrade(image_of(name))) for name in probes]))
    return (first * second).sum(axis=1)


def run(protocol, systems=pixels, **options):
    Path("p.toml").write_text(protocol)
    return biobench.run("p.toml", systems, **{"data": {"csv": "people"}, "jobs": 0} | options)


def result_of(table, condition="all", row=0):
    return biobench.load_result(table["folder"][table["condition"] == condition].iloc[row])


def statuses(folder="results"):
    table = biobench.verify(folder, {"csv": "people"}, protocol="p.toml", jobs=0)
    return set(
        zip(table["status"], table["detail"].where(table["status"] != "passed", ""), strict=True)
    )
