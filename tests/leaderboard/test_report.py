import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

import biobench
from baselines import undegraded
from biobench_leaderboard import compare, papers, report
from biobench_leaderboard.api import stored_boards
from biobench_leaderboard.cells import Cell, Table, threshold_text
from biobench_leaderboard.plots import unbeaten

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

NASTY = "=1+1 <script>[red]:smile: a_b&c|$x$ 5%\x1b[2J"


def one(results, pattern):
    return sorted(results.glob(pattern))[0]


def edit(folder, **changes):
    path = folder / "result.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.fixture
def unswept(results):
    """As if each setting were a system of its own."""
    for result in biobench.load_results([results / "synthetic-makeup"]):
        edit(result.folder, swept=[], title=result.record.label)


def test_the_table_has_the_stored_figures_the_best_first(cli, results, unswept):
    stored = biobench.result_table(biobench.load_results([results / "synthetic-makeup"]))
    table = report(results / "synthetic-makeup")
    np.testing.assert_allclose(table["accuracy"], sorted(stored["accuracy"], reverse=True))
    assert table["place"].tolist() == [1, 2, 3, 4]
    assert table["tied_with_best"].tolist() == [True, True, True, False]
    assert table[["place_low", "place_high"]].to_numpy().tolist() == [[1, 3]] * 3 + [[4, 4]]
    behind = table["accuracy"] - table["accuracy"][0]
    np.testing.assert_allclose(table["difference_from_best"], behind)
    best = table.iloc[0]
    figure = (
        f"{100 * best.accuracy:.1f} ({100 * best.accuracy_low:.1f}–{100 * best.accuracy_high:.1f})"
    )
    assert figure in next(line for line in cli("report").out.splitlines() if best.label in line)


def test_other_data_goes_on_another_board(cli, fam):
    biobench.run("fam", "hog", data={"fam": fam}, jobs=0)
    (fam / "001_n.jpg").unlink()
    biobench.run("fam", ["hog", "lbp"], data={"fam": fam}, jobs=0)
    assert sorted(report().groupby("board").size()) == [1, 2]
    assert cli("report").out.count("not the published set") == 2
    folders = report().groupby("board")["folder"].first()
    assert "not on the same trials" in cli("compare", *folders).errors[0]


def test_a_system_that_trained_on_test_subjects_stands_outside(cli, results, unswept):
    edit(one(results, "synthetic-makeup/hog+dmml-*"), trained_on_test_subjects=3)
    table = report(results / "synthetic-makeup")
    assert table["label"].iloc[-1] == "hog+dmml"
    assert table["place"].fillna(0).tolist() == [1, 2, 3, 0]
    assert "hog+dmml *" in cli("report").out


def test_groups_and_occlusion_equal_counting(results):
    boards = {board.protocol.name: board for board in stored_boards([results])}
    masked = next(entry for entry in boards["masked"].entries if entry.label == "hog")
    trials, masked_trials = masked.clean.result.trials(), masked.result.trials()
    assert masked.clean.result.folder == one(results, "clean/hog-*")
    refused = trials["score"][~trials["genuine"]].nlargest(3).iloc[-1]  # 2 of 270 may match
    expected = np.mean(masked_trials["score"][trials["genuine"]] <= refused)
    assert masked.assessment.rates["all"]["fnmr"].value == pytest.approx(expected)
    groups = {group.name: group for group in masked.clean.assessment.groups}
    assert {name: g.subjects for name, g in groups.items()} == {
        "overall": 10,
        "a": 5,
        "b": 5,
        "under 30": 4,
        "30 and over": 6,
    }
    young = trials[(trials[["probe_subject", "reference_subject"]].astype(str) < "g04").all(axis=1)]
    wrong = ((young["score"] > refused) != young["genuine"]).groupby(young["genuine"]).mean()
    assert [groups["under 30"].figures[name].value for name in ("fmr", "fnmr")] == pytest.approx(
        wrong.tolist()
    )


def test_compare_gives_the_paired_difference(cli, results):
    better, worse = (one(results, f"synthetic-makeup/{name}-*") for name in ("hog+dmml", "tplbp*"))
    found = compare(better, worse).set_index("metric").loc["accuracy"]
    first, second = (
        biobench.load_result(f).record.metrics["all"].accuracy for f in (better, worse)
    )
    assert 0 < found.low < found.difference == pytest.approx(first - second)
    assert found.p_value < 0.05
    assert f"{100 * found.difference:+.1f}" in cli("compare", better, worse).out
    assert {row["p_value"] for row in cli("compare", worse, worse, "--json").json} == {1}


def test_names_stay_text_in_every_format(cli, results):
    edit(one(results, "synthetic-makeup/tplbp*"), label=NASTY)
    shown = biobench.printable(NASTY)
    assert shown in cli("report").out
    assert NASTY in [row["label"] for row in cli("report", "--format", "json").json]
    rows = csv.DictReader(io.StringIO(cli("report", "--format", "csv").out))
    assert f"'{shown}" in [row["label"] for row in rows]
    assert (
        r"=1+1 \<script\>\[red\]:smile: a\_b\&c\|\$x\$ 5%"
        in cli("report", "--format", "markdown").out
    )
    latex = r"script\textgreater{}{[}red{]}:smile: a\_b\&c\textbar{}\$x\$ 5\%\textbackslash{}"
    assert latex in cli("report", "--format", "latex").out


def test_damaged_results_are_named_and_the_rest_show(cli, results):
    damaged = [
        one(results, f"{name}-*") for name in ("clean/hog", "masked/hog", "synthetic-makeup/tplbp*")
    ]
    edit(damaged[0], metrics={"all": {"eer": "low"}})
    (damaged[1] / "scores.parquet").write_bytes(b"PAR1")
    biobench.load_result(damaged[2]).trials().drop(columns="fold").to_parquet(
        damaged[2] / "scores.parquet"
    )
    output = cli("report", "--format", "json")
    assert output.status == 0
    assert len({row["folder"] for row in output.json}) == 5
    assert all(folder.name in output.err for folder in damaged)


def test_a_result_that_lost_trials_does_not_rank_and_a_copy_counts_once(cli, results):
    folder = one(results, "clean/hog-*")
    shutil.copytree(one(results, "clean/lbp-*"), results / "clean/copy")
    biobench.load_result(folder).trials()[1:].to_parquet(folder / "scores.parquet")
    output = cli("report", results / "clean", "--format", "json")
    assert [row["label"] for row in output.json if row["condition"] == "all"] == ["lbp"]
    assert f"{folder.name}: scores.parquet lacks the trials" in output.err


@pytest.mark.parametrize(
    ("pair", "auc"),
    [
        ((1, 1 - 2e-16), "100.0"),
        ((1, -1.7e308), "100.0"),
        ((np.inf, -np.inf), "100.0"),
        ((np.nan, np.nan), "50.0"),
    ],
)
def test_extreme_scores_make_a_site(cli, results, pair, auc):
    folder = one(results, "clean/hog-*")
    trials = biobench.load_result(folder).trials()
    trials.assign(score=np.where(trials["genuine"], *pair)).to_parquet(folder / "scores.parquet")
    edit(folder, hardware={"cpu": "\ud800"})
    assert cli("report", folder, "--html", "site").status == 0
    page = BeautifulSoup(Path("site/protocols/clean.html").read_text("utf-8"), "html.parser")
    headings, cells = (row.find_all(["th", "td"]) for row in page.find("table").find_all("tr"))
    titles = [heading.text.split()[0] for heading in headings]
    assert cells[titles.index("AUC")].text.split()[0] == auc
    assert len(page.select("figure svg path")) > 10


def test_plots_for_papers(cli, results, scratch):
    assert cli("report", results / "synthetic-makeup", "--plots", "plots").status == 0
    names = ["accuracy_against_cost", "det", "roc", "score_distributions", "sweep_of_k"]
    assert sorted(p.stem for p in scratch.glob("plots/*.svg")) == [
        f"synthetic-makeup-{n}" for n in names
    ]
    assert {path.read_bytes()[:4] for path in scratch.glob("plots/*.pdf")} == {b"%PDF"}


def test_the_baselines_places_agree_with_compare():
    networks = ("mobilefacenet", "sphereface", "hybrid")
    table = report(*(f for f in undegraded("london-heldout/*") if not f.name.startswith(networks)))
    table = table[table["condition"] == "all"].set_index("label")
    assert table["place"].is_monotonic_increasing
    assert table.index[table["tied_with_best"]].tolist() == ["skinmatch", "hardnet", "porenet"]
    assert ((table["place_low"] <= table["place"]) & (table["place"] <= table["place_high"])).all()
    paired = compare(*table["folder"][["sift+lmnn", "skinmatch"]]).set_index(
        ["condition", "metric"]
    )
    assert table["difference_from_best_low"]["sift+lmnn"] == paired["low"]["all", "eer"] > 0


def test_a_papers_table_has_the_systems_columns_and_names_asked_for(cli, results):
    options = [
        "-sOurs=hog",
        "-s",
        "LB*",
        "--protocol=masked",
        "--protocol=clean",
        "--tables=overview",
    ]
    shown = cli("report", *options, "--columns=AUC,tar_at_fmr_2e-2", "--format=latex").out
    heading, *rows = (line[:-3].split(" & ") for line in shown.splitlines() if " & " in line)
    assert [name.partition(" (")[0] for name in heading[1:]] == [
        f"{protocol}: {name}"
        for protocol in ("masked", "clean")
        for name in ("AUC", r"TAR at 2\% FMR")
    ]
    cells = {row[0]: row[3] for row in rows}
    aucs = (
        report("results", protocols="clean").query("condition == 'all'").set_index("label")["auc"]
    )
    best = {"hog": "Ours", "lbp": "lbp"}[aucs.idxmax()]
    assert cells.pop(best).startswith(rf"\textbf{{{100 * aucs.max():.1f}")
    (other,) = cells.values()
    paired = compare(*Path("results/clean").iterdir()).set_index(["condition", "metric"])
    assert paired["p_value"]["all", "auc"] > 0.2
    assert other.startswith(rf"\underline{{{100 * aucs.min():.1f}")
    for option, message in {
        "-shogg": "did you mean 'hog'",
        "--columns=err": "did you mean 'eer'",
        "--columns=tar_at_fmr_1e": "give a fraction",
        "--columns=tar_at_fmr_1e-6": "too few impostor trials",
        "--tables=dev": "nothing for the table 'dev'",
        "--tables=rank": "did you mean 'ranking'",
        "--protocol=clen": "did you mean 'clean'",
        "-sOne=*": "the name of several rows",
    }.items():
        assert message in cli("report", option).errors[0]


def test_columns_that_would_show_nowhere_are_refused(cli, results):
    for options, message in {
        "--tables=cost --columns=auc": "only for `overview` and `ranking`",
        "--tables=overview --columns=time": "only the table `ranking`",
        "--plots=plots --columns=auc": "for the terminal, Markdown and LaTeX",
    }.items():
        assert message in cli("report", *options.split()).errors[0]


def test_a_sweeps_row_keeps_its_setting_when_shown_alone(cli, results):
    shown = cli("report", "-s*k=9", "--tables=ranking", "--format=latex").out
    assert r"& hog+dmml dmml.k=9 \S{} &" in shown


def test_a_tables_csv_has_plain_numbers():
    rows = [
        {"System": Cell("=a"), "EER": Cell("50.0 * !", "−3.8 to +3.6", 0.5)},
        {"System": Cell("b"), "EER": Cell("4,966", "1.0–2.0", 4966)},
        {"System": Cell("c")},
    ]
    assert papers.as_csv(Table("", rows)).splitlines() == [
        'System,EER (%) ↓,"EER, low","EER, high","EER, marks"',
        "'=a,50.0,-3.8,+3.6,* !",
        "b,4966,1.0,2.0,",
        "c,,,,",
    ]


def test_a_threshold_that_just_refuses_a_score_does_not_read_as_that_score():
    values = [5.0, np.nextafter(5, 6), np.nextafter(0, 1), 0.0, 0.123456]
    assert [*map(threshold_text, values)] == ["5", ">5", ">0", "0", "0.1235"]


def test_the_cost_plot_marks_the_systems_that_none_beats_in_both():
    (board,) = stored_boards(undegraded("london-heldout/*"))
    points = {e.label: (e.seconds, e.figures["all"]["eer"].value) for e in board.ranked}
    beaten = {
        n
        for n, p in points.items()
        for q in points.values()
        if q != p and max(np.subtract(q, p)) <= 0
    }
    assert {entry.label for entry in unbeaten(board)} == points.keys() - beaten
