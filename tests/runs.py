"""Runs on the fixture `fam`, and what their scores should be."""

from pathlib import Path

import numpy as np
from PIL import Image

import biobench


def run(systems, **options):
    return biobench.run("fam", systems, **{"data": {"fam": "fam"}, "jobs": 0} | options)


def trials_of(table, row=0):
    return biobench.load_result(table["folder"][row]).trials()


def scores(table):
    return np.array([biobench.load_result(f).trials()["score"] for f in table["folder"].unique()])


def assert_scored_by(embed, table):
    """Against the cosines of `embed`, called directly on the files."""
    trials = trials_of(table)

    def vectors(subjects, ending):
        files = [next(Path("fam").glob(f"{subject}_{ending}.*")) for subject in subjects]
        rows = np.array([np.ravel(embed(np.array(Image.open(file)))) for file in files], float)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    products = vectors(trials["reference_subject"], "n") * vectors(trials["probe_subject"], "m")
    np.testing.assert_allclose(trials["score"], products.sum(axis=1), atol=1e-5)
