"""Boards as one long table, for CSV, JSON and pandas."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from biobench import Difference, Estimate, Standing, group_rows, printable, spreadsheet_text
from biobench_leaderboard.boards import Board
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.tables import rise

_PLACES = ("place", "place_low", "place_high")


def as_table(boards: Sequence[Board]) -> pd.DataFrame:
    rows = []
    for number, board in enumerate(boards):
        for clean in board.entries:
            for entry in (clean, *clean.degraded):
                record = entry.result.record
                first = {"board": number, "protocol": board.protocol.name, "condition": None}
                about = _standing(clean.standing) | {
                    "system": record.system,
                    "label": clean.label,
                    "name": clean.name,
                    "training_data": entry.training_data,
                    "shares_people": bool(record.overlapping_training),
                    "swept": clean.is_swept,
                    "checked": entry.checked or "no",
                    "copy_of": entry.copy_of and entry.copy_of.label,
                    "warnings": "; ".join(entry.warnings),
                    "min_dcf_prior": entry.assessment.points.prior,
                }
                cost = record.cost.model_dump() if record.cost else {}
                last = cost | {"folder": str(entry.result.folder)}
                rows += [first | about | own | last for own in _conditions(entry)]
    return pd.DataFrame(rows).astype(
        dict.fromkeys(_PLACES, "Int64") | {"tied_with_best": "boolean"}
    )


def _standing(own: Standing | None) -> dict[str, Any]:
    names = (
        *_PLACES,
        "tied_with_best",
        *(f"difference_from_best{end}" for end in ("", "_low", "_high")),
    )
    if own is None:
        return dict.fromkeys(names)
    behind = own.from_best.value, own.from_best.low, own.from_best.high
    return dict(
        zip(names, (own.place, own.low, own.high, own.tied_with_best, *behind), strict=True)
    )


def as_csv(boards: Sequence[Board]) -> str:
    def as_text(cell: Any) -> Any:
        return spreadsheet_text(printable(cell)) if isinstance(cell, str) else cell

    return as_table(boards).map(as_text).to_csv(index=False, lineterminator="\n")


def _conditions(entry: Entry) -> Iterator[dict[str, Any]]:
    """Those of the protocol, and then a row for each group."""
    protocol, found = entry.result.record.protocol, entry.assessment
    about = {}
    if degradation := protocol.degradation:
        about = {"degradation": degradation.series, "severity": degradation.severity}
    for condition, own in entry.figures.items():
        figures: dict[str, Estimate | Difference] = dict(own)
        if change := rise(entry, condition):
            figures["eer_rise"] = change
            figures |= {f"{k}_at_clean_threshold": v for k, v in found.rates[condition].items()}
        row: dict[str, Any] = {"condition": protocol.condition_name(condition)} | about
        for name, each in figures.items():
            row |= {name: each.value, f"{name}_low": each.low, f"{name}_high": each.high}
        yield row
    for row in group_rows(found):
        name = protocol.condition_name(f"{row['attribute']}: {row['group']}")
        yield {"condition": name} | about | row
