"""Results that released versions stored. Each folder was written by the release of its format."""

import json
from pathlib import Path

import pandas as pd
import pytest

import biobench
from biobench_leaderboard import report

STORED = sorted(Path(__file__).parents[1].glob("stored/format-*/*/*"))


def test_both_kinds_of_protocol_are_kept():
    assert {folder.parent.name for folder in STORED} == {"synthetic-makeup", "synthetic-gallery"}


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_it_opens_whole_and_todays_code_agrees(scratch, folder):
    result, content = (
        biobench.load_result(folder),
        json.loads((folder / "result.json").read_bytes()),
    )
    opened = result.record.model_dump()
    assert content.pop("protocol").items() <= opened["protocol"].items()
    for stored, component in zip(content.pop("components"), opened["components"], strict=True):
        assert stored.items() <= component.items()
    assert content.items() <= opened.items()
    assert result.trials().equals(pd.read_parquet(folder / "scores.parquet"))

    for row in report(folder).to_dict("records"):
        stored = content["metrics"][row["condition"]]
        shown = {name: row[name] for name in stored if pd.notna(row.get(name))}
        assert {"eer", "auc"} < shown.keys()
        assert shown == pytest.approx({name: stored[name] for name in shown})
    assert "FAILED" not in set(biobench.verify(folder, jobs=0)["status"])
