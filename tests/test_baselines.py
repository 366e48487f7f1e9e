"""The committed results."""

from pathlib import Path

import pytest

import biobench
from baselines import RESULTS, undegraded


@pytest.mark.slow
def test_all_verify_without_data_and_stay_small():
    has_outside_weights = ("hardnet-pp", "sphereface")
    folders = [f for f in RESULTS.glob("*/*") if not f.name.startswith(has_outside_weights)]
    table = biobench.verify(folders, jobs=0)
    protocols = table["result"].map(lambda folder: Path(folder).parent.name)
    # These pin no trials, as we have only a third party's copy of their lists.
    needs_data = protocols.isin(["fam", "cfp-ff", "cfp-fp"]) & (table["check"] == "trials")
    assert set(table["status"][needs_data]) == {"not checked"}
    assert set(table["status"][~needs_data & (table["check"] != "scores")]) == {"passed"}
    assert sum(path.stat().st_size for path in RESULTS.rglob("*.*")) < 30e6


@pytest.mark.parametrize(
    "pattern",
    ["fam/fusion-*", "london-heldout-occluded/skinmatch-*"],
)
def test_todays_code_gives_their_scores(shared, scratch, pattern):
    (folder,) = undegraded(pattern)
    data = {name: shared / "data" / name for name in ("fam", "london")}
    table = biobench.verify(folder, data)
    assert set(table["status"]) == {"passed"}, table.to_string()
