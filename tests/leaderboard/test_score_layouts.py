"""The same twenty trials, with an EER of 0.2, as other tools and people write them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biobench import InputError, read_scores

GENUINE = [31, 32, 71, 72, 73, 74, 75, 76, 77, 78]
IMPOSTOR = [11, 12, 13, 14, 15, 16, 17, 18, 61, 62]


def lines(pattern, kinds=(1, 0)):
    rows = []
    for label, scores in ((1, GENUINE), (0, IMPOSTOR)):
        for at, whole in enumerate(scores if label in kinds else ()):
            names = {"p": f"p{at}", "q": f"p{(at + 1 - label) % 10}", "at": at, "n": len(rows)}
            names |= {"a": f"p{at}/1.wav", "b": f"{names['q']}/2.wav", "whole": whole}
            names |= {"label": label, "other": 1 - label, "word": ("nontarget", "target")[label]}
            names |= {"score": whole / 100, "distance": 1 - whole / 100, "decision": whole > 50}
            rows.append(pattern.format(**names))
    return "\n".join(rows)


def assert_right(trials):
    scale = 1 if trials["score"].max() > 2 else 100
    found = (trials["score"] + trials.attrs["distances"]) * scale
    assert sorted(found[trials["genuine"]]) == pytest.approx(GENUINE)
    assert sorted(found[~trials["genuine"]]) == pytest.approx(IMPOSTOR)


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("", "{a} {b} {label} {score}", {}),  # SpeechBrain
        ("", "{a} {b} {score} {word}", {}),  # WeSpeaker
        ("", "{score} {word}", {}),  # what Kaldi's compute-eer takes
        ("", "{p} {q} {score} {label}", {}),
        ("", "{label} {a} {b} {score}", {}),
        ("", "{label} {score} {a} {b}", {}),
        ("", "{a} {b} {whole} {label}", {}),
        ("", "{a},{b},{score},{label}", {}),
        ("", "{label:e} {score:e}", {}),  # numpy.savetxt
        ("", "{p} {q} {n} {whole}", {}),  # bob, with whole scores
        ("", "{p} {decision:d} {q} x {score}", {}),  # bob, with models called 0 and 1
        ("", "{p} {q} {decision:d} {score}", {"score": 4}),
        ("", "{a} {b} {score} {label} {decision}", {"label": 4}),
        ("", "{a} {b} {score} {word} 0.{n}1 0.5", {"score": "3"}),  # WeSpeaker's AS-norm
        ("", "{a} {b} {other} {score}", {"genuine_label": 0}),
        ("actuals,distances", "{label},{distance}", {}),  # deepface's benchmarks
        (
            ",verified,distance,threshold,similarity_metric,same",
            "{n},{decision},{distance},0.5,cosine,{label}",
            {},
        ),
        (",0,1", "{n},{label},{score}", {}),
        ("Run 3 of May\n\nenrol test cosine_score label", "{a} {b} {score} {word}", {}),
        ("match,label,score", "{decision},{label},{score}", {}),
        ("Decision\tout", "{word}\t{score}", {"label": "decision"}),
        ("label,distance", "{other},{distance}", {"genuine_label": "0"}),
        ("type,score", "{word},{score}", {}),
        ("label,score\n,-", "{label},{score}", {}),
        ("0,1", "{score},{label}.0", {}),
        ("name;score;genuine", "#{n};{score};{label}", {}),
    ],
)
def test_a_layout_is_read_by_what_it_holds(tmp_path, header, row, options):
    (path := tmp_path / "scores").write_text(f"{header}\n{lines(row)}\n")
    assert_right(read_scores(path, **options))


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("label,distance", "{other},{distance}", "polarity is reversed.*--genuine-label 0"),
        ("verified,distance", "{decision},{distance}", "true labels with --label"),
        ("match,score", "{decision},{score}", "may be the system's own decision"),
        ("label,score,distance", "{label},{score},{distance}", "score or distance.*--score"),
        ("label,truth,score", "{decision},{label},{score}", "label or truth.*--label"),
        ("", "{a} {b} {score} {label} {decision}", "column 4 or 5.*--label"),
        ("", "{a} {b} {score} {distance} {label}", "column 3 or 4.*--score"),
        ("", "{p} {q} {whole} {label}", "column 3 or 4.*--score"),
        ("", "{a} {b} {score}", "--trials FILE"),
        ("# score predicted", "{score} {decision:d}", "true labels with --label"),
        ('"score" "predicted"', '"{n}" {score} {decision:d}', "true labels with --label"),
        ("score,is_same,expected", "{score},{decision},{label}", "own decision"),
        ("match_value,quality_score,label", "{score},0.{n}1,{label}", "--score"),
        ("matching,time,label", "{whole},0.{n}1,{label}", "--score"),
        ("0,1", "{score},{label}", "header that pandas writes"),
        ("", "{a} {b} kind{label} {score}", "--genuine-label"),
    ],
)
def test_a_choice_is_named(tmp_path, header, row, message):
    (path := tmp_path / "scores").write_text(f"{header}\n{lines(row)}\n")
    with pytest.raises(InputError, match=message):
        read_scores(path)


@pytest.mark.parametrize("listed", ["{label} {a} {b}", "{a} {b} {word}", "{label}"])
@pytest.mark.parametrize(
    "row", ["{a} {b} {score}", "{score} {b} {a}", "{a} {b} A {score}", "{score}"]
)
def test_labels_may_be_in_a_list(scratch, row, listed):
    """As Kaldi and voxceleb_trainer write them."""
    rows = lines(row).splitlines()
    by_name = "{a}" in row and "{a}" in listed
    Path("scores").write_text("\n".join(rows[::-1] if by_name else rows))
    Path("trials").write_text(lines(listed))
    assert_right(read_scores("scores", trials="trials"))
    Path("scores").write_text("\n".join(rows[1:]))
    with pytest.raises(InputError, match=r"lacks 1 of the 20|has 19 scores"):
        read_scores("scores", trials="trials")


def test_arrays_and_spreadsheets(scratch):
    table = pd.DataFrame(
        {"label": [1] * 10 + [0] * 10, "score": np.divide(GENUINE + IMPOSTOR, 100)}
    )
    arrays = {
        "both": table,
        "wide": table.T,
        "g": np.divide(GENUINE, 100),
        "i": np.reshape(IMPOSTOR, (2, 5)) / 100,
    }
    for name, array in (arrays | dict(table.items())).items():
        np.save(name, array)
    table.to_excel("scores.xlsx", startrow=2)
    for found in (
        read_scores("both.npy"),
        read_scores("wide.npy"),
        read_scores("g.npy", "i.npy"),
        read_scores("score.npy", trials="label.npy"),
        read_scores("scores.xlsx"),
    ):
        assert_right(found)
    np.save("objects", np.array([print], object))
    with pytest.raises(InputError, match="no array of numbers"):
        read_scores("objects.npy")


def two_files(write):
    for name, kind in (("g", 1), ("i", 0)):
        Path(name).write_text(write(lambda pattern: lines(pattern, [kind])))  # noqa: B023
    return "g", "i"


def matrix(text, between):
    cells = text.split()
    return f"{between.join(cells[:5])}\n{between.join(cells[5:])}"


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (lambda rows: rows("{whole}"), {}),
        (lambda rows: rows("{score} {label}"), {}),
        (lambda rows: rows("{label},{score}"), {}),
        (lambda rows: rows("{a} {b} {score}"), {}),
        (lambda rows: rows("{score} {a} {b}"), {}),
        (lambda rows: rows("{at} 7 {score}"), {}),
        (lambda rows: rows("0,{whole}"), {}),
        (lambda rows: rows("{score}").replace("\n", ","), {}),
        (lambda rows: rows("{whole}").replace("\n", ","), {}),
        (lambda rows: rows("0,{whole}").replace("\n", ";"), {}),
        (lambda rows: f"[{rows('{score},')[:-1]}]".replace("\n", " "), {}),
        (lambda rows: ",0\n" + rows("{at},{score}"), {}),
        (lambda rows: "score\n" + rows("{score}"), {}),
        (lambda rows: "quality,distance\n" + rows("0.{at}1,{distance}"), {}),
        (lambda rows: rows("{at},{whole}"), {"decimal": "point"}),
        (lambda rows: matrix(rows("{score}"), " "), {}),
        (lambda rows: matrix(rows("{score}"), ","), {}),
        (lambda rows: matrix(rows("{whole}"), "\t"), {"score": "all"}),
    ],
)
def test_files_of_one_kind_of_trial(scratch, write, options):
    assert_right(read_scores(*two_files(write), **options))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda rows: rows("{at},{whole}"), "--decimal comma or --decimal point"),
        (lambda rows: rows("{label},{whole}"), "--decimal comma or --decimal point"),
        (lambda rows: matrix(rows("{whole}"), " "), "--score all for a matrix"),
        (lambda rows: rows("{score} 1{at}.5"), "--score all for a matrix"),
        (lambda rows: rows("10{at} 10{at} {score}") + "\n7 7", "fewer fields"),
        (lambda rows: "0\n" + rows("{score}"), "header that pandas writes"),
    ],
)
def test_files_of_one_kind_that_can_be_read_in_two_ways(scratch, write, message):
    with pytest.raises(InputError, match=message):
        read_scores(*two_files(write))


def test_a_histogram_needs_its_option(cli):
    np.savetxt("g", range(60, 100), "%d")
    np.savetxt("i", [400, 250, 150, 100, 60, 40, *[0] * 94], "%d")
    command = "eval", "--genuine=g", "--impostor=i", "--json"
    assert "--histogram or --no-histogram" in cli(*command).errors[0]
    (row,) = cli(*command, "--histogram").json
    assert (row["n_impostor"], row["eer"]) == (1000, 0)
    assert cli(*command, "--no-histogram").json[0]["n_impostor"] == 100


def test_attacks_stand_apart(cli):
    attacks = "\n".join(f"p{n},p{n},a{n},print,0.{n}" for n in range(10))
    header = "bio_ref_subject_id,probe_subject_id,probe_key,probe_attack_type,score"
    Path("s.csv").write_text(f"{header}\n{lines('{p},{q},k{n},,{score}')}\n{attacks}")
    output = cli("eval", "s.csv", "--threshold=0.75", "--json")
    (row,) = output.json
    assert (row["eer"], row["n_genuine"], row["n_attacks"]) == (0.2, 10, 10)
    assert row["attacks_accepted"] == 0.2
    assert row["attacks_accepted_at_eer"] == np.mean(np.arange(10) / 10 >= row["threshold_at_eer"])
    assert output.err == f"s.csv: {row['read_as']}\n"
    assert "10 attacks apart" in output.err


@pytest.mark.parametrize("row", ["{p},{q},0,{score}", "{q},{p},k{at},{score}"])
def test_pairs_have_no_ranks(cli, row):
    Path("s.csv").write_text(f"claimed_id,real_id,probe_key,score\n{lines(row)}")
    (found,) = cli("eval", "s.csv", "--json").json
    assert (found["eer"], found["cmc"], found.get("rank1")) == (0.2, None, None)


def test_folds_give_the_accuracy_of_a_run(cli, fam):
    (ran,) = cli(
        "run", "fam", "--data=fam=fam", "-shog+cosine", "--set=hog.pca=0", "-j0", "--json"
    ).json
    cli("export", ran["folder"], "--format=csv", "--out=out")
    (row,) = cli("eval", *Path("out").iterdir(), "--json").json
    expected = ran["metrics"]["accuracy"], ran["metrics"]["eer_pooled"]
    assert (row["accuracy"], row["eer"]) == pytest.approx(expected)


@given(
    st.permutations(["a", "b", "label", "score"]),
    st.sampled_from([",", ";", "\t", " ", " | "]),
    st.sampled_from(["", "header", "title"]),
    st.sampled_from(["\n", "\r\n", "\n\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.booleans(),
)
def test_any_order_and_way_of_saving(tmp_path_factory, order, separator, top, end, encoding, comma):
    text = lines(separator.join(f"{{{name}}}" for name in order))
    text = text.replace("0.", "0,") if comma and separator != "," else text
    header = separator.join(name.title() for name in order) + "\n"
    text = {"": "", "header": header, "title": f"Scores of Zoë\n\n{header}"}[top] + text
    path = tmp_path_factory.mktemp("saved") / "scores"
    path.write_bytes(text.replace("\n", end).encode(encoding))
    assert_right(read_scores(path))


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_prints_its_error_and_nothing_else(scratch, content):
    Path("empty").write_bytes(content)
    found = subprocess.run([sys.executable, "-m", "biobench", "eval", "empty"], capture_output=True)
    assert (found.stdout, found.stderr) == (b"", b"error: empty is empty\n")


@pytest.mark.parametrize("header", ["", "score,label\n"])
def test_a_first_trial_that_failed_is_no_header(tmp_path, header):
    (tmp_path / "s").write_text(f"{header}NA,target\n{lines('{score},{word}')}")
    trials = read_scores(tmp_path / "s")
    assert (len(trials), trials["score"].isna().sum()) == (21, 1)


def test_a_histogram_of_few_scores_is_noticed(scratch):
    np.savetxt("g", range(60, 100), "%d")
    for seed in range(20):
        scores = np.random.default_rng(seed).normal(30, 10, 1000).clip(0).astype(int)
        np.savetxt("i", np.bincount(scores, minlength=101), "%d")
        with pytest.raises(InputError, match="--histogram"):
            read_scores("g", "i")
        np.savetxt("i", scores[:100], "%d")
        assert len(read_scores("g", "i")) == 140
