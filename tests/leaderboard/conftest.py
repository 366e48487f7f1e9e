import shutil

import pytest

import biobench
from biobench.protocols.data import Datasets

PROTOCOL = """
extends = "synthetic-gallery"
dataset = "csv"
groups = { side = [], age = [30] }
"""


@pytest.fixture(scope="session")
def _results(tmp_path_factory):
    """A sweep on folds, and two systems on a gallery with groups, clean and masked."""
    folder = tmp_path_factory.mktemp("results")
    options = {"out": folder / "results", "jobs": 0, "progress": False}
    biobench.run(
        "synthetic-makeup",
        ["tplbp+nn", "hog+dmml"],
        settings={"dmml.k": [1, 5, 9], "tplbp.pca": 2},
        **options,
    )
    generated = Datasets(None).read("synthetic").samples[0].path.parent
    source = shutil.copytree(generated, folder / "data") / "manifest.csv"
    head, *rows = source.read_text().splitlines()
    rows = [f"{row},{'AB'[int(row[2]) % 2]},{26 + int(row[2])}" for row in rows if row[0] == "g"]
    (listed := source.with_name("groups.txt")).write_text("\n".join([f"{head},side,age", *rows]))
    (folder / "clean.toml").write_text(PROTOCOL)
    (folder / "masked.toml").write_text('extends = "clean.toml"\nfaces.masks = ["eyes", "mouth"]')
    for name in ("clean", "masked"):
        biobench.run(folder / f"{name}.toml", ["hog", "lbp"], data={"csv": listed}, **options)
    return folder / "results"


@pytest.fixture
def results(_results, scratch):
    return shutil.copytree(_results, scratch / "results")
