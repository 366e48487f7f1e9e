"""What keeps a large protocol within bounds gives the same scores as holding everything."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import biobench
from biobench import Dataset, InputError, Sample
from biobench.core.storage import CacheEntry, entries_folder
from biobench.pipeline import features, graph, tiles
from biobench.protocols import layout
from biobench_plugins.matchers.orb import Orb
from biobench_protocols.engines.gallery_query import GalleryQuery
from people import GALLERY, result_of, run, write_people

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")


def design(subjects, probes, impostors):
    samples = [
        Sample(f"{subject}/{n}", str(subject), Path(), str(n))
        for subject in range(subjects)
        for n in range(probes + 1)
    ]
    return GalleryQuery(impostors=impostors).design(Dataset(samples), with_images=False)


@given(st.integers(2, 30), st.integers(1, 4), st.integers(1, 40))
def test_each_probe_meets_its_mate_and_so_many_impostors(subjects, probes, impostors):
    found = design(subjects, probes, impostors)
    names = np.array([sample.subject for sample in found.sets])[found.blocks[0].pairs()]
    size = min(impostors + 1, subjects)
    assert (
        len(np.unique(found.blocks[0].pairs(), axis=0))
        == len(found.blocks[0].pairs())
        == subjects * probes * size
    )
    assert ((names[:, 0] == names[:, 1]).reshape(-1, size).sum(axis=1) == 1).all()


def test_the_list_of_trials_does_not_mark_the_mate_out():
    found = design(200, 3, 10)
    references = found.blocks[0].pairs()[:, 0].reshape(-1, 11)
    met = np.zeros((600, 200))
    np.put_along_axis(met, references, 1, axis=1)
    together = (met.T @ met)[references[:, :, None], references[:, None]].sum(axis=2)
    for guess in (together.argmin(axis=1), together.argmax(axis=1)):
        assert np.mean(references[range(600), guess] == np.arange(600) // 3) < 0.15


def test_too_many_trials_are_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"110,011,000 trials.*fewer 'impostors'"):
        design(11_000, 1, 10_000)


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=5), st.integers(0, 99))
def test_features_in_chunks_equal_the_matrix(lengths, seed):
    random = np.random.default_rng(seed)
    matrix = random.random((sum(lengths) + 1, 3), np.float32)
    matrix[::7] = np.nan
    matrix[-1] = 1
    blocks = map(features.Rows.raw, np.split(matrix, np.cumsum(lengths)))
    (entry := CacheEntry.of("chunks")).write(features.stored(blocks))
    rows, stored = random.integers(len(matrix), size=(50, 2)), features.Features([entry])
    np.testing.assert_array_equal(stored[rows], matrix[rows])
    np.testing.assert_array_equal(np.vstack([c.values for c in stored.chunks()]), matrix)
    np.testing.assert_array_equal(stored.usable, ~np.isnan(matrix[:, 0]))


def test_small_pieces_give_the_same_scores_and_bound_each_call(fam, scratch, monkeypatch):
    class Watched:
        view = biobench.View((8, 8), "grey")

        def template(self, face):
            return {"x": face.image / 255}

        def compare(self, probes, gallery):
            with Path("sizes").open("a") as file:
                print(max(len(probes), len(gallery)), file=file)
            return [[-abs(p["x"] - g["x"]).sum() for g in gallery] for p in probes]

    (fam / "003_m.jpg").write_bytes(b"")
    (scratch / "p.toml").write_text(
        'engine = "gallery-query"\ndataset = "fam"\nsubjects.last = "024"\n'
        'training_subjects.first = "025"'
    )

    def scores():
        biobench.clear_cache()
        systems = ["hog+dmml+svm", "lbp,hog+mdmml", Watched]
        options = {"settings": {"steps.pca": 8}, "data": {"fam": fam}, "jobs": 0}
        table = biobench.run("p.toml", systems, **options)
        return np.array([biobench.load_result(f).trials()["score"] for f in table["folder"]])

    whole = scores()
    Path("sizes").unlink()
    monkeypatch.setattr(features, "CHUNK_ROWS", 7)
    monkeypatch.setattr(features, "_KEPT_BYTES", 0)
    monkeypatch.setattr(graph, "MOST_TRIALS", 100)
    monkeypatch.setattr(layout, "_BATCH_IMAGES", 4)
    np.testing.assert_allclose(scores(), whole, atol=1e-3)
    assert np.isnan(whole).sum() == 3 * 25
    assert np.loadtxt("sizes").max() < 10


def test_a_matchers_tiles_are_joined_into_long_tasks(scratch, monkeypatch):
    write_people(30)
    monkeypatch.setattr(layout, "_BATCH_IMAGES", 4)

    def scores_and_tasks():
        biobench.clear_cache()
        table = run(GALLERY + "impostors = 5", "orb")
        entries = map(CacheEntry, entries_folder().glob("*.npz"))
        return result_of(table).trials()["score"], sum("scores" in e.read() for e in entries)

    monkeypatch.setattr(
        Orb,
        "compare",
        lambda _, probes, gallery: np.subtract.outer(
            *([t["x"] for t in side] for side in (probes, gallery))
        ),
    )
    monkeypatch.setattr(Orb, "template", lambda _, face: {"x": face.image.mean()})
    apart = scores_and_tasks()
    monkeypatch.setattr(tiles, "_ENOUGH_TASKS", 3)
    joined = scores_and_tasks()
    assert apart[0].nunique() > 200
    assert joined[0].equals(apart[0])
    assert joined[1] == 3 < 20 < apart[1]
