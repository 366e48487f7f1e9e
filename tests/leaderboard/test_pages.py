"""What the site's pages say. `test_site.py` has what they do in a browser."""

import base64
import io
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image

import biobench
from baselines import undegraded
from biobench_leaderboard import boards, site
from people import FOLDS, GALLERY, pixels, run, write_people

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr("biobench_leaderboard.website.board_plots", lambda _: [])
    monkeypatch.setattr("biobench_leaderboard.studies.save_plots", lambda *_: None)


def page(pattern):
    (path,) = Path("site").glob(pattern)
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def picture(tag):
    return np.array(Image.open(io.BytesIO(base64.b64decode(tag["src"].partition(",")[2]))))


def test_each_result_is_read_and_resampled_once(results, scratch, monkeypatch):
    calls = []
    for owner, name in ((biobench.Result, "kept_trials"), (boards, "make_entry")):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, f=original: calls.append(f) or f(*given))
    site(scratch / "site", results / "clean")
    assert len(calls) == 2 * 2


def test_faces_show_only_on_request_and_never_those_withheld(cli, scratch):
    random = np.random.default_rng(0)
    corners = ("Outer left", "Inner left", "Inner right", "Outer right")
    points = "".join(f"{corner} eye corner\n" for corner in corners)
    lm2 = (
        f"Labels:\n{points}Nose tip\nLeft mouth corner\nRight mouth corner\n2D Image coordinates:\n"
    )
    for subject in ("bs005", "bs006", "bs007"):
        for view in ("N_N", "YR_R10", "YR_R20", "E_HAPPY"):
            Image.fromarray(random.integers(0, 256, (80, 80), np.uint8)).save(
                f"{subject}_{view}_0.png"
            )
            Path(f"{subject}_{view}_0.lm2").write_text(
                lm2 + "20 30\n30 30\n50 30\n60 30\n40 45\n30 55\n50 55"
            )
    biobench.run("bosphorus", "hog", data={"bosphorus": "."}, jobs=0)
    for options, shown in ((["--faces"], True), ([], False)):
        assert cli("report", "--html", "site", "--data", "bosphorus=.", *options).status == 0
        (html,) = (page.read_text("utf-8") for page in scratch.glob("site/systems/*"))
        assert "<span>bs006_" in html
        assert 'alt="">bs006' not in html
        assert ("<img" in html) == shown
    assert "not reproduced" in (scratch / "site/protocols/bosphorus.html").read_text("utf-8")


def test_somebody_elses_page_is_not_overwritten(cli, results, scratch):
    (scratch / "index.html").write_text("mine")
    assert "is not biobench's" in cli("report", "--html", ".").errors[0]
    assert (scratch / "index.html").read_text() == "mine"


def test_the_baselines_pages_say_what_a_stranger_needs(scratch):
    patterns = ("lfwcrop/fusion-*", "london-heldout*/porenet-*", "london-heldout*/mlbp-*")
    on_small_faces = Path(__file__).parents[1] / "stored/flat"  # porenet, which finds no pores
    site("site", on_small_faces, *undegraded(*patterns))
    masked = page("protocols/london-heldout-occluded.html")
    assert all(
        text in masked.text for text in ("CC BY 4.0", "90 trials are genuine", "E-Ha: happy")
    )
    assert masked.select_one("dd a[href$='/london-heldout.html']")
    assert 0.05 < (picture(masked.img) == 0).all(axis=2).mean() < 0.3
    assert "6.88*" in page("protocols/london-heldout.html").text
    assert "78.0" in page("protocols/lfwcrop.html").text
    losses = masked.select("#loss_to_occlusion tr:has(a[href*=mlbp]) td")[:4]
    assert min(float(cell["data-value"]) for cell in losses) > -0.05

    porenet = page("systems/porenet-*")
    assert "The weights are biobench's own, not the authors'" in porenet.select_one(".lead").text
    assert "@inproceedings{lai2019highresolution," in porenet.text
    flat = porenet.select_one(".result[id^=lfwcrop]").text
    assert ("outside the ranking" in flat, "Most confident errors" in flat) == (True, False)
    for name in ("index.html", "protocols/lfwcrop.html", "systems/porenet-*"):
        assert "100% of the scores are 0" in page(name).text


def test_the_command_on_a_systems_page_gives_its_result_again(cli, scratch):
    write_people()
    for folder in ("plans", "code/deep", "weights"):
        Path(folder).mkdir(parents=True)
    Path("plans/my plan.toml").write_text('name = "mine"\n' + GALLERY)
    Path("code/deep/net.py").write_text(
        "from pathlib import Path\nimport numpy as np\n"
        "def net(image, file: Path | None = None, top: int = 1):\n"
        "    return (image[top:] - np.load(file)).ravel()"
    )
    Path("code/spoil.py").write_text(
        "class Dim:\n def __init__(self, by: int): self.by = by\n"
        " def degrade(self, photo, random): return photo.image // self.by"
    )
    np.save("weights/w.npy", 128.0)
    options = ["--set=net.file=weights/w.npy", "--choose=net.top=2,3", "--seed=3", "-j0", "--json"]
    options += ["--plugin=code/spoil.py", "--degrade=dim=2", "--data=csv=people"]
    first = cli("run", "plans/my plan.toml", "-sOurs=code/deep/net.py+snorm", *options).json
    run(FOLDS, pixels)
    cli("report", "--html=site")
    words = shlex.split(page("systems/ours*").select_one(".command").text)
    again = cli(*words[1:], "-j0", "--json").json
    assert [row["folder"] for row in again] == [row["folder"] for row in first]
    assert str(scratch) not in Path(first[0]["folder"], "result.json").read_text()
    assert not page("systems/pixels*").select(".command")
    assert "in Python as an object" in page("systems/pixels*").text


def test_a_file_outside_the_working_folder_is_named_but_not_placed(cli, scratch, monkeypatch):
    write_people()
    Path("own.toml").write_text(GALLERY)
    Path("work").mkdir()
    monkeypatch.chdir("work")
    cli("run", scratch / "own.toml", f"--data=csv={scratch / 'people'}", "-shog", "-j0", "--json")
    cli("report", "--html=site")
    shown = page("systems/hog*")
    assert shown.select_one(".command").text == "biobench run own.toml --data csv=PATH -s hog"
    assert all(text in shown.text for text in ("Replace PATH", "Give the whole path of own.toml"))


def test_faces_of_ones_own_protocol_have_their_masks_on_the_probe(scratch):
    write_people()
    run(GALLERY + 'faces.masks = ["eyes"]', "hog")
    lines = [f"p{n}a.png p{m}b.png {int(n == m)}" for n in range(20) for m in range(20)]
    Path("people/pairs.txt").write_text("\n".join(lines))
    biobench.run("people/pairs.txt", "lbp", jobs=0)
    site("site", "results", faces_from={"csv": "people", "files": "people"})
    assert len(page("systems/lbp*").select(".pair img")) >= 8
    reference, probe = map(picture, page("systems/hog*").select(".pair img")[:2])
    eyes = np.s_[1:5, 1:11]
    assert reference[eyes].mean() > 80
    assert probe[eyes].mean() < 10


def test_a_sweeps_row_has_only_the_settings_that_tell_it_apart(results):
    path = next(results.glob("synthetic-makeup/tplbp*/result.json"))
    record = json.loads(path.read_bytes())
    for mean in (100, 128):
        settings = {"onnx.model": f"Net.onnx@{'a' * 64}", "onnx.colour": "rgb", "onnx.mean": mean}
        label = f"onnx+cosine onnx.model=Net.onnx@aaaaaaaa onnx.colour=rgb onnx.mean={mean}"
        changed = record | {"system": "onnx+cosine", "settings": settings, "label": label}
        shutil.copytree(path.parent, results / str(mean))
        (results / f"{mean}/result.json").write_text(json.dumps(changed))
    site("site", results)
    names = {link.text for link in page("index.html").select("#systems_by_protocols tbody th a")}
    assert {"Net.onnx+cosine onnx.mean=100", "tplbp+nn", "hog+dmml dmml.k=9"} <= names
