"""Folders, manifests and protocols as people really have them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import biobench
from biobench import InputError
from biobench.core.files import image_formats
from biobench_protocols.datasets import folders, manifest

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")


@pytest.fixture
def table(scratch):
    """Subjects p1 to p12 in a folder each, with the views a, b and c."""
    random, rows = np.random.default_rng(0), []
    for number in range(1, 13):
        Path(f"photos/p{number}").mkdir(parents=True)
        pattern = random.uniform(60, 190, (12, 12))
        for view in "abc":
            path, pixels = f"photos/p{number}/{view}.png", random.normal(pattern, 40).clip(0, 255)
            Image.fromarray(np.uint8(pixels)).resize((64, 64)).save(path)
            rows.append({"subject": f"p{number}", "path": path, "view": view})
    return pd.DataFrame(rows)


def run(table, keys=""):
    table.to_csv("list.csv", index=False)
    Path("p.toml").write_text(f'engine = "gallery-query"\ndataset = "csv"\n{keys}')
    found = biobench.run("p.toml", "hog", data={"csv": "list.csv"}, jobs=0)
    return biobench.load_result(found["folder"][0])


def ids(dataset):
    return [sample.id for sample in dataset.samples]


def test_every_file_is_used_or_counted(table, cli):
    expected, photos = ids(folders.read(Path("photos"))), Path("photos")
    image_formats()
    for path, suffix in zip(sorted(photos.glob("p[12]/*")), [".HEIC", ".jfif"] * 3, strict=True):
        Image.open(path).save(path.with_suffix(suffix))
        path.unlink()
    for litter in ("p3/@eaDir/a.png", "#recycle/p4", "p5/.thumbnails"):
        (photos / litter).mkdir(parents=True)
        shutil.copy("photos/p3/a.png", photos / litter / "0.png")
    for other in ("p6/IMG_1.CR2", "p6/notes.txt", "p7/desktop.ini"):
        (photos / other).touch()
    with pytest.warns(biobench.BiobenchWarning, match="2 files .* no images .*: p6/IMG_1.CR2"):
        assert ids(folders.read(photos)) == expected

    Path("p.toml").write_text('engine = "pair-folds"\ndataset = "folders"')
    found = biobench.check_data("p.toml", photos, jobs=0)
    assert [len(files) for files in found.passed_over.values()] == [12, 1, 1, 4]
    output = cli("data", "check", "p.toml", photos, "-j0")
    assert (
        "left out     1 files in no format that can be read as an image: p6/IMG_1.CR2" in output.out
    )
    assert "passed over  4 files or folders that a system" in output.out


@pytest.mark.parametrize("parts", [("train", "Test"), ("gallery", "probe_set"), ("day1",)])
def test_folders_above_the_subjects_are_not_taken_for_subjects(table, parts):
    for number, subject in enumerate(sorted(Path("photos").iterdir())):
        for part in ("day1", "day2") if len(parts) == 1 else [parts[number % 2]]:
            shutil.copytree(subject, f"all/{part}/{subject.name}")
    with pytest.raises(InputError, match="look like parts of a dataset and not like subjects"):
        folders.read(Path("all"))


def test_repeated_rows_count_once(table):
    assert run(pd.concat([table, table])).folder == run(table).folder


def test_a_manifest_may_be_a_spreadsheet(table):
    table["subject"] = table["subject"].str[1:].astype(int)
    table.to_csv("list.csv", index=False)
    with pd.ExcelWriter("list.xlsx") as book:
        pd.DataFrame({"Notes": ["Taken in May"]}).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Images", startrow=2, startcol=1, index=False)
    assert manifest.read(Path("list.xlsx")) == manifest.read(Path("list.csv"))
    with pd.ExcelWriter("list.xlsx", mode="a") as book:
        table.to_excel(book, sheet_name="More")
    with pytest.raises(InputError, match=r"several sheets .*Images, More"):
        manifest.read(Path("list.xlsx"))
    Path("list.xlsx").write_text("subject,path")
    with pytest.raises(InputError, match="not a spreadsheet"):
        manifest.read(Path("list.xlsx"))


def test_landmarks_as_fractions_are_refused(table):
    with pytest.raises(InputError, match="line 2: the landmarks look like fractions"):
        run(table.assign(left_eye_x=0.3, left_eye_y=0.4))


def test_groups_follow_the_header_and_the_probe(table):
    table["Skin Tone"] = np.repeat(["I", "V"], 18)
    table["glasses"] = np.where(table["view"] == "c", "yes", "no")
    table["age"] = np.repeat([20, 40, "nan", "NA"], 9)
    result = run(table, 'groups = { "Skin Tone" = [], glasses = [], age = [30] }')
    trials = result.trials()
    found = biobench.assess(result, trials)
    groups = {(group.attribute, group.name): group for group in found.groups}
    assert {name: group.subjects for name, group in groups.items()} == {
        ("Skin Tone", "i"): 6,
        ("Skin Tone", "v"): 6,
        ("age", "under 30"): 3,
        ("age", "30 and over"): 3,
        ("age", "unknown"): 6,
        **{(name, "overall"): 12 for name in ("Skin Tone", "age", "glasses")},
        ("glasses", "no"): 12,
        ("glasses", "yes"): 12,
    }
    impostors = trials[(trials["view"] == "c") & ~trials["genuine"]]
    assert groups["glasses", "yes"].figures["fmr"].value == np.mean(
        impostors["score"] >= found.threshold
    )
    assert "FAILED" not in set(biobench.verify(result.folder, protocol="p.toml")["status"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('subjects.last = "s10"', "subjects.last: unknown subject 's10'; did you mean 'p10'"),
        ('subjects.last = "p100"', "unknown subject 'p100'"),
        ('training_subjects = { first = "p9", last = "p8" }', "'p9' comes after 'p8'"),
        ("groups.sight = []", "unknown attribute 'sight'; did you mean 'site'"),
        ('conditions = { one = ["b"], two = ["d"] }', "unknown view 'd'"),
        ('headline = "accuracy"', "the headline is accuracy, but it has no folds"),
        ('training_views = ["z*"]', "unknown view 'z"),
    ],
)
def test_a_key_that_selects_nothing_or_something_else_is_an_error(table, keys, message):
    with pytest.raises(InputError, match=message):
        run(table.assign(site="north"), keys)


def test_the_end_of_a_range_may_be_a_gap_in_the_names(table):
    result = run(table[table["subject"] != "p7"], 'subjects.last = "P7"')
    assert result.trials()["probe_subject"].nunique() == 6


def test_the_contact_sheet_shows_the_doubtful_first_and_the_masks(table, cli):
    Path("photos/p9/b.png").write_bytes(b"")
    Path("p.toml").write_text(
        'engine = "gallery-query"\ndataset = "folders"\nfaces.masks = ["eyes"]'
    )
    assert cli("data", "check", "p.toml", "photos", "--sheet=sheet.png", "-j0").status == 1
    sheet = np.array(Image.open("sheet.png"))
    tiles = [sheet[30:174, 8 + 152 * at :][:, :144] for at in range(3)]
    assert sheet[28, 20].tolist() == [0xD5, 0x5E, 0]
    assert np.ptp(tiles[0]) == 0  # the file that cannot be read
    black = [np.mean(tile.max(axis=2) == 0) for tile in tiles[1:]]
    assert black[0] < 0.01 < 0.1 < black[1]  # a reference, and a masked probe
    assert "name a .png" in cli("data", "check", "p.toml", "photos", "--sheet=x.txt").errors[0]


def test_files_that_name_the_subjects_are_not_taken_for_views(table):
    for view in "ab":
        Path(f"all/{view}").mkdir(parents=True)
        for path in Path("photos").glob(f"*/{view}.png"):
            shutil.copy(path, f"all/{view}/{path.parent.name}.png")
    with pytest.raises(InputError, match="look like parts of a dataset"):
        folders.read(Path("all"))


@pytest.mark.parametrize("name", ["#N/A", "1.23457E+11", "7.0"])
def test_a_name_that_a_spreadsheet_has_damaged_is_refused(table, name):
    table.loc[:1, "subject"] = ["7", name]
    with pytest.raises(InputError, match=r"a spreadsheet has left|are one number"):
        run(table)


def test_the_start_of_a_name_may_end_a_range():
    assert biobench.Subjects(first="Gray_Davis_").fault("k", ["Al", "Gray_Davis", "Zoe"]) is None
