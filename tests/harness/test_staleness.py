"""Whatever changes in a method, its scores are those of calling it directly."""

import os
import random
import sys
import warnings
from pathlib import Path

import cv2
import numpy as np
import pytest

import biobench
from biobench.components import sources
from notes import noted
from runs import assert_scored_by, run, scores

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

HEAD = """
import functools, os
from pathlib import Path
import cv2, numpy as np
HERE = Path(__file__).parent
"""
WEIGHTS = {
    "a computed path": 'W = np.load(HERE / "weights" / ("b" + ".npy"))',
    "the home folder": 'W = np.load(os.path.expanduser("~/weights/b.npy"))',
    "a folder": 'W = sum(np.load(file) for file in Path("weights").glob("*.npy"))',
    "compiled code": 'W = cv2.imread("weights/b.png", 0).ravel()',
    "the environment": 'W = np.array(os.environ["WEIGHTS"].split(), int)',
}


def save_weights(seed, monkeypatch):
    weights = np.random.default_rng(seed).integers(1, 255, 8, np.uint8)
    Path("weights").mkdir(exist_ok=True)
    np.save("weights/b.npy", weights)
    cv2.imwrite("weights/b.png", weights)
    monkeypatch.setenv("WEIGHTS", " ".join(map(str, weights)))
    return weights


@pytest.mark.parametrize(("place", "jobs"), [*((p, 0) for p in WEIGHTS), ("compiled code", 1)])
def test_replaced_weights_count(fam, scratch, monkeypatch, place, jobs):
    monkeypatch.setenv("HOME", str(scratch))
    Path("m.py").write_text(f"{HEAD}{WEIGHTS[place]}\ndef m(image): return image[::8, 30, 0] / W")
    for seed in (1, 2):
        weights = save_weights(seed, monkeypatch)
        table = run("m.py+cosine", jobs=jobs)
        assert_scored_by(lambda image: image[::8, 30, 0] / weights, table)  # noqa: B023


@pytest.fixture
def rare(fam):
    """The sum of the pixels of an image that no probe sees."""
    Path("spy.py").write_text(
        "from notes import note\ndef spy(image):\n note('sums', image.sum())\n return image[9]"
    )
    run("spy.py+cosine")
    return noted("sums")[-1]


@pytest.mark.parametrize("jobs", [0, 1])
@pytest.mark.parametrize("use", ["np.load('rare.npy')", "__import__('la' + 'te').VALUE"])
def test_what_only_one_image_uses_counts(rare, use, jobs):
    Path("m.py").write_text(
        f"{HEAD}def m(image): return image[9] * 1.0 + ({use} if image.sum() == {rare} else 0)"
    )
    for value in (100, 900):  # of one length, and within a second
        np.save("rare.npy", value)
        Path("late.py").write_text(f"VALUE = {value}")
        os.utime("late.py", (1e9, 1e9))
        table = run("m.py+cosine", jobs=jobs)
        assert_scored_by(lambda x: x[9] * 1.0 + value * (x.sum() == rare), table)  # noqa: B023


def test_an_upgraded_library_counts(rare, scratch, monkeypatch):
    library = scratch / "site-packages/shrinking"
    library.mkdir(parents=True)
    monkeypatch.syspath_prepend(library.parent)
    monkeypatch.setattr(sources, "_LIBRARIES", (*sources._LIBRARIES, f"{library.parent}/"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (library / "__init__.py").write_text("from shrinking.inner import shrink")
    Path("m.py").write_text("import shrinking\ndef m(image): return shrinking.shrink(image)")
    for row in (9, 20):
        body = f"image[{row} if image.sum() == {rare} else 9]"
        (library / "inner.py").write_text(f"def shrink(image): return {body}")
        assert_scored_by(eval(f"lambda image: {body}"), run("m.py+cosine"))
        del sys.modules["shrinking"], sys.modules["shrinking.inner"]  # as in a new session


@pytest.mark.parametrize("jobs", [0, 1])
def test_an_installed_plugin_that_is_edited_counts_within_one_session(install, fam, jobs):
    source = """
        class Rows:
            view = biobench.View()
            def __init__(self, row: int = 10):
                self.row = row
            def extract(self, faces):
                return [face.image[self.row].ravel() for face in faces]
    """
    file = Path(install(source, registers="extractor:Rows").__file__)
    assert_scored_by(lambda image: image[10], run("rows+cosine", jobs=jobs))
    file.write_text(file.read_text().replace("10", "20").replace("image[", "image[:, "))
    assert_scored_by(lambda image: image[:, 20], run("rows+cosine", jobs=jobs))


def test_an_unchanged_method_is_only_probed_whatever_else_changes(fam):
    spy = "from notes import note\ndef {0}(image):\n note('{0}', 1)\n return image[{1}]"
    Path("kept.py").write_text(spy.format("kept", 9))
    for row, expected in (1, 80), (2, 0):
        Path("edited.py").write_text(spy.format("edited", row))
        run(["edited.py+cosine", "kept.py+cosine"], jobs=1)
        assert (len(noted("kept")), len(noted("edited"))) == (12 + expected, 12 + 80)


def test_each_function_as_a_setting_gets_its_own_scores(fam):
    Path("m.py").write_text("def m(image, part=lambda image: image[5]): return part(image)")
    parts = [lambda image: image[9], lambda image: image[:, 9]]
    assert_scored_by(lambda image: image[5], run("m.py+cosine", jobs=1))
    for part in parts:
        assert_scored_by(part, run("m.py+cosine", settings={"m.part": part}))
    swept = run("m.py+cosine", settings={"m.part": parts})
    assert swept["label"].nunique() == len(np.unique(scores(swept), axis=0)) == 2


def test_text_stays_text(fam):
    Path("m.py").write_text("def m(image, sep='-'): return image[ord(sep)]")
    first, second = (run("m.py+cosine", settings={"m.sep": "."}) for _ in range(2))
    assert first["label"][0] == "m+cosine m.sep=."
    assert first["folder"][0] == second["folder"][0]


@pytest.mark.parametrize(
    ("source", "system"),
    [
        ("def m(image): return image[9] + np.random.default_rng().random()", "m.py"),
        (
            "class M:\n def fit(self, X, y): self.shift = np.random.random()\n"
            " def transform(self, X): return X + self.shift",
            "hog+m.py",
        ),
    ],
)
def test_a_random_method_misses_the_cache_and_that_is_said_once(fam, source, system):
    Path("m.py").write_text(HEAD + source)
    settings = {"m.crossfit": 0} if "fit" in source else {}
    with warnings.catch_warnings(record=True, action="always") as caught:
        first = scores(run([f"{system}+cosine", f"{system}+nn"], settings=settings))
    assert sum("m is not deterministic" in str(each.message) for each in caught) == 1
    np.random.seed()  # noqa: NPY002
    entries = biobench.cache_info().entries
    assert not np.allclose(scores(run(f"{system}+cosine", settings=settings))[0], first[0])
    assert biobench.cache_info().entries == entries  # nothing of it is kept


@pytest.mark.parametrize(
    ("source", "when"),
    [
        (
            "W = np.random.default_rng().normal(size=(192, 8))\ndef m(x): return x[9].ravel() @ W",
            "loaded",
        ),
        (
            "import biobench\nclass M:\n view = biobench.View()\n"
            " def __init__(self): self.W = np.random.default_rng().normal(size=(192, 8))\n"
            " def extract(self, faces): return [f.image[9].ravel() @ self.W for f in faces]",
            "built",
        ),
    ],
)
def test_weights_that_start_at_random_are_not_mixed(fam, monkeypatch, source, when):
    monkeypatch.setattr("biobench.protocols.layout._BATCH_IMAGES", 8)
    Path("m.py").write_text(HEAD + source)
    with pytest.raises(biobench.RunError, match=f"differently each time it is {when}"):
        run("m.py+cosine", jobs=2)


def test_weights_that_change_during_a_run_are_not_mixed(fam, monkeypatch):
    monkeypatch.setattr("biobench.protocols.layout._BATCH_IMAGES", 8)
    Path("m.py").write_text(
        f"{HEAD}CALLS = []\ndef m(image):\n CALLS.append(1)\n"
        " if len(CALLS) == 50: os.replace('next.npy', 'row.npy')\n"
        " return image[np.load('row.npy')]"
    )
    np.save("row.npy", 9)
    np.save("next.npy", 20)
    with pytest.raises(biobench.RunError, match=r"row\.npy, which changed during the run"):
        run("m.py+cosine")
    Path("m.py").write_text(Path("m.py").read_text().replace("50", "-1"))
    assert_scored_by(lambda image: image[20], run("m.py+cosine"))


def test_a_users_cropper_counts(fam):
    Path("c.py").write_text(
        f"{HEAD}import biobench\nclass Top:\n needs_landmarks = False\n"
        " def crop(self, photo):\n"
        "  image = photo.image[: int(os.environ['ROWS'])]\n"
        "  return biobench.Crop(biobench.Face(image, np.ones((5, 2))), np.eye(2, 3))\n"
        "def biobench_components(): return [biobench.Component('cropper', 'top', Top)]"
    )
    Path("p.toml").write_text('extends = "fam"\nfaces.crop = "top"')
    for rows in (10, 30):
        with pytest.MonkeyPatch.context() as patch, biobench.using("c.py"):
            patch.setenv("ROWS", str(rows))
            table = biobench.run("p.toml", (lambda x: x, "cosine"), data={"fam": fam}, jobs=0)
        assert_scored_by(lambda image: image[:rows], table)  # noqa: B023


METHOD = """{head}
import helper

class Config:
    power = 1.0

config = Config()

@functools.cache
def weights():
    return np.load(HERE / "deep" / "w.npy")

def embed(image, step: int = 8):
    rows = helper.rows(image, step) * weights()[: 64 // step, None]
    return (rows + {shift} * (image.sum() == {rare})) ** config.power

class Scale:
    def fit(self, X, y):
        self.mean = X.mean(axis=0) * float(Path("share.txt").read_text())

    def transform(self, X):
        return X - self.mean
"""


def test_any_changes_give_the_scores_of_an_empty_cache(rare, scratch, monkeypatch):
    """Few values are drawn from, so that earlier states return, and are found in the cache."""
    chance = random.Random(0)
    monkeypatch.syspath_prepend(scratch)
    Path("deep").mkdir()
    state = dict.fromkeys(["source", "helper", "weights", "learned", "setting", "live"], 0)
    live, seen = {}, {}
    for step in range(14):
        state[list(state)[step] if step < len(state) else chance.choice(list(state))] ^= 1
        state[chance.choice(list(state))] = chance.randrange(2)
        Path("m.py").write_text(METHOD.format(head=HEAD, shift=99 * state["source"], rare=rare))
        Path("helper.py").write_text(
            f"def rows(image, step): return image[::step, 2{state['helper']}]"
        )
        np.save("deep/w.npy", np.arange(16) ** state["weights"] + 1.0)
        Path("share.txt").write_text(f"0.{5 + 4 * state['learned']}")
        settings = {"embed.step": 4 + 4 * state["setting"], "scale.crossfit": 0}
        system = "m.py:embed+m.py:scale+cosine"
        if state["live"]:
            if not live:
                exec(Path("m.py").read_text(), live := {"__file__": str(scratch / "m.py")})
            live["config"].power = chance.choice([1.0, 0.5])
            system = (live["embed"], live["Scale"], "cosine")
        found = scores(run(system, settings=settings, jobs=int(step % 5 == 4)))
        with monkeypatch.context() as patch:
            patch.setenv("BIOBENCH_CACHE", str(scratch / f"empty-{step}"))
            np.testing.assert_array_equal(found, scores(run(system, settings=settings)))
        seen[found.tobytes()] = dict(state)
    sys.modules.pop("helper", None)
    assert len(seen) > 5


def test_a_variable_that_only_one_image_uses_counts(rare, monkeypatch):
    Path("m.py").write_text(
        f"{HEAD}ROW = int(os.getenv('ROW', 9))\n"
        f"def m(image): return image[ROW if image.sum() == {rare} else 9]"
    )
    run("m.py+cosine")
    monkeypatch.setenv("ROW", "20")
    assert_scored_by(lambda image: image[20 if image.sum() == rare else 9], run("m.py+cosine"))


def test_templates_under_different_random_keys_are_not_compared(fam, monkeypatch):
    monkeypatch.setattr("biobench.protocols.layout._BATCH_IMAGES", 8)
    Path("m.py").write_text(
        f"{HEAD}import biobench\nKEY = np.random.permutation(192)\n"
        "class M:\n view = biobench.View()\n"
        " def template(self, face): return dict(x=face.image[9].ravel()[KEY] / 255)\n"
        " def compare(self, ps, gs): return [[-abs(p['x'] - g['x']).sum() for g in gs] for p in ps]"
    )
    with pytest.raises(biobench.RunError, match="differently each time it is loaded"):
        run("m.py", jobs=2)


def test_settings_arrive_as_they_were_given(fam):
    Path("m.py").write_text(
        "from notes import note\ndef m(image, names=None, kind=None, size=(1, 1)):\n"
        " note('given', (names, kind, size))\n return image[9]"
    )
    run("m.py+cosine", settings={"m.names": '["Eyes"]', "m.kind": np.float64, "m.size": [(2, 8)]})
    assert noted("given")[0] == (["Eyes"], np.float64, (2, 8))
    with pytest.raises(biobench.InputError, match="a list of them is a sweep"):
        run("m.py+cosine", settings={"m.size": (2, 8)})
