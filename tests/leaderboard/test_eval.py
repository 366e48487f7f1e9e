from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biobench import InputError, read_scores

CSV = "score,genuine\n0.9,1\n0.25,1\n0.5,0\n0.1,0\n,1\n"
FOUR = "007 007 a 0.9\n007 7 b 0.5\nNA NA c 0.25\nNA null d 0.1\nNA NA e nan\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "bob/dev-1.txt",
            {"eer": 0.110986, "eer_without_failures": 0.062355, "n_failed": 54, "n_genuine": 479},
        ),
        ("bob/dev-4col.txt", {"eer": 0.066987, "auc": 0.980404, "n_impostor": 520}),
        ("bob/dev-5col.txt", {"eer": 0.066987, "auc": 0.980404, "n_genuine": 390}),
        ("bob/scores-cmc-4col.txt", {"eer": 0.08, "rank1": 0.76}),
        ("bob/scores-cmc-4col-open-set.txt --threshold 0.5", {"eer": 0, "fnir": 0, "fpir": 0}),
        ("bob/scores-cmc-4col-open-set-one-error.txt --threshold 0.5", {"fnir": 1 / 7, "fpir": 0}),
        ("bob/scores-nonorm-dev --distance", {"eer": 0.16, "auc": 0.929547}),
        ("bob/scores-nonorm-dev --similarity", {"eer": 0.84}),
        (
            "--genuine pyeer/exp1_true.txt --impostor pyeer/exp1_false.txt",
            {"eer": 0.080963, "cmc": None},
        ),
        (
            "--genuine pyeer/exp3_true.txt --impostor pyeer/exp3_false.txt",
            {"eer": 0.117096, "auc": 0.908759},
        ),
    ],
)
def test_the_figures_of_other_tools_files(shared, cli, monkeypatch, arguments, expected):
    monkeypatch.chdir(shared / "scores")
    (row,) = cli("eval", *arguments.split(), "--json").json
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_distances_are_refused_unless_named(shared, cli, scratch):
    path = shared / "scores/bob/scores-nonorm-dev"
    assert "--distance or --similarity" in cli("eval", path).errors[0]
    assert "16.00" in cli("eval", path, "--distance", "--plots", "plots").out
    assert len(list(scratch.glob("plots/*"))) == 2 * 4


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        FOUR,
        "# made by hand\r\n\r\n" + FOUR.replace(" ", "\t ").replace("\n", " \r\n"),
        "1 0.9\n1 0.25\n-1 0.5\n-1 0.1\n1 NaN",
        "\ufeffMy scores\n\n" + CSV.replace(",", ";").replace(".", ",").replace("\n", "\n;\n"),
        CSV.replace("score,genuine", "Similarity , Label")
        .replace(",1", ",Yes")
        .replace(",0", ",FALSE"),
        CSV.replace("score", "distance").replace("0.", "−0."),
        CSV.replace(",1", ",1.0e+00"),
        "bio_ref_subject_id,probe_subject_id,probe_key,score\n" + FOUR.replace(" ", ","),
    ],
)
def test_score_files_as_people_save_them(tmp_path, text):
    (tmp_path / "scores").write_text(text, "utf-8", newline="")
    trials = read_scores(tmp_path / "scores").fillna({"score": -1}).sort_values("score")
    assert trials["score"].tolist() == [-1, 0.1, 0.25, 0.5, 0.9]
    assert trials["genuine"].tolist() == [True, False, True, False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n\n", "holds no scores"),
        ("0.5\n0.6", "--genuine FILE --impostor FILE"),
        ("1 0.5\n1 0.6", "no impostor trials"),
        ("1 0.5\n\n2 0.6", "line 3: '2' is no label"),
        (FOUR.replace("b 0.5", "0.5"), "line 2: '007' starts a line with fewer fields"),
        (FOUR.replace("b 0.5", "b b 0.5"), "line 2: '0.5' is one field too many"),
        (CSV.replace("0.5", "high"), "line 4: 'high' is not a number"),
        (CSV.replace("0.9", "0,9"), "line 2"),
        (CSV.replace("0.5", '"0,5"'), "line 4: '0,5' has a decimal comma, but others have a point"),
        ('score,genuine\n"1,234",1\n987,0', "thousands or decimals"),
        ("score;genuine\n1.250;1\n980;0", "thousands or decimals"),
        ("genuine,score\n1,0.5\n0,0.1\n1", "cut short"),
        (FOUR.replace("NA NA c", "NA na c"), "line 3: 'NA' differs from the other subject only in"),
        ("claimed_id,real_id,match,score\na,a,1,2\na,b,1,1", "line 3: '1' is a label that the"),
        ("score,name\n1,a", "needs a column 'genuine'"),
    ],
)
def test_an_unclear_score_file_gets_one_line(cli, text, message):
    Path("scores.txt").write_text(text)
    output = cli("eval", "scores.txt")
    assert (output.status, len(output.err.splitlines())) == (2, 1)
    assert message in output.err


@pytest.mark.parametrize("text", [CSV, FOUR])
def test_a_mangled_score_file_is_read_or_refused(tmp_path, text):
    outcomes = set()

    @given(st.integers(0, len(text)), st.integers(0, 20), st.binary(max_size=5))
    def read(start, length, noise):
        mangled = text.encode()[:start] + noise + text.encode()[start + length :]
        (tmp_path / "scores").write_bytes(mangled)
        try:
            trials = read_scores(tmp_path / "scores")
        except InputError:
            outcomes.add("refused")
        else:
            assert trials["genuine"].nunique() == 2
            outcomes.add(len(trials))

    read()
    assert outcomes >= {"refused", 5}


def test_thresholds_of_distances_are_distances(cli):
    rows = [f"{n},{n},0.{n}\n{n},x,0.{n + 5}5" for n in range(5)]
    Path("s.csv").write_text("\n".join(["claimed_id,real_id,distance", *rows]))
    (row,) = cli("eval", "s.csv", "--fmr=0.2", "--json").json
    assert (row["threshold_at_eer"], row["threshold_at_fmr_0.2"]) == pytest.approx((0.4, 0.65))
    assert row["threshold_at_eer_low"] <= 0.4 <= row["threshold_at_eer_high"]
    assert "20% FMR" in cli("eval", "s.csv", "--fmr=0.2").out
