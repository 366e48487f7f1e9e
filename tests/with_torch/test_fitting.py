"""Extractors and matchers that are fitted inside the protocol."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import biobench
from biobench.components.weights import NotKept, Unfitted, restore
from notes import note, noted
from people import FOLDS, GALLERY, cosines, image_of, result_of, run, write_people

pytestmark = pytest.mark.filterwarnings("ignore:.*left out")
EXAMPLE = Path(__file__).parents[2] / "examples/finetune.py"
SOURCE = """
import types
import numpy as np
import biobench
from notes import note

shared = {{}}

class Centred:
    view = biobench.View()

    def fit(self, faces, y):
        note("fits", len(faces))
        mean = np.mean([face.image.ravel() for face in faces], axis=0) + np.load("zero.npy")
        {keep}

    def extract(self, faces):
        note("extracted", len(faces))
        return np.array([face.image.ravel() - {mean} for face in faces])
"""


@pytest.fixture(autouse=True)
def _people(scratch, monkeypatch):
    write_people(count=70)
    np.save("zero.npy", 0)
    monkeypatch.setattr("biobench_leaderboard.studies.save_plots", lambda *_: None)


@pytest.mark.parametrize(
    ("keep", "mean", "fits"),
    [
        ("self.mean = mean", "self.mean", [1, 0, 0]),
        ("self.own = types.SimpleNamespace(mean=mean)", "self.own.mean", [1, 0, 1]),
        ("self.count, shared['mean'] = len(y), mean", "shared['mean']", [2, 0, 1]),
    ],
    ids=["kept", "an object", "partly elsewhere"],
)
def test_weights_are_kept_where_they_give_the_same_answer(keep, mean, fits):
    Path("centred.py").write_text(SOURCE.format(keep=keep, mean=mean))
    training = [image_of(f"p{n}{v}").ravel() for n in range(20, 70) for v in "abc"]
    for degrade, expected in zip([(), (), "blur=1,2"], fits, strict=True):
        trials = result_of(run(GALLERY, "centred.py", degrade=degrade)).trials()
        assert noted("fits").count(150) == expected
        assert (max(noted("extracted")) > 4) == bool(expected or degrade)
        found = cosines(
            trials["reference"], trials["probe"], lambda i: i.ravel() - np.mean(training, 0)
        )
        np.testing.assert_allclose(trials["score"], found, atol=1e-5)


def test_an_interrupted_study_resumes_but_not_after_its_files_change():
    keep = "self.mean = mean"
    stop = "(1 / 0 if len(faces) > 4 and os.path.lexists('stop') else self.mean)"
    Path("centred.py").write_text("import os\n" + SOURCE.format(keep=keep, mean=stop))
    Path("stop").touch()
    with pytest.raises(biobench.RunError):
        run(FOLDS, "centred.py")
    assert sum(count > 100 for count in noted("fits")) == 4
    Path("stop").unlink()
    first = run(FOLDS, "centred.py")["eer"].item()
    assert sum(count > 100 for count in noted("fits")) == 0
    np.save("zero.npy", 50)
    assert run(FOLDS, "centred.py")["eer"].item() != first


def test_training_faces_are_read_on_demand_in_any_order():
    class Reader:
        view = biobench.View(colour="bgr")

        def fit(self, faces, y):
            faces[0].image[:] = 0
            copied = pickle.loads(pickle.dumps(faces))
            note("seen", (type(faces), faces[np.int64(-1)], faces[:3], copied, y))

        def extract(self, faces):
            return np.array([face.image.ravel() for face in faces])

    run(GALLERY, Reader)
    kind, last, first, copied, y = max(noted("seen"), key=lambda seen: len(seen[-1]))
    person = {image_of(f"p{n}{v}")[..., ::-1].tobytes(): n for n in range(20, 70) for v in "abc"}
    assert kind is not list
    assert len({(person[f.image.tobytes()], at) for f, at in zip(copied, y, strict=True)}) == 50
    np.testing.assert_array_equal([last.image, first[2].image], [copied[-1].image, copied[2].image])


def test_what_can_be_kept_comes_back_as_it_was():
    class Method(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer, self.random = torch.nn.BatchNorm1d(2), np.random.default_rng(0)
            self.optimiser = torch.optim.Adam(self.parameters())

    method, other = Method(), Method()
    before = Unfitted(method)
    with pytest.raises(NotKept):
        before.weights()
    method.layer(torch.tensor(method.random.random((3, 2), np.float32))).sum().backward()
    method.optimiser.step()
    method.learned = {1: (np.float32(2), [None, "a", np.inf]), "t": torch.ones(1).bfloat16()}
    restore(other, {name: np.asarray(array) for name, array in before.weights().items()})
    assert repr(other.learned) == repr(method.learned)
    torch.testing.assert_close(other.state_dict(), method.state_dict(), rtol=0, atol=0)
    method.head = torch.nn.Linear(1, 1)
    with pytest.raises(NotKept):
        before.weights()


def test_the_example_follows_the_seed_and_its_weights_are_kept(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    from finetune import _network

    write_people(count=32, noise=30)
    torch.manual_seed(0)
    save_file(_network().state_dict(), "start.safetensors")
    settings = {"finetuned.start": "start.safetensors", "finetuned.epochs": 1}
    first, other = (
        result_of(run(GALLERY, EXAMPLE, settings=settings, seed=seed)).trials()["score"]
        for seed in (0, 1)
    )
    assert not np.allclose(first, other)
    kept = [p for p in Path("cache").rglob("*.npz") if "tree" in np.load(p).files]
    assert len(kept) == 2
