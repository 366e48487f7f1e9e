"""A summary gives the figures and intervals of all its scores: in the tail exactly."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import biobench
import biobench_leaderboard as leaderboard
from biobench import Block, InputError
from biobench.evaluation.summaries.sketch import Sketch
from biobench.pipeline import graph
from biobench.protocols import census, pieces
from people import pixels, result_of, run, statuses, write_people

pytestmark = [
    pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning"),
    pytest.mark.usefixtures("scratch"),
]

ALL_PAIRS = 'engine = "all-pairs"\ndataset = "csv"\n'
GALLERY = 'engine = "gallery-query"\ndataset = "csv"\ngallery = "a"\n'
SHAPES = {
    "cosines": lambda z: z / 20,
    "crowded": lambda z: 0.998 + z / 5000,
    "probabilities": lambda z: 1 / (1 + np.exp(20 - 8 * z.astype(float))),
    "counts": lambda z: np.maximum(0, np.round(3 * z - 2)),
}


@pytest.fixture
def small(monkeypatch):
    """Summaries from 1,000 trials on, in many tasks, with a tail of 2,000."""
    monkeypatch.setattr(census, "MOST_KEPT", 1000)
    monkeypatch.setattr(census, "TAIL", 2000)
    monkeypatch.setattr(pieces, "_SMALLEST_SHARE", 500)
    monkeypatch.setattr(graph, "_MERGED_AT_ONCE", 3)


def sketched(matrix, tail, side, people=None):
    """The rows of the summary of probes × references, which are numbered one after the other."""
    count = sum(matrix.shape)
    people = np.arange(count) if people is None else people
    labels = census.Labels(people, np.zeros(count, int), np.zeros((1, 1), int), tail)
    block = Block(len(matrix) + np.arange(matrix.shape[1]), np.arange(len(matrix)), crossed=True)
    whole = Sketch(labels, block.probes)
    for tile in pieces.rectangles(block, side, side):
        part = Sketch(labels, tile.probes)
        part.add(tile, matrix[np.ix_(tile.probes, tile.references - len(matrix))])
        whole.merge(dict(part.arrays()))
    return whole.rows()


def false_matches(rows, thresholds):
    ordered = rows.dropna().sort_values("score", ascending=False)
    above = np.searchsorted(-ordered["score"].to_numpy(), -thresholds, "right")
    return np.append(0, ordered["count"].cumsum())[above]


@pytest.mark.parametrize("shape", SHAPES)
def test_false_matches_are_exact_in_the_tail_and_within_the_stated_bound_beyond(shape):
    matrix = SHAPES[shape](np.random.default_rng(1).standard_normal((3000, 3000), np.float32))
    rows, ordered = sketched(matrix, census.TAIL, 1500), np.sort(matrix.ravel())
    thresholds = ordered[-np.geomspace(1, matrix.size, 3000).astype(int)].astype(float)
    true = matrix.size - np.searchsorted(ordered.astype(float), thresholds)
    found = false_matches(rows, thresholds)
    assert np.array_equal(found[true <= census.TAIL], true[true <= census.TAIL])
    assert np.max(abs(found / true - 1)) < (0.02 if shape == "crowded" else 0.002)
    assert rows["count"].sum() == matrix.size
    assert len(rows) < 1.6 * census.TAIL


@settings(deadline=None, max_examples=25)
@given(st.integers(0, 999), st.integers(1, 99), st.integers(20, 40), st.integers(256, 400))
def test_any_tiles_keep_the_counts_the_genuine_trials_and_the_ranks(seed, height, side, tail):
    random = np.random.default_rng(seed)
    values = [np.nan, -np.inf, np.inf, -0.0, 0.0, *random.normal(size=random.integers(1, 200))]
    matrix = random.choice(values, (height, 35))
    mates = random.integers(35, size=height)
    rows = sketched(matrix, tail, side, np.append(mates, np.arange(35)))
    genuine = np.arange(35) == mates[:, None]
    assert rows["count"].sum() == matrix.size
    assert rows["count"][rows["score"].isna()].sum() == np.isnan(matrix).sum()
    assert rows["genuine"].sum() == height
    assert not rows.duplicated(["reference", "probe"]).any()
    np.testing.assert_array_equal(rows["score"], matrix[rows["probe"], rows["reference"] - height])
    ahead = ((matrix >= matrix[genuine][:, None]) & ~genuine).sum(axis=1)
    expected = [np.mean((ahead <= rank) & ~np.isnan(matrix[genuine])) for rank in range(20)]
    found = biobench.cmc(rows["probe"], rows["genuine"], rows["score"])[:20]
    np.testing.assert_allclose(np.pad(found, (0, 20 - len(found)), "edge"), expected)


def both(protocol, systems=pixels, **options):
    """The tables of a summarised run, and of one that keeps every score."""
    return [run(protocol, systems, keep_scores=keep, **options) for keep in (False, True)]


def assert_alike(summarised, whole, exact=("0.01", "0.001")):
    assert list(summarised["condition"]) == list(whole["condition"])
    names = ["n_genuine", "n_impostor", "n_failed", *(f"fnmr_at_fmr_{rate}" for rate in exact)]
    names += [name for name in ("rank1", "fnir_at_fpir_0.1", "fnmr_at_dev_eer") if name in whole]
    pd.testing.assert_frame_equal(summarised[names], whole[names])
    for name in ("eer", "auc"):  # beyond the tail, where a level here has only 300 rows
        np.testing.assert_allclose(summarised[name], whole[name], atol=1 / 300)


def assert_same_tails(summary, whole):
    """In every resample."""
    found, expected = (biobench.assess(each, each.kept_trials()) for each in (summary, whole))
    for condition, figures in expected.figures.items():
        for name in figures.keys() & {"rank1", "fnir_at_fpir_0.1", "fnmr_at_fmr_0.001"}:
            assert np.array_equal(found.figures[condition][name].draws, figures[name].draws), name


def test_all_pairs_has_the_figures_intervals_and_groups_of_all_scores(small):
    write_people(130, colour=lambda n: "abc"[n % 3], age=lambda n: "yo"[n % 2])
    for name in ("p3a", "p9c"):
        Path(f"people/{name}.png").write_bytes(b"")
    tables = both(ALL_PAIRS + "groups = { colour = [], age = [] }", "hog")
    assert_alike(*tables)
    summary, whole = map(result_of, tables)
    trials = whole.trials()
    assert len(trials) == 390 * 389 // 2 > 2 * len(summary.kept_trials())
    assert not pd.DataFrame(np.sort(trials[["reference", "probe"]])).duplicated().any()
    lowest = trials["score"].fillna(-9)
    assert tables[0]["auc"].item() == pytest.approx(
        roc_auc_score(trials["genuine"], lowest), abs=2e-3
    )
    assert summary.record.protocol.identity == whole.record.protocol.identity

    found, expected = (biobench.assess(each, each.kept_trials()) for each in (summary, whole))
    assert_same_tails(summary, whole)
    for own, true in zip(found.groups, expected.groups, strict=True):
        assert vars(own) | {"figures": 0} == vars(true) | {"figures": 0}
        assert own.figures["fmr"].value == true.figures["fmr"].value

    with pytest.raises(InputError, match=r"is a summary.*--keep-scores"):
        biobench.export(summary.folder, "bob")
    assert statuses() == {("passed", "")}
    assert leaderboard.compare(summary.folder, whole.folder)["difference"].abs().max() < 0.003
    leaderboard.site("site", "results")
    assert any("Stored as summaries" in page.read_text() for page in Path("site").rglob("*.html"))


class Distance:
    view = biobench.View(colour="grey")

    def template(self, face):
        return {"x": face.image / 255}

    def compare(self, probes, gallery):
        first, second = (np.array([t["x"].ravel() for t in side]) for side in (probes, gallery))
        return -abs(first[:, None] - second).sum(axis=2)


@pytest.mark.parametrize(
    ("keys", "system", "options"),
    [
        (GALLERY + 'conditions = { b = ["b"], c = ["c"] }', pixels, {"degrade": "blur=1"}),
        (GALLERY + "impostors = 30", pixels, {}),
        (GALLERY + 'dev_subjects.first = "p50"', "hog", {"choose": {"hog.sqrt": [True, False]}}),
        (GALLERY + 'subjects.last = "p49"\ntraining_subjects.first = "p50"', "hog+snorm", {}),
        (ALL_PAIRS + 'subjects.last = "p29"\ntraining_subjects.first = "p30"', "hog+wccn+knn", {}),
        (ALL_PAIRS + 'subjects.last = "p29"', Distance, {}),
    ],
)
def test_every_kind_of_protocol_and_system_is_summarised(small, keys, system, options):
    write_people(70)
    summarised, whole = both(keys, system, **options)
    assert result_of(summarised).record.is_summary
    assert not result_of(whole).record.is_summary
    assert_alike(summarised, whole, exact=["0.01"])
    assert_same_tails(result_of(summarised), result_of(whole))


def write_embeddings(distractors):
    """60 people of whom the last 10 have no probes, and the unit vectors by id."""
    random = np.random.default_rng(0)
    own = [(f"p{n}", view) for n in range(60) for view in ("abc" if n < 50 else "a")]
    ids = [*(f"{person}/{view}" for person, view in own), *map(str, range(distractors))]
    vectors = random.normal(size=(len(ids), 16))
    vectors[: len(own)] += 1.2 * random.normal(size=(60, 16))[[int(p[1:]) for p, _ in own]]
    Path("people").mkdir()
    pd.DataFrame(own, columns=["subject", "view"]).assign(path=ids[: len(own)]).to_csv(
        "people/l.csv"
    )
    Path("others.txt").write_text("\n".join(ids[len(own) :]))
    np.savez("mine.npz", ids=ids, embeddings=vectors)
    return pd.DataFrame(biobench.unit_length(vectors), ids)


def test_distractors_give_the_ranks_of_a_plain_search(small):
    vectors = write_embeddings(700)
    tables = both(GALLERY + 'distractors = "others.txt"', "mine.npz")
    assert_alike(*tables)
    is_probe = vectors.index.str.endswith(("b", "c"))
    scores = vectors[is_probe] @ vectors[~is_probe].T
    mates = np.array([scores.at[probe, probe[:-1] + "a"] for probe in scores.index])
    ranks = (scores.to_numpy() >= mates[:, None]).sum(axis=1)
    assert tables[0]["cmc"].item() == pytest.approx([np.mean(ranks <= n) for n in range(1, 21)])
    summary, whole = map(result_of, tables)
    assert biobench.assess(summary, summary.kept_trials()).candidates == 760
    assert_same_tails(summary, whole)


def test_distractors_from_a_folder_are_strangers():
    write_people(8)
    Path("people").rename("others")
    write_people(6, seed=1)
    assert run(GALLERY + 'distractors = "others"')["n_impostor"].item() == 12 * (5 + 24)
    with pytest.raises(InputError, match="18 distractors are also the protocol's own images"):
        run(GALLERY + 'distractors = "people"')
    with pytest.raises(InputError, match="distractors are for a gallery"):
        run(ALL_PAIRS + 'distractors = "others"')

    shutil.copy("people/p2b.png", "others/again.png")
    with pytest.raises(InputError, match=r"own images: others/again.png = p2/b"):
        run(GALLERY + 'distractors = "others"')
    Path("others/list.txt").write_text("p1a.png\n../people/p1b.png")
    with pytest.raises(InputError, match="1 distractors are also the protocol's own images"):
        run(GALLERY + 'distractors = "others/list.txt"')
    Path("others/list.txt").write_text("p1a.png\ngone.png\nlost.png")
    with pytest.raises(InputError, match=r"most images on .* are missing, such as .*gone"):
        run(GALLERY + 'distractors = "others/list.txt"')


@pytest.mark.parametrize(
    ("listed", "message"),
    [("0\nx\ny", "lacks 2 of the 3 distractors"), ("0\npeople/p3/b", "'people/p3/b' is among")],
)
def test_distractors_have_embeddings_of_their_own(listed, message):
    vectors = write_embeddings(5)
    ids = [f"people/{name}" if "/" in name else name for name in vectors.index]
    np.savez("mine.npz", ids=ids, embeddings=vectors)
    Path("lists").mkdir()
    Path("lists/others.txt").write_text(listed)
    with pytest.raises(InputError, match=message):
        run(GALLERY + 'distractors = "lists/others.txt"', "mine.npz")


def test_distractors_are_in_no_group_of_a_summary(small):
    write_embeddings(700)
    table = pd.read_csv("people/l.csv")
    table.assign(side=table["subject"].str[1:].astype(int) % 3).to_csv("people/l.csv", index=False)
    tables = both(GALLERY + 'distractors = "others.txt"\ngroups = { side = [] }', "mine.npz")
    found, expected = (biobench.assess(r, r.kept_trials()).groups for r in map(result_of, tables))
    assert expected[0].impostors == 100 * 59
    for own, true in zip(found, expected, strict=True):
        assert own.impostors == true.impostors
        assert own.figures["fmr"].value == true.figures["fmr"].value


def test_summaries_of_other_impostors_are_not_compared(small):
    write_people(70)
    first, second = (run(GALLERY + f"impostors = 30\nseed = {n}")["folder"][0] for n in (1, 2))
    with pytest.raises(InputError, match="not on the same trials"):
        leaderboard.compare(first, second)


def test_verify_finds_a_summary_that_hides_its_false_matches(small):
    write_people(60)
    result = result_of(run(ALL_PAIRS, "hog"))
    rows = result.kept_trials()
    highest = rows[~rows["genuine"]].nlargest(60, "score").index
    rows.loc[rows["score"][~rows["genuine"]].idxmin(), "count"] += len(highest)
    rows = rows.drop(highest)
    rows.to_parquet(result.folder / "summary.parquet", index=False)
    record = json.loads((result.folder / "result.json").read_text())
    record["metrics"] = biobench.all_figures(rows, result.record.protocol)
    (result.folder / "result.json").write_text(json.dumps(record))
    ((_, detail),) = [each for each in statuses() if each[0] == "FAILED"]
    assert "false matches" in detail


def test_lfw_all_pairs_has_the_reference_figures(shared):
    folder = shared / "data/lfw"
    table = biobench.run(
        "lfw-all-pairs", folder / "mobilefacenet.npz", data={"lfw": folder}, jobs=0
    )
    (row,) = table.to_dict("records")
    assert (row["n_genuine"], row["n_genuine"] + row["n_impostor"]) == (8101, 29_648_850)
    found = [100 * row[f"fnmr_at_fmr_0.{'0' * zeros}1"] for zeros in (2, 3, 4, 5)]
    assert found == pytest.approx([1.4196, 3.0120, 6.0363, 15.2697], abs=5e-5)


@pytest.mark.slow
def test_intervals_of_lfw_all_pairs_are_those_of_all_scores(shared):
    folder = shared / "data/lfw"
    given = {"systems": folder / "mobilefacenet.npz", "data": {"lfw": folder}}
    results = [result_of(biobench.run("lfw-all-pairs", **given, keep_scores=k)) for k in (0, 1)]
    found, expected = (biobench.assess(r, r.kept_trials()).figures["all"] for r in results)
    for name, true in expected.items():
        share = 0.25 if name.startswith("threshold") else 0.1
        margin = 1e-6 if "0.00" in name else share * (true.high - true.low)
        own = found[name].value, found[name].low, found[name].high
        assert own == pytest.approx((true.value, true.low, true.high), abs=margin), name


@pytest.mark.slow
def test_a_thresholds_interval_beyond_the_tail_is_wider_by_the_stated_bound():
    """Random subjects differ so little that the sample's own noise shows."""
    random, subjects = np.random.default_rng(0), np.arange(4500) // 10
    ids = [f"{number}.jpg" for number in range(len(subjects))]
    vectors = random.normal(size=(4500, 128)) + 0.3 * random.normal(size=(450, 128))[subjects]
    Path("people").mkdir()
    pd.DataFrame({"subject": subjects, "path": ids}).to_csv("people/l.csv", index=False)
    np.savez("mine.npz", ids=ids, embeddings=vectors)
    summary, whole = map(result_of, both(ALL_PAIRS, "mine.npz"))
    impostors = whole.trials().query("not genuine")["score"].to_numpy()
    found, expected = (
        biobench.assess(each, each.kept_trials()).figures["all"]["threshold_at_fmr_0.1"]
        for each in (summary, whole)
    )
    for own, true in ((found.low, expected.low), (found.high, expected.high)):
        assert np.mean(impostors >= own) == pytest.approx(np.mean(impostors >= true), rel=0.02)
