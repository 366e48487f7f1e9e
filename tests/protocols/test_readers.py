import pytest
from hypothesis import given
from hypothesis import strategies as st

from biobench import InputError
from biobench_protocols.datasets import bosphorus, lfw, makeup, manifest

CLEAN = """subject,path,makeup,left_eye_x,left_eye_y
007,faces/Zoë.jpg,no,10.5,20
7,faces/b.jpg,yes,,
NA,faces/c.jpg,no,11,21
null,faces/d.jpg,yes,12,22
"""
LM2 = """# 2D Landmark File
4 landmarks

Labels:
Outer left eye corner
Inner left eye corner
Inner right eye corner
Nose tip

2D Image coordinates:
100.0 200.0
200.0 210.0
400 205
300.5 400
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "faces").mkdir()
    for name in ("Zoë", "b", "c", "d"):
        (tmp_path / f"faces/{name}.jpg").touch()
    return tmp_path


def read(folder, text, encoding="utf-8"):
    (folder / "list.csv").write_bytes(text.encode(encoding))
    return makeup.read(folder).samples


def test_a_clean_manifest(folder):
    samples = read(folder, CLEAN)
    assert [sample.id for sample in samples] == ["007/bare", "7/makeup", "NA/bare", "null/makeup"]
    assert [sample.landmarks for sample in samples[:2]] == [{"left_eye": (10.5, 20)}, {}]
    assert samples[0].path == folder / "faces/Zoë.jpg"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("10.5", "10,5"), "utf-8"),
        ("My faces, 2026\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"), "utf-8"),
        (
            CLEAN.replace("subject,path,makeup,left_eye_x", "Subject ID,File,MAKEUP,Left eye X"),
            "utf-8",
        ),
        (CLEAN.replace("/", "\\").replace("jpg", "JPG").replace("ë", "e\u0308"), "utf-8"),
        (CLEAN.replace(",", " , ").replace("yes", "TRUE").replace("no", '"0"'), "utf-8"),
        (CLEAN.replace("yes,,", "yes,NA,NA"), "utf-8"),
    ],
)
def test_a_manifest_as_people_save_it(folder, text, encoding):
    assert read(folder, text, encoding) == read(folder, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("subject", "who", "no header row with the columns subject, path"),
        ("left_eye_y", "path", "two columns called 'path'"),
        ("yes,12", "maybe,12", "line 5: is 'maybe' with makeup"),
        ("10.5", "ten", "line 2: left_eye_x=ten is not a number"),
        ("10.5", '"1,234"', "thousands or decimals"),
        ("10.5", "10,5", "line 2: more cells"),
        ("11,21", "11,", "line 4: 'left_eye_y' is empty"),
        ("null,", ",", "line 5: 'subject' is empty"),
        ("null,", "na,", "'NA' and 'na' differ only in letter case"),
    ],
)
def test_an_unclear_manifest_is_refused_with_its_cause(folder, old, new, message):
    with pytest.raises(InputError, match=message):
        read(folder, CLEAN.replace(old, new))


@pytest.mark.parametrize("typed", ["1210.5", '"1,210.5"', '"1.210,5"', '"1\xa0210,5"'])
def test_numbers_and_names_as_people_type_them(folder, typed):
    first, second, *_ = read(
        folder, CLEAN.replace("10.5", typed).replace("007", "A B").replace("7", "A\xa0 B")
    )
    assert first.landmarks["left_eye"] == (1210.5, 20)
    assert first.subject == second.subject


def test_bosphorus_landmarks_are_found_by_name(tmp_path):
    (tmp_path / "bs000_YR_R45_0.png").touch()
    (tmp_path / "BS000_YR_R45_0.LM2").write_text(LM2, newline="\r\n")
    (sample,) = bosphorus.read(tmp_path).samples
    assert sample.landmarks == {"left_eye": (150, 205), "nose": (300.5, 400)}
    (tmp_path / "BS000_YR_R45_0.LM2").write_text(LM2.replace("400 205\n", ""))
    with pytest.raises(InputError, match="LM2 is no landmark file"):
        bosphorus.read(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "reader"),
    [
        ("list.csv", CLEAN, manifest.read),
        ("bs000_N_N_0.lm2", LM2, bosphorus.read),
        ("pairs.txt", "2 1\nA 1 2\nA 1 B 1\nC 1 2\nC 1 D 2\n", lfw.read),
    ],
)
def test_a_mangled_file_is_read_or_refused(tmp_path, name, text, reader):
    for image in ("bs000_N_N_0.png", "A_0001.jpg"):
        (tmp_path / image).touch()
    (tmp_path / name).write_text(text, "utf-8")
    whole, outcomes = reader(tmp_path), set()

    @given(st.integers(0, len(text) + 20), st.integers(0, 30), st.binary(max_size=6))
    def read(start, length, noise):
        mangled = text.encode()[:start] + noise + text.encode()[start + length :]
        (tmp_path / name).write_bytes(mangled)
        try:
            samples = reader(tmp_path).samples
        except InputError:
            outcomes.add("refused")
        else:
            assert samples
            outcomes.add("whole" if samples == whole.samples else "read")

    read()
    assert outcomes >= {"refused", "whole"}
