"""The committed results."""

from pathlib import Path

import pytest

import biobench

RESULTS = Path(__file__).parents[1] / "leaderboard/results"


@pytest.mark.slow
def test_all_verify_without_data_and_stay_small():
    table = biobench.verify(RESULTS, jobs=0)
    protocols = table["result"].map(lambda folder: Path(folder).parent.name)
    # These pin no trials, as we have only a third party's copy of their lists.
    needs_data = protocols.isin(["fam", "cfp-ff", "cfp-fp"]) & (table["check"] == "trials")
    assert set(table["status"][needs_data]) == {"not checked"}
    assert set(table["status"][~needs_data & (table["check"] != "scores")]) == {"passed"}
    assert sum(path.stat().st_size for path in RESULTS.rglob("*.*")) < 20e6


@pytest.mark.parametrize(
    "pattern",
    ["lfwcrop/fusion-*", "london-heldout-occluded/skinmatch-*"],
)
def test_todays_code_gives_their_scores(shared, scratch, pattern):
    (folder,) = RESULTS.glob(pattern)
    data = {name: shared / "data" / name for name in ("lfwcrop", "london")}
    table = biobench.verify(folder, data)
    assert set(table["status"]) == {"passed"}, table.to_string()
