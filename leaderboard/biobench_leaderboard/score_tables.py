"""The tables of `compare` and `eval`."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from biobench import FEWEST_SUBJECTS, Difference, OperatingPoints
from biobench_leaderboard.cells import Cell, Table, percent, plain_cell
from biobench_leaderboard.names import as_percent, in_order, title_of
from biobench_leaderboard.tables import THRESHOLDS_NOTE, TOO_FEW_NOTE, points_in
from biobench_leaderboard.terms import Measure

_ATTACKS = {
    "attacks_accepted_at_eer": "Attacks accepted at EER",
    "attacks_accepted_at_dev_eer": "Attacks accepted at dev's EER",
    "attacks_accepted": "Attacks accepted",
}


def comparison(found: pd.DataFrame, first: str, second: str) -> Table:
    several, rows = found["condition"].nunique() > 1, []
    for row in found.to_dict("records"):
        if row["metric"] == "eer" or (row["condition"] == "all" and row["metric"][:4] != "tar_"):
            digits = 2 if row["high"] - row["low"] < 0.02 else 1
            change = Difference(row["difference"], row["low"], row["high"], row["p_value"])
            p_value = "<0.001" if change.p_value < 0.001 else f"{change.p_value:.3f}"
            rows.append(
                {
                    "Figure": Cell(title_of(row["metric"]) + f", {row['condition']}" * several),
                    "First": percent(row["first"], digits),
                    "Second": percent(row["second"], digits),
                    "Difference": percent(change, digits),
                    "p": Cell("–" if math.isnan(change.p_value) else p_value, value=change.p_value),
                }
            )
    prior = as_percent(found.attrs["prior"])
    note = (
        "With paired 95% intervals. Each p-value stands alone, uncorrected for the "
        f"others. minDCF is times 100, and assumes {prior} genuine trials."
    )
    return Table(
        f"First: {first}. Second: {second}.",
        rows,
        [note] + [TOO_FEW_NOTE] * bool(found["low"].isna().any()),
        {"First": Measure("%"), "Second": Measure("%"), "Difference": Measure("points")},
    )


def evaluation(found: pd.DataFrame, points: OperatingPoints) -> list[Table]:
    rows, thresholds = [], []
    for row in found.to_dict("records"):
        source = {"Source": Cell(row["source"])}
        names = [
            n
            for n in in_order(map(str, row))
            if not n.startswith(("tar_", "threshold", "fnmr_at_eer")) and "_at_dev_" not in n
        ]
        cells = {
            title_of(name): _cell(row, name)
            for name in names
            if pd.notna(row[name]) and (row["n_failed"] or name != "eer_without_failures")
        }
        for name, title in _ATTACKS.items():
            if pd.notna(row.get(name)):
                cells[title] = _cell(row, name)
        for kind in ("genuine", "impostor", "failed", "attacks"):
            if pd.notna(count := row.get(f"n_{kind}")):
                cells[kind.title()] = Cell(f"{count:,.0f}", value=count)
        rows.append(source | cells)
        for point, own in points_in(points.fmr).items() if points.fmr else ():
            cells = {title: _cell(row, name) for title, name in own.items()}
            thresholds.append(source | {"At": Cell(point)} | cells)
    note = (
        f"With 95% intervals where the file names at least {FEWEST_SUBJECTS} "
        f"subjects. minDCF assumes that {as_percent(points.prior)} of trials "
        "are genuine."
    )
    of_thresholds = Table("Thresholds", thresholds, [THRESHOLDS_NOTE])
    return [Table("Scores", rows, [note]), _at_dev(found), of_thresholds]


def _at_dev(found: pd.DataFrame) -> Table:
    row, start = found.to_dict("records")[0], "fmr_at_dev_"
    points = [name.removeprefix(start) for name in map(str, found) if name.startswith(start)]
    points = [point for point in points if not point.endswith(("_low", "_high"))]
    rows = [
        {"Dev's": Cell("EER" if point == "eer" else f"{as_percent(point[4:])} FMR")}
        | {t: _cell(row, f"{t.lower()}_at_dev_{point}") for t in ("Threshold", "FMR", "FNMR")}
        for point in points
        if pd.notna(row[f"fmr_at_dev_{point}"])
    ]
    note = "The rates that the eval trials reach. HTER is the mean of the first row's two."
    return Table("At the dev thresholds", rows, [note])


def _cell(row: Mapping[Any, Any], name: str) -> Cell:
    if pd.isna(row.get(name)):
        return Cell("–")
    low, high = (row.get(f"{name}_{end}", math.nan) for end in ("low", "high"))
    if name.startswith(("threshold", "min_dcf")):
        return plain_cell(name, row[name], low, high)
    interval = "" if math.isnan(low) else f"{100 * low:.2f}–{100 * high:.2f}"
    return Cell(f"{100 * row[name]:.2f}", interval, row[name])
