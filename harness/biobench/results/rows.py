"""Results as plain rows and tables."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from biobench.evaluation.estimates import Estimate
from biobench.evaluation.figures import all_figures
from biobench.evaluation.groups import OVERALL, Disparity
from biobench.evaluation.points import OperatingPoints
from biobench.results.assessment import Assessment, assess
from biobench.results.storing import Result


def result_rows(
    results: Iterable[Result], points: OperatingPoints | None = None
) -> list[dict[str, Any]]:
    """One row per result and condition, as `--json` prints it. `points` add to the stored ones."""
    rows = []
    for result in results:
        record, further = result.record, {}
        if points and points != OperatingPoints():
            further = all_figures(result.trials(), record.protocol, points, result.dev_trials())
        rows += [
            {
                "protocol": record.protocol.name,
                "condition": record.protocol.condition_name(condition),
                "system": record.system,
                "label": record.label,
                "metrics": metrics.model_dump() | further.get(condition, {}),
                "parameters": record.parameters,
                "swept": record.swept,
                "chosen": record.chosen,
                "notes": record.notes,
                "folder": str(result.folder),
            }
            for condition, metrics in record.metrics.items()
        ]
    return rows


def with_groups(result: Result, points: OperatingPoints) -> list[dict[str, Any]]:
    """Its rows. The last, of all trials, has the figures by group if there are any."""
    *rows, last = result_rows([result], points)
    protocol = result.record.protocol
    if (protocol.groups or protocol.sample_groups) and not protocol.degradation:
        last["groups"] = group_rows(assess(result, result.trials(), points))
    return [*rows, last]


def group_rows(found: Assessment) -> list[dict[str, Any]]:
    """The row "overall" of each attribute has the ratio of the worst group's FMR to its own."""
    rows, disparities = [], found.disparities
    for group in found.groups:
        row = {"attribute": group.attribute, "group": group.name, "subjects": group.subjects}
        row |= {"n_genuine": group.genuine, "n_impostor": group.impostors}
        row["threshold"] = found.threshold if math.isfinite(found.threshold) else None
        figures: dict[str, Estimate | Disparity] = dict(group.figures)
        if group.name == OVERALL and group.attribute in disparities:
            figures["worst_fmr_ratio"] = disparities[group.attribute]
            row["worst_group"] = disparities[group.attribute].worst
        for name, each in figures.items():
            ends = {name: each.value, f"{name}_low": each.low, f"{name}_high": each.high}
            row |= {key: None if math.isnan(value) else value for key, value in ends.items()}
        rows.append(row)
    return rows


def result_table(results: Iterable[Result], points: OperatingPoints | None = None) -> pd.DataFrame:
    """One row per result and condition, with a column per metric."""
    names = ["protocol", "condition", "system", "label"]
    rows = [
        {name: row[name] for name in names} | row.pop("metrics") | row
        for row in result_rows(results, points)
    ]
    return pd.DataFrame(rows, columns=None if rows else names)
